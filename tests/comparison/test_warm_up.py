import time

import pytest
from sklearn.pipeline import make_pipeline

from qlinreg import AnnealingRegressor, QSVTRegressor, SimulatedDevice, compare
from qlinreg.comparison import trial, warm_up
from qlinreg.comparison.folds import ComparisonData
from tests.problems import create_regression_data


@pytest.fixture(autouse=True)
def cold_process():
    warm_up._fit_minimal_problem.cache_clear()
    yield
    warm_up._fit_minimal_problem.cache_clear()


def test_compare_excludes_the_cost_of_a_first_fit_from_seconds(monkeypatch):
    fitted_models = []
    original_fit = AnnealingRegressor.fit

    def record_fit(model, *arguments):
        fitted_models.append(model)
        return original_fit(model, *arguments)

    monkeypatch.setattr(AnnealingRegressor, "fit", record_fit)
    # On this clock, the first fit in the process takes 1,000 s longer.
    monkeypatch.setattr(trial, "perf_counter", lambda: time.time() + 1000 * bool(fitted_models))
    result = compare(*create_regression_data(0, 30, 2), methods=["annealing"], repeats=2)
    assert result.fits.seconds.max() < 1000
    assert len(fitted_models) == 3


@pytest.mark.parametrize(
    ("backend", "expected"),
    [
        ("ibm_kingston", "auto"),
        (object(), "auto"),
        ("fake_manila", "fake_manila"),
        (SimulatedDevice("fake_manila", 0.1), "fake_manila"),
    ],
)
def test_warm_up_uses_only_built_in_simulators(monkeypatch, backend, expected):
    calls = []
    monkeypatch.setattr(QSVTRegressor, "fit", lambda model, *_: calls.append(model))
    pipeline = make_pipeline(QSVTRegressor(backend=backend, run_dir="runs"))
    warm_up.warm_up_estimator(pipeline, ComparisonData(*create_regression_data(0, 30, 2)))
    assert [(model.backend, model.run_dir) for model in calls] == [(expected, False)]
