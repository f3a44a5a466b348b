import io

import numpy as np
import pandas as pd
import pytest

from tests.cli.problem import COEF, INTERCEPT, X
from tests.problems import load_workload

pytestmark = pytest.mark.usefixtures("csv_files")


@pytest.mark.parametrize("method", ["gate", "qsvt", "annealing"])
def test_predict_matches_columns_by_name(run_cli, method):
    run_cli(f"predict train.csv new.csv --target price --method {method} -o out.csv")
    predictions = pd.read_csv("out.csv")
    assert list(predictions) == ["row", "prediction"]
    np.testing.assert_allclose(predictions.prediction, X[:4] @ COEF + INTERCEPT, atol=1e-9)


def test_predict_with_shots_has_standard_errors(run_cli):
    predictions = pd.read_csv(
        io.StringIO(run_cli("predict train.csv new.csv --target price --shots 10000").out)
    )
    assert np.all(
        np.abs(predictions.prediction - X[:4] @ COEF - INTERCEPT) < 4 * predictions.stderr
    )
    assert predictions.stderr.between(1e-5, 0.02).all()


@pytest.mark.parametrize(
    "options", ["--shots 99999 --clock-qubits 3", "--shots 1000 --method qsvt"]
)
def test_predict_intervals_include_the_bias(run_cli, options):
    predictions = pd.read_csv(io.StringIO(run_cli(f"predict iris-2 iris-2 {options}").out))
    exact = pd.read_csv(io.StringIO(run_cli("predict iris-2 iris-2").out)).prediction
    assert exact.between(predictions.lower, predictions.upper).mean() >= 0.93


def test_predict_with_a_budget_runs_no_circuit_beyond_the_fit(run_cli):
    options = "--method qsvt --degree 3 --backend fake_manila --max-device-seconds 9"
    output = run_cli(f"predict iris-2 iris-2 {options}")
    assert output.out.startswith("row,prediction\n")
    assert "s of --max-device-seconds 9 used" in output.err


def test_predict_with_best_subset_names_the_selected_features(run_cli):
    output = run_cli("predict diabetes-4 diabetes-4 --method best-subset --subset-size 1")
    X, y = load_workload("diabetes-4")
    expected = np.polyval(np.polyfit(X[:, 2], y, 1), X[:, 2])
    np.testing.assert_allclose(pd.read_csv(io.StringIO(output.out)).prediction, expected)
    assert "selected bmi, with a training RSS" in output.err
