"""Standard errors and confidence intervals of the predictions in a batch."""

import numpy as np
from scipy.special import stdtrit

from qlinreg.gate.calibration import Calibration
from qlinreg.gate.execution import BatchResult, compute_raw_values, compute_variances

_ROUNDING_ERROR = 1e-12
# A device's error is estimated from validation rows (probes) whose exact predictions are known.
# They are not a random sample of the user's rows, so this factor widens the estimate.
_PROBE_MARGIN = 1.25


def compute_stderr(result: BatchResult, calibration: Calibration) -> np.ndarray:
    """Return the standard error, from shot noise, of each prediction in ``result``.

    It includes the uncertainty of ``calibration.damping``, the measured factor by which the device
    attenuates results. It is infinite if that factor is indistinguishable from zero, and otherwise
    zero for exact probabilities.
    """
    batch = result.batch
    rows = batch.query_set.rows
    if not calibration.has_signal:
        return np.full(len(rows), np.inf)
    if result.rows is None or not (result.shots and len(rows)):
        return np.zeros(len(rows))
    # A prediction is a mean over shots, and rare outcomes have large values. A small sample can
    # miss them and understate the variance, so use at least the theoretical variance.
    mean_squares = result.rows.scales**2 * batch.inversion.mean_square(rows)
    forecast_variances = (mean_squares - result.rows.means[:, 0] ** 2) / result.shots
    variances = np.maximum(compute_variances(batch, result.rows, np.ones(1)), forecast_variances)
    values = compute_raw_values(result) / calibration.divisor
    return np.hypot(np.sqrt(variances), values * calibration.stderr) / calibration.damping


def compute_half_width(
    result: BatchResult,
    calibration: Calibration,
    stderr: np.ndarray,
    expected_gain: np.ndarray | None,
    level: float,
) -> np.ndarray:
    """Return the half-width of a confidence interval for each row's exact prediction.

    A row to predict is written as ``A.T @ u``, where ``A`` is the encoded training matrix. The
    systematic error of its prediction is proportional to the norm of the coefficients ``u``.

    Args:
        result: The measured predictions for a batch of rows.
        calibration: The device's signal attenuation, and its errors on validation rows (probes)
            whose exact predictions are known.
        stderr: Each row's standard error, of shape (rows,).
        expected_gain: ``lambda * f(lambda)`` for each eigenvalue ``lambda`` of the density matrix,
            if a function ``f`` replaces ``1 / lambda``. Otherwise None.
        level: The confidence level.
    """
    batch = result.batch
    svd = batch.inversion.arrays.svd
    quantile = (1 + level) / 2
    # Student's t, because with few shots the standard error is itself uncertain.
    shot_width = stdtrit(max((result.shots or 0) - 1, 1), quantile) * stderr
    u = batch.query_set.rows @ svd.right.T / (svd.singular_values * svd.norm)
    u_norms = np.linalg.norm(u, axis=1)
    gain_errors = _bound_gain_errors(result, calibration, expected_gain)
    # A prediction's systematic error is sum(u * gain_errors * b), where b is the target in the
    # basis of the left singular vectors. Both Cauchy-Schwarz bounds on it discard the signs, so
    # that neither reveals the classical prediction.
    b = batch.target @ svd.left
    bias = np.minimum(
        np.linalg.norm(u * gain_errors, axis=1) * np.linalg.norm(b),
        u_norms * np.linalg.norm(gain_errors * b),
    )
    probe_width = 0.0
    if errors := calibration.probe_errors:
        spread = np.sqrt(np.mean(np.square(errors)))
        probe_width = float(_PROBE_MARGIN * stdtrit(len(errors), quantile) * spread)
    # The errors on the validation rows (probes) include the systematic error, but only averaged
    # over all directions. One row's may be larger, so also apply its own bound, `bias`.
    return np.maximum(np.hypot(shot_width, u_norms * probe_width), shot_width + bias)


def bound_device_error(signal: float, calibration: Calibration) -> float:
    """Bound the relative error that a device adds, if no validation circuit has measured it.

    Assume the worst: each shot with an error, a fraction ``1 - signal`` of all shots, has the wrong
    sign. The correction of the attenuation, by ``calibration.divisor``, magnifies that error.
    """
    return 2 * (1 - signal) / calibration.divisor


def _bound_gain_errors(
    result: BatchResult, calibration: Calibration, expected_gain: np.ndarray | None
) -> np.ndarray:
    """Bound the error of the gain at each eigenvalue, after correcting for signal attenuation.

    The gain is an eigenvalue times the circuit's estimate of its reciprocal. It should equal
    ``expected_gain``, or 1 if that is None.
    """
    expected_gain = np.ones(1) if expected_gain is None else expected_gain
    ideal_damping = calibration.ideal_damping if calibration.has_signal else 1.0
    errors = np.abs(result.batch.inversion.gain / ideal_damping - expected_gain) + _ROUNDING_ERROR
    if not calibration.probe_errors:
        errors += bound_device_error(result.signal, calibration) * np.abs(expected_gain).max()
    return errors
