"""Run directories that qlinreg 0.2.0 wrote resume, with their stored plans and no new job.

Each directory in ``format2`` holds the run directory of one finished program. ``outcome.json`` has
the program's result and the service's record of its last job. Commit 077898b wrote them. Never
regenerate them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from qlinreg import AnnealingRegressor
from tests.compatibility.format2 import programs
from tests.fakes.dwave import LeapService
from tests.fakes.ibm import IBMService

FIXTURES = sorted(path.parent for path in Path(programs.__file__).parent.glob("*/outcome.json"))


def delete_result(job_id):
    """Leave the files of a process that was killed while it waited for ``job_id``."""
    (job_file,) = (
        path
        for path in Path("qlinreg-runs").glob("*/*.job.json")
        if json.loads(path.read_text())["data"]["id"] == job_id
    )
    job_file.with_name(job_file.name.replace(".job.", ".result.")).unlink()


@pytest.mark.filterwarnings("ignore::qlinreg.ReplayWarning", "ignore::qlinreg.NoSignalWarning")
@pytest.mark.parametrize(("state", "error_scale"), [("finished", 3.0), ("pending", 0.01)])
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_format2_run_resumes_on_recalibrated_device_with_no_new_job(
    fixture, state, error_scale, monkeypatch
):
    outcome = json.loads((fixture / "outcome.json").read_text())
    shutil.copytree(fixture / "qlinreg-runs", "qlinreg-runs")
    service = (IBMService if fixture.name.startswith("ibm") else LeapService).start(monkeypatch)
    service.error_scale = error_scale
    if state == "pending":
        service.jobs = outcome["last_job"]
        delete_result(*service.jobs)
    result = getattr(programs, outcome["program"])()
    assert service.submitted == []
    # Several plans of predict_from_states can have the same circuits and nearly the same weights.
    rtol = 1e-3 if "states" in fixture.name else 1e-9
    np.testing.assert_allclose(np.ravel(result), outcome["answer"], rtol=rtol)


@pytest.mark.filterwarnings("ignore::qlinreg.ReplayWarning")
def test_format2_annealing_run_is_extended_with_its_own_step(monkeypatch):
    shutil.copytree(Path(programs.__file__).parent / "dwave_fit/qlinreg-runs", "qlinreg-runs")
    service = LeapService.start(monkeypatch)
    data = programs.DIABETES_X[:, :3], programs.DIABETES_Y
    model = AnnealingRegressor(sampler="dwave", rounds=5)
    for _ in range(2):
        model.fit(*data)
        assert (len(service.submitted), model.tile_count_) == (2, 1)
    assert model.set_params(bits_per_weight=3).fit(*data).resources().calls == 5
