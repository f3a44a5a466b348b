"""Detect the title rows, the header and the row index in a sample of a text file or a sheet."""

import re
from collections.abc import Sequence
from itertools import groupby, zip_longest
from statistics import mode

import numpy as np
import pyarrow as pa

from qlinreg.data.files.cells import FRACTION, MISSING, NUMBER_LIKE
from qlinreg.data.files.table import Chunk, Table, format_list

type Rows = dict[int, list[str]]  # Trimmed cells by row number.

_is_value = re.compile(f"{NUMBER_LIKE.pattern}|{MISSING.pattern}").fullmatch
_is_year = re.compile(r"(19|20)\d\d").fullmatch
_is_identifier_name = re.compile(
    r"(?i)(.*[ _.])?(id|index|no|nr|row|obs|name|label|key)\.?"
).fullmatch


def detect_layout(table: Table, sample: Rows, lines: Sequence[str] = ()) -> int:
    """Set the column names and the index column of ``table``.

    Args:
        table: The table to update.
        sample: The first rows of the file, after ``skip_rows``.
        lines: The raw text of ``sample``, if the file is text.

    Returns:
        The number of rows in the file above the first row of data.
    """
    rows = {number: row for number, row in sample.items() if any(row)}
    skip_rows = table.options.skip_rows
    if not rows:
        suffix = f" below --skip-rows {skip_rows}" if skip_rows else ""
        raise table.make_error(f"the file is empty{suffix}.")
    start, has_header = _find_table_start(table, rows)
    body = [row for number, row in rows.items() if number >= start + has_header]
    if not body:
        raise table.make_error("there are no rows of data below the header.")
    if skip_rows:
        table.add_note(f"Skipped the rows down to row {skip_rows}.")
    if title_rows := [number for number in rows if number < start]:
        table.add_note(f"Skipped title rows above the table: {format_list(title_rows)}.")
    header = _align_header(table, rows[start], body, start, lines) if has_header else []
    width = max(len(header), mode(map(len, body)))
    header += [""] * (width - len(header))
    table.names = [name or f"col{i + 1}" for i, name in enumerate(header)]
    table.has_header = has_header
    table.is_typed = False
    if not has_header:
        table.add_note(f"There is no header, so the columns are named col1 to col{width}.")
    elif any(map(NUMBER_LIKE.fullmatch, header)):
        table.add_note(f"Row {start} was read as the header, although it holds numbers.")
    first_column = min(_find_filled_cells(row)[0] for row in body)
    if has_header and first_column < width and not header[first_column]:
        table.index_columns = [first_column]
    # A quoted header may span several lines, so count from the next row's number.
    return min(number for number in sample if number >= start + has_header) - 1


def build_chunk(rows: Rows, width: int, pad_short_rows: bool = True) -> Chunk:
    """Convert ``rows`` of text cells to ``width`` Arrow columns, and list the misaligned rows.

    A row is misaligned if it has a non-empty cell beyond the first ``width``. Unless
    ``pad_short_rows`` is set, a non-empty row with fewer than ``width`` cells is misaligned too.
    """
    misaligned_rows = [
        number
        for number, row in rows.items()
        if any(row[width:]) or (not pad_short_rows and any(row) and len(row) < width)
    ]
    columns = zip(*((row + [""] * width)[:width] for row in rows.values()), strict=True)
    cells = {i: pa.array(column, pa.string()) for i, column in enumerate(columns)}
    return Chunk(np.array(list(rows)), cells, misaligned_rows)


def _find_table_start(table: Table, rows: Rows) -> tuple[int, bool]:
    """Return the number of the table's first row, and whether that row is a header."""
    options = table.options
    # Assume that the lower half of the sample is data, and infer the columns from it.
    lower_half = list(rows.values())[len(rows) // 2 :]
    columns = [list(filter(None, column)) for column in zip_longest(*lower_half, fillvalue="")]
    filled_indices = [i for i, column in enumerate(columns) if column]
    numeric_indices = {
        i for i in filled_indices if 2 * len([*filter(_is_value, columns[i])]) >= len(columns[i])
    }
    width = mode(map(len, lower_half))

    def is_year_header(row: list[str]) -> bool:
        """Return whether ``row`` is a header with years as names, such as "site, 2019, 2020".

        It is not if its words recur in the data below them, or its years head columns of years.
        """
        values = {i for i in _find_filled_cells(row) if i in numeric_indices and _is_value(row[i])}
        years = {i for i in values if _is_year(row[i]) and not all(map(_is_year, columns[i]))}
        if not years or years != values:
            return False
        words = [i for i in filled_indices if i < len(row) and not _is_value(row[i])]
        return bool(words) and all(row[i] not in columns[i] for i in words)

    def is_data_row(row: list[str]) -> bool:
        is_value = [
            bool(_is_value(row[i])) for i in _find_filled_cells(row) if i in numeric_indices
        ]
        has_values = 2 * sum(is_value) >= max(1, len(is_value))
        return has_values and not (_is_comment(row) or is_year_header(row))

    def is_wide(row: list[str]) -> bool:
        """Return whether ``row`` has enough non-empty cells to be a row of the table.

        A line of metadata above the table, such as "Samples, 150", usually has too few.
        """
        column_count = len(filled_indices)
        return len(_find_filled_cells(row)) >= max(min(3, column_count), (column_count + 1) / 2)

    def score_header(row: list[str]) -> tuple[bool, int, bool] | None:
        """Return a sort key that is higher the likelier ``row`` is to be the header.

        Return None if it cannot be the header.
        """
        if is_data_row(row) or (_is_comment(row) and len(row) != width):
            return None
        required = set(filled_indices[1:] or filled_indices)  # An index column needs no name.
        named = required & set(_find_filled_cells(row))
        if len(_find_filled_cells(row)) <= 1 and named != required:
            return None
        return (not _is_comment(row), len(named), len(row) == width)

    first_data_row = next(
        (number for number, row in rows.items() if is_data_row(row) and is_wide(row)), max(rows)
    )
    header_scores = {
        number: score
        for number, row in rows.items()
        if number <= first_data_row and (score := score_header(row))
    }
    if options.skip_rows is not None:
        start = min(rows)
        has_header = not is_data_row(rows[start])
    elif header_scores and options.header is not False:
        # max() selects the upper of two rows with equal scores. A row of units below the names is
        # therefore not used as the header, and is later reported as an invalid data row.
        start = max(header_scores, key=header_scores.__getitem__)
        has_header = True
    else:
        candidates = (
            number
            for number, row in rows.items()
            if (is_wide(row) and not _is_comment(row)) or is_data_row(row)
        )
        start = next(candidates, min(rows))
        has_header = False

    # Sentences above the table can resemble data if they contain numbers. Detect them by their
    # field counts, which differ from the table's.
    runs = (list(run) for _, run in groupby(rows, lambda number: len(rows[number])))
    longest_run_start = max(runs, key=len)[0]
    preceding_rows = [row for number, row in rows.items() if start <= number < longest_run_start]
    prose_rows = [row for row in preceding_rows if len(row) != width and not is_data_row(row)]
    if options.skip_rows is None and len(prose_rows) > max(2, len(preceding_rows) / 3):
        raise table.make_error(
            f"prose precedes the table. To go on, add: --skip-rows {longest_run_start - 1}"
        )
    if options.header is None and not has_header and _may_be_header(rows[start], lower_half):
        raise table.make_error(f"row {start} could be names or data. Pass --header or --no-header.")
    return start, has_header if options.header is None else options.header


def _may_be_header(row: list[str], body: list[list[str]]) -> bool:
    """Return whether the numbers in ``row`` may be column names, given the data rows ``body``.

    They may be if they are pandas' default names 0, 1, 2, ..., or years in ascending order.
    """
    values = [cell for cell in row if NUMBER_LIKE.fullmatch(cell)]
    if len(values) < 2:
        return False
    if values == [str(i) for i in range(len(values))]:
        return not row[0] or any(FRACTION.fullmatch(other[0]) for other in body)
    are_ascending_years = all(map(_is_year, values)) and values == sorted(set(values))
    return are_ascending_years and not all(any(map(_is_year, other)) for other in body)


def _align_header(
    table: Table, row: list[str], body: list[list[str]], row_number: int, lines: Sequence[str]
) -> list[str]:
    """Return the names in ``row``, with an empty first name if ``body`` starts with row names."""
    header = [re.sub(r"^# ?(?=\w)", "", row[0]), *row[1:]]  # NumPy writes its header as a comment.
    field_count = mode(_find_filled_cells(other)[-1] + 1 for other in body)
    if len(header) >= field_count:
        return header
    if len(header) == field_count - 1 and _has_row_names(header, body, lines):
        return ["", *header]
    raise table.make_error(
        f"row {row_number} has {len(header)} names, but the rows below have {field_count} fields. "
        f"Name every column, put decimal commas in quotes, pass --skip-rows {row_number} for a "
        "title, or set --separator."
    )


def _has_row_names(header: list[str], body: list[list[str]], lines: Sequence[str]) -> bool:
    """Return whether the first column of ``body`` holds row names, with no field in ``header``.

    R writes tables in this way. ``lines`` is the raw text of the file's first rows, which shows the
    quotes and the separator.
    """
    names = [row[0] for row in body]
    if len(set(names)) < len(names):
        return False
    data_lines = [line for line in lines if line.strip()][-len(body) :]
    # R quotes row names even if they are integers, and quotes no other number.
    if data_lines and all(re.match(r'"\d+"(?!(.?"[^"]*")*\s*$)', line) for line in data_lines):
        return True
    is_counter = any(names == [str(i + start) for i in range(len(names))] for start in (0, 1))
    are_labels = not any(map(NUMBER_LIKE.fullmatch, names))
    # A row may instead have one more field than the header because it was split at an unquoted
    # decimal comma. Rule that out if a row starts with a quote, or a cell has a fraction.
    may_be_split = (
        bool(data_lines)
        and all(re.match(r'[^"].*\d,\d', line) for line in data_lines)
        and not any(FRACTION.fullmatch(cell) for row in body for cell in row)
    )
    return (is_counter or are_labels) and not may_be_split and not _is_identifier_name(header[0])


def _find_filled_cells(row: list[str]) -> list[int]:
    """Return the indices of the non-empty cells in ``row``."""
    return [i for i, cell in enumerate(row) if cell]


def _is_comment(row: list[str]) -> bool:
    return row[0].startswith("#") and not MISSING.fullmatch(row[0])
