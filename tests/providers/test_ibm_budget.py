"""``max_device_seconds`` through the real IBM client, whose fake service charges 3 s a job."""

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from qlinreg import BudgetError, QSVTRegressor, ReplayWarning
from qlinreg.backends.tiles.packing import TilePacker
from qlinreg.cli import main
from qlinreg.gate.fitting import GateStep
from tests.fakes.transport import drop_request
from tests.providers.models import X, list_run_files, y


def fit_within_budget(seconds, targets=y, **options):
    model = QSVTRegressor(
        backend="ibm_manila", degree=1, max_device_seconds=seconds, force=True, **options
    )
    with pytest.warns(ConvergenceWarning, match=f"max_device_seconds={seconds} used"):
        return model.fit(X, targets)


def test_resumed_fit_ends_the_same_and_a_larger_budget_continues_it(ibm, monkeypatch):
    first = fit_within_budget(8, shots=64)  # The forecast of 2 s a job would allow three rounds.
    assert len(ibm.submitted) == first.n_iter_ == 2
    assert first.resources().device_seconds == 6

    ibm.error_scale = 0.1
    monkeypatch.setattr("qlinreg.backends.transpiling_backend._JOB_OVERHEAD_SECONDS", 0.1)
    with pytest.warns(ReplayWarning, match="2 job"):
        continued = fit_within_budget(11, shots=64)
    assert len(ibm.submitted) == continued.n_iter_ == 3
    assert [record.cost.get("replayed_device_seconds") for record in continued.history_] == [
        3,
        3,
        None,
    ]

    ibm.interceptor = drop_request
    with pytest.warns(ReplayWarning, match="2 job"):
        np.testing.assert_array_equal(fit_within_budget(8, shots=64).coef_, first.coef_)


def test_larger_budget_keeps_the_planned_shots_of_a_paid_run(ibm):
    first = fit_within_budget(4)
    with pytest.warns(ReplayWarning, match="1 job"):
        continued = fit_within_budget(7)
    assert continued.resources().shots == first.resources().shots
    assert len(ibm.submitted) == continued.n_iter_ == 2


def test_target_with_no_time_left_reports_its_error(ibm):
    model = fit_within_budget(5, np.column_stack([y, X[:, 0]]), shots=64)
    assert len(ibm.submitted) == 1
    assert model.error_ == model.estimators_[1].error_ == model.resources().error == 1
    assert not model.coef_[1].any()


def test_budget_below_one_round_sends_nothing(ibm):
    with pytest.raises(BudgetError, match="does not cover one round"):
        QSVTRegressor(backend="ibm_manila", degree=1, max_device_seconds=2).fit(X, y)
    assert not ibm.submitted


def test_preflight_sends_and_stores_nothing(ibm):
    model = QSVTRegressor(backend="ibm_manila", degree=1, max_device_seconds=10)
    assert model.transpile_circuits(X, y)
    assert model.transpile_prediction(X[0], X, y).circuits
    assert not ibm.submitted
    assert not list_run_files("*")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_predict_command_with_a_budget_pays_only_for_its_first_fit(ibm):
    command = "predict iris-2 iris-2 --method qsvt --backend ibm_manila --max-device-seconds 7"
    for options, job_count in (["--dry-run"], 0), ([], 2), (["-o", "again.csv"], 2):
        with pytest.raises(SystemExit, match=r"^0$"):
            main([*command.split(), "--degree", "1", *options])
        assert len(ibm.submitted) == job_count


def interrupt_after_one_job(monkeypatch, ibm, model, targets):
    run_round = GateStep.__call__

    def run_or_interrupt(step, residual):
        if ibm.submitted:
            raise KeyboardInterrupt
        return run_round(step, residual)

    with monkeypatch.context() as patch:
        patch.setattr(GateStep, "__call__", run_or_interrupt)
        with pytest.raises(KeyboardInterrupt):
            model.fit(X, targets)


@pytest.mark.filterwarnings("ignore::qlinreg.ReplayWarning", "ignore::qlinreg.NoSignalWarning")
def test_resumed_later_target_needs_no_quota_for_paid_jobs(ibm, monkeypatch):
    model = QSVTRegressor(backend="ibm_manila", degree=1, max_device_seconds=20, shots=4000)
    targets = np.column_stack([y, X[:, 0] - y])
    interrupt_after_one_job(monkeypatch, ibm, model, targets)
    ibm.usage = {"usage_remaining_seconds": 9}  # Enough for any job, but not for a new fit.
    with pytest.warns(ConvergenceWarning):
        assert all(estimator.n_iter_ for estimator in model.fit(X, targets).estimators_)


@pytest.mark.filterwarnings("ignore::qlinreg.ReplayWarning", "ignore::qlinreg.NoSignalWarning")
def test_resumed_fit_keeps_its_budget_if_fewer_tiles_fit(ibm, monkeypatch):
    options = {"degree": 1, "block_encoding": "binary", "correct_damping": False, "rounds": 2}
    model = QSVTRegressor(backend="ibm_guadalupe", max_device_seconds=13, shots=36_000, **options)
    assert model.resources(X, y).rounds == 2
    interrupt_after_one_job(monkeypatch, ibm, model, y)
    monkeypatch.setattr(TilePacker, "select_tiles", lambda *_, **__: np.zeros(1, dtype=int))
    with pytest.warns(ConvergenceWarning, match="after 1 round"):
        model.fit(X, y)
    assert len(ibm.submitted) == 1
