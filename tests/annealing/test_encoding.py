import dimod
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qlinreg import AnnealingRegressor, decode_weights, regression_bqm


@given(st.permutations(range(4)))
def test_decode_weights_indexes_reads_by_label(column_order):
    spins = np.array([[-1, 1, 1, 1]])[:, column_order]
    samples = dimod.SampleSet.from_samples((spins, column_order), "SPIN", 0, sort_labels=False)
    assert decode_weights(samples, [0.25, 0.5]).tolist() == [[0.5, 0.75]]
    with pytest.raises(ValueError, match="3 bits per weight"):
        decode_weights(samples, [1, 2, 4])


@pytest.mark.parametrize("precision", [[], [[1, 2]], [1, np.nan], [0, 1], ["a"], 4])
def test_check_precision_rejects_invalid_vector(precision):
    with pytest.raises(ValueError, match="precision"):
        regression_bqm([[1], [2]], [1, 2], precision)
    with pytest.raises(ValueError, match="precision"):
        AnnealingRegressor(precision=precision).fit([[1], [2]], [1, 2])
