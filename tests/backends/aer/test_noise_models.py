"""Every gate receives a noise model's error, and every kind of error is forecast."""

import numpy as np
import pytest
from qiskit.circuit.library import DiagonalGate, RZXGate
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    PauliLindbladError,
    QuantumError,
    depolarizing_error,
    pauli_error,
)
from qiskit_aer.primitives import SamplerV2
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from qlinreg import QSVTRegressor, SchuldRegressor, TooLargeError
from qlinreg.backends.error_rates import count_instructions
from tests.backends.helpers import IRIS, X, create_depolarizing_simulator, y
from tests.problems import load_workload


@pytest.mark.parametrize("gate", ["cx", "cz", "ecr", "u", "sx", "ry"])
@pytest.mark.parametrize("wrap", [lambda simulator: simulator, SamplerV2.from_backend])
def test_circuit_is_decomposed_to_the_gate_that_has_an_error(gate, wrap):
    simulator = create_depolarizing_simulator(gate, 0.5, 1 if gate in ("u", "sx", "ry") else 2)
    model = SchuldRegressor(backend=wrap(simulator), rounds=1, shots=2000, clock_qubits=4)
    assert model.set_params(correct_damping=False).fit(X, y).error_ > 0.75


@pytest.mark.parametrize("thermal_relaxation", [True, False])
def test_device_noise_model_has_an_error_for_every_routed_gate(thermal_relaxation):
    noise = NoiseModel.from_backend(FakeManilaV2(), thermal_relaxation=thermal_relaxation)
    model = QSVTRegressor(backend=AerSimulator(noise_model=noise), degree=9, rounds=1, shots=10**5)
    first_round = model.set_params(random_state=0).fit(*load_workload("diabetes-4")).history_[0]
    counts = count_instructions(first_round.outcomes[0].circuit)
    pairs = {operands for _, operands in counts if len(operands) == 2}
    assert len(pairs) > 3
    assert pairs <= noise._local_quantum_errors["cx"].keys()


def test_device_noise_model_gives_the_snapshots_outcomes():
    device = FakeManilaV2()
    model = QSVTRegressor(degree=9, rounds=1, shots=10**12, correct_damping=False, force=True)
    expected = model.set_params(backend=device).fit(*IRIS).coef_
    for simulator in (
        AerSimulator(noise_model=NoiseModel.from_backend(device)),
        AerSimulator.from_backend(device),
    ):
        actual = model.set_params(backend=simulator).fit(*IRIS).coef_
        np.testing.assert_allclose(actual, expected, atol=1e-4)


def test_circuit_with_more_qubits_than_the_noise_model_is_rejected():
    noise = NoiseModel()
    noise.add_quantum_error(depolarizing_error(0.1, 2), "cx", [0, 1])
    with pytest.raises(TooLargeError, match=r"needs 3 qubits.*takes 2"):
        QSVTRegressor(backend=AerSimulator(noise_model=noise), rounds=1).fit(*IRIS)


@pytest.mark.parametrize(
    "error",
    [
        QuantumError([(RZXGate(np.pi), 0.01), (RZXGate(0), 0.99)]),
        QuantumError([(DiagonalGate([1, -1, 1, -1]), 0.01), (RZXGate(0), 0.99)]),
        PauliLindbladError(["XZ"], [0.0101]),
    ],
)
def test_forecast_equals_that_of_a_pauli_error_of_the_same_fidelity(error):
    def forecast_device_error(cx_error):
        model = NoiseModel()
        model.add_all_qubit_quantum_error(cx_error, "cx")
        regressor = QSVTRegressor(backend=AerSimulator(noise_model=model), rounds=1, shots=1000)
        return regressor.fit(*IRIS).error_budget().device

    expected = forecast_device_error(pauli_error([("XZ", 0.01), ("II", 0.99)]))
    assert forecast_device_error(error) == pytest.approx(expected, rel=0.01)
