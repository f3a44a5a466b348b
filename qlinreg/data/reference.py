"""The pseudo-inverse's weights, for classical estimators and diagnostics."""

from collections.abc import Sequence

import numpy as np

from qlinreg.data.problem import Problem, group_by_matrix


def solve_problems(problems: Sequence[Problem]) -> np.ndarray:
    """Solve the least-squares system of each target of one data set by the pseudo-inverse.

    The result has shape (problems, features). Its weights apply to features and targets that were
    divided by their column norms, and are not in the data's units.
    """
    weights: dict[int, np.ndarray] = {}
    for group in group_by_matrix(problems):
        columns = [problem.column for problem in group]
        weights.update(zip(columns, _solve_shared_matrix(group), strict=True))
    return np.array([weights[problem.column] for problem in problems])


def _solve_shared_matrix(problems: Sequence[Problem]) -> np.ndarray:
    """Solve ``matrix @ w == target`` for ``problems`` that share one matrix, with a single SVD.

    Return the minimum-norm weights, of shape (problems, features). The matrix's rows are
    independent, so no singular value is dropped.
    """
    first = problems[0]
    targets = np.array([problem.target for problem in problems])
    left, singular_values, right = np.linalg.svd(first.matrix, full_matrices=False)
    weights = np.zeros((len(problems), first.features))
    for _ in range(2):  # The second pass corrects the rounding error of the first.
        residuals = targets - weights @ first.matrix.T
        weights += first.project(((residuals @ left / singular_values) @ right).T).T
    return weights
