"""Pauli transfer matrices give Aer's noisy outcomes, on a snapshot and under a user's model."""

from functools import reduce

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, transpile
from qiskit.circuit.library import RZXGate, SGate
from qiskit.circuit.random import random_circuit
from qiskit.transpiler import CouplingMap, PassManager, passes
from qiskit_aer import AerSimulator
from qiskit_aer import noise as errors
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qlinreg.backends import resolve_backend
from qlinreg.backends.aer.noisy import DeviceNoise
from qlinreg.backends.aer.pauli_transfer import compute_noisy_probabilities
from tests.backends.helpers import create_depolarizing_simulator, run_circuit


@pytest.mark.parametrize("seed", range(3))
def test_noisy_probabilities_equal_aers_on_a_snapshot(seed):
    device = FakeManilaV2()
    circuit = QuantumCircuit(5)
    circuit.compose(random_circuit(4, 6, max_operands=2, reset=True, seed=seed), inplace=True)
    circuit.ry(1, 4)
    circuit = transpile(
        circuit, device, initial_layout=range(5), optimization_level=0, seed_transpiler=0
    )
    noise = DeviceNoise(device.target, list(range(5)))
    measured_qubits = [4, 0, 2]
    aer_circuit = circuit.copy()
    aer_circuit.save_probabilities(measured_qubits)
    simulator = AerSimulator(method="density_matrix", noise_model=noise.model)
    before_readout = simulator.run(aer_circuit).result().data()["probabilities"]
    readout_errors = [noise.model._local_readout_errors[qubit,] for qubit in measured_qubits[::-1]]
    readout = reduce(np.kron, [error.probabilities for error in readout_errors])
    circuit.add_register(ClassicalRegister(3))
    circuit.measure(measured_qubits, range(3))
    actual = compute_noisy_probabilities(circuit, noise.errors)
    np.testing.assert_allclose(actual, before_readout @ readout, atol=1e-6)


def create_asymmetric_model(**extra_errors):
    """Return a model with every kind of error, in which the order of qubits and steps matters."""
    model = errors.NoiseModel()
    decay_and_reset = errors.amplitude_damping_error(0.2).tensor(errors.reset_error(0.02, 0.1))
    model.add_all_qubit_quantum_error(decay_and_reset, "cx")
    rotation = errors.QuantumError([(RZXGate(1.0), 0.6), ([(SGate(), [0])], 0.4)])
    model.add_quantum_error(rotation, "cx", [1, 2], warnings=False)
    lindblad = errors.PauliLindbladError(["XZ", "IY"], [0.2, 0.05])
    model.add_quantum_error(lindblad, "cx", [2, 3], warnings=False)
    model.add_all_qubit_quantum_error(errors.pauli_error([("X", 0.03), ("I", 0.97)]), "u")
    model.add_all_qubit_quantum_error(errors.amplitude_damping_error(0.3), "measure")
    model.add_all_qubit_readout_error([[0.95, 0.05], [0.2, 0.8]])
    model.add_readout_error([[0.7, 0.3], [0.0, 1.0]], [2], warnings=False)
    for name, error in extra_errors.items():
        model.add_all_qubit_quantum_error(error, name)
    return model


def sample_frequencies(backend):
    """Run a circuit that is wide enough for transfer matrices, and return 8 frequencies."""
    circuit = QuantumCircuit(10, 3)
    for qubit in range(1, 10):  # Qubit 0 stays idle, so renumbering the others would show.
        circuit.u(0.7 * qubit, 1, 2, qubit)
    for qubit in range(8, 0, -1):
        circuit.cx(qubit, qubit + 1)
        circuit.u(1, 2, qubit, qubit + 1)
    circuit.measure([3, 1, 2], range(3))
    return run_circuit(resolve_backend(backend), circuit, 40_000).dense()


def test_custom_model_gives_aers_outcomes_without_running_aer(monkeypatch):
    model = create_asymmetric_model()
    expected = sample_frequencies(AerSimulator(noise_model=model, method="density_matrix"))
    monkeypatch.setattr(AerSimulator, "run", None)
    actual = sample_frequencies(AerSimulator(noise_model=model))
    np.testing.assert_allclose(actual, expected, atol=0.008)


def test_backend_applies_later_changes_to_its_noise_model():
    simulator = AerSimulator(noise_model=create_asymmetric_model())
    backend = resolve_backend(simulator)
    assert sample_frequencies(backend)[7] < 0.5
    simulator.options.noise_model.add_readout_error([[0, 1], [0, 1]], [1], warnings=False)
    assert sample_frequencies(backend)[[0, 1, 4, 5]].sum() == 0


@pytest.mark.parametrize("seed", range(3))
def test_outcomes_are_correct_if_routing_swaps_a_measured_qubit(seed):
    circuit = QuantumCircuit(9, 9)
    circuit.x([0, 3, 4])
    for qubit in range(4):
        circuit.cx(qubit, 8 - qubit)
    circuit.measure(range(9), range(9))
    line = CouplingMap.from_line(9)
    router = [passes.TrivialLayout(line), passes.ApplyLayout(), passes.SabreSwap(line, seed=seed)]
    backend = resolve_backend(create_depolarizing_simulator("cx", 1e-9), PassManager(router))
    assert run_circuit(backend, circuit, 5).values.tolist() == [0b100111001]


def test_model_with_errors_on_delays_runs_on_aer(monkeypatch):
    monkeypatch.setattr("qlinreg.backends.aer.noisy.compute_noisy_probabilities", None)
    model = create_asymmetric_model(delay=errors.amplitude_damping_error(0.1))
    assert sample_frequencies(AerSimulator(noise_model=model)).sum() == pytest.approx(1)
