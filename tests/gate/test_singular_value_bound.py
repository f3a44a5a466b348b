import numpy as np
import pytest

from qlinreg import TooLargeError, predict_from_block_encoding
from tests.block_encodings import create_encoding


def predict(min_value, **options):
    encoding, _ = create_encoding(np.random.default_rng(0), [2, min_value], 2)
    options = {"singular_values": (1, 2), "random_state": 0} | options
    return predict_from_block_encoding(encoding, [1, 0], [1, 0], **options)


@pytest.mark.parametrize("shots", [None, 10_000])
@pytest.mark.parametrize("min_value", [0.05, 0.5, 0.85])
def test_singular_value_below_the_bound_raises(min_value, shots):
    with pytest.raises(ValueError, match="nonzero singular value below 1, the lower bound"):
        predict(min_value, shots=shots)


@pytest.mark.parametrize("options", [{}, {"shots": 10**12}, {"tol": 1e-11}, {"degree": 1}])
@pytest.mark.parametrize("min_value", [0, 1])
def test_null_space_and_a_value_at_the_bound_pass(min_value, options):
    assert predict(min_value, **options).resources.circuits == 3


def test_unchecked_bound_attenuates_smaller_singular_values():
    result = predict(0.001, check_bound=False)
    assert abs(result.value) < 0.6
    assert result.resources.circuits == 2


def test_filter_above_the_maximum_degree_names_the_option_that_skips_it():
    with pytest.raises(TooLargeError, match="Set check_bound=False"):
        predict(1, singular_values=(0.0007, 2))
