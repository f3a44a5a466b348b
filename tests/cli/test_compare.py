import json
from pathlib import Path

import numpy as np
import pytest

from qlinreg.data import sources
from tests.cli.problem import COEF

pytestmark = pytest.mark.usefixtures("csv_files")


def test_compare_matches_the_pseudo_inverse_on_diabetes(run_cli):
    result = json.loads(run_cli("compare diabetes --json").out)
    methods = {method["name"]: method for method in result["methods"]}
    assert (result["features"][2], result["target"]) == ("bmi", "progression")
    assert methods["gate"]["backend"] == "aer"
    assert (methods["gate"]["given"], methods["qsvt"]["given"]) == ("eigenvectors", "entries")
    for name in ("gate", "qsvt", "annealing"):
        assert methods[name]["error"] < 1e-8 < methods[name]["raw_error"]
        np.testing.assert_allclose(
            methods[name]["coef"], methods["pseudo-inverse"]["coef"], rtol=1e-7
        )
        assert methods[name]["history"][-1]["error"] == methods[name]["error"]


def test_compare_cross_validates_a_file_and_writes_a_report(run_cli):
    text = run_cli(
        "compare train.csv --target price --cv 3 --report out.html --method gate,annealing"
    ).out
    assert all(word in text for word in ("<b>a</b>", "=1+1", f"{COEF[0]:.6g}", "Held-out", "aer"))
    assert "&lt;b&gt;a&lt;/b&gt;" in Path("out.html").read_text()


def test_compare_exports_the_requested_formats(run_cli):
    run_cli("compare train.csv --method annealing --export out/tables --export-formats csv,tex")
    assert {path.suffix for path in Path("out/tables").iterdir()} == {".csv", ".tex"}
    assert "\\textless{}b" in Path("out/tables/comparison_weights.tex").read_text()


def test_compare_streams_a_large_file(run_cli, monkeypatch):
    monkeypatch.setattr(sources, "MAX_IN_MEMORY_VALUES", 10)
    result = json.loads(run_cli("compare train.csv --target price --json").out)
    assert "streamed" in result["notes"][-1]
    np.testing.assert_allclose(result["methods"][1]["coef"], COEF)


def test_compare_is_reproducible_with_the_same_seed(run_cli):
    def get_raw_error(seed):
        command = f"compare iris-2 --method gate --shots 999 --json --seed {seed}"
        return json.loads(run_cli(command).out)["methods"][1]["raw_error"]

    assert get_raw_error(1) == get_raw_error(1) != get_raw_error(2)


def test_compare_accepts_a_quoted_feature_name_with_a_comma(run_cli):
    Path("commas.csv").write_text('"a,mm",b,y\n1,0,2\n2,1,4\n3,0,7\n')
    result = json.loads(run_cli('compare commas.csv --features "A,mm" --method gate --json').out)
    assert result["features"] == ["a,mm"]


def test_compare_exits_with_one_and_reports_other_methods_after_a_failure(run_cli):
    text = run_cli("compare diabetes --method gate,annealing --clock-qubits 2", exit_code=1).out
    assert "gate failed" in text
    assert "simulated annealing" in text


def test_compare_with_a_subset_option_runs_best_subset_and_forward_selection(run_cli):
    result = json.loads(run_cli("compare diabetes-4 --l0-penalty 100000 --json").out)
    supports = {method["name"]: method["support"] for method in result["methods"][1:]}
    assert supports == {"best-subset": ["bmi", "bp"], "forward-selection": ["bmi", "bp"]}


def test_compare_gives_controls_the_encoding_and_rounds_of_the_annealer(run_cli):
    command = "compare iris-2 --method annealing,greedy-sampler --bits-per-weight 3 --rounds 2"
    _, *methods = json.loads(run_cli(f"{command} --json").out)["methods"]
    assert [(method["qubits"], method["rounds"]) for method in methods] == [(6, 2), (6, 2)]
