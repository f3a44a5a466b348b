"""Score predictions: held-out scores pooled over folds, and distances between methods."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np


@dataclass(frozen=True)
class Residuals:
    """Weighted sums over the held-out rows of one fold. Each array has shape (targets,).

    Attributes:
        row_count: The number of rows with a positive weight.
        weight: Their total weight.
        mean: The mean of ``y``.
        scatter: The sum of squared deviations of ``y`` from ``mean``.
        squared_error: The sum of squared residuals.
    """

    row_count: int
    weight: float
    mean: np.ndarray
    scatter: np.ndarray
    squared_error: np.ndarray

    @classmethod
    def from_predictions(
        cls, y: np.ndarray, predictions: np.ndarray, sample_weight: np.ndarray | None
    ) -> Residuals:
        """Compute the weighted sums over rows from which R² and RMSE are later calculated.

        ``y`` and ``predictions`` have shape (rows,) or (rows, targets).
        """
        weights = np.ones(len(y)) if sample_weight is None else sample_weight
        is_weighted = weights > 0
        weights = weights[is_weighted]
        targets = np.column_stack([y])[is_weighted]
        errors = np.column_stack([predictions])[is_weighted] - targets
        mean = _compute_mean(targets, weights)
        return cls(
            len(weights), weights.sum(), mean, weights @ (targets - mean) ** 2, weights @ errors**2
        )


def compute_scores(folds: Sequence[Residuals | None]) -> dict[str, float]:
    """Return ``r2`` and ``rmse`` of the folds' concatenated predictions, averaged over targets.

    They equal scikit-learn's ``r2_score`` and ``root_mean_squared_error``. Both are NaN if a fold
    is None (it failed) or has a non-finite prediction: the other folds alone are not comparable.
    """
    undefined = {"r2": np.nan, "rmse": np.nan}
    scored = [fold for fold in folds if fold is not None and fold.row_count]
    if not scored or any(fold is None for fold in folds):
        return undefined
    squared_error = np.sum([fold.squared_error for fold in scored], axis=0)
    if not np.isfinite(squared_error).all():
        return undefined
    weights = np.array([fold.weight for fold in scored])
    means = np.array([fold.mean for fold in scored])
    scatter = np.sum([fold.scatter for fold in scored], axis=0)
    scatter += weights @ (means - _compute_mean(means, weights)) ** 2
    # As in scikit-learn, R² for a constant target is 1 if it is predicted exactly, and otherwise 0.
    unexplained = np.divide(squared_error, scatter, out=np.sign(squared_error), where=scatter > 0)
    row_count = sum(fold.row_count for fold in scored)
    return {
        "r2": float(1 - unexplained.mean()) if row_count > 1 else np.nan,
        "rmse": float(np.sqrt(squared_error / weights.sum()).mean()),
    }


def compute_relative_distance(
    first: np.ndarray,
    second: np.ndarray,
    reference: np.ndarray,
    sample_weight: np.ndarray | None = None,
) -> float:
    """Return the RMS of ``first - second``, divided by the standard deviation of ``reference``.

    The predictions have shape (rows,) or (rows, targets). The result is the maximum over targets.
    """
    average = partial(np.average, axis=0, weights=sample_weight)
    variance = average((reference - average(reference)) ** 2)
    mean_square = average((first - second) ** 2)
    return float(np.sqrt(np.max(mean_square / np.where(variance, variance, 1.0))))


def _compute_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the weighted mean of each column of ``values``.

    The first row is subtracted before averaging, so a constant column has no rounding error.
    """
    if not len(values):
        return np.zeros(values.shape[1])
    return values[0] + np.average(values - values[0], axis=0, weights=weights)
