"""The run directory's guarantees, on both IBM's and D-Wave's service."""

import json
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dimod
import numpy as np
import pytest
from dwave.samplers import RandomSampler, SteepestDescentSolver

from qlinreg import AnnealingRegressor, ConvergenceError, DeviceError, QlinregError, SchuldRegressor
from qlinreg.circuits import exact_evolution
from qlinreg.runs import ReplayWarning, RunStore
from qlinreg.runs.store import FORMAT_VERSION
from tests.fakes.dwave import ACCESS_SECONDS
from tests.fakes.ibm import CHARGE_SECONDS
from tests.fakes.transport import TOKEN, create_rejection, drop_request, drop_response
from tests.providers.models import X, create_annealing_model, create_gate_model, list_run_files, y

pytestmark = pytest.mark.filterwarnings("ignore::qlinreg.runs.ReplayWarning")


@pytest.fixture(
    params=[(create_gate_model, "ibm"), (create_annealing_model, "leap")], ids=["ibm", "dwave"]
)
def provider(request):
    """A function that creates a model, and the fake service on which that model runs."""
    create_model, fixture_name = request.param
    return create_model, request.getfixturevalue(fixture_name)


def test_replay_works_offline_reports_no_cost_and_warns(provider):
    create_model, service = provider
    first = create_model().fit(X, y)
    count_name = "jobs" if create_model is create_gate_model else "calls"
    job_seconds = CHARGE_SECONDS if create_model is create_gate_model else ACCESS_SECONDS
    assert first.resources().device_seconds == pytest.approx(2 * job_seconds)
    service.interceptor = drop_request
    with pytest.warns(ReplayWarning, match="2 job"):
        second = create_model().fit(X, y)
    assert (list(second.coef_), second.backend_) == (list(first.coef_), first.backend_)
    for model, expected in ((first, [1, 0, job_seconds]), (second, [0, 1, 0])):
        cost = model.history_[1].cost
        assert [cost[count_name], cost["replayed"], cost["device_seconds"]] == expected
    assert (second.resources().replayed, getattr(second.resources(), count_name)) == (2, 0)
    for model in (create_model(rounds=3), create_model(random_state=1)):
        with pytest.raises(DeviceError, match="network is down"):
            model.fit(X, y)


def test_rerun_resubmits_only_the_failed_job(provider):
    create_model, service = provider

    def submit_and_fail(request_line, handle):
        response = handle()
        service.fail_job(list(service.jobs)[-1], "recalibrating")
        return response

    service.fail_once("POST", submit_and_fail, after=1)
    with pytest.raises(DeviceError, match=r"Job (job|p)1 .*recalibrating"):
        create_model().fit(X, y)
    create_model().fit(X, y)
    assert len(service.submitted) == 3


def test_job_that_failed_twice_is_not_sent_a_third_time(provider):
    create_model, service = provider

    def fail_each_job(request_line, handle):
        response = handle()
        if request_line.startswith("POST"):
            service.fail_job(list(service.jobs)[-1], "recalibrating")
        return response

    service.interceptor = fail_each_job
    for expected in ("recalibrating", "not resent|recalibrating", "not resent", "not resent"):
        with pytest.raises(DeviceError, match=expected):
            create_model().fit(X, y)
    assert len(service.submitted) == 2


@pytest.mark.parametrize(("method", "status"), [("POST", 400), ("POST", 403), ("GET", 401)])
def test_rejected_request_reports_its_cause_and_a_suggestion(provider, method, status):
    create_model, service = provider
    reject_request = create_rejection(status, "token or quota")
    service.interceptor = lambda request_line, handle: (
        reject_request(request_line, handle) if request_line.startswith(method) else handle()
    )
    with pytest.raises(DeviceError, match=r"(?i)(token or quota|invalid token).*run again"):
        create_model().fit(X, y)


def test_job_that_cannot_be_fetched_is_not_resubmitted(provider):
    create_model, service = provider
    create_model(rounds=1).fit(X, y)
    list_run_files("*.result.json")[0].unlink()
    service.jobs.clear()
    with pytest.raises(DeviceError, match=r"0 could not be fetched.*delete"):
        create_model(rounds=1).fit(X, y)
    assert len(service.submitted) == 1


def test_one_truncated_file_causes_no_resubmission(provider):
    create_model, service = provider
    first = create_model(rounds=1).fit(X, y)
    for path in list_run_files("*.json"):
        content = path.read_text()
        assert TOKEN not in content
        path.write_text(content[: len(content) // 2])
        assert list(create_model(rounds=1).fit(X, y).coef_) == list(first.coef_)
        path.write_text(content)
    assert len(service.submitted) == 1


def test_full_disk_or_sigint_during_submission_causes_no_resubmission(provider, monkeypatch):
    create_model, service = provider

    def raise_disk_full(*_):
        raise OSError("no space left")

    with monkeypatch.context() as patch:
        service.fail_once(
            "POST",
            lambda _, handle: patch.setattr(RunStore, "write_data", raise_disk_full) or handle(),
        )
        with pytest.raises(OSError, match="no space"):
            create_model().fit(X, y)
    service.fail_once("POST", lambda _, handle: signal.raise_signal(signal.SIGINT) or handle())
    with pytest.raises(KeyboardInterrupt):
        create_model().fit(X, y)
    create_model().fit(X, y)
    assert len(service.submitted) == 2


def test_concurrent_fits_share_their_jobs(provider):
    create_model, service = provider
    with ThreadPoolExecutor() as pool:
        first, second = pool.map(lambda model: model.fit(X, y), [create_model(), create_model()])
    assert (list(first.coef_), len(service.submitted)) == (list(second.coef_), 2)


def test_retry_with_a_random_state_instance_resumes_the_run(provider):
    create_model, service = provider
    model = create_model(random_state=np.random.RandomState(0))
    service.fail_once("POST", drop_response, after=1)
    with pytest.raises(DeviceError):
        model.fit(X, y)
    model.fit(X, y)
    assert len(service.submitted) == 2


def test_run_identity_depends_on_data_and_seed_but_not_on_stopping_options(provider):
    create_model, service = provider
    with pytest.raises(ConvergenceError):
        create_model(rounds=None, tol=1e-12, max_rounds=1).fit(X, y)
    create_model(rounds=np.int64(2), alpha=0).fit(X, y)
    assert len(service.submitted) == 2
    create_model(rounds=1).fit(X, y + 1e-6 * X[:, 0])
    create_model(rounds=1, alpha=0.1).fit(X, y)
    create_model(rounds=1, random_state=1).fit(X, y)
    assert len(service.submitted) == 5


def test_dry_run_submits_and_stores_nothing(provider):
    create_model, service = provider
    assert 0 < create_model().resources(X, y).device_seconds < 10
    assert not service.submitted
    assert not Path("qlinreg-runs").exists()


def test_pickled_model_contains_no_token_and_resumes_its_run(provider):
    from dwave.system import DWaveSampler
    from qiskit_ibm_runtime import QiskitRuntimeService

    create_model, service = provider
    device = (
        QiskitRuntimeService().backend("ibm_manila")
        if create_model is create_gate_model
        else DWaveSampler()
    )
    data = pickle.dumps(create_model(device, rounds=1).fit(X, y))
    assert TOKEN.encode() not in data
    pickle.loads(data).fit(X, y)
    assert len(service.submitted) == 1


@pytest.mark.parametrize("shots", [None, 1000])
def test_simulator_fit_replays_from_an_explicit_run_dir(shots):
    first, second = (SchuldRegressor(shots=shots, run_dir="runs").fit(X, y) for _ in range(2))
    assert list(first.coef_) == list(second.coef_)
    assert second.resources().replayed == first.n_iter_


def test_replay_distinguishes_generators_functions_and_composite_children():
    def fit_raw_error(model):
        return model.set_params(rounds=1, run_dir="runs").fit(X, y).raw_error_

    def create_scaled_evolution_model(time_scale):
        return SchuldRegressor(
            evolution=lambda X, time, controls: exact_evolution(X, time_scale * time, controls)
        )

    seeded = [
        SchuldRegressor(shots=99, random_state=np.random.default_rng(seed)) for seed in (0, 1)
    ]
    assert fit_raw_error(seeded[0]) == fit_raw_error(seeded[0]) != fit_raw_error(seeded[1])
    assert (
        fit_raw_error(create_scaled_evolution_model(1))
        < 1e-9
        < 0.5
        < fit_raw_error(create_scaled_evolution_model(0.5))
    )
    for child in (SteepestDescentSolver(), RandomSampler()):
        sampler = dimod.TrackingComposite(child)
        fit_raw_error(AnnealingRegressor(sampler=sampler))
        assert len(sampler.inputs) == 1


def check_fit_rejects_later_format(model, service, path):
    """Mark ``path`` with a later format, and check that a fit rewrites no file and sends no job."""
    path.write_text(json.dumps(json.loads(path.read_text()) | {"version": FORMAT_VERSION + 1}))
    contents = {file: file.read_bytes() for file in list_run_files("*.json")}
    service.submitted.clear()
    with pytest.raises(QlinregError, match=rf"{path.name}.*upgrade qlinreg"):
        model.fit(X, y)
    assert {file: file.read_bytes() for file in contents} == contents
    assert not service.submitted


@pytest.mark.parametrize("kind", ["result", "job"])
def test_fit_does_not_overwrite_a_job_or_result_in_a_later_format(provider, kind):
    create_model, service = provider
    create_model(rounds=1).fit(X, y)
    if kind == "job":  # A job file is read only while its result is missing.
        list_run_files("*.result.json")[0].unlink()
    (path,) = list_run_files(f"*.{kind}.json")
    check_fit_rejects_later_format(create_model(rounds=2), service, path)


def test_fit_does_not_overwrite_a_plan_in_a_later_format(ibm):
    create_gate_model(rounds=1).fit(X, y)
    (path,) = list_run_files("plan*.json")
    check_fit_rejects_later_format(create_gate_model(rounds=2), ibm, path)
