"""On the command line, messages name flags in place of Python parameters."""

import json
import warnings
from pathlib import Path

import pytest
from typer.core import TyperOption
from typer.main import get_command

from qlinreg import ConvergenceError, DataFileError, QSVTRegressor
from qlinreg.cli import app
from qlinreg.cli.flags import FlagTranslator, translate_message

LIBRARY_MESSAGE = "Set shots=4000, or pass force=True."
CLI_MESSAGE = "Set --shots 4000, or pass --force."


def create_translator(command="compare", file_names=()):
    parameters = get_command(app).commands[command].params
    options = [parameter for parameter in parameters if isinstance(parameter, TyperOption)]
    return FlagTranslator(options, file_names)


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Set shots=4000 to reach tol=0.001.", "Set --shots 4000 to reach --tol 0.001."),
        ("tol=1e-08, alpha=-1.5", "--tol 1e-08, --alpha -1.5"),
        ("num_reads=1,000,000, or fewer", "--reads 1000000, or fewer"),
        ("random_state=3 and n_jobs=-1", "--seed 3 and --jobs -1"),
        ("Pass rounds= to stop, or pass copies=.", "Pass --rounds to stop, or pass --copies."),
        ("Pass rounds=<count> or degree=...", "Pass --rounds <count> or --degree ..."),
        ("Pass force=True.", "Pass --force."),
        ("With force=False it stops.", "With --force unset it stops."),
        ("fit_intercept=False or fit_intercept=True", "--no-intercept or --intercept"),
        ("Leave copies=None.", "Leave --copies unset."),
        ("Set copies=None, or use rcond=None.", "Omit --copies, or omit --rcond."),
        ("Use backend='spectral'.", "Use --backend spectral."),
        ("backend=fake_manila has 5 qubits.", "--backend fake_manila has 5 qubits."),
        ("Use evolution='exact', 'lmr' or 'walk'.", "Use --evolution exact, lmr or walk."),
        ("run_dir='my runs/tol=1' is full.", "--run-dir 'my runs/tol=1' is full."),
        ("rounds must be positive.", "--rounds must be positive."),
        ("ValueError: shots must be positive.", "ValueError: --shots must be positive."),
        ("Unknown backend 'tol'.", "Unknown --backend 'tol'."),
        ("table and clock_qubits conflict.", "--table and --clock-qubits conflict."),
        ("Use a larger tol or max_rounds.", "Use a larger --tol or --max-rounds."),
        ("Increase tol, shots or degree.", "Increase --tol, --shots or --degree."),
        ("LMR's tol=1 and Aer's limit", "LMR's --tol 1 and Aer's limit"),
        ("Pass force=True (--force) to run.", "Pass --force to run."),
        ("Change random_state (--seed).", "Change --seed."),
        ("Another random_state (--force) helps.", "Another --seed (--force) helps."),
    ],
)
def test_translator_replaces_parameters_with_flags(message, expected):
    translator = create_translator()
    assert translator.translate_message(message) == expected
    assert translator.translate_message(expected) == expected


@pytest.mark.parametrize(
    "message",
    [
        "The error is 0.1 after 2 rounds of 100 shots on this backend.",
        "The number of shots must be positive.",
        "features=40 exceeds the limit at rank=2. Reduce features or annealing_time.",
        "Pass run_dir=False or shots='auto'.",
        "Use SchuldRegressor(inversion='measured') or backend=SimulatedDevice('a', noise=1).",
        "Column 'max_rounds' and column \"the user's shots=3\" are empty.",
        "Cannot write results/tol=1/out, max_rounds.csv or shots=5-0.qasm.",
        "Add --max-rounds 3 --na-values=-200.",
    ],
)
def test_translator_leaves_other_text_unchanged(message):
    assert create_translator().translate_message(message) == message


def test_translator_uses_only_the_options_of_its_command():
    message = "Set shots=10, alpha=1 or precision=[-1, 0.5]."
    assert (
        create_translator("qubo").translate_message(message)
        == "Set shots=10, --alpha 1 or --precision -1,0.5."
    )
    assert (
        create_translator("compare").translate_message(message)
        == "Set --shots 10, --alpha 1 or precision=[-1, 0.5]."
    )


def test_translator_leaves_file_names_unchanged():
    translator = create_translator(file_names=["tol", "with shots=5 (new)"])
    message = "Cannot copy tol to with shots=5 (new). Set tol=1."
    assert (
        translator.translate_message(message)
        == "Cannot copy tol to with shots=5 (new). Set --tol 1."
    )


@pytest.fixture
def failing_qsvt(monkeypatch):
    def raise_error(*_):
        raise ConvergenceError(LIBRARY_MESSAGE)

    monkeypatch.setattr(QSVTRegressor, "fit", raise_error)
    monkeypatch.setattr(QSVTRegressor, "resources", raise_error)


def test_error_names_flags(run_cli, failing_qsvt):
    output = run_cli("predict iris-2 iris-2 --method qsvt", exit_code=1)
    assert output.err.endswith(f"\nError: {CLI_MESSAGE}\n")
    assert translate_message(LIBRARY_MESSAGE) == LIBRARY_MESSAGE


@pytest.mark.parametrize(
    "command",
    ["compare iris-2", "compare iris-2 --dry-run", "sweep iris-2 degree 3"],
)
def test_failure_names_flags_in_tables_but_not_in_json(run_cli, failing_qsvt, command):
    assert CLI_MESSAGE in run_cli(f"{command} --method qsvt", exit_code=1).out
    json_output = run_cli(f"{command} --method qsvt --json", exit_code=1).out
    assert json.loads(json_output)
    assert LIBRARY_MESSAGE in json_output
    assert "--shots" not in json_output


def test_failure_names_flags_in_the_report(run_cli, failing_qsvt):
    run_cli("compare iris-2 --method qsvt --report report.html", exit_code=1)
    assert CLI_MESSAGE in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("predict iris-2 iris-2", f"Warning: {CLI_MESSAGE}"),
        ("compare iris-2", f"qsvt: {CLI_MESSAGE}"),
        ("sweep iris-2 degree 3", f"Warning: At --degree 3: {CLI_MESSAGE}"),
    ],
)
def test_warning_names_flags(run_cli, monkeypatch, command, expected):
    original_fit = QSVTRegressor.fit

    def fit_with_warning(*arguments):
        warnings.warn(LIBRARY_MESSAGE, stacklevel=2)
        return original_fit(*arguments)

    monkeypatch.setattr(QSVTRegressor, "fit", fit_with_warning)
    output = run_cli(f"{command} --method qsvt --rounds 1")
    assert expected in output.out + output.err


def test_error_leaves_a_path_argument_unchanged(run_cli):
    Path("max_rounds").mkdir()
    output = run_cli("predict iris-2 iris-2 -o max_rounds", exit_code=2)
    assert output.err == "Error: Cannot write max_rounds: it is a directory.\n"


def test_file_error_leaves_an_unquoted_column_name_unchanged(run_cli, monkeypatch):
    def raise_error(*_, **__):
        raise DataFileError("Add --exclude max_rounds")

    monkeypatch.setattr("qlinreg.data.files.open_dataset", raise_error)
    assert run_cli("compare iris-2", exit_code=2).err == "Error: Add --exclude max_rounds\n"


def test_tables_leave_column_names_unchanged(run_cli):
    Path("data.csv").write_text("max_rounds,shots=5,tol\n1,0,2\n2,1,4\n3,0,7\n5,2,8\n")
    output = run_cli("compare data.csv --method pseudo-inverse").out
    assert all(text in output for text in ("Weights for tol", "max_rounds", "shots=5"))
