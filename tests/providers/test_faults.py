"""After a fault at any request, a rerun returns the same result and submits no extra job."""

import json
import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest

from qlinreg import DeviceError, QSVTRegressor
from qlinreg.backends.ibm.options import ErrorSuppression
from qlinreg.backends.transpilation import CircuitTranspiler
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.gate import fitting
from qlinreg.runs import compute_digest
from tests.fakes.transport import drop_response, forward_request, return_server_error
from tests.providers.models import X, create_annealing_model, create_gate_model, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::qlinreg.ReplayWarning")

RUN_DIRECTORY = Path("qlinreg-runs")


def fit_and_estimate(model):
    return [*model.fit(X, y).coef_, *model.estimate(X[:1]).value]


OPTIONS = {
    "backend": "ibm_manila",
    "shots": 64,
    "rounds": 1,
    "force": True,
    "correct_damping": False,
}
# Each entry has the service's fixture, a substring that selects the requests to fault, and the
# program. Every inversion connects in the same way, so only "clock" has faults while it connects.
PROGRAMS = {
    "clock": ("ibm", "", lambda: fit_and_estimate(create_gate_model(**OPTIONS))),
    "tiled qsvt": (
        "ibm",
        " jobs",
        lambda: fit_and_estimate(
            QSVTRegressor(
                block_encoding="binary",
                degree=3,
                tile_count=2,
                **OPTIONS | {"backend": "ibm_nairobi"},
            )
        ),
    ),
    "moments": (
        "ibm",
        " jobs",
        lambda: fit_and_estimate(
            create_gate_model(inversion="moments", clock_qubits=None, tol=0.5, **OPTIONS)
        ),
    ),
    "annealing": ("leap", "", lambda: list(create_annealing_model().fit(X, y).coef_)),
}


@pytest.fixture(autouse=True)
def cached_planning_and_transpilation(monkeypatch):
    """Cache both steps, which make no request and would dominate the time of each rerun."""

    def memoize_attribute(owner, name, compute_key):
        function = getattr(owner, name)
        results = {}

        def call_cached(*arguments):
            if (key := compute_key(*arguments)) not in results:
                results[key] = function(*arguments)
            return results[key]

        monkeypatch.setattr(owner, name, call_cached)

    memoize_attribute(fitting, "create_plan", lambda request: request.backend.outage)
    memoize_attribute(
        CircuitTranspiler,
        "transpile_circuit",
        lambda _, circuit: compute_digest(fingerprint_circuit(circuit)),
    )
    monkeypatch.setattr(ErrorSuppression, "from_calibration", lambda *_: ErrorSuppression())


def read_run_files():
    return {path: path.read_bytes() for path in RUN_DIRECTORY.glob("*/*.json")}


def restore_state(service, files=(), jobs=()):
    """Reset the run directory to ``files`` and the service to ``jobs``, with no interceptor."""
    shutil.rmtree(RUN_DIRECTORY, ignore_errors=True)
    for path, content in dict(files).items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    service.jobs = dict(jobs)
    service.interceptor = forward_request


def create_fault_injector(fault, fault_index, substring):
    """Create an interceptor that faults request ``fault_index`` of those with ``substring``."""
    match_indices = count()

    def inject_fault(request_line, handle):
        if substring in request_line and next(match_indices) == fault_index:
            return fault(request_line, handle)
        return handle()

    return inject_fault


@pytest.mark.parametrize("name", PROGRAMS)
def test_rerun_after_a_fault_at_any_request_submits_no_extra_job(name, request):
    fixture_name, substring, program = PROGRAMS[name]
    service = request.getfixturevalue(fixture_name)
    snapshots = []

    def record_snapshots(request_line, handle):
        """Record the files and jobs that a process would leave if it were killed here."""
        snapshots.append((read_run_files(), dict(service.jobs)))
        response = handle()
        snapshots.append((read_run_files(), dict(service.jobs)))
        return response

    service.interceptor = record_snapshots
    expected = program()
    job_count = len(service.jobs)
    request_lines = [line for line in service.requests if substring in line]
    assert job_count == 2

    checked_states = []

    def check_rerun(files, jobs, description):
        """Rerun once per distinct state. Many faults leave states that differ only in tokens."""
        job_ids = {
            path: json.loads(content)["data"]["id"]
            for path, content in files.items()
            if ".job" in path.name
        }
        state = set(files), job_ids, set(jobs)
        if state not in checked_states:
            checked_states.append(state)
            restore_state(service, files, jobs)
            assert (program(), len(service.jobs)) == (expected, job_count), description

    for index, snapshot in enumerate(snapshots):
        check_rerun(*snapshot, f"killed at request {index // 2}")
    for fault in (drop_response, return_server_error):
        for index, request_line in enumerate(request_lines):
            restore_state(service)
            service.interceptor = create_fault_injector(fault, index, substring)
            with suppress(DeviceError):
                assert program() == expected
            check_rerun(read_run_files(), service.jobs, f"{fault.__name__} at {request_line}")
    assert len(checked_states) >= 7
