"""Approximate noisy simulation of a transpiled Givens circuit, at any width.

The state is a density matrix that is block diagonal in the Hamming weight. The blocks of the
lowest weights are stored in full. Each higher weight has only a probability, which is uniform over
its bit strings. Coherences between weights, which only second-order errors can read, are dropped.
"""

import math
from functools import lru_cache
from itertools import combinations, product
from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.backends.aer.givens_channels import extract_channels
from qlinreg.backends.aer.pauli_transfer import ErrorSource

# The Hamming weights of a pair's four basis states, and their populations' row-major indices.
_PAIR_WEIGHTS = np.array([0, 1, 1, 2])
_POPULATIONS = np.array([0, 5, 10, 15])
# The widest circuit for which each weight's block is stored in full, from weight 2.
_MAX_QUBITS_BY_WEIGHT = (41, 11)
# Each channel is divided by up to 4, so renormalise before the state can overflow.
_NORMALIZATION_PERIOD = 128


def compute_weight_distribution(
    circuit: QuantumCircuit, errors: ErrorSource, max_weight: int | None = None
) -> tuple[list[int], np.ndarray]:
    """Compute the outcome distribution of a noisy circuit of Givens rotations from its gates.

    Args:
        circuit: A bound, scheduled ISA circuit from ``LineTranspiler``, on three or more qubits.
        errors: The device's errors for one or more tiles. A tile is a set of physical qubits that
            runs its own copy of the circuit.
        max_weight: The highest Hamming weight whose block of the density matrix is stored. By
            default it is chosen from the number of qubits.

    Returns:
        The outcomes as integers in order of Hamming weight, and their probabilities, of shape
        (tiles, outcomes). For each weight above ``max_weight`` only the total probability is known,
        and it is divided equally among the cyclic shifts of one bit string of that weight.

    Raises:
        ValueError: If the circuit's gates do not conserve the Hamming weight.
    """
    qubit_count = circuit.num_qubits
    basis = _create_basis(qubit_count, max_weight or select_max_weight(qubit_count))
    distributions = []
    for channels in extract_channels(circuit, errors):
        state = _BlockDensityMatrix(basis, channels.excited_qubit)
        state.apply_channels(channels.pairs, channels.superoperators)
        state.apply_channels(*_create_readout_channels(channels.readouts))
        values, probabilities = state.compute_distribution()
        distributions.append(probabilities)
    return values, np.array(distributions)


def select_max_weight(qubit_count: int) -> int:
    """Return the highest Hamming weight whose density-matrix block is small enough to store.

    The block of weight w has a row and a column for each string of ``qubit_count`` bits with w
    ones.
    """
    weight = 1 + sum(qubit_count <= limit for limit in _MAX_QUBITS_BY_WEIGHT)
    return min(weight, qubit_count - 2)


def estimate_simulation_seconds(qubit_count: int, two_qubit_gates: int) -> float:
    """Estimate the seconds needed to simulate a noisy circuit of Givens rotations.

    The simulator stores only the density-matrix blocks of the lowest Hamming weights.
    """
    weight = select_max_weight(qubit_count)
    entry_count = 4 * math.comb(qubit_count, weight) * math.comb(qubit_count, weight - 1)
    return 0.02 + two_qubit_gates * (1e-4 + 3e-9 * entry_count)


def _create_readout_channels(readouts: np.ndarray) -> tuple[list[tuple[int, int]], np.ndarray]:
    """Convert each qubit's 2x2 confusion matrix in ``readouts`` to a two-qubit superoperator.

    The simulator applies only two-qubit channels, so each qubit is paired with a neighbour whose
    bit stays unchanged. Return the pairs and their superoperators, of shape (qubits, 16, 16).
    """
    qubit_count = len(readouts)
    channels = np.zeros((qubit_count, 16, 16))
    for channel, readout in zip(channels, readouts, strict=True):
        channel[np.ix_(_POPULATIONS, _POPULATIONS)] = np.kron(np.eye(2), readout.clip(1e-12))
    return [(qubit, qubit - 1 if qubit else 1) for qubit in range(qubit_count)], channels


class _PairIndices(NamedTuple):
    """The parts of the state that a channel on one pair of qubits updates.

    Attributes:
        entries: For each group of ``_Basis.groups``, the state's indices, of shape (the group's
            pair entries, the rows and columns of the other qubits).
        cells: For each stored bit string, ``4 * the other qubits' weight + the pair's state``.
    """

    entries: list[np.ndarray]
    cells: np.ndarray


class _Basis:
    """The bit strings of ``qubit_count`` bits up to ``max_weight``, and the state's layout.

    Attributes:
        values: The bit strings as integers, in order of weight.
        diagonal: The index of each one's population in the state, a flat array of all blocks.
        size: The length of that array.
        groups: For the weights of the other qubits in a row and in a column, the row-major indices
            of the pair's density matrix entries that are stored. It omits ``(max_weight,
            max_weight)``, the largest group, which a channel only multiplies by a constant.
    """

    def __init__(self, qubit_count: int, max_weight: int) -> None:
        self.qubit_count = qubit_count
        self.max_weight = max_weight
        weights = range(max_weight + 1)
        self._blocks = [
            [sum(1 << bit for bit in bits) for bits in combinations(range(qubit_count), weight)]
            for weight in weights
        ]
        self.values = [value for block in self._blocks for value in block]
        # The density-matrix blocks share one flat array. Each bit string has a row offset and a
        # column offset, and entry (a, b) is at a's row offset plus b's column offset.
        self._offsets: dict[int, tuple[int, int]] = {}
        self.size = 0
        for block in self._blocks:
            for index, value in enumerate(block):
                self._offsets[value] = (self.size + index * len(block), index)
            self.size += len(block) ** 2
        self.diagonal = np.sum(list(self._offsets.values()), axis=1)
        self.groups: dict[tuple[int, int], np.ndarray] = {}
        for row_weight, column_weight in list(product(weights, repeat=2))[:-1]:
            row_weights = row_weight + _PAIR_WEIGHTS[:, None]
            is_stored = (row_weights == column_weight + _PAIR_WEIGHTS) & (row_weights <= max_weight)
            if is_stored.any():
                self.groups[row_weight, column_weight] = np.flatnonzero(is_stored)
        self._pair_indices: dict[tuple[int, int], _PairIndices] = {}

    def get_pair_indices(self, pair: tuple[int, int]) -> _PairIndices:
        """Return the indices of the density-matrix entries that a channel on ``pair`` updates.

        ``pair`` holds two qubit indices. The result is computed once for each pair.
        """
        if pair not in self._pair_indices:
            self._pair_indices[pair] = self._compute_pair_indices(*pair)
        return self._pair_indices[pair]

    def _compute_pair_indices(self, low: int, high: int) -> _PairIndices:
        masks = [0, 1 << low, 1 << high, 1 << low | 1 << high]
        others = [[value for value in block if not value & masks[3]] for block in self._blocks]

        def list_offsets(weight: int, pair_state: int, axis: int) -> list[int]:
            return [self._offsets[value | masks[pair_state]][axis] for value in others[weight]]

        entries = []
        for (row_weight, column_weight), pair_entries in self.groups.items():
            rows = np.array([list_offsets(row_weight, entry // 4, 0) for entry in pair_entries])
            columns = [list_offsets(column_weight, entry % 4, 1) for entry in pair_entries]
            entries.append((rows[:, :, None] + np.array(columns)[:, None]).reshape(len(rows), -1))
        cells = [
            4 * (value & ~masks[3]).bit_count() + masks.index(value & masks[3])
            for value in self.values
        ]
        return _PairIndices(entries, np.array(cells))


_create_basis = lru_cache(maxsize=2)(_Basis)


class _BlockDensityMatrix:
    """An unnormalised state: the blocks of ``basis``, and the probability of each higher weight."""

    def __init__(self, basis: _Basis, excited_qubit: int) -> None:
        self._basis = basis
        self._entries = np.zeros(basis.size, complex)
        self._entries[basis.diagonal[basis.values.index(1 << excited_qubit)]] = 1
        qubit_count = basis.qubit_count
        self._high_weights = np.zeros(qubit_count + 1)
        # A cell is the set of bit strings with a given Hamming weight outside a pair of qubits (the
        # row of these arrays) and a given basis state of that pair (the column).
        self._cell_weights = np.arange(qubit_count - 1)[:, None] + _PAIR_WEIGHTS
        self._cell_sizes = _list_binomials(qubit_count - 2)[:, None]
        self._cell_fractions = self._cell_sizes / _list_binomials(qubit_count)[self._cell_weights]

    def apply_channels(self, pairs: list[tuple[int, int]], superoperators: np.ndarray) -> None:
        """Apply each superoperator, of shape (16, 16), to its pair of qubits."""
        # Scale each channel so that it maps |00><00| to itself with factor 1. Most stored
        # density-matrix entries have the pair in that state, and then need no update.
        scaled = superoperators / superoperators[:, :1, :1].real
        transitions = scaled[:, _POPULATIONS[:, None], _POPULATIONS].real.mT
        matrices = [scaled[:, group[:, None], group] for group in self._basis.groups.values()]
        entries = self._entries
        for index, pair in enumerate(pairs):
            indices = self._basis.get_pair_indices(pair)
            inflow = self._update_high_weights(indices.cells, transitions[index])
            for group_matrices, group in zip(matrices, indices.entries, strict=True):
                entries[group] = group_matrices[index] @ entries.take(group)
            entries[self._basis.diagonal] += inflow
            if index % _NORMALIZATION_PERIOD == 0:
                self._normalize_state()

    def compute_distribution(self) -> tuple[list[int], np.ndarray]:
        """Return the measured bit strings as integers, and their probabilities.

        Above the basis's ``max_weight``, only each Hamming weight's total probability is known. It
        is divided equally among the cyclic shifts of one bit string of that weight.
        """
        self._normalize_state()
        qubit_count = self._basis.qubit_count
        values = list(self._basis.values)
        probabilities = self._entries[self._basis.diagonal].real.tolist()
        for weight in range(self._basis.max_weight + 1, qubit_count + 1):
            shifts = {
                sum(1 << (start + bit) % qubit_count for bit in range(weight))
                for start in range(qubit_count)
            }
            values += sorted(shifts)
            probabilities += [self._high_weights[weight] / len(shifts)] * len(shifts)
        return values, np.array(probabilities)

    def _update_high_weights(self, cells: np.ndarray, transitions: np.ndarray) -> np.ndarray:
        """Update the total probabilities of the Hamming weights above the basis's ``max_weight``.

        ``transitions`` holds a channel's transition rates between the four basis states of a qubit
        pair. For each bit string up to ``max_weight``, ``cells`` holds ``4 * (weight of the other
        qubits) + (state of the pair)``. Return the probability that each of those bit strings gains
        from the higher weights.
        """
        populations = self._entries.take(self._basis.diagonal).real
        low_cells = np.bincount(cells, populations, self._cell_weights.size).reshape(-1, 4)
        from_high = self._high_weights[self._cell_weights] * self._cell_fractions @ transitions
        new_cells = low_cells @ transitions + from_high
        self._high_weights = np.bincount(self._cell_weights.ravel(), new_cells.ravel())
        self._high_weights[: self._basis.max_weight + 1] = 0
        return (from_high / self._cell_sizes).take(cells)

    def _normalize_state(self) -> None:
        trace = self._entries[self._basis.diagonal].real.sum() + self._high_weights.sum()
        self._entries /= trace
        self._high_weights /= trace


def _list_binomials(count: int) -> np.ndarray:
    return np.array([float(math.comb(count, chosen)) for chosen in range(count + 1)])
