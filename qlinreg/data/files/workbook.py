"""Read one sheet of a workbook, as text so that the rules for CSV files apply."""

import re
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile, is_zipfile

from python_calamine import CalamineWorkbook, CellError, SheetVisibleEnum

from qlinreg.data.files.cells import NUMBER_LIKE, detect_decimal_mark
from qlinreg.data.files.layout import build_chunk, detect_layout
from qlinreg.data.files.table import SAMPLE_ROWS, Table, format_list

# The column letters and the row number of a non-empty cell in a sheet's XML.
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>/]*>(?!</)')


def read_workbook(table: Table, path: Path) -> None:
    """Set the columns and the chunk reader of ``table`` from the workbook at ``path``."""
    options = table.options
    with path.open("rb") as file:
        workbook = CalamineWorkbook.from_filelike(file)
    if options.sheet is None:
        visible_first = sorted(
            workbook.sheets_metadata, key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible
        )
        names = [sheet.name for sheet in visible_first]
        sheet_number_pattern = r"\d*"
    else:
        index = table.find_index(options.sheet, workbook.sheet_names, "sheet")
        names = [workbook.sheet_names[index]]
        sheet_number_pattern = str(index + 1)
    if is_zipfile(path):
        _check_sheet_extents(table, path, sheet_number_pattern)
    sheets = (workbook.get_sheet_by_name(name, load_merged_cells=False) for name in names)
    # Keep the empty rows and columns before the data, so that row numbers match the sheet's. Keep
    # error cells such as #DIV/0!, so that they can be reported.
    grids = {
        sheet.name: sheet.to_python(False, preserve_errors=True) for sheet in sheets if sheet.height
    }
    if not grids:
        raise table.make_error(f"the {'sheet' if options.sheet else 'workbook'} is empty.")

    def contains_table(name: str) -> bool:
        rows = ([str(cell) for cell in row if cell != ""] for row in grids[name][:SAMPLE_ROWS])
        return sum(len(row) > 1 and any(map(NUMBER_LIKE.fullmatch, row)) for row in rows) > 1

    name = max(grids, key=contains_table)  # A sheet of notes often precedes the data.
    if other_names := [other for other in grids if other != name]:
        table.add_note(
            f"Read the sheet {name!r}, not {format_list(other_names)}. --sheet chooses another."
        )
    grid: list[list[Any]] = grids[name][options.skip_rows :]
    first_row_number = 1 + (options.skip_rows or 0)
    texts = (cell.strip() for row in grid[:SAMPLE_ROWS] for cell in row if isinstance(cell, str))
    table.decimal = options.decimal or detect_decimal_mark(texts)
    rows = {
        number: [_format_cell(cell, table.decimal) for cell in row]
        for number, row in enumerate(grid, first_row_number)
    }
    leading_row_count = detect_layout(table, dict(islice(rows.items(), SAMPLE_ROWS)))
    data_rows = {number: row for number, row in rows.items() if number > leading_row_count}
    chunk = build_chunk(data_rows, len(grid[0]))
    numbers = (cell for row in grid for cell in row if isinstance(cell, float))
    table.has_stored_fractions = not all(number.is_integer() for number in numbers)
    table.read_chunks = lambda _: iter([chunk])


def _check_sheet_extents(table: Table, path: Path, sheet_number_pattern: str) -> None:
    """Raise ``DataFileError`` if a sheet has few cells, but spans a huge range.

    The workbook parser, calamine, allocates the whole range, and aborts the process if that fails.
    """
    member_pattern = re.compile(rf".*/sheet{sheet_number_pattern}\.xml")
    with ZipFile(path) as archive:
        for member in filter(member_pattern.fullmatch, archive.namelist()):
            cells = _FILLED_CELL.findall(archive.read(member)) or [(b"A", b"1")]
            last_column = max({column for column, _ in cells}, key=lambda name: (len(name), name))
            last_row = int(cells[-1][1])
            width = sum((letter - 64) * 26**i for i, letter in enumerate(reversed(last_column)))
            if last_row * width > max(2_000_000, 20 * len(cells)):
                raise table.make_error(
                    f"{Path(member).stem} has only {len(cells):,} cells, but extends to row "
                    f"{last_row} and column {last_column.decode()}. Delete the stray cells there, "
                    "which may look empty."
                )


def _format_cell(cell: object, decimal: str) -> str:
    """Return the text of ``cell``. A number gets the mark ``decimal`` and round-trips exactly."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0").replace(".", decimal)
    return cell.value if isinstance(cell, CellError) else str(cell).strip()
