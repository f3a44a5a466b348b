"""An estimator that overwrites its input changes no other result, and not the caller's data."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

from qlinreg import SchuldRegressor, compare, sweep
from qlinreg.data.arrays import densify_rows
from tests.problems import create_regression_data

X, y = create_regression_data(0, 40, 2)
X = 5 * X + 10


class OverwritingRegressor(LinearRegression):
    def fit(self, X, y, sample_weight=None):
        super().fit(X, y, sample_weight)
        y[:] = 0
        sample_weight[::2] = 0
        return self


def make_methods(copy):
    gate = SchuldRegressor(backend="spectral", clock_qubits=5, rounds=3)
    return {
        "ridge": Ridge(copy_X=copy),
        "scaled ridge": make_pipeline(MaxAbsScaler(copy=copy), Ridge()),
        "scaled gate": make_pipeline(MaxAbsScaler(copy=copy), gate),
        "overwriting": LinearRegression() if copy else OverwritingRegressor(),
        "last": LinearRegression(),
    }


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize("cv", [None, 2])
def test_compare_isolates_in_place_estimators(container, cv):
    rows = container(X.copy())
    targets = y.copy()
    weights = 1.0 + np.arange(40) % 3
    expected = compare(rows, targets, methods=make_methods(True), cv=cv, sample_weight=weights)
    result = compare(rows, targets, methods=make_methods(False), cv=cv, sample_weight=weights)
    np.testing.assert_array_equal(densify_rows(rows), X)
    np.testing.assert_array_equal(targets, y)
    np.testing.assert_array_equal(weights, 1 + np.arange(40) % 3)
    pd.testing.assert_frame_equal(result.predictions, expected.predictions)
    for table in ("summary", "rounds"):
        columns = ["error", "r2", "rmse"]
        pd.testing.assert_frame_equal(
            getattr(result, table)[columns], getattr(expected, table)[columns]
        )


def test_sweep_isolates_in_place_estimators():
    result = sweep(X.copy(), y, "alpha", [1, 2], estimator=Ridge(copy_X=False), cv=2)
    expected = sweep(X.copy(), y, "alpha", [1, 2], estimator=Ridge(copy_X=True), cv=2)
    np.testing.assert_allclose(result[["error", "rmse"]], expected[["error", "rmse"]])


def test_compare_does_not_copy_a_memory_map_for_qlinreg_regressors():
    np.save("X.npy", np.random.default_rng(0).normal(size=(200_000, 40)))
    rows = np.load("X.npy", mmap_mode="r")
    tracemalloc.start()
    compare(rows, rows[:, 0].copy(), methods=[])
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < rows.nbytes / 2
