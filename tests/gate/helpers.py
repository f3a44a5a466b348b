"""Data, noise models and faulty components that several test modules share."""

import pytest
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from qlinreg import QSVTRegressor, SchuldRegressor
from qlinreg.circuits import prepare_state
from tests.problems import load_workload

IRIS = load_workload("iris-2")
DIABETES = load_workload("diabetes")
DIABETES_4 = load_workload("diabetes-4")

parametrize_regressors = pytest.mark.parametrize("regressor", [SchuldRegressor, QSVTRegressor])


def prepare_with_flipped_branch(amplitudes):
    circuit = prepare_state(amplitudes)
    circuit.z(circuit.num_qubits - 1)
    return circuit


def create_depolarizing_simulator(rate):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(rate, 2), "cx")
    return AerSimulator(noise_model=model)
