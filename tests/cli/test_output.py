"""No command overwrites an input, or changes an existing output's permissions."""

import os
import stat
import subprocess
import sys
from pathlib import Path

import pytest

TABLE = "a,b,y\n1,0,2\n2,1,4\n3,0,7\n5,2,8\n"


@pytest.fixture(autouse=True)
def input_files(temporary_working_directory):
    for name in ("train.csv", "new.csv", "model.bqm.json", "plot.svg"):
        Path(name).write_text(TABLE)


@pytest.mark.parametrize(
    "command",
    [
        "predict - new.csv -o train.csv",
        "predict new.csv - -o train.csv",
        "compare - --method annealing --report train.csv",
        "circuit - -o train.csv",
        "qubo - -o train.csv",
        "qubo /dev/stdin -o train.csv",
        "qubo - -o model.bqm",
        "sweep - shots 100 --plot plot.svg",
    ],
)
def test_command_refuses_to_overwrite_standard_input(command):
    path = Path(command.split()[-1].replace("model.bqm", "model.bqm.json"))
    with path.open() as stdin:
        arguments = [sys.executable, "-m", "qlinreg", *command.split()]
        process = subprocess.run(arguments, stdin=stdin, capture_output=True, text=True)
    assert path.read_text() == TABLE
    assert process.returncode == 2
    assert f"{path} is also an input" in process.stderr


def test_qubo_refuses_to_overwrite_its_input_with_the_decoding_record(run_cli):
    output = run_cli("qubo model.bqm.json -o model.bqm", exit_code=2)
    assert "model.bqm.json is also an input" in output.err
    assert Path("model.bqm.json").read_text() == TABLE
    assert not Path("model.bqm").exists()


@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_command_refuses_a_link_to_its_input(run_cli, link):
    link("train.csv", "link.csv")
    run_cli("qubo train.csv -o link.csv", exit_code=2)
    assert Path("link.csv").read_text() == TABLE


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("predict train.csv new.csv --method annealing -o out.csv", "out.csv"),
        ("qubo train.csv -o model.bqm", "model.bqm.json"),
        ("compare train.csv --method pseudo-inverse --report out.html", "out.html"),
        ("sweep train.csv reads 5 --plot plot.svg", "plot.svg"),
    ],
)
def test_command_keeps_output_permissions(run_cli, command, name):
    path = Path(name)
    path.write_text("previous")
    path.chmod(0o600)
    run_cli(command)
    assert path.read_text() != "previous"
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_export_refuses_to_overwrite_its_input(run_cli):
    Path("comparison_weights.csv").write_text(TABLE)
    output = run_cli("compare comparison_weights.csv --export .", exit_code=2)
    assert "comparison_weights.csv is also an input" in output.err
    assert Path("comparison_weights.csv").read_text() == TABLE


def test_qubo_writes_no_decoding_record_beside_a_named_pipe(run_cli):
    os.mkfifo("pipe")
    reader = os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)
    run_cli("qubo train.csv --precision 1 -o pipe")
    assert os.read(reader, 8) == b"DIMODBQM"
    os.close(reader)
    assert not Path("pipe.json").exists()
