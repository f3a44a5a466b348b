import numpy as np
import pandas as pd
import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)


def format_table_with_column(values):
    return "c,other\n" + "".join(f"{value},{i % 3}\n" for i, value in enumerate(values))


def test_dropping_minus_999_gives_exact_weights(fixture_directory):
    X, y = open_dataset(fixture_directory / "minus999.csv", options=DROP_BAD_ROWS).load()
    np.testing.assert_allclose(np.linalg.lstsq(np.c_[X, np.ones(23)], y)[0], [2, 5, 100])


@pytest.mark.parametrize("target", ["c", "other"])
@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize(
    "values",
    [
        [-999, -999, 30, 10, -999, 50, 20],
        [20_000, 90_000, 0, 41_000, -999],
        [1, 5, 2, 3, 4, 0, -77],
        [1990, 2001, -1, 2020, 1995, 2010],
        [-4, 12, -9999, 3, -7, 25],
    ],
)
def test_codes_are_rejected_unless_an_option_handles_them(
    write_file, request, values, is_chunked, target
):
    if is_chunked:
        request.getfixturevalue("single_line_chunks")
    path = write_file(format_table_with_column(values))
    code = min(values)

    def load_column(**options):
        X, y = open_dataset(path, target=target, options=ReadOptions(**options)).load()
        return (y if target == "c" else X[:, 0]).tolist()

    location = f"row {values.index(code) + 2}, column 'c' holds {code},"
    with pytest.raises(DataFileError, match=location + r".*--keep-negatives.*--drop-bad-rows$"):
        load_column()
    assert load_column(drop_bad_rows=True) == [value for value in values if value != code]
    assert load_column(keep_negatives=True) == values


@pytest.mark.parametrize(
    "values",
    [
        [10, 95, -40, 30, 60, 75],
        [-1, 1, 1, -1, 1, 1],
        [-1, 0, 1, 1, 0, -1],
        [0, 0, -50, 0, 0, -50],
        [-500, 1, 2, 3, 4, -480],
        [-99, -20, 40, 85, -60, 7],
    ],
)
def test_real_negative_values_are_data(write_file, single_line_chunks, values):
    assert (
        open_dataset(write_file(format_table_with_column(values))).load()[0][:, 0].tolist()
        == values
    )


def test_code_is_detected_in_float32():
    pd.DataFrame({"a": np.float32([5e3, -999.9, 7]), "y": [1, 2, 4]}).to_parquet("a.parquet")
    assert open_dataset("a.parquet", options=DROP_BAD_ROWS).load()[1].tolist() == [1, 4]


def test_code_is_detected_in_new_rows(write_file):
    dataset = open_dataset(write_file(format_table_with_column([1, 2, 4])))
    with pytest.raises(DataFileError, match="row 2, column 'c' holds -999"):
        list(dataset.new_rows(write_file("c\n-999\n", "new.csv")))


@pytest.mark.usefixtures("chunking")
@pytest.mark.parametrize(
    ("name", "row_count"),
    [("two_codes", 22), ("positive_code", 21), ("fill_values", 22), ("code_in_wide_column", 20)],
)
def test_dropping_codes_restores_the_exact_relation(fixture_directory, name, row_count):
    with pytest.raises(DataFileError, match="missing-value code"):
        open_dataset(fixture_directory / f"{name}.csv").load()
    X, y = open_dataset(fixture_directory / f"{name}.csv", options=DROP_BAD_ROWS).load()
    assert len(y) == row_count
    np.testing.assert_allclose(X @ [2, 3], y)
    options = ReadOptions(keep_negatives=True)
    assert len(open_dataset(fixture_directory / f"{name}.csv", options=options).load()[1]) == 24


def test_price_of_999_is_data(fixture_directory):
    X, y = open_dataset(fixture_directory / "real_999.csv").load()
    assert len(y) == 24
    np.testing.assert_allclose(X @ [2, 3], y)


@pytest.mark.parametrize(
    ("data", "codes"),
    [
        ([1, 2, 3, 4, 5] * 2, [97, 98, 99]),
        (range(18, 90), [-999, 999]),
        (range(18, 90), [-1, -1, -1]),
        (range(1990, 2020), [-9, -8, -7]),
        (range(-10, 35), [-99.9, 9999.9]),
        (range(-10, 35), [-200, -200, -200]),
        (range(-10, 35), [65535, 1e20, 9.96921e36]),
        (range(-100, -30), [100, 100, 100]),
    ],
)
def test_codes_of_either_sign_are_dropped(write_file, data, codes):
    X, _ = open_dataset(
        write_file(format_table_with_column([*codes, *data])), options=DROP_BAD_ROWS
    ).load()
    assert X[:, 0].tolist() == list(data)


@pytest.mark.parametrize(
    "values",
    [
        [9, 19, 29, 19, 9, 99],
        [0, 1, 10, 100, 1000] * 3,
        [0] * 9 + [480, 512, 555, 648, 738],
        [*range(10001, 10020), 90210, 90210, 90210],
        [*range(900, 999, 7), 999, 999, 999],
        [-1, -0.9, -0.8, -0.7, -0.6, -0.5, 1, 1, 1],
        [40.7, 40.8, 40.6, 40.9, 41.1, -33.87],
    ],
)
def test_detached_real_values_are_data(write_file, values):
    assert (
        open_dataset(write_file(format_table_with_column(values))).load()[0][:, 0].tolist()
        == values
    )


@pytest.mark.parametrize("row_count", [30, 2000])
def test_skewed_columns_are_data(row_count):
    rng = np.random.default_rng(row_count)
    shape = (row_count, 40)
    prices = np.round(rng.lognormal(5, 1.2, shape))
    zero_inflated = prices * (rng.random(shape) < 0.3)
    data = np.hstack([prices, np.ceil(prices / 50) * 50 - 1, zero_inflated, rng.poisson(2, shape)])
    pd.DataFrame(data).add_prefix("x").to_parquet("skewed.parquet")
    np.testing.assert_array_equal(np.column_stack(open_dataset("skewed.parquet").load()), data)


@pytest.mark.parametrize(
    ("code", "other_values", "is_code"),
    [
        (999, [200, 5000, 1400, 730, 2600, 410], True),
        (999, [199, 299, 499, 599, 799, 899], False),
        (99, [30, 35, 41, 48, 55, 60], True),
        (99, [80, 120, 95, 140, 101, 77], False),
    ],
)
def test_code_applies_to_other_columns_unless_ordinary_there(
    write_file, code, other_values, is_code
):
    frame = pd.DataFrame({"a": [code, 1, 2, 3, 4, 5, 3], "y": [*other_values, code]})
    _, y = open_dataset(write_file(frame.to_csv(index=False)), options=DROP_BAD_ROWS).load()
    assert y.tolist() == other_values[1:] + ([] if is_code else [code])


def test_total_does_not_hide_a_code(write_file):
    text = "k,a,y\n" + "".join(f"u,{a},{a % 7}\n" for a in [*range(20, 40), 999])
    X, _ = open_dataset(write_file(text + "Grand total,1589,66\n"), options=DROP_BAD_ROWS).load()
    assert X[:, -1].tolist() == list(range(20, 40))


@pytest.mark.parametrize(
    ("na_values", "expected"),
    [
        ([0, "void"], [1, 5]),
        (["0.0", "void"], [1, 5]),
        ("void", [1, 2, 0, 5]),
        (0, [1, 4, 5]),
        ({"A": 0, "k": ["void"]}, [1, 0, 5]),
    ],
)
def test_na_values_mark_rows_as_bad(write_file, na_values, expected):
    path = write_file("k,a,y\nu,7,1\nu,0,2\nu,8,0\nvoid,9,4\nu,6,5\n")
    with pytest.raises(DataFileError, match=r"listed in --na-values.*--drop-bad-rows"):
        open_dataset(path, options=ReadOptions(na_values=na_values)).load()
    options = ReadOptions(na_values=na_values, drop_bad_rows=True)
    assert open_dataset(path, options=options).load()[1].tolist() == expected


def test_na_values_do_not_make_a_numeric_column_categorical(write_file):
    path = write_file(format_table_with_column(["void", "void", "void", 4, 5]))
    dataset = open_dataset(path, options=ReadOptions(na_values="void", drop_bad_rows=True))
    assert dataset.load()[0].tolist() == [[4], [5]]


def test_na_values_match_float32_in_both_files():
    pd.DataFrame({"a": np.float32([5, 0.1, 7]), "y": [1, 2, 4]}).to_parquet("a.parquet")
    options = ReadOptions(na_values=0.1, drop_bad_rows=True)
    dataset = open_dataset("a.parquet", options=options)
    assert dataset.load()[1].tolist() == [1, 4]
    [(rows, _)] = dataset.new_rows("a.parquet", options)
    assert rows.tolist() == [1, 3]


def test_na_values_reject_an_unknown_column(write_file):
    with pytest.raises(DataFileError, match="no column 'size'"):
        open_dataset(
            write_file(format_table_with_column([1, 2])), options=ReadOptions(na_values={"size": 0})
        )
