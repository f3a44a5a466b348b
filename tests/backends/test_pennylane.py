"""The conversion of circuits to PennyLane, and fits on PennyLane devices."""

import numpy as np
import pennylane as qml
import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qlinreg import QSVTRegressor, SchuldRegressor, circuits, to_pennylane
from tests.backends.helpers import IRIS, X, y


def test_to_pennylane_prepares_the_same_state_on_custom_wires():
    circuit = circuits.exact_evolution([[1, 2, 3], [0, 1, -1]], 0.7, 1)
    circuit = circuits.prepare_state(np.arange(8.0) - 2).compose(circuit)
    apply_circuit = to_pennylane(circuit)

    @qml.qnode(qml.device("default.qubit", wires=["c", "b", "a"]))
    def compute_state():
        apply_circuit(["a", "b", "c"])
        return qml.state()

    np.testing.assert_allclose(compute_state(), Statevector(circuit).data, atol=1e-9)


def test_to_pennylane_converts_resets_to_mid_circuit_measurements():
    circuit = QuantumCircuit(3).compose(circuits.prepare_state([1, 2]), [0])
    circuit = circuit.compose(circuits.lmr_evolution([[1, 0]], 1.0, copies=1))

    @qml.qnode(qml.device("default.qubit"), mcm_method="tree-traversal")
    def compute_probabilities():
        to_pennylane(circuit)()
        return qml.probs(wires=0)

    assert compute_probabilities()[1] == pytest.approx(0.8 * np.cos(1) ** 2)


@pytest.mark.parametrize(
    "options",
    [{}, {"evolution": "walk", "inversion": "rotation"}, {"evolution": "lmr", "copies": 3}],
)
def test_pennylane_backend_agrees_with_aer(options):
    model = SchuldRegressor(rounds=1, clock_qubits=3, **options)
    expected = model.set_params(backend="aer").fit(X, y).coef_
    actual = model.set_params(backend="pennylane").fit(X, y).coef_
    np.testing.assert_allclose(actual, expected, atol=1e-9)


def create_noisy_device(probability):
    channel = qml.noise.partial_wires(qml.DepolarizingChannel, probability)
    model = qml.NoiseModel({qml.noise.op_eq(qml.CNOT): channel})
    return qml.add_noise(qml.device("default.mixed"), model)


@pytest.mark.parametrize(
    "device",
    [
        create_noisy_device(0.01),
        qml.noise.insert(qml.device("default.mixed"), qml.DepolarizingChannel, 0.004),
    ],
    ids=["add_noise", "insert"],
)
def test_noisy_device_is_forecast_and_corrected(device):
    model = QSVTRegressor(backend=device, degree=9, rounds=1, random_state=0).fit(*IRIS)
    damping = model.history_[0].cost["damping"]
    assert model.resources().shots
    assert damping < 0.9
    assert 0.1 * (1 - damping) == pytest.approx(model.error_budget().device, rel=0.6)
    assert model.raw_error_ < 0.7 * (1 - damping)


def test_readout_probability_is_forecast():
    model = QSVTRegressor(backend=qml.device("default.mixed", readout_prob=0.1), rounds=1)
    assert model.resources(*IRIS).error > 0.1 * (1 - 0.9**3)


def test_run_directory_distinguishes_noise_levels():
    def measure_damping(probability):
        model = QSVTRegressor(backend=create_noisy_device(probability), degree=5, shots=5000)
        model.set_params(rounds=1, run_dir="runs", random_state=0)
        return model.fit(*IRIS).history_[0].cost["damping"]

    assert measure_damping(0.001) > 0.95 > 0.8 > measure_damping(0.03)


@pytest.mark.filterwarnings("ignore:Setting shots on device is deprecated")
@pytest.mark.parametrize(("shots", "expected"), [(None, 500), (70, 70)])
def test_device_shots_are_the_default(shots, expected):
    device = qml.device("default.qubit", shots=500)
    model = QSVTRegressor(backend=device, shots=shots, degree=5, rounds=1).fit(*IRIS)
    assert model.history_[0].outcomes[0].shots == model.resources().shots == expected
