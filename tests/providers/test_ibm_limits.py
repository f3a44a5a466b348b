"""IBM's limits on a job's time, on the rate of submissions, and on an instance's quota."""

import numpy as np
import pytest
from qiskit_ibm_runtime import QiskitRuntimeService, Sampler

from qlinreg import DeviceError, QSVTRegressor, ReplayWarning
from tests.fakes.ibm import TIME_LIMIT_CODE, count_shots
from tests.providers.models import X, list_run_files, y

# The fake service returns random bits.
pytestmark = pytest.mark.filterwarnings("ignore::qlinreg.NoSignalWarning")


def create_model(sampler_options=None, **options):
    sampler = Sampler(QiskitRuntimeService().backend("ibm_manila"), sampler_options or {})
    return QSVTRegressor(
        backend=sampler,
        block_encoding="binary",
        **{"degree": 3, "rounds": 1, "shots": 128} | options,
    )


def fail_next_job(service, reason, code):
    def submit_and_fail(request_line, handle):
        response = handle()
        service.fail_job(list(service.jobs)[-1], reason, code)
        return response

    service.fail_once("POST", submit_and_fail)


def test_estimate_of_several_hours_is_split_into_jobs_under_three_hours(ibm):
    model = QSVTRegressor(backend="ibm_miami", degree=3, rounds=1, shots=20_000, tile_count=1)
    forecast = model.estimate_resources(200, X, y)
    assert forecast.device_seconds == pytest.approx(4.6 * 3600, rel=0.02)
    assert forecast.jobs == 2


@pytest.mark.parametrize(("limit", "job_count"), [(30, 1), (12, 3), (6, 6)])
def test_jobs_are_split_to_fit_max_execution_time(ibm, limit, job_count):
    model = create_model({"max_execution_time": limit}, shots=20_480)
    assert model.resources(X, y).jobs == job_count
    assert [outcomes.shots for outcomes in model.fit(X, y).history_[0].outcomes] == [20_480] * 3
    assert len(ibm.submitted) == job_count
    assert max(2 + 250e-6 * count_shots(job) for job in ibm.submitted) < limit


def test_split_job_replays_after_the_time_limit_is_raised(ibm):
    first = create_model({"max_execution_time": 6}, shots=20_480).fit(X, y)
    with pytest.warns(ReplayWarning, match="6 job"):
        replayed = create_model(shots=20_480).fit(X, y)
    np.testing.assert_array_equal(replayed.coef_, first.coef_)
    assert len(ibm.submitted) == 6


def test_time_limit_that_no_job_fits_is_rejected(ibm):
    with pytest.raises(DeviceError, match=r"cannot be split.*max_execution_time"):
        create_model({"max_execution_time": 1}).fit(X, y)
    assert not ibm.submitted


def test_job_cancelled_at_its_time_limit_is_resent_in_halves(ibm):
    fail_next_job(ibm, "RAN TOO LONG", TIME_LIMIT_CODE)
    with pytest.raises(DeviceError, match=r"RAN TOO LONG.*two shorter jobs"):
        create_model().fit(X, y)
    create_model().fit(X, y)
    assert [count_shots(job) for job in ibm.submitted] == [384, 256, 128]


def test_job_cancelled_while_no_process_waited_is_resent_in_halves(ibm):
    create_model().fit(X, y)
    list_run_files("*.result.json")[0].unlink()
    ibm.fail_job("job0", "RAN TOO LONG", TIME_LIMIT_CODE)
    create_model().fit(X, y)
    assert [count_shots(job) for job in ibm.submitted] == [384, 256, 128]


def test_job_that_failed_validation_is_not_resent(ibm):
    fail_next_job(ibm, "Error in the validation process", 1002)
    for _ in range(2):
        with pytest.raises(DeviceError, match=r"not resent.*delete"):
            create_model().fit(X, y)
    assert len(ibm.submitted) == 1


def test_job_that_the_service_lost_is_reported_and_not_resent(ibm):
    create_model().fit(X, y)
    list_run_files("*.result.json")[0].unlink()
    ibm.jobs.clear()
    with pytest.raises(DeviceError, match=r"no longer has it.*not sent again"):
        create_model().fit(X, y)
    assert len(ibm.submitted) == 1


def test_fit_waits_for_the_rate_limit(ibm):
    assert create_model(rounds=7).fit(X, y).n_iter_ == len(ibm.submitted) == 7
    assert 60 <= ibm.clock < 75


def test_dry_run_checks_the_remaining_quota(ibm):
    model = create_model(shots=20_000, rounds=2)
    seconds = model.resources(X, y).device_seconds
    ibm.usage = {"usage_limit_seconds": 600, "usage_consumed_seconds": 601 - seconds}
    for call in (model.resources, model.fit):
        with pytest.raises(DeviceError, match=r"needs about 2\d s .* s left"):
            call(X, y)
    with pytest.raises(DeviceError, match="s left"):
        model.set_params(rounds=1).estimate_resources(10, X, y)
    assert not ibm.submitted


@pytest.mark.parametrize(
    "twirling",
    [
        {"num_randomizations": 20, "shots_per_randomization": 100},
        {"num_randomizations": 20, "shots_per_randomization": 100, "enable_measure": True},
        {"num_randomizations": 20, "shots_per_randomization": 100, "enable_measure": False},
        {"shots_per_randomization": 1000},
        {"num_randomizations": 300},
        {},
    ],
)
def test_forecast_and_report_have_the_shots_that_twirling_sends(ibm, twirling):
    model = create_model({"twirling": twirling}, shots=100)
    forecast = model.resources(X, y).total_shots
    reported = model.fit(X, y).resources().total_shots
    assert forecast == reported == count_shots(ibm.submitted[0])
