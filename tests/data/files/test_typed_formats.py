from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.datasets import load_diabetes, load_iris

from qlinreg.data.files import ReadOptions, open_dataset
from qlinreg.errors import DataFileError


@pytest.fixture
def write_parquet(tmp_path):
    def write_parquet(columns, index=None):
        pd.DataFrame(columns, index=index).to_parquet(tmp_path / "data.parquet")
        return tmp_path / "data.parquet"

    return write_parquet


def test_read_libsvm_preserves_indices_in_new_rows(write_file):
    dataset = open_dataset(write_file("1 0:1 1:2 2:3\n2 0:4 2:6\n"))
    [(_, X)] = dataset.new_rows(write_file("0 1:7\n", "new"))
    assert (dataset.features, X.tolist()) == (["x0", "x1", "x2"], [[0, 7, 0]])


def test_read_stata_encodes_labels_and_drops_missing_values():
    frame = pd.DataFrame({"k": pd.Categorical(list("uvuu")), "y": [1, 2, np.nan, 4]})
    frame.to_stata("data.dta", write_index=False)
    dataset = open_dataset("data.dta", options=ReadOptions(drop_bad_rows=True))
    assert (dataset.features, dataset.load()[1].tolist()) == (["k=u", "k=v"], [1, 2, 4])


def test_read_stata_keeps_values_with_the_same_label_distinct(fixture_directory):
    dataset = open_dataset(fixture_directory / "repeated_labels.dta")
    X, y = dataset.load()
    assert dataset.features[2:] == ["level=high", "level=low (1)", "level=low (2)"]
    np.testing.assert_allclose(X[:, :2] @ [2, 3], y)


@pytest.mark.parametrize(
    ("labels", "levels"),
    [({1: "10", 2: "20", 3: "50"}, ["10", "20", "50"]), ({1: "10"}, ["10", "2", "3"])],
)
def test_read_stata_encodes_numeric_value_labels(labels, levels):
    frame = pd.DataFrame({"k": [1, 2, 3, 1], "y": [1, 2, 3, 5]})
    frame.to_stata("data.dta", write_index=False, value_labels={"k": labels})
    assert open_dataset("data.dta").features == [f"k={level}" for level in levels]


def test_read_stata_keeps_a_measurement_with_a_labelled_code_numeric():
    frame = pd.DataFrame({"age": [30, 41, 0, 52], "y": [1, 2, 3, 5]})
    frame.to_stata("data.dta", write_index=False, value_labels={"age": {0: "refused"}})
    X, _ = open_dataset("data.dta", options=ReadOptions(drop_bad_rows=True)).load()
    assert X.tolist() == [[30], [41], [52]]


def test_read_parquet_encodes_integer_categorical(fixture_directory):
    dataset = open_dataset(fixture_directory / "integer_category.parquet")
    assert dataset.features == ["age", "hours", "grade=1", "grade=2", "grade=3"]
    assert dataset.load()[0][:3, 2:].tolist() == np.eye(3).tolist()


@pytest.mark.parametrize("values", [[1, 2, 1], ["1", "2", "1"]])
def test_read_parquet_encodes_arrow_dictionary(values):
    pq.write_table(
        pa.table({"k": pa.array(values).dictionary_encode(), "y": [1, 2, 4]}), "a.parquet"
    )
    assert open_dataset("a.parquet").features == ["k=1", "k=2"]


def test_read_parquet_streams_in_chunks(write_parquet):
    a = np.arange(300_000.0)
    dataset = open_dataset(write_parquet({"a": a, "y": -a}))
    assert max(len(y) for _, y in dataset) < len(a) / 2
    assert np.array_equal(np.column_stack(dataset.load()), np.column_stack([a, -a]))


def test_read_parquet_converts_types_and_skips_index(write_parquet):
    columns = {
        "kind": pd.Categorical(["u", "v", "u"]),
        "flag": [True, False, False],
        "price": [Decimal("0.1"), Decimal("0.2"), Decimal("0.3")],
        "y": [1, 2, 4],
    }
    dataset = open_dataset(write_parquet(columns, index=[5, 3, 9]))
    assert dataset.features == ["kind=u", "kind=v", "flag=false", "flag=true", "price"]
    assert dataset.load()[0].tolist() == [[1, 0, 0, 1, 0.1], [0, 1, 1, 0, 0.2], [1, 0, 1, 0, 0.3]]
    assert dataset.target == "y"


def test_read_parquet_accepts_string_views(tmp_path):
    table = pa.table({"kind": pa.array(["u", "v", "u"], pa.string_view()), "y": [1, 2, 4]})
    pq.write_table(table, tmp_path / "views.parquet")
    assert open_dataset(tmp_path / "views.parquet").load()[0].tolist() == [[1, 0], [0, 1], [1, 0]]


def test_read_parquet_keeps_float32_only_if_every_feature_has_it(write_parquet):
    path = write_parquet({"a": np.float32([0.1, 0.2]), "b": [0.1, 0.2], "y": [1.0, 2.0]})
    assert open_dataset(path, features=["a"]).load()[0].dtype == np.float32
    assert open_dataset(path).load()[0].dtype == np.float64


def test_read_parquet_rejects_or_drops_nulls(write_parquet):
    path = write_parquet({"a": [1, None, None, 4], "y": [1, None, 3, 4], "void": [None] * 4})
    with pytest.raises(DataFileError, match="column 'a' is empty"):
        open_dataset(path).load()
    dataset = open_dataset(path, options=ReadOptions(drop_bad_rows=True))
    assert dataset.load()[1].tolist() == [1, 4]


def test_read_parquet_ignores_empty_rows(write_parquet):
    dataset = open_dataset(write_parquet({"a": [1, None, 4], "y": [2, None, 5]}))
    assert dataset.load()[1].tolist() == [2, 5]
    assert "Ignored empty rows (1): 2." in dataset.notes


@pytest.mark.parametrize(
    ("values", "message"),
    [(pd.to_datetime(["2024-01-01", "2024-01-02"]), "date"), ([[1], [2]], "has the type list")],
)
def test_read_parquet_rejects_unsupported_type_only_if_selected(write_parquet, values, message):
    path = write_parquet({"odd": values, "a": [1, 2], "y": [3, 5]})
    with pytest.raises(DataFileError, match=message):
        open_dataset(path)
    assert open_dataset(path, features=["a"]).load()[0].tolist() == [[1], [2]]


def test_read_built_in_matches_scikit_learn():
    iris = load_iris().data
    X, y = load_diabetes(return_X_y=True)
    expected = {
        "iris": iris,
        "iris-2": iris[:, [0, 2, 3]],
        "diabetes": np.column_stack([X, y]),
        "diabetes-4": np.column_stack([X[:, :4], y]),
    }
    for name, table in expected.items():
        dataset = open_dataset(name)
        assert np.array_equal(np.column_stack(dataset.load()), table)
        assert dataset.target == ("petal_width" if "iris" in name else "progression")
