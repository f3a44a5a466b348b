import pickle
import tracemalloc
from functools import partial

import numpy as np
import pytest

from qlinreg import (
    SchuldRegressor,
)
from tests.problems import compute_relative_error, create_regression_data, load_workload


def test_targets_share_one_plan_and_have_separate_circuits():
    X, y = load_workload("diabetes-4")
    Y = np.column_stack([y, X[:, 0] ** 2])
    model = SchuldRegressor(rounds=1, tol=1e-3, shots="auto", random_state=0).fit(X, Y)
    first, second = (estimator.resources() for estimator in model.estimators_)
    assert (first.clock_qubits, first.shots) == (second.clock_qubits, second.shots)
    assert model.resources().total_shots == model.history_[0].cost["shots"] == 2 * first.shots
    for estimator, target in zip(model.estimators_, Y.T, strict=True):
        assert compute_relative_error(estimator, X, target) < 1e-3
    estimate = model.estimate(X[:3])
    np.testing.assert_allclose(estimate.value, model.predict(X[:3]), rtol=1e-2, strict=True)
    with pytest.raises(ValueError, match="estimators_"):
        model.circuit(X[0])


@pytest.mark.parametrize(
    "regressor", [partial(SchuldRegressor, evolution="walk"), SchuldRegressor.textbook]
)
def test_fit_with_one_circuit_per_feature_has_bounded_memory(regressor):
    X, y = create_regression_data(0, 10, 20_000)
    tracemalloc.start()
    model = pickle.loads(pickle.dumps(regressor().fit(X, y)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert compute_relative_error(model, X, y) < 0.01
    assert peak < 50 * X.nbytes
