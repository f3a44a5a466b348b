"""A run keeps its plan when the calibration or a default changes, and no other run reuses it."""

import shutil
from pathlib import Path

import pytest

from qlinreg import DeviceError, QSVTRegressor, QuantumEnsembleClassifier, ReplayWarning, sweep
from tests.compatibility.format2 import programs
from tests.fakes.transport import drop_request
from tests.providers.models import X, y


def copy_fixture(name):
    shutil.copytree(Path(programs.__file__).parent / name / "qlinreg-runs", "qlinreg-runs")


def test_prediction_from_states_replays_after_a_recalibration(ibm):
    first = programs.predict_entangled_state(tol=0.5)
    assert len(ibm.submitted) == 2  # One job tests the eigenvalue bound, and one predicts.
    ibm.error_scale = 0.01
    with pytest.warns(ReplayWarning, match="2 job"):
        assert programs.predict_entangled_state(tol=0.5) == first
    ibm.interceptor = drop_request
    with pytest.warns(ReplayWarning, match="2 job"):
        assert programs.predict_entangled_state(tol=0.5) == first
    assert len(ibm.submitted) == 2


def test_unmatched_format2_jobs_stop_a_prediction_until_they_are_recovered(ibm):
    copy_fixture("ibm_states_with_lmr_moments")
    with pytest.raises(DeviceError, match=r"1 paid job.*Nothing was sent"):
        programs.ibm_states_with_clock()
    with pytest.warns(ReplayWarning, match="did not test the upper bound|1 job"):
        programs.ibm_states_with_lmr_moments()
    assert not ibm.submitted
    programs.ibm_states_with_clock()
    assert len(ibm.submitted) == 2


def test_ensemble_keeps_the_weight_bits_of_its_run(ibm):
    def count_models():
        model = QuantumEnsembleClassifier(backend=programs.DEVICE, force=True)
        return model.fit([[-1], [0], [1]], [0, 0, 1]).n_models_

    assert count_models() == 2 ** (2 * 4)
    copy_fixture("ibm_ensemble")
    assert count_models() == 2 ** (2 * 3)


@pytest.mark.parametrize("changes", [{"rounds": 3}, {"tol": 0.1}])
def test_simulator_fit_is_replanned_when_its_options_change(changes):
    model = QSVTRegressor(backend="spectral", shots="auto", rounds=1, tol=1e-3, random_state=0)
    first = model.set_params(run_dir="runs").fit(X, y).resources().shots
    stored = model.set_params(**changes).fit(X, y).resources().shots
    assert stored == model.set_params(run_dir=False).fit(X, y).resources().shots < first / 100


@pytest.mark.filterwarnings("ignore:At (rounds|tol)=")
@pytest.mark.parametrize(("setting", "values"), [("rounds", [1, 3]), ("tol", [1e-4, 0.5])])
def test_paid_sweep_plans_each_value_independently(ibm, setting, values):
    model = QSVTRegressor(backend="ibm_manila", degree=3, rounds=2, tol=0.02, force=True)
    stored, unstored = (
        sweep(X, y, setting, values, estimator=model.set_params(run_dir=run_dir)).total_shots
        for run_dir in (None, False)
    )
    assert list(stored) == list(unstored)
