"""The device time that one fit may spend, tracked over refinement iterations and targets."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple, Self

from qlinreg._utils.validation import check_range


class RoundSeconds(NamedTuple):
    """The forecast device time of each round (iteration of iterative refinement) of a fit.

    Attributes:
        first: The seconds of a target's first round, which includes any calibration circuits.
        later: The seconds of each later round.
    """

    first: float
    later: float

    def count_rounds(self, seconds: float) -> int:
        """Return how many rounds (iterations of iterative refinement) fit in ``seconds``."""
        if seconds < self.first:
            return 0
        return 1 + math.floor((seconds - self.first) / self.later)

    def sum_rounds(self, round_count: int) -> float:
        """Return the total seconds of ``round_count`` refinement iterations, which must be >= 1."""
        return self.first + (round_count - 1) * self.later


@dataclass
class DeviceBudget:
    """Tracks the device time of one ``fit`` call, whose target columns are fitted in sequence.

    Its decisions depend only on the charged and forecast times that it is given. Both are stored on
    disk, so a resumed fit stops at the same iteration of iterative refinement.

    Attributes:
        max_seconds: The estimator's ``max_device_seconds``.
        target_count: The number of target columns that need to run circuits.
    """

    max_seconds: float
    target_count: int
    # The forecast and the charged seconds of each refinement iteration so far.
    _rounds: list[tuple[float, float]] = field(default_factory=list, init=False)
    _started_target_count: int = field(default=0, init=False)

    @classmethod
    def from_option(cls, max_device_seconds: float | None, target_count: int) -> Self | None:
        """Validate ``max_device_seconds``, and create its budget. None means no budget."""
        if max_device_seconds is None:
            return None
        check_range("max_device_seconds", max_device_seconds, 0)
        return cls(float(max_device_seconds), max(target_count, 1))

    @property
    def seconds_per_target(self) -> float:
        """The seconds that each target column is planned for: an equal part of the budget."""
        return self.max_seconds / self.target_count

    @property
    def used_seconds(self) -> float:
        """The device seconds charged so far, including those of jobs replayed from disk."""
        return sum(charged for _, charged in self._rounds)

    def start_target(self) -> float:
        """Start the next target column, and return the ``used_seconds`` at which it must stop.

        The unspent time is divided equally among the targets that have not been fitted yet.
        """
        remaining_target_count = max(self.target_count - self._started_target_count, 1)
        self._started_target_count += 1
        return self.used_seconds + (self.max_seconds - self.used_seconds) / remaining_target_count

    def adjust_forecast(self, forecast_seconds: float) -> float:
        """Return ``forecast_seconds`` plus the largest overrun of any earlier iteration.

        An overrun is the charged time minus the forecast time. It may arise per job or per shot, so
        it is scaled up if this iteration is longer than that one, but never scaled down.
        """
        excesses = (
            (charged - forecast) * max(1.0, forecast_seconds / forecast)
            for forecast, charged in self._rounds
        )
        return forecast_seconds + max([0.0, *excesses])

    def record_round(self, forecast_seconds: float, charged_seconds: float | None) -> None:
        """Record one refinement iteration's device time. An unknown charge counts as forecast."""
        if charged_seconds is None:
            charged_seconds = forecast_seconds
        self._rounds.append((forecast_seconds, charged_seconds))
