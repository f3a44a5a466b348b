import tracemalloc

import numpy as np
import pytest
from scipy import sparse

from tests.data.fitting import fit_model
from tests.problems import compute_relative_error, create_regression_data


@pytest.mark.parametrize("condition", [3, 1e7])
@pytest.mark.parametrize("columns", [1, 2, 20])
def test_fit_is_accurate_for_many_rows_with_a_large_offset(columns, condition):
    X, y = create_regression_data(0, 60_000, columns, condition=condition)
    X = X + 1e3 * X.std(axis=0)
    weights = np.random.default_rng(1).integers(0, 3, len(y))
    repeated = X.repeat(weights, axis=0), y.repeat(weights)
    assert compute_relative_error(fit_model(X, y, weights), *repeated) < (
        1e-10 if condition < 10 else 1e-5
    )
    assert compute_relative_error(fit_model(np.asfortranarray(X), y), X, y) < (
        1e-10 if condition < 10 else 1e-5
    )


@pytest.mark.parametrize("rows", [20, 40_000])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_fit_is_invariant_to_extreme_scales(unit, rows):
    X, y = create_regression_data(0, rows, 3)
    np.testing.assert_allclose(
        fit_model(X * unit, y * unit).coef_, fit_model(X, y).coef_, rtol=1e-9
    )


@pytest.mark.parametrize("sparse_format", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
@pytest.mark.parametrize("duplicate_count", [0, 1], ids=["by Gram matrix", "by QR"])
def test_fit_never_densifies_all_sparse_rows(sparse_format, duplicate_count):
    rng = np.random.default_rng(0)
    X = sparse.random_array((100_000, 100), density=0.01, rng=rng, format="csc")
    X = sparse.hstack([X, X[:, :duplicate_count], 1e4 + rng.normal(size=(100_000, 1))])
    y = rng.normal(size=100_000)
    weights = rng.integers(3, size=100_000)
    tracemalloc.start()
    model = fit_model(sparse_format(X), y, weights)
    predicted = model.predict(sparse_format(X))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * np.prod(X.shape) / 3
    expected = fit_model(X.toarray(), y, weights)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-10)
    np.testing.assert_allclose(predicted, expected.predict(X.toarray()), atol=1e-9)
