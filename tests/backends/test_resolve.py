"""Backends import their optional dependencies only when they are selected."""

import subprocess
import sys
from pathlib import Path

import pytest

import qlinreg
from qlinreg import MissingExtraError, SchuldRegressor
from tests.backends.helpers import X, y


@pytest.mark.parametrize(
    ("backend", "module", "extra"),
    [("fake_kingston", "qiskit_ibm_runtime", "ibm"), ("pennylane", "pennylane", "pennylane")],
)
def test_missing_extra_error_gives_the_install_command(backend, module, extra, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    monkeypatch.delitem(sys.modules, "qlinreg.backends.pennylane", raising=False)
    with pytest.raises(MissingExtraError, match=rf"pip install '\.\[{extra}\]'"):
        SchuldRegressor(backend=backend).fit(X, y)


def test_importing_backends_does_not_import_the_ibm_client():
    code = (
        "import sys, qlinreg.backends; from qlinreg import SimulatedDevice; "
        "print('qiskit_ibm_runtime' in sys.modules)"
    )
    root = Path(qlinreg.__file__).parents[1]
    assert subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True) == "False\n"
