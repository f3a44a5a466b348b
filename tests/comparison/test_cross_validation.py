import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, ShuffleSplit, cross_val_predict, cross_val_score

from qlinreg import AnnealingRegressor, SchuldRegressor, compare
from tests.problems import compute_relative_error, load_workload, solve_pseudoinverse

X, y = load_workload("iris-2")


def test_compare_runs_published_and_refined_methods_by_default():
    result = compare(X, y)
    assert result.summary.execution.to_dict() == {
        "pseudo-inverse": "classical",
        "gate": "circuits executed",
        "qsvt": "circuits executed",
        "annealing": "sampled",
        "gate-textbook": "outcomes computed",
        "annealing-paper": "sampled",
    }
    input_models = {"gate": "eigenvectors", "qsvt": "entries", "gate-textbook": "copies"}
    assert result.summary.given.dropna().to_dict() == input_models
    assert all(word in str(result) for word in input_models.values())
    for name, model in result.models.items():
        assert result.summary.error[name] == pytest.approx(
            compute_relative_error(model, X, y), abs=1e-14
        )
        assert result.disagreement.loc[name, "pseudo-inverse"] == pytest.approx(
            model.error_, abs=1e-14
        )
    np.testing.assert_allclose(result.weights.gate, np.hstack(solve_pseudoinverse(X, y)))


def test_compare_matches_scikit_learn_cross_validation(comparison):
    cv = KFold(3, shuffle=True, random_state=1)
    scores = cross_val_score(Ridge(50), X, y, cv=cv)
    np.testing.assert_allclose(
        comparison.folds.query("method == 'ridge' and repeat == 0").r2, scores
    )
    predictions = cross_val_predict(Ridge(50), X, y, cv=cv)
    assert comparison.summary.r2["ridge"] == pytest.approx(r2_score(y, predictions))
    last_repeat = comparison.predictions.loc[2].droplevel("fold").sort_index()
    np.testing.assert_allclose(
        last_repeat["pseudo-inverse"], cross_val_predict(LinearRegression(), X, y, cv=cv)
    )
    assert comparison.summary.error["ridge"] == pytest.approx(
        compute_relative_error(Ridge(50).fit(X, y), X, y)
    )


def test_compare_accepts_overlapping_folds_and_sample_weights():
    weights = np.arange(150) % 3
    result = compare(
        X, y, methods=["gate"], cv=ShuffleSplit(4, test_size=0.5), sample_weight=weights
    )
    assert len(result.predictions) == 300
    np.testing.assert_allclose(
        result.weights.gate[:-1], LinearRegression().fit(X, y, weights).coef_
    )


def test_compare_records_a_failure_and_runs_the_other_methods():
    methods = {"unconverged": AnnealingRegressor(max_rounds=2), "gate": SchuldRegressor()}
    result = compare(X, y, methods=methods, cv=2)
    assert "after 2 rounds" in result.summary.failure["unconverged"]
    assert result.summary.rounds["unconverged"] == 2
    assert result.summary.r2["gate"] > 0.9
    assert "unconverged failed: ConvergenceError" in str(result)
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["methods"][1]["coef"] is None
    result.report("report.html")
    assert "unconverged failed" in Path("report.html").read_text()


def test_compare_gives_the_same_results_for_streamed_data():
    streamed = compare(zip(np.split(X, 3), np.split(y, 3), strict=True))
    in_memory = compare(X, y, methods=streamed.methods)
    pd.testing.assert_frame_equal(streamed.weights, in_memory.weights)
    pd.testing.assert_frame_equal(streamed.disagreement, in_memory.disagreement, atol=1e-9)


def test_compare_accepts_sparse_rows_with_several_targets():
    Y = pd.DataFrame({"width": y, "square": 100 * y**2})
    methods = {"gate": SchuldRegressor(), "ridge": Ridge(50)}
    result = compare(sparse.coo_array(X), Y, methods=methods, cv=KFold(3), repeats=2)
    expected = LinearRegression().fit(X, Y)
    np.testing.assert_allclose(result.weights.gate["square"][:-1], expected.coef_[1])
    np.testing.assert_allclose(result.to_dict()["methods"][1]["intercept"], expected.intercept_)
    np.testing.assert_allclose(
        result.predictions.gate[1].unstack("target")[list(Y)],
        cross_val_predict(LinearRegression(), X, Y, cv=KFold(3)),
    )
    assert result.summary.r2["gate"] == pytest.approx(
        r2_score(Y, cross_val_predict(expected, X, Y, cv=3))
    )
    distances = result.disagreement["pseudo-inverse"]
    assert distances["gate"] < 1e-12 < 0.1 < distances["ridge"]
    assert "square: x1" in str(result)
    result.report("report.html")
    streamed = compare([(X, Y)], methods=["gate"])
    np.testing.assert_allclose(streamed.weights.gate, result.weights.gate)
    assert streamed.disagreement.loc["gate", "pseudo-inverse"] < 1e-12


def test_compare_is_reproducible_with_the_same_seed():
    first, same_seed, other_seed = (
        compare(X, y, methods=["annealing"], cv=2, random_state=seed).predictions
        for seed in (5, 5, 6)
    )
    assert first.equals(same_seed)
    assert not first.equals(other_seed)
