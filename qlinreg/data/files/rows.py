"""Stream the valid rows of the selected columns, and report every other row."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qlinreg.data.files.cells import MISSING, is_blank, parse_labels, parse_numbers
from qlinreg.data.files.columns import Column, describe_notation
from qlinreg.data.files.issues import Issue, format_issues
from qlinreg.data.files.missing_codes import MissingCodeDetector
from qlinreg.data.files.second_table import SecondTableDetector
from qlinreg.data.files.table import Chunk, Table, format_list
from qlinreg.data.files.thousands import ThousandsDetector
from qlinreg.data.files.totals import TotalDetector

_EMPTY_NOTE = "Ignored empty rows"
_DROPPED_NOTE = "Dropped bad rows"
_TOTAL_REASON = "looks like a row of totals or averages. If such rows are data, pass --keep-totals."

# Skipped rows are counted by the column whose cell is invalid, or by a reason for the whole row.
type _RowKey = Column | str


class Block(NamedTuple):
    """Hold the parsed values of the selected columns for some rows."""

    row_numbers: np.ndarray
    numbers: np.ndarray  # Shape (numeric columns, rows).
    labels: dict[int, tuple[np.ndarray, np.ndarray]]  # The result of parse_labels, by column index.

    def select_rows(self, selection: np.ndarray | slice) -> Block:
        """Return the rows that ``selection``, a Boolean mask or a slice, selects."""
        labels = {i: (texts, indices[selection]) for i, (texts, indices) in self.labels.items()}
        return Block(self.row_numbers[selection], self.numbers[:, selection], labels)


class RowReader:
    """Yield blocks of a file's valid rows when iterated, or raise one error for all invalid ones.

    Rows of totals, and missing-value codes such as -999, can be detected only after a full pass
    over the file. Later passes treat their rows like any other invalid row.
    """

    def __init__(self, table: Table, columns: Sequence[Column]) -> None:
        self.table = table
        self.column_issues = {column.index: column.issue for column in columns if column.issue}
        self.pass_count = 0
        usable_columns = [column for column in columns if not column.issue]
        self._numeric_columns = [column for column in usable_columns if not column.is_categorical]
        self._categorical_columns = [column for column in usable_columns if column.is_categorical]
        self._columns = self._numeric_columns + self._categorical_columns
        self._totals = TotalDetector([], [])
        self._missing_codes: dict[Column, list[float]] = {}
        self._needs_code_search = not table.options.keep_negatives

    def __iter__(self) -> Iterator[Block]:
        drop_bad_rows = self.table.options.drop_bad_rows
        if drop_bad_rows and not self.pass_count:
            self._run_pass()
        for block in self.scan_blocks():
            if not self.column_issues and (drop_bad_rows or not self._row_issues):
                yield block
        self.report_issues()

    def scan_blocks(self) -> Iterator[Block]:
        """Read the file, yield blocks of the rows not known to be invalid, and count the others.

        If this pass reveals rows of totals, missing-value codes or an unusable column, read the
        file again, without yielding, to correct the counts.
        """
        # For each column or reason that invalidates rows, the error report of the first such row.
        self._row_issues: dict[_RowKey, Issue] = {}
        self._first_rows: dict[_RowKey, list[int]] = {}
        self._row_counts = Counter[_RowKey]()
        self.valid_row_count = 0
        row_count = 0
        options = self.table.options
        is_first_pass = not self.pass_count
        initial_issue_count = len(self.column_issues)
        is_decimal_known = (
            options.decimal or self.table.decimal == "," or self.table.has_stored_fractions
        )
        numeric_indices = [column.index for column in self._numeric_columns]
        totals = TotalDetector(self._numeric_columns, self._categorical_columns)
        codes = MissingCodeDetector(len(self._numeric_columns))
        second_table = SecondTableDetector(self.table, self._numeric_columns)
        thousands = ThousandsDetector()

        for chunk in self.table.read_chunks([column.index for column in self._columns]):
            block, is_invalid = self._parse_chunk(chunk)
            is_total = self._totals.match_rows(chunk)
            if self._needs_code_search:
                codes.add_values(block.numbers[:, ~is_total] if is_total.any() else block.numbers)
            if is_first_pass:
                second_table.check_chunk(chunk, block.numbers)
                if not is_decimal_known:
                    thousands.add_chunk(chunk, numeric_indices, block.numbers)
                if not options.keep_totals:
                    totals.add_chunk(chunk, block.numbers)
            is_valid = ~self._record_skipped_rows(chunk, is_invalid, is_total)
            self.valid_row_count += int(is_valid.sum())
            row_count += len(is_valid)
            if is_valid.any():
                yield block if is_valid.all() else block.select_rows(is_valid)

        self.pass_count += 1
        self._add_column_issues(thousands.find_ambiguous_cells(), row_count)
        has_new_bad_rows = False
        if is_first_pass:
            self._totals = totals
            has_new_bad_rows = totals.detect_totals()
        # A row of totals can be more extreme than a missing-value code such as 999, and so hide it.
        # Accept the detected codes only from a pass that included no such row.
        if self._needs_code_search and not has_new_bad_rows:
            self._needs_code_search = False
            self._missing_codes = dict(zip(self._numeric_columns, codes.find_codes(), strict=True))
            has_new_bad_rows = any(self._missing_codes.values())
        if has_new_bad_rows or len(self.column_issues) > initial_issue_count:
            self._run_pass()  # The counts of bad rows are out of date.

    def report_issues(self) -> None:
        """Raise ``DataFileError`` for the invalid columns and rows found in the last file pass.

        With ``drop_bad_rows``, invalid rows are no error. If nothing is raised, list the skipped
        rows in the table's notes for the user.
        """
        issues = list(self.column_issues.values())
        if not self.table.options.drop_bad_rows:
            for key, issue in self._row_issues.items():
                message = issue.message
                if self._row_counts[key] > 1:
                    message += f" There are {self._row_counts[key]:,} such rows."
                issues.append(replace(issue, message=message, suggestion="--drop-bad-rows"))
        if issues:
            raise self.table.make_error(format_issues(issues))
        if not self.valid_row_count:
            raise self.table.make_error("no row has a valid value in every selected column.")
        for heading in (_EMPTY_NOTE, _DROPPED_NOTE):
            if count := self._row_counts[heading]:
                rows = format_list(self._first_rows[heading], total_count=count)
                self.table.add_note(f"{heading} ({count:,}): {rows}.")

    def _run_pass(self) -> None:
        """Read the whole file only to update the error reports and the counts of invalid rows."""
        for _ in self.scan_blocks():
            pass

    def _add_column_issues(
        self, ambiguous_cells: dict[int, tuple[int, str]], row_count: int
    ) -> None:
        """Mark as unusable the columns in ``ambiguous_cells``, and features invalid in most rows.

        ``ambiguous_cells`` maps a column index to the row number and the text of a cell such as
        1.060, whose point may be a thousands separator. With ``drop_bad_rows``, only those columns
        are marked.
        """
        for column in self._numeric_columns:
            if cell := ambiguous_cells.get(column.index):
                self.column_issues[column.index] = column.make_cell_issue(*cell)
        if self.table.options.drop_bad_rows:
            return
        for key, issue in self._row_issues.items():
            if isinstance(key, Column) and key.is_feature and 2 * self._row_counts[key] > row_count:
                self.column_issues.setdefault(key.index, self._suggest_exclusion(key, issue))

    def _suggest_exclusion(self, column: Column, issue: Issue) -> Issue:
        """Return the error report ``issue`` with a suggestion of ``--exclude`` for ``column``.

        Also suggest ``--na-values`` for each of its missing-value codes, such as -999, that applies
        to every numeric column.
        """
        # An excluded column is not read, and it may be the only one in which a missing-value code
        # can be detected automatically.
        code_options = [
            f"--na-values={code!r}".removesuffix(".0")
            for code in self._missing_codes.get(column, ())
            if all(code in codes for codes in self._missing_codes.values())
        ]
        suggestion = " ".join([column.format_option("--exclude"), *code_options])
        return replace(issue, suggestion=suggestion)

    def _parse_chunk(self, chunk: Chunk) -> tuple[Block, np.ndarray]:
        """Parse the selected columns of ``chunk``, and return their values and their invalid cells.

        The latter is a Boolean mask of shape (columns, rows), with the numeric columns first.
        """
        numbers = np.array(
            [
                parse_numbers(chunk.cells[column.index], self.table)
                for column in self._numeric_columns
            ]
        ).reshape(-1, len(chunk.row_numbers))
        is_invalid_number = ~np.isfinite(numbers)
        numbers.flat[np.flatnonzero(is_invalid_number)] = np.nan
        for i, column in enumerate(self._numeric_columns):
            na_numbers = column.get_na_numbers(chunk.cells[column.index].type)
            if missing_numbers := [*na_numbers, *self._missing_codes.get(column, ())]:
                is_missing = np.isin(numbers[i], missing_numbers)
                is_invalid_number[i] |= is_missing
                numbers[i, is_missing] = np.nan
        masks = [is_invalid_number]
        labels = {}
        for column in self._categorical_columns:
            texts, indices = parse_labels(chunk.cells[column.index])
            labels[column.index] = (texts, indices)
            masks.append(np.array([_is_missing_label(column, text) for text in texts])[indices])
        return Block(chunk.row_numbers, numbers, labels), np.vstack(masks)

    def _record_skipped_rows(
        self, chunk: Chunk, is_invalid: np.ndarray, is_total: np.ndarray
    ) -> np.ndarray:
        """Count the empty and invalid rows of ``chunk``, and return a Boolean mask of those rows.

        ``is_invalid`` marks invalid cells, with shape (columns, rows). ``is_total`` marks the rows
        that hold totals or averages, with shape (rows,).
        """
        table = self.table
        row_numbers = chunk.row_numbers
        is_misaligned = np.isin(row_numbers, chunk.misaligned_rows)
        is_empty = is_invalid.all(axis=0) & ~is_misaligned
        if is_empty.any():
            for i in range(len(table.names)):
                if not (table.is_typed and i in table.index_columns):
                    # A column that was not read may hold a value.
                    is_empty &= i in chunk.cells and is_blank(chunk.cells[i])
        misaligned_reason = f"does not have the table's {len(table.names)} fields."
        for reason, mask in ((_TOTAL_REASON, is_total), (misaligned_reason, is_misaligned)):
            if self._count_rows(reason, row_numbers[mask]):
                self._row_issues[reason] = Issue(f"row {row_numbers[mask][0]} {reason}")
        is_invalid &= ~(is_empty | is_total | is_misaligned)
        is_invalid[[column.index in self.column_issues for column in self._columns]] = False
        for i in np.flatnonzero(is_invalid.any(axis=1)).tolist():
            self._record_invalid_cells(chunk, self._columns[i], is_invalid[i])
        is_bad = is_invalid.any(axis=0) | is_total | is_misaligned
        self._count_rows(_EMPTY_NOTE, row_numbers[is_empty])
        self._count_rows(_DROPPED_NOTE, row_numbers[is_bad])
        return is_bad | is_empty

    def _record_invalid_cells(self, chunk: Chunk, column: Column, mask: np.ndarray) -> None:
        """Count the invalid cells that ``mask`` marks in ``column``, and store an error report."""
        row_numbers = chunk.row_numbers[mask]
        cells = chunk.cells[column.index].filter(mask)
        labels, label_indices = parse_labels(cells)
        if self._count_rows(column, row_numbers):
            codes = self._missing_codes.get(column)
            is_code = codes is not None and parse_numbers(cells, self.table)[0] in codes
            issue = column.make_cell_issue(row_numbers[0], labels[0], is_code=is_code)
            is_first_row = not self.valid_row_count and row_numbers[0] == chunk.row_numbers[0]
            if is_first_row and not self.table.has_header:
                issue = replace(issue, message=f"{issue.message} If it is a name, pass --header.")
            self._row_issues[column] = issue
        # Dropping every row with a value such as 1,234 would bias the fit, so reject the column.
        for text in labels[np.isnan(parse_numbers(pa.array(labels), self.table))]:
            if describe_notation(text) and not column.is_na_value(text):
                row_number = row_numbers[labels[label_indices] == text][0]
                self.column_issues[column.index] = column.make_cell_issue(row_number, text)
                break

    def _count_rows(self, key: _RowKey, row_numbers: np.ndarray) -> bool:
        """Add ``row_numbers`` to the skipped rows under ``key``, which is a column or a reason.

        Return whether they are the first rows to be recorded under ``key``.
        """
        self._first_rows[key] = [*self._first_rows.get(key, ()), *row_numbers[:10].tolist()][:10]
        self._row_counts[key] += len(row_numbers)
        return self._row_counts[key] == len(row_numbers) > 0


def _is_missing_label(column: Column, text: str) -> bool:
    """Return whether ``text`` is a missing value in the categorical ``column``."""
    if not text or column.is_na_value(text):
        return True
    # "NA" is a common level, as in "North America" or "no alley".
    return not column.is_declared_categorical and text != "NA" and bool(MISSING.fullmatch(text))
