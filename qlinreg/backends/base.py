"""The interface that every backend implements."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Self

from qiskit.circuit import QuantumCircuit

from qlinreg._utils.progress import track_progress
from qlinreg.backends.batching import (
    Batch,
    CircuitRequest,
    bisect_to_time_limit,
    run_batch,
    split_batch,
)
from qlinreg.backends.device_layout import DeviceLayout
from qlinreg.backends.experiment import CircuitResources, Experiment, Task
from qlinreg.backends.large_shots import submit_any_shots
from qlinreg.backends.outcomes import Outcomes
from qlinreg.circuits.lowering import check_gate_limit, lower
from qlinreg.errors import DeviceError, TooLargeError
from qlinreg.runs import Job, JobRecord, Session, compute_digest, derive_former_identity

MIN_SIGNAL = 0.05
"""The fraction of error-free shots, among those with no detected error, below which a circuit's
result is dominated by the device's bias at any number of shots."""

MIN_SIGNAL_TO_NOISE = 2
"""The signal-to-noise ratio below which a circuit's result is indistinguishable from zero."""

MAX_SIMULATED_QUBITS = 26
"""The default limit of a simulator. A statevector of this many qubits takes 1 GiB."""

UNLIMITED_SHOTS = 10**300
"""A number of shots that no plan reaches. Unlike infinity, it is an integer."""


class Backend(ABC):
    """Validates circuits, and runs each with its own number of shots.

    A subclass sets ``name``, and implements :meth:`most_qubits` and :meth:`submit`.

    Attributes:
        name: The backend's name in results and error messages.
        executes: Whether it executes circuits. False if it computes their outcomes in closed form.
        exact: Whether it can return exact probabilities instead of shots.
        noisy: Whether it is known to have errors that shrink expectation values towards zero.
        paid: Whether its jobs cost money.
        outage: The error that prevented a connection to its service, if any. The backend can then
            only replay stored jobs.
        most_planned_shots: The maximum shots per prediction that are chosen automatically, for each
            tile (an instance of the circuit on its own disjoint qubits). By default there is none.
        most_copies: The maximum number of copies of the data's density matrix that one circuit may
            use for density-matrix exponentiation (``evolution="lmr"``).
        tile_count: The maximum instances of a circuit that run side by side, or None to plan them
            for each circuit. :meth:`with_tiles` sets it.
    """

    name: str
    executes = True
    exact = False
    noisy = False
    paid = False
    outage: DeviceError | None = None
    most_planned_shots = UNLIMITED_SHOTS
    most_copies: float = math.inf
    circuits_per_job = 64
    tile_count: int | None = 1

    @property
    def has_errors(self) -> bool:
        """Whether to expect errors. A paid device has them even if it publishes no error rates."""
        return self.noisy or self.paid

    @abstractmethod
    def most_qubits(self, experiment: Experiment) -> float:
        """Return the maximum qubit count, possibly infinite, of a circuit like ``experiment``."""

    @abstractmethod
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        """Start one job.

        Args:
            tasks: The circuits, each with its shots.
            seed: The seed for a simulator's shots.

        Returns:
            The job, whose result has the outcomes of each task in order.
        """

    def send(self, tasks: Sequence[Task], seed: int, token: str | None) -> Job[list[Outcomes]]:
        """Start one job as :meth:`submit` does, and tag it if the service supports tags.

        :meth:`run` starts every job through this method.

        Args:
            tasks: The circuits, each with its shots.
            seed: The seed for a simulator's shots.
            token: The tag by which :meth:`find` can locate the job. None with no run directory.

        Returns:
            The job, whose result has the outcomes of each task in order.
        """
        if self.exact:
            return submit_any_shots(self.submit, tasks, seed)
        return self.submit(tasks, seed)

    def find(self, tasks: Sequence[Task], ticket: JobRecord) -> Job[list[Outcomes]] | None:
        """Find a paid job that an earlier run submitted.

        Args:
            tasks: The job's circuits, each with its shots.
            ticket: The job's stored ``token`` and, if the service's reply arrived, its ``id``.

        Returns:
            The job, or None if it failed or never arrived, so that it can be submitted again.

        Raises:
            DeviceError: If the job's state is unknown, as it is by default.
        """
        raise DeviceError("it may have run, and this device offers no way to look it up")

    def identity(self) -> object:
        """Return the properties that could change a job's result.

        Their ``repr`` is hashed into the name of the run's directory.
        """
        return self.name

    def former_identity(self) -> object:
        """Return the identity under which an older release stored this backend's runs."""
        return derive_former_identity(self)

    def check(self, experiment: Experiment, shots: int | None, *, force: bool = False) -> None:
        """Raise an error if ``experiment`` cannot run, before any memory or device time is used.

        Args:
            experiment: The circuit.
            shots: Its number of shots, or None for exact probabilities.
            force: Whether to accept a circuit that can run, but is forecast to give only noise.

        Raises:
            TooLargeError: If the circuit has more qubits than :meth:`most_qubits`.
        """
        max_qubits = self.most_qubits(experiment)
        if experiment.qubits <= max_qubits:
            return
        suggestion = "use fewer features"
        if experiment.closed_form:
            suggestion += " or backend='spectral'"
        raise TooLargeError(
            f"The circuit needs {experiment.qubits} qubits, and {self.name} takes {max_qubits:.0f} "
            f"at most: {suggestion}. If the circuit uses phase estimation, you can also lower "
            "clock_qubits, or raise tol, alpha or rcond."
        )

    def settle(
        self, experiment: Experiment, circuits: int, shots: int | None, *, force: bool = False
    ) -> Backend:
        """Validate a workload, and select the backend that will run it.

        Args:
            experiment: The workload's largest circuit.
            circuits: The number of circuits.
            shots: The number of shots, or None for exact probabilities.
            force: Passed to :meth:`check`.

        Returns:
            This backend, unless it delegates the workload to another, as ``"auto"`` does.
        """
        self.check(experiment, shots, force=force)
        return self

    @property
    def supports_tiles(self) -> bool:
        """Whether it can run several instances of a circuit side by side, and pool their counts."""
        return False

    def with_tiles(self, tile_count: int | None) -> Self:
        """Return this backend, set to run up to ``tile_count`` instances of a circuit at once.

        Each instance is a tile, with its own disjoint qubits. The shots requested for a circuit are
        divided among its tiles, and their counts are pooled.

        Args:
            tile_count: The number of tiles, or None to choose it for each circuit.

        Returns:
            A backend that shares this one's caches, or ``self`` if it does not support tiles.
        """
        if not self.supports_tiles or tile_count == self.tile_count:
            return self
        backend = copy(self)
        backend.tile_count = tile_count
        return backend

    def count_tiles(self, experiment: Experiment) -> int:
        """Return how many instances of the experiment's circuit run at once on disjoint qubits.

        Each instance is called a tile. By default a backend runs only one.
        """
        return 1

    def estimate_tile_count(self, experiment: Experiment) -> int:
        """Estimate how many instances of the circuit (tiles) run at once on disjoint qubits.

        Unlike :meth:`count_tiles` it does not transpile, so it is fast enough to compare many
        circuit sizes.
        """
        return 1

    def check_tile_count(self, experiment: Experiment) -> None:  # noqa: B027
        """Raise ``TooLargeError`` if the device cannot hold ``tile_count`` circuit instances.

        The instances (tiles) of the experiment's circuit run at once, each on its own disjoint
        qubits. By default a backend runs a single instance, so there is nothing to check.
        """

    def check_simulation_time(
        self, experiment: Experiment, circuits: int, shots: int | None
    ) -> None:
        """Raise ``TooLargeError`` if simulating ``circuits`` experiments takes over an hour."""
        hours = circuits * self.simulation_seconds(experiment, shots) / 3600
        if hours > 1:
            raise TooLargeError(
                f"Simulating {circuits:,} circuits of {experiment.qubits} qubits on {self.name} "
                f"would take about {hours:.2g} hours, and the limit is 1 hour. Raise tol, alpha or "
                "rcond; lower clock_qubits, degree or shots; use fewer features or another "
                "backend; or pass force=True."
            )

    def check_quota(self, device_seconds: float | None) -> None:  # noqa: B027
        """Raise ``DeviceError`` if the account has less than ``device_seconds`` of time left."""

    def resolve_shots(self, requested: int | None) -> int | None:
        """Return the shots per prediction: ``requested``, unless the device's options fix them."""
        return requested

    def count_shots(self, jobs: Sequence[Batch], experiment: Experiment) -> int:
        """Return the shots that the device runs for ``jobs`` of circuits like ``experiment``."""
        return sum(shots or 0 for job in jobs for _, shots in job)

    def signal(self, experiment: Experiment) -> float:
        """Forecast the factor by which device errors shrink the circuit's expectation value.

        It is about the fraction of error-free shots of the transpiled circuit, so 1 means no noise.
        """
        return 1.0

    def estimate_signal(self, experiment: Experiment) -> float:
        """Estimate the factor by which device errors shrink the circuit's expectation value.

        It must be fast enough to compare many circuit sizes. The default is :meth:`signal`, and a
        backend whose ``signal`` transpiles the circuit overrides this with a formula.
        """
        return self.signal(experiment)

    def forecast_acceptance(self, experiment: Experiment) -> float:
        """Forecast the fraction of shots with no detected error: 1 if the circuit detects none."""
        return 1.0

    def estimate_acceptance(self, experiment: Experiment) -> float:
        """Estimate the fraction of shots with no detected error, without transpiling."""
        return self.forecast_acceptance(experiment)

    def measure_routed_size(self, experiment: Experiment) -> CircuitResources | None:
        """Return the size of the transpiled circuit, or None if it equals ``experiment.size``."""
        return None

    def describe_layout(self, experiment: Experiment) -> DeviceLayout | None:
        """Return the device's coupling map and the qubits that each circuit instance occupies.

        Return None if the backend has no device.
        """
        return None

    def list_physical_qubits(self, experiment: Experiment) -> tuple[int, ...] | None:
        """List the physical qubits of all parallel instances of the circuit; None if no device."""
        layout = self.describe_layout(experiment)
        if layout is None:
            return None
        return tuple(sorted(qubit for tile in layout.tiles for qubit in tile))

    def measure_duration(self, experiment: Experiment) -> float | None:
        """Return the seconds of one execution of the transpiled circuit, or None if unknown."""
        return None

    def transpile_tasks(self, tasks: Sequence[Task]) -> list[QuantumCircuit]:
        """Return each task's circuit as a device would get it; by default, in ``u`` and ``cx``."""
        for experiment, _ in tasks:
            check_gate_limit(experiment.size.two_qubit_gates)
        return [lower(experiment.circuit) for experiment, _ in tasks]

    def simulation_seconds(self, experiment: Experiment, shots: int | None) -> float:
        """Estimate the time to simulate ``experiment`` with ``shots``; 0 if there is no estimate.

        The estimate is a fixed formula, so that every machine makes the same decisions.
        """
        return 0.0

    def device_seconds(self, experiment: Experiment, jobs: int, total_shots: int) -> float | None:
        """Forecast the device time that a service would charge for.

        Args:
            experiment: The largest circuit.
            jobs: The number of jobs.
            total_shots: The shots summed over all circuits and jobs.

        Returns:
            The time in seconds, or None if the backend has no timing data.
        """
        return None

    def estimate_device_seconds(
        self, experiment: Experiment, jobs: int, total_shots: int
    ) -> float | None:
        """Estimate :meth:`device_seconds` without transpiling, to compare many circuit sizes."""
        return self.device_seconds(experiment, jobs, total_shots)

    def batches(self, shots: Sequence[int | None]) -> list[Batch]:
        """Group tasks into batches by their shots alone.

        Args:
            shots: The number of shots of each task.

        Returns:
            Lists of ``(task index, shots)``. A task's shots may be divided among several entries.
        """
        return split_batch(list(enumerate(shots)), self.circuits_per_job)

    def split(self, batch: Batch, tasks: Sequence[Task]) -> list[Batch]:
        """Split ``batch``, which indexes ``tasks``, into jobs whose size the service accepts."""
        return [batch]

    def exceeds_time_limit(self, job: Batch, tasks: Sequence[Task]) -> bool:
        """Return whether the service is forecast to cancel ``job`` for running too long."""
        return False

    def jobs(self, tasks: Sequence[Task]) -> list[Batch]:
        """Return the jobs that ``tasks`` would need, each as a list of ``(task index, shots)``."""
        batches = self.batches([task.shots for task in tasks])
        jobs = (job for batch in batches for job in self.split(batch, tasks))
        return [part for job in jobs for part in bisect_to_time_limit(self, job, tasks)]

    def has_sent(self, tasks: Sequence[Task], session: Session) -> bool:
        """Return whether an earlier run of ``session`` submitted the last batch of ``tasks``."""
        last_batch = self.batches([task.shots for task in tasks])[-1]
        return session.journal.has_sent(CircuitRequest.from_batch(self, last_batch, tasks))

    def has_started(self, tasks: Sequence[Task], session: Session) -> bool:
        """Return whether the session's journal (its on-disk job log) has any job of ``tasks``."""
        stored_keys = session.journal.list_job_keys()
        return bool(stored_keys) and not stored_keys.isdisjoint(self.compute_job_keys(tasks))

    def compute_job_keys(self, tasks: Sequence[Task]) -> Iterator[str]:
        """Yield each key under which the on-disk job log could store a job for ``tasks``.

        A batch that is split into several jobs may also have been stored whole, so its own key is
        included.
        """
        for batch in self.batches([task.shots for task in tasks]):
            parts = self.split(batch, tasks)
            for job in [*parts, batch] if len(parts) > 1 else parts:
                yield compute_digest(CircuitRequest.from_batch(self, job, tasks).compute_key())

    def run(self, tasks: Sequence[Task], session: Session) -> list[Outcomes]:
        """Run circuits in as many jobs as they need, and replay the jobs that are already stored.

        Args:
            tasks: The circuits, each with its shots.
            session: Provides the seeds, stores the jobs and records their usage.

        Returns:
            The outcomes of each task, in order.

        Raises:
            DeviceError: If the device cannot be reached, or a job failed.
        """
        jobs: list[Batch] = []
        for batch in self.batches([task.shots for task in tasks]):
            parts = self.split(batch, tasks)
            # Prefer a stored job for the whole batch to paying for its parts.
            if len(parts) > 1 and session.journal.has_sent(
                CircuitRequest.from_batch(self, batch, tasks)
            ):
                parts = [batch]
            jobs += parts
        results: dict[int, Outcomes] = {}
        with track_progress("Running circuits", total=len(jobs)) as advance:
            for job in jobs:
                for index, outcomes in run_batch(self, job, tasks, session):
                    if index in results:
                        outcomes = results[index].pooled_with(outcomes)
                    results[index] = outcomes
                advance(self.name)
        return [results[index] for index in range(len(tasks))]


def compute_signal_to_noise(damping: float, stderr: float, acceptance: float) -> float:
    """Return the ratio of a noisy circuit's signal to its shot noise, or to its bias if larger.

    Args:
        damping: The signal: the factor by which errors shrink the circuit's expectation value.
        stderr: The standard error of ``damping`` from shot noise.
        acceptance: The fraction of shots with no detected error. Only those can add bias.
    """
    bias = acceptance * MIN_SIGNAL / MIN_SIGNAL_TO_NOISE
    return damping / max(stderr, bias, 1e-300)
