"""PennyLane's QSVT phases around its dense block encoding, or around its FABLE."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pennylane as qml
from numpy.polynomial.chebyshev import cheb2poly
from qiskit import QuantumCircuit

from .problem import Candidate, LinearSystem
from .qsvt import generate_qsvt_candidates


def generate_dense_candidates(system: LinearSystem, tol: float) -> Iterator[Candidate]:
    # BlockEncode rescales a matrix unless the row sums of |A A^T| and |A^T A| are at most 1.
    products = system.matrix @ system.matrix.T, system.matrix.T @ system.matrix
    scale = max(np.linalg.norm(product, np.inf) for product in products) ** 0.5 + 1e-9
    encoding = QuantumCircuit(system.qubits + 1)
    block = qml.BlockEncode(system.matrix.T / scale, range(encoding.num_qubits))
    encoding.unitary(qml.matrix(block), encoding.qubits)  # BlockEncode has no decomposition.
    return generate_qsvt_candidates(system, tol, scale, partial(_build_circuit, system, encoding))


def generate_fable_candidates(system: LinearSystem, tol: float) -> Iterator[Candidate]:
    encoding, scale = build_fable_circuit(system)
    return generate_qsvt_candidates(system, tol, scale, partial(_build_circuit, system, encoding))


def build_fable_circuit(system: LinearSystem) -> tuple[QuantumCircuit, float]:
    """Return the block encoding of `system.matrix.T`, and its subnormalisation."""
    max_entry = np.abs(system.matrix).max()
    wires = list(range(2 * system.qubits + 1))
    gates = qml.FABLE(system.matrix.T / max_entry, wires, tol=1e-9).decomposition()
    qasm = qml.to_openqasm(qml.tape.QuantumScript(gates), wires=wires, measure_all=False)
    return QuantumCircuit.from_qasm_str(qasm).reverse_bits(), max_entry * len(system.matrix)


def _build_circuit(
    system: LinearSystem, encoding: QuantumCircuit, coefficients: np.ndarray
) -> QuantumCircuit:
    """Build the circuit of `qml.QSVT` in Qiskit, so that one transpiler counts every peer."""
    circuit = QuantumCircuit(encoding.num_qubits)
    circuit.prepare_state(system.rhs, range(system.qubits))
    ancillas = circuit.qubits[system.qubits :]
    for step, angle in enumerate(qml.poly_to_angles(cheb2poly(coefficients), "QSVT")):
        if step:
            circuit.compose(encoding if step % 2 else encoding.inverse(), inplace=True)
        circuit.global_phase -= float(angle)
        circuit.x(ancillas)
        circuit.mcp(2 * float(angle), ancillas[1:], ancillas[0])
        circuit.x(ancillas)
    return circuit
