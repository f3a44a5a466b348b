"""The fewest applications of one block encoding with which a solver prepares the solution state.

Every solver gets the same block, subnormalisation and lower bound on the singular values. Its
tolerance parameter is tuned by the same bisection, since the parameters' meanings differ.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from .environments import PEERS_DIRECTORY, Environment, run_command
from .runner import NWQLIB, QRISP, describe_failure

_EPSILON_RANGE = (1e-4, 0.9)
_BISECTION_STEPS = 7
_TIMEOUT_SECONDS = 900


class EncodedSystem(NamedTuple):
    """`matrix @ x = rhs`, for a unit `rhs`. The block is `matrix / subnormalization`."""

    matrix: np.ndarray
    rhs: np.ndarray
    subnormalization: float
    min_singular_value: float

    @property
    def kappa(self) -> float:
        """The bound on the inverse of the block's smallest singular value."""
        return self.subnormalization / self.min_singular_value

    @property
    def solution(self) -> np.ndarray:
        """The exact solution for the block, whose norm Dalzell's solver takes as an input."""
        return np.linalg.solve(self.matrix / self.subnormalization, self.rhs)


type Solver = Callable[[EncodedSystem, float], tuple[int, np.ndarray]]
"""Maps a system and a tolerance to the number of applications and the postselected amplitudes."""


@dataclass(frozen=True)
class SolverResult:
    """One circuit's figures. If no circuit reaches the error, only `note` is set.

    Attributes:
        error: The distance of the normalised state from the solution, at the best global phase.
    """

    note: str
    applications: int | None = None
    success_probability: float | None = None
    error: float | None = None


class EncodedPeer(NamedTuple):
    """A solver from another library, as `module:function`, and its environment if it needs one."""

    name: str
    solver: str
    environment: Environment | None = None


ENCODED_PEERS = (
    EncodedPeer("PennyLane, minimax polynomial", "polynomial:solve_encoded_system"),
    EncodedPeer("NWQLib, QSVT", "nwqlib_qls:solve_by_inverse", NWQLIB),
    EncodedPeer("NWQLib, Dalzell", "nwqlib_qls:solve_by_shortcut", NWQLIB),
    EncodedPeer("Qrisp, QSVT", "qrisp_solvers:solve_by_inversion", QRISP),
    EncodedPeer("Qrisp, Dalzell", "qrisp_solvers:solve_by_shortcut", QRISP),
)


def measure_solver(solver: Solver, system: EncodedSystem, epsilon: float) -> SolverResult:
    applications, amplitudes = solver(system, epsilon)
    norm = np.linalg.norm(amplitudes)
    overlap = abs(np.vdot(system.solution, amplitudes)) / norm / np.linalg.norm(system.solution)
    error = np.sqrt(max(2 - 2 * overlap, 0))
    return SolverResult(f"tolerance {epsilon:.2g}", applications, float(norm**2), float(error))


def tune_solver(solver: Solver, system: EncodedSystem, max_error: float) -> SolverResult:
    """Bisect the solver's tolerance, and return its shortest circuit within `max_error`."""
    low, high = _EPSILON_RANGE
    best = SolverResult("no tolerance reaches the error")
    for _ in range(_BISECTION_STEPS):
        epsilon = (low * high) ** 0.5
        result = measure_solver(solver, system, epsilon)
        if result.error <= max_error:
            best = result
            low = epsilon
        else:
            high = epsilon
    return best


def run_encoded_peer(peer: EncodedPeer, system: EncodedSystem, max_error: float) -> SolverResult:
    """Tune `peer` in a subprocess, so that a crash or a timeout is reported as a result."""
    with tempfile.TemporaryDirectory() as directory:
        data_file = Path(directory, "system.npz")
        result_file = Path(directory, "result.json")
        np.savez(data_file, **system._asdict())
        arguments = [peer.solver, str(max_error), data_file, result_file]
        try:
            python = peer.environment.prepare_interpreter() if peer.environment else sys.executable
            module = f"{PEERS_DIRECTORY.name}.encoded"
            run_command([python, "-m", module, *arguments], _TIMEOUT_SECONDS)
        except FileNotFoundError as error:
            return SolverResult(f"skipped: {error}")
        except subprocess.SubprocessError as error:
            return SolverResult(describe_failure(error, "in its environment"))
        return SolverResult(**json.loads(result_file.read_text()))


def main(solver_name: str, max_error: str, data_file: str, result_file: str) -> None:
    with np.load(data_file) as data:
        system = EncodedSystem(**{name: array[()] for name, array in data.items()})
    result = tune_solver(resolve_name(f"{__package__}.{solver_name}"), system, float(max_error))
    Path(result_file).write_text(json.dumps(asdict(result)))


if __name__ == "__main__":
    main(*sys.argv[1:])
