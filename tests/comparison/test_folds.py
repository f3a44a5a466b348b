import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

from qlinreg import SchuldRegressor, compare
from qlinreg.comparison.folds import ComparisonData
from tests.problems import load_workload

X, y = load_workload("iris-2")


@pytest.mark.parametrize("cv", [3, LeaveOneGroupOut()])
def test_compare_does_not_split_a_group_across_folds(cv):
    groups = np.arange(150) % 5
    index = compare(X, y, methods=[], cv=cv, groups=groups).predictions.index.to_frame(index=False)
    assert index.groupby(groups[index.row]).fold.nunique().max() == 1


def test_create_splits_equals_shuffled_k_fold():
    data = ComparisonData(np.zeros((23, 1)), np.zeros(23))
    expected = list(KFold(4, shuffle=True, random_state=7).split(data.X))
    np.testing.assert_equal(data.create_splits(4, None, 7), expected)


def test_compare_rejects_nan_unless_a_method_is_a_pipeline():
    X_with_nan = np.where(np.arange(150)[:, None] == 3, np.nan, X)
    with pytest.raises(ValueError, match="NaN in row 3"):
        compare(X_with_nan, y)
    result = compare(
        X_with_nan, y, methods={"imputed": make_pipeline(SimpleImputer(), SchuldRegressor())}, cv=2
    )
    assert result.summary.r2["imputed"] > 0.8
    assert "imputed" in str(result)


def test_compare_encodes_categorical_columns_except_for_pipelines():
    kind = np.array(["b", "a", "c"]).repeat(50)
    size = np.arange(150) % 2
    frame = pd.DataFrame({"kind": kind, "x": X[:, 0], "size": pd.Categorical(size)})
    encoder = make_column_transformer((OneHotEncoder(), ["kind", "size"]), remainder="passthrough")
    methods = {"gate": SchuldRegressor(), "pipeline": make_pipeline(encoder, LinearRegression())}
    result = compare(frame, 2 * X[:, 0] + 3 * (kind == "c") + 4 * size, methods=methods, cv=2)
    expected = {"kind=a": -1, "kind=b": -1, "kind=c": 2, "x": 2, "size=0": -2, "size=1": 2}
    assert result.weights.gate[:-1].to_dict() == pytest.approx(expected)
    np.testing.assert_allclose(result.summary.r2, 1)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["a", "b", None, "a"], "missing values"),
        (["1", "2", "n/a", "2"], "mixes numbers with text such as 'n/a'"),
        (list("abcd"), "identifier"),
    ],
)
def test_compare_names_an_invalid_text_column(values, cause):
    with pytest.raises(ValueError, match=f"Column 'c' .*{cause}"):
        compare(pd.DataFrame({"c": values, "x": [1, 2, 3, 5]}), [1, 2, 3, 4])
