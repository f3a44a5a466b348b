"""Choose an inversion's sizes and the shots from the tolerance. It forecasts, and never solves."""

import math
from dataclasses import replace

from qlinreg._utils.formatting import round_up
from qlinreg.gate.inversions import Inversion
from qlinreg.gate.inversions.error_target import ErrorTarget, compute_bias
from qlinreg.gate.planning.forecast import (
    compute_target_fractions,
    forecast_errors,
    forecast_shot_variance,
)
from qlinreg.gate.planning.plan import Plan, PlanRequest, Workload

SAMPLED_BIAS_FRACTION = 0.5
"""The fraction of the tolerance for systematic error. The rest is for shot noise."""

# Refinement converges quickly enough at this relative shot noise per round.
_MAX_SHOT_NOISE = 0.1
_MIN_SHOTS = 2_048
# With no targets the shot noise is unknown, so the shots are the backend's maximum, up to this.
_MAX_UNFORECAST_SHOTS = 10**15
# A longer circuit is chosen only if it converges faster by more than this fraction.
_RATE_TOLERANCE = 0.02


def create_plan(request: PlanRequest) -> Plan:
    """Choose the cheapest circuit sizes and shots that meet the tolerance in ``request``.

    If none do, choose those that come closest.
    """
    inversion = _choose_inversion(request)
    return _allocate_shots(request, Plan.from_transpiled(inversion, request.backend))


def create_error_target(request: PlanRequest) -> ErrorTarget:
    """Return how accurately circuits must invert the data matrix to reach the requested ``tol``.

    Its ``bias`` is the relative error that one refinement iteration may have without shot noise.
    """
    inversion = request.inversion
    if request.workload is None:
        bias = max(request.stopping.tol, inversion.min_bias)
        return ErrorTarget(bias, None, request.backend, None)
    bias_fraction = 0.95 if request.shots is None else SAMPLED_BIAS_FRACTION
    bias = _compute_round_tolerance(request) * bias_fraction
    if request.stopping.rounds != 1:
        bias = min(bias, max(inversion.refined_bias, min(request.stopping.tol, 0.1)))
    fractions = compute_target_fractions(inversion, request.workload)
    return ErrorTarget(max(bias, inversion.min_bias), fractions, request.backend, request.shots)


def compute_required_shots(request: PlanRequest, plan: Plan, workload: Workload) -> int:
    """Return the shots per prediction that ``request`` needs with ``plan``, beyond any limit."""
    variance = forecast_shot_variance(replace(plan, shots=1), workload).sum()
    return convert_variance_to_shots(variance, _compute_round_tolerance(request))


def convert_variance_to_shots(variance: float, tol: float) -> int:
    """Return the shots that meet ``tol`` in one round, if a single shot has this ``variance``."""
    return max(round_up(variance / compute_max_shot_noise(tol) ** 2), _MIN_SHOTS)


def compute_max_shot_noise(tol: float) -> float:
    """Return the standard error from shots that is allowed if one round must meet ``tol``."""
    # The part of the tolerance that is not for systematic error must cover 2.5 standard errors.
    return min(_MAX_SHOT_NOISE, max(tol, 1e-16) * (1 - SAMPLED_BIAS_FRACTION) / 2.5)


def _choose_inversion(request: PlanRequest) -> Inversion:
    """Choose the size of the circuits that invert the data matrix.

    Take the first candidate size that is accurate enough for ``request``. If there is none, take
    the shortest of those with about the fastest forecast convergence or, if no regression targets
    are known, the one with the least systematic error.
    """
    error_target = create_error_target(request)
    plans = []
    for inversion in request.inversion.candidates(error_target):
        plan = _allocate_shots(request, Plan.from_estimate(inversion, request.backend))
        if _meets_error_target(request, error_target, plan):
            return inversion
        plans.append(plan)
    if request.workload is None:
        inversions = (plan.inversion for plan in plans)
        return min(inversions, key=lambda inversion: compute_bias(error_target, inversion.miss))
    rates = []  # in decimal digits per round
    for plan in plans:
        errors = forecast_errors(plan, request.workload, request.stopping, request.stopping.tol)
        rates.append(-math.log10(max(errors[-1], 1e-300)) / len(errors))
    min_rate = max(rates) - _RATE_TOLERANCE * abs(max(rates))
    fastest = (plan.inversion for plan, rate in zip(plans, rates, strict=True) if rate >= min_rate)
    return min(fastest, key=lambda inversion: inversion.length)


def _meets_error_target(request: PlanRequest, error_target: ErrorTarget, plan: Plan) -> bool:
    if request.workload is not None:
        if request.backend.noisy:  # A shorter circuit with more bias may have less total error.
            return False
        if request.stopping.rounds == 1:
            variance = forecast_shot_variance(plan, request.workload).sum()
            if variance > compute_max_shot_noise(_compute_round_tolerance(request)) ** 2:
                return False
    return compute_bias(error_target, plan.inversion.miss) <= error_target.bias


def _allocate_shots(request: PlanRequest, plan: Plan) -> Plan:
    """Return ``plan`` with the requested shots, or with the fewest that keep shot noise low."""
    backend = request.backend.with_tiles(plan.tile_count)
    max_shots = plan.tile_count * backend.most_planned_shots
    shots = backend.resolve_shots(None if request.shots == "auto" else request.shots)
    plan = replace(plan, shots=shots)
    if shots or request.shots != "auto":
        return plan
    if request.workload is None:
        return replace(plan, shots=min(max_shots, _MAX_UNFORECAST_SHOTS))
    shots = compute_required_shots(request, plan, request.workload)
    return replace(plan, shots=min(shots, max_shots))


def _compute_round_tolerance(request: PlanRequest) -> float:
    """Return the factor by which each refinement iteration must shrink the error to reach ``tol``.

    It is 1 if the number of iterations (``rounds``) is not fixed.
    """
    stopping = request.stopping
    return stopping.tol ** (1 / stopping.rounds) if stopping.rounds else 1.0
