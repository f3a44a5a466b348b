"""The T count of a circuit after Clifford+T synthesis, computed without decomposing it.

A traversal sorts the non-Clifford gates into T gates and rotations by arbitrary angles. The cost of
a rotation follows from the error that it may have, which is known only once all are counted.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, singledispatch
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ControlFlowOp, Gate, Instruction, Operation, QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import get_clifford_gate_names
from qiskit.transpiler import generate_preset_clifford_t_pass_manager

from qlinreg._utils.validation import check_range
from qlinreg.circuits.counting import count_loop_iterations
from qlinreg.circuits.instruction import StructuredInstruction
from qlinreg.circuits.multiplexer import MultiplexedRotationGate
from qlinreg.circuits.phase_sequence import InverseSequenceGate, PhaseSequenceGate
from qlinreg.circuits.qsvt import QSVTGate
from qlinreg.circuits.repetition import Repetition
from qlinreg.circuits.sparse_multiplexer import SparseMultiplexerGate
from qlinreg.circuits.unary_qsvt import UnaryQSVTGate

SYNTHESIS_MODEL = (
    "Each rotation gets an equal fraction eps of the synthesis error, and takes 3 log2(1 / eps) "
    "+ 2 T gates by Ross-Selinger synthesis, with no ancilla. A Toffoli gate takes 7, or 4 up to "
    "relative phases."
)

# Each parameter of these gates is the angle of one RZ gate between Clifford gates.
_ROTATION_NAMES = frozenset({"rx", "ry", "rz", "p", "u1", "u2", "u3", "u"})
_FREE_NAMES = frozenset({*get_clifford_gate_names(), "measure", "reset", "delay", "global_phase"})
# The relative rounding error up to which an angle counts as a multiple of pi / 4.
_ANGLE_TOLERANCE = 1e-14
# The angle that stands for a value that is not known yet, such as an unbound parameter.
_GENERIC_ANGLE = 1.0


@dataclass(frozen=True)
class NonCliffordCount:
    """The T gates and the arbitrary rotations of a circuit, before synthesis.

    Attributes:
        t_gates: The T gates that are exact, which include rotations by odd multiples of pi / 4.
        rotations_by_offset: The number of other rotations, keyed by the rounded binary logarithm of
            their angle's distance from the nearest multiple of pi / 4.
    """

    t_gates: int = 0
    rotations_by_offset: Counter[int] = field(default_factory=Counter)

    @classmethod
    def from_angles(cls, angles: ArrayLike, *, scale: float = 0.0) -> Self:
        """Count one rotation for each of ``angles``.

        ``scale`` is the magnitude of any values that the angles were computed from, which sets the
        size of their rounding errors.
        """
        values = np.asarray(angles, dtype=float)
        if not np.isfinite(values).all():
            raise ValueError("The circuit has a rotation angle that is NaN or infinite.")
        multiples = np.rint(values / (np.pi / 4))
        offsets = np.abs(values - multiples * (np.pi / 4))
        is_exact = offsets <= _ANGLE_TOLERANCE * np.maximum(np.abs(values), scale)
        exponents = np.rint(np.log2(offsets[~is_exact])).astype(int)
        return cls(int(np.count_nonzero(multiples[is_exact] % 2)), Counter(exponents.tolist()))

    @classmethod
    def from_rotation_count(cls, rotation_count: int) -> NonCliffordCount:
        """Count ``rotation_count`` rotations whose angles are arbitrary, or not known yet."""
        return cls.from_angles([_GENERIC_ANGLE]) * rotation_count

    @property
    def rotations(self) -> int:
        """The number of rotations whose angle is not a multiple of pi / 4."""
        return self.rotations_by_offset.total()

    def __add__(self, other: NonCliffordCount) -> NonCliffordCount:
        rotations = self.rotations_by_offset + other.rotations_by_offset
        return NonCliffordCount(self.t_gates + other.t_gates, rotations)

    def __mul__(self, repetitions: int) -> NonCliffordCount:
        rotations = {key: count * repetitions for key, count in self.rotations_by_offset.items()}
        return NonCliffordCount(self.t_gates * repetitions, +Counter(rotations))

    def estimate_t_gates(self, tol: float) -> int:
        """Estimate the T count after all rotations are synthesised to a total error of ``tol``."""
        error_bits = math.log2(max(self.rotations, 1)) - math.log2(tol)
        return self.t_gates + sum(
            round(count * _estimate_rotation_cost(error_bits, exponent))
            for exponent, count in self.rotations_by_offset.items()
        )


@dataclass(frozen=True)
class _Traversal:
    """The state of one traversal of a circuit.

    Attributes:
        num_qubits: The width of the outermost circuit, whose idle qubits a gate may borrow.
        counts: Each operation and its count, by its ``id``. Holding the operation keeps that ``id``
            from being reused.
    """

    num_qubits: int
    counts: dict[int, tuple[Operation, NonCliffordCount]] = field(default_factory=dict)


def count_t_gates(circuit: QuantumCircuit, tol: float = 1e-3) -> int:
    """Estimate the T count of ``circuit`` after Clifford+T synthesis, without decomposing it.

    Rotations by multiples of pi / 4 and Toffoli gates are counted exactly. Each other rotation gets
    an equal fraction ``eps`` of ``tol``, and counts as ``3 log2(1 / eps) + 2`` T gates, the mean
    cost of Ross and Selinger's ancilla-free synthesis. Adjacent rotations are not merged. The
    result forecasts ``lower(circuit, ["h", "s", "t", "cx"], tol=tol)``.

    Args:
        circuit: Any circuit. A repeated subcircuit is traversed once. A conditional counts as its
            costliest branch, and an unbound parameter as an arbitrary angle.
        tol: The error of the whole circuit in the operator norm.

    Returns:
        The number of T and inverse T gates.

    Raises:
        ValueError: Unless ``0 < tol < 1``, or if the circuit has a ``while_loop`` or a gate with no
            definition.

    Example:
        >>> from qlinreg.circuits import lmr_evolution
        >>> f"{count_t_gates(lmr_evolution([[1, 0], [1, 2]], 1.0, copies=10**12), tol=1e-3):.1e}"
        '6.6e+14'
    """
    check_synthesis_error("tol", tol)
    return count_non_clifford_gates(circuit).estimate_t_gates(tol)


def check_synthesis_error(name: str, value: float) -> None:
    """Raise ``ValueError`` unless the parameter ``name`` has a ``value`` between 0 and 1."""
    check_range(name, value, 1e-300, 1, optional=False)


def count_non_clifford_gates(circuit: QuantumCircuit) -> NonCliffordCount:
    """Count the T gates and arbitrary rotations that ``circuit`` has in Clifford+RZ gates."""
    return _count_circuit(circuit, _Traversal(circuit.num_qubits))


def translate_to_clifford_rz(circuit: QuantumCircuit) -> QuantumCircuit:
    """Decompose ``circuit`` exactly into Clifford, T and RZ gates, with Qiskit's low-T methods."""
    pass_manager = generate_preset_clifford_t_pass_manager(0, qubits_initially_zero=False)
    return pass_manager.rz_translation.run(circuit)


def _estimate_rotation_cost(error_bits: float, offset_exponent: int) -> float:
    """Return the mean T count of an RZ gate that is synthesised to an error of ``2**-error_bits``.

    Its angle is ``2**offset_exponent`` from a multiple of pi / 4. Within the error, that multiple
    replaces it. Just outside, few Clifford+T operators are near it, and the cost rises towards
    ``4 * error_bits``. The constants are fitted to Qiskit's ``gridsynth_rz``.
    """
    excess_bits = offset_exponent + error_bits
    if excess_bits < 0:
        return 0.0
    return max(3 * error_bits + 2, 4 * error_bits - 2 * excess_bits - 4)


def _count_circuit(circuit: QuantumCircuit, traversal: _Traversal) -> NonCliffordCount:
    angles: list[float] = []
    total = NonCliffordCount()
    fixed_gates: Counter[str] = Counter()
    for instruction in circuit.data:
        if instruction.is_directive():
            continue
        if not instruction.is_standard_gate():
            total += _count_cached(instruction.operation, traversal)
        elif instruction.name in _ROTATION_NAMES:
            angles += _resolve_angles(instruction.params)
        elif instruction.params:
            total += _count_circuit(instruction.operation.definition, traversal)
        else:
            fixed_gates[instruction.name] += 1
    for name, gate_count in fixed_gates.items():
        total += _count_fixed_gate(name) * gate_count
    return total + NonCliffordCount.from_angles(angles)


def _resolve_angles(parameters: Iterable[object]) -> list[float]:
    """Convert gate parameters to numbers, with an arbitrary angle for each that is unbound."""
    return [
        _GENERIC_ANGLE if getattr(value, "parameters", None) else float(value)  # type: ignore[arg-type]
        for value in parameters
    ]


@cache
def _count_fixed_gate(name: str) -> NonCliffordCount:
    """Count the non-Clifford gates of the standard gate ``name``, which has no parameters."""
    if name in _FREE_NAMES:
        return NonCliffordCount()
    if name in ("t", "tdg"):
        return NonCliffordCount(t_gates=1)
    return _count_translation(get_standard_gate_name_mapping()[name])


def _count_translation(operation: Operation, idle_qubits: int = 0) -> NonCliffordCount:
    """Count the non-Clifford gates into which Qiskit's own synthesis decomposes ``operation``.

    It may borrow ``idle_qubits`` qubits in any state, so a multi-controlled X needs no rotation.
    """
    wrapper = QuantumCircuit(operation.num_qubits + idle_qubits, operation.num_clbits)
    wrapper.append(operation, range(operation.num_qubits), wrapper.clbits)
    return count_non_clifford_gates(translate_to_clifford_rz(wrapper))


def _count_cached(operation: Operation, traversal: _Traversal) -> NonCliffordCount:
    counts = traversal.counts
    if id(operation) not in counts:
        counts[id(operation)] = (operation, _count_operation(operation, traversal))
    return counts[id(operation)][1]


@singledispatch
def _count_operation(operation: Operation, traversal: _Traversal) -> NonCliffordCount:
    """Count the non-Clifford gates of an operation other than a standard gate."""
    if isinstance(operation, StructuredInstruction) or type(operation) in (Gate, Instruction):
        if operation.definition is None:
            raise ValueError(
                f"The gate {operation.name!r} has no definition, so its T count is unknown."
            )
        return _count_circuit(operation.definition, traversal)
    if operation.name in _FREE_NAMES and not getattr(operation, "definition", None):
        return NonCliffordCount()
    # Qiskit has a synthesis method for many of its own gates, and prefers it to their definition.
    return _count_translation(operation, traversal.num_qubits - operation.num_qubits)


@_count_operation.register
def _count_control_flow(operation: ControlFlowOp, traversal: _Traversal) -> NonCliffordCount:
    branches = [_count_circuit(block, traversal) for block in operation.blocks]
    costliest = max(branches, key=lambda branch: (branch.rotations, branch.t_gates))
    return costliest * count_loop_iterations(operation)


@_count_operation.register
def _count_repetition(operation: Repetition, traversal: _Traversal) -> NonCliffordCount:
    return _count_cached(operation.step, traversal) * operation.count


@_count_operation.register
def _count_multiplexer(
    operation: MultiplexedRotationGate, traversal: _Traversal
) -> NonCliffordCount:
    scale = np.abs(operation.angles).max()
    return NonCliffordCount.from_angles(operation.compute_rotation_angles(), scale=scale)


@_count_operation.register
def _count_sparse_multiplexer(
    operation: SparseMultiplexerGate, traversal: _Traversal
) -> NonCliffordCount:
    return NonCliffordCount.from_angles(operation.rotation_angles, scale=np.pi)


@_count_operation.register
def _count_qsvt(operation: QSVTGate, traversal: _Traversal) -> NonCliffordCount:
    # Count every phase as an arbitrary angle, so that none has to be solved for. A phase on the
    # all-zero state of n qubits takes 2**n - 1 rotations, and the ancilla takes one at the end.
    encoding = operation.encoding
    rotation = NonCliffordCount.from_rotation_count(1)
    step = _count_cached(encoding.reflection, traversal) + rotation * (2**encoding.row_qubits - 1)
    initial = _count_circuit(encoding.initial_circuit, traversal)
    return initial + step * (operation.phase_count - 1) + rotation


@_count_operation.register
def _count_unary_qsvt(operation: UnaryQSVTGate, traversal: _Traversal) -> NonCliffordCount:
    # Each increase of the degree by 2 adds the same gates, so extrapolate from degrees 1 and 3.
    def count_degree(degree: int) -> NonCliffordCount:
        gate = UnaryQSVTGate(operation.mesh, degree, np.full(degree + 1, _GENERIC_ANGLE).copy)
        return _count_circuit(gate.definition, traversal)

    first = count_degree(1)
    second = count_degree(3)
    period = NonCliffordCount(second.t_gates - first.t_gates)
    period += NonCliffordCount.from_rotation_count(second.rotations - first.rotations)
    return first + period * (operation.degree // 2)


@_count_operation.register
def _count_phase_sequence(operation: PhaseSequenceGate, traversal: _Traversal) -> NonCliffordCount:
    initial, step = (_count_circuit(circuit, traversal) for circuit in operation.placeholders)
    return initial + step * operation.step_count


@_count_operation.register
def _count_inverse(operation: InverseSequenceGate, traversal: _Traversal) -> NonCliffordCount:
    return _count_cached(operation.inverse(), traversal)
