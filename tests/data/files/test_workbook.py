import datetime
import zipfile

import openpyxl
import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

TABLE = [["a", "y"], [0.1, 2], [1e-20, 4], [1.234, 7]]


@pytest.fixture
def write_workbook(tmp_path):
    def write_workbook(**sheets):
        workbook = openpyxl.Workbook()  # Its first sheet stays empty.
        for name, rows in sheets.items():
            sheet = workbook.create_sheet(name)
            for row in rows:
                sheet.append(row)
        workbook.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return write_workbook


def test_read_workbook_finds_sheet_and_offset_of_table(write_workbook):
    offset = [["Report"], [], *([None, *row] for row in TABLE)]
    dataset = open_dataset(write_workbook(About=[["Made in May"], ["Version", 2]], Data=offset))
    assert (dataset.features, dataset.target) == (["a"], "y")
    assert [part.tolist() for part in dataset.load()] == [[[0.1], [1e-20], [1.234]], [2, 4, 7]]
    assert "Read the sheet 'Data', not 'About'. --sheet chooses another." in dataset.notes


def test_read_workbook_selects_sheet_by_name(write_workbook):
    path = write_workbook(One=TABLE, Two=[["b", "z"], [1, 2], [3, 5]])
    assert open_dataset(path, options=ReadOptions(sheet="two")).target == "z"
    with pytest.raises(DataFileError, match=r"no sheet 'Three'.*'One', 'Two'"):
        open_dataset(path, options=ReadOptions(sheet="Three"))


def test_read_workbook_applies_decimal_commas_only_to_text(write_workbook):
    X, _ = open_dataset(write_workbook(Data=[*TABLE, ["2,5", 9]])).load()
    assert X[2:, 0].tolist() == [1.234, 2.5]


def test_read_workbook_reports_row_of_error_cells(write_workbook):
    with pytest.raises(DataFileError, match=r"row 6, column 'a' holds '#DIV/0!'.*--drop-bad-rows"):
        open_dataset(write_workbook(Data=[[], *TABLE, ["#DIV/0!", "#N/A"]])).load()


def test_read_workbook_does_not_read_dates_as_serial_numbers(write_workbook):
    rows = [["day", "y"], *([datetime.date(2024, 1, day), day] for day in (1, 2, 3))]
    with pytest.raises(DataFileError, match=r"column 'day'.*date"):
        open_dataset(write_workbook(Data=rows))


def test_read_workbook_rejects_empty_and_truncated_files(write_workbook):
    path = write_workbook()
    with pytest.raises(DataFileError, match="workbook is empty"):
        open_dataset(path)
    path.write_bytes(path.read_bytes()[:500])
    with pytest.raises(DataFileError, match="cannot be read as a workbook"):
        open_dataset(path)


@pytest.mark.parametrize(("name", "location"), [("down", "row 1048576"), ("right", "column XFD")])
def test_read_workbook_rejects_distant_stray_cell(fixture_directory, name, location):
    with pytest.raises(DataFileError, match=f"{location}.*Delete the stray cells"):
        open_dataset(fixture_directory / f"stray_cell_far_{name}.xlsx")


def test_read_workbook_ignores_nearby_or_empty_stray_cells(write_workbook):
    workbook = openpyxl.load_workbook(path := write_workbook(Data=TABLE, Scratch=TABLE))
    workbook["Data"]["Z500"] = " "
    workbook["Data"]["XFD9000"].font = openpyxl.styles.Font(bold=True)
    workbook["Scratch"]["XFD9000"] = " "
    workbook.save(path)
    assert open_dataset(path, options=ReadOptions(sheet="Data")).load()[1].tolist() == [2, 4, 7]


def test_read_workbook_rejects_oversized_archive(write_workbook):
    with zipfile.ZipFile(path := write_workbook(Data=TABLE), "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", " " * 50_000_000)
    with pytest.raises(DataFileError, match="unpacks to over 16 MB"):
        open_dataset(path)
