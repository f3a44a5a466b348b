import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)


def format_table_with_column(values):
    return "c;a;y\n" + "".join(f"{value};{i}.5;{i * i}\n" for i, value in enumerate(values))


@pytest.mark.parametrize("cell", ["", "NA", "?", "inf", "oops", "#DIV/0!"])
def test_row_reader_rejects_or_drops_invalid_cell(write_file, cell):
    path = write_file(format_table_with_column([1, cell, 3, 4]))
    with pytest.raises(DataFileError, match=r"row 3, column 'c'.*--drop-bad-rows"):
        open_dataset(path).load()
    assert open_dataset(path, features=["a"]).load()[1].tolist() == [0, 1, 4, 9]
    dataset = open_dataset(path, options=DROP_BAD_ROWS)
    assert dataset.load()[1].tolist() == [0, 4, 9]
    assert "Dropped bad rows (1): 3." in dataset.notes


@pytest.mark.parametrize("cell", ["1,234", "(5)", "2024-01-05"])
def test_row_reader_never_drops_unsupported_notation(write_file, cell):
    with pytest.raises(DataFileError, match="row 3, column 'c'"):
        open_dataset(
            write_file(format_table_with_column([1, cell, 3, 4])), options=DROP_BAD_ROWS
        ).load()
