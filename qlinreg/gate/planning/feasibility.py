"""Errors and warnings for a fit that is forecast to miss its tolerance, with suggested options."""

import math
from bisect import bisect_left
from contextlib import suppress
from dataclasses import replace

from sklearn.exceptions import ConvergenceWarning

from qlinreg._utils.formatting import round_up
from qlinreg._utils.warning import warn_user
from qlinreg.backends.base import MIN_SIGNAL
from qlinreg.errors import ConvergenceError, NoSignalWarning, TooLargeError
from qlinreg.gate.calibration import is_significant
from qlinreg.gate.inversions.error_target import compute_bias
from qlinreg.gate.planning.forecast import (
    forecast_damping_stderr,
    forecast_errors,
    forecast_raw_error,
)
from qlinreg.gate.planning.plan import Plan, PlanRequest, Workload
from qlinreg.gate.planning.planner import compute_required_shots, create_error_target, create_plan

# Above this raw error, a step is little better than a random one.
_MAX_USEFUL_RAW_ERROR = 2
_ROUNDING_ERROR = 1e-14
_MAX_SUGGESTED_ROUNDS = 1_000
# A suggestion must be forecast to converge within this fraction of max_rounds.
_ROUNDS_FRACTION = 0.75
_SHOTS_GROWTH = 1.25
_OTHER_REMEDIES = "Or raise tol, improve the conditioning with alpha or rcond, or pass rounds=."


def check_convergence(request: PlanRequest, plan: Plan, workload: Workload) -> None:
    """Raise if iterative refinement with the circuits in ``plan`` is forecast to miss ``tol``.

    A fit with fixed ``rounds`` or a device time budget is not checked.

    Raises:
        ConvergenceError: If the fit would not converge, or device errors leave almost no signal.
            Where possible, the message suggests a value of one option with which it would converge.
        TooLargeError: If the circuit size that would converge does not fit the backend.
    """
    stopping = request.stopping
    # A user who fixes the rounds or the device time accepts whatever error remains.
    if stopping.rounds is not None or stopping.budget:
        return
    error = forecast_errors(plan, workload, stopping, stopping.tol)[-1]
    converges = error <= max(stopping.tol, 1e-16)
    # With few features, line search converges even on pure noise, with no help from the circuits.
    if plan.accepted_signal < MIN_SIGNAL and (
        not converges or forecast_raw_error(plan, workload) > _MAX_USEFUL_RAW_ERROR
    ):
        raise ConvergenceError(
            f"This run cannot reach tol={stopping.tol:g} by its circuits. On "
            f"{request.backend.name}, errors leave almost no signal ({plan.accepted_signal:.1g}, "
            f"and the minimum is {MIN_SIGNAL}): use fewer features or force=True. {_OTHER_REMEDIES}"
        )
    if converges:
        return
    cause = (
        f"This run cannot reach tol={stopping.tol:g}: max_rounds={stopping.max_rounds} on "
        f"{request.backend.name} would leave an error near {error:.1g}."
    )
    try:
        suggestion = _suggest_option(request, plan, workload)
    except TooLargeError as size_error:
        raise TooLargeError(f"{cause} {size_error} {_OTHER_REMEDIES}") from None
    raise ConvergenceError(f"{cause} {suggestion} {_OTHER_REMEDIES}")


def warn_if_tolerance_missed(request: PlanRequest, plan: Plan, workload: Workload) -> None:
    """Warn if automatically chosen sizes are forecast to miss ``tol`` in the user's ``rounds``.

    The warning names each limit that capped a size or the shots. ``rounds`` is a fixed number of
    refinement iterations, so the fit runs despite the warning.
    """
    stopping = request.stopping
    has_planned_size = request.inversion.is_free or request.shots == "auto"
    if stopping.budget or not (stopping.stop_at and stopping.rounds and has_planned_size):
        return
    error = forecast_errors(plan, workload, stopping, stopping.stop_at)[-1]
    if error <= max(stopping.stop_at, 1e-11):
        return
    limits = _describe_limits(request, plan, workload)
    is_fully_planned = request.inversion.is_free and request.shots in (None, "auto")
    if limits or (is_fully_planned and error > 2 * stopping.stop_at):
        summary = (
            f"At the circuit sizes that {request.backend.name} allows, the error will be near "
            f"{error:.2g}, not tol={stopping.stop_at:g}."
        )
        warn_user(" ".join([summary, *limits]), ConvergenceWarning)


def warn_if_budget_exhausted(request: PlanRequest, plan: Plan, workload: Workload) -> None:
    """Warn if ``max_device_seconds`` is forecast to stop a fit before its error reaches ``tol``."""
    stopping = request.stopping
    if not (stopping.budget and stopping.stop_at):
        return
    errors = forecast_errors(plan, workload, stopping, stopping.stop_at)
    if errors[-1] > stopping.stop_at:
        warn_user(
            f"With max_device_seconds={stopping.budget.max_seconds:g} the fit will stop after "
            f"about {len(errors)} round(s) at an error near {errors[-1]:.1g}, above "
            f"tol={stopping.stop_at:g}.",
            ConvergenceWarning,
        )


def warn_if_rounds_exhausted(request: PlanRequest, plan: Plan, workload: Workload) -> None:
    """Warn if a fit with no ``tol`` is forecast to hit ``max_rounds`` before machine precision."""
    stopping = request.stopping
    if stopping.stop_at is not None:
        return
    error = forecast_errors(plan, workload, stopping, 0.0)[-1]
    if error > _ROUNDING_ERROR:
        warn_user(
            f"After max_rounds={stopping.max_rounds} the error will be near {error:.1g}, with the "
            "weights still improving. Raise max_rounds, or set tol.",
            ConvergenceWarning,
        )


def warn_if_no_signal(request: PlanRequest, plan: Plan, workload: Workload) -> None:
    """Warn if device noise is forecast to make the results indistinguishable from zero.

    The test is on the reference circuits: those with known results, which calibrate the device.
    """
    stderr = forecast_damping_stderr(plan, workload)
    if not is_significant(plan.signal, stderr, plan.acceptance):
        warn_user(
            f"There will be no signal on {request.backend.name}: reference circuits are forecast "
            f"to give {plan.signal:.2g} ± {stderr:.1g} of their known answer. Use fewer features, "
            "more shots, or a better device.",
            NoSignalWarning,
        )


def _describe_limits(request: PlanRequest, plan: Plan, workload: Workload) -> list[str]:
    """Return a sentence for each limit that keeps a planned size below what the tolerance needs."""
    limits = []
    if request.shots == "auto" and plan.shots:
        required_shots = compute_required_shots(request, plan, workload)
        if plan.tile_count * request.backend.most_planned_shots == plan.shots < required_shots:
            limits.append(
                f"The planned shots are capped at {plan.shots:,}, and these circuits need "
                f"{required_shots:.3g}."
            )
    error_target = create_error_target(request)
    bias = compute_bias(error_target, plan.inversion.miss)
    if request.inversion.is_free and bias > error_target.bias:
        try:
            obstacle = request.inversion.obstacle(error_target)
        except TooLargeError as size_error:
            obstacle = str(size_error)
        if obstacle:
            limits.append(obstacle)
    return limits


def _suggest_option(request: PlanRequest, plan: Plan, workload: Workload) -> str:
    """Return advice that names one option, and a value with which the fit would reach ``tol``."""
    if shots := _find_sufficient_shots(request, plan):
        return f"Set shots={shots} (currently {plan.shots}) to reach it."
    error_target = create_error_target(request)
    with suppress(TooLargeError):
        for option, inversion in request.inversion.enlarged(error_target):
            if _converges_with_margin(replace(request, inversion=inversion)):
                return f"Set {option} to reach it."
    if max_rounds := _find_sufficient_rounds(request, plan, workload):
        return f"Set max_rounds={max_rounds} to reach it."
    return request.inversion.obstacle(error_target) or (
        "No single option is enough. Leave the sizes and shots to planning (omit clock_qubits, "
        "copies, degree and shots), or use fewer features or another backend."
    )


def _find_sufficient_rounds(request: PlanRequest, plan: Plan, workload: Workload) -> int | None:
    longest = replace(request.stopping, max_rounds=_MAX_SUGGESTED_ROUNDS)
    round_count = len(forecast_errors(plan, workload, longest, _compute_margin_error(request)))
    if round_count == _MAX_SUGGESTED_ROUNDS:
        return None
    stopping = replace(request.stopping, max_rounds=round_up(round_count / _ROUNDS_FRACTION**2))
    if not _converges_with_margin(replace(request, stopping=stopping)):
        return None
    return stopping.max_rounds


def _find_sufficient_shots(request: PlanRequest, plan: Plan) -> int | None:
    """Return about the fewest shots with which the fit is forecast to converge, or None.

    The candidates are ``plan.shots * 1.25**exponent``. Double the exponent until one is enough, and
    then bisect.
    """
    if (current_shots := plan.shots) is None:
        return None

    def compute_shots(exponent: int) -> int:
        return round_up(current_shots * _SHOTS_GROWTH**exponent)

    def is_sufficient(exponent: int) -> bool:
        return _converges_with_margin(replace(request, shots=compute_shots(exponent)))

    low = 0
    for high in (4, 8, 16, 32, 64, 128):
        if is_sufficient(high):
            return compute_shots(bisect_left(range(high), True, lo=low, key=is_sufficient))
        low = high
    return None


def _converges_with_margin(request: PlanRequest) -> bool:
    """Return whether the fit in ``request`` is forecast to converge well within ``max_rounds``."""
    assert request.workload is not None
    max_rounds = math.ceil(_ROUNDS_FRACTION * request.stopping.max_rounds)
    stopping = replace(request.stopping, max_rounds=max_rounds)
    tol = _compute_margin_error(request)
    return forecast_errors(create_plan(request), request.workload, stopping, tol)[-1] <= tol


def _compute_margin_error(request: PlanRequest) -> float:
    """Return an error a little below the fit's tolerance, or rounding error if it has none."""
    return max(0.6 * (request.stopping.stop_at or 0.0), 1e-16)
