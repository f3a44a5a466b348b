"""Held-out scores are those of all the folds' predictions together."""

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, root_mean_squared_error
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, TimeSeriesSplit

from qlinreg import SchuldRegressor, compare, plots, sweep
from tests.problems import load_workload

X, y = (part[:40] for part in load_workload("diabetes-4"))
UNEQUAL_FOLDS = [(np.arange(3, 40), np.arange(3)), (np.arange(20), np.arange(20, 40))]


def compute_pooled_scores(fit_and_predict, splits, targets=y, sample_weight=None):
    predictions = np.concatenate([fit_and_predict(train, test) for train, test in splits])
    rows = np.concatenate([test for _, test in splits])
    weights = None if sample_weight is None else sample_weight[rows]
    return [
        metric(targets[rows], predictions, sample_weight=weights)
        for metric in (r2_score, root_mean_squared_error)
    ]


def test_compare_leave_one_out_reports_rmse_and_r2():
    X, y = load_workload("diabetes-4")
    design = np.column_stack([X, np.ones(len(X))])
    hat_matrix = design @ np.linalg.pinv(design)
    residuals = (y - hat_matrix @ y) / (1 - hat_matrix.diagonal())
    scores = compare(X, y, methods=[], cv=LeaveOneOut()).summary.loc["pseudo-inverse"]
    assert scores.rmse == pytest.approx(np.sqrt(np.mean(residuals**2)))
    assert scores.r2 == pytest.approx(1 - np.mean(residuals**2) / y.var())


@pytest.mark.parametrize("cv", [KFold(8), ShuffleSplit(3, random_state=0), TimeSeriesSplit(3)])
@pytest.mark.parametrize("targets", [y, y + 1e9, np.column_stack([y, y**2, np.ones(40)])])
def test_compare_pools_weighted_residuals(cv, targets):
    weights = np.where(np.arange(40) < 35, 1 + np.arange(40) % 3, 0)  # KFold's last fold has none

    def fit_and_predict(train, test):
        return LinearRegression().fit(X[train], targets[train], weights[train]).predict(X[test])

    expected = compute_pooled_scores(fit_and_predict, list(cv.split(X)), targets, weights)
    methods = {"linear": LinearRegression()}
    summary = compare(X, targets, methods=methods, cv=cv, sample_weight=weights).summary
    np.testing.assert_allclose(summary.loc["linear", ["r2", "rmse"]].astype(float), expected)


def test_scores_by_round_are_pooled_in_compare_sweep_and_plots():
    gate = SchuldRegressor(backend="spectral", clock_qubits=5, rounds=3)

    def compute_round_scores(index):
        def fit_and_predict(train, test):
            record = gate.fit(X[train], y[train]).history_[index]
            return X[test] @ record.coef + record.intercept

        return compute_pooled_scores(fit_and_predict, UNEQUAL_FOLDS)

    expected = np.array([compute_round_scores(index) for index in range(3)])
    result = compare(X, y, methods={"gate": gate}, cv=UNEQUAL_FOLDS)
    np.testing.assert_allclose(result.held_out[["r2", "rmse"]], expected)
    curve = plots.plot_held_out(result, Figure().subplots(), cost="round").lines[0]
    excesses = expected[:, 1] - result.summary.rmse["pseudo-inverse"]
    np.testing.assert_allclose(curve.get_ydata(), np.abs(excesses), atol=1e-11)

    frame = sweep(X, y, "clock_qubits", [5], estimator=gate, cv=UNEQUAL_FOLDS)
    np.testing.assert_allclose(frame[["r2", "rmse"]], expected[-1:])
    np.testing.assert_allclose([[row["r2"], row["rmse"]] for row in frame.held_out[0]], expected)


def test_compare_reports_no_score_after_a_failed_fold():
    splits = [*UNEQUAL_FOLDS, (np.arange(0), np.arange(3))]
    summary = compare(X, y, methods=[], cv=splits).summary
    assert summary[["r2", "rmse"]].isna().all(axis=None)
    assert summary.failure.notna().all()
