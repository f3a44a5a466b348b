"""``exp(i rho t)``, compiled from the eigenvectors of rho.

This is the limit of density-matrix exponentiation for infinitely many copies of rho.
"""

import numpy as np
from qiskit.circuit import ParameterExpression, QuantumCircuit
from qiskit.circuit.library import UnitaryGate

from qlinreg.circuits.diagonal import PhaseTableGate, build_phase_table
from qlinreg.circuits.evolution import Time, check_evolution, create_evolution_circuit
from qlinreg.circuits.multiplexer import MultiplexedRotationGate, append_scaled_multiplexer
from qlinreg.circuits.state_preparation import count_index_qubits, density_matrix
from qlinreg.circuits.states import Data


def exact_evolution(X: Data, time: Time, controls: int = 0) -> QuantumCircuit:
    """Build a circuit that applies exactly ``exp(i rho time 2**j)`` where control ``j`` is 1.

    rho is the density matrix ``X.T @ conj(X) / |X|**2``, which this diagonalises classically.

    Args:
        X: A matrix of shape (rows, features), a ``DataState``, a pure state or a ``DensityMatrix``.
        time: The evolution time of control 0, which may be a ``Parameter``.
        controls: The number of control qubits. With 0, the evolution is unconditional.

    Returns:
        A circuit on the controls, then the feature register.

    Raises:
        ValueError: If ``X`` is zero or not finite, or ``time`` is not finite.
    """
    controls = check_evolution(time, controls)
    eigenvalues, eigenvectors = np.linalg.eigh(density_matrix(X))
    circuit = create_evolution_circuit("exact", controls, count_index_qubits(len(eigenvalues)))
    feature = circuit.qubits[controls:]
    circuit.append(UnitaryGate(eigenvectors.conj().T, label="V†"), feature)
    for j, control in enumerate(circuit.qubits[:controls]):
        append_scaled_multiplexer(
            circuit, MultiplexedRotationGate(eigenvalues * 2**j, "z"), time, [control, *feature]
        )
    # RZ(t) is the phase gate P(t) times exp(-i t / 2). Cancel that factor for all controls, or,
    # with no controls, apply the whole evolution here.
    factor = (2**controls - 1) / 2 if controls else 1
    if isinstance(time, ParameterExpression):
        circuit.compose(build_phase_table(factor * eigenvalues, time), feature, inplace=True)
    else:
        circuit.append(PhaseTableGate(factor * time * eigenvalues), feature)
    circuit.append(UnitaryGate(eigenvectors, label="V"), feature)
    return circuit
