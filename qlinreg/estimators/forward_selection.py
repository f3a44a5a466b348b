"""Forward selection with swaps, the classical baseline for best-subset regression."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from qlinreg.annealing.subsets.forward import select_forward
from qlinreg.annealing.subsets.objective import Support
from qlinreg.annealing.subsets.restriction import expand_coef, restrict_problem
from qlinreg.data import Problem
from qlinreg.data.reference import solve_problems
from qlinreg.data.sources import TrainingRows
from qlinreg.estimators.base import LinearRegressor, create_problems, stack_weights
from qlinreg.estimators.subset_base import SubsetMixin


@dataclass(kw_only=True, repr=False, eq=False)
class ForwardSelectionRegressor(SubsetMixin, LinearRegressor):
    """Least squares on features that are added greedily, and then swapped while that helps.

    It is entirely classical, and can stop at a support that is only locally optimal.

    Args:
        n_nonzero_coefs: The number of features to select. The default is a tenth of them.
        l0_penalty: Instead of that number, the residual sum of squares that a feature must remove.
        alpha: The ridge penalty, as in scikit-learn's ``Ridge``: a number, or one for each target.
        fit_intercept: Whether to fit an intercept, which is not counted as a feature.

    Attributes:
        coef_: The weights, of shape (features,) or (targets, features), with 0 off the support.
        support_: Whether each feature is selected, in the shape of ``coef_``.
        rss_: The weighted residual sum of squares on the training data, or one for each target.
        error_: The rounding error of the least-squares fit on the support.
    """

    n_nonzero_coefs: int | None = None
    l0_penalty: float | None = None
    alpha: ArrayLike = 0.0
    fit_intercept: bool = True

    def fit(
        self, X: TrainingRows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Select the features of each target, and fit their weights by the pseudo-inverse.

        Args:
            X: The features, of shape (rows, features), as an array, data frame, sparse matrix or
                Dask collection. With ``y=None``, an iterable of ``(X, y)`` chunks.
            y: The targets, of shape (rows,) or (rows, targets).
            sample_weight: The row weights, of shape (rows,).

        Returns:
            The fitted estimator.

        Raises:
            ValueError: If the data or a parameter is invalid.
        """
        problems = create_problems(self, X, y, sample_weight)
        supports = [select_forward(objective) for objective in self._create_objectives(problems)]
        fits = list(map(self._fit_support, problems, supports, strict=True))
        self._store_weights(problems[0], stack_weights([model for model, _ in fits]))
        self._store_supports(problems, supports)
        self.error_ = max(error for _, error in fits)
        self.raw_error_ = self.error_
        self.backend_ = "numpy"
        return self

    def _fit_support(
        self, problem: Problem, support: Support
    ) -> tuple[tuple[np.ndarray, float], float]:
        """Return ``(coef, intercept)`` of least squares on ``support``, and its rounding error."""
        restricted = restrict_problem(problem, support, fit_intercept=self.fit_intercept)
        (weights,) = solve_problems([restricted])
        coef, intercept = restricted.restore(weights)
        return (expand_coef(coef, support, problem.features), intercept), restricted.error(weights)
