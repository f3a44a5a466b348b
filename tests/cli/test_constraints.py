import io
import json
from math import inf

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from qlinreg.cli.constraints import ConstraintOptions
from tests.problems import load_workload

FEATURES = ["Age", "soil=clay", "a,b"]


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (["-1:2"], ([-1] * 3, [2] * 3)),
        (["age=0:", "soil=clay=:5"], ([0, -inf, -inf], [inf, 5, inf])),
        (['"a,b=1:1", 0:'], ([0, 0, 1], [inf, inf, 1])),
    ],
)
def test_bounds_apply_by_name_or_to_all_other_features(values, expected):
    assert ConstraintOptions(bounds=values).to_parameters(FEATURES) == {"bounds": expected}


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("0,1", "LOWER:UPPER"),
        ("2:1", "LOWER <= UPPER"),
        ("nan:1", "LOWER:UPPER"),
        ("height=0:1", "unknown feature 'height'"),
        ("age=0:,Age=:1", "two intervals for 'Age'"),
    ],
)
def test_invalid_bounds_raise(value, message):
    with pytest.raises(ValueError, match=message):
        ConstraintOptions(bounds=[value]).to_parameters(FEATURES)


def test_compare_runs_only_the_methods_that_accept_constraints(run_cli):
    methods = json.loads(run_cli("compare diabetes-4 --bounds -1:1 --json").out)["methods"]
    assert [method["name"] for method in methods] == ["pseudo-inverse", "annealing"]
    assert np.abs(methods[1]["coef"]).max() == pytest.approx(1)
    np.testing.assert_allclose(methods[1]["coef"], methods[0]["coef"], atol=1e-7)


def test_predict_with_positive_weights_matches_scikit_learn(run_cli):
    X, y = load_workload("diabetes-4")
    output = run_cli("predict diabetes-4 diabetes-4 --method annealing --positive").out
    expected = LinearRegression(positive=True).fit(X, y).predict(X)
    assert not np.allclose(expected, LinearRegression().fit(X, y).predict(X))
    np.testing.assert_allclose(pd.read_csv(io.StringIO(output)).prediction, expected, rtol=1e-7)
