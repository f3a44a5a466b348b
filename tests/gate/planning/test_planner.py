import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlinreg import QSVTRegressor, SchuldRegressor
from tests.gate.helpers import IRIS
from tests.problems import compute_relative_error, create_regression_data, seeds


@pytest.mark.parametrize("evolution", ["exact", "lmr", "walk"])
@pytest.mark.parametrize("table", ["calibrated", "textbook"])
@settings(max_examples=8)
@given(seeds, st.integers(1, 6), st.floats(1, 6), st.floats(3e-3, 0.1))
def test_single_round_plan_meets_tolerance(evolution, table, seed, columns, condition, tol):
    X, y = create_regression_data(seed, 30, columns, condition=condition)
    model = SchuldRegressor(evolution=evolution, table=table, rounds=1, tol=tol, backend="spectral")
    assert compute_relative_error(model.fit(X, y), X, y) <= tol
    assert model.error_budget().total == pytest.approx(model.error_, abs=1e-11)


@pytest.mark.parametrize("evolution", ["exact", "walk"])
@pytest.mark.parametrize("inversion", ["measured", "rotation"])
def test_planned_phase_estimation_shots_meet_tolerance_and_match_error_budget(evolution, inversion):
    model = SchuldRegressor(
        evolution=evolution,
        inversion=inversion,
        shots="auto",
        rounds=1,
        tol=0.02,
        backend="spectral",
    )
    errors = [model.set_params(random_state=seed).fit(*IRIS).error_ for seed in range(60)]
    assert np.quantile(errors, 0.95) < 0.02
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(
        model.error_budget().total, rel=0.25
    )


def test_planned_qsvt_shots_meet_tolerance_and_match_error_budget():
    model = QSVTRegressor(shots="auto", rounds=1, tol=0.02, backend="spectral")
    errors = [model.set_params(random_state=seed).fit(*IRIS).error_ for seed in range(30)]
    assert np.quantile(errors, 0.95) < 0.02
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(model.error_budget().total, rel=0.3)
