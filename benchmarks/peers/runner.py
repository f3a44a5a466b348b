"""Run a peer in a subprocess, so that a crash or a timeout is reported as a result."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .environments import PEERS_DIRECTORY, Environment, run_command


@dataclass(frozen=True)
class Peer:
    """A method from another library.

    Attributes:
        given: Its input model, "eigenvectors" or "entries".
        candidates: The `module:function` that yields its circuits, smallest first.
        environment: Its virtual environment, or None for the current one.
    """

    name: str
    given: str
    candidates: str
    environment: Environment | None = None


NWQLIB = Environment("nwqlib", "python3.12")
QRISP = Environment("qrisp", "python3.13")
PEERS = (
    Peer("Direct rotation (a control)", "eigenvectors", "direct_rotation:generate_candidates"),
    Peer("Qiskit HHL", "eigenvectors", "qiskit_hhl:generate_candidates"),
    Peer("PennyLane, dense", "eigenvectors", "pennylane_qsvt:generate_dense_candidates"),
    Peer("NWQLib, dense", "eigenvectors", "nwqlib_qls:generate_dense_candidates", NWQLIB),
    Peer("PennyLane, FABLE", "entries", "pennylane_qsvt:generate_fable_candidates"),
    Peer("Qrisp, Pauli", "entries", "qrisp_qsvt:generate_pauli_candidates", QRISP),
    Peer("NWQLib, Pauli", "entries", "nwqlib_qls:generate_pauli_candidates", NWQLIB),
)


@dataclass(frozen=True)
class PeerResult:
    """A peer's smallest circuit that reaches the tolerance. If none does, only `note` is set.

    Attributes:
        note: The clock size or polynomial degree, or why the peer stopped.
        shots: The shots per row for a standard error of 1%.
        error: |X (w - w_pinv)| / |X w_pinv|.
        seconds: The time to build and simulate that circuit.
    """

    note: str
    two_qubit_gates: int | None = None
    qubits: int | None = None
    shots: float | None = None
    error: float | None = None
    seconds: float | None = None


def run_peer(
    peer: Peer,
    X: np.ndarray,
    y: np.ndarray,
    tol: float = 1e-3,
    timeout: float = 240.0,
    forms: tuple[str, ...] = ("triangular", "normal"),
) -> PeerResult:
    """Find the smallest circuit, in either form, with which `peer` predicts within `tol`.

    No intercept is fitted, so centre X and y first. `timeout` is in seconds for each form, and
    excludes the installation on first use.
    """
    try:
        python = peer.environment.prepare_interpreter() if peer.environment else sys.executable
    except FileNotFoundError as error:
        return PeerResult(f"skipped: {error}")
    except subprocess.SubprocessError as error:
        return PeerResult(f"skipped: {describe_failure(error, 'while installing')}")

    def run_form(form: str) -> PeerResult:
        with tempfile.TemporaryDirectory() as directory:
            data_file = Path(directory, "data.npz")
            result_file = Path(directory, "result.json")
            np.savez(data_file, X=np.asarray(X, dtype=float), y=np.asarray(y, dtype=float))
            # As a top-level package, the peers import nothing else from this repository.
            module = f"{PEERS_DIRECTORY.name}.worker"
            worker = [python, "-m", module, peer.candidates, form, str(tol)]
            try:
                run_command([*worker, data_file, result_file], timeout)
            except subprocess.SubprocessError as error:
                stage = _read_result(result_file).note
                return PeerResult(f"{form}: {describe_failure(error, stage)}")
            result = _read_result(result_file)
            return replace(result, note=f"{form}, {result.note}")

    return min(map(run_form, forms), key=lambda result: result.two_qubit_gates or np.inf)


def _read_result(result_file: Path) -> PeerResult:
    if not result_file.exists():
        return PeerResult("before its first circuit")
    return PeerResult(**json.loads(result_file.read_text()))


def describe_failure(error: subprocess.SubprocessError, stage: str) -> str:
    if isinstance(error, subprocess.TimeoutExpired):
        return f"timed out after {error.timeout:g} s {stage}"
    lines = error.stderr.decode(errors="replace").strip().splitlines()
    is_killed = error.returncode < 0
    reason = lines[-1] if lines and not is_killed else f"status {error.returncode}"
    return f"failed {stage}: {reason}"
