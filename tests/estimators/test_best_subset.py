import pickle
from itertools import combinations

import dimod
import numpy as np
import pytest
from dwave.samplers import SteepestDescentSolver
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import check_estimator

from qlinreg import BestSubsetRegressor, ForwardSelectionRegressor, ReplayWarning
from tests.problems import create_regression_data, load_workload, seeds


def search_exhaustively(X, y, sizes, *, penalty=0.0, alpha=0.0, sample_weight=None):
    """Return the weights that minimise the penalised loss over all supports of the given sizes."""
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    candidates = []
    for support in (list(s) for size in sizes for s in combinations(range(X.shape[1]), size)):
        coef = np.zeros(X.shape[1])
        if support:
            coef[support] = Ridge(alpha, solver="svd").fit(X[:, support], y, weights).coef_
        residual = y - X @ coef
        rss = weights @ (residual - np.average(residual, weights=weights)) ** 2
        candidates.append((rss + alpha * coef @ coef + penalty * len(support), rss, coef))
    return min(candidates, key=lambda candidate: candidate[0])[1:]


def create_masked_pair():
    """Return data in which features 0 and 1 explain ``y`` together, and neither does alone."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(60, 12))
    y = rng.normal(size=60)
    X[:, 1] = X[:, 0] - 0.05 * y
    X[:, 2:] += 0.5 * y[:, None]
    return X, y


@settings(max_examples=8)
@given(seed=seeds, size=st.integers(1, 6), alpha=st.sampled_from([0.0, 0.01]))
def test_fit_of_a_given_size_matches_exhaustive_search(seed, size, alpha):
    X, y = create_regression_data(seed, 25, 6, condition=30)
    sample_weight = np.random.default_rng(seed).uniform(0.5, 2, len(y))
    model = BestSubsetRegressor(n_nonzero_coefs=size, alpha=alpha, random_state=0)
    model.fit(X, y, sample_weight)
    rss, coef = search_exhaustively(X, y, [size], alpha=alpha, sample_weight=sample_weight)
    np.testing.assert_allclose(model.coef_, coef, atol=1e-8)
    np.testing.assert_array_equal(model.support_, coef != 0)
    assert model.rss_ == pytest.approx(rss)


@settings(max_examples=6)
@given(seed=seeds, penalty=st.sampled_from([0.0, 1.0, 10.0, 1e4]))
def test_fit_with_l0_penalty_matches_exhaustive_search(seed, penalty):
    X, y = create_regression_data(seed, 25, 5, condition=10)
    model = BestSubsetRegressor(l0_penalty=penalty, random_state=0).fit(X, 10 * y)
    rss, coef = search_exhaustively(X, 10 * y, range(6), penalty=penalty)
    np.testing.assert_allclose(model.coef_, coef, atol=1e-7)
    assert model.rss_ == pytest.approx(rss)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sampler": SteepestDescentSolver()},
        {"sampler": dimod.ExactSolver()},
        {"sampler": "pegasus", "num_reads": 10, "sample_kwargs": {"annealing_time": 2}},
    ],
    ids=["simulated", "greedy", "exact", "pegasus"],
)
def test_search_finds_the_pair_that_forward_selection_misses(options):
    X, y = create_masked_pair()
    baseline = ForwardSelectionRegressor(n_nonzero_coefs=2).fit(X, y)
    model = BestSubsetRegressor(n_nonzero_coefs=2, tol=1e-6, random_state=0, **options).fit(X, y)
    assert list(np.flatnonzero(model.support_)) == [0, 1]
    assert model.rss_ < 1e-6 * baseline.rss_
    assert model.resources().calls == model.n_iter_ > model.search_rounds_ > 0


def test_search_scores_only_supports_that_were_read():
    class NoSwapSampler(SteepestDescentSolver):
        def sample(self, bqm, **options):
            if bqm.offset == 0:  # Only the search's models have no offset.
                return dimod.SampleSet.from_samples_bqm(dict.fromkeys(bqm.variables, 0), bqm)
            return super().sample(bqm, **options)

    X = np.random.default_rng(0).normal(size=(60, 30))
    y = X[:, :3].sum(axis=1)
    model = BestSubsetRegressor(n_nonzero_coefs=3, search_rounds=3, random_state=0)
    assert model.fit(X, y).rss_ < 1e-20
    assert model.set_params(sampler=NoSwapSampler()).fit(X, y).rss_ > 10


@pytest.mark.parametrize("regressor", [BestSubsetRegressor, ForwardSelectionRegressor])
def test_targets_get_separate_supports_despite_redundant_features(regressor):
    X = np.random.default_rng(0).normal(size=(30, 6))
    X[:, 4] = 1
    X[:, 5] = X[:, 3]
    Y = np.column_stack([X[:, 0] - X[:, 1], 2 * X[:, 2], np.ones(30)])
    model = pickle.loads(pickle.dumps(regressor(l0_penalty=0.1).fit(X, Y)))
    assert [list(np.flatnonzero(mask)) for mask in model.support_] == [[0, 1], [2], []]
    np.testing.assert_allclose(model.predict(X), Y, atol=1e-10)
    np.testing.assert_allclose(model.rss_, 0, atol=1e-20)


def test_forward_selection_swaps_out_a_greedy_first_choice():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(50, 3))
    y = X[:, 0] + X[:, 1]
    X[:, 2] = y + 0.5 * X[:, 2]
    assert list(ForwardSelectionRegressor(n_nonzero_coefs=1).fit(X, y).support_) == [0, 0, 1]
    assert list(ForwardSelectionRegressor(n_nonzero_coefs=2).fit(X, y).support_) == [1, 1, 0]


def test_unseeded_fit_resumes_with_no_new_call():
    X, y = create_masked_pair()
    first = BestSubsetRegressor(n_nonzero_coefs=4, run_dir="runs").fit(X, y)
    with pytest.warns(ReplayWarning):
        second = BestSubsetRegressor(n_nonzero_coefs=4, run_dir="runs").fit(X, y)
    assert (second.resources().calls, second.resources().replayed) == (0, first.resources().calls)
    np.testing.assert_array_equal(second.coef_, first.coef_)


def test_budget_covers_the_search_and_the_weights():
    X, y = load_workload("diabetes")
    model = BestSubsetRegressor(
        n_nonzero_coefs=4,
        sampler="pegasus",
        tile_count=1,
        num_reads=10,
        max_device_seconds=0.1,
        random_state=0,
    )
    forecast = model.resources(X, y)
    with pytest.warns(ConvergenceWarning, match="max_device_seconds"):
        used = model.fit(X, y).resources()
    assert (model.search_rounds_, used.calls, forecast.calls) == (2, 5, 5)
    assert used.device_seconds == pytest.approx(forecast.device_seconds)
    assert used.device_seconds <= 0.1


def test_grid_search_selects_the_true_size():
    X = np.random.default_rng(0).normal(size=(24, 8))
    y = X[:, 0] - X[:, 5] + 0.3 * np.random.default_rng(1).normal(size=24)
    model = BestSubsetRegressor(search_rounds=2, tol=1e-6, random_state=0)
    search = GridSearchCV(model, {"n_nonzero_coefs": [1, 2, 7]}, cv=3).fit(X, y)
    assert list(np.flatnonzero(search.best_estimator_.support_)) == [0, 5]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("model", [BestSubsetRegressor(), ForwardSelectionRegressor()], ids=repr)
def test_regressor_passes_the_estimator_checks(model):
    assert "check_regressors_train" in {result["check_name"] for result in check_estimator(model)}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_nonzero_coefs": 3}, "n_nonzero_coefs=3 exceeds the 2 feature"),
        ({"n_nonzero_coefs": 0}, "n_nonzero_coefs must be"),
        ({"l0_penalty": -1}, "l0_penalty must be"),
        ({"n_nonzero_coefs": 1, "l0_penalty": 1}, "cannot be combined"),
        ({"search_rounds": 0}, "search_rounds must be"),
    ],
)
def test_fit_names_invalid_option(options, message):
    with pytest.raises(ValueError, match=message):
        BestSubsetRegressor(**options).fit(*load_workload("iris-2"))
