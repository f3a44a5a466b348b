import pytest

from qlinreg import SchuldRegressor, TooLargeError
from tests.problems import create_regression_data


def test_series_rejects_condition_number_that_needs_too_many_terms():
    with pytest.raises(TooLargeError, match="terms, and the limit is 800"):
        SchuldRegressor(evolution="lmr", inversion="moments").fit(
            *create_regression_data(0, 30, 3, condition=1e4)
        )
