import threading

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import BaggingRegressor
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from qlinreg import SchuldRegressor, compare
from tests.problems import load_workload

X, y = load_workload("iris-2")
SPLIT = (np.arange(0, 150, 2), np.arange(1, 150, 2))


class WriteOnceRegressor(SchuldRegressor):
    """Fail if the weights of the instance that was fitted are assigned again."""

    def fit(self, X, y):
        super().fit(X, y)
        self.fitted_id_ = id(self)
        return self

    def __setattr__(self, name, value):
        assert name not in ("coef_", "intercept_") or vars(self).get("fitted_id_") != id(self)
        super().__setattr__(name, value)


class UncopyableScaler(StandardScaler):
    def fit(self, X, y=None):
        self.lock_ = threading.Lock()
        return super().fit(X, y)


def wrap_in_pipeline(regressor):
    return make_pipeline(UncopyableScaler(), regressor)


def wrap_in_search(regressor):
    return GridSearchCV(regressor, {"alpha": [0.5]}, cv=2)


def wrap_in_target_transform(regressor):
    return TransformedTargetRegressor(regressor, func=np.log, inverse_func=np.exp)


def wrap_in_all(regressor):
    return wrap_in_target_transform(wrap_in_pipeline(wrap_in_search(regressor)))


@pytest.mark.parametrize(
    "wrap", [clone, wrap_in_pipeline, wrap_in_search, wrap_in_target_transform, wrap_in_all]
)
def test_compare_scores_rounds_through_wrappers_without_changing_the_model(wrap):
    def create_model(rounds):
        return wrap(WriteOnceRegressor(backend="spectral", clock_qubits=4, rounds=rounds))

    train, test = SPLIT
    expected = [
        root_mean_squared_error(
            y[test], create_model(rounds).fit(X[train], y[train]).predict(X[test])
        )
        for rounds in (2, 3)
    ]
    result = compare(X, y, methods={"wrapped": create_model(3)}, cv=[SPLIT])
    assert result.summary.failure.isna().all()
    assert expected[0] != pytest.approx(expected[1], rel=1e-7)
    np.testing.assert_allclose(result.held_out.rmse[1:], expected, rtol=1e-9)


def test_compare_does_not_label_a_wrapped_quantum_estimator_as_classical():
    gate = SchuldRegressor(shots=1000, rounds=1, random_state=3)
    methods = {
        "searched": GridSearchCV(gate, {"alpha": [0, 1]}, cv=2),
        "bagged": BaggingRegressor(gate, n_estimators=2),
    }
    result = compare(X, y, methods=methods, features=np.array(["a", "b"]))
    assert list(result.summary.execution[1:]) == ["circuits executed", "inside a wrapper"]
    assert (result.summary.shots["searched"], result.fits.seed[1]) == (1000, 3)
