"""Sparse weights with which known responses sum to a function, over a grid of eigenvalues."""

import numpy as np
import scipy  # It loads each submodule on first use.

# The approximate number of floating-point operations in all iterations of one fit.
_FLOP_BUDGET = 4e9


def fit_weights(
    responses: np.ndarray, target_values: np.ndarray, shot_costs: np.ndarray, bias: float
) -> np.ndarray:
    """Find weights ``c`` that put ``Re(responses @ c)`` within ``bias`` of ``target_values``.

    Each column of ``responses`` is a term that one circuit measures. The required shots grow as the
    square of ``L = sum(|c|)``, and each term gets a fraction ``|c| / L`` of them. So the cost to
    minimise is ``L * sum(|c| * shot_costs)``. The method is iteratively reweighted ridge
    regression: each iteration penalises small weights more, and gives more importance to the points
    at which the previous error was larger.

    Args:
        responses: Each term's value at each point, of shape (points, terms).
        target_values: The values to approximate, of shape (points,).
        shot_costs: The cost of one shot of each term, such as its copies of rho, of shape (terms,).
        bias: The largest absolute error to allow at any point.

    Returns:
        Weights of shape (terms,), which are complex if ``responses`` is. If no iteration meets
        ``bias``, they are those with the smallest error.
    """
    # A complex weight is two real unknowns.
    part_count = 2 if np.iscomplexobj(responses) else 1
    columns = np.hstack([responses.real, -responses.imag][:part_count])
    point_count = len(target_values)
    magnitudes = np.ones(len(shot_costs))
    importances = np.full(point_count, 1 / point_count)
    residual_norm = 0.7 * bias
    best_weights = magnitudes
    best_objective = (np.inf, np.inf)
    iteration_count = int(np.clip(_FLOP_BUDGET / (columns.size * columns.shape[1]), 10, 80))
    for iteration in range(iteration_count):
        penalties = 1 + shot_costs * magnitudes.sum() / (magnitudes @ shot_costs or 1.0)
        # With the exponent 1/2, the iteration minimises a weighted 1-norm of the weights, which is
        # convex. A larger exponent drives small weights to zero.
        exponent = 0.5 + 0.25 * iteration / iteration_count
        column_scales = np.tile(magnitudes**exponent / np.sqrt(penalties), part_count)
        row_scales = np.sqrt(importances)
        is_active = column_scales > 0
        matrix = row_scales[:, None] * columns[:, is_active] * column_scales[is_active]
        solution = np.zeros(len(column_scales))
        solution[is_active] = column_scales[is_active] * _fit_ridge(
            matrix, row_scales * target_values, residual_norm
        )
        weights = np.array([1, 1j])[:part_count] @ solution.reshape(part_count, -1)
        magnitudes = np.abs(weights)
        errors = np.abs(columns @ solution - target_values) + 1e-300
        # Each term is a circuit to build and submit, so the number of terms adds a little cost.
        term_penalty = np.count_nonzero(magnitudes) ** 0.2
        cost = magnitudes.sum() * (magnitudes @ np.maximum(shot_costs, 1)) * term_penalty
        if (objective := (max(errors.max(), bias), cost)) < best_objective:
            best_weights = weights if part_count == 2 else weights.real
            best_objective = objective
        magnitudes = np.where(magnitudes > min(1e-2, bias) * magnitudes.mean(), magnitudes, 0.0)
        residual_norm *= np.clip(0.92 * bias / errors.max(), 0.8, 1.1) ** 0.5
        importances = importances * (errors + 0.1 * errors.max())
        importances = importances / importances.sum() + 1e-2 / point_count
    return best_weights


def _fit_ridge(matrix: np.ndarray, target: np.ndarray, residual_norm: float) -> np.ndarray:
    """Return the ``x`` of minimum norm for which ``|matrix @ x - target|`` is ``residual_norm``.

    If rounding error or the matrix's range prevents that, return the closest ridge solution.
    """
    if residual_norm > 1e-4:  # The Gram matrix is five times faster, and precise enough here.
        eigenvalues, eigenvectors = np.linalg.eigh(matrix.T @ matrix)
        indices = np.flatnonzero(eigenvalues > 1e-13 * eigenvalues[-1])[::-1]
        singular_values = np.sqrt(eigenvalues[indices])
        right = eigenvectors.T[indices]
        left = matrix @ right.T / singular_values
    else:
        left, singular_values, right = np.linalg.svd(matrix, full_matrices=False)
    components = target @ left
    min_residual_norm = np.linalg.norm(target - left @ components)

    # The ridge penalty is (singular_values[0] * 10**exponent)**2.
    def compute_excess_residual(exponent: float) -> float:
        residual = components / (1 + (singular_values / (singular_values[0] * 10**exponent)) ** 2)
        return float(np.hypot(np.linalg.norm(residual), min_residual_norm) - residual_norm)

    min_exponent = max(-13.0, 2 * np.log10(residual_norm) - 1)
    max_exponent = 3
    if compute_excess_residual(min_exponent) >= 0:
        exponent = min_exponent
    elif compute_excess_residual(max_exponent) <= 0:
        exponent = max_exponent
    else:
        exponent = scipy.optimize.brentq(compute_excess_residual, min_exponent, max_exponent)
    penalty = (singular_values[0] * 10**exponent) ** 2
    return (components * singular_values / (singular_values**2 + penalty)) @ right
