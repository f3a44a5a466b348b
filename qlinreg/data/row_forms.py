"""Orthogonal transformations of a problem's rows, which leave its solution unchanged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import qr

from qlinreg.data.arrays import check_rows, densify_within_limit
from qlinreg.data.problem import Problem
from qlinreg.data.projection import project_rows
from qlinreg.data.sources import TrainingRows, is_chunked


@dataclass(frozen=True, eq=False)
class RowForm:
    """The least-squares system in the form that a circuit encodes.

    Its rows are an orthogonal transformation of a :class:`Problem`'s:
    ``matrix == basis @ problem.matrix``. Every constructor takes problems that share one matrix and
    differ in their target.

    Attributes:
        matrix: Of shape (rows, features).
        targets: One vector of shape (rows,) per problem. With :meth:`from_samples`, it includes
            the component outside the column space of ``matrix``.
        rank: The rank of ``matrix``.
        compute_basis: Returns ``basis``, which is lazy because it is slow for many samples and a
            fit without iterative refinement does not need it. None if ``matrix`` is
            ``problem.matrix``.
        diagonalised: Whether ``matrix`` was computed by a singular value decomposition.
    """

    matrix: np.ndarray
    targets: Sequence[np.ndarray]
    rank: int
    compute_basis: Callable[[], np.ndarray] | None
    diagonalised: bool

    @classmethod
    def from_reduced_rows(cls, problems: Sequence[Problem]) -> RowForm:
        """Use the matrix that ``problems`` share, unchanged, as the rows that a circuit encodes.

        That matrix is triangular, unless a singular value cutoff (``rcond``) or a rank deficiency
        replaced its rows with multiples of its right singular vectors.
        """
        first = problems[0]
        return cls(
            matrix=first.matrix,
            targets=[problem.target for problem in problems],
            rank=first.rank,
            compute_basis=None,
            diagonalised=first.truncated or first.rank < first.features,
        )

    @classmethod
    def from_triangular_factor(cls, problems: Sequence[Problem]) -> RowForm:
        """Use the ``R`` of a QR factorisation as the rows that a circuit encodes.

        The factorised matrix is the one that ``problems`` share. Its columns are pivoted if its
        rank is deficient.
        """
        first = problems[0]
        if first.rank == first.features and not first.truncated:
            return cls.from_reduced_rows(problems)
        # All columns have unit norm, so perturb them: otherwise rounding would choose the pivots.
        perturbation = 1 - 1e-7 * np.arange(first.features) / first.features
        orthogonal, factor, order = qr(first.matrix * perturbation, mode="economic", pivoting=True)
        signs = np.where(factor.diagonal() < 0, -1.0, 1.0)[:, None]
        matrix = signs * factor[:, np.argsort(order)] / perturbation
        basis = signs * orthogonal.T
        targets = [basis @ problem.target for problem in problems]
        return cls(matrix, targets, first.rank, basis.copy, first.truncated)

    @classmethod
    def from_samples(
        cls,
        problems: Sequence[Problem],
        X: TrainingRows,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
    ) -> RowForm:
        """Use every training row, centred and scaled, as the rows that a circuit encodes.

        This follows Schuld et al. (2016). ``X``, ``y`` and ``sample_weight`` are the in-memory
        training data from which ``problems``, one least-squares system per target, were built.
        """
        if is_chunked(X, y):
            raise ValueError(
                "reduce_rows=False encodes every row, so X must be an array in memory."
            )
        rows, y, weights = check_rows(X, y, sample_weight)
        first = problems[0]
        matrix = first.scaled_rows(
            densify_within_limit(rows, "use reduce_rows=True, which gives the same predictions.")
        )
        targets = np.array(
            [(y[:, problem.column] - problem.mean[-1]) / problem.scale[-1] for problem in problems]
        )
        if weights is not None:
            matrix = matrix * np.sqrt(weights)[:, None]
            targets = targets * np.sqrt(weights)
        if first.alpha:
            matrix = np.vstack([matrix, np.diag(np.sqrt(first.alpha) / first.scale[:-1])])
            targets = np.pad(targets, ((0, 0), (0, first.features)))
        matrix = project_rows(first.kept, matrix)
        compute_basis = partial(_compute_sample_basis, first.matrix, matrix)
        return cls(matrix, list(targets), first.rank, compute_basis, first.truncated)

    @cached_property
    def basis(self) -> np.ndarray | None:
        """The matrix that maps the reduced least-squares system to the rows that a circuit encodes.

        It has orthonormal columns and shape (encoded rows, rank). It is None if the circuit encodes
        the reduced system unchanged.
        """
        return None if self.compute_basis is None else self.compute_basis()

    def lift_residual(self, residual: np.ndarray) -> np.ndarray:
        """Convert a least-squares residual to the basis of the rows that a circuit encodes.

        ``residual`` has one entry for each row of the reduced system, which has ``rank`` rows. The
        result has one entry for each row of ``self.matrix``, and the same norm.
        """
        return residual if self.basis is None else self.basis @ residual

    def project_target(self, target: np.ndarray) -> np.ndarray:
        """Project ``target``, of shape (rows,), onto the column space of ``self.matrix``."""
        return target if self.basis is None else self.basis @ (target @ self.basis)


def _compute_sample_basis(reduced: np.ndarray, samples: np.ndarray) -> np.ndarray:
    """Return the orthonormal columns ``basis`` for which ``samples == basis @ reduced``."""
    # Both matrices have the same triangular factor, up to the sign of each row.
    reduced_q, reduced_r, order = qr(reduced, mode="economic", pivoting=True)
    samples_q, samples_r = np.linalg.qr(samples[:, order[: len(reduced)]])
    signs = np.where(reduced_r.diagonal() * samples_r.diagonal() < 0, -1.0, 1.0)
    return (samples_q * signs) @ reduced_q.T
