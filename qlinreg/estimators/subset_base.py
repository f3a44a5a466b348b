"""What the regressors that select a subset of the features have in common."""

import math
from collections.abc import Sequence

import numpy as np

from qlinreg.annealing.subsets.objective import SubsetObjective, Support
from qlinreg.annealing.subsets.restriction import compute_rss
from qlinreg.data import Problem


class SubsetMixin:
    """Builds the objective from ``n_nonzero_coefs`` or ``l0_penalty``, and stores the selection."""

    n_nonzero_coefs: int | None
    l0_penalty: float | None
    coef_: np.ndarray
    intercept_: np.ndarray | float
    # Truncating singular values would mix the features.
    rcond: float | None = None

    def _get_max_full_ridge_features(self) -> float:
        return math.inf

    def _create_objectives(self, problems: Sequence[Problem]) -> list[SubsetObjective]:
        return [
            SubsetObjective.from_options(problem, self.n_nonzero_coefs, self.l0_penalty)
            for problem in problems
        ]

    def _store_supports(self, problems: Sequence[Problem], supports: Sequence[Support]) -> None:
        """Set ``support_`` and ``rss_``, once ``coef_`` and ``intercept_`` are set."""
        masks = np.array([np.isin(range(problems[0].features), support) for support in supports])
        models = zip(np.atleast_2d(self.coef_), np.atleast_1d(self.intercept_), strict=True)
        rss = [
            compute_rss(problem, *model) for problem, model in zip(problems, models, strict=True)
        ]
        self.support_ = masks.reshape(self.coef_.shape)
        self.rss_ = rss[0] if len(problems) == 1 else np.array(rss)
