"""Sampling on an exact simulator with more shots than a 64-bit integer can count."""

from collections.abc import Callable, Sequence

import numpy as np

from qlinreg.backends.experiment import Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.runs import Job

# NumPy's multinomial sampler counts in int64, and frequencies are rounded back to that type.
_MAX_MULTINOMIAL_SHOTS = 2**62


class _NormalOutcomes(Outcomes):
    """Outcomes whose counts are Python integers, which cannot overflow."""

    @property
    def counts(self) -> dict[str, float]:
        assert self.shots is not None
        pairs = zip(self.values.tolist(), self.frequencies.tolist(), strict=True)
        return {
            format(value, f"0{self.bits}b"): round(frequency * self.shots)
            for value, frequency in pairs
        }


def submit_any_shots(
    submit: Callable[[Sequence[Task], int], Job[list[Outcomes]]], tasks: Sequence[Task], seed: int
) -> Job[list[Outcomes]]:
    """Start a job with an exact simulator's ``submit``, for ``tasks`` with any number of shots.

    A task with more than ``2**62`` shots is submitted for its exact probabilities. Its frequencies
    are then drawn from the normal limit of the multinomial distribution.
    """
    is_large = [(task.shots or 0) > _MAX_MULTINOMIAL_SHOTS for task in tasks]
    if not any(is_large):
        return submit(tasks, seed)
    pairs = list(zip(tasks, is_large, strict=True))
    job = submit([task._replace(shots=None) if large else task for task, large in pairs], seed)

    def get_result() -> list[Outcomes]:
        rng = np.random.default_rng([seed, 1])
        return [
            _draw_normal_outcomes(outcomes, task.shots, rng) if large and task.shots else outcomes
            for (task, large), outcomes in zip(pairs, job.result(), strict=True)
        ]

    return Job(get_result)


def _draw_normal_outcomes(exact: Outcomes, shots: int, rng: np.random.Generator) -> Outcomes:
    """Add noise with the covariance of ``shots`` draws to the probabilities in ``exact``."""
    probabilities = exact.frequencies
    noise = rng.normal(scale=np.sqrt(probabilities / float(shots)))
    frequencies = np.maximum(probabilities + noise - probabilities * noise.sum(), 0.0)
    return _NormalOutcomes(exact.bits, exact.values, frequencies, shots)
