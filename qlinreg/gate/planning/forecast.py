"""Forecasts of a plan's errors, from the spectrum and before anything runs."""

import math
from dataclasses import dataclass
from functools import partial

import numpy as np

from qlinreg.gate.calibration import create_references
from qlinreg.gate.inversions import Inversion
from qlinreg.gate.planning.plan import Plan, Workload
from qlinreg.gate.svd import compute_row_fractions
from qlinreg.refinement import Stopping

# On noise models, about this fraction of the lost signal is not uniform damping.
_NONUNIFORM_FRACTION = 0.1
_TRIAL_COUNT = 32
# The forecast of several rounds is this quantile of the simulated trials' errors.
_ERROR_QUANTILE = 0.85


@dataclass(frozen=True)
class ErrorBudget:
    """The causes of the first round's error, each as a relative error of the predictions.

    Attributes:
        phase_estimation: From the inversion itself: its finite clock, degree or number of terms.
        copies: From the finite number of copies in density-matrix exponentiation.
        bias: From those two together. No number of shots removes it.
        shots: The root mean square error from shot noise.
        device: A rough figure for a device's errors, after their damping is divided out.
        total: All of them combined. It excludes errors in a user's own components.
    """

    phase_estimation: float
    copies: float
    bias: float
    shots: float
    device: float
    total: float


def compute_target_fractions(inversion: Inversion, workload: Workload) -> np.ndarray:
    """Return the fraction of each regression target's squared norm on each left singular vector.

    The vectors are those of the data matrix, and only the part of a target in their span counts.
    The shape is (targets, rank), and each row sums to 1.
    """
    squares = _compute_squared_components(inversion, workload)
    return squares / squares.sum(axis=1, keepdims=True)


def forecast_shot_variance(plan: Plan, workload: Workload) -> np.ndarray:
    """Return the squared relative error that shot noise adds to the fitted values in one solve.

    The result has one entry for each singular vector of the data matrix, and is for the worst of
    ``workload.targets``.
    """
    svd = plan.inversion.arrays.svd
    if plan.shots is None:
        return np.zeros(len(svd.eigenvalues))
    signal = max(plan.signal, 1e-30)
    # With reduce_rows=False, a target's state also holds its least-squares residual. That part adds
    # noise and nothing to the result, so the variance grows by the ratio of squared norms.
    fitted_squares = _compute_squared_components(plan.inversion, workload).sum(axis=1)
    excess = np.max(np.sum(workload.targets**2, axis=1) / fitted_squares)
    get_moments = partial(plan.inversion.second_moments, signal=plan.accepted_signal)
    variance = workload.query_set.forecast_variance(svd, get_moments)
    return excess * svd.eigenvalues * variance * plan.acceptance / signal**2 / plan.shots


def forecast_raw_error(plan: Plan, workload: Workload) -> float:
    """Return the relative error of the circuits' solution, before any refinement or line search.

    It combines the approximate inverse's systematic error, shot noise and the device's errors.
    """
    bias = _compute_bias(plan, workload, plan.inversion.gain - 1)
    return math.hypot(bias, _forecast_shot_error(plan, workload), _forecast_device_error(plan))


def forecast_error_budget(plan: Plan, workload: Workload) -> ErrorBudget:
    """Return the relative error of the circuits' solution before any refinement, split by cause."""
    gain = plan.inversion.gain
    ideal_gain = plan.inversion.ideal_gain
    return ErrorBudget(
        phase_estimation=_compute_bias(plan, workload, ideal_gain - 1),
        copies=_compute_bias(plan, workload, gain - ideal_gain),
        bias=_compute_bias(plan, workload, gain - 1),
        shots=_forecast_shot_error(plan, workload),
        device=_forecast_device_error(plan),
        total=forecast_raw_error(plan, workload),
    )


def forecast_errors(plan: Plan, workload: Workload, stopping: Stopping, tol: float) -> list[float]:
    """Forecast the relative error after each round of iterative refinement.

    The list ends when the error is at most ``tol``, or at the round limit of ``stopping``. Line
    search gains a lot from rounds whose shot noise happens to be small, which a formula for the
    mean would miss. So this simulates refinement with random noise of the forecast size.
    """
    if stopping.rounds == 1:  # A single round has no line search.
        return [forecast_raw_error(plan, workload)]
    gain = plan.inversion.gain
    shot_deviation = np.sqrt(forecast_shot_variance(plan, workload))
    device_error = _forecast_device_error(plan)
    device_deviation = device_error / np.sqrt(len(gain))
    trial_count = _TRIAL_COUNT if shot_deviation.any() or device_deviation else 1
    rng = np.random.default_rng(0)
    residual = np.sqrt(compute_target_fractions(plan.inversion, workload))
    norm = np.ones(1)
    errors: list[float] = []
    for _ in range(_count_max_rounds(plan, stopping)):
        shot_sample, device_sample = norm * rng.standard_normal((2, trial_count, 1, len(gain)))
        step = gain * residual + shot_deviation * shot_sample
        # A device's error is similar in every round, so line search is not allowed to exploit it.
        squared_step = _dot_last_axis(step, step) + (norm * device_error) ** 2
        step_length = _dot_last_axis(residual, step) / np.maximum(squared_step, 1e-300)
        residual = residual - step_length * (step + device_deviation * device_sample)
        norm = np.sqrt(_dot_last_axis(residual, residual))
        errors.append(float(np.sort(norm, axis=0)[int(_ERROR_QUANTILE * trial_count)].max()))
        if errors[-1] <= max(tol, 1e-16):
            break
    return errors


def forecast_damping_stderr(plan: Plan, workload: Workload) -> float:
    """Forecast the standard error with which calibration circuits measure the signal attenuation.

    Those circuits make two predictions for the first regression target, with known, opposite
    values.
    """
    if plan.shots is None:
        return 0.0
    encoding = plan.inversion.arrays
    query = create_references(encoding.form, workload.targets[0])[0]
    fractions = compute_row_fractions(encoding.svd, query.row)
    moments = plan.inversion.second_moments(fractions, plan.accepted_signal)
    variance = workload.query_set.compute_reference_variance(query.target, moments)
    # The attenuation is half the difference of the two predictions, which halves the variance.
    return encoding.compute_scale(query) * math.sqrt(plan.acceptance * variance / (2 * plan.shots))


def _count_max_rounds(plan: Plan, stopping: Stopping) -> int:
    """Return the refinement iterations that the limit and time budget in ``stopping`` allow.

    The result is at least 1, even if the budget covers none.
    """
    round_count = stopping.rounds or stopping.max_rounds
    if stopping.budget is None or plan.round_seconds is None:
        return round_count
    affordable_count = plan.round_seconds.count_rounds(stopping.budget.seconds_per_target)
    return max(1, min(round_count, affordable_count))


def _forecast_device_error(plan: Plan) -> float:
    return _NONUNIFORM_FRACTION * (1 - plan.accepted_signal)


def _forecast_shot_error(plan: Plan, workload: Workload) -> float:
    return float(np.sqrt(forecast_shot_variance(plan, workload).sum()))


def _compute_bias(plan: Plan, workload: Workload, gain_errors: np.ndarray) -> float:
    """Return the largest relative error in any target's fitted values from an inexact inverse.

    ``gain_errors`` has the relative error of ``1 / eigenvalue`` at each eigenvalue of the data's
    Gram matrix.
    """
    fractions = compute_target_fractions(plan.inversion, workload)
    return float(np.sqrt(np.max(fractions @ gain_errors**2)))


def _compute_squared_components(inversion: Inversion, workload: Workload) -> np.ndarray:
    return (workload.targets @ inversion.arrays.svd.left) ** 2


def _dot_last_axis(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return (first * second).sum(axis=-1, keepdims=True)
