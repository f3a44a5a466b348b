import pandas as pd
import pytest

from qlinreg.cli import main
from tests.cli.problem import X, y


@pytest.fixture
def csv_files(temporary_working_directory):
    """Write train.csv, and new.csv with its columns reordered and in upper case."""
    frame = pd.DataFrame({"Price": y, "<b>a</b>": X[:, 0], "=1+1": X[:, 1]})
    frame.to_csv("train.csv", index=False)
    new_rows = frame[["=1+1", "<b>a</b>"]].rename(columns=str.upper)[:4]
    new_rows.to_csv("new.csv", index=False, sep=";")


@pytest.fixture
def run_cli(capfd):
    """Return a function that runs a command, checks its exit code, and returns its output."""

    def run_cli(command, exit_code=0):
        arguments = command.split() if isinstance(command, str) else list(map(str, command))
        with pytest.raises(SystemExit) as exit_info:
            main(arguments)
        output = capfd.readouterr()
        assert exit_info.value.code == exit_code, output.err
        return output

    return run_cli
