"""QSVT of a user's block encoding, with phases that are controlled by its ancillas.

The QSVT sequence applies a complex polynomial, and only its real part approximates ``1 / x``.
Negating every phase conjugates the polynomial. So one more qubit, the sign qubit, starts in ``|+>``
and selects the sign of the phases, and the real part is applied if it also ends in ``|+>``.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import override

import numpy as np
from qiskit.circuit import ClassicalRegister, QuantumCircuit, QuantumRegister, Qubit

from qlinreg.circuits.circuit_encoding import BlockEncoding
from qlinreg.circuits.counting import CountCache, GateCount, count_circuit, translate_to_basis
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.multiplexer import MultiplexedRotationGate
from qlinreg.circuits.phase_sequence import PhaseSequenceGate
from qlinreg.circuits.readout import interference_readout
from qlinreg.circuits.simulation_cost import SimulationCost

# Up to this many controls, a multiplexer's 2**n CX gates are fewer than Qiskit's linear synthesis.
_MAX_MULTIPLEXED_CONTROLS = 5


class ProjectorQSVTGate(PhaseSequenceGate):
    """The gates of a QSVT that follow its first application of the inverse block encoding.

    Qubit order: the qubits of ``encoding``, the sign qubit, and then any control qubits. If a
    control is 1, no phase is applied, and the block encodings cancel in pairs.

    Args:
        encoding: The block encoding.
        degree: The odd degree of the polynomial.
        compute_phases: Returns the ``degree + 1`` phases ``phi`` of the rotations
            ``exp(i phi (2 Pi - 1))``, where ``Pi`` projects the ancillas on ``|0>``.
        control_count: The number of control qubits.
    """

    def __init__(
        self,
        encoding: BlockEncoding,
        degree: int,
        compute_phases: Callable[[], np.ndarray],
        control_count: int = 0,
    ) -> None:
        super().__init__("qsvt", encoding.num_qubits + 1 + control_count, degree // 2)
        self.encoding = encoding
        self._compute_phases = compute_phases

    @override
    def compute_angles(self) -> np.ndarray:
        phases = self._compute_phases()
        # exp(i phi (2 Pi - 1)) is exp(2 i phi Pi) times exp(-i phi), and the latter factors commute
        # with every gate. So do the outer two phases, where the ancillas start and end in |0>.
        common_phase = phases[0] + phases[-1] - phases[1:-1].sum()
        return np.append(common_phase, 2 * phases[1:-1])

    @override
    def append_initial(self, circuit: QuantumCircuit, angle: float) -> None:
        sign, *controls = circuit.qubits[self.encoding.num_qubits :]
        append_signed_phase(circuit, angle, sign, controls)

    @override
    def append_step(self, circuit: QuantumCircuit, first: float, second: float) -> None:
        encoding = self.encoding
        encoding_qubits = circuit.qubits[: encoding.num_qubits]
        sign, *controls = circuit.qubits[encoding.num_qubits :]
        controls += encoding_qubits[encoding.num_system_qubits :]
        append_signed_phase(circuit, first, sign, controls)
        circuit.append(encoding.gate, encoding_qubits, copy=False)
        append_signed_phase(circuit, second, sign, controls)
        circuit.append(encoding.gate.inverse(), encoding_qubits, copy=False)


def compose_transformed_state(
    transform: ProjectorQSVTGate, state: QuantumCircuit
) -> QuantumCircuit:
    """Build the unmeasured circuit that applies the real polynomial of ``transform`` to ``state``.

    Qubit order: the system, the encoding's ancillas and the sign qubit. If all but the system end
    in ``|0>``, the system holds the polynomial of the block's conjugate transpose times the state.
    """
    encoding = transform.encoding
    circuit = create_empty_circuit(encoding, "solution")
    sign = circuit.qubits[-1]
    circuit.compose(state, range(state.num_qubits), inplace=True)
    circuit.append(encoding.gate.inverse(), circuit.qubits[:-1], copy=False)
    circuit.h(sign)
    circuit.append(transform, circuit.qubits, copy=False)
    circuit.h(sign)
    return circuit


class HadamardTestBuilder:
    """Builds Hadamard tests of ``<query| P(B^dagger) |target>``, for the block ``B`` of a circuit.

    Qubit order: the system, the encoding's ancillas, the sign qubit, and the test's ancilla, which
    is called the branch qubit. The reference, ``|query>``, is on the branch where that qubit is 1.
    """

    def __init__(self, encoding: BlockEncoding) -> None:
        self.encoding = encoding

    @property
    def scored_bit_count(self) -> int:
        """The number of measured qubits besides the system's."""
        return self.encoding.num_ancillas + 2

    def prepare_branches(self, target: QuantumCircuit, query: QuantumCircuit) -> QuantumCircuit:
        """Build a circuit that prepares ``(|0> U^-1 |target> + |1> |query>) / sqrt(2)``.

        ``U`` is the block encoding, of which this is the only controlled application.
        """
        circuit = create_empty_circuit(self.encoding, "prepare")
        circuit.add_register(QuantumRegister(1, "branch"))
        branch = circuit.qubits[-1]
        system = circuit.qubits[: self.encoding.num_system_qubits]
        # Prepare the query on both branches at the end, and undo it in advance on the target's.
        # Until then the reference is |0...0>, which makes the controls cheap.
        gates = [
            ControlledFromZeroGate(translate_to_basis(target, ["u", "cx"])),
            self._controlled_inverse,
            ControlledFromZeroGate(translate_to_basis(query, ["u", "cx"]).inverse()),
        ]
        circuit.h(branch)
        for gate in gates:
            circuit.append(gate, [*circuit.qubits[: gate.num_qubits - 1], branch], copy=False)
        circuit.x(branch)
        circuit.compose(query, system, inplace=True)
        return circuit

    def compose_test(
        self, branches: QuantumCircuit, transform: ProjectorQSVTGate, measure_system: bool
    ) -> QuantumCircuit:
        """Build the measured test, whose mean sign is the real part of the overlap.

        Args:
            branches: The result of :meth:`prepare_branches`.
            transform: The rest of the QSVT, with one control qubit.
            measure_system: Also measure the system, into the highest bits.

        Returns:
            A circuit in which a shot's sign is ``(-1)**bit0``. The next bits are the ancillas and
            the sign qubit, and a shot counts as 0 unless all of those are 0.
        """
        system_size = self.encoding.num_system_qubits
        *others, sign, branch = branches.qubits
        measured = [branch, *others[system_size:], sign]
        if measure_system:
            measured += others[:system_size]
        bits = ClassicalRegister(len(measured), "meas")
        circuit = QuantumCircuit(*branches.qregs, bits, name="qsvt")
        circuit.compose(branches, inplace=True, copy=False)
        circuit.h(sign)
        circuit.append(transform, circuit.qubits, copy=False)
        circuit.h(sign)
        circuit.compose(interference_readout(len(measured) - 1), measured, inplace=True)
        return circuit

    @cached_property
    def _controlled_inverse(self) -> ControlledFromZeroGate:
        return ControlledFromZeroGate(self.encoding.gate.inverse().lowered)


class ControlledFromZeroGate(StructuredGate):
    """A circuit of U and CX gates, controlled by one more qubit, which is the last.

    It is valid only if all other qubits are ``|0>`` where the control is 0. CX gates and diagonal
    U gates leave that state unchanged, so only the other U gates get the control.
    """

    def __init__(self, lowered: QuantumCircuit) -> None:
        super().__init__("controlled", lowered.num_qubits + 1, [])
        self._lowered = lowered

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        return self._count

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return SimulationCost(passes=len(self._lowered.data) * repetitions)

    @cached_property
    def _count(self) -> GateCount:
        return count_circuit(self.definition, {})

    def _define(self) -> None:
        control = Qubit()
        circuit = QuantumCircuit([*self._lowered.qubits, control])
        circuit.p(self._lowered.global_phase, control)
        for instruction in self._lowered.data:
            if instruction.name == "u" and instruction.params[0]:
                circuit.cu(*instruction.params, 0, control, *instruction.qubits)
            else:
                circuit._append(instruction)  # Qiskit's documented way to skip argument validation
        self.definition = circuit


def create_empty_circuit(encoding: BlockEncoding, name: str) -> QuantumCircuit:
    """Create a circuit with no gates on the system, any ancillas of ``encoding``, and the sign."""
    sizes = {"system": encoding.num_system_qubits, "ancilla": encoding.num_ancillas, "sign": 1}
    registers = [QuantumRegister(size, label) for label, size in sizes.items() if size]
    return QuantumCircuit(*registers, name=name)


def append_signed_phase(
    circuit: QuantumCircuit, angle: float, sign: Qubit, controls: Sequence[Qubit]
) -> None:
    """Append ``exp(i angle Z)`` on the qubit ``sign``, applied if all ``controls`` are 0."""
    if len(controls) <= _MAX_MULTIPLEXED_CONTROLS:
        angles = -2 * angle * np.eye(1, 2 ** len(controls))[0]
        circuit.append(MultiplexedRotationGate(angles, "z"), [sign, *controls], copy=False)
    else:
        circuit.x(controls)
        circuit.mcrz(-2 * angle, controls, sign)
        circuit.x(controls)
