import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import Ridge

from qlinreg.data import Problem
from tests.data.fitting import fit_model
from tests.problems import create_regression_data, seeds, solve_pseudoinverse


@given(seeds, st.integers(2, 8), st.floats(1e-3, 1e3), st.booleans())
def test_fit_with_alpha_and_weights_matches_scikit_learn_ridge(seed, rows, alpha, fit_intercept):
    X, y = create_regression_data(seed, rows, 5)
    weights = np.random.default_rng(seed).uniform(0.1, 3, rows)
    model = fit_model(X + 3, y, weights, alpha=alpha, fit_intercept=fit_intercept)
    reference = Ridge(alpha, fit_intercept=fit_intercept, solver="svd").fit(X + 3, y, weights)
    np.testing.assert_allclose(model.predict(X), reference.predict(X), atol=1e-9)


@pytest.mark.parametrize("alpha", [1e-30, 1e-26, 1e-20, 1e-16, 1e-12])
@pytest.mark.parametrize(("rows", "columns", "rank"), [(8, 14, None), (30, 6, 3)])
def test_fit_with_tiny_alpha_gives_the_minimum_norm(alpha, rows, columns, rank):
    X, y = create_regression_data(0, rows, columns, rank)
    X *= np.geomspace(1, 30, columns)
    np.testing.assert_allclose(
        fit_model(X, y, alpha=alpha).coef_, solve_pseudoinverse(X, y)[0], atol=1e-9
    )


@pytest.mark.parametrize("rows", [9, 20_000])
@pytest.mark.parametrize("options", [{}, {"alpha": 2.0}, {"fit_intercept": False}])
@pytest.mark.parametrize("condition", [3, 1e4])
def test_for_each_target_matches_single_target_problems(rows, options, condition):
    X, y = create_regression_data(0, rows, 12, condition=condition)
    Y = np.column_stack([y, 1e6 + y**2, np.sign(y)])
    for joint, targets in zip(Problem.for_each_target(X, Y, **options), Y.T, strict=True):
        single = Problem.from_data(X, targets, **options)
        for name in ("matrix", "target", "mean", "scale"):
            np.testing.assert_allclose(getattr(joint, name), getattr(single, name), atol=1e-10)
        factors = joint.data.for_target(joint.column).factor, single.data.factor
        np.testing.assert_allclose(*(factor.T @ factor for factor in factors), rtol=1e-7, atol=1e-7)


def test_fit_with_rcond_matches_principal_component_regression():
    X, y = create_regression_data(0, 40, 5, condition=1e4)
    norms = np.linalg.norm(X - X.mean(axis=0), axis=0)
    model = fit_model(X, y, rcond=0.03)
    assert model.rank_ < 5
    np.testing.assert_allclose(model.coef_, solve_pseudoinverse(X / norms, y, 0.03)[0] / norms)
