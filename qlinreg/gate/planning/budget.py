"""Choose the circuit sizes and shots that minimise the error within ``max_device_seconds``.

More shots make each round (iteration of iterative refinement) more accurate, but leave time for
fewer rounds, and each round also pays a job's overhead. For each candidate circuit size, the search
forecasts a geometric series of shot counts with estimated durations. It transpiles only the
candidate that it selects.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from qlinreg.backends import Experiment
from qlinreg.device_budget import DeviceBudget, RoundSeconds
from qlinreg.errors import BudgetError
from qlinreg.gate.calibration import REFERENCE_COUNT, is_significant
from qlinreg.gate.inversions import Inversion
from qlinreg.gate.planning.forecast import forecast_damping_stderr, forecast_errors
from qlinreg.gate.planning.plan import Plan, PlanRequest, Workload
from qlinreg.gate.planning.planner import create_error_target
from qlinreg.gate.resources import forecast_batch_cost

# Shots are planned for this fraction of the budget, since a charge can exceed its forecast.
_PLANNED_FRACTION = 0.97
# To leave a margin, circuit sizes and shots count as reaching the user's tol only if their forecast
# error is at most this fraction of it.
_TOL_FRACTION = 0.5
_ROUNDING_ERROR = 1e-14
_MIN_SHOTS = 256
_SHOTS_RATIO = 1.5
# The best circuit size depends on the shots. Candidate sizes are generated for the shots at which
# each of these numbers of refinement iterations would spend the time budget.
_CANDIDATE_ROUND_COUNTS = (3, 12, 48)
# Shots are rounded up to whole jobs and executions, so the time per shot is averaged over this many
# shots to make the rounding negligible.
_TIMED_SHOTS = 1_000_000

type ForecastSeconds = Callable[[Experiment, int, int], float | None]
"""``Backend.device_seconds``, or its estimate."""


class _Rank(NamedTuple):
    """The sort key of a choice of circuit sizes and shots, where lower is better.

    Errors that meet the tolerance are clamped to one value, so that time breaks the tie.
    """

    lacks_signal: bool
    error: float
    seconds: float


@dataclass(frozen=True)
class _TimeModel:
    """The device time of each refinement iteration, linear in the shots per prediction."""

    job_seconds: float
    shot_seconds: float
    first_query_count: int
    later_query_count: int

    def forecast_rounds(self, shots: int) -> RoundSeconds:
        return RoundSeconds(
            self.job_seconds + self.first_query_count * shots * self.shot_seconds,
            self.job_seconds + self.later_query_count * shots * self.shot_seconds,
        )

    def count_shots(self, round_count: int, seconds: float) -> int:
        """Return the shots per prediction at which ``round_count`` iterations take ``seconds``.

        The result is at least ``_MIN_SHOTS``.
        """
        query_count = self.first_query_count + (round_count - 1) * self.later_query_count
        shots = (seconds - round_count * self.job_seconds) / (query_count * self.shot_seconds)
        return max(math.floor(shots), _MIN_SHOTS)


def create_budget_plan(request: PlanRequest) -> Plan:
    """Choose the circuit sizes and shots (the plan) for a fit with a device-time budget.

    Return the fastest plan that reaches ``tol`` within the budget, or else the most accurate.

    Raises:
        BudgetError: If the backend has no timings.
    """
    backend = request.backend
    if backend.outage:
        raise backend.outage
    choices = []
    for inversion in _list_candidates(request):
        plan = Plan.from_estimate(inversion, backend)
        choices.append(_choose_shots(request, plan, backend.estimate_device_seconds))
    inversion = min(choices, key=lambda choice: choice[0])[1].inversion
    plan = Plan.from_transpiled(inversion, backend)
    return attach_round_seconds(request, _choose_shots(request, plan, backend.device_seconds)[1])


def attach_round_seconds(request: PlanRequest, plan: Plan) -> Plan:
    """Return ``plan`` with the forecast device time of its first and later refinement iterations.

    The times come from the numbers of jobs and shots that would be sent.
    """
    backend = request.backend.with_tiles(plan.tile_count)
    seconds = []
    for query_count in _count_queries(request, plan.inversion):
        cost = forecast_batch_cost(plan.inversion, backend, plan.shots, query_count)
        forecast = backend.device_seconds(plan.inversion.largest, cost["jobs"], cost["shots"])
        seconds.append(_check_timing(request, forecast))
    return replace(plan, round_seconds=RoundSeconds(*seconds))


def count_affordable_rounds(request: PlanRequest, plan: Plan) -> int:
    """Return how many refinement iterations fit in one target's part of the device-time budget."""
    assert plan.round_seconds is not None
    return plan.round_seconds.count_rounds(_get_budget(request).seconds_per_target)


def check_budget(request: PlanRequest, plan: Plan) -> None:
    """Raise ``BudgetError`` if ``max_device_seconds`` is too short to fit any weights.

    Each target column needs at least one round, which is one iteration of iterative refinement.
    """
    budget = request.stopping.budget
    if budget is None or count_affordable_rounds(request, plan):
        return
    assert plan.round_seconds is not None
    seconds = math.ceil(10 * plan.round_seconds.first * budget.target_count) / 10
    suggestion = f"Set max_device_seconds={seconds:g} or more"
    if isinstance(request.shots, int):
        suggestion += ", or lower shots"
    raise BudgetError(
        f"max_device_seconds={budget.max_seconds:g} does not cover one round of "
        f"{budget.target_count} target(s) on {request.backend.name}, which takes {seconds:g} s "
        f"with {plan.shots:,} shots per prediction. Each target column needs at least one round "
        f"(iteration of iterative refinement). {suggestion}."
    )


def _list_candidates(request: PlanRequest) -> list[Inversion]:
    """List the distinct sizes of the matrix-inversion circuit that are worth comparing.

    The best size depends on the shots. Unless the user fixed them, sizes are generated for the
    shots that the time budget allows with few, some and many refinement iterations.
    """
    error_target = create_error_target(request)
    model = _create_time_model(request, request.inversion, request.backend.estimate_device_seconds)
    seconds = _get_budget(request).seconds_per_target
    stopping = request.stopping
    round_counts = [stopping.rounds] if stopping.rounds else _CANDIDATE_ROUND_COUNTS
    tile_count = request.backend.estimate_tile_count(request.inversion.largest)
    shot_counts = {
        _get_fixed_shots(request, tile_count)
        or model.count_shots(min(count, stopping.max_rounds), seconds)
        for count in round_counts
    }
    candidates = {
        repr(inversion.sizes): inversion
        for shots in sorted(shot_counts)
        for inversion in request.inversion.candidates(replace(error_target, shots=shots))
    }
    return list(candidates.values())


def _choose_shots(
    request: PlanRequest, plan: Plan, forecast_seconds: ForecastSeconds
) -> tuple[_Rank, Plan]:
    """Choose the shots for the circuits of ``plan`` that rank best within the time budget.

    Return the sort key from ``_rank_plan``, and ``plan`` with those shots.
    """
    model = _create_time_model(request, plan.inversion, forecast_seconds)
    fixed_shots = _get_fixed_shots(request, plan.tile_count)
    shot_counts = {fixed_shots} if fixed_shots else set(_generate_shot_counts(request, model))
    plans = (
        replace(plan, shots=shots, round_seconds=model.forecast_rounds(shots))
        for shots in shot_counts
    )
    return min(((_rank_plan(request, plan), plan) for plan in plans), key=lambda pair: pair[0])


def _generate_shot_counts(request: PlanRequest, model: _TimeModel) -> Iterator[int]:
    """Yield candidate shot counts, in a decreasing geometric series.

    Each is followed by the largest count at which the time budget still covers the same number of
    refinement iterations.
    """
    stopping = request.stopping
    seconds = _PLANNED_FRACTION * _get_budget(request).seconds_per_target
    max_shots = model.count_shots(stopping.rounds or 1, seconds)
    yield max_shots
    if stopping.rounds and not stopping.stop_at:  # With no tol, more shots are always better.
        return
    # Below min_shots, an iteration's time is mostly the fixed overhead of its job, so fewer shots
    # save almost nothing.
    min_shots = model.job_seconds / (4 * model.later_query_count * model.shot_seconds)
    shots = max_shots
    while (shots := int(shots / _SHOTS_RATIO)) >= max(min(min_shots, max_shots / 8), _MIN_SHOTS):
        yield shots
        round_count = model.forecast_rounds(shots).count_rounds(seconds)
        yield model.count_shots(min(round_count, stopping.rounds or stopping.max_rounds), seconds)


def _rank_plan(request: PlanRequest, plan: Plan) -> _Rank:
    assert plan.round_seconds is not None
    if not count_affordable_rounds(request, plan):
        return _Rank(True, math.inf, plan.round_seconds.first)
    workload = _get_workload(request, plan.inversion)
    max_error = max(_TOL_FRACTION * (request.stopping.stop_at or 0.0), _ROUNDING_ERROR)
    errors = forecast_errors(plan, workload, request.stopping, max_error)
    # With few features, the classical line search converges even if the circuits return pure noise.
    # So prefer circuits whose output is distinguishable from noise, whatever the forecast error.
    has_signal = is_significant(
        plan.signal, forecast_damping_stderr(plan, workload), plan.acceptance
    )
    seconds = plan.round_seconds.sum_rounds(len(errors))
    return _Rank(not has_signal, max(errors[-1], max_error), seconds)


def _create_time_model(
    request: PlanRequest, inversion: Inversion, forecast_seconds: ForecastSeconds
) -> _TimeModel:
    job_seconds = _check_timing(request, forecast_seconds(inversion.largest, 1, 0))
    total_seconds = _check_timing(request, forecast_seconds(inversion.largest, 1, _TIMED_SHOTS))
    shot_seconds = (total_seconds - job_seconds) / _TIMED_SHOTS
    return _TimeModel(job_seconds, shot_seconds, *_count_queries(request, inversion))


def _count_queries(request: PlanRequest, inversion: Inversion) -> tuple[int, int]:
    """Return the number of predictions in the first refinement iteration, and in each later one.

    Only the first has the reference predictions that calibrate the noise.
    """
    row_count = len(_get_workload(request, inversion).query_set.rows)
    return row_count + (REFERENCE_COUNT if request.correct_damping else 0), row_count


def _check_timing(request: PlanRequest, seconds: float | None) -> float:
    """Return the forecast ``seconds``, or raise ``BudgetError`` if the backend has none."""
    if seconds is None:
        raise BudgetError(
            f"max_device_seconds={_get_budget(request).max_seconds:g} needs a device with gate "
            f"durations, and {request.backend.name} has none. Use a device or a snapshot, such as "
            "backend='fake_kingston', or set max_device_seconds=None."
        )
    return seconds


def _get_fixed_shots(request: PlanRequest, tile_count: int) -> int | None:
    """Return the shots that the user or the device's options fix, or None if neither does."""
    backend = request.backend.with_tiles(tile_count)
    return backend.resolve_shots(None if request.shots == "auto" else request.shots)


def _get_workload(request: PlanRequest, inversion: Inversion) -> Workload:
    assert request.workload is not None
    return replace(request.workload, query_set=inversion.readout(request.backend.noisy))


def _get_budget(request: PlanRequest) -> DeviceBudget:
    assert request.stopping.budget is not None
    return request.stopping.budget
