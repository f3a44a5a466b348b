"""A QUBO whose bits are swaps of features, so that every read is a valid support."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qlinreg.annealing.qubo import Qubo
from qlinreg.annealing.subsets.objective import NO_FEATURE, Support, SwapTable


@dataclass(frozen=True)
class SwapQubo:
    """The change of the loss, to second order, for any combination of some swaps of features.

    Attributes:
        table: All swaps around one support.
        rows: For each bit, its row in ``table``. The bits are in order of their change of the loss.
        columns: For each bit, its column in ``table``.
    """

    table: SwapTable
    rows: np.ndarray
    columns: np.ndarray

    @classmethod
    def from_table(cls, table: SwapTable, swap_count: int, rng: np.random.RandomState) -> Self:
        """Select ``swap_count`` swaps that are good, and spread over different features."""
        changes = table.loss_changes
        row_ranks = changes.argsort(axis=1, kind="stable").argsort(axis=1)
        column_ranks = changes.argsort(axis=0, kind="stable").argsort(axis=0)
        priorities = row_ranks + 2 * column_ranks + rng.uniform(size=changes.shape)
        priorities[np.isinf(changes)] = np.inf
        selected = priorities.argsort(axis=None)[:swap_count]
        selected = selected[changes.flat[selected].argsort(kind="stable")]
        rows, columns = np.unravel_index(selected, changes.shape)
        return cls(table, rows, columns)

    def build_qubo(self) -> Qubo:
        """Build the QUBO, in units of the median change of the loss.

        Two swaps conflict if they drop or add the same feature. Their coupling outweighs what
        either of them can gain, so the number of features needs no penalty.
        """
        changes = self.table.loss_changes[self.rows, self.columns]
        unit = np.median(np.abs(changes)) or 1.0
        linear = changes / unit
        couplings = self.table.compute_interactions(self.rows, self.columns) / unit
        is_conflict = _find_equal_pairs(self.table.dropped[self.rows])
        is_conflict |= _find_equal_pairs(self.table.added[self.columns])
        couplings[is_conflict] = 0.0
        max_gains = np.maximum(-linear, 0) - couplings.min(axis=1)
        couplings[is_conflict] = (np.maximum.outer(max_gains, max_gains) + 1)[is_conflict]
        np.fill_diagonal(couplings, 0.0)
        return Qubo(couplings / 2, linear, offset=0.0, precision=np.ones(1))

    def decode_reads(self, bits: np.ndarray) -> set[Support]:
        """Return the support of each row of ``bits``. Of conflicting swaps, the better applies."""
        return {
            self.table.apply_swaps(self.rows[read], self.columns[read])
            for read in np.unique(bits, axis=0)
        }


def _find_equal_pairs(features: np.ndarray) -> np.ndarray:
    """Return whether each pair of entries is the same feature, of shape (entries, entries)."""
    return (features[:, None] == features) & (features != NO_FEATURE)
