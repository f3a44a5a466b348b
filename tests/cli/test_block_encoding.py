"""``--block-encoding unary`` in each command. ``test_export.py`` covers ``circuit``."""

import io
import json

import numpy as np
import pandas as pd
import pytest

from tests.cli.problem import COEF, INTERCEPT, X

pytestmark = pytest.mark.usefixtures("csv_files")

UNARY = "--target price --method qsvt --block-encoding unary"


def test_compare_fits_with_two_unary_circuits_a_round(run_cli):
    output = run_cli(f"compare train.csv {UNARY} --cv 2 --json --report report.html")
    _, method = json.loads(output.out)["methods"]
    np.testing.assert_allclose(method["coef"], COEF, atol=1e-9)
    assert method["qubits"] == 5
    assert method["circuits"] == 2 * method["rounds"]


def test_sweep_of_the_unary_degree_lowers_the_error(run_cli):
    low, high = json.loads(run_cli(f"sweep train.csv degree 3,15 {UNARY} --json").out)
    assert low["qubits"] == high["qubits"] == 5
    assert high["error"] < low["error"] / 10


def test_predict_with_unary_circuits_has_covering_intervals(run_cli):
    output = run_cli(f"predict train.csv new.csv {UNARY} --shots 100000")
    predictions = pd.read_csv(io.StringIO(output.out))
    deviations = np.abs(predictions.prediction - X[:4] @ COEF - INTERCEPT)
    assert np.all(deviations < predictions.upper - predictions.lower)
    assert predictions.stderr.between(1e-5, 0.02).all()


def test_resources_reports_the_unary_acceptance_on_a_device(run_cli):
    options = "--degree 5 --backend fake_guadalupe --rounds 3 --tile-count 2 --json"
    cost = json.loads(run_cli(f"resources train.csv {UNARY} {options}").out)["qsvt"]
    assert (cost["block_encoding"], cost["qubits"]) == ("unary", 5)
    assert len(set(cost["physical_qubits"])) == 10
    assert cost["circuits"] == 2 * (cost["rounds"] + 2)  # The first round has two references.
    assert 0 < cost["forecast_damping"] < cost["forecast_acceptance"] < 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--block-encoding unary", "--block-encoding applies only to the method qsvt"),
        ("--method qsvt --block-encoding ternary", "Unknown --block-encoding 'ternary'"),
    ],
)
def test_block_encoding_rejects_other_methods_and_names(run_cli, options, message):
    assert message in run_cli(f"predict iris-2 iris-2 {options}", exit_code=2).err
