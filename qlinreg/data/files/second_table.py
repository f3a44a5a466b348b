"""Detect a second table below the first, whose rows must not be pooled with it."""

from collections.abc import Sequence

import numpy as np

from qlinreg.data.files.cells import MISSING, NUMBER_LIKE, is_blank
from qlinreg.data.files.columns import Column
from qlinreg.data.files.table import Chunk, Table


class SecondTableDetector:
    """Raise when a header row has rows of numbers both above and below it."""

    def __init__(self, table: Table, numeric_columns: Sequence[Column]) -> None:
        self._table = table
        self._columns = numeric_columns
        self._last_data_row = 0
        self._header_row = 0

    def check_chunk(self, chunk: Chunk, numbers: np.ndarray) -> None:
        """Raise ``DataFileError`` if the file so far has a second header between rows of numbers.

        ``chunk`` holds the next rows, and ``numbers`` their parsed values, of shape (columns,
        rows).
        """
        if self._table.is_typed or not self._columns:
            return
        # A row of data has a number in most columns, whereas a header may hold a few years.
        is_data = ~np.isnan(numbers[0]) & ~np.isnan(numbers[-1])
        if not is_data.all():
            is_data = 2 * np.isnan(numbers).sum(axis=0) < len(numbers)
        last_data_rows = np.maximum.accumulate(chunk.row_numbers * is_data).clip(
            self._last_data_row
        )
        candidates = np.flatnonzero(~is_data & (last_data_rows > 0))
        if len(candidates):  # Skip the rows with fewer than two filled cells in bulk.
            is_filled = [
                ~is_blank(chunk.cells[column.index].take(candidates)) for column in self._columns
            ]
            candidates = candidates[np.sum(is_filled, axis=0) > 1]
        for offset in candidates.tolist():
            row = int(chunk.row_numbers[offset])
            if not self._header_row and self._is_header(
                chunk, offset, is_adjacent=last_data_rows[offset] == row - 1
            ):
                self._header_row = row
        self._last_data_row = int(last_data_rows[-1])
        if 0 < self._header_row < self._last_data_row:
            raise self._table.make_error(
                f"row {self._header_row} looks like the header of a second table. Save each "
                f"table in its own file, or pass --skip-rows {self._header_row - 1} to read "
                "from that row. If its words mark missing values, list them in --na-values."
            )

    def _is_header(self, chunk: Chunk, offset: int, *, is_adjacent: bool) -> bool:
        """Return whether the row at ``offset`` in ``chunk`` looks like a second table's header.

        Such a row has distinct names in the numeric columns. ``is_adjacent`` means that no empty
        row or title separates it from the data above.
        """
        texts = [chunk.cells[column.index][offset].as_py().strip() for column in self._columns]
        if is_adjacent and texts == [column.name for column in self._columns]:
            # The same header again means concatenated parts of one table, and not a second table.
            return False
        names = {
            text
            for text, column in zip(texts, self._columns, strict=True)
            if not (MISSING.fullmatch(text) or NUMBER_LIKE.fullmatch(text))
            and text not in column.na_values
        }
        if texts[0].startswith("#") and is_adjacent:
            return False  # The row is a comment line in the file.
        # After an empty row or a title, the second table may be narrower than the first.
        return len(names) >= max(2, len(texts) if is_adjacent else 0)
