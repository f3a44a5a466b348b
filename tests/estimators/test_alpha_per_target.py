"""``alpha`` with one penalty per target, against scikit-learn and against separate fits."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from dimod import ExactSolver, TrackingComposite
from matplotlib.figure import Figure
from sklearn.datasets import load_iris
from sklearn.linear_model import Ridge, RidgeClassifier

from qlinreg import (
    AnnealingRegressor,
    PseudoinverseRegressor,
    QSVTRegressor,
    SchuldClassifier,
    SchuldRegressor,
    TooLargeError,
    compare,
    plots,
    sweep,
)
from qlinreg.comparison import named_methods
from qlinreg.data import Problem
from tests.problems import create_regression_data

X, y = create_regression_data(0, 16, 3)
Y = np.column_stack([y, X @ [1, -2, 3] + 1, y**2])
ALPHAS = np.array([0.01, 5.0, 0.01])
# Its rank is 2 with alpha=0, and 3 with a penalty.
COLLINEAR = np.column_stack([X[:, :2], X[:, 0] + X[:, 1]])
REGRESSORS = {
    "pseudo-inverse": PseudoinverseRegressor,
    "gate": SchuldRegressor,
    "gate in one round": partial(SchuldRegressor, rounds=1),
    "gate on raw rows": partial(SchuldRegressor, rounds=1, reduce_rows=False, backend="spectral"),
    "qsvt in one round": partial(QSVTRegressor, rounds=1),
    "annealing": partial(AnnealingRegressor, random_state=0),
}
every_regressor = pytest.mark.parametrize("regressor", REGRESSORS.values(), ids=REGRESSORS)


@every_regressor
def test_fit_matches_ridge(regressor):
    weights = 1.0 + np.arange(16) % 3
    model = regressor(alpha=ALPHAS).fit(X, Y, weights)
    expected = Ridge(ALPHAS).fit(X, Y, weights)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-8)
    np.testing.assert_allclose(model.intercept_, expected.intercept_, atol=1e-8)


@every_regressor
@pytest.mark.parametrize("rows", [COLLINEAR, np.ones((16, 2))], ids=["collinear", "constant"])
@pytest.mark.parametrize("alphas", [[0, 1, 0], [1, 0, 2]])
def test_fit_handles_targets_of_different_rank(regressor, rows, alphas):
    expected = [
        PseudoinverseRegressor(alpha=alpha).fit(rows, target).coef_
        for alpha, target in zip(alphas, Y.T, strict=True)
    ]
    np.testing.assert_allclose(regressor(alpha=alphas).fit(rows, Y).coef_, expected, atol=1e-8)


@pytest.mark.parametrize("regressor", [SchuldRegressor, QSVTRegressor])
def test_gate_targets_get_the_plan_and_cost_of_separate_fits(regressor):
    options = {"backend": "spectral", "shots": "auto", "rounds": 1, "tol": 0.05}
    separate = [
        regressor(alpha=alpha, random_state=index, **options).fit(X, Y[:, index])
        for index, alpha in enumerate(ALPHAS)
    ]
    model = regressor(alpha=ALPHAS, random_state=0, **options).fit(X, Y)
    assert [estimator.alpha for estimator in model.estimators_] == list(ALPHAS)
    target_resources = [estimator.resources() for estimator in model.estimators_]
    assert target_resources[0].shots != target_resources[1].shots
    assert target_resources[1].shots == separate[1].resources().shots
    assert target_resources[1].two_qubit_gates == separate[1].resources().two_qubit_gates
    np.testing.assert_allclose(model.coef_[1], separate[1].coef_)
    assert model.resources(X, Y).total_shots == sum(
        resources.total_shots for resources in target_resources
    )

    estimate = model.estimate(X[:2])
    np.testing.assert_allclose(estimate.value[:, 1], separate[1].estimate(X[:2]).value)
    assert estimate.shots == max(resources.shots for resources in target_resources)


def test_annealing_resources_add_up_over_model_sizes():
    regressor = partial(
        AnnealingRegressor, sampler="chimera", bits_per_weight=2, rounds=2, random_state=0
    )
    small, large = (regressor(alpha=alpha).resources(COLLINEAR, y) for alpha in (0, 1))
    model = regressor(alpha=[0, 1, 0])
    assert (small.variables, large.variables) == (4, 6)
    for resources in (model.resources(COLLINEAR, Y), model.fit(COLLINEAR, Y).resources()):
        assert (resources.variables, resources.physical_qubits) == (6, large.physical_qubits)
        assert resources.calls == 6
        expected_seconds = 2 * small.device_seconds + large.device_seconds
        assert resources.device_seconds == pytest.approx(expected_seconds, rel=0.01)


def test_annealing_rejects_the_largest_model_before_any_call():
    sampler = TrackingComposite(ExactSolver())
    with pytest.raises(TooLargeError, match="24 variables"):
        AnnealingRegressor(sampler=sampler, alpha=[0, 1, 0]).fit(np.tile(X, 4), Y)
    assert not sampler.inputs


def test_single_qubo_uses_each_targets_alpha():
    regressor = partial(AnnealingRegressor, sampler=ExactSolver(), precision=[-4, 1, 2])
    targets = np.column_stack([Y[:, 1], Y[:, 1]])
    expected = [regressor(alpha=alpha).fit(X, Y[:, 1]).coef_ for alpha in (0, 5)]
    assert not np.array_equal(*expected)
    np.testing.assert_array_equal(regressor(alpha=[0, 5]).fit(X, targets).coef_, expected)


@pytest.mark.parametrize(
    "regressor", [partial(SchuldRegressor, shots=1000, backend="aer"), AnnealingRegressor]
)
@pytest.mark.parametrize("alpha", [[0.5], [0.5, 0.5, 0.5]])
def test_equal_alphas_replay_the_scalar_run(regressor, alpha):
    options = {"rounds": 1, "random_state": 0, "run_dir": "runs"}
    scalar = regressor(alpha=0.5, **options).fit(X, Y)
    model = regressor(alpha=alpha, **options).fit(X, Y)
    assert model.resources().replayed == 3
    np.testing.assert_array_equal(model.coef_, scalar.coef_)


def test_classifier_matches_ridge_classifier():
    rows, labels = load_iris(return_X_y=True)
    rows = np.column_stack([rows[:, 2:], rows[:, 2]])
    alphas = np.array([0.0, 300.0, 10.0])
    model = SchuldClassifier(alpha=alphas, backend="spectral", random_state=0).fit(rows, labels)
    expected = RidgeClassifier(alphas + 1e-7).fit(rows, labels)
    np.testing.assert_allclose(
        model.decision_function(rows), expected.decision_function(rows), atol=1e-6
    )
    assert len(model.resources(rows, labels)) == 3
    estimate = model.estimate(rows, shots=300)
    agreement = np.mean(estimate.labels == model.predict(rows))
    assert estimate.confidence.mean() == pytest.approx(agreement, abs=0.08)


def test_compare_and_sweep_accept_alpha_per_target():
    result = compare(X, Y, methods=named_methods(["gate", "annealing"], alpha=ALPHAS), cv=2)
    for method in result.to_dict()["methods"]:
        np.testing.assert_allclose(method["coef"], Ridge(ALPHAS).fit(X, Y).coef_, atol=1e-8)
    frame = sweep(X, Y, "alpha", [ALPHAS, 2 * ALPHAS], estimator=PseudoinverseRegressor(), cv=2)
    assert frame.rmse[0] == pytest.approx(result.summary.rmse["gate"])
    line = plots.plot_sweep(frame, Figure().subplots(), column="rmse").lines[0]
    np.testing.assert_allclose(line.get_ydata(), frame.rmse)


@pytest.mark.parametrize(
    ("alpha", "message"),
    [
        ([1, 2], r"shape \(2,\).*3 target"),
        ([], r"shape \(0,\)"),
        ([[1, 2, 3]], r"shape \(1, 3\)"),
        ([1, -2, 3], r"alpha\[1\] must be a number"),
        ([1, 2, np.nan], r"alpha\[2\] must be a number"),
        ([1, "2", 3], r"alpha\[1\] must be a number"),
        ([1, [2], 3], r"alpha\[1\] must be a number"),
        (None, "alpha must be a number"),
        (pd.Series([1, 2, 3], list("bac")), "same labels in a different order"),
    ],
)
def test_fit_rejects_invalid_alpha(alpha, message):
    with pytest.raises(ValueError, match=message):
        PseudoinverseRegressor(alpha=alpha).fit(X, pd.DataFrame(Y, columns=list("abc")))


def test_classifier_rejects_alpha_labelled_in_another_order():
    alpha = pd.Series([1, 2, 3], list("bac"))
    with pytest.raises(ValueError, match="same labels in a different order"):
        SchuldClassifier(alpha=alpha).fit(X, np.resize(list("abc"), 16))


def test_scalar_alpha_keeps_its_numpy_type():
    problem = Problem.from_data(X, y, alpha=np.float32(0.1))
    assert type(problem.alpha) is np.float32
