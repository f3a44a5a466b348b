"""The confidence in a label whose decision values were estimated from shots."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

_SAMPLE_COUNT = 1024
_ROWS_PER_BATCH = 256


def estimate_confidence(
    value: np.ndarray, stderr: np.ndarray, mean: np.ndarray, covariance: np.ndarray
) -> np.ndarray:
    """Estimate the probability that shot noise did not change each row's predicted class.

    That is the probability that the noise-free decision values give the same class as ``value``.
    The maximum of several noisy values is biased upward, so the noise-free values are sampled from
    their posterior. The prior is a Gaussian fitted to the decision values of the training rows.

    Args:
        value: The measured decision values, of shape (rows, targets). With one target, the label
            is the sign.
        stderr: Their standard errors, of the same shape.
        mean: The prior's mean, of shape (targets,).
        covariance: The prior's covariance, of shape (targets, targets).

    Returns:
        The probabilities, of shape (rows,). A row whose ``stderr`` is zero has probability 1.
    """
    target_count = len(mean)
    normal_samples = ndtri(qmc.Sobol(2 * target_count, seed=0).random(_SAMPLE_COUNT))
    variances, axes = np.linalg.eigh(covariance)
    prior_samples = normal_samples[:, :target_count] @ (axes * np.sqrt(np.maximum(variances, 0))).T
    noise_samples = normal_samples[:, target_count:]
    clipped_stderr = np.clip(stderr, 1e-6, 1e6)
    probabilities = []
    for start in range(0, len(value), _ROWS_PER_BATCH):
        measured = value[start : start + _ROWS_PER_BATCH, None]
        noise = clipped_stderr[start : start + _ROWS_PER_BATCH, None]
        # Matheron's rule: a Kalman update of each prior sample, by the difference between the
        # real measurement and a simulated measurement of that sample, gives a posterior sample.
        innovation = measured - mean - prior_samples - noise * noise_samples
        gain = np.linalg.solve(covariance + noise**2 * np.eye(target_count), covariance)
        posterior_samples = mean + prior_samples + innovation @ gain
        has_same_label = select_class_indices(posterior_samples) == select_class_indices(measured)
        probabilities.append(np.mean(has_same_label, axis=1))
    return np.where(stderr.any(axis=1), np.concatenate(probabilities), 1.0)


def select_class_indices(values: np.ndarray) -> np.ndarray:
    """Return the index of the predicted class, by reducing the last axis of decision ``values``.

    That axis has one value for each class or, for two classes, one value that is positive for
    class 1.
    """
    return values.argmax(axis=-1) if values.shape[-1] > 1 else (values[..., 0] > 0).astype(int)
