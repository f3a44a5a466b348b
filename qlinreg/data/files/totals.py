"""Detect rows of totals. A label such as "Total" may be a category, so the values must agree."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from qlinreg.data.files.averages import MEAN_WORDS, AverageDetector, LabelGroup
from qlinreg.data.files.columns import Column
from qlinreg.data.files.table import Chunk

_SUM_KEYWORDS = ("total", "totals", "sum", "all", "overall")
_SUMMARY_KEYWORD = (
    rf"(?i)\b((grand |sub[- ]?)?totals?|sum|all|overall|(grand )?({MEAN_WORDS})|median|min(imum)?"
    r"|max(imum)?|count|variance|st(d|andard)?\.? ?dev(iation)?|std|sd)\b"
)
_MAX_LABELS = 1000  # The number of distinct labels to store for a column or a label group.


class _Row(NamedTuple):
    number: int
    values: np.ndarray


class TotalDetector:
    """Detect the rows of a file that hold totals or averages of other rows.

    Call ``add_chunk`` on every chunk of rows, and then ``detect_totals``. After that,
    ``match_rows`` returns a mask of the detected rows.
    """

    def __init__(
        self, numeric_columns: Sequence[Column], categorical_columns: Sequence[Column]
    ) -> None:
        self._numeric_indices = {column.index for column in numeric_columns}
        self._known_category_indices = {
            column.index
            for column in categorical_columns
            if column.is_declared_categorical or column.levels
        }
        # Every array of sums holds the sum of each numeric column, then the row count.
        self._table_sums = np.zeros(len(numeric_columns) + 1)
        self._unlabelled_sums = np.zeros(len(numeric_columns) + 1)
        self._segment_sums = np.zeros(len(numeric_columns) + 1)  # Since the last subtotal.
        self._label_sums: dict[LabelGroup, np.ndarray] = {}
        # For each label keyword, such as "total", the position of the last row that has it.
        # Positions count from 1, and skip rows that have no numbers.
        self._last_positions: dict[LabelGroup, int] = {}
        # For each label keyword, whether every label that has it is the label of the row above plus
        # "Total", as in "North Total" below "North".
        self._follows_its_group: dict[LabelGroup, bool] = {}
        self._column_labels: dict[int, set[str]] = defaultdict(set)
        self._group_labels: dict[LabelGroup, set[str]] = defaultdict(set)
        self._averages = AverageDetector()
        # The detected totals: the label keywords that mark them, and the numbers of the rows that
        # were identified by their values alone.
        self._total_groups: set[LabelGroup] = set()
        self._total_row_numbers: list[int] = []

    @np.errstate(all="ignore")
    def add_chunk(self, chunk: Chunk, numbers: np.ndarray) -> None:
        """Add the rows of ``chunk`` to the running sums from which rows of totals are detected.

        ``numbers`` holds their parsed values, of shape (columns, rows), with NaN for invalid cells.
        """
        row_numbers = chunk.row_numbers
        has_number = np.ones(len(row_numbers), dtype=bool)
        sums = _sum_columns(numbers)
        if np.isnan(sums).any() or not self._numeric_indices:
            has_number = ~np.isnan(numbers).all(axis=0)  # Ignore footnotes and empty rows.
            row_numbers = row_numbers[has_number]
            numbers = np.nan_to_num(numbers[:, has_number])
            sums = _sum_columns(numbers)
        masks = self._find_label_masks(chunk)
        self._averages.add_values(numbers, {group: masks[group][has_number] for group in masks})
        is_labelled = np.zeros(len(row_numbers), dtype=bool)
        for group, mask in masks.items():
            group_sums = _sum_columns(numbers[:, mask[has_number]])
            self._label_sums[group] = self._label_sums.get(group, 0) + group_sums
            self._last_positions[group] = self._table_sums[-1] + has_number.cumsum()[mask][-1]
            is_labelled |= mask[has_number]
            offsets_above = np.flatnonzero(mask[1:])
            if len(offsets_above) and self._follows_its_group.get(group, True):
                labels = chunk.cells[group.column]
                self._follows_its_group[group] = all(
                    f"{labels[i]!s} total".lower() == str(labels[i + 1]).lower()
                    for i in offsets_above
                )
        self._table_sums += sums
        self._unlabelled_sums += sums - _sum_columns(numbers[:, is_labelled])
        self._find_subtotals(row_numbers, numbers)

    @np.errstate(all="ignore")
    def detect_totals(self) -> bool:
        """Decide which rows are totals or averages, and return whether there are any."""
        self._total_groups = set(filter(self._is_total_group, self._label_sums))
        self._total_groups |= self._averages.find_label_groups()
        # At the end of the table, a label such as "Total" that occurs only once marks a total,
        # unless its column is already known to be categorical.
        single_row_groups = {
            self._last_positions[group]: group
            for group, sums in self._label_sums.items()
            if sums[-1] == 1
        }
        position = int(self._table_sums[-1])
        while group := single_row_groups.get(position):
            if group.is_whole_label and group.column not in self._known_category_indices:
                self._total_groups.add(group)
            position -= 1
        # The column sums include the last row. If that row is a grand total, it is therefore half
        # of those sums, or a third if the table also has subtotals.
        if self._table_sums[-1] > 5 and len(self._numeric_indices) > 1:
            divisors = np.array([[2], [3 if self._total_row_numbers else 2]])
            values = self._last_row.values
            is_sum = _is_close(values, self._table_sums[:-1] / divisors).all(axis=1).any()
            if is_sum or self._averages.is_overall_mean(values):
                self._total_row_numbers.append(self._last_row.number)
        return bool(self._total_groups or self._total_row_numbers)

    def match_rows(self, chunk: Chunk) -> np.ndarray:
        """Return a Boolean mask of the rows of ``chunk`` that are totals or averages."""
        is_total = np.isin(chunk.row_numbers, self._total_row_numbers)
        if self._total_groups:
            for group, mask in self._find_label_masks(chunk).items():
                if group in self._total_groups:
                    is_total |= mask
        return is_total

    def _is_total_group(self, group: LabelGroup) -> bool:
        """Return whether the rows whose label contains ``group.keyword`` are totals or averages.

        They are if the labels show it, as "Grand total" does, or if the rows add up to the same
        sums as the other rows.
        """
        if group.keyword.startswith(("grand", "sub")) or self._follows_its_group.get(group):
            return True
        if self._names_group_means(group):
            return True
        sums = self._label_sums[group]
        candidates = (self._unlabelled_sums, self._table_sums - sums)
        data_sums = [other for other in candidates if other[-1] > 1.5 * sums[-1]]
        return group.keyword in _SUM_KEYWORDS and bool(data_sums) and _matches_sums(sums, data_sums)

    def _names_group_means(self, group: LabelGroup) -> bool:
        """Return whether the labels that contain ``group.keyword`` name the means of categories.

        For example, "North Average" does if it occurs once and its column also has the label
        "North".
        """
        labels = self._group_labels[group]
        if (
            not re.fullmatch(MEAN_WORDS, group.keyword)
            or len(labels) != self._label_sums[group][-1]
        ):
            return False
        keyword = rf"\b{group.keyword}\b( of| for)?"
        names = {re.sub(keyword, "", label).strip(" -:,()") for label in labels}
        return "" not in names and names <= self._column_labels[group.column]

    def _find_label_masks(self, chunk: Chunk) -> dict[LabelGroup, np.ndarray]:
        """Return a mask of the rows of ``chunk`` for each summary keyword, such as "total".

        There is one mask for each keyword in each text column. Also store the labels that were
        seen.
        """
        masks: dict[LabelGroup, np.ndarray] = {}
        for index, cells in chunk.cells.items():
            # The keyword search is slow, so skip numeric columns. Also skip any other column whose
            # first cell is a number, except column 0.
            if index in self._numeric_indices or (
                index and re.fullmatch(r"[-\d.,]+", str(cells[0]))
            ):
                continue
            encoded = cells.cast("string").dictionary_encode()
            if len(self._column_labels[index]) < _MAX_LABELS:
                labels = encoded.dictionary[:_MAX_LABELS].to_pylist()
                self._column_labels[index].update(label.strip().lower() for label in labels)
            label_indices = defaultdict(list)
            for i in np.flatnonzero(pc.match_substring_regex(encoded.dictionary, _SUMMARY_KEYWORD)):
                label = encoded.dictionary[i].as_py().strip(" .:").lower()
                if keyword := re.search(_SUMMARY_KEYWORD, label):
                    group = LabelGroup(index, keyword[0], keyword[0] == label)
                    label_indices[group].append(i)
                    if len(self._group_labels[group]) < _MAX_LABELS:
                        self._group_labels[group].add(label)
            for group, indices in label_indices.items():
                masks[group] = np.isin(encoded.indices, indices)
        return masks

    def _find_subtotals(self, row_numbers: np.ndarray, numbers: np.ndarray) -> None:
        """Record the rows that are subtotals, from their values alone.

        A subtotal is the first or last row of a run of rows, and equals the sum of the others. It
        is therefore half of the sum of the whole run. ``numbers`` has shape (columns, rows).
        """
        while len(row_numbers):
            self._last_row = _Row(row_numbers[-1], numbers[:, -1])
            segment_length = int(self._segment_sums[-1])
            if not segment_length:
                self._segment_start = _Row(row_numbers[0], numbers[:, 0])
            window = numbers[:, : max(1024, segment_length)]
            # Test only the last column first, which rules out most rows as the end of a run of rows
            # that includes its own subtotal.
            halves = (self._segment_sums[-2] + window[-1].cumsum()) / 2
            is_candidate = _is_close(window[-1], halves)
            is_candidate |= _is_close(self._segment_start.values[-1], halves)
            for offset in np.flatnonzero(is_candidate):
                sums = self._segment_sums + _sum_columns(window[:, : offset + 1])
                ends = (_Row(row_numbers[offset], window[:, offset]), self._segment_start)
                subtotals = [row.number for row in ends if _is_half_of_sums(row.values, sums[:-1])]
                if subtotals and sums[-1] > (1 if self._total_row_numbers else 4):
                    self._total_row_numbers.append(subtotals[0])
                    self._segment_sums = 0 * sums
                    consumed_count = offset + 1
                    break
            else:
                self._segment_sums = self._segment_sums + _sum_columns(window)
                consumed_count = window.shape[1]
            row_numbers = row_numbers[consumed_count:]
            numbers = numbers[:, consumed_count:]


def _sum_columns(numbers: np.ndarray) -> np.ndarray:
    """Return the sum of each data column, followed by the row count, as one vector.

    ``numbers`` has shape (columns, rows), so the sums are along axis 1.
    """
    return np.append(np.einsum("ij->i", numbers), numbers.shape[1])  # Faster than np.sum.


def _is_close(values: np.ndarray, expected: np.ndarray, rtol: float = 1e-9) -> np.ndarray:
    """Return where ``values`` is within the relative tolerance ``rtol`` of ``expected``.

    A zero in ``values`` never matches, because equal zeros do not show that a row is a total.
    """
    return abs(values - expected) < rtol * abs(values)


def _matches_sums(total_sums: np.ndarray, data_sums: list[np.ndarray]) -> bool:
    """Return whether the rows that are labelled as totals add up to the sum of the data rows.

    ``total_sums`` holds their column sums, and each of ``data_sums`` those of one candidate set of
    data rows. The last element of each is a row count, and is ignored. A multiple of 2 or 3 also
    matches, since each level of subtotals counts the data again.

    Half of the columns must agree to 1%. If only one does, it must agree exactly, and its sum must
    not be an integer from -99 to 99.
    """
    sums = total_sums[:-1]
    expected = np.array([factor * other[:-1] for other in data_sums for factor in (1, 2, 3)])
    close_count = _is_close(sums, expected, 0.01).sum(axis=1)
    is_exact = (_is_close(sums, expected) & ~np.isin(sums, range(-99, 100))).any(axis=1)
    return bool(np.any((2 * close_count >= len(sums)) & (is_exact | (close_count >= 2))))


def _is_half_of_sums(values: np.ndarray, sums: np.ndarray) -> bool:
    """Return whether a row's ``values`` are half of the column ``sums``, beyond coincidence.

    At least two values, and half of the nonzero ones, must match. The matching values must have at
    least 6 significant digits between them.
    """
    matches = values[_is_close(values, sums / 2)]
    digit_count = sum(len(f"{abs(value):g}".replace(".", "").lstrip("0")) for value in matches)
    return len(matches) >= max(2, np.count_nonzero(values) / 2) and digit_count >= 6
