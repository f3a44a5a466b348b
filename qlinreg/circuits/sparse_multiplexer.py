"""Multiplexed RY rotations whose angles are specified for only some basis states of the controls.

With CZ gates between ``k`` rotations, each control state rotates the target by a signed sum of
the ``k`` angles. So if only ``k`` control states are reachable, ``k - 1`` CZ gates suffice.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import zip_longest
from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.counting import CountCache, GateCount, create_empty_count
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.multiplexer import compute_walsh_transform
from qlinreg.circuits.simulation_cost import SimulationCost, estimate_diagonal_cost

_ANGLE_TOLERANCE = 1e-14


class SparseMultiplexerGate(StructuredGate):
    """Alternating RY gates on qubit 0 and CZ gates between qubit 0 and a control.

    Where the controls hold the integer ``c``, the gate applies ``RY(angles[c])``, preceded by Z if
    ``c & parity_mask`` has an odd number of bits set. That Z has no effect on ``|0>``.

    Args:
        control_count: The number of controls. Control ``i`` is qubit ``i + 1``.
        rotation_angles: The angles of the RY gates in circuit order, of shape (k,).
        control_indices: For each RY but the last, the index of the control whose CZ follows it, of
            shape (k - 1,).
    """

    def __init__(
        self, control_count: int, rotation_angles: np.ndarray, control_indices: np.ndarray
    ) -> None:
        super().__init__("sparse_ry", control_count + 1, [])
        self.rotation_angles = rotation_angles
        self.control_indices = control_indices

    @classmethod
    def from_angles(cls, angles: np.ndarray, is_reachable: np.ndarray) -> SparseMultiplexerGate:
        """Build a gate that maps ``|0>`` to ``RY(angles[c]) |0>`` wherever ``is_reachable[c]``.

        Both arrays have one entry for each basis state ``c`` of the controls.
        """
        control_count = len(angles).bit_length() - 1
        angles, is_reachable = _drop_redundant_controls(angles, is_reachable)
        rotation_angles, _ = _solve_rotation_angles(angles[None], is_reachable)
        control_indices = _compute_control_indices(is_reachable).astype(int)
        _compute_control_indices_cached.cache_clear()
        return cls(control_count, rotation_angles[0, ::-1], control_indices[::-1])

    @property
    def parity_mask(self) -> int:
        """The bit mask of the controls that have an odd number of CZ gates."""
        return _compute_parity_mask(self.control_indices)

    @cached_property
    def angles(self) -> np.ndarray:
        """The total rotation angle for each basis state of the controls."""
        # Each CZ whose control is 1 negates all of the rotations before it.
        sign_masks = np.bitwise_xor.accumulate(np.append(0, 1 << self.control_indices[::-1]))[::-1]
        state_count = 2 ** (self.num_qubits - 1)
        angle_by_mask = np.bincount(sign_masks, self.rotation_angles, minlength=state_count)
        return compute_walsh_transform(angle_by_mask) * len(angle_by_mask)

    def drop_trailing_gates(self, control_count: int) -> SparseMultiplexerGate:
        """Return a copy that ends at the last CZ with a control index >= ``control_count``."""
        cz_count = int(np.flatnonzero(np.append(True, self.control_indices >= control_count))[-1])
        rotation_angles = np.append(self.rotation_angles[:cz_count], 0.0)
        control_indices = self.control_indices[:cz_count]
        return SparseMultiplexerGate(self.num_qubits - 1, rotation_angles, control_indices)

    def apply_to_state(self, state: np.ndarray) -> np.ndarray:
        """Return the gate applied to amplitudes of shape (control states, 2, batch)."""
        cosine = np.cos(self.angles / 2)[:, None]
        sine = np.sin(self.angles / 2)[:, None]
        zero = state[:, 0]
        one = state[:, 1] * _compute_parity_signs(self.parity_mask, len(state))[:, None]
        return np.stack([cosine * zero - sine * one, sine * zero + cosine * one], axis=1)

    def inverse(self, annotated: bool = False) -> SparseMultiplexerGate:
        return SparseMultiplexerGate(
            self.num_qubits - 1, -self.rotation_angles[::-1], self.control_indices[::-1]
        )

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        # All CZ gates share qubit 0, so the longest path from one qubit to another runs from the
        # first CZ on the input qubit to the last CZ on the output qubit.
        control_qubits = self.control_indices + 1
        gate_indices = np.arange(len(control_qubits))
        first_gate = np.full(self.num_qubits, np.inf)
        last_gate = np.full(self.num_qubits, -np.inf)
        np.minimum.at(first_gate, control_qubits, gate_indices)
        np.maximum.at(last_gate, control_qubits, gate_indices)
        first_gate[0] = first_gate.min()
        last_gate[0] = last_gate.max()
        lengths = last_gate[:, None] - first_gate + 1
        paths = np.where(lengths > 0, lengths, create_empty_count(self.num_qubits).paths)
        return GateCount(len(control_qubits), paths)

    @override
    def iter_fingerprint(self) -> Iterator[object]:
        yield from (self.rotation_angles, self.control_indices)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return estimate_diagonal_cost(self.num_qubits, repetitions)

    def _define(self) -> None:
        circuit = QuantumCircuit(self.num_qubits)
        steps = zip_longest(self.rotation_angles.tolist(), self.control_indices.tolist())
        for angle, control in steps:
            if angle:
                circuit.ry(angle, 0)
            if control is not None:
                circuit.cz(control + 1, 0)
        self.definition = circuit


def _drop_redundant_controls(
    angles: np.ndarray, is_reachable: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Remove from a multiplexed rotation the control qubits on which its angle does not depend.

    ``angles`` has the angle for each basis state of the controls, and ``is_reachable`` marks the
    states that can occur. In the returned copies of both, a state in which a redundant control is 1
    is merged into the state in which it is 0, and is marked unreachable.
    """
    angles = angles.copy()
    is_reachable = is_reachable.copy()
    for control in reversed(range(len(angles).bit_length() - 1)):
        # These are views, split by the value of the control.
        zero, one = angles.reshape(-1, 2, 2**control).swapaxes(0, 1)
        zero_reachable, one_reachable = is_reachable.reshape(-1, 2, 2**control).swapaxes(0, 1)
        if np.all(np.abs(zero - one)[zero_reachable & one_reachable] <= _ANGLE_TOLERANCE):
            zero[~zero_reachable] = one[~zero_reachable]
            zero_reachable |= one_reachable
            one_reachable[:] = False
    return angles, is_reachable


def _solve_rotation_angles(
    angles: np.ndarray, is_reachable: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Solve for the RY angles of a multiplexed rotation made of alternating RY and CZ gates.

    Where the control qubits hold the integer ``c``, the target qubit must rotate by
    ``angles[:, c]`` in total. That is required only if ``is_reachable[c]``, which means that ``c``
    can occur.

    The recursion writes the total as ``common + difference`` where the highest control is 0, and
    ``common - difference`` where it is 1, and solves for each part with one control fewer.
    ``difference`` is constrained only where both values of that control are reachable, and
    ``common`` where either is.

    Args:
        angles: The required total angles, of shape (batch, control states). Each row is a separate
            multiplexed rotation.
        is_reachable: A Boolean mask of shape (control states,).

    Returns:
        Two arrays with a row for each row of ``angles``: the angles of the RY gates in reverse
        circuit order, and the total angle that they produce for every control state, including the
        unreachable ones.
    """
    if len(is_reachable) == 1:
        return angles, angles
    zero, one = np.hsplit(angles, 2)
    zero_reachable, one_reachable = is_reachable.reshape(2, -1)
    either = zero_reachable | one_reachable
    both = zero_reachable & one_reachable
    if not both.any():
        rotations, common = _solve_rotation_angles(np.where(zero_reachable, zero, one), either)
        return rotations, np.tile(common, 2)
    # In the circuit, the CZ gates of the `common` part follow the RY gates of the `difference`
    # part. Each CZ whose control is 1 negates those angles, and `signs` is the net effect.
    signs = _compute_parity_signs(_compute_parity_mask(_compute_control_indices(either)), len(both))
    if np.array_equal(either, both):
        # Both parts are constrained on the same control states, so solve them in one batch.
        batch = np.vstack([(zero + one) / 2, signs * (zero - one) / 2])
        rotations, totals = _solve_rotation_angles(batch, both)
        common_rotations, difference_rotations = np.vsplit(rotations, 2)
        common, difference = np.vsplit(totals, 2)
    else:
        difference_rotations, difference = _solve_rotation_angles(signs * (zero - one) / 2, both)
        remainder = np.where(zero_reachable, zero - signs * difference, one + signs * difference)
        common_rotations, common = _solve_rotation_angles(remainder, either)
    total_angles = np.hstack([common + signs * difference, common - signs * difference])
    return np.hstack([common_rotations, difference_rotations]), total_angles


def _compute_control_indices(is_reachable: np.ndarray) -> np.ndarray:
    """Return the control of each CZ in a multiplexed RY rotation, in reverse circuit order.

    ``is_reachable`` marks the basis states of the controls that can occur. If all can, the result
    is the sequence of bit positions that change in a Gray code.
    """
    return _compute_control_indices_cached(is_reachable.tobytes())


@cache
def _compute_control_indices_cached(mask_bytes: bytes) -> np.ndarray:
    if len(mask_bytes) == 1:
        return np.zeros(0, dtype=np.int8)
    zero_reachable, one_reachable = np.frombuffer(mask_bytes, dtype=bool).reshape(2, -1)
    common = _compute_control_indices(zero_reachable | one_reachable)
    both = zero_reachable & one_reachable
    if not both.any():
        return common
    highest_control = len(both).bit_length() - 1
    difference = _compute_control_indices(both)
    return np.concatenate([common, [highest_control], difference]).astype(np.int8)


def _compute_parity_mask(control_indices: np.ndarray) -> int:
    """Return the bit mask of the indices that occur an odd number of times."""
    return int(np.bitwise_xor.reduce(1 << control_indices.astype(int)))


def _compute_parity_signs(mask: int, state_count: int) -> np.ndarray:
    """Return ``(-1)**popcount(c & mask)`` for each ``c`` in ``range(state_count)``."""
    return 1.0 - 2 * (np.bitwise_count(np.arange(state_count) & mask) & 1)
