"""Detect points that may be thousands separators, as in 1.060 among integers such as 990."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qlinreg.data.files.table import Chunk

_GROUPED = r"^\s*[-+\x{2212}]?[1-9]\d{0,2}\.\d{3}\s*$"
_HAS_POINT = re.compile(rb"\.")
_PROBE_ROWS = 100


class ThousandsDetector:
    """Find the columns that mix integers with values such as 1.060.

    One value such as 12.5, in any of the columns, proves that the point is the decimal mark.
    """

    def __init__(self) -> None:
        self._is_decimal_point = False
        self._integer_columns: set[int] = set()
        self._first_grouped: dict[int, tuple[int, str]] = {}

    def add_chunk(self, chunk: Chunk, indices: list[int], numbers: np.ndarray) -> None:
        """Record whether each column in ``indices`` has integers, or values like 1.060 or 12.5.

        This shows whether a point may be a thousands separator. ``chunk`` holds the cells' text,
        and ``numbers`` their parsed values, of shape (columns, rows).
        """
        for index, values in zip(indices, numbers, strict=True):
            cells = chunk.cells[index]
            if self._is_decimal_point:
                return
            if cells.type not in (pa.string(), pa.large_string()):
                continue
            is_number = ~np.isnan(values)
            # Searching the raw buffer is much faster than searching each cell.
            if not _HAS_POINT.search(cells.buffers()[2] or b""):
                if is_number.any():
                    self._integer_columns.add(index)
                continue
            has_point = np.asarray(pc.match_substring(cells, ".").fill_null(False))
            if (is_number & ~has_point).any():
                self._integer_columns.add(index)
            offsets = np.flatnonzero(is_number & has_point)
            # With no integers in this column so far, its points are not suspect: check only a
            # sample.
            if index not in self._integer_columns:
                offsets = offsets[:_PROBE_ROWS]
            if not len(offsets):
                continue
            if pc.all(pc.match_substring_regex(cells.take(offsets), _GROUPED)).as_py():
                example = int(chunk.row_numbers[offsets[0]]), cells[offsets[0]].as_py().strip()
                self._first_grouped.setdefault(index, example)
            else:
                self._is_decimal_point = True

    def find_ambiguous_cells(self) -> dict[int, tuple[int, str]]:
        """Return each column's first cell, such as 1.060, whose point may separate thousands.

        The result maps a column index to the cell's row number and text. It includes only columns
        that also hold integers, and is empty if any value proved that the point is the decimal
        mark.
        """
        if self._is_decimal_point:
            return {}
        return {i: cell for i, cell in self._first_grouped.items() if i in self._integer_columns}
