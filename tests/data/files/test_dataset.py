from pathlib import Path

import pytest

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError

DECIMAL_COMMA_TEXT = "x;y\n500;5,5\n700;7,5\n900;9,5\n"
ANIMALS = "Sex,Mass,Age\nM,1.5,3\nF,2.5,4\nM,3.5,6\nI,4.5,7\n"
DROP_BAD_ROWS = ReadOptions(drop_bad_rows=True)


def open_text(text, name="train.csv", **options):
    Path(name).write_text(text)
    return open_dataset(name, options=ReadOptions(**options))


def load_new_rows(dataset, text, **options):
    Path("new.csv").write_text(text)
    return [
        row for _, X in dataset.new_rows("new.csv", ReadOptions(**options)) for row in X.tolist()
    ]


@pytest.mark.parametrize(
    ("train", "new", "expected"),
    [
        (DECIMAL_COMMA_TEXT, "X\n1,5\n2,25\n", [[1.5], [2.25]]),
        (DECIMAL_COMMA_TEXT.removeprefix("x;y\n"), "1,5\n2,25\n", [[1.5], [2.25]]),
        (DECIMAL_COMMA_TEXT, "x,id\n1.5,7\n", [[1.5]]),
        (
            "city,y\nNew York,1\nSan Diego,2\nNew York,3\n",
            "city\nSan Diego\nNew York\n",
            [[0, 1], [1, 0]],
        ),
        ("pool,y\nmax,1\nmean,2\nmean,4\nmax,3\n", "pool,z\nmax,1\nmean,2\n", [[1, 0], [0, 1]]),
    ],
)
def test_new_rows_use_training_file_to_resolve_ambiguity(train, new, expected):
    assert load_new_rows(open_text(train), new) == expected


def test_open_dataset_selects_columns_by_any_case_or_number(write_file):
    dataset = open_dataset(write_file(ANIMALS), target="MASS", features=["3"])
    assert (dataset.features, dataset.target) == (["Age"], "Mass")
    assert [part.tolist() for part in dataset.load()] == [
        [[3], [4], [6], [7]],
        [1.5, 2.5, 3.5, 4.5],
    ]


def test_open_dataset_preserves_names_and_prefers_exact_case(write_file):
    dataset = open_dataset(write_file("<b>x</b>,=1+1,t,T\n1,2,3,4\n5,6,7,9\n"), target="t")
    assert (dataset.features, dataset.target) == (["<b>x</b>", "=1+1", "T"], "t")


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"target": "size"}, "no column 'size'. The columns are 'Sex', 'Mass', 'Age'"),
        ({"target": "sex"}, "'Sex' holds labels.*--target"),
        ({"features": ["mass", "age"]}, "'Age' is used twice"),
    ],
)
def test_open_dataset_rejects_invalid_column_selection(write_file, selection, message):
    with pytest.raises(DataFileError, match=message):
        open_dataset(write_file(ANIMALS), **selection)


def test_open_dataset_rejects_duplicate_names_only_if_selected(write_file):
    path = write_file("a,a,b,y\n1,2,3,4\n5,6,7,9\n")
    with pytest.raises(DataFileError, match="columns 1, 2 are all named 'a'"):
        open_dataset(path)
    assert open_dataset(path, features=["2", "b"]).load()[0].tolist() == [[2, 3], [6, 7]]


def test_open_dataset_omits_excluded_columns(write_file):
    path = write_file(ANIMALS)
    assert open_dataset(path, exclude=["SEX"]).features == ["Mass"]
    assert open_dataset(path, features=["sex", "mass"], exclude="1").features == ["Mass"]
    assert open_dataset(path, exclude=["age"]).target == "Mass"
    with pytest.raises(DataFileError, match="no column 'size'"):
        open_dataset(path, exclude=["size"])


def test_load_groups_stays_aligned_with_rows(write_file):
    path = write_file("a,y,lab\n1,2,p\n,3,q\n4,5,\n6,7,r\n")
    dataset = open_dataset(path, groups="LAB", options=DROP_BAD_ROWS)
    assert (dataset.features, dataset.load()[1].tolist()) == (["a"], [2, 7])
    assert dataset.load_groups().tolist() == ["p", "r"]
    assert open_dataset(write_file(ANIMALS)).load_groups() is None


def test_new_rows_match_by_name(write_file):
    path = write_file("age;MASS;id;sex\n;9,5;p;I\n\n1;8;q;M\n", "new.csv")
    new_rows = open_dataset(write_file(ANIMALS)).new_rows(path)
    [(rows, X)] = new_rows
    assert (rows.tolist(), X.tolist()) == ([2, 4], [[0, 1, 0, 9.5], [0, 0, 1, 8]])
    assert "Ignored columns that are not features: 'age', 'id'." in new_rows.notes


@pytest.mark.parametrize("text", ["0,8,9\n", "8,9\n"])
def test_new_rows_without_headers_match_by_order(write_file, text):
    dataset = open_dataset(write_file("1,2,3\n4,5,7\n"), target="1")
    [(rows, X)] = dataset.new_rows(write_file(text, "new.csv"))
    assert (rows.tolist(), X.tolist()) == ([1], [[8, 9]])


@pytest.mark.parametrize(
    ("feature", "text", "row"),
    [("mass", "mass\n2\n", [2]), ("mass", ",mass\n0,2\n", [2]), ("sex", "sex\nM\n", [0, 0, 1])],
)
def test_new_rows_accept_a_single_feature(write_file, feature, text, row):
    dataset = open_dataset(write_file(ANIMALS), features=[feature])
    [(_, X)] = dataset.new_rows(write_file(text, "new.csv"))
    assert X.tolist() == [row]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sex,age\nM,1\n", "feature 'Mass' is missing"),
        ("sex,mass\nM,1\nX,2\n", "row 3, column 'sex' holds 'X'.*'F', 'I', 'M'"),
        ("M,1\n", "no header"),
    ],
)
def test_new_rows_reject_mismatched_columns_and_levels(write_file, text, message):
    with pytest.raises(DataFileError, match=message):
        list(open_dataset(write_file(ANIMALS)).new_rows(write_file(text, "new.csv")))
