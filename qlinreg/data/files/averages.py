"""Detect rows that hold a group's average, or another statistic that is not a sum."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

MEAN_WORDS = "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|gemiddelde"
_MAX_BUFFERED_CELLS = 1_000_000
_MAX_EXCESS_MISMATCHES = 10
_MIN_MATCHED_DIGITS = 2
# The statistic that a label's keyword names. Any other keyword is compared with the mean.
_STATISTICS: dict[str, Callable[..., Any]] = {
    "median": np.median,
    "min.*": np.min,
    "max.*": np.max,
    "variance": partial(np.var, ddof=1),
    "st.*|sd": partial(np.std, ddof=1),
    "count": lambda values, axis: np.full(len(values), values.shape[axis]),
}


class LabelGroup(NamedTuple):
    """Identify the cells of one text column that contain one summary keyword, such as "total"."""

    column: int
    keyword: str
    is_whole_label: bool  # "Total", as opposed to "North Total".


class _Segment:
    """Accumulate the sums of consecutive data rows, and buffer their first values."""

    def __init__(self) -> None:
        self.row_count = 0
        self._sums = np.zeros(1)
        self._parts: list[np.ndarray] = []

    def add_values(self, numbers: np.ndarray, sums: np.ndarray) -> None:
        if self.row_count * len(numbers) < _MAX_BUFFERED_CELLS:
            self._parts.append(numbers)
        self._sums = self._sums + sums
        self.row_count += numbers.shape[1]

    def count_matched_digits(self, keyword: str, row: np.ndarray) -> float:
        """Measure how precisely ``row`` equals a statistic of the data rows added so far.

        ``keyword`` names the statistic, such as "median"; the default is the mean. Each column in
        which ``row`` agrees with it to the last written decimal adds
        ``log10(column range / rounding unit)`` digits to the result. Return 0 if too few columns
        agree: under two thirds of the number of nonzero values in ``row``.
        """
        if self.row_count < 2:
            return 0.0
        values = np.hstack(self._parts)
        expected = self._sums / self.row_count
        for pattern, compute_statistic in _STATISTICS.items():
            if re.fullmatch(pattern, keyword):
                expected = compute_statistic(values, axis=1)
        decimals = [len(np.format_float_positional(x, 6).partition(".")[2]) for x in row]
        units = np.maximum(10.0 ** -np.array(decimals), 1e-6 * abs(row))
        is_equal = abs(row - expected) <= 0.501 * units
        if 3 * is_equal.sum() < 2 * np.count_nonzero(row):
            return 0.0
        return float(np.log10(np.maximum(np.ptp(values, axis=1) / units, 1))[is_equal].sum())


@dataclass
class _Evidence:
    """Count how many rows with one label, such as "Mean", hold that statistic of the data rows.

    ``digits`` is the total number of digits in which they agree with it.
    """

    excess_matches: int = 0  # Matches minus mismatches.
    digits: float = 0.0


class AverageDetector:
    """Detect whether rows with a label such as "Mean" hold that statistic of the other rows.

    Each is compared with the data rows above it, those below it, and those of the whole table.
    """

    def __init__(self) -> None:
        self._evidence: dict[LabelGroup, _Evidence] = defaultdict(_Evidence)
        self._all_rows = _Segment()
        self._segment = _Segment()
        self._starts_segment = False
        # A row labelled "Mean", say, that is not the mean of the data rows above it goes in
        # _pending, to be compared with those below it. If that fails too, it goes in _unmatched, to
        # be compared with the whole table.
        self._pending: list[tuple[LabelGroup, np.ndarray]] = []
        self._unmatched: list[tuple[LabelGroup, np.ndarray]] = []

    def add_values(self, numbers: np.ndarray, masks: Mapping[LabelGroup, np.ndarray]) -> None:
        """Test the rows with a label such as "Mean" against the data rows next to them.

        ``numbers`` holds the next rows of the file, with shape (columns, rows). ``masks`` maps each
        keyword, with its column, to a Boolean mask of the rows whose label contains it.
        """
        groups = [group for group in masks if not self._is_category(group)]
        group_indices = np.full(numbers.shape[1], -1, dtype=np.int16)
        for index, group in enumerate(groups):
            group_indices[masks[group]] = index
        start = 0
        for offset in np.flatnonzero(group_indices >= 0).tolist():
            group = groups[group_indices[offset]]
            if self._is_category(group):
                if all(map(self._is_category, groups)):
                    break
                continue
            self._add_data_rows(numbers[:, start:offset])
            if not self._starts_segment:
                self._resolve_pending()
            self._starts_segment = True
            if not self._match_row(self._segment, group, numbers[:, offset]):
                self._pending.append((group, numbers[:, offset].copy()))
                self._evidence[group].excess_matches -= 1
            start = offset + 1
        self._add_data_rows(numbers[:, start:])

    def find_label_groups(self) -> set[LabelGroup]:
        """Return the label keywords, such as "mean", whose rows mostly hold that statistic.

        Each is returned with its column. Such rows summarise the data, and are not observations.
        """
        self._resolve_pending()
        for group, row in self._unmatched:
            self._evidence[group].excess_matches += self._match_row(self._all_rows, group, row)
        return {
            group
            for group, evidence in self._evidence.items()
            if evidence.excess_matches > 0 and evidence.digits >= _MIN_MATCHED_DIGITS
        }

    def is_overall_mean(self, row: np.ndarray) -> bool:
        """Return whether ``row`` is the mean of all data rows, too precisely to be chance."""
        # The centre point of a designed experiment is a mean too, but has no long decimals.
        has_long_decimals = (np.round(row, 1) != row).sum() >= 2
        is_long_table = self._all_rows.row_count > 5
        return bool(
            has_long_decimals
            and is_long_table
            and self._all_rows.count_matched_digits("mean", row) >= max(5, 1.5 * len(row))
        )

    def _add_data_rows(self, numbers: np.ndarray) -> None:
        if not numbers.shape[1]:
            return
        if self._starts_segment:
            self._segment = _Segment()
            self._starts_segment = False
        sums = np.einsum("ij->i", numbers)
        self._segment.add_values(numbers, sums)
        self._all_rows.add_values(numbers, sums)

    def _resolve_pending(self) -> None:
        """Compare each labelled row that did not summarise the rows above it with those below it.

        Such a row has a label like "Mean". Call this once the run of data rows below it has ended.
        """
        for group, row in self._pending:
            if self._match_row(self._segment, group, row):
                # Undo the decrement for its mismatch with the rows above.
                self._evidence[group].excess_matches += 1
            else:
                self._unmatched.append((group, row))
        self._pending = []

    def _match_row(self, segment: _Segment, group: LabelGroup, row: np.ndarray) -> bool:
        """Return whether ``row`` holds the statistic ``group.keyword`` of the rows in ``segment``.

        Add a match, and its number of agreeing digits, to the evidence that the rows with this
        keyword in their label are summaries.
        """
        digits = segment.count_matched_digits(group.keyword, row)
        self._evidence[group].digits += digits
        self._evidence[group].excess_matches += digits > 0
        return digits > 0

    def _is_category(self, group: LabelGroup) -> bool:
        """Return whether the label ``group.keyword``, such as "average", is an ordinary category.

        It is one if its rows differ from the named statistic far more often than they equal it.
        """
        return self._evidence[group].excess_matches < -_MAX_EXCESS_MISMATCHES
