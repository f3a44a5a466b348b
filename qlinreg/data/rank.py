"""The numerical rank of a matrix, and the projection onto its minimum-norm weights."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import qr, solve_triangular

from qlinreg.data.arrays import compute_norm
from qlinreg.data.projection import Projection
from qlinreg.data.reduction import Reduction

EPSILON = float(np.finfo(float).eps)
# Cap the storage error at this fraction of a column's norm. Otherwise a column with a few exactly
# representable values, such as years in float16, would be treated as rounding noise.
_MAX_RELATIVE_STORAGE_ERROR = 1e-3


@dataclass(frozen=True)
class Rounding:
    """Bounds on the rounding error of each feature column, as norms in the data's units.

    Attributes:
        arithmetic_error: The error from float64 arithmetic, of shape (features,).
        storage_error: The additional error from a dtype of lower precision, of shape (features,).
        is_constant: Whether each column's norm is at most its ``arithmetic_error``.
        epsilon: The machine epsilon of the least precise dtype among the columns.
    """

    arithmetic_error: np.ndarray
    storage_error: np.ndarray
    is_constant: np.ndarray
    epsilon: float


def estimate_rounding(data: Reduction, column_norms: np.ndarray) -> Rounding:
    """Bound the norm of the rounding error in each feature column of the training ``data``.

    ``column_norms`` holds each feature's norm, after centring if the model has an intercept.
    """
    uncentred_norms = compute_norm(data.uncentred_factor[:, : data.features])
    arithmetic_error = EPSILON * (uncentred_norms + max(data.rows, data.features) * column_norms)
    storage_error = np.minimum(
        (data.epsilon - EPSILON) * uncentred_norms, _MAX_RELATIVE_STORAGE_ERROR * column_norms
    )
    return Rounding(
        arithmetic_error=arithmetic_error,
        storage_error=storage_error,
        is_constant=column_norms <= arithmetic_error,
        epsilon=float(data.epsilon.max()),
    )


def drop_storage_error(rounding: Rounding) -> Rounding:
    """Return the rounding error bounds that would hold if every column were stored as float64."""
    storage_error = np.zeros_like(rounding.storage_error)
    return Rounding(rounding.arithmetic_error, storage_error, rounding.is_constant, EPSILON)


def find_independent_rows(
    matrix: np.ndarray, scale: np.ndarray, rounding: Rounding, max_rank: int
) -> tuple[np.ndarray | None, Projection | None]:
    """Find the combinations of the rows of ``matrix`` that exceed its rounding error.

    Args:
        matrix: Of shape (rows, features), with its columns divided by ``scale``.
        scale: Each column's norm in the data's units.
        rounding: The error bounds of the columns before scaling.
        max_rank: An upper bound on the rank.

    Returns:
        A pair. The first is an orthonormal ``basis`` of shape (rows, rank), such that
        ``basis.T @ matrix`` has independent rows, or None if the rows of ``matrix`` are already
        independent. The second projects regression weights to those of minimum norm in the data's
        units that give the same predictions, or is None for the identity.
    """
    basis = _find_column_basis(matrix / _compute_relative_noise(rounding, scale), max_rank)
    rows = matrix if basis is None else basis.T @ matrix
    if not 0 < len(rows) < matrix.shape[1]:
        return basis, None
    # Exact linear dependences are known to float64 precision, regardless of the stored dtype.
    noise = _compute_relative_noise(drop_storage_error(rounding), scale)
    if basis is not None:
        noise = noise + compute_norm(matrix - basis @ rows)
    return basis, _build_minimum_norm_projection(rows, scale, noise, rounding.epsilon)


def _compute_relative_noise(rounding: Rounding, scale: np.ndarray) -> np.ndarray:
    """Return each column's total rounding error divided by ``scale``, and at least ``EPSILON``."""
    error = np.where(rounding.is_constant, 0, rounding.arithmetic_error + rounding.storage_error)
    return np.maximum(error / scale, EPSILON)


def _find_column_basis(matrix: np.ndarray, max_rank: int) -> np.ndarray | None:
    """Return up to ``max_rank`` left singular vectors whose singular value exceeds 1.

    The columns of ``matrix`` are in units of their rounding error, so 1 is the noise level. Return
    None if the vectors would span the whole space.
    """
    if len(matrix) <= max_rank and np.linalg.svdvals(matrix).min(initial=2.0) > 1:
        return None
    left, singular_values, _ = np.linalg.svd(matrix, full_matrices=False)
    return left[:, : min(np.count_nonzero(singular_values > 1), max_rank)]


def _build_minimum_norm_projection(
    matrix: np.ndarray, scale: np.ndarray, noise: np.ndarray, epsilon: float
) -> Projection | None:
    """Build the projection of weights ``w`` that keeps ``matrix @ w`` and minimises their norm.

    The minimised norm is ``|w / scale|``, which measures the weights in the data's original units.

    Args:
        matrix: Independent rows with unit-norm columns, and fewer rows than columns.
        scale: Each column's norm in the data's units.
        noise: Each column's rounding error, relative to its norm.
        epsilon: The machine epsilon of the stored data.

    Returns:
        The projection, or None (the identity) if the scales differ so much that its rounding error
        would change the predictions.
    """
    row_basis = compute_row_basis(matrix, noise)
    scale = scale / scale.max()
    # Householder QR keeps small rows accurate only if the large ones come first.
    order = np.argsort(-scale)
    basis = np.empty_like(row_basis.T)
    basis[order] = qr((row_basis * scale).T[order], mode="economic", pivoting=True)[0]
    with np.errstate(all="ignore"):
        left = scale[:, None] * basis
        right = basis.T / scale
        # Test the projection on weights whose predictions have unit norm.
        _, singular_values, directions = np.linalg.svd(matrix, full_matrices=False)
        weights = directions.T / singular_values
        projected = left @ (right @ weights)
        error = np.abs(matrix @ (projected - weights)).max() + epsilon * np.abs(projected).max()
    tolerance = max(1e-9, 1e3 * epsilon, 16 * epsilon / singular_values[-1])
    return Projection(left, right) if error <= tolerance else None


def compute_row_basis(matrix: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """Return a basis of the row space of ``matrix``, in the form ``[I T]`` up to column order.

    ``I`` is the identity on a set of independent columns, and ``T`` expresses the other columns as
    combinations of them. Entries of ``T`` within the columns' rounding error, ``noise``, are set to
    zero. Otherwise a column of small scale would enter a linear dependence between columns of large
    scale.
    """
    rank = len(matrix)
    factor, order = qr(matrix, mode="r", pivoting=True)
    independent = order[:rank]
    dependent = order[rank:]
    coefficients = solve_triangular(factor[:, :rank], factor[:, rank:])
    error = noise[dependent] + noise[independent] @ np.abs(coefficients)
    coefficients[np.abs(coefficients) <= 16 * error] = 0.0
    basis = np.zeros_like(matrix)
    basis[:, independent] = np.eye(rank)
    basis[:, dependent] = coefficients
    return basis
