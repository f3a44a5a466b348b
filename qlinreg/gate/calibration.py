"""Queries with known answers, and the device errors that they measure.

For the row ``x = A.T @ u``, the least-squares prediction is ``u @ b``, which needs no solve. Two
*references*, with ``u = +-b``, measure the damping: the factor by which a device attenuates the
signal. A few *probes*, with other ``u``, measure the error that remains after dividing by it.
"""

from dataclasses import dataclass, replace

import numpy as np

from qlinreg._utils.warning import warn_user
from qlinreg.backends.base import MIN_SIGNAL_TO_NOISE, compute_signal_to_noise
from qlinreg.data.row_forms import RowForm
from qlinreg.errors import NoSignalWarning
from qlinreg.gate.encodings import Query
from qlinreg.gate.execution import BatchResult, compute_variances

REFERENCE_COUNT = 2
PROBE_COUNT = 6


@dataclass(frozen=True)
class Calibration:
    """The results of the references and probes. The defaults apply if none ran.

    Attributes:
        damping: The fraction of their known answer that the references measured.
        stderr: The standard error of ``damping``.
        ideal_damping: What they would measure on a perfect device, given the inversion's bias.
        has_signal: Whether ``damping`` is distinguishable from zero.
        divisor: What results are divided by: ``damping``, or 1 if there is no signal.
        probe_errors: Each probe's error for ``u`` of unit norm, and last the offset that both
            references have in common.
    """

    damping: float = 1.0
    stderr: float = 0.0
    ideal_damping: float = 1.0
    has_signal: bool = True
    divisor: float = 1.0
    probe_errors: tuple[float, ...] = ()


def is_significant(damping: float, stderr: float, acceptance: float) -> bool:
    """Return whether a noisy circuit's result stands out from shot noise and the device's bias.

    ``damping`` is the factor by which errors attenuate the result, and ``stderr`` is its standard
    error. ``acceptance`` is the fraction of shots with no detected error.
    """
    return compute_signal_to_noise(damping, stderr, acceptance) > MIN_SIGNAL_TO_NOISE


def check_signal(damping: float, stderr: float, acceptance: float, backend_name: str) -> bool:
    """Return whether reference circuits measured a significant ``damping``, and warn if not."""
    if is_significant(damping, stderr, acceptance):
        return True
    warn_user(
        f"There is no signal on {backend_name}: reference circuits gave {damping:.2g} ± "
        f"{stderr:.1g} of their known answer. The result is noise, and was not rescaled. Use "
        "fewer features, more shots, or a better device.",
        NoSignalWarning,
    )
    return False


def create_references(form: RowForm, target: np.ndarray) -> list[Query]:
    """Return two (row, target) pairs whose least-squares predictions are known without a solve.

    Let ``b`` be the projection of ``target`` onto the column space of ``form.matrix``. The rows are
    ``+-b @ form.matrix`` and the target is ``b``, so the predictions are ``+-|b|**2``.
    """
    fitted = form.project_target(target)
    return [Query(sign * fitted @ form.matrix, fitted) for sign in (1, -1)]


def create_probe_directions(form: RowForm, count: int) -> np.ndarray:
    """Return ``count`` evenly spread unit vectors, of shape (count, rows of ``form.matrix``).

    For such a vector ``u``, the least-squares prediction for the row ``u @ form.matrix`` is
    ``u @ target``, so it can validate a device. The entries are sines and cosines, and not random,
    so that a resumed run builds the same circuits.
    """
    # Dividing the circle into count + 1 keeps any two vectors from being opposites. The offset of
    # 0.3 avoids zero entries, for which the state preparation has atypical errors.
    angles = 2 * np.pi * (np.arange(count)[:, None] + 0.3) / (count + 1)
    harmonics, is_sine = np.divmod(np.arange(form.rank), 2)
    waves = np.cos(angles * (harmonics + 1) - np.pi / 2 * is_sine)
    return form.lift_residual(waves.T / np.linalg.norm(waves, axis=1)).T


def measure_damping(result: BatchResult, backend_name: str) -> Calibration:
    """Measure the factor by which the device attenuates results, and warn if it is near zero.

    ``result.references`` has two calibration predictions, whose exact values are known and
    opposite. If they did not run, the returned calibration corrects nothing.
    """
    if result.references is None:
        return Calibration()
    batch = result.batch
    fitted = batch.references[0].target
    mixture = batch.query_set.compute_reference_mixture(fitted)
    # The two exact values have opposite signs, so an offset cancels from the difference.
    positive, negative = result.references.means @ mixture
    damping = float(positive - negative) / 2
    stderr = float(np.sqrt(compute_variances(batch, result.references, mixture).sum())) / 2
    squared_components = (fitted @ batch.inversion.arrays.svd.left) ** 2
    ideal_damping = float(np.average(batch.inversion.gain, weights=squared_components))
    has_signal = check_signal(damping, stderr, result.references.acceptance, backend_name)
    return Calibration(damping, stderr, ideal_damping, has_signal, damping if has_signal else 1.0)


def add_probe_errors(
    calibration: Calibration, result: BatchResult, expected_gain: np.ndarray | None = None
) -> Calibration:
    """Return ``calibration`` with the errors of the validation predictions in ``result``, if any.

    Those predictions (``result.probes``) have known exact values. Each error is taken after
    correcting for the device's signal attenuation.

    Args:
        calibration: Its ``divisor`` corrects for the attenuation.
        result: The measured means of a batch of circuits.
        expected_gain: ``lambda * f(lambda)`` for each eigenvalue ``lambda`` of the normalised Gram
            matrix, if the circuits apply a function ``f`` other than ``1 / lambda``.
    """
    if result.probes is None or result.references is None:
        return calibration
    batch = result.batch
    if expected_gain is None:
        answers = batch.probe_directions @ batch.target
    # Only a function other than 1 / lambda needs singular vectors for the exact values.
    else:
        left = batch.inversion.arrays.svd.left
        answers = batch.probe_directions @ left @ (expected_gain * (batch.target @ left))
    errors = result.probes.means[:, 0] / calibration.divisor - answers
    fitted = batch.references[0].target
    positive, negative = result.references.means @ batch.query_set.compute_reference_mixture(fitted)
    offset = (positive + negative) / 2 * np.linalg.norm(fitted) / calibration.divisor
    return replace(calibration, probe_errors=(*errors.tolist(), float(offset)))
