"""Compilation of circuits to the multi-qubit instructions that Aer applies in one pass."""

from collections.abc import Callable
from functools import cache, singledispatchmethod

import numpy as np
from qiskit.circuit import CircuitInstruction, Instruction, QuantumCircuit
from qiskit.circuit.library import DiagonalGate, UnitaryGate
from qiskit.quantum_info import Operator
from qiskit.synthesis import synth_qft_full

from qlinreg.circuits.counting import translate_to_basis
from qlinreg.circuits.diagonal import PhaseTableGate, ZeroPhaseGate
from qlinreg.circuits.lmr import LMRStep
from qlinreg.circuits.multiplexer import MultiplexedRotationGate
from qlinreg.circuits.phase_estimation import InverseFourierGate
from qlinreg.circuits.repetition import FusibleGate, Repetition, RepetitionGate
from qlinreg.circuits.sparse_multiplexer import SparseMultiplexerGate
from qlinreg.circuits.state_preparation import StatePreparationGate

_MAX_CACHED_OPERATIONS = 256
# The standard gates that both the statevector and the density-matrix method support.
_NATIVE_GATES = {
    *("x", "y", "z", "h", "s", "sdg", "t", "tdg", "sx", "sxdg", "u", "p", "r", "rx", "ry", "rz"),
    *("cx", "cy", "cz", "cp", "ecr", "swap", "rxx", "ryy", "rzz", "rzx", "ccx"),
}


class NativeCompiler:
    """A compiler from noiseless circuits to Aer's instructions, which caches shared subcircuits.

    An operation is compiled through its definition, unless its type is registered with
    ``_append_operation``.

    Args:
        mixed: Compile for the density-matrix method, which supports fewer instructions.
    """

    def __init__(self, *, mixed: bool) -> None:
        self._mixed = mixed
        # Each entry also holds the operation whose id is in its key, so that the id is not reused.
        self._circuit_cache: dict[int, tuple[Instruction, QuantumCircuit]] = {}
        self._power_cache: dict[tuple[int, int], tuple[Instruction, Instruction]] = {}

    def compile_circuit(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """Compile ``circuit``, and replace its final measurements by ``save_probabilities``."""
        output = QuantumCircuit(circuit.qubits)
        qubit_by_clbit: dict[int, int] = {}
        for instruction in circuit.data:
            if _is_native(instruction):
                output._append(instruction)  # Qiskit's documented way to skip argument validation
                continue
            operation = instruction.operation
            qubits = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
            if instruction.name == "measure":
                qubit_by_clbit[circuit.find_bit(instruction.clbits[0]).index] = qubits[0]
            elif isinstance(operation, StatePreparationGate) and not (self._mixed or output.data):
                # As the first instruction it acts on |0...0>, so Aer can set the amplitudes.
                output.initialize(operation.amplitudes, qubits, normalize=True)
            else:
                self._append_operation(operation, output, qubits)
        output.save_probabilities([qubit_by_clbit[clbit] for clbit in sorted(qubit_by_clbit)])
        return output

    @singledispatchmethod
    def _append_operation(
        self, operation: Instruction, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        """Append the Aer instructions for ``operation`` to ``output`` on ``qubits``."""
        if operation.name == "reset":
            output.append(operation, qubits, copy=False)
        elif operation.name != "barrier":
            self._append_definition(operation, output, qubits)

    @_append_operation.register(UnitaryGate)
    @_append_operation.register(DiagonalGate)
    def _append_matrix_gate(
        self, gate: UnitaryGate | DiagonalGate, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        output.append(gate, qubits, copy=False)

    @_append_operation.register(PhaseTableGate)
    @_append_operation.register(ZeroPhaseGate)
    def _append_phases(
        self, gate: PhaseTableGate | ZeroPhaseGate, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        output.append(_build_diagonal(np.exp(1j * gate.phases)), qubits, copy=False)

    @_append_operation.register(MultiplexedRotationGate)
    def _append_multiplexer(
        self, gate: MultiplexedRotationGate, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        if len(qubits) > 2:
            _append_multiplexer_as_diagonal(gate, output, qubits)
        else:
            self._append_definition(gate, output, qubits)

    @_append_operation.register(SparseMultiplexerGate)
    def _append_sparse_multiplexer(
        self, gate: SparseMultiplexerGate, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        if len(gate.control_indices) > 2:
            parity_mask = gate.parity_mask
            for control, qubit in enumerate(qubits[1:]):
                if parity_mask >> control & 1:
                    output.cz(qubit, qubits[0])
            _append_multiplexer_as_diagonal(MultiplexedRotationGate(gate.angles), output, qubits)
        else:
            self._append_definition(gate, output, qubits)

    @_append_operation.register(InverseFourierGate)
    def _append_inverse_fourier(
        self, gate: InverseFourierGate, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        output.compose(_build_inverse_fourier(gate.num_qubits), qubits, inplace=True, copy=False)

    @_append_operation.register(FusibleGate)
    def _append_fusible_gate(
        self, gate: FusibleGate, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        if gate.is_fused and not self._mixed:
            self._append_cached(gate, output, qubits, _build_fused_circuit)
        else:
            self._append_definition(gate, output, qubits)

    @_append_operation.register(Repetition)
    def _append_repetition(
        self, repetition: Repetition, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        if isinstance(repetition.step, LMRStep):
            self._append_power(repetition, output, qubits, _build_superoperator_power)
        else:
            self._append_definition(repetition, output, qubits)

    @_append_operation.register(RepetitionGate)
    def _append_repetition_gate(
        self, repetition: RepetitionGate, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        if repetition.uses_matrix_power:
            self._append_power(repetition, output, qubits, _build_unitary_power)
        else:
            self._append_definition(repetition, output, qubits)

    def _append_definition(
        self, operation: Instruction, output: QuantumCircuit, qubits: list[int]
    ) -> None:
        self._append_cached(operation, output, qubits, self._compile_definition)

    def _append_cached(
        self,
        operation: Instruction,
        output: QuantumCircuit,
        qubits: list[int],
        build_circuit: Callable[[Instruction], QuantumCircuit],
    ) -> None:
        """Append ``build_circuit(operation)``, which is cached by the identity of ``operation``."""
        key = id(operation)
        if key not in self._circuit_cache:
            circuit = build_circuit(operation)
            if len(self._circuit_cache) >= _MAX_CACHED_OPERATIONS:
                self._circuit_cache.clear()
            self._circuit_cache[key] = operation, circuit
        _, circuit = self._circuit_cache[key]
        output.compose(circuit, qubits, inplace=True, copy=False)

    def _append_power(
        self,
        repetition: Repetition,
        output: QuantumCircuit,
        qubits: list[int],
        build_power: Callable[[Instruction, int], Instruction],
    ) -> None:
        """Append all repetitions of a step as one instruction, ``build_power(step, count)``.

        The instruction is cached. If it is narrower than ``qubits``, it acts on the leading ones.
        """
        step = repetition.step
        key = (id(step), repetition.count)
        if key not in self._power_cache:
            self._power_cache[key] = step, build_power(step, repetition.count)
        _, power = self._power_cache[key]
        output.append(power, qubits[: power.num_qubits], copy=False)

    def _compile_definition(self, operation: Instruction) -> QuantumCircuit:
        definition = _decompose_operation(operation)
        output = QuantumCircuit(operation.num_qubits)
        qubit_indices = {qubit: index for index, qubit in enumerate(definition.qubits)}
        for instruction in definition.data:
            qubits = [qubit_indices[qubit] for qubit in instruction.qubits]
            if _is_native(instruction):
                output.append(instruction.operation, qubits, copy=False)
            else:
                self._append_operation(instruction.operation, output, qubits)
        return output


def _is_native(instruction: CircuitInstruction) -> bool:
    return instruction.is_standard_gate() and instruction.name in _NATIVE_GATES


def _decompose_operation(operation: Instruction) -> QuantumCircuit:
    """Return a circuit of ``operation`` itself if Aer supports it, or else its decomposition."""
    wrapper = QuantumCircuit(operation.num_qubits)
    wrapper.append(operation, wrapper.qubits, copy=False)
    if _is_native(wrapper.data[0]):
        return wrapper
    definition = getattr(operation, "definition", None)
    return translate_to_basis(wrapper, ["u", "cx"]) if definition is None else definition


@cache
def _build_inverse_fourier(num_qubits: int) -> QuantumCircuit:
    """Build the inverse QFT from CP gates, each of which updates a quarter of the amplitudes.

    That is faster to simulate than the CX and RY gates in the definition of ``InverseFourierGate``,
    which pass over the whole statevector.
    """
    return synth_qft_full(num_qubits, do_swaps=False, inverse=True)


def _build_diagonal(entries: np.ndarray) -> Instruction:
    """Build Aer's diagonal instruction. ``DiagonalGate`` would validate each entry in Python."""
    return Instruction("diagonal", len(entries).bit_length() - 1, 0, entries.tolist())


def _build_fused_circuit(gate: FusibleGate) -> QuantumCircuit:
    """Build a circuit that applies ``gate`` as one Aer instruction with precomputed matrices.

    There is one matrix on the target qubits for each basis state of the controls, if any.
    """
    blocks = gate.compute_blocks().astype(complex)
    name = "multiplexer" if len(blocks) > 1 else "unitary"
    circuit = QuantumCircuit(gate.num_qubits)
    circuit.append(Instruction(name, gate.num_qubits, 0, list(blocks)), circuit.qubits, copy=False)
    return circuit


def _build_unitary_power(step: Instruction, count: int) -> Instruction:
    return UnitaryGate(np.linalg.matrix_power(Operator(step).data, count), check_input=False)


def _build_superoperator_power(step: LMRStep, count: int) -> Instruction:
    power = np.linalg.matrix_power(step.compute_superoperator(), count)
    return Instruction("superop", step.system_qubits, 0, [power])


def _append_multiplexer_as_diagonal(
    gate: MultiplexedRotationGate, output: QuantumCircuit, qubits: list[int]
) -> None:
    """Append ``gate`` as one diagonal, between RX gates that map Z to Y if its axis is Y."""
    if gate.axis == "y":
        output.rx(np.pi / 2, qubits[0])
    entries = np.exp(0.5j * np.outer(gate.angles, [-1, 1])).ravel()
    output.append(_build_diagonal(entries), qubits, copy=False)
    if gate.axis == "y":
        output.rx(-np.pi / 2, qubits[0])
    if not gate.closed:
        output.cx(qubits[-1], qubits[0])
