"""The regression on a subset of the features, and its result in terms of all of them."""

from dataclasses import replace

import numpy as np

from qlinreg.annealing.subsets.objective import Support
from qlinreg.data import Problem
from qlinreg.data.arrays import compute_norm


def restrict_problem(problem: Problem, support: Support, *, fit_intercept: bool) -> Problem:
    """Return the least-squares problem of the same target on the features in ``support`` alone."""
    if not support:
        return replace(
            problem,
            matrix=np.zeros((0, 0)),
            target=np.zeros(0),
            mean=problem.mean[-1:],
            scale=problem.scale[-1:],
            kept=None,
            shortest=None,
            spanned=None,
        )
    data = problem.data
    features = list(support)
    columns = [*features, data.features + problem.column]
    restricted_data = replace(
        data,
        origin=data.origin[columns],
        offset=data.offset[columns],
        factor=np.linalg.qr(data.factor[:, columns], mode="r"),
        epsilon=data.epsilon[features],
        names=None,
        target_labels=None,
    )
    return Problem.from_data(restricted_data, alpha=problem.alpha, fit_intercept=fit_intercept)


def expand_coef(coef: np.ndarray, support: Support, feature_count: int) -> np.ndarray:
    """Return weights for all features, with ``coef`` at the indices ``support`` and 0 elsewhere."""
    expanded = np.zeros(feature_count)
    expanded[list(support)] = coef
    return expanded


def compute_rss(problem: Problem, coef: np.ndarray, intercept: float) -> float:
    """Return a model's weighted residual sum of squares on the training data, with no penalty."""
    data = problem.data
    target = data.features + problem.column
    centred_residual = data.factor[:, : data.features] @ coef - data.factor[:, target]
    mean_residual = data.mean[: data.features] @ coef + intercept - data.mean[target]
    return float(compute_norm(centred_residual[:, None])[0] ** 2 + data.weight * mean_residual**2)
