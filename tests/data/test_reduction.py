import tracemalloc

import numpy as np
import pytest

from qlinreg import TooLargeError
from qlinreg.data import reduce_rows
from tests.data.fitting import fit_model


def test_reduce_rows_does_not_copy_the_rows():
    X = np.random.default_rng(0).random((2**19, 8))
    y = X.sum(axis=1)
    tracemalloc.start()
    reduce_rows(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < X.nbytes / 4


def test_fit_rejects_a_rank_above_the_limit_before_reducing():
    with pytest.raises(TooLargeError, match="8,192"):
        fit_model(np.broadcast_to(1.0, (9000, 9000)), np.ones(9000))
