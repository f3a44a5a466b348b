import re
import warnings
from contextlib import suppress

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from qlinreg import (
    ConvergenceError,
    NoSignalWarning,
    QSVTRegressor,
    SchuldRegressor,
    SimulatedDevice,
    TooLargeError,
)
from tests.gate.helpers import DIABETES, IRIS, create_depolarizing_simulator, parametrize_regressors
from tests.problems import create_regression_data


@pytest.mark.parametrize(
    ("options", "suggestion"),
    [
        ({"shots": 5}, r"Set shots=\d+ \(currently 5\)"),
        ({"evolution": "lmr", "copies": 20}, "More copies"),
        ({"clock_qubits": 3}, "Set clock_qubits=9"),
        ({"table": np.ones_like}, "table is too far"),
        ({"max_rounds": 1}, r"Set max_rounds=\d+"),
        ({"clock_qubits": 2, "shots": 1}, "Leave the sizes and shots to planning"),
    ],
)
def test_infeasible_fit_raises_unless_rounds_is_set(options, suggestion):
    X, y = DIABETES
    with pytest.raises(ConvergenceError, match=suggestion) as error_info:
        SchuldRegressor(**options).fit(X, y)
    assert error_info.value.history == []
    assert SchuldRegressor(rounds=2, **options).fit(X, y).n_iter_ == 2


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("model", "option", "pattern"),
    [
        (QSVTRegressor(degree=3), "degree", r"degree=(\d+)"),
        (SchuldRegressor(clock_qubits=2), "clock_qubits", r"clock_qubits=(\d+)"),
        (SchuldRegressor(max_rounds=1), "max_rounds", r"max_rounds=(\d+)"),
        (
            SchuldRegressor(evolution="lmr", copies=10**15, max_rounds=1),
            "max_rounds",
            r"max_rounds=(\d+)",
        ),
        (QSVTRegressor(shots=2), "shots", r"shots=(\d+)"),
        (SchuldRegressor(shots=2), "shots", r"shots=(\d+)"),
    ],
)
def test_suggested_option_converges_and_a_third_of_it_can_fail(model, option, pattern):
    X, y = DIABETES
    with pytest.raises(ConvergenceError) as error_info:
        model.set_params(backend="spectral").fit(X, y)
    suggested = int(re.search(f"Set {pattern} ", str(error_info.value))[1])

    def fit_converges(value, seed):
        trial = clone(model).set_params(**{option: value}, random_state=seed)
        with suppress(ConvergenceError, ConvergenceWarning):
            return bool(trial.set_params(force=value != suggested).fit(X, y))
        return False

    assert all(fit_converges(suggested, seed) for seed in range(4))
    # These fits have force=True, so their outcomes decide and the forecast does not.
    assert not all(fit_converges(suggested // 3 | 1, seed) for seed in range(4))


@pytest.mark.parametrize(
    ("options", "shape", "condition", "message"),
    [
        ({"backend": "aer"}, (30, 5), 1e6, "needs 4. clock qubits.*spectral"),
        ({"backend": "aer", "clock_qubits": 40}, (30, 2), 2, "43 qubits.*takes 26"),
        ({"backend": "aer", "evolution": "lmr"}, (200, 100), 2, "qubits.*fewer features"),
        ({"backend": "aer", "evolution": "lmr", "copies": 10**12}, (9, 2), 2, "copies"),
        ({"backend": "aer", "evolution": "walk", "rounds": 1}, (30, 8), 8, "hours"),
        ({"backend": "fake_kingston", "rounds": 1, "clock_qubits": 9}, (30, 10), 9, "hours"),
        (
            {"shots": 1000, "clock_qubits": 40},
            (30, 2),
            2,
            "clock_qubits=40 exceeds the maximum of 22",
        ),
    ],
)
def test_oversized_fit_raises_with_size_and_suggestion(options, shape, condition, message):
    with pytest.raises(TooLargeError, match=message):
        SchuldRegressor(**options).fit(*create_regression_data(0, *shape, condition=condition))


def test_fixed_rounds_run_and_warn_if_tolerance_is_unreachable():
    model = SchuldRegressor(evolution="lmr", backend="aer", rounds=1, tol=1e-9)
    with pytest.warns(ConvergenceWarning, match="not tol=1e-09.* limit of 1,000,000,000"):
        assert model.fit([[1, 0], [0, 2], [1, 1]], [1, 2, 4]).error_ > 1e-9


@parametrize_regressors
def test_suggested_shots_always_converge_and_a_fifth_of_them_usually_fails(regressor):
    with pytest.raises(ConvergenceError) as error_info:
        regressor(shots=2).fit(*DIABETES)
    suggested_shots = int(re.search(r"Set shots=(\d+)", str(error_info.value))[1])
    seed_count = 8
    default_max_rounds = 100

    def count_converged_fits(shots):
        converged_count = 0
        for seed in range(seed_count):
            # force=True skips the forecast, so the outcomes of the circuits decide.
            model = regressor(shots=shots, backend="spectral", force=True, random_state=seed)
            try:
                converged_count += model.fit(*DIABETES).error_ < 1e-3
            except ConvergenceError as error:
                if len(error.history) < default_max_rounds:
                    raise  # The fit did not use all of its rounds, so it shows nothing.
        return converged_count

    assert count_converged_fits(suggested_shots) == seed_count
    assert count_converged_fits(suggested_shots // 5) < seed_count / 2


@parametrize_regressors
def test_forecast_accepts_suggested_shots_and_rejects_a_third_of_them(regressor):
    with pytest.raises(ConvergenceError) as error_info:
        regressor(shots=2).fit(*DIABETES)
    suggested_shots = int(re.search(r"Set shots=(\d+)", str(error_info.value))[1])
    model = regressor(shots=suggested_shots, backend="spectral", random_state=0)
    assert model.fit(*DIABETES).error_ < 1e-3
    with pytest.raises(ConvergenceError) as error_info:
        model.set_params(shots=suggested_shots // 3).fit(*DIABETES)
    assert error_info.value.history == []


@parametrize_regressors
def test_fit_without_signal_raises(regressor):
    with pytest.raises(ConvergenceError, match="almost no signal"):
        regressor(backend=create_depolarizing_simulator(0.9)).fit(*IRIS)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"backend": "fake_manila", "rounds": 1, "tol": 1e-3}, {ConvergenceWarning}),
        ({"backend": "fake_manila", "rounds": 1}, set()),
        (
            {"backend": SimulatedDevice("fake_manila", noise=20), "rounds": 1, "degree": 15},
            {NoSignalWarning},
        ),
        ({"backend": "spectral", "degree": 9, "max_rounds": 9}, {ConvergenceWarning}),
    ],
)
def test_dry_run_emits_same_warnings_as_fit(options, expected):
    model = QSVTRegressor(random_state=0, **options)
    for call in (model.resources, model.fit):
        with warnings.catch_warnings(record=True, action="always") as caught:
            call(*IRIS)
        assert {warning.category for warning in caught} == expected


@pytest.mark.parametrize("backend", ["spectral", "aer"])
@parametrize_regressors
def test_ideal_simulator_plans_and_draws_any_number_of_shots(regressor, backend, tmp_path):
    options = {"rounds": 1, "tol": 1e-10, "shots": "auto", "random_state": 0, "run_dir": tmp_path}
    model = regressor(backend=backend, **options)
    forecast = model.resources(*IRIS)
    assert forecast.shots > 2**63
    assert forecast.error < 1e-10
    assert 1e-14 < model.fit(*IRIS).error_ < 1e-10
    assert model.resources().total_shots == forecast.total_shots
    assert 0 < model.estimate(IRIS[0][:1]).stderr[0] < 1e-9


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (QSVTRegressor(backend="fake_manila", degree=3, tile_count=1), "capped at 100,000, and"),
        (QSVTRegressor(backend="aer", shots=10**18), "needs a degree of"),
        (SchuldRegressor(backend="spectral", shots=10**18), r"needs \d+ clock qubits"),
    ],
)
def test_resources_warns_of_limit_that_caps_plan(model, message):
    X, y = IRIS
    if model.backend == "fake_manila":
        model.set_params(shots="auto")
    else:
        X = X @ [[1, 1], [0, 1e-4]]
    with pytest.warns(ConvergenceWarning, match=message):
        model.set_params(rounds=1, tol=1e-3, force=True).resources(X, y)
