"""An eigenvalue above the stated bound is detected from circuit outcomes."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import unitary_group

from qlinreg import predict_from_states
from qlinreg.circuits import DataState, data_state, prepare_state
from tests.problems import seeds

# Its eigenvalues are 0.913 and 0.087.
DATA = DataState(prepare_state([np.cos(0.3), 0, 0, np.sin(0.3)]), features=1)
OPTIONS = [
    {},
    {"evolution": "walk", "inversion": "measured"},
    {"evolution": "exact"},
    {"shots": 2000, "random_state": 0},
    {"backend": "fake_kingston", "copies": 2, "random_state": 0},
]


@pytest.mark.parametrize("options", OPTIONS)
def test_bound_below_largest_eigenvalue_is_rejected(options):
    with pytest.raises(ValueError, match=r"an eigenvalue above 0\.7, the upper bound"):
        predict_from_states(DATA, [1, 0], [1, 0], eigenvalues=(0.08, 0.7), **options)


@pytest.mark.parametrize("options", OPTIONS)
def test_tight_bound_is_accepted(options):
    result = predict_from_states(DATA, [1, 0], [1, 0], eigenvalues=(0.08, 0.913), **options)
    assert abs(result.value - 1 / np.cos(0.3)) <= result.ideal_bias + 4 * result.stderr


@settings(max_examples=12)
@given(seeds, st.sampled_from([1.0, 0.999, 0.995, 0.99, 0.98, 0.95, 0.9]))
def test_prediction_is_within_bias_or_bound_is_rejected(seed, bound_fraction):
    rng = np.random.default_rng(seed)
    eigenvalues = np.sort(rng.dirichlet([12] * 4))
    left, right = unitary_group.rvs(4, size=2, random_state=rng)
    X = left * np.sqrt(eigenvalues) @ right
    data = DataState(prepare_state(data_state(X)), features=2)
    target = left[:, -1]
    query = right[-1]
    bounds = (eigenvalues[0], bound_fraction * eigenvalues[-1])
    try:
        result = predict_from_states(data, target, query, eigenvalues=bounds, evolution="walk")
    except ValueError:
        assert bound_fraction < 1
    else:
        assert abs(result.value - query @ np.linalg.pinv(X) @ target) <= result.bias


def test_bound_of_one_runs_no_test():
    tested, untested = (
        predict_from_states(DATA, [1, 0], [1, 0], eigenvalues=(0.08, bound), evolution="walk")
        for bound in (0.99, 1)
    )
    assert untested.resources.circuits == sum(map(len, untested.terms))
    assert tested.resources.circuits > sum(map(len, tested.terms))
