"""The input and the output of planning."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from qlinreg.backends import Backend
from qlinreg.device_budget import RoundSeconds
from qlinreg.gate.inversions import Inversion
from qlinreg.gate.inversions.error_target import Shots
from qlinreg.gate.weight_queries import WeightQueries
from qlinreg.refinement import Stopping


@dataclass(frozen=True, eq=False)
class Workload:
    """The queries of one round of a fit. A forecast holds for the worst of its targets.

    Attributes:
        query_set: The rows whose predictions give the weights.
        targets: The targets as the circuits encode them, of shape (targets, rows).
    """

    query_set: WeightQueries
    targets: np.ndarray


@dataclass(frozen=True, eq=False)
class PlanRequest:
    """Everything that determines a plan.

    Attributes:
        inversion: Has the user's options and the data. Planning chooses among its ``candidates``.
        stopping: The tolerance, and the rounds in which to reach it.
        shots: The shots of each prediction, ``"auto"``, or None for exact probabilities.
        workload: None if only a range of eigenvalues is known. Each of them is then held to the
            tolerance, and shot noise cannot be forecast.
        correct_damping: Whether a fit's first round runs references, and is divided by their
            damping. Later rounds need none, since line search sets the length of their steps.
    """

    inversion: Inversion
    backend: Backend
    stopping: Stopping
    shots: Shots
    workload: Workload | None
    correct_damping: bool = False


@dataclass(frozen=True, eq=False)
class Plan:
    """A choice of circuit sizes and shots.

    Attributes:
        inversion: The inversion at the chosen sizes.
        shots: The shots of each prediction, or None for exact probabilities.
        signal: The forecast damping on the backend: about the fraction of shots with no error.
        acceptance: The forecast fraction of shots with no detected error.
        tile_count: The instances of each circuit that run side by side, and divide its shots.
        round_seconds: The forecast device time of its rounds, if it was planned for a budget.
    """

    inversion: Inversion
    shots: int | None
    signal: float
    acceptance: float = 1.0
    tile_count: int = 1
    round_seconds: RoundSeconds | None = None

    @classmethod
    def from_transpiled(cls, inversion: Inversion, backend: Backend) -> Self:
        """Create an instance with ``shots=None``, and a noise forecast for ``backend``.

        The forecast comes from transpiling the largest circuit that ``inversion`` builds.
        """
        largest = inversion.largest
        signal = backend.signal(largest)
        tile_count = backend.tile_count or backend.count_tiles(largest)
        return cls(inversion, None, signal, backend.forecast_acceptance(largest), tile_count)

    @classmethod
    def from_estimate(cls, inversion: Inversion, backend: Backend) -> Self:
        """Create an instance with ``shots=None``, and a rough noise forecast for ``backend``.

        The forecast is for the largest circuit that ``inversion`` builds, and transpiles nothing.
        """
        largest = inversion.largest
        signal = backend.estimate_signal(largest)
        tile_count = backend.estimate_tile_count(largest)
        return cls(inversion, None, signal, backend.estimate_acceptance(largest), tile_count)

    @property
    def accepted_signal(self) -> float:
        """The forecast factor by which noise attenuates results of shots with no detected error."""
        return self.signal / self.acceptance if self.acceptance else 0.0
