"""Run directories that qlinreg 0.1.0 wrote resume, with their stored plans and no new job.

Each directory in ``format1`` holds the run directory of one program, which finished or was killed
while it waited for a job. ``outcome.json`` has the result of the uninterrupted program, and the
service's record of the pending job. Commit 1163978 wrote them. Never regenerate them.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.compatibility.format1 import programs
from tests.fakes.dwave import LeapService
from tests.fakes.ibm import IBMService

FIXTURES = sorted(path.parent for path in Path(programs.__file__).parent.glob("*/outcome.json"))


@pytest.mark.filterwarnings("error::UserWarning", "ignore::qlinreg.ReplayWarning")
@pytest.mark.parametrize("fixture", FIXTURES, ids=lambda fixture: fixture.name)
def test_format1_run_resumes_on_recalibrated_device_with_no_new_job(fixture, monkeypatch):
    outcome = json.loads((fixture / "outcome.json").read_text())
    shutil.copytree(fixture / "qlinreg-runs", "qlinreg-runs")
    service = (IBMService if fixture.name.startswith("ibm") else LeapService).start(monkeypatch)
    service.jobs = outcome["pending"]
    # A new plan for these error rates would differ from the stored one.
    service.error_scale = 0.01
    result = getattr(programs, outcome["program"])()
    assert service.submitted == []
    np.testing.assert_allclose(np.ravel(result), outcome["answer"], rtol=1e-9)
