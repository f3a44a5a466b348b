"""Select, of all bounded weights with the same training predictions, those of minimum norm."""

from bisect import bisect_left

import numpy as np
from scipy.linalg import orth, qr, solve_triangular

from qlinreg.data.rank import EPSILON, compute_row_basis

_MAX_ITERATIONS = 200
# Rounding can stall the iteration at this multiple of its estimate.
_MAX_STALLED_VIOLATION = 1e4
# A clipped weight keeps this influence on the Newton step, so that the step always exists.
_CLIPPED_INFLUENCE = 1e-6


def minimize_bounded_norm(
    matrix: np.ndarray, scale: np.ndarray, coef: np.ndarray, lower: np.ndarray, upper: np.ndarray
) -> np.ndarray | None:
    """Minimise ``|c|`` for ``lower <= c <= upper`` and ``matrix @ (scale * (c - coef)) == 0``.

    The optimum is a vector of the constraints' row space, clipped to the bounds. Newton's method on
    the dual problem finds it, in time that is linear in the number of features. The regression's
    target has no part in this.

    Args:
        matrix: The features with unit norm, of shape (rank, features).
        scale: The factor from each weight in the data's units to that of its unit column.
        coef: Feasible weights in the data's units, of shape (features,).
        lower: Their lower bounds.
        upper: Their upper bounds.

    Returns:
        The weights of minimum norm, or None if the iteration did not converge.
    """
    rows = orth(matrix, rcond=1e-12).T @ matrix
    if len(rows) == len(coef):
        return coef
    constraints = compute_row_basis(rows, np.full(len(coef), 4 * EPSILON)) * scale
    unclipped = np.zeros_like(coef)
    for _ in range(_MAX_ITERATIONS):
        candidate = np.clip(unclipped, lower, upper)
        violation = constraints @ (coef - candidate)
        rounding = 16 * EPSILON * np.linalg.norm(np.abs(constraints) @ (abs(coef) + abs(candidate)))
        if np.linalg.norm(violation) <= rounding:
            return candidate
        is_free = (lower <= unclipped) & (unclipped <= upper)
        influences = np.where(is_free, 1.0, _CLIPPED_INFLUENCE * scale.min() / scale)
        direction, slope = _compute_newton_direction(constraints, influences, violation)
        unclipped += direction * _search_line(unclipped, direction, slope, lower, upper)
    return candidate if np.linalg.norm(violation) <= _MAX_STALLED_VIOLATION * rounding else None


def _compute_newton_direction(
    constraints: np.ndarray, influences: np.ndarray, violation: np.ndarray
) -> tuple[np.ndarray, float]:
    """Return the change of the unclipped weights that would remove ``violation``, and its slope.

    The slope is the dual objective's derivative along that change.
    """
    columns = (constraints * influences).T
    # Householder QR keeps small rows accurate only if the large ones come first.
    order = np.argsort(-np.abs(columns).max(axis=1))
    basis, triangle, pivots = qr(columns[order], mode="economic", pivoting=True)
    coordinates = solve_triangular(triangle, violation[pivots], trans="T")
    direction = np.empty(len(columns))
    direction[order] = basis @ coordinates
    return direction / influences, float(coordinates @ coordinates)


def _search_line(
    start: np.ndarray, direction: np.ndarray, slope: float, lower: np.ndarray, upper: np.ndarray
) -> float:
    """Return the step length at which the dual's piecewise linear derivative falls to zero."""
    clipped_start = np.clip(start, lower, upper)

    def compute_slope(length: float) -> float:
        moved = np.clip(start + length * direction, lower, upper) - clipped_start
        return slope - float(direction @ moved)

    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        breakpoints = (np.array([lower, upper]) - start) / direction
    # The Newton step has length 1, and is too short only by a modest factor.
    lengths = np.unique([0.0, *breakpoints[(breakpoints > 0) & (breakpoints < 2)], 2.0]).tolist()
    index = bisect_left(lengths, True, key=lambda length: compute_slope(length) <= 0)
    if index == len(lengths):
        return lengths[-1]
    shorter, longer = lengths[index - 1 : index + 1]
    fraction = compute_slope(shorter) / (compute_slope(shorter) - compute_slope(longer))
    return shorter + fraction * (longer - shorter)
