import numpy as np
import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

pytestmark = pytest.mark.usefixtures("chunking")
DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)
DATA = np.random.default_rng(0).integers(100, 900, (16, 3)) / 10
NORTH = DATA[:7]
SOUTH = DATA[7:]


def format_rows(label, *rows):
    return "".join(f"{label},{','.join(f'{x:g}' for x in np.round(row, 2))}\n" for row in rows)


def format_groups(above=(), below=()):
    """Format both groups, with a row for each ``(label, statistic)`` above and below each."""
    text = ""
    for name, rows in (("North", NORTH), ("South", SOUTH)):
        text += "".join(format_rows(label, compute(rows, axis=0)) for label, compute in above)
        text += format_rows(name, *rows)
        text += "".join(format_rows(label, compute(rows, axis=0)) for label, compute in below)
    return text


TABLES = {
    "below": format_groups(below=[("Average", np.mean)]),
    "above": format_groups(above=[("Group mean", np.mean)]),
    "labelled as a total": format_groups(below=[("All", np.mean)]),
    "German": format_groups(below=[("Mittelwert", np.mean)]),
    "several": format_groups(below=[("Min", np.min), ("Median", np.median), ("Max", np.max)]),
    "overall first": format_rows("Average", DATA.mean(axis=0)) + format_groups(),
    "sorted apart": format_groups()
    + format_rows("Average of North", NORTH.mean(axis=0))
    + format_rows("South Average", SOUTH.mean(axis=0)),
    "unlabelled last": format_groups() + format_rows("South", DATA.mean(axis=0)),
}


def test_average_rows_are_rejected_unless_an_option_handles_them(fixture_directory):
    path = fixture_directory / "averages.csv"
    with pytest.raises(DataFileError, match=r"row 14 .* averages.* 3 such rows"):
        open_dataset(path).load()
    dataset = open_dataset(path, options=DROP_BAD_ROWS)
    X, y = dataset.load()
    assert dataset.features == ["region=North", "region=South", "age", "hours"]
    assert len(y) == 24
    np.testing.assert_allclose(X[:, 2:] @ [2, 3], y)
    assert len(open_dataset(path, options=ReadOptions(keep_totals=True)).load()[1]) == 27


@pytest.mark.parametrize("exclude", [[], ["region"]])
@pytest.mark.parametrize("layout", TABLES)
def test_average_rows_are_detected_in_every_layout(write_file, layout, exclude):
    X, y = open_dataset(
        write_file("region,a,b,y\n" + TABLES[layout]), exclude=exclude, options=DROP_BAD_ROWS
    ).load()
    np.testing.assert_array_equal(np.column_stack([X[:, -2:], y]), DATA)


def test_category_named_average_is_data(write_file):
    labels = ["High", "High Average", "Average", "Low Average", "Low", "Max", "Min", "Mean"] * 2
    text = "".join(format_rows(label, row) for label, row in zip(labels, DATA, strict=True))
    assert len(open_dataset(write_file("grade,a,b,y\n" + text)).load()[1]) == 16
