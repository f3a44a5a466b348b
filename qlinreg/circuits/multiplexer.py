"""Multiplexed (uniformly controlled) rotations, decomposed into rotations and CX gates."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Literal, override

import numpy as np
from qiskit.circuit import ParameterExpression, QuantumCircuit, Qubit

from qlinreg.circuits.counting import CX_COUNT, CountCache, GateCount, create_empty_count
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.simulation_cost import SimulationCost, estimate_diagonal_cost

type Axis = Literal["y", "z"]


class MultiplexedRotationGate(StructuredGate):
    """A rotation of qubit 0 by ``angles[c]``, where the other qubits hold the integer ``c``.

    Args:
        angles: One angle for each basis state of the controls, of shape (2**controls,).
        axis: The rotation axis.
        closed: Whether the decomposition includes its last CX. Without it, the gate also applies
            X to qubit 0, after the rotation, if the highest control is 1.
    """

    def __init__(self, angles: np.ndarray, axis: Axis = "y", *, closed: bool = True) -> None:
        super().__init__(f"multiplexed_r{axis}", len(angles).bit_length(), [])
        self.angles = np.asarray(angles, dtype=float)
        self.axis = axis
        self.closed = closed

    def compute_rotation_angles(self) -> np.ndarray:
        """Compute the angles of the single-qubit rotations in the decomposition.

        They are the Walsh transform of ``angles``, in Gray-code order.
        """
        index = np.arange(len(self.angles))
        return compute_walsh_transform(self.angles)[index ^ (index >> 1)]

    def build_decomposition(
        self, rotation_angles: Sequence[float | ParameterExpression]
    ) -> QuantumCircuit:
        """Build the alternating rotations and CX gates. ``rotation_angles`` may be unbound."""
        circuit = QuantumCircuit(self.num_qubits)
        rotate = circuit.ry if self.axis == "y" else circuit.rz
        for index, angle in enumerate(rotation_angles):
            if index:
                circuit.cx((index & -index).bit_length(), 0)
            rotate(angle, 0)
        if self.closed and self.num_qubits > 1:
            circuit.cx(self.num_qubits - 1, 0)
        return circuit

    def inverse(self, annotated: bool = False) -> MultiplexedRotationGate:
        # A rotation about Y or Z followed by X is its own inverse, so those angles keep their sign.
        is_self_inverse = _get_highest_control_mask(len(self.angles)) & (not self.closed)
        angles = np.where(is_self_inverse, self.angles, -self.angles)
        return MultiplexedRotationGate(angles, self.axis, closed=self.closed)

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        return _count_multiplexer(self.num_qubits, self.closed)

    @override
    def iter_fingerprint(self) -> Iterator[object]:
        yield from (self.axis, self.closed, self.angles)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return estimate_diagonal_cost(self.num_qubits, repetitions)

    def _define(self) -> None:
        self.definition = self.build_decomposition(self.compute_rotation_angles().tolist())


def append_scaled_multiplexer(
    circuit: QuantumCircuit,
    multiplexer: MultiplexedRotationGate,
    factor: float | ParameterExpression,
    qubits: Sequence[Qubit],
) -> None:
    """Append ``multiplexer`` with its angles multiplied by ``factor``, which may be unbound.

    ``multiplexer`` must have ``closed=True``, meaning that its decomposition includes the last CX.
    """
    if isinstance(factor, ParameterExpression):
        angles = [factor * angle for angle in multiplexer.compute_rotation_angles().tolist()]
        circuit.compose(multiplexer.build_decomposition(angles), qubits, inplace=True)
    else:
        scaled = MultiplexedRotationGate(factor * multiplexer.angles, multiplexer.axis)
        circuit.append(scaled, qubits)


def compute_walsh_transform(values: np.ndarray) -> np.ndarray:
    """Return the mean over ``i`` of ``(-1)**popcount(i & mask) * values[i]``, for every mask."""
    for _ in range(len(values).bit_length() - 1):
        even = values[0::2]
        odd = values[1::2]
        values = np.concatenate([even + odd, even - odd]) / 2
    return values


def build_ry_from_zero(angles: np.ndarray) -> MultiplexedRotationGate:
    """Build a multiplexer that maps ``|0>`` to ``RY(angles[c]) |0>`` if its controls hold ``c``.

    Because the target's input is known, the last CX of the usual decomposition is omitted.
    """
    is_flipped = _get_highest_control_mask(len(angles))
    return MultiplexedRotationGate(np.where(is_flipped, np.pi - angles, angles), closed=False)


def build_rz_from_plus(angles: np.ndarray) -> MultiplexedRotationGate:
    """Build a multiplexer that maps ``|+>`` to ``RZ(angles[c]) |+>`` if its controls hold ``c``.

    Because the target's input is known, the last CX of the usual decomposition is omitted.
    """
    is_flipped = _get_highest_control_mask(len(angles))
    return MultiplexedRotationGate(np.where(is_flipped, -angles, angles), "z", closed=False)


def _get_highest_control_mask(state_count: int) -> np.ndarray:
    """Return a Boolean mask of the control basis states in which the highest control is 1."""
    return np.arange(state_count) >= state_count / 2


@cache
def _count_multiplexer(num_qubits: int, closed: bool) -> GateCount:
    """Count the CX gates and depth of a multiplexed rotation, with its last CX if ``closed``.

    It is two multiplexers with one control fewer, joined by a CX from the highest control.
    """
    total = create_empty_count(num_qubits)
    if num_qubits == 1:
        return total
    half = _count_multiplexer(num_qubits - 1, False)
    half_qubits = list(range(num_qubits - 1))
    cx_qubits = [0, num_qubits - 1]
    total = total.append_block(half, half_qubits)
    total = total.append_block(CX_COUNT, cx_qubits)
    total = total.append_block(half, half_qubits)
    return total.append_block(CX_COUNT, cx_qubits) if closed else total
