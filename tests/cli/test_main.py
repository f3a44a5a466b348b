import os
import pty
import subprocess
import sys
import warnings

import pytest

import qlinreg
from qlinreg.cli import main

pytestmark = pytest.mark.usefixtures("csv_files")


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("compare absent.csv", "absent.csv"),
        ("compare train.csv --target cost", "cost"),
        ("compare train.csv --method gate --backend qpu", "Unknown --backend"),
        ("compare train.csv --method best", "Unknown --method"),
        ("compare train.csv --cv 1", "cv"),
        ("compare train.csv --report no/such/directory.html", "Cannot write"),
        ("predict train.csv new.csv --target price -o train.csv", "also an input"),
        ("predict train.csv new.csv", "Price"),
        ("circuit iris-2 --x 1,2,3", "2 features"),
        ("qubo iris-2 --precision 1,x", "--precision"),
        ("resources iris-2 --tol -1", "--tol"),
        ("resources iris-2 --evolution exact --copies 10", "copies"),
        ("predict iris iris --sampler pegasus", "--method annealing"),
        ("compare iris --method gate-textbook --clock-qubits 3", "--clock-qubits applies only"),
        ("circuit iris --degree 3", "--method qsvt"),
        ("predict iris iris --method qsvt --copies 3", "--method gate"),
        ("predict iris iris -o out.xlsx", ".xlsx"),
        ("compare iris --export train.csv/out", "not a writable directory"),
        ("compare iris --export out --export-formats pdf,doc", "'doc'"),
        ("sweep iris shots 10 --export-formats pdf", "requires --export"),
        ("predict iris iris --positive", "gate cannot constrain its weights. Omit --positive"),
        ("predict iris iris --subset-size 2", "--method best-subset"),
        ("compare iris --subset-size 9", "--subset-size"),
        ("compare iris --subset-size 2 --rounds 3", "--rounds applies only"),
        ("compare iris --subset-size 2 --rcond 0.1", "does not accept --rcond"),
        ("circuit iris-2 --x 1,nan", "finite"),
        ("compare iris --method gate --run-dir train.csv", "train.csv"),
    ],
)
def test_usage_error_names_its_cause_and_exits_with_two(run_cli, command, cause):
    output = run_cli(command, exit_code=2)
    assert cause in (output.out or output.err)


def test_help_and_version_import_no_heavy_library(run_cli):
    assert run_cli("--version").out.split() == ["qlinreg", qlinreg.__version__]
    program = """
import sys
from qlinreg.cli import main
try:
    main(["compare", "--help"])
finally:
    print({"numpy", "pandas", "qiskit"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert "--max-rounds" in output
    assert output.splitlines()[-1] == "set()"


def test_progress_is_shown_only_on_a_terminal():
    program = """
from qlinreg._utils import progress
progress._DISPLAY_DELAY_SECONDS = 0
with progress.track_progress("Refining", total=2) as advance:
    advance("error 1e-3")
"""
    command = [sys.executable, "-c", program]
    environment = {**os.environ, "TERM": "xterm"}
    piped = subprocess.run(command, capture_output=True, env=environment, check=True)
    assert piped.stdout == piped.stderr == b""
    reader_descriptor, terminal_descriptor = pty.openpty()
    subprocess.run(command, stderr=terminal_descriptor, env=environment, check=True)
    os.close(terminal_descriptor)
    assert b"Refining" in os.read(reader_descriptor, 10_000)
    os.close(reader_descriptor)


def test_main_names_the_source_of_warnings_other_than_user_warnings(capfd, monkeypatch):
    def emit_warnings(*_, **__):
        for category in (SyntaxWarning, FutureWarning, UserWarning):
            warnings.warn_explicit("text", category, "library.py", 1)

    monkeypatch.setattr("qlinreg.cli.app", emit_warnings)
    main([])
    assert capfd.readouterr().err == "FutureWarning in library.py: text\nWarning: text\n"
