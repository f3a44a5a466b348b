"""The loss of a set of features, and its exact change under every single swap."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.linalg import solve_triangular

from qlinreg._utils.validation import check_count, check_range
from qlinreg.data import Problem

type Support = tuple[int, ...]
"""The indices of the selected features, in increasing order."""

NO_FEATURE = -1
"""Takes the place of a feature in a swap that only adds one, or only drops one."""

# The square root of a ridge penalty that keeps a support of dependent features invertible.
_REGULARIZATION = 1e-11
_MIN_SQUARED_NORM = 1e-18


@dataclass(frozen=True)
class SwapTable:
    """The effect of replacing one selected feature with one other, with all weights refitted.

    Its rows are the features to drop and its columns the features to add. The last row drops
    nothing, and the last column adds nothing.

    Attributes:
        support: The features that are selected before the swap.
        dropped: The feature of each row.
        added: The feature of each column.
        loss_changes: The exact change of the loss, of shape (rows, columns). It is infinite for a
            swap that is not allowed.
        added_weights: The weight that the added feature gets, in the same shape.
        multipliers: The Lagrange multiplier that holds the dropped feature's weight at zero.
        inverse_gram: The inverse Gram matrix of the selected features, of shape (rows, rows).
        remainders: The part of each added feature that is orthogonal to the selected ones.
    """

    support: Support
    dropped: np.ndarray
    added: np.ndarray
    loss_changes: np.ndarray
    added_weights: np.ndarray
    multipliers: np.ndarray
    inverse_gram: np.ndarray
    remainders: np.ndarray

    def compute_interactions(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """Estimate by how much two swaps together change the loss beyond their separate effects.

        Swap ``m`` is the entry ``(rows[m], columns[m])``. The result has shape (swaps, swaps).
        """
        additions = self.remainders[:, columns] * self.added_weights[rows, columns]
        multipliers = self.multipliers[rows, columns]
        removals = np.outer(multipliers, multipliers) * self.inverse_gram[np.ix_(rows, rows)]
        return 2 * (additions.T @ additions + removals)

    def apply_swaps(self, rows: np.ndarray, columns: np.ndarray) -> Support:
        """Return the support after the given swaps, in order. Skip any that reuses a feature."""
        support = set(self.support)
        for dropped, added in zip(
            self.dropped[rows].tolist(), self.added[columns].tolist(), strict=True
        ):
            if (dropped in support or dropped == NO_FEATURE) and added not in support:
                support.discard(dropped)
                support |= {added} - {NO_FEATURE}
        return tuple(sorted(support))


@dataclass(frozen=True)
class SubsetObjective:
    """The squared error of the best weights on a support, plus a penalty for each of its features.

    Losses are relative to the target's variance, and omit the error that all features leave.

    Attributes:
        problem: The reduced data of one target, with any ridge penalty.
        size: The number of features that every support has, or None for any number.
        penalty: The loss of selecting a feature.
    """

    problem: Problem
    size: int | None
    penalty: float

    @classmethod
    def from_options(
        cls, problem: Problem, n_nonzero_coefs: int | None, l0_penalty: float | None
    ) -> Self:
        """Validate an estimator's parameters. With neither, select a tenth of the features."""
        size = check_count("n_nonzero_coefs", n_nonzero_coefs)
        check_range("l0_penalty", l0_penalty, 0)
        if l0_penalty is None:
            if size is not None and size > problem.features:
                raise ValueError(
                    f"n_nonzero_coefs={size} exceeds the {problem.features} feature(s) of X."
                )
            return cls(problem, size or max(problem.features // 10, 1), 0.0)
        if size is not None:
            raise ValueError(
                f"n_nonzero_coefs={size} cannot be combined with l0_penalty={l0_penalty:g}. Pass "
                "the first for a fixed number of features, or the second to let the fit choose it."
            )
        return cls(problem, None, float(l0_penalty / problem.scale[-1] ** 2))

    def compute_loss(self, support: Support) -> float:
        """Return the loss of ``support``, by a QR factorisation of its features and the target."""
        target = np.append(self.problem.target, np.zeros(len(support) + 1))
        triangle = np.linalg.qr(np.column_stack([self._build_columns(support), target]), mode="r")
        return float(triangle[-1, -1] ** 2 + self.penalty * len(support))

    def build_swap_table(self, support: Support) -> SwapTable:
        """Compute the change of the loss for every swap around ``support``."""
        problem = self.problem
        size = len(support)
        others = np.setdiff1d(np.arange(problem.features), support)
        column_space, triangle = np.linalg.qr(self._build_columns(support))
        # The columns are the unselected features, zeros for adding none, and the target.
        columns = np.zeros((len(column_space), len(others) + 2))
        columns[: problem.rank, :-2] = problem.matrix[:, others]
        columns[: problem.rank, -1] = problem.target
        projections = column_space.T @ columns
        remainders = columns - column_space @ projections
        inverse_triangle = solve_triangular(triangle, np.eye(size))
        # The regression of each column on the support. The last row, for dropping none, is zero.
        coefficients = np.pad(inverse_triangle @ projections, [(0, 1), (0, 0)])
        inverse_gram = np.eye(size + 1)
        inverse_gram[:size, :size] = inverse_triangle @ inverse_triangle.T

        weights = coefficients[:, -1:]
        overlaps = coefficients[:, :-1]
        variances = inverse_gram.diagonal()[:, None]
        residual = remainders[:, -1]
        remainders = remainders[:, :-1]
        squared_norms = np.sum(remainders**2, axis=0) + overlaps**2 / variances
        squared_norms = np.maximum(squared_norms, _MIN_SQUARED_NORM)
        added_weights = (residual @ remainders + overlaps * weights / variances) / squared_norms
        loss_changes = weights**2 / variances - added_weights**2 * squared_norms
        loss_changes[-1] += self.penalty if self.size is None or size < self.size else np.inf
        loss_changes[:, -1] += -self.penalty if self.size is None else np.inf
        loss_changes[-1, -1] = np.inf
        return SwapTable(
            support=support,
            dropped=np.array([*support, NO_FEATURE]),
            added=np.append(others, NO_FEATURE),
            loss_changes=loss_changes,
            added_weights=added_weights,
            multipliers=(weights - added_weights * overlaps) / variances,
            inverse_gram=inverse_gram,
            remainders=remainders,
        )

    def _build_columns(self, support: Support) -> np.ndarray:
        """Return the features in ``support`` above the rows of a tiny ridge, and a row of zeros."""
        ridge_rows = _REGULARIZATION * np.eye(len(support) + 1, len(support))
        return np.vstack([self.problem.matrix[:, list(support)], ridge_rows])
