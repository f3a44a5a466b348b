"""Iterative refinement within bounds, by an active-set method on the annealer's learned basis."""

import numpy as np
from scipy.linalg import qr

from qlinreg.annealing.basis import create_unit_vectors, normalize_basis
from qlinreg.annealing.step import AnnealingStep
from qlinreg.data.bounds import BoundedProblem
from qlinreg.data.rank import EPSILON
from qlinreg.history import Round

# A unit column is independent of others if its distance from their span exceeds this.
_MIN_INDEPENDENT_DISTANCE = 1e-11


class BoundedIterate:
    """Feasible weights that move only in the directions that their active bounds leave free.

    Before each round, this restricts the basis of ``step`` to those directions, so the QUBO shrinks
    as bounds become active. It then follows the sampled direction, and bends it at each bound.

    Args:
        bounded: The least-squares problem and its bounds.
        step: Samples the directions. This class replaces its ``basis``.
    """

    def __init__(self, bounded: BoundedProblem, step: AnnealingStep) -> None:
        self.problem = bounded.problem
        self._bounded = bounded
        self._step = step
        self._weights = bounded.initial_weights
        self._residual_norm = 0.0
        # The learned vectors that move fixed weights, stored for when those are released.
        self._inactive_vectors = np.zeros((self.problem.features, 0))
        self._has_reached_bound = False

    def select_residual(self) -> np.ndarray | None:
        """Select the weights to move, and return the part of the residual that they can remove."""
        residual = self._bounded.compute_residual(self._weights)
        gradient = residual @ self.problem.matrix
        # Releasing weights directly after others were fixed would zigzag on ill-conditioned data.
        gradients = [np.zeros_like(gradient), gradient] if self._has_reached_bound else [gradient]
        for releasing_gradient in gradients:
            is_movable = self._bounded.find_movable_weights(self._weights, releasing_gradient)
            self._restrict_basis(is_movable)
            self._extend_basis(is_movable, gradient)
            # As in the data layer, drop the part of the residual that no correction can reach.
            column_space, _ = np.linalg.qr(self.problem.matrix @ self._step.basis)
            reducible = column_space @ (residual @ column_space)
            self._residual_norm = float(np.linalg.norm(reducible))
            if self._residual_norm > self._estimate_rounding(residual):
                return reducible / self._residual_norm
        return None

    def update_weights(self, solution: np.ndarray, *, line_search: bool) -> Round:
        bounded = self._bounded
        direction = self._residual_norm * solution
        previous_error = bounded.compute_error(self._weights) or 1.0
        raw_weights = bounded.clip_weights(self._weights + direction)
        searched_weights, self._has_reached_bound = self._search_path(direction)
        self._weights = searched_weights if line_search else raw_weights
        coef, intercept = bounded.restore(self._weights)
        return Round(
            coef,
            intercept,
            error=bounded.compute_error(self._weights),
            raw_error=bounded.compute_error(raw_weights) / previous_error,
            cost={},
            outcomes=None,
            searched_error=bounded.compute_error(searched_weights) / previous_error,
        )

    def check_convergence(self, tol: float | None) -> bool:
        return self._bounded.is_optimal(self._weights, tol or 0.0)

    def is_within_rounding(self) -> bool:
        return self.select_residual() is None

    def _estimate_rounding(self, residual: np.ndarray) -> float:
        """Estimate the rounding error of the residual's projection onto the images of the basis.

        Long basis vectors have images that result from cancellation, and so uncertain directions.
        """
        basis, _ = normalize_basis(self.problem.matrix, self._step.basis)
        direction_error = EPSILON * np.linalg.norm(basis)
        return self._bounded.estimate_rounding(self._weights) + float(
            direction_error * np.linalg.norm(residual)
        )

    def _restrict_basis(self, is_movable: np.ndarray) -> None:
        """Rotate the learned vectors, and give the step those that move only movable weights."""
        vectors = np.hstack([self._inactive_vectors, self._step.basis])
        fixed_rows = vectors[~is_movable & vectors.any(axis=1)]
        if len(fixed_rows):
            rotation, _ = qr(fixed_rows.T)
            vectors = vectors @ rotation
        self._inactive_vectors = vectors[:, : len(fixed_rows)]
        self._step.basis = vectors[:, len(fixed_rows) :] * is_movable[:, None]

    def _extend_basis(self, is_movable: np.ndarray, gradient: np.ndarray) -> None:
        """Add the movable features that are outside the basis, and independent of it.

        The basis holds only independent features. With dependent ones, fixing a weight can make
        another feature independent of those that remain.
        """
        basis = self._step.basis
        candidates = np.flatnonzero(is_movable & ~basis.any(axis=1))
        free_dimensions = self.problem.rank - basis.shape[1]
        if not (len(candidates) and free_dimensions):
            return
        complement = qr(self.problem.matrix @ basis)[0][:, basis.shape[1] :]
        remainders = complement.T @ self.problem.matrix[:, candidates]
        # Prefer the features along which the error falls fastest.
        priorities = np.abs(gradient[candidates])
        priorities = 1e-3 + priorities / (priorities.max() or 1.0)
        triangle, pivots = qr(remainders * priorities, mode="r", pivoting=True)
        pivots = pivots[: min(triangle.shape)]
        distances = np.abs(triangle.diagonal()) / priorities[pivots]
        added = candidates[pivots[np.cumprod(distances > _MIN_INDEPENDENT_DISTANCE, dtype=bool)]]
        if len(added):
            self._step.basis = np.hstack([basis, create_unit_vectors(len(basis), added)])
            # They may depend on the added features.
            self._inactive_vectors = self._inactive_vectors[:, :0]

    def _search_path(self, direction: np.ndarray) -> tuple[np.ndarray, bool]:
        """Minimise the error along ``direction``, and along its projection past each bound.

        Returns:
            The new weights, and whether one of them ended on a bound.
        """
        bounded = self._bounded
        matrix = self.problem.matrix
        weights = self._weights
        basis, _ = normalize_basis(matrix, self._step.basis)
        if bounded.compute_residual(weights) @ (matrix @ direction) < 0:
            direction = -direction
        has_reached_bound = False
        for _ in range(basis.shape[1]):
            change = matrix @ direction
            slope = change @ bounded.compute_residual(weights)
            if slope <= 0:
                break
            limits = np.where(direction > 0, bounded.upper, bounded.lower)
            max_lengths = np.full(len(weights), np.inf)
            np.divide(limits - weights, direction, out=max_lengths, where=direction != 0)
            index = max_lengths.argmin()
            optimal_length = slope / (change @ change)
            if optimal_length < max_lengths[index]:
                return bounded.clip_weights(weights + optimal_length * direction), has_reached_bound
            weights = bounded.clip_weights(weights + max_lengths[index] * direction)
            weights[index] = limits[index]
            has_reached_bound = True
            # Cancel this weight's motion with the smallest change of coordinates in the basis.
            row_norm = np.linalg.norm(basis[index]) or 1.0
            normal = basis[index] / row_norm
            correction = basis @ normal
            direction = direction - correction * (direction[index] / row_norm)
            basis = basis - np.outer(correction, normal)
            direction[index] = 0.0
            basis[index] = 0.0
        return weights, has_reached_bound
