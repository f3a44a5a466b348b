"""A simulator with no statevector, which computes each outcome distribution in closed form."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np

from qlinreg.backends.base import Backend
from qlinreg.backends.experiment import Experiment, Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.runs import Job


class SpectralBackend(Backend):
    """Reproduces the noiseless circuit's errors: inversion bias, finite copies and shot noise."""

    name = "spectral"
    executes = False
    exact = True

    @override
    def most_qubits(self, experiment: Experiment) -> float:
        return math.inf

    @override
    def check(self, experiment: Experiment, shots: int | None, *, force: bool = False) -> None:
        if experiment.closed_form is None:
            raise ValueError(
                "backend='spectral' has no closed form for a custom evolution, inversion, state "
                "preparation or block encoding, and would ignore it. Use backend='aer'."
            )

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        rng = np.random.default_rng(seed)
        return Job(lambda: [compute_outcomes(task, rng) for task in tasks])


def compute_outcomes(task: Task, rng: np.random.Generator | None = None) -> Outcomes:
    """Compute the outcome probabilities of the circuit of ``task`` by formula, without its gates.

    If the task has a number of shots, sample that many outcomes with ``rng``.
    """
    experiment, shots = task
    if shots and experiment.sample:
        return experiment.sample(shots, np.random.default_rng(rng))
    assert experiment.closed_form is not None
    probabilities = experiment.closed_form()
    if experiment.support is None:
        return Outcomes.from_probabilities(probabilities, shots, rng)
    return Outcomes.from_sparse_probabilities(
        experiment.support, probabilities, experiment.qubits, shots, rng
    )
