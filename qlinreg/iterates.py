"""The weights that iterative refinement improves, and their update from a proposed solution."""

from typing import Protocol

import numpy as np

from qlinreg.data import Problem
from qlinreg.history import Round


class Iterate(Protocol):
    """The current weights of one least-squares fit, during iterative refinement.

    Attributes:
        problem: The reduced least-squares problem.
    """

    problem: Problem

    def select_residual(self) -> np.ndarray | None:
        """Return the right-hand side for the next solve, with unit norm, or None if it is zero."""

    def update_weights(self, solution: np.ndarray, *, line_search: bool) -> Round:
        """Move the weights along an approximate ``solution`` for the last selected residual.

        Return the new weights and their errors, with no cost or outcomes.
        """

    def check_convergence(self, tol: float | None) -> bool:
        """Return whether the relative error is at most ``tol``, or is limited by rounding."""

    def is_within_rounding(self) -> bool:
        """Return whether floating-point rounding alone can explain the remaining error."""


class UnconstrainedIterate:
    """The weights of ordinary least squares, which start at zero and move by exact line search."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self._weights = np.zeros(problem.features)
        # Update the residual incrementally, so that it can fall below the rounding error of
        # `matrix @ weights`.
        self._residual = problem.target
        self._has_used_extended_precision = False

    def select_residual(self) -> np.ndarray | None:
        residual_norm = np.linalg.norm(self._residual)
        return self._residual / residual_norm if residual_norm else None

    def update_weights(self, solution: np.ndarray, *, line_search: bool) -> Round:
        residual = self._residual
        residual_norm = np.linalg.norm(residual)
        direction = residual_norm * self.problem.project(solution)
        change = self.problem.matrix @ direction
        optimal_length = change @ residual / (change @ change) if change.any() else 1.0
        step_length = optimal_length if line_search else 1.0
        self._weights = self._weights + step_length * direction
        self._residual = residual - step_length * change
        coef, intercept = self.problem.restore(self._weights)
        return Round(
            coef,
            intercept,
            error=self.problem.error(self._weights),
            raw_error=float(np.linalg.norm(residual - change) / residual_norm),
            cost={},
            outcomes=None,
            searched_error=float(
                np.linalg.norm(residual - optimal_length * change) / residual_norm
            ),
        )

    def check_convergence(self, tol: float | None) -> bool:
        """Return whether the relative error is at most ``tol``, or is limited by rounding.

        If the incrementally updated residual has drifted from the true one, recompute it. With
        ``tol=None``, do that once more in extended precision after the error has reached the
        rounding level, because the weights' error can be larger than that of the predictions.
        """
        problem = self.problem
        error = problem.error(self._weights)
        if error <= (tol or 0.0):
            return True
        if np.linalg.norm(self._residual) / np.linalg.norm(problem.target) > error / 16:
            return False
        if not self.is_within_rounding():
            self._residual = problem.target - problem.matrix @ self._weights
        elif tol is None and not self._has_used_extended_precision:
            precise = problem.target - problem.matrix @ self._weights.astype(np.longdouble)
            self._residual = precise.astype(float)
            self._has_used_extended_precision = True
        else:
            return True
        return not self._residual.any()

    def is_within_rounding(self) -> bool:
        return self.problem.error(self._weights) <= self.problem.rounding_floor(self._weights)


def create_initial_round(problem: Problem) -> Round:
    """Create the record of a fit before its first iteration: zero coefficients and no cost."""
    weights = np.zeros(problem.features)
    coef, intercept = problem.restore(weights)
    error = problem.error(weights)
    return Round(
        coef, intercept, error=error, raw_error=error, cost={}, outcomes=None, searched_error=error
    )
