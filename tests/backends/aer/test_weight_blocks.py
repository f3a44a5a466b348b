import numpy as np
import pytest
from qiskit.circuit import CircuitInstruction
from qiskit.circuit.library import RZGate
from qiskit.transpiler import PassManager

from benchmarks.gaussian_trajectories import GaussianCircuit, PauliErrors
from benchmarks.unary_simulator import simulate_density_matrix
from qlinreg import SimulatedDevice, TooLargeError
from qlinreg.backends import Experiment, resolve_backend
from qlinreg.backends.aer.pauli_transfer import compute_noisy_probabilities
from qlinreg.backends.aer.tile_errors import TileErrors
from qlinreg.backends.aer.weight_blocks import compute_weight_distribution
from qlinreg.backends.line.ideal import compute_ideal_probabilities
from qlinreg.backends.scheduling import find_active_qubits
from qlinreg.backends.tiles.circuit import restrict_circuit
from tests.backends.helpers import create_depolarizing_simulator, run_circuit
from tests.backends.line.circuits import build_unary_circuit, compute_damping


def transpile_for_device(circuit, snapshot, noise):
    """Return the scheduled ISA circuit on its own qubits, the target and the physical qubits."""
    backend = resolve_backend(SimulatedDevice(snapshot, noise))
    transpiled = backend.transpiler.create_pub(Experiment.of(circuit)).circuit
    qubits = sorted(transpiled.find_bit(qubit).index for qubit in find_active_qubits(transpiled))
    return restrict_circuit(transpiled, qubits), backend.target, qubits


def simulate_one_hot_outcomes(circuit, errors, max_weight=None):
    values, (probabilities,) = compute_weight_distribution(circuit, errors, max_weight)
    assert probabilities.sum() == pytest.approx(1)
    return probabilities[[values.index(1 << bit) for bit in range(circuit.num_qubits)]]


def test_weight_distribution_matches_aers_density_matrix():
    circuit, target, qubits = transpile_for_device(build_unary_circuit(2, 3), "fake_manila", 2)
    actual = simulate_one_hot_outcomes(circuit, TileErrors(target, np.array([qubits])))
    assert actual.sum() < 0.5
    np.testing.assert_allclose(actual, simulate_density_matrix(circuit, target, qubits), rtol=0.02)


@pytest.mark.parametrize(("noise", "max_damping"), [(1, 0.8), (8, 0.05)])
def test_weight_distribution_has_the_exact_acceptance_and_damping(noise, max_damping):
    circuits = [build_unary_circuit(4, 5, sign=sign) for sign in (1, -1)]
    actual = []
    expected = []
    for circuit in circuits:
        transpiled, target, qubits = transpile_for_device(circuit, "fake_kingston", noise)
        errors = TileErrors(target, np.array([qubits]))
        actual.append(simulate_one_hot_outcomes(transpiled, errors))
        expected.append(compute_noisy_probabilities(transpiled, errors)[0, 1 << np.arange(9)])
    ideal = list(map(compute_ideal_probabilities, circuits))
    assert compute_damping(expected, ideal) < max_damping
    assert compute_damping(actual, ideal) == pytest.approx(compute_damping(expected, ideal), 0.02)
    assert np.sum(actual) == pytest.approx(np.sum(expected), rel=0.02)


def test_weight_distribution_matches_gaussian_trajectories():
    circuit, target, qubits = transpile_for_device(build_unary_circuit(6, 3), "fake_kingston", 5)
    errors = PauliErrors(TileErrors(target, np.array([qubits])))
    expected = GaussianCircuit(circuit, errors).sample_probabilities(3000, np.random.default_rng(0))
    actual = simulate_one_hot_outcomes(circuit, errors)
    assert actual.sum() < 0.25
    tolerance = 0.08 * np.linalg.norm(expected)  # The sampling error is about 5%.
    assert np.linalg.norm(actual - expected) < tolerance
    assert np.linalg.norm(simulate_one_hot_outcomes(circuit, errors, 1) - expected) > tolerance


def test_weight_distribution_applies_each_tiles_own_errors():
    circuit, target, qubits = transpile_for_device(build_unary_circuit(2, 3), "fake_manila", 1)
    layouts = np.array([qubits, qubits[::-1]])
    _, stacked = compute_weight_distribution(circuit, TileErrors(target, layouts))
    assert abs(stacked[0] - stacked[1]).max() > 0.005
    for layout, actual in zip(layouts, stacked, strict=True):
        _, (expected,) = compute_weight_distribution(circuit, TileErrors(target, layout[None]))
        np.testing.assert_allclose(actual, expected, atol=1e-12)


def test_weight_distribution_reads_the_gates_of_the_transpiled_circuit():
    circuit, target, qubits = transpile_for_device(build_unary_circuit(2, 3), "fake_kingston", 0)
    errors = TileErrors(target, np.array([qubits]))
    original = simulate_one_hot_outcomes(circuit, errors)
    first_qubit = circuit.get_instructions("x")[0].qubits
    changed = circuit.copy()
    echo_index = max(index for index, item in enumerate(circuit.data) if item.name == "x")
    changed.data.insert(echo_index, CircuitInstruction(RZGate(1.0), first_qubit))
    actual = simulate_one_hot_outcomes(changed, errors)
    assert abs(actual - original).max() > 0.01
    expected = compute_noisy_probabilities(changed, errors)[0, 1 << np.arange(5)]
    np.testing.assert_allclose(actual, expected, atol=1e-5)


@pytest.mark.parametrize("name", ["sx", "cz"])
def test_weight_distribution_rejects_a_circuit_with_a_dropped_gate(name):
    circuit, target, qubits = transpile_for_device(build_unary_circuit(2, 3), "fake_kingston", 0)
    circuit.data.remove(circuit.get_instructions(name)[6])
    with pytest.raises(ValueError, match=r"Hamming weight|two two-qubit gates"):
        compute_weight_distribution(circuit, TileErrors(target, np.array([qubits])))


def test_snapshot_runs_a_unary_circuit_beyond_the_width_of_aer():
    circuit = build_unary_circuit(13, 1)
    experiment = Experiment.of(circuit)
    selected = resolve_backend(SimulatedDevice("fake_kingston", noise=0)).settle(experiment, 2, 100)
    assert selected.name == "fake_kingston with 0x noise (approximate unary simulator)"
    assert selected.settle(experiment, 2, 100).name == selected.name
    outcomes = run_circuit(selected, circuit, 10**12)
    frequencies = dict(zip(outcomes.values.tolist(), outcomes.frequencies, strict=True))
    np.testing.assert_allclose(
        [frequencies.get(1 << bit, 0) for bit in range(27)],
        compute_ideal_probabilities(circuit),
        atol=1e-5,
    )


def test_custom_noise_model_or_pass_manager_keeps_aer_and_its_limit():
    backends = [
        resolve_backend(create_depolarizing_simulator("cx", 0.01)),
        resolve_backend("fake_kingston", PassManager()),
    ]
    for backend in backends:
        assert backend.settle(Experiment.of(build_unary_circuit(4, 1)), 2, 100) is backend
        with pytest.raises(TooLargeError, match="27 qubits"):
            backend.check(Experiment.of(build_unary_circuit(13, 1)), 100)
