"""An error lists every cause, and ends with options that work when pasted."""

import json
import shlex
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

FAULTS = Path(__file__).parents[1] / "data" / "files" / "faults"
SALES = pd.read_csv(FAULTS / "date.csv")


@pytest.fixture
def apply_suggestion(run_cli):
    """Return a function that returns the error, and two weights fitted with its suggestion."""

    def apply_suggestion(path):
        command = ["compare", path, "--method", "pseudo-inverse", "--json"]
        message = run_cli(command, exit_code=2).err
        suggested_options = shlex.split(message.rpartition("To go on, add:")[2])
        result = json.loads(run_cli([*command, *suggested_options]).out)
        return message, result["methods"][0]["coef"][-2:]

    return apply_suggestion


@pytest.mark.parametrize(
    "name", ["date", "minus999", "subtotals", "total_first", "excel_subtotals"]
)
def test_suggested_options_give_exact_weights(apply_suggestion, name):
    np.testing.assert_allclose(apply_suggestion(FAULTS / f"{name}.csv")[1], [2, 5])


def test_error_lists_every_cause(apply_suggestion):
    invalid_columns = {
        "Buyer's name, in full": [f"buyer {letter}" for letter in "abcdefghijklmnopqrstuvwx"],
        "net weight": ["5 kg", "6 kg"] * 12,
        "grade": ["AA", "Aa", "B"] * 8,
        "rebate": [1, 2] + [None] * 22,
    }
    frame = pd.concat([pd.DataFrame(invalid_columns), SALES], axis=1)
    frame.loc[3, "ads"] = -999
    frame.loc[7, "sales"] = np.nan
    frame.to_csv("messy.csv", index=False)
    message, weights = apply_suggestion("messy.csv")
    causes = [
        "identifier",
        "'5 kg'",
        "'Aa'",
        "'rebate' is empty",
        "date",
        "-999",
        "'sales' is empty",
    ]
    assert [cause for cause in causes if cause not in message] == []
    np.testing.assert_allclose(weights, [2, 5])


def test_error_suggests_skipping_prose_above_table(apply_suggestion):
    prose = [
        "Sales by week",
        "Procedure: linear least squares",
        "Data: 1 response and 2 predictors",
        "Parameter Estimate Deviation",
        "B0 100.0 0.1",
        "B1 2.0 0.1",
        "Residual standard deviation 0.0",
        "Source of variation and sums of squares",
        "Data: ads staff sales",
    ]
    table = SALES.drop(columns="date").to_csv(sep=" ", header=False, index=False)
    Path("report.dat").write_text("\n".join([*prose, table]))
    message, weights = apply_suggestion("report.dat")
    assert message.endswith("--skip-rows 9\n")
    np.testing.assert_allclose(weights, [2, 5])


@pytest.mark.parametrize(
    ("name", "option", "row_count"),
    [("subtotals", "--keep-totals", 27), ("minus999", "--keep-negatives", 24)],
)
def test_predict_applies_keep_options_to_both_files(run_cli, name, option, row_count):
    path = FAULTS / f"{name}.csv"
    assert option in run_cli(["predict", path, path], exit_code=2).err
    output = run_cli(["predict", path, path, option, "--method", "annealing"]).out
    assert output.count("\n") == 1 + row_count


def test_predict_accepts_new_rows_without_excluded_column(run_cli):
    Path("new.csv").write_text("staff,ads\n1,10\n")
    output = run_cli(["predict", FAULTS / "date.csv", "new.csv", "--exclude", "date"]).out
    assert float(output.split(",")[-1]) == pytest.approx(125)


def test_error_states_a_repeated_cause_once(run_cli):
    frame = SALES.drop(columns="date")
    frame.loc[3, "ads"] = -999
    frame.loc[5, "staff"] = -9999
    frame.to_csv("codes.csv", index=False)
    message = run_cli("compare codes.csv", exit_code=2).err
    assert message.count("missing-value code") == 1
    assert "column 'ads' holds -999" in message
    assert "column 'staff' (row 7: -9999)" in message


def test_suggested_options_keep_the_code_of_an_excluded_column(apply_suggestion):
    frame = SALES.drop(columns="date")
    frame.insert(0, "sensor", [5, 6, 7, 8, 9, 7] + [-200] * 18)
    frame["sales"] -= 400
    frame.loc[4, "sales"] = -200
    frame.to_csv("sensors.csv", index=False)
    message, weights = apply_suggestion("sensors.csv")
    assert "--exclude sensor --na-values=-200 --drop-bad-rows" in message
    np.testing.assert_allclose(weights, [2, 5])


def test_na_values_option_accepts_a_list(run_cli):
    frame = SALES.drop(columns="date").astype(object)
    frame.loc[3, "ads"] = -5
    frame.loc[5, "sales"] = 0
    frame.to_csv("codes.csv", index=False)
    options = ["--na-values", "-5,0", "--drop-bad-rows", "--method", "pseudo-inverse", "--json"]
    result = json.loads(run_cli(["compare", "codes.csv", *options]).out)
    np.testing.assert_allclose(result["methods"][0]["coef"], [2, 5])
