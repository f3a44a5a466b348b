"""Fits under a noise model, and under a device snapshot's gate, readout and idle errors."""

from functools import reduce

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.transpiler import PassManager, passes
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_ibm_runtime.fake_provider import FakeLagosV2, FakeManilaV2
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

from qlinreg import NoSignalWarning, QSVTRegressor, SchuldRegressor
from qlinreg.backends import resolve_backend
from qlinreg.backends.aer.noisy import DeviceNoise
from tests.backends.helpers import IRIS, X, create_depolarizing_simulator, y
from tests.problems import compute_relative_error, load_workload


def remove_delays(circuit):
    result = circuit.copy_empty_like()
    result.data = [item for item in circuit.data if item.name != "delay"]
    return result


def simulate_on_aer(circuit, device):
    """Return the outcome distribution from Aer's own noise model and density matrix."""
    model = NoiseModel.from_backend(device)
    qubits = {
        circuit.find_bit(item.clbits[0]).index: circuit.find_bit(item.qubits[0]).index
        for item in circuit.get_instructions("measure")
    }
    measured = [qubits[bit] for bit in sorted(qubits)]
    unmeasured = circuit.copy_empty_like()
    unmeasured.data = [item for item in circuit.data if item.name != "measure"]
    unmeasured.save_probabilities(measured)
    result = AerSimulator(method="density_matrix", noise_model=model).run(unmeasured).result()
    readout = [model._local_readout_errors[qubit,].probabilities for qubit in measured[::-1]]
    return result.data()["probabilities"] @ reduce(np.kron, readout)


@pytest.mark.parametrize(
    "model",
    [
        QSVTRegressor(degree=9),
        SchuldRegressor(evolution="lmr", inversion="moments", copies=2, tol=0.5),
    ],
    ids=["qsvt", "lmr with resets"],
)
def test_snapshot_equals_aer_on_the_circuit_that_qiskit_schedules(model):
    device = FakeLagosV2()
    model.set_params(backend=device, rounds=1, shots=10**13, correct_damping=False, force=True)
    outcomes = max(model.fit(*IRIS).history_[0].outcomes, key=lambda result: len(result.circuit))
    unscheduled = remove_delays(outcomes.circuit)
    scheduling = [
        passes.ALAPScheduleAnalysis(target=device.target),
        passes.PadDelay(target=device.target, fill_very_end=False),
    ]
    expected = simulate_on_aer(PassManager(scheduling).run(unscheduled), device)
    np.testing.assert_allclose(outcomes.dense(), expected, atol=5e-6)
    assert np.abs(simulate_on_aer(unscheduled, device) - expected).max() > 1e-3


def test_device_noise_equals_aers_model_on_a_subset_of_qubits():
    device = FakeManilaV2()

    def simulate_state(noise_model, first_qubit, qubit_count):
        circuit = QuantumCircuit(qubit_count)
        circuit.sx(first_qubit)
        circuit.cx(first_qubit, first_qubit + 1)
        circuit.reset(first_qubit)
        circuit.save_density_matrix([first_qubit, first_qubit + 1])
        simulator = AerSimulator(method="density_matrix", noise_model=noise_model)
        return simulator.run(circuit).result().data()["density_matrix"].data

    subset_model = DeviceNoise(device.target, [2, 3]).model
    full_model = NoiseModel.from_backend(device)
    state = simulate_state(subset_model, 0, 2)
    np.testing.assert_allclose(state, simulate_state(full_model, 2, 5), atol=1e-12)
    assert np.abs(state - simulate_state(None, 0, 2)).max() > 1e-3
    assert subset_model._local_readout_errors[(1,)] == full_model._local_readout_errors[(3,)]


def test_reference_circuits_correct_uniform_damping():
    simulator = create_depolarizing_simulator("cx", 0.04)
    options = {"random_state": 0, "rounds": 1, "shots": 20_000, "clock_qubits": 4}
    damped = SchuldRegressor(backend=simulator, correct_damping=False, **options).fit(X, y)
    corrected = SchuldRegressor(backend=simulator, correct_damping=True, **options).fit(X, y)
    assert corrected.error_ < 0.08 < 0.2 < damped.error_
    assert corrected.history_[0].cost["damping"] == pytest.approx(1 - damped.error_, abs=0.08)


def test_estimate_has_infinite_error_bars_without_signal():
    simulator = create_depolarizing_simulator("cx", 1.0)
    model = SchuldRegressor(backend=simulator, rounds=1, shots=200, clock_qubits=3, random_state=0)
    with pytest.warns(NoSignalWarning, match="no signal"):
        estimate = model.fit(X, y).estimate(X[:1])
    assert np.isinf([estimate.stderr, *estimate.interval()]).all()


def test_decomposed_lmr_circuit_agrees_with_the_exact_simulation():
    options = {"evolution": "lmr", "copies": 6, "clock_qubits": 2, "rounds": 1}
    expected = SchuldRegressor(**options).fit(X, y).estimate(X[:1]).value
    simulator = create_depolarizing_simulator("reset", 1e-9, 1)
    model = SchuldRegressor(backend=simulator, shots=20_000, correct_damping=False, **options)
    estimate = model.set_params(random_state=0).fit(X, y).estimate(X[:1])
    assert estimate.value == pytest.approx(expected, abs=4 * estimate.stderr[0])


@pytest.mark.parametrize(("name", "max_rounds"), [("iris-2", 6), ("diabetes-4", 4)])
def test_fit_on_fake_kingston_converges_with_isa_circuits(name, max_rounds):
    backend = resolve_backend("fake_kingston")
    model = SchuldRegressor(backend=backend, shots=8192, tol=1e-4, random_state=0)
    assert compute_relative_error(model.fit(*load_workload(name)), *load_workload(name)) < 1e-4
    assert model.raw_error_ <= 0.10
    assert model.n_iter_ <= max_rounds
    validate_isa_circuits([model.history_[-1].outcomes[0].circuit], backend.target)
