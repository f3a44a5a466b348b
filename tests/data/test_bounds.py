"""Bounded weights, from the annealer and from the classical reference, against SciPy."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import lsq_linear, nnls
from sklearn.datasets import load_diabetes, make_sparse_uncorrelated
from sklearn.linear_model import LinearRegression
from sklearn.utils.estimator_checks import check_estimator

from qlinreg import AnnealingRegressor, PseudoinverseRegressor
from qlinreg.data import Problem
from qlinreg.data.bounds import BoundedProblem, Bounds
from tests.problems import create_regression_data, seeds

every_regressor = pytest.mark.parametrize(
    "regressor",
    [PseudoinverseRegressor, partial(AnnealingRegressor, random_state=0)],
    ids=["classical", "annealing"],
)


def draw_bounds(rng, feature_count):
    lower = rng.choice([-np.inf, -0.5, 0, 0.2], feature_count)
    return lower, np.maximum(rng.choice([np.inf, 0.3, 1], feature_count), lower + 0.1)


@every_regressor
@given(seed=seeds, feature_count=st.integers(1, 8), condition=st.sampled_from([1, 30, 1000]))
def test_positive_weights_match_nnls(regressor, seed, feature_count, condition):
    X, y = create_regression_data(seed, 20, feature_count, condition=condition)
    model = regressor(positive=True, fit_intercept=False).fit(X, y)
    expected = nnls(X, y)[0]
    np.testing.assert_allclose(model.coef_, expected, rtol=1e-8, atol=1e-8)
    np.testing.assert_array_equal(model.coef_ == 0, expected == 0)
    assert model.error_ < 1e-10


@every_regressor
@given(seed=seeds, feature_count=st.integers(1, 8), alpha=st.sampled_from([0, 1e-9, 0.3]))
def test_bounded_weights_match_lsq_linear_with_ridge_weights_and_targets(
    regressor, seed, feature_count, alpha
):
    rng = np.random.default_rng(seed)
    X, y = create_regression_data(seed, 20, feature_count)
    X = X * np.geomspace(0.1, 10, feature_count) + 1
    Y = np.column_stack([y, -y, np.ones_like(y)])
    sample_weight = rng.uniform(0.5, 2, len(y))
    lower, upper = draw_bounds(rng, feature_count)
    model = regressor(bounds=(lower, upper), alpha=alpha).fit(X, Y, sample_weight)
    rows = np.sqrt(sample_weight)[:, None] * np.column_stack([X, np.ones_like(y)])
    matrix = np.vstack([rows, np.sqrt(alpha) * np.eye(feature_count, feature_count + 1)])
    for target, coef, intercept in zip(Y.T, model.coef_, model.intercept_, strict=True):
        padded_target = np.append(np.sqrt(sample_weight) * target, np.zeros(feature_count))
        limits = (np.append(lower, -np.inf), np.append(upper, np.inf))
        expected = lsq_linear(matrix, padded_target, limits, method="bvls", tol=1e-15).x
        np.testing.assert_allclose(np.append(coef, intercept), expected, atol=1e-8)
        assert np.all((lower <= coef) & (coef <= upper))


@every_regressor
@given(seed=seeds, feature_count=st.integers(2, 8))
def test_dependent_features_get_the_bounded_weights_of_minimum_norm(regressor, seed, feature_count):
    X, y = create_regression_data(seed, 12, feature_count, rank=feature_count // 2)
    bounds = draw_bounds(np.random.default_rng(seed), feature_count)
    model = regressor(bounds=bounds, fit_intercept=False).fit(X, y)
    # A vanishing ridge penalty selects the optimum of minimum norm.
    matrix = np.vstack([X, 1e-5 * np.eye(feature_count)])
    target = np.append(y, np.zeros(feature_count))
    expected = lsq_linear(matrix, target, bounds, method="bvls", tol=1e-18, max_iter=100).x
    np.testing.assert_allclose(model.coef_, expected, atol=1e-4)


@given(seed=seeds)
@pytest.mark.filterwarnings("error")
def test_wide_badly_scaled_data_gets_the_same_weights_from_both_solvers(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8, 20)) * 10 ** rng.uniform(-6, 6, 20)
    y = rng.normal(size=8)
    expected = PseudoinverseRegressor(positive=True).fit(X, y)
    model = AnnealingRegressor(positive=True, random_state=0).fit(X, y)
    assert np.linalg.norm(model.coef_ - expected.coef_) < 1e-8 * np.linalg.norm(expected.coef_)
    np.testing.assert_allclose(model.predict(X), expected.predict(X), atol=1e-9)


@every_regressor
@pytest.mark.parametrize("fit_intercept", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_negligible_ridge_on_wide_data_gives_the_weights_of_minimum_norm(
    regressor, seed, fit_intercept
):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(4, 12)) * 1e6
    y = rng.normal(size=4)
    options = {"positive": True, "fit_intercept": fit_intercept}
    expected = PseudoinverseRegressor(**options).fit(X, y).coef_
    model = regressor(alpha=1e-8, **options).fit(X, y)
    np.testing.assert_allclose(model.coef_, expected, atol=1e-8 * expected.max())


@every_regressor
def test_positive_fit_matches_scikit_learn(regressor):
    X, y = make_sparse_uncorrelated(random_state=0)
    expected = LinearRegression(positive=True).fit(X, y)
    model = regressor(positive=True).fit(X, y)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-10)
    assert model.intercept_ == pytest.approx(expected.intercept_)


@every_regressor
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_positive_regressor_passes_the_estimator_checks(regressor):
    results = check_estimator(regressor(positive=True))
    assert "check_sample_weight_equivalence_on_dense_data" in {r["check_name"] for r in results}


@every_regressor
def test_equal_bounds_fix_a_weight_and_none_is_no_bound(regressor):
    X, y = create_regression_data(0, 20, 3)
    model = regressor(bounds=([None, 0.7, None], [None, 0.7, np.inf])).fit(X, y)
    expected = LinearRegression().fit(X[:, [0, 2]], y - 0.7 * X[:, 1]).coef_
    assert model.coef_[1] == 0.7
    np.testing.assert_allclose(model.coef_[[0, 2]], expected)


@every_regressor
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bounds": 1}, r"bounds must be a pair"),
        ({"bounds": ([0, 0, 0], 1)}, r"lower bounds have shape \(3,\), but X has 2"),
        ({"bounds": (0, [1, np.nan])}, "upper bounds must be numbers"),
        ({"bounds": ("a", None)}, "lower bounds must be numbers"),
        ({"bounds": ([0, 2], 1)}, "no weight for feature 'b': its lower bound is 2"),
        ({"bounds": (None, -1), "positive": True}, "with positive=True allow no weight"),
        ({"bounds": (pd.Series({"b": 0, "a": 1}), None)}, "different order"),
        ({"positive": "yes"}, "positive must be True or False"),
        ({"positive": True, "rcond": 0.1}, "rcond cannot be combined"),
    ],
)
def test_invalid_bounds_are_rejected_with_the_cause(regressor, options, message):
    X, y = create_regression_data(0, 9, 2)
    with pytest.raises(ValueError, match=message):
        regressor(**options).fit(pd.DataFrame(X, columns=["a", "b"]), y)


@given(seed=seeds, feature_count=st.integers(1, 8))
def test_max_error_bounds_the_distance_from_the_optimum(seed, feature_count):
    rng = np.random.default_rng(seed)
    problem = Problem.from_data(*create_regression_data(seed, 20, feature_count, condition=100))
    bounded = BoundedProblem(problem, Bounds(*draw_bounds(rng, feature_count)))
    weights = bounded.clip_weights(rng.normal(size=feature_count))
    distance = np.linalg.norm(problem.matrix @ (weights - bounded.reference_weights))
    norm = np.linalg.norm(problem.matrix @ weights) or np.linalg.norm(problem.target)
    assert distance / norm <= bounded.compute_max_error(weights) + 1e-12


def test_annealed_weights_do_not_depend_on_the_classical_reference(monkeypatch):
    X, y = load_diabetes(return_X_y=True)
    model = AnnealingRegressor(positive=True, bits_per_weight=8, tol=1e-10, random_state=0)
    expected = model.fit(X, y).coef_
    assert model.n_iter_ <= 10
    monkeypatch.setattr(BoundedProblem, "reference_weights", np.ones(10))
    np.testing.assert_array_equal(model.fit(X, y).coef_, expected)
    assert model.error_ > 0.5


def test_every_round_is_feasible_and_its_qubo_has_only_the_movable_weights():
    X, y = load_diabetes(return_X_y=True)
    model = AnnealingRegressor(bounds=(0, 500), random_state=0).fit(X, y)
    assert all(np.all((record.coef >= 0) & (record.coef <= 500)) for record in model.history_)
    free_count = np.count_nonzero((model.coef_ > 0) & (model.coef_ < 500))
    assert model.history_[-1].cost["variables"] == 2 * free_count < 12
    one_round = model.set_params(rounds=1).fit(X, y)
    assert one_round.error_ == pytest.approx(one_round.raw_error_)
    assert one_round.error_ < 0.8
