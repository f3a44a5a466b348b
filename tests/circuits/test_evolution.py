import numpy as np
import pytest
from qiskit.circuit.library import HamiltonianGate
from qiskit.quantum_info import Operator
from scipy.linalg import expm

from qlinreg.circuits import (
    controlled_powers,
    density_matrix,
    exact_evolution,
    lmr_evolution,
    prediction_circuit,
    walk_evolution,
)
from tests.circuits.helpers import compute_controlled_powers


def test_controlled_powers_accepts_any_unitary():
    rho = density_matrix([[1, 2], [0, 1]])
    circuit = controlled_powers(lambda time: HamiltonianGate(rho, -time), 0.7, 2)
    np.testing.assert_allclose(
        Operator(circuit), compute_controlled_powers(expm(0.7j * rho), 2), atol=1e-9
    )


def test_builders_validate_evolution_arguments():
    with pytest.raises(ValueError, match="built for 3 control and 1 feature qubits, not 2 and 1"):
        prediction_circuit(np.eye(2), [1, 2], [1, 0], exact_evolution(np.eye(2), 1.0, 3), 2)
    with pytest.raises(ValueError, match="time must be a finite"):
        lmr_evolution(np.eye(2), np.nan, np.int64(2), copies=4)
    assert walk_evolution(np.eye(2), np.int64(2)).num_qubits == 5
