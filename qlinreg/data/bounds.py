"""Lower and upper bounds on the regression weights, and the problem that they constrain."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.linalg import orth
from sklearn.exceptions import ConvergenceWarning

from qlinreg._utils.validation import check_flag
from qlinreg._utils.warning import warn_user
from qlinreg.data.alignment import check_label_order
from qlinreg.data.arrays import compute_norm
from qlinreg.data.minimum_norm import minimize_bounded_norm
from qlinreg.data.problem import Problem
from qlinreg.data.rank import EPSILON

type BoundsLike = tuple[Any, Any] | None
"""``(lower, upper)``, each None, a number or one value per feature."""

# A gradient above this fraction of the target's norm holds its weight at a bound in every optimum.
_MIN_BINDING_GRADIENT = 1e-9


@dataclass(frozen=True)
class Bounds:
    """The range of each weight in the data's units. An infinite value is no bound.

    Attributes:
        lower: Of shape (features,).
        upper: Of shape (features,).
    """

    lower: np.ndarray
    upper: np.ndarray

    @classmethod
    def from_options(cls, positive: bool, bounds: BoundsLike, problem: Problem) -> Self | None:
        """Validate an estimator's ``positive`` and ``bounds`` for the features of ``problem``.

        Returns:
            The intersection of both constraints, or None if they constrain no weight.

        Raises:
            ValueError: If a bound is malformed, or no weight satisfies it.
        """
        check_flag("positive", positive)
        if bounds is None:
            bounds = (None, None)
        if not isinstance(bounds, tuple | list | np.ndarray) or len(bounds) != 2:
            raise ValueError(
                "bounds must be a pair (lower, upper), each of which is None, a number or one "
                f"value per feature, not {bounds!r}."
            )
        lower = _parse_bound("lower", bounds[0], -np.inf, problem)
        upper = _parse_bound("upper", bounds[1], np.inf, problem)
        if positive:
            lower = np.maximum(lower, 0.0)
        is_empty = (lower > upper) | (lower == np.inf) | (upper == -np.inf)
        if is_empty.any():
            index = int(is_empty.argmax())
            name = repr(problem.data.names[index]) if problem.data.names else index
            raise ValueError(
                f"bounds{' with positive=True' if positive else ''} allow no weight for feature "
                f"{name}: its lower bound is {lower[index]:g} and its upper bound {upper[index]:g}."
            )
        if np.isinf(lower).all() and np.isinf(upper).all():
            return None
        if problem.truncated:
            raise ValueError(
                "rcond cannot be combined with bounds or positive=True, because the truncated "
                "weights need not satisfy the bounds. Regularise with alpha instead."
            )
        return cls(lower, upper)


@dataclass(frozen=True)
class BoundedProblem:
    """The problem of minimising ``|problem.target - problem.matrix @ w|`` within ``bounds``.

    As in :class:`Problem`, the weights ``w`` apply to columns that were scaled to unit norm.
    """

    problem: Problem
    bounds: Bounds

    @cached_property
    def lower(self) -> np.ndarray:
        """The lower bounds of the scaled weights."""
        return self.bounds.lower * self._weight_scale

    @cached_property
    def upper(self) -> np.ndarray:
        """The upper bounds of the scaled weights."""
        return self.bounds.upper * self._weight_scale

    @property
    def initial_weights(self) -> np.ndarray:
        """The feasible weights that are nearest to zero."""
        return self.clip_weights(np.zeros(self.problem.features))

    @cached_property
    def reference_weights(self) -> np.ndarray:
        """SciPy's solution, against which errors are measured. No sampled fit moves towards it."""
        from scipy.optimize import lsq_linear

        matrix = self.problem.matrix
        weights = self.initial_weights
        # SciPy rejects equal bounds, and a constant feature has no effect.
        is_variable = (self.lower < self.upper) & matrix.any(axis=0)
        if is_variable.any():
            target = self.problem.target - matrix[:, ~is_variable] @ weights[~is_variable]
            # Its stopping test is absolute, and a large bound can dominate the target.
            norm = np.linalg.norm(target) or 1.0
            result = lsq_linear(
                matrix[:, is_variable],
                target / norm,
                (self.lower[is_variable] / norm, self.upper[is_variable] / norm),
                method="bvls",
                tol=EPSILON,
                max_iter=10 * len(weights),
            )
            weights[is_variable] = np.select(
                [result.active_mask < 0, result.active_mask > 0],
                [self.lower[is_variable], self.upper[is_variable]],
                result.x * norm,
            )
        return self.clip_weights(weights)

    def clip_weights(self, weights: np.ndarray) -> np.ndarray:
        """Return the feasible weights that are nearest to ``weights``."""
        return np.clip(weights, self.lower, self.upper)

    def compute_residual(self, weights: np.ndarray) -> np.ndarray:
        return self.problem.target - self.problem.matrix @ weights

    def compute_error(self, weights: np.ndarray) -> float:
        """Return the relative distance of the training predictions from those of the optimum."""
        optimal_predictions = self.problem.matrix @ self.reference_weights
        distance = np.linalg.norm(self.problem.matrix @ weights - optimal_predictions)
        norm = np.linalg.norm(optimal_predictions) or np.linalg.norm(self.problem.target) or 1.0
        return float(distance / norm)

    def find_movable_weights(self, weights: np.ndarray, gradient: np.ndarray) -> np.ndarray:
        """Return a mask of the weights that are free, or that ``gradient`` moves off their bound.

        ``gradient`` is the direction of steepest descent. With zeros, only free weights are set.
        """
        can_increase = weights < self.upper
        can_decrease = weights > self.lower
        is_free = can_increase & can_decrease
        return is_free | (can_increase & (gradient > 0)) | (can_decrease & (gradient < 0))

    def compute_max_error(self, weights: np.ndarray) -> float:
        """Return an upper bound on the relative error of ``weights``, from no other solution."""
        predictions = self.problem.matrix @ weights
        norm = np.linalg.norm(predictions) or np.linalg.norm(self.problem.target) or 1.0
        return float(self._compute_max_distance(weights) / norm)

    def is_optimal(self, weights: np.ndarray, tol: float = 0.0) -> bool:
        """Return whether the relative error is provably at most ``tol``, or due to rounding."""
        max_distance = self._compute_max_distance(weights)
        tolerated_distance = tol * (np.linalg.norm(self.problem.matrix @ weights) - max_distance)
        return bool(max_distance <= max(tolerated_distance, self.estimate_rounding(weights)))

    def estimate_rounding(self, weights: np.ndarray) -> float:
        """Estimate the norm of the rounding error in the residual of ``weights``."""
        magnitudes = np.abs(self.problem.matrix) @ np.abs(weights) + np.abs(self.problem.target)
        return float(4 * EPSILON * np.linalg.norm(magnitudes))

    def restore(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Convert scaled ``weights`` to ``(coef, intercept)``, with ``coef`` exactly in bounds."""
        lower, upper = self.bounds.lower, self.bounds.upper
        coef = np.select(
            [weights <= self.lower, weights >= self.upper],
            [lower, upper],
            np.clip(weights / self._weight_scale, lower, upper),
        )
        return coef, self._compute_intercept(coef)

    def minimize_norm(self, coef: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the feasible model of minimum norm that has the training predictions of ``coef``.

        With dependent features, many weights are optimal. This selects one as the pseudo-inverse
        does, so that all solvers predict new rows alike. A ridge penalty makes the same
        selection, but a weak one is lost in rounding. Both models are in the data's units.
        """
        problem = self.problem
        lower, upper = self.bounds.lower, self.bounds.upper
        if problem.alpha or problem.rank < problem.features:
            matrix, scale = self._build_unpenalized_columns()
            gradient = self.compute_residual(coef * self._weight_scale) @ problem.matrix
            is_binding = np.abs(gradient) > _MIN_BINDING_GRADIENT * np.linalg.norm(problem.target)
            is_binding &= (coef == lower) | (coef == upper)
            movable = np.flatnonzero(~is_binding & (lower < upper) & matrix.any(axis=0))
            shortest = minimize_bounded_norm(
                matrix[:, movable],
                scale[movable],
                coef[movable],
                lower[movable],
                upper[movable],
            )
            if shortest is None:
                warn_user(
                    "The weights are optimal within the bounds, but other optimal weights may have "
                    "a smaller norm. Standardise the features, or set alpha to make them unique.",
                    ConvergenceWarning,
                )
            else:
                coef = coef.copy()
                coef[movable] = shortest
        return coef, self._compute_intercept(coef)

    def _build_unpenalized_columns(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the features with unit norm and no ridge rows, and their relative scales."""
        problem = self.problem
        if not problem.alpha:
            return problem.matrix, self._weight_scale
        # The mean is zero without an intercept. If it is zero in the data, both factors are equal.
        factor = problem.data.factor if problem.mean.any() else problem.data.uncentred_factor
        columns = factor[:, : problem.features]
        norms = compute_norm(columns)
        norms[norms == 0] = 1.0
        return columns / norms, norms

    def _compute_intercept(self, coef: np.ndarray) -> float:
        return float(self.problem.mean[-1] - self.problem.mean[:-1] @ coef)

    @property
    def _weight_scale(self) -> np.ndarray:
        return self.problem.scale[:-1] / self.problem.scale[-1]

    def _compute_max_distance(self, weights: np.ndarray) -> float:
        """Bound the distance of the training predictions from the optimal ones, without solving.

        Split the residual into a part in the column space of the movable weights, and the rest. If
        the rest moves no other weight off its bound, the norm of the first part is such a bound.
        """
        matrix = self.problem.matrix
        residual = self.compute_residual(weights)
        is_movable = self.find_movable_weights(weights, np.zeros_like(weights))
        while True:
            column_space = orth(matrix[:, is_movable])
            reducible = residual @ column_space
            gradient = (residual - column_space @ reducible) @ matrix
            is_released = self.find_movable_weights(weights, gradient) & ~is_movable
            if not is_released.any():
                return float(np.linalg.norm(reducible))
            is_movable |= is_released


def _parse_bound(side: str, value: Any, default: float, problem: Problem) -> np.ndarray:
    """Return one side of ``bounds`` as a value per feature, with ``default`` in place of None."""
    if isinstance(value, pd.Series):
        check_label_order(
            f"The {side} bounds and the features", list(value.index), problem.data.names
        )
    values = np.array(value, dtype=object)
    if values.shape not in ((), (problem.features,)):
        raise ValueError(
            f"The {side} bounds have shape {values.shape}, but X has {problem.features} features. "
            "Pass bounds=(lower, upper), each a number or one value per feature."
        )
    numbers = np.array([default if element is None else element for element in values.flat])
    if numbers.dtype.kind not in "iuf" or np.isnan(numbers).any():
        raise ValueError(
            f"The {side} bounds must be numbers, with None or infinity for no bound, not {value!r}."
        )
    return np.broadcast_to(numbers.astype(float), problem.features).copy()
