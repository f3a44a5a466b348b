from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)
RNG = np.random.default_rng(0)
GROUPS = {name: RNG.integers(10, 99, (6, 3)) for name in ("North", "South", "West")}
DATA = np.vstack(list(GROUPS.values()))
GRAND_TOTAL = DATA.sum(axis=0)


def format_table_with_column(values):
    return "c;a;y\n" + "".join(f"{value};{i}.5;{i * i}\n" for i, value in enumerate(values))


def format_rows(label, *rows):
    return "".join(f"{label},{','.join(map(str, row))}\n" for row in rows)


def format_groups(above="", below="", group_names=GROUPS, error=0):
    """Format the groups, with subtotals labelled by the templates ``above`` and ``below``."""
    text = ""
    for name, rows in GROUPS.items():
        total = [rows.sum(axis=0) + error] if name in group_names else []
        if above:
            text += format_rows(above.format(name), *total)
        text += format_rows(name, *rows)
        if below:
            text += format_rows(below.format(name), *total)
    return text


SUBTOTALS = "".join(format_rows(f"{name} Total", rows.sum(axis=0)) for name, rows in GROUPS.items())
TABLES = {
    "below": format_groups(below="{} Total"),
    "above": format_groups(above="Total for {}"),
    "bare word": format_groups(below="Total"),
    "rounded": format_groups(below="{} total", error=1),
    "named as such": format_groups(below="Subtotal", group_names=["South"], error=50),
    "sorted apart": SUBTOTALS + format_groups(),
    "grand total first": format_rows("Total", GRAND_TOTAL) + format_groups(below="{} Total"),
    "grand total in the middle": format_groups().replace(
        "South", format_rows("All", GRAND_TOTAL) + "South", 1
    ),
    "other language": format_groups(below="Summe {}") + format_rows("Gesamt", GRAND_TOTAL),
    "no label below": format_groups(below="{}"),
    "no label above": format_groups(above="{}"),
    "no label first": format_rows("North", GRAND_TOTAL) + format_groups(),
}


def test_trailing_summary_rows_are_all_detected():
    Path("a.csv").write_text("id,x,y\na,1,2\nb,2,5\nc,3,6\nAverage,2,4.3\nStd dev,1,2.1\n")
    with pytest.raises(DataFileError, match="row 5 looks like a row of totals"):
        open_dataset("a.csv", features=["x"]).load()
    dataset = open_dataset("a.csv", features=["x"], options=ReadOptions(drop_bad_rows=True))
    assert dataset.load()[1].tolist() == [2, 5, 6]


@pytest.mark.parametrize("last_row", ["Total;18;55", "u;18;55", "Total;1;1"])
def test_total_above_footnote_is_rejected_or_dropped(write_file, last_row):
    path = write_file(format_table_with_column("uvuvuv") + last_row + "\n\nSource: a survey\n")
    with pytest.raises(DataFileError, match="row 8 looks like a row of totals"):
        open_dataset(path)
    dataset = open_dataset(path, options=DROP_BAD_ROWS)
    assert dataset.features == ["c=u", "c=v", "a"]
    assert dataset.load()[1].tolist() == [0, 1, 4, 9, 16, 25]


@pytest.mark.usefixtures("chunking")
@pytest.mark.parametrize("features", [None, ["a", "b"]])
@pytest.mark.parametrize("variant", TABLES)
def test_totals_are_rejected_unless_an_option_handles_them(write_file, variant, features):
    path = write_file("region,a,b,y\n" + TABLES[variant])
    with pytest.raises(DataFileError, match=r"row of totals.*--keep-totals.*--drop-bad-rows$"):
        open_dataset(path, features=features).load()
    X, y = open_dataset(path, features=features, options=DROP_BAD_ROWS).load()
    assert X.shape[1] == (2 if features else 5)
    assert np.array_equal(np.column_stack([X[:, -2:], y]), DATA)
    _, y = open_dataset(path, features=features, options=ReadOptions(keep_totals=True)).load()
    assert len(y) == TABLES[variant].count("\n")


@pytest.mark.usefixtures("chunking")
@pytest.mark.parametrize("categorical", [[], ["region"]])
@pytest.mark.parametrize(
    ("name", "row"), [("subtotals", 10), ("total_first", 2), ("excel_subtotals", 10)]
)
def test_dropping_totals_gives_exact_weights(fixture_directory, name, row, categorical):
    with pytest.raises(DataFileError, match=f"row {row} looks like a row of totals"):
        open_dataset(
            fixture_directory / f"{name}.csv", options=ReadOptions(categorical=categorical)
        )
    options = ReadOptions(categorical=categorical, drop_bad_rows=True)
    X, y = open_dataset(fixture_directory / f"{name}.csv", options=options).load()
    np.testing.assert_allclose(np.linalg.lstsq(X, y)[0], [100, 100, 100, 2, 5])


@pytest.mark.parametrize("error", [0, 50])
def test_single_subtotal_is_detected_by_its_group_name(write_file, error):
    path = write_file(
        "region,a,b,y\n" + format_groups(below="{} Total", group_names=["South"], error=error)
    )
    assert np.array_equal(open_dataset(path, options=DROP_BAD_ROWS).load()[1], DATA[:, -1])


def test_totals_are_detected_in_parquet(fixture_directory):
    pd.read_csv(fixture_directory / "excel_subtotals.csv").to_parquet("sales.parquet")
    _, y = open_dataset("sales.parquet", exclude=["region"], options=DROP_BAD_ROWS).load()
    assert (len(y), y.sum()) == (24, 6130)


def test_totals_are_detected_despite_unsummed_column(write_file):
    text = "k,year,y\nu,2020,30\nv,2020,40\nTotal,2020,70\nu,2021,50\nv,2021,1\nTotal,2021,51\n"
    assert open_dataset(write_file(text), options=DROP_BAD_ROWS).load()[1].tolist() == [
        30,
        40,
        50,
        1,
    ]


def test_totals_are_detected_after_an_incomplete_pass(fixture_directory, single_line_chunks):
    dataset = open_dataset(fixture_directory / "total_first.csv", exclude=["region"])
    next(iter(dataset))
    with pytest.raises(DataFileError, match="row 2 looks like a row of totals"):
        dataset.load()


@pytest.mark.parametrize("word", ["Average", "Total", "Below Average", "Colgate Total", "All"])
@pytest.mark.parametrize("low", [-3, 0, 100])
@pytest.mark.parametrize("count", [1, 10, 500])
def test_category_named_like_a_total_is_data(write_file, word, low, count):
    rows = np.random.default_rng(count).integers(low, low + 7, (3, count + 5, 3))
    text = (
        format_rows("Colgate" if count > 1 else "Esso", *rows[0])
        + format_rows(word, *rows[1][:count])
        + format_rows("Shell", *rows[2])
    )
    dataset = open_dataset(write_file("k,a,b,y\n" + text), options=DROP_BAD_ROWS)
    assert len(dataset.load()[1]) == 3 * count + 10
