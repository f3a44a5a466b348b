import runpy
from pathlib import Path

import numpy as np
import pytest

from tests.fakes.ibm import IBMService
from tests.problems import compute_relative_error, load_workload

EXAMPLE = runpy.run_path(Path(__file__).parents[1] / "examples" / "open_plan.py")


def test_open_plan_example_rehearses_its_sample_within_the_budget(capsys):
    model = EXAMPLE["run_open_plan"]()
    table = np.loadtxt("diabetes.csv", delimiter=",", skiprows=1)
    assert compute_relative_error(model, table[:, :-1], table[:, -1]) <= 1e-4
    assert model.backend_.startswith("fake_kingston")
    assert model.raw_error_ < 0.2
    assert model.resources().device_seconds < 60
    assert "Forecast:" in capsys.readouterr().out


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_open_plan_example_sends_nothing_after_a_failed_rehearsal(monkeypatch):
    service = IBMService.start(monkeypatch)
    np.savetxt("data.csv", np.column_stack(load_workload("iris-2")), delimiter=",")
    monkeypatch.setitem(EXAMPLE["run_open_plan"].__globals__, "MAX_DEVICE_SECONDS", 3)
    with pytest.raises(SystemExit, match="no job was sent"):
        EXAMPLE["run_open_plan"]("data.csv", "ibm_manila")
    assert not service.requests
