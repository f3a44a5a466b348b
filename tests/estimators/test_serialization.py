"""Cloning shares devices, and copies everything else that scikit-learn's ``clone`` copies."""

import numpy as np
import pytest
from dimod import ExactSolver
from qiskit_aer import AerSimulator
from sklearn import clone, config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from qlinreg import (
    AnnealingRegressor,
    QSVTRegressor,
    QuantumEnsembleClassifier,
    SchuldClassifier,
    SchuldRegressor,
    compare,
)
from tests.problems import create_regression_data

X, y = create_regression_data(0, 30, 2)
WEIGHTS = 1.0 + np.arange(30) % 4
REGRESSORS = [SchuldRegressor, QSVTRegressor, AnnealingRegressor]


@pytest.fixture(autouse=True)
def metadata_routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize("regressor", REGRESSORS)
def test_grid_search_routes_sample_weight(regressor):
    model = regressor().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
    pipeline = make_pipeline(model)
    search = GridSearchCV(pipeline, {f"{pipeline.steps[0][0]}__alpha": [0.5]}, cv=2)
    search.fit(X, y, sample_weight=WEIGHTS)
    expected = Ridge(0.5).fit(X, y, WEIGHTS)
    np.testing.assert_allclose(search.best_estimator_[-1].coef_, expected.coef_)


@pytest.mark.parametrize("n_jobs", [None, 2])
def test_compare_routes_sample_weight_through_a_pipeline(n_jobs):
    pipeline = make_pipeline(AnnealingRegressor(alpha=0.5).set_fit_request(sample_weight=True))
    result = compare(X, y, methods={"routed": pipeline}, sample_weight=WEIGHTS, n_jobs=n_jobs)
    expected = Ridge(0.5).fit(X, y, WEIGHTS)
    np.testing.assert_allclose(result.models["routed"][-1].coef_, expected.coef_)


@pytest.mark.parametrize("estimator", [*REGRESSORS, SchuldClassifier, QuantumEnsembleClassifier])
def test_clone_copies_configuration_and_shares_the_device(estimator):
    name = "sampler" if estimator is AnnealingRegressor else "backend"
    device = ExactSolver() if name == "sampler" else AerSimulator()
    original = estimator(**{name: device}).set_score_request(sample_weight="weights")
    original._skl_callbacks = [object()]
    original._sklearn_output_config = {"transform": "pandas"}
    original.coef_ = np.ones(2)
    cloned = clone(original)
    assert getattr(cloned, name) is getattr(original, name) is device
    assert cloned._skl_callbacks is original._skl_callbacks
    assert cloned._sklearn_output_config == {"transform": "pandas"}
    assert not hasattr(cloned, "coef_")
    original.set_score_request(sample_weight=False)
    assert cloned.get_metadata_routing().score.requests == {"sample_weight": "weights"}
