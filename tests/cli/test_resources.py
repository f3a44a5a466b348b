import json

import pytest

pytestmark = pytest.mark.usefixtures("csv_files")


def test_resources_lists_qsvt_and_every_evolution(run_cli):
    costs = json.loads(run_cli("resources diabetes --json").out)
    assert (
        costs["exact"]["two_qubit_gates"]
        < costs["qsvt"]["two_qubit_gates"]
        < costs["walk"]["two_qubit_gates"]
        < costs["lmr"]["copies"]
    )
    assert all(cost["error"] <= 1e-3 and cost["shots"] > 0 for cost in costs.values())
    assert [cost["given"] for cost in costs.values()][:3] == ["entries", "eigenvectors", "copies"]
    assert costs["lmr"]["copies"] > 250 * costs["lmr-moments"]["copies"]
    assert "success probability" in run_cli("resources iris-2 --copies 1000000000000").out


def test_resources_with_a_backend_forecasts_the_fit_on_it(run_cli):
    command = "resources iris-2 --method qsvt --degree 3 --backend fake_manila"
    cost = json.loads(run_cli(f"{command} --max-device-seconds 10 --json").out)["qsvt"]
    assert cost["rounds"] > 1
    assert 8 < cost["device_seconds"] <= 10
    assert len(cost["physical_qubits"]) == cost["qubits"] * cost["tile_count"]
    table = run_cli(command).out
    for label in ("circuit seconds", "forecast acceptance", "forecast damping", "physical qubits"):
        assert label in table
    assert "needs a device" in run_cli("resources iris-2 --max-device-seconds 10", exit_code=1).out


def test_resources_without_data_estimates_logical_resources(run_cli):
    command = "resources --feature-count 1024 --condition-number 3 --tol 0.01"
    costs = json.loads(run_cli(f"{command} --json").out)
    assert costs["qsvt"]["t_gates"] < costs["walk"]["t_gates"] < costs["lmr"]["t_gates"]
    assert list(json.loads(run_cli(f"{command} --evolution walk --json").out)) == ["walk"]
    table = run_cli(f"{command} --method qsvt").out
    for expected in ("t gates", "Spectrum: The 1,024 columns", "Synthesis model: Each rotation"):
        assert expected in table


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--feature-count 4", "Pass DATA, or both"),
        ("iris --condition-number 2", "replace DATA"),
        ("--feature-count 4 --condition-number 0.5", "--condition-number must be"),
        ("--feature-count 4 --condition-number 2 --degree 3", "--degree needs DATA"),
        ("--feature-count 4 --condition-number 2 --evolution exact", "walk or lmr"),
    ],
)
def test_resources_without_data_rejects_invalid_options(run_cli, arguments, message):
    assert message in run_cli(f"resources {arguments}", exit_code=2).err
