"""The division of tasks into jobs, and the execution of one job through a session's journal."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import batched
from typing import Protocol, Self, override

import numpy as np

from qlinreg.backends.experiment import Experiment, Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.errors import DeviceError
from qlinreg.runs import Job, JobRecord, JobRequest, JobTooLongError, Session

type Batch = Sequence[tuple[int, int | None]]
"""The circuits of one job, each as the index of its task and its number of shots."""


class JobExecutor(Protocol):
    """The members of ``Backend`` that this module uses. ``Backend`` documents them."""

    name: str
    paid: bool
    tile_count: int | None

    def send(self, tasks: Sequence[Task], seed: int, token: str | None) -> Job[list[Outcomes]]: ...

    def find(self, tasks: Sequence[Task], ticket: JobRecord) -> Job[list[Outcomes]] | None: ...

    def count_shots(self, jobs: Sequence[Batch], experiment: Experiment) -> int: ...

    def exceeds_time_limit(self, job: Batch, tasks: Sequence[Task]) -> bool: ...


@dataclass(frozen=True)
class CircuitRequest(JobRequest[list[Outcomes]]):
    """A request to run ``tasks`` as one job on ``backend``. A simulator uses ``seed``."""

    backend: JobExecutor
    tasks: Sequence[Task]
    seed: int

    @classmethod
    def from_batch(
        cls, backend: JobExecutor, batch: Batch, tasks: Sequence[Task], seed: int = 0
    ) -> Self:
        """Create the request for one job from ``batch``, a list of (index in ``tasks``, shots)."""
        return cls(backend, [Task(tasks[index].experiment, shots) for index, shots in batch], seed)

    @property
    @override
    def service(self) -> str | None:
        return self.backend.name if self.backend.paid else None

    @override
    def compute_key(self) -> Iterator[object]:
        """Yield the values that are hashed to identify this job in the on-disk cache of results.

        They are the number of parallel copies of each circuit (``tile_count``) unless it is 1, and
        then each circuit's fingerprint, preceded by its shots if they differ from the previous
        circuit's.
        """
        if self.backend.tile_count != 1:
            yield "tile_count", self.backend.tile_count
        for index, (experiment, shots) in enumerate(self.tasks):
            if not index or shots != self.tasks[index - 1].shots:
                yield shots
            yield from fingerprint_circuit(experiment.circuit)

    @override
    def create_context(self) -> None:
        """Raise ``JobTooLongError`` if the job is forecast to exceed the backend's time limit.

        Otherwise return None: a circuit job needs no extra stored data to decode its result.
        """
        # Compute the whole recursive split, so that a circuit that is too long and cannot be split
        # raises DeviceError before any job is submitted.
        if len(bisect_to_time_limit(self.backend, create_batch(self.tasks), self.tasks)) > 1:
            raise JobTooLongError

    @override
    def submit_job(self, record: JobRecord) -> Job[list[Outcomes]]:
        return self.backend.send(self.tasks, self.seed, record.token)

    @override
    def find_job(self, record: JobRecord) -> Job[list[Outcomes]] | None:
        return self.backend.find(self.tasks, record)

    @override
    def encode_result(self, result: list[Outcomes]) -> object:
        return [outcomes.counts for outcomes in result]

    @override
    def decode_result(self, data: list[dict[str, float]]) -> list[Outcomes]:
        return list(map(_decode_outcomes, data, self.tasks, strict=True))


def create_batch(tasks: Sequence[Task]) -> Batch:
    """Return the (index, shots) pairs that run each of ``tasks`` once, with all its shots."""
    return [(index, task.shots) for index, task in enumerate(tasks)]


def split_batch(batch: Batch, max_circuits: int) -> list[Batch]:
    """Split ``batch`` into consecutive batches of at most ``max_circuits`` circuits."""
    return [list(part) for part in batched(batch, max_circuits, strict=False)]


def run_batch(
    backend: JobExecutor, batch: Batch, tasks: Sequence[Task], session: Session
) -> Iterator[tuple[int, Outcomes]]:
    """Run ``batch`` as one job, or in halves if it exceeds the backend's time limit for a job.

    ``batch`` lists the circuits as (index in ``tasks``, shots).

    Yields:
        The task index and the outcomes of each circuit. An index repeats if its shots were split.
    """
    # Draw the seed even if the job's result is cached on disk, so that the later jobs of a resumed
    # run get the same seeds as in an uninterrupted run.
    seed = int(session.rng.integers(2**31))
    request = CircuitRequest.from_batch(backend, batch, tasks, seed)
    try:
        results, usage = session.journal.run_job(request)
    except JobTooLongError:
        for half in _bisect_batch(backend, batch, tasks):
            yield from run_batch(backend, half, tasks, session)
        return
    session.receipts.append((usage, sum(outcomes.shots or 0 for outcomes in results)))
    yield from zip((index for index, _ in batch), results, strict=True)


def bisect_to_time_limit(backend: JobExecutor, batch: Batch, tasks: Sequence[Task]) -> list[Batch]:
    """Bisect ``batch`` recursively, until no part is forecast to exceed a job's time limit."""
    if not backend.exceeds_time_limit(batch, tasks):
        return [batch]
    halves = _bisect_batch(backend, batch, tasks)
    return [part for half in halves for part in bisect_to_time_limit(backend, half, tasks)]


def _bisect_batch(backend: JobExecutor, batch: Batch, tasks: Sequence[Task]) -> list[Batch]:
    """Return two batches with half of the circuits each or, for one circuit, half of its shots."""
    if len(batch) > 1:
        return split_batch(batch, math.ceil(len(batch) / 2))
    ((index, shots),) = batch
    half = [(index, math.ceil((shots or 1) / 2))]
    experiment = tasks[index].experiment
    executed_shots = backend.count_shots([batch], experiment)
    if backend.count_shots([half], experiment) >= executed_shots:
        raise DeviceError(
            f"One circuit of {executed_shots:,} shots exceeds the time limit of a job on "
            f"{backend.name}, and cannot be split. Raise the sampler's max_execution_time, or "
            "lower its twirling options' num_randomizations or shots_per_randomization."
        )
    return [half, half]


def _decode_outcomes(counts: dict[str, float], task: Task) -> Outcomes:
    """Convert the cached ``counts`` of ``task`` to ``Outcomes``.

    If the task has no shots, ``counts`` holds exact probabilities, which are not renormalised.
    """
    outcomes = Outcomes.from_counts(counts, len(next(iter(counts))))
    if task.shots:
        return outcomes
    return replace(outcomes, frequencies=np.array([*counts.values()]), shots=None)
