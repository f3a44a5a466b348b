"""The singular value decomposition (SVD) of the encoded matrix.

It is used to size circuits, to compile the exact evolution and to simulate, and never to solve.
"""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class SVD:
    """The factors of ``matrix = norm * left @ diag(singular_values) @ right``.

    Attributes:
        norm: The Frobenius norm of the matrix.
        left: The left singular vectors, of shape (rows, rank).
        singular_values: Descending and of unit norm, of shape (rank,).
        right: The right singular vectors, of shape (rank, features).
        eigenvalues: The squared singular values, which are the nonzero eigenvalues of the density
            matrix ``matrix.T @ matrix / norm**2``.
    """

    norm: float
    left: np.ndarray
    singular_values: np.ndarray
    right: np.ndarray
    eigenvalues: np.ndarray


def compute_svd(matrix: np.ndarray, rank: int) -> SVD:
    """Decompose ``matrix``, and keep its ``rank`` largest singular values."""
    left, singular_values, right = np.linalg.svd(matrix, full_matrices=False)
    norm = float(np.linalg.norm(singular_values))
    normalized = singular_values[:rank] / norm
    return SVD(norm, left[:, :rank], normalized, right[:rank], normalized**2)


def compute_row_fractions(svd: SVD, rows: np.ndarray) -> np.ndarray:
    """Return the fraction of each row's squared norm along each right singular vector.

    The result has shape (..., rank + 1). Its last entry is the fraction in the null space.
    """
    fractions = (rows @ svd.right.T) ** 2 / np.sum(rows**2, axis=-1, keepdims=True)
    null_fraction = np.maximum(1 - fractions.sum(axis=-1, keepdims=True), 0.0)
    return np.append(fractions, null_fraction, axis=-1)


def simulate_mean_weights(svd: SVD, gain: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Return the regression weights that circuits would give for ``target`` without shot noise.

    They are ``pinv(matrix) @ target`` for the matrix of ``svd``, with the component along each
    singular vector multiplied by its entry of ``gain``, which is 1 for an exact inversion.
    """
    return (target @ svd.left * gain / (svd.singular_values * svd.norm)) @ svd.right
