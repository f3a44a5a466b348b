"""The classical solution, which is the reference for the quantum regressors."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from qlinreg.data.bounds import BoundedProblem, Bounds, BoundsLike
from qlinreg.data.reference import solve_problems
from qlinreg.data.sources import TrainingRows
from qlinreg.estimators.base import LinearRegressor, create_problems, stack_weights


@dataclass(kw_only=True, repr=False, eq=False)
class PseudoinverseRegressor(LinearRegressor):
    """Least squares by the pseudo-inverse, with the quantum regressors' preprocessing.

    With bounds on the weights, it uses SciPy's bounded-variable least squares instead.

    Args:
        positive: Whether every weight must be at least 0.
        bounds: ``(lower, upper)`` for the weights in the data's units, each a number or one value
            per feature. None or infinity is no bound. The intercept is free.
        alpha: The ridge penalty, as in scikit-learn's ``Ridge``: a number, or one for each target.
        rcond: After scaling the columns to unit norm, discard singular values below this fraction
            of the largest.
        fit_intercept: Whether to fit an intercept.

    Attributes:
        coef_: The minimum-norm weights, of shape (features,) or (targets, features).
        intercept_: The intercept, or one for each target.
        rank_: The rank of the centred data with its ridge penalty; the largest over the targets.
            Past 256 features on under half as many rows, a ridge penalty does not raise it.
        error_: The rounding error, on the same scale as the quantum regressors' ``error_``.
    """

    positive: bool = False
    bounds: BoundsLike = None
    alpha: ArrayLike = 0.0
    rcond: float | None = None
    fit_intercept: bool = True

    def fit(
        self, X: TrainingRows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Compute the minimum-norm least-squares weights classically.

        Args:
            X: The features, of shape (rows, features), as an array, data frame, sparse matrix or
                Dask collection. With ``y=None``, an iterable of ``(X, y)`` chunks.
            y: The targets, of shape (rows,) or (rows, targets).
            sample_weight: The row weights, of shape (rows,).

        Returns:
            The fitted estimator.

        Raises:
            ValueError: If the data or a parameter is invalid.
            TooLargeError: If the rank could exceed 8,192.
        """
        problems = create_problems(self, X, y, sample_weight)
        bounds = Bounds.from_options(self.positive, self.bounds, problems[0])
        if bounds is None:
            solutions = list(zip(problems, solve_problems(problems), strict=True))
            models = [problem.restore(weights) for problem, weights in solutions]
            errors = [problem.error(weights) for problem, weights in solutions]
        else:
            bounded_problems = [BoundedProblem(problem, bounds) for problem in problems]
            models = [_solve_within_bounds(bounded) for bounded in bounded_problems]
            errors = [
                bounded.compute_max_error(bounded.reference_weights) for bounded in bounded_problems
            ]
        self._store_weights(problems[0], stack_weights(models))
        self.rank_ = max(problem.rank for problem in problems)
        self.error_ = max(errors)
        self.raw_error_ = self.error_
        self.backend_ = "numpy" if bounds is None else "scipy"
        return self

    def _get_max_full_ridge_features(self) -> float:
        if self.positive or self.bounds is not None:
            return math.inf
        return super()._get_max_full_ridge_features()


def _solve_within_bounds(bounded: BoundedProblem) -> tuple[np.ndarray, float]:
    """Return the constrained optimum of minimum norm, as ``(coef, intercept)``."""
    coef, _ = bounded.restore(bounded.reference_weights)
    return bounded.minimize_norm(coef)
