import json

import pandas as pd
import pytest

from qlinreg.cli import main


def test_sweep_of_chip_noise_increases_the_excess_energy(run_cli):
    command = "sweep diabetes noise 0.01,1 --method annealing --cv 2 --json --plot noise.png"
    command += " --tile-count 1"
    low_noise, high_noise = json.loads(run_cli(command).out)
    assert 2 * low_noise["excess_energy"] < high_noise["excess_energy"]
    assert low_noise["held_out"][-1]["rmse"] == pytest.approx(low_noise["rmse"])


def test_sweep_of_chain_strength_leads_with_the_ranked_reads(run_cli):
    command = "sweep diabetes-4 chain-strength 1000,1 --export . --export-formats csv"
    title, header, _, strong, moderate, *_ = run_cli(command).out.splitlines()
    assert title.startswith("Reads")
    assert "broken chains" in header
    assert strong.split()[:2] == ["chain_strength=1000", "2"]
    assert moderate.split()[:2] == ["chain_strength=1", "1"]
    assert pd.read_csv("sweep_fits.csv").ranking.tolist() == [2, 1]


def test_sweep_table_has_device_time(run_cli):
    assert "device seconds" in run_cli("sweep iris-2 noise 0.1,1 --backend fake_manila").out


@pytest.mark.parametrize(
    ("arguments", "exit_code"),
    [
        ("rounds 1,2 --rounds 3", 2),
        ("alpha 0,1 --alpha 2", 2),
        ("reads 4,8 --reads 16", 2),
        ("alpha 0,1", 0),
        ("degree 3,4", 2),  # An even degree is a usage error.
        ("clock-qubits 3,40 --backend aer", 1),  # 40 qubits exceed the simulator's limit.
    ],
)
def test_sweep_exit_code_distinguishes_usage_errors_from_failures(arguments, exit_code):
    with pytest.raises(SystemExit) as exit_info:
        main(["sweep", "iris-2", *arguments.split()])
    assert exit_info.value.code == exit_code


def test_sweep_takes_none_for_the_default_and_explains_its_intervals(run_cli):
    output = run_cli("sweep iris-2 chain-strength none,100 --tile-count 1 --repeats 2").out
    assert "chain_strength=None" in output
    assert "with 95% intervals over the seeds" in output
