import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

from qlinreg.data import Problem
from tests.data.fitting import fit_model
from tests.problems import create_regression_data, seeds, solve_pseudoinverse


@given(seeds, st.integers(2, 12), st.integers(1, 12), st.integers(1, 12))
def test_fit_minimises_the_norm_in_the_original_units(seed, rows, columns, rank):
    X, y = create_regression_data(seed, rows, columns, min(rank, rows, columns))
    X = X * np.geomspace(1, 100, columns)
    coef, intercept = solve_pseudoinverse(X, y)
    model = fit_model(X, y)
    np.testing.assert_allclose([*model.coef_, model.intercept_], [*coef, intercept], atol=1e-8)


def test_rank_excludes_rounding_error():
    assert Problem.from_data([[1000.1, 20.3], [1000.2, 20.7]], [1, 2]).rank == 1
    X, y = create_regression_data(0, 50, 6, rank=3)
    assert Problem.from_data((X + 5).astype("float32"), y).rank == 3
    mixed = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "sum": (X[:, 0] + X[:, 1]).astype("float32")})
    assert Problem.from_data(mixed, y).rank == 2


def test_fit_gives_constant_columns_zero_weight():
    X, y = create_regression_data(0, 30, 2)
    nearly_constant = np.where(np.arange(30) % 2, 0.1 + 0.2, 0.3)
    model = fit_model(np.column_stack([np.full(30, 7.7), X, nearly_constant]), y)
    np.testing.assert_allclose(model.coef_, [0, *solve_pseudoinverse(X, y)[0], 0], atol=1e-12)


@pytest.mark.parametrize(
    "coarse",
    [
        np.float16(2019 + np.arange(60) % 5),
        np.float32(2**30 + 128 * (np.arange(60) % 4)),
        np.float16(1024 + (np.arange(60) == 7)),
    ],
)
@pytest.mark.parametrize("correlation", [0, 3])
def test_fit_keeps_a_varying_column_of_low_precision(coarse, correlation):
    steps = (coarse - coarse.min()) / np.ptp(coarse).astype(float)
    other = correlation * steps + np.random.default_rng(0).normal(size=60) / 3
    frame = pd.DataFrame({"coarse": coarse, "other": other})
    expected = [5 / float(np.ptp(coarse)), -1]
    np.testing.assert_allclose(fit_model(frame, 5 * steps - other).coef_, expected, rtol=1e-9)
    np.testing.assert_allclose(fit_model(coarse[:, None], 5 * steps).coef_, expected[:1], rtol=1e-9)


def test_minimum_norm_separates_a_tiny_column_from_large_duplicates():
    a, b = np.random.default_rng(0).normal(size=(2, 100))
    model = fit_model(np.column_stack([1e12 * a, 2e12 * a, 1e-6 * b]), a + b)
    np.testing.assert_allclose(model.coef_, [2e-13, 4e-13, 1e6], rtol=1e-9)


def test_minimum_norm_preserves_wide_polynomial_predictions():
    rng = np.random.default_rng(0)
    raw = rng.normal(size=(12, 4)) * [1, 30, 1e3, 1e5] + [100, 1950, 1e4, 4e5]
    X = PolynomialFeatures(3, include_bias=False).fit_transform(raw)
    y = rng.normal(size=12)
    np.testing.assert_allclose(fit_model(X, y).predict(X), y, atol=1e-7)


@given(seeds)
def test_minimum_norm_does_not_amplify_rounding_when_ill_conditioned(seed):
    X, y = create_regression_data(seed, 3, 15, condition=1e6)
    X += np.geomspace(1, 1e6, 15)
    condition = np.linalg.cond(X / np.linalg.norm(X, axis=0))
    assert fit_model(X, y, fit_intercept=False).error_ < 1e-14 * condition
