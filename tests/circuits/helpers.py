"""Data and reference computations that the circuit tests share."""

import numpy as np
from qiskit.quantum_info import Statevector

from qlinreg import circuits

COMPLEX_X = np.array([[2, 0.5j], [-0.5 + 1j, 1.5]])
COMPLEX_RHO = COMPLEX_X.T @ COMPLEX_X.conj() / np.linalg.norm(COMPLEX_X) ** 2
EXACT_EVOLUTION = circuits.exact_evolution(COMPLEX_X, 0.7, 1)


def compute_controlled_powers(unitary, controls):
    """Return the matrix that applies ``unitary**k`` where the lowest ``controls`` qubits hold k."""
    if not controls:
        return unitary
    control_states = np.eye(2**controls)
    return sum(
        np.kron(np.linalg.matrix_power(unitary, exponent), np.diag(control_state))
        for exponent, control_state in enumerate(control_states)
    )


def sparsify_matrix(X, seed):
    """Set about half of the entries to zero if ``seed`` is odd."""
    is_nonzero = np.random.default_rng(seed).random(X.shape) < [1, 0.5][seed % 2]
    is_nonzero[0, -1] = True
    return X * is_nonzero


def compute_outcome_probabilities(circuit):
    measured = [
        circuit.find_bit(item.qubits[0]).index for item in circuit.get_instructions("measure")
    ]
    return Statevector(circuit.remove_final_measurements(inplace=False)).probabilities(measured)
