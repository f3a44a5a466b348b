"""A matrix that exists only as a block of a user's circuit."""

import math
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from numbers import Real
from typing import override

from qiskit.circuit import CircuitError, QuantumCircuit

from qlinreg._utils.validation import check_count
from qlinreg.circuits.counting import CountCache, GateCount, count_circuit, translate_to_basis
from qlinreg.circuits.repetition import FusibleGate
from qlinreg.circuits.state_preparation import prepare_state
from qlinreg.circuits.states import Amplitudes, copy_unitary_circuit

# A bound that was computed in floating point may exceed the subnormalisation by this fraction.
_BOUND_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False, repr=False)
class BlockEncoding:
    """A matrix ``A`` that is given only as a circuit ``U``, and is never formed.

    The lowest qubits are the system, and all others are ancillas. The block of ``U`` in which the
    ancillas start and end in ``|0>`` is ``A / subnormalization``. ``A`` may be complex, singular or
    not Hermitian. A rectangular matrix is padded with zeros.

    Args:
        circuit: A unitary circuit with no unbound parameters. Its global phase counts.
        num_system_qubits: The number of system qubits. ``A`` has ``2**num_system_qubits`` rows.
        subnormalization: The positive factor from the block to ``A``.

    Attributes:
        gate: The circuit as one gate.

    Raises:
        ValueError: If the circuit measures, resets, has unbound parameters or has no inverse, if it
            has fewer than ``num_system_qubits`` qubits, or if ``subnormalization`` is not positive.

    Example:
        >>> circuit = QuantumCircuit(2)  # A = 3 I + Z, from a linear combination of two unitaries
        >>> _ = circuit.ry(math.pi / 3, 1), circuit.cz(1, 0), circuit.ry(-math.pi / 3, 1)
        >>> BlockEncoding(circuit, num_system_qubits=1, subnormalization=4)
        BlockEncoding(1 system and 1 ancilla qubits, subnormalization=4)
    """

    circuit: QuantumCircuit
    _: KW_ONLY
    num_system_qubits: int
    subnormalization: float
    gate: EncodingGate = field(init=False)

    def __post_init__(self) -> None:
        circuit = copy_unitary_circuit(self.circuit, "The block encoding's circuit")
        circuit.name = "encoding"
        system_size = check_count("num_system_qubits", self.num_system_qubits, optional=False)
        if system_size > circuit.num_qubits:
            raise ValueError(
                f"num_system_qubits={system_size} exceeds the {circuit.num_qubits} qubits of the "
                "block encoding's circuit, whose lowest qubits are the system."
            )
        factor = self.subnormalization
        if isinstance(factor, bool) or not isinstance(factor, Real) or not 0 < factor < math.inf:
            raise ValueError(f"subnormalization must be a positive, finite number, not {factor!r}.")
        object.__setattr__(self, "circuit", circuit)
        object.__setattr__(self, "num_system_qubits", system_size)
        object.__setattr__(self, "subnormalization", float(factor))
        try:
            object.__setattr__(self, "gate", EncodingGate(circuit))
        except CircuitError as error:
            raise ValueError(
                f"QSVT needs the inverse of the block encoding's circuit: {error.message} Give "
                "every gate a definition."
            ) from error

    def __repr__(self) -> str:
        return (
            f"BlockEncoding({self.num_system_qubits} system and {self.num_ancillas} ancilla "
            f"qubits, subnormalization={self.subnormalization:g})"
        )

    @property
    def num_qubits(self) -> int:
        """The number of system and ancilla qubits together."""
        return self.circuit.num_qubits

    @property
    def num_ancillas(self) -> int:
        """The number of qubits above the system."""
        return self.num_qubits - self.num_system_qubits


class EncodingGate(FusibleGate):
    """A user's circuit as a gate that is inverted and decomposed once, however often it is used.

    Args:
        circuit: A unitary circuit.
        inverse: Its inverse, or None to build it.
    """

    def __init__(self, circuit: QuantumCircuit, inverse: EncodingGate | None = None) -> None:
        super().__init__(circuit.name, circuit)
        self._inverse = inverse or EncodingGate(circuit.inverse(), self)

    @cached_property
    def lowered(self) -> QuantumCircuit:
        """The circuit in U and CX gates."""
        return translate_to_basis(self.definition, ["u", "cx"])

    def inverse(self, annotated: bool = False) -> EncodingGate:
        return self._inverse

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        return self._count

    @cached_property
    def _count(self) -> GateCount:
        # Count the circuit as a whole, since Qiskit borrows its idle qubits to synthesise a gate.
        return count_circuit(self.lowered, {})


def prepare_system_state(encoding: BlockEncoding, state: Amplitudes, name: str) -> QuantumCircuit:
    """Build a circuit that prepares ``state``, normalised, on the system qubits of ``encoding``.

    Raises:
        ValueError: If ``state``, which is called ``name`` in the message, is invalid or has another
            number of qubits.
    """
    try:
        circuit = prepare_state(state)
    except ValueError as error:
        raise ValueError(f"{name} is not a valid state: {error}") from error
    if circuit.num_qubits != encoding.num_system_qubits:
        raise ValueError(
            f"{name} has {circuit.num_qubits} qubits, and the block encoding has "
            f"num_system_qubits={encoding.num_system_qubits}. Pass a circuit on that many qubits, "
            f"or 2**{encoding.num_system_qubits} amplitudes."
        )
    return circuit


def check_singular_values(bounds: object, subnormalization: float) -> tuple[float, float]:
    """Return ``bounds``, a range for a block-encoded matrix's nonzero singular values, as floats.

    Raises:
        ValueError: Unless ``bounds`` is ``(min, max)`` with ``0 < min <= max <= subnormalization``.
    """
    try:
        lower, upper = map(float, bounds)  # type: ignore[call-overload]
        is_valid = 0 < lower <= upper < math.inf
    except TypeError, ValueError:
        is_valid = False
    if not is_valid:
        raise ValueError(
            f"singular_values must be (min, max) with 0 < min <= max, not {bounds!r}. They bound "
            "the nonzero singular values of A, which are never negative."
        )
    if upper > subnormalization * (1 + _BOUND_TOLERANCE):
        raise ValueError(
            f"The upper bound in singular_values, {upper:.10g}, exceeds "
            f"subnormalization={subnormalization:.10g}, which no singular value of A can. Lower "
            "the bound, or correct subnormalization."
        )
    return min(lower, subnormalization), min(upper, subnormalization)
