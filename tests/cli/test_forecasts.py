import json
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.usefixtures("csv_files")


def test_dry_run_shows_jobs_shots_and_device_time(run_cli):
    command = "compare iris-2 --backend fake_guadalupe --sampler chimera --dry-run --run-dir runs"
    costs = json.loads(run_cli(f"{command} --json").out)
    assert costs["gate"]["device_seconds"] > 2 * costs["gate"]["jobs"] > 0
    assert costs["annealing"]["physical_qubits"] > costs["annealing"]["variables"]
    assert not Path("runs").exists()
    text = run_cli("predict train.csv new.csv --target price --shots 99 --dry-run").out
    assert "predictions (4)" in text
    assert re.search(r"total shots +[\d,]+ +396\b", text)
