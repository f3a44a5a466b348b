"""Qrisp's linear solvers on a given block, whose applications are counted as they occur.

Qrisp compiles long circuits slowly, so it runs in the basis of the singular vectors, where the
encoding is short. That changes no count, probability or error. Its `CKS` has the polynomial of its
`inversion`, and so as many applications, on many more qubits.
"""

from collections.abc import Callable

import numpy as np
from qiskit import QuantumCircuit, transpile
from qiskit.circuit.library import UCRYGate
from qiskit.quantum_info import Statevector
from qrisp import QuantumFloat, cx, prepare, ry
from qrisp.algorithms.gqsp import dalzell_inversion, inversion
from qrisp.block_encodings import BlockEncoding

from .encoded import EncodedSystem

type Preparation = Callable[[QuantumFloat], None]


def solve_by_inversion(system: EncodedSystem, epsilon: float) -> tuple[int, np.ndarray]:
    def apply_solver(encoding: BlockEncoding, prepare_rhs: Preparation, data: QuantumFloat) -> None:
        prepare_rhs(data)
        inversion(encoding, epsilon, system.kappa).apply(data)

    return _run_solver(system, apply_solver)


def solve_by_shortcut(system: EncodedSystem, epsilon: float) -> tuple[int, np.ndarray]:
    """Run Dalzell's solver, which is given the solution's exact norm."""

    def apply_solver(encoding: BlockEncoding, prepare_rhs: Preparation, data: QuantumFloat) -> None:
        norm = float(np.linalg.norm(system.solution))
        dalzell_inversion(encoding, prepare_rhs, norm, epsilon, system.kappa).apply(data)

    return _run_solver(system, apply_solver)


def _run_solver(
    system: EncodedSystem, apply_solver: Callable[[BlockEncoding, Preparation, QuantumFloat], None]
) -> tuple[int, np.ndarray]:
    left, singular_values, right = np.linalg.svd(system.matrix / system.subnormalization)
    components = left.conj().T @ system.rhs
    multiplexer = UCRYGate((2 * np.arccos(singular_values)).tolist())
    circuit = QuantumCircuit(multiplexer.num_qubits).compose(multiplexer)
    circuit = transpile(circuit, basis_gates=["ry", "cx"], optimization_level=0)
    application_count = 0

    def apply_unitary(ancilla: QuantumFloat, operand: QuantumFloat) -> None:
        nonlocal application_count
        application_count += 1
        qubits = [*ancilla, *operand]
        for instruction in circuit.data:
            targets = [qubits[circuit.find_bit(qubit).index] for qubit in instruction.qubits]
            {"cx": cx, "ry": ry}[instruction.name](*instruction.params, *targets)

    data = QuantumFloat(circuit.num_qubits - 1)
    encoding = BlockEncoding(float(system.subnormalization), [QuantumFloat(1)], apply_unitary)
    apply_solver(encoding, lambda operand: prepare(operand, np.abs(components)), data)
    amplitudes = Statevector(data.qs.compile().to_qiskit()).data[: len(components)]
    return application_count, right.conj().T @ (amplitudes * np.exp(1j * np.angle(components)))
