"""The accuracy that an inversion is sized for, and measures of how close a size comes to it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from qlinreg.backends import Backend, Experiment
from qlinreg.gate.evolutions import Evolution

type Shots = int | Literal["auto"] | None
"""The shots of each prediction. ``"auto"`` plans them, and None is exact probabilities."""

# Even an eigenvalue that the targets hardly use is inverted to within this many times the bias.
MAX_WORST_CASE_RATIO = 10
# On noise models, a device with no signal left adds about this much to a mean sign.
_DEVICE_NOISE = 0.01


@dataclass(frozen=True, eq=False)
class ErrorTarget:
    """The accuracy that planning asks of an inversion.

    Attributes:
        bias: The relative error that one round may have without shot noise.
        target_fractions: Each target's fraction along each eigenvector, of shape (targets,
            eigenvalues). None holds every eigenvalue to ``bias``.
        backend: The backend that will run the circuits.
        shots: The requested shots of each prediction.
    """

    bias: float
    target_fractions: np.ndarray | None
    backend: Backend
    shots: Shots


def compute_bias(error_target: ErrorTarget, gain_errors: np.ndarray) -> float:
    """Return the relative error of the fitted values that an approximate inverse causes.

    ``gain_errors`` has the relative error of ``1 / eigenvalue`` at each eigenvalue. The result is
    their root mean square as weighted by the worst regression target, and at least a fixed fraction
    of their maximum. If ``error_target`` has no targets, it is their maximum.
    """
    return float(compute_biases(error_target, gain_errors[None])[0])


def compute_biases(error_target: ErrorTarget, gain_errors: np.ndarray) -> np.ndarray:
    """Return the relative error of the fitted values for each of several approximate inverses.

    ``gain_errors`` has each one's relative error of ``1 / eigenvalue``, of shape (inverses,
    eigenvalues). A row's result is its root mean square as weighted by the worst regression target,
    and at least a fixed fraction of its maximum. With no targets, it is the maximum.
    """
    worst_errors = np.abs(gain_errors).max(axis=1)
    if error_target.target_fractions is None:
        return worst_errors
    target_errors = np.sqrt((gain_errors**2 @ error_target.target_fractions.T).max(axis=1))
    return np.maximum(target_errors, worst_errors / MAX_WORST_CASE_RATIO)


def has_copy_limit(error_target: ErrorTarget, evolution: Evolution) -> bool:
    """Return whether density-matrix exponentiation has a limit on its number of state copies.

    It has one if ``evolution.copies`` is positive, or is None on a backend that executes circuits.
    """
    return error_target.backend.executes if evolution.copies is None else evolution.copies > 0


def estimate_sign_noise(error_target: ErrorTarget, experiment: Experiment) -> float:
    """Estimate the error of a Hadamard test's mean of +1 and -1 outcomes in ``experiment``.

    It combines shot noise with the device's errors, and applies after the mean is divided by the
    device's signal attenuation.
    """
    backend = error_target.backend
    shots = error_target.shots
    if not isinstance(shots, int):
        shots = backend.estimate_tile_count(experiment) * backend.most_planned_shots
    signal = max(backend.estimate_signal(experiment), 1e-9)
    acceptance = max(backend.estimate_acceptance(experiment), signal)
    shot_noise = math.sqrt(acceptance) * shots**-0.5
    return math.hypot(shot_noise, _DEVICE_NOISE * (acceptance - signal)) / signal


def estimate_residual_fraction(bias: float, noise: float) -> float:
    """Return the fraction of the residual's norm that one refinement step with line search leaves.

    ``bias`` and ``noise`` are the step's systematic and random errors, relative to the exact step.
    """
    return math.hypot(bias, noise) / math.hypot(1, noise)
