"""Virtual environments for the peers whose dependencies conflict with qlinreg's."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

PEERS_DIRECTORY = Path(__file__).resolve().parent
_INSTALL_TIMEOUT_SECONDS = 900


@dataclass(frozen=True)
class Environment:
    """The virtual environment `.venv-NAME` in the repository, with `NAME-requirements.txt`."""

    name: str
    base_python: str = sys.executable

    def prepare_interpreter(self) -> Path:
        """Return the interpreter's path, after installing any changed requirements."""
        directory = PEERS_DIRECTORY.parents[1] / f".venv-{self.name}"
        python = directory / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
        required = PEERS_DIRECTORY / f"{self.name}-requirements.txt"
        installed = directory / required.name
        if not installed.exists() or installed.read_text() != required.read_text():
            if not shutil.which(self.base_python):
                raise FileNotFoundError(f"{self.base_python} is not on the PATH")
            run_command([self.base_python, "-m", "venv", directory], _INSTALL_TIMEOUT_SECONDS)
            pip = [python, "-m", "pip", "--disable-pip-version-check"]
            run_command([*pip, "install", "--requirement", required], _INSTALL_TIMEOUT_SECONDS)
            installed.write_text(required.read_text())
        return python


def run_command(command: list[str | Path], timeout: float) -> None:
    subprocess.run(
        command, cwd=PEERS_DIRECTORY.parent, capture_output=True, check=True, timeout=timeout
    )
