import numpy as np
import pandas as pd
import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError


def test_thousands_point_among_integers_requires_decimal_option(fixture_directory):
    path = fixture_directory / "dot_thousands.tsv"
    with pytest.raises(DataFileError, match=r"row 5, column 'price' holds '1\.030'.*--decimal"):
        open_dataset(path, options=ReadOptions(drop_bad_rows=True)).load()
    X, y = open_dataset(path, options=ReadOptions(decimal=",")).load()
    np.testing.assert_array_equal(y, 20 * X[:, 0] - 150)
    assert open_dataset(path, options=ReadOptions(decimal=".")).load()[1][3] == 1.03


@pytest.mark.parametrize("separator", [",", ";", "\t", " "])
def test_thousands_point_is_detected_below_the_sample(write_file, separator):
    text = "x,y\n" + "990,1\n" * 1500 + "-1.060,2\n"
    with pytest.raises(DataFileError, match=r"row 1502, column 'x' holds '-1\.060'"):
        open_dataset(write_file(text.replace(",", separator))).load()


@pytest.mark.usefixtures("chunking")
@pytest.mark.parametrize(
    "body", ["1.125,1\n2,2\n0.5,3\n", "1.125,1\n2,2.5\n", "1.125,1\n2.250,2\n"]
)
def test_decimal_point_is_accepted_if_proven_or_in_every_cell(write_file, body):
    assert open_dataset(write_file("x,y\n" + body)).load()[0][0, 0] == 1.125


def test_workbook_thousands_point_is_ambiguous_only_in_text_cells():
    pd.DataFrame({"x": [990, 1.125], "y": [1, 2]}).to_excel("number.xlsx", index=False)
    assert open_dataset("number.xlsx").load()[0][1, 0] == 1.125
    pd.DataFrame({"x": [990, "1.125"], "y": [1, 2]}).to_excel("text.xlsx", index=False)
    with pytest.raises(DataFileError, match="--decimal"):
        open_dataset("text.xlsx").load()
