import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qlinreg import TooLargeError, decode_weights, regression_bqm
from tests.problems import create_regression_data, seeds

precisions = st.lists(st.sampled_from([-2, -1, -0.5, 0.25, 0.5, 1, 4]), min_size=1, max_size=3)


@given(seeds, st.integers(1, 6), st.integers(1, 3), precisions, st.booleans(), st.floats(0, 2))
def test_regression_bqm_energy_equals_penalised_squared_error(
    seed, row_count, feature_count, precision, fit_intercept, alpha
):
    X, y = create_regression_data(seed, row_count, feature_count)
    X = X + 3
    sample_weight = np.random.default_rng(seed).uniform(0.5, 2, row_count)
    bqm = regression_bqm(
        X, y, precision, sample_weight=sample_weight, alpha=alpha, fit_intercept=fit_intercept
    )
    samples = dimod.ExactSolver().sample(bqm)
    weights = decode_weights(samples, precision)
    design_matrix = np.column_stack([X, np.ones(row_count)]) if fit_intercept else X
    squared_errors = (weights @ design_matrix.T - y) ** 2 @ sample_weight
    penalties = alpha * np.sum(weights[:, :feature_count] ** 2, axis=1)
    np.testing.assert_allclose(samples.record.energy, squared_errors + penalties, atol=1e-9)


def test_regression_bqm_matches_date_and_potok_equation_7():
    X, y = create_regression_data(0, 5, 2)
    bit_matrix = np.column_stack([X, np.ones(5)]) @ np.kron(np.eye(3), [-1, 0.5])
    expected = dimod.BQM(bit_matrix.T @ bit_matrix - 2 * np.diag(y @ bit_matrix), "BINARY")
    expected.offset = y @ y
    assert regression_bqm(X, y, [-1, 0.5]).is_almost_equal(expected, places=12)


def test_regression_bqm_rejects_too_many_variables():
    with pytest.raises(TooLargeError, match="5,005 variables"):
        regression_bqm(np.eye(2, 1000), [1, 2], [1, 2, 4, 8, 16])
