import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.distributed import Client, LocalCluster
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config

from qlinreg import AnnealingRegressor, PseudoinverseRegressor, SchuldRegressor, compare
from tests.problems import create_regression_data

X, y = create_regression_data(0, 60, 4)
X += 100
WEIGHTS = np.arange(60.0) // 10
FRAME = pd.DataFrame(X, columns=list("abcd"))


def assert_same_model(model, sample_weight=None):
    expected = PseudoinverseRegressor().fit(X, y, sample_weight)
    np.testing.assert_allclose(model.coef_, expected.coef_, rtol=1e-10)
    assert model.intercept_ == pytest.approx(expected.intercept_, rel=1e-10)


@given(st.lists(st.integers(0, 60), max_size=6).map(sorted))
def test_fit_on_chunks_matches_the_in_memory_fit(split_indices):
    chunks = zip(*(np.split(part, split_indices) for part in (X, y, WEIGHTS)), strict=True)
    assert_same_model(PseudoinverseRegressor().fit(chunks), WEIGHTS)


@pytest.mark.parametrize("estimator", [SchuldRegressor, AnnealingRegressor])
def test_quantum_regressors_accept_chunks_and_memory_maps(estimator):
    model = estimator(tol=1e-13).fit([(FRAME[:25], y[:25]), (FRAME[25:], y[25:])])
    assert_same_model(model)
    assert list(model.feature_names_in_) == list("abcd")
    np.save("X.npy", X)
    assert_same_model(estimator(tol=1e-13).fit(np.load("X.npy", mmap_mode="r"), y))


@pytest.mark.parametrize(
    ("chunks", "message"),
    [
        ([], "no rows"),
        ([(X, y), (X[:, :2], y)], "4 features and another 2"),
        ([(FRAME, y), (FRAME[list("badc")], y)], "has the columns"),
        ([(X, y), (X, X)], "1 targets and another 4"),
        ([X], "must be a tuple"),
    ],
)
def test_fit_rejects_invalid_chunks(chunks, message):
    with pytest.raises(ValueError, match=message):
        PseudoinverseRegressor().fit(iter(chunks))


def test_fit_reduces_dask_collections_on_a_local_cluster():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        array = da.from_array(X, chunks=(7, 3))
        model = PseudoinverseRegressor().fit(array, da.from_array(y, chunks=11), WEIGHTS)
        assert_same_model(model, WEIGHTS)
        np.testing.assert_allclose(model.predict(array).compute(), model.predict(X))
        assert sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 9

        frame = dd.from_pandas(FRAME.assign(y=y), npartitions=5)
        assert_same_model(PseudoinverseRegressor().fit(frame[list("abcd")], frame["y"]))
        assert_same_model(PseudoinverseRegressor().fit(frame[list("abcd")], y))

        two_targets = da.from_array(np.column_stack([y, -y]), chunks=(11, 1))
        np.testing.assert_allclose(
            PseudoinverseRegressor().fit(array, two_targets, WEIGHTS).coef_,
            [model.coef_, -model.coef_],
        )

        local = compare(X, y, methods=["annealing"], cv=2, random_state=0)
        with parallel_config(backend="dask"):
            distributed = compare(X, y, methods=["annealing"], cv=2, random_state=0, n_jobs=2)
        pd.testing.assert_frame_equal(local.predictions, distributed.predictions)
