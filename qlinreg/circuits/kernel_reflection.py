"""Dalzell's linear solver (arXiv:2406.12086), which reflects about the kernel of a larger matrix.

Add one basis state ``e`` to the system, and extend the block ``B`` by the entry ``1 / t`` on it. If
``B x = b``, the extended matrix maps ``x + t e`` to ``b + e``. So ``x + t e`` is in the kernel once
``b + e`` is projected out of the result. A reflection about that kernel takes ``e`` to a
combination of ``e`` and ``x``, which is ``x`` alone if ``t`` is the norm of ``x``.
"""

import math
from collections.abc import Callable
from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit, QuantumRegister

from qlinreg.circuits.circuit_encoding import BlockEncoding
from qlinreg.circuits.counting import translate_to_basis
from qlinreg.circuits.multiplexer import MultiplexedRotationGate
from qlinreg.circuits.phase_sequence import PhaseSequenceGate
from qlinreg.circuits.projector_qsvt import (
    ControlledFromZeroGate,
    append_signed_phase,
    create_empty_circuit,
)


class KernelReflectionGate(PhaseSequenceGate):
    """An even QSVT of the extended matrix, for the input ``e``, which is ``|0...0>``.

    Qubit order: the qubits of ``encoding``, the sign qubit, an ancilla that encodes ``1 / t``, and
    a qubit that is 1 on the original system and 0 on ``e``.

    Args:
        encoding: The block encoding.
        rhs: Prepares the unit right-hand side on the system.
        norm: The estimate ``t`` of the norm of the block's solution, which is at least 1.
        degree: The even degree of the polynomial.
        compute_phases: Returns the ``degree + 1`` phases of the projector rotations.
    """

    def __init__(
        self,
        encoding: BlockEncoding,
        rhs: QuantumCircuit,
        norm: float,
        degree: int,
        compute_phases: Callable[[], np.ndarray],
    ) -> None:
        super().__init__("kernel_reflection", encoding.num_qubits + 3, degree // 2)
        self.encoding = encoding
        self._compute_phases = compute_phases
        # On e, the qubits of the encoding stay in |0...0> throughout, which makes controls cheap.
        extended = QuantumCircuit(self.num_qubits)
        *_, corner, selector = extended.qubits
        controlled = ControlledFromZeroGate(encoding.gate.lowered)
        extended.append(controlled, [*extended.qubits[: encoding.num_qubits], selector], copy=False)
        angles = np.array([2 * math.acos(1 / norm), 0])
        extended.append(MultiplexedRotationGate(angles), [corner, selector])
        self._extended = extended
        self._inverse_extended = extended.inverse()
        extended_rhs = extended.copy_empty_like()
        extended_rhs.h(selector)
        controlled = ControlledFromZeroGate(translate_to_basis(rhs, ["u", "cx"]))
        extended_rhs.append(controlled, [*extended.qubits[: rhs.num_qubits], selector], copy=False)
        self._rhs = extended_rhs
        self._inverse_rhs = extended_rhs.inverse()

    @override
    def compute_angles(self) -> np.ndarray:
        phases = self._compute_phases()
        # exp(i phi (2 Pi - 1)) is exp(2 i phi Pi) times exp(-i phi), which commutes with all gates.
        return np.append(phases[0] - phases[1:].sum(), 2 * phases[1:])

    @override
    def append_initial(self, circuit: QuantumCircuit, angle: float) -> None:
        append_signed_phase(circuit, angle, circuit.qubits[-3], [])

    @override
    def append_step(self, circuit: QuantumCircuit, first: float, second: float) -> None:
        *encoding_qubits, sign, corner, selector = circuit.qubits
        ancillas = [*encoding_qubits[self.encoding.num_system_qubits :], corner]
        circuit.compose(self._extended, inplace=True, copy=False)
        append_signed_phase(circuit, first, sign, ancillas)
        # Undo that phase on the extended right-hand side, which is outside the output subspace.
        circuit.compose(self._inverse_rhs, inplace=True, copy=False)
        append_signed_phase(circuit, -first, sign, [*encoding_qubits, corner, selector])
        circuit.compose(self._rhs, inplace=True, copy=False)
        circuit.compose(self._inverse_extended, inplace=True, copy=False)
        append_signed_phase(circuit, second, sign, ancillas)


def compose_reflected_state(reflection: KernelReflectionGate) -> QuantumCircuit:
    """Build the circuit whose system holds the solution if all other qubits end in ``|0>``."""
    circuit = create_empty_circuit(reflection.encoding, "solution")
    sign = circuit.qubits[-1]
    circuit.add_register(QuantumRegister(2, "extension"))
    circuit.h(sign)
    circuit.append(reflection, circuit.qubits, copy=False)
    circuit.h(sign)
    circuit.x(circuit.qubits[-1])
    return circuit
