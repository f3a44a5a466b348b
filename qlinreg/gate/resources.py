"""The cost of a fit, computed without decomposing a circuit."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

from qlinreg.backends import Backend, CircuitResources, Task
from qlinreg.costs import JOB_REPLAY_KEYS, mark_replayed, merge_costs
from qlinreg.gate.inversions import Inversion
from qlinreg.runs import JobUsage

# A forecast for more queries is costed as equal parts of this size, each only once.
_QUERIES_PER_PART = 100_000
_FIELDS_SUMMED_OVER_TARGETS = (
    "circuits",
    "jobs",
    "replayed",
    "total_shots",
    "total_copies",
    "device_seconds",
    "simulation_seconds",
)


@dataclass(frozen=True)
class Work:
    """The work of a whole fit: measured or, before the fit, forecast.

    Attributes:
        backend: The name of the backend.
        rounds: The number of refinement rounds.
        circuits: The number of circuits over all rounds.
        jobs: The number of jobs sent. Like the shots and device time, it excludes replayed jobs.
        replayed: The number of jobs that were loaded from the run directory, at no cost.
        total_shots: The shots over all circuits; None with exact probabilities.
        error: The relative error after the last round.
        device_seconds: The time that the service charged or, if it does not say, a forecast. None
            if the backend has no timings.
        simulation_seconds: A rough forecast of the time that Aer takes; None on other backends.
        tile_count: The instances of the largest circuit that run side by side. Each execution
            gives this many shots. A circuit's qubits and gates are those of one instance.
        physical_qubits: The indices of the device's qubits in all tiles; None with no device.
        circuit_seconds: The duration of the largest circuit, without the delay between shots. None
            if the backend has no timings.
        forecast_acceptance: The forecast fraction of its shots with no detected error, which is 1
            if it detects none. None if the backend has no error rates.
        forecast_damping: The forecast factor that errors put on its mean score. None likewise.
    """

    backend: str
    rounds: int
    circuits: int
    jobs: int
    replayed: int
    total_shots: int | None
    error: float
    device_seconds: float | None
    simulation_seconds: float | None
    tile_count: int = field(default=1, kw_only=True)
    physical_qubits: tuple[int, ...] | None = field(default=None, kw_only=True)
    circuit_seconds: float | None = field(default=None, kw_only=True)
    forecast_acceptance: float | None = field(default=None, kw_only=True)
    forecast_damping: float | None = field(default=None, kw_only=True)

    @classmethod
    def of_rounds(
        cls,
        inversion: Inversion,
        backend: Backend,
        shots: int | None,
        queries: list[int],
        error: float,
    ) -> Work:
        """Forecast the circuits, jobs, shots and time of a fit's refinement iterations (rounds).

        Args:
            inversion: Builds the circuits that invert the data matrix, at their chosen sizes.
            backend: The backend that runs the circuits.
            shots: The shots of each prediction, or None for exact probabilities.
            queries: The number of predictions in each round.
            error: The forecast relative error after the last round, which is only stored.
        """
        query_shots = inversion.list_round_shots(shots)
        return cls._from_batches(inversion, backend, query_shots, queries, error)

    @classmethod
    def from_predictions(
        cls, inversion: Inversion, backend: Backend, shots: int | None, query_count: int
    ) -> Work:
        """Forecast the work of ``query_count`` predictions of ``shots`` each, in one call."""
        part_count, remainder = divmod(query_count, _QUERIES_PER_PART)
        parts = [_QUERIES_PER_PART] * part_count + [remainder]
        work = cls._from_batches(inversion, backend, inversion.shot_counts(shots), parts, math.nan)
        return replace(work, rounds=1)

    @classmethod
    def _from_batches(
        cls,
        inversion: Inversion,
        backend: Backend,
        query_shots: list[int | None],
        queries: list[int],
        error: float,
    ) -> Work:
        """Forecast the circuits, jobs, shots and time of several batches of predictions.

        ``queries`` has the number of predictions in each batch. ``query_shots`` has the shots of
        each circuit of one prediction.
        """
        shots = query_shots[0]
        costs = {
            count: _forecast_circuit_cost(inversion, backend, query_shots * count)
            for count in {*queries}
        }
        circuit_count = sum(costs[count]["circuits"] for count in queries)
        job_count = sum(costs[count]["jobs"] for count in queries)
        total_shots = sum(costs[count]["shots"] for count in queries)
        mean_shots = shots and total_shots // max(circuit_count, 1)
        seconds_per_circuit = backend.simulation_seconds(inversion.largest, mean_shots)
        has_rates = backend.noisy and not backend.outage
        return cls(
            backend=backend.name,
            rounds=len(queries),
            circuits=circuit_count,
            jobs=job_count,
            replayed=0,
            total_shots=shots and total_shots,
            error=error,
            device_seconds=backend.device_seconds(inversion.largest, job_count, total_shots),
            simulation_seconds=circuit_count * seconds_per_circuit or None,
            tile_count=backend.count_tiles(inversion.largest),
            physical_qubits=backend.list_physical_qubits(inversion.largest),
            circuit_seconds=backend.measure_duration(inversion.largest),
            forecast_acceptance=backend.forecast_acceptance(inversion.largest)
            if has_rates
            else None,
            forecast_damping=backend.signal(inversion.largest) if has_rates else None,
        )

    def as_spent(self, costs: Sequence[Mapping[str, float]]) -> Self:
        """Return a copy whose jobs, shots and device time are measured: the sums over ``costs``."""
        seconds = [cost["device_seconds"] for cost in costs if "device_seconds" in cost]
        return replace(
            self,
            jobs=int(sum(cost["jobs"] for cost in costs)),
            replayed=int(sum(cost["replayed"] for cost in costs)),
            total_shots=self.total_shots and int(sum(cost["shots"] for cost in costs)),
            device_seconds=sum(seconds) if seconds else self.device_seconds,
        )


@dataclass(frozen=True)
class Resources(Work, CircuitResources):
    """The size of the largest circuit, and the :class:`~qlinreg.gate.resources.Work` of a fit.

    Attributes:
        given: The input model: ``"eigenvectors"``, ``"entries"``, ``"copies"`` or
            ``"block encoding"``.
        shots: The shots of each prediction; None with exact probabilities.
        total_copies: The copies of rho over all circuits and shots; None with exact probabilities.
        terms: The number of circuits in one prediction.
        degree: The degree of the polynomial, for QSVT.
        block_encoding: ``"binary"``, ``"unary"`` or ``"circuit"``, for QSVT.
        clock_qubits: The size of the phase register, if there is one.
        success_probability: Schuld et al.'s ``p(1)``: the probability that the rotation sets the
            flag qubit on ``|psi_X>``. ``inversion="measured"`` discards no shot. None if the clock
            has too many outcomes to enumerate.
    """

    given: str
    shots: int | None
    total_copies: int | None
    terms: int = 1
    degree: int | None = None
    clock_qubits: int | None = None
    success_probability: float | None = None
    block_encoding: str | None = None

    @classmethod
    def of(
        cls,
        inversion: Inversion,
        shots: int | None,
        work: Work,
        routed_size: CircuitResources | None = None,
    ) -> Resources:
        """Combine the totals in ``work`` with the qubit and gate counts of the largest circuit.

        Args:
            inversion: Builds the circuits that invert the data matrix, at their chosen sizes.
            shots: The shots of each prediction, or None for exact probabilities.
            work: The measured or forecast circuits, jobs, shots and time.
            routed_size: The size on a device, which replaces the size before routing.
        """
        return cls(
            **asdict(routed_size or inversion.largest.size),
            **asdict(work),
            **inversion.figures,
            terms=inversion.term_count,
            given=inversion.given,
            shots=shots,
            total_copies=work.total_shots and round(work.total_shots * inversion.mean_copies),
        )

    @classmethod
    def together(cls, targets: Sequence[Resources]) -> Resources:
        """Combine the resources of the fits of several regression ``targets``.

        The circuit size is that of the fit with the most two-qubit gates. ``rounds`` and ``error``
        are maxima, and the circuits, jobs, shots and times are sums.
        """
        totals: dict[str, Any] = {}
        for name in _FIELDS_SUMMED_OVER_TARGETS:
            values = [getattr(target, name) for target in targets]
            totals[name] = None if None in values else sum(values)
        return replace(
            max(targets, key=lambda target: target.two_qubit_gates),
            **totals,
            rounds=max(target.rounds for target in targets),
            error=max(target.error for target in targets),
        )


def forecast_batch_cost(
    inversion: Inversion, backend: Backend, shots: int | None, query_count: int
) -> dict[str, int]:
    """Count the circuits, jobs and shots of a refinement iteration of ``query_count`` predictions.

    The keys are those of ``Round.cost``.
    """
    shot_counts = inversion.list_round_shots(shots) * query_count
    return _forecast_circuit_cost(inversion, backend, shot_counts)


def _forecast_circuit_cost(
    inversion: Inversion, backend: Backend, shot_counts: list[int | None]
) -> dict[str, int]:
    jobs = backend.jobs([Task(inversion.largest, count) for count in shot_counts])
    total_shots = backend.count_shots(jobs, inversion.largest)
    return {
        "circuits": len(shot_counts),
        "jobs": len(jobs),
        "replayed": 0,
        "shots": total_shots,
        "tile_count": backend.count_tiles(inversion.largest),
    }


def sum_job_costs(
    inversion: Inversion, backend: Backend, usages: Sequence[tuple[JobUsage, int]]
) -> dict[str, float]:
    """Return the job count, shots and device time, given each job's usage and shots.

    Jobs that were loaded from the run directory (replayed) cost nothing now, so their original cost
    goes under separate keys.
    """
    new_jobs = [job for job in usages if not job[0].replayed]
    replayed_jobs = [job for job in usages if job[0].replayed]
    cost = _sum_usages(inversion, backend, new_jobs)
    if not replayed_jobs:
        return cost
    original_cost = _sum_usages(inversion, backend, replayed_jobs)
    return merge_costs([cost, mark_replayed(original_cost, JOB_REPLAY_KEYS)])


def sum_charged_seconds(usages: Sequence[tuple[JobUsage, int]]) -> float | None:
    """Return the seconds that the service charged for the jobs, or None if any charge is unknown.

    Jobs that were loaded from an earlier run are included.
    """
    charges = [usage.seconds for usage, _ in usages if usage.seconds is not None]
    return sum(charges) if charges and len(charges) == len(usages) else None


def _sum_usages(
    inversion: Inversion, backend: Backend, usages: Sequence[tuple[JobUsage, int]]
) -> dict[str, float]:
    cost: dict[str, float] = {
        "jobs": len(usages),
        "replayed": 0,
        "shots": sum(shots for _, shots in usages),
    }
    charged_seconds = sum(usage.seconds or 0.0 for usage, _ in usages)
    # Use the forecast for jobs whose time the service did not report.
    untimed_shots = [shots for usage, shots in usages if usage.seconds is None]
    forecast = backend.device_seconds(inversion.largest, len(untimed_shots), sum(untimed_shots))
    if forecast is not None or (backend.paid and not untimed_shots):
        cost["device_seconds"] = charged_seconds + (forecast or 0.0)
    return cost
