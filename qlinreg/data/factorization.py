"""The triangular factor of a tall matrix, computed in blocks that fit the CPU cache.

Cholesky factorisation of the Gram matrix is fastest. QR is the fallback where it is inaccurate.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, solve_triangular
from threadpoolctl import ThreadpoolController

from qlinreg.data.arrays import check_finite, densify_rows

_VALUES_PER_BLOCK = 2**16
# Up to this many columns, dot products over longer blocks are faster than a BLAS matrix product.
_MAX_DOT_PRODUCT_COLUMNS = 4
# Fixed, so that the summation order, and thus its rounding, is independent of the thread count.
_PARTITION_COUNT = 8
# Up to this many rows, always use QR.
_GRAM_ROW_THRESHOLD = 4096
# A Gram matrix's relative error is machine epsilon times its condition number: 1e-12 at this limit.
_MAX_GRAM_CONDITION = 1e4
# A smaller sum of squares may have lost digits to underflow.
_MIN_GRAM_DIAGONAL = 1e-250


@dataclass(frozen=True)
class _ShiftedRows:
    """The inputs of the matrix ``sqrt(weights) * [1, X - origin, y - origin]``."""

    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray | None
    origin: np.ndarray


def factorize_rows(
    X: np.ndarray, y: np.ndarray, weights: np.ndarray | None, origin: np.ndarray
) -> np.ndarray:
    """Factorise ``A = sqrt(weights) * [1, X - origin, y - origin]`` without building all of it.

    Args:
        X: A dense or CSR array of shape (rows, features).
        y: Of shape (rows, targets).
        weights: Of shape (rows,), or None for unit weights.
        origin: The value to subtract from each column, of shape (features + targets,).

    Returns:
        An upper triangular ``R`` with ``R.T @ R == A.T @ A``, except possibly for the products of
        two different targets.

    Raises:
        ValueError: If a value is not finite, or a column's norm overflows.
    """
    rows = _ShiftedRows(X, y, weights, origin)
    factor = None
    if len(y) > max(_GRAM_ROW_THRESHOLD, 4 * (X.shape[1] + 2)):
        gram = _compute_sparse_gram(rows) if sparse.issparse(X) else _compute_dense_gram(rows)
        factor = _factorize_gram(gram, X.shape[1])
    return _factorize_by_qr(rows) if factor is None else factor


def factorize_blocks(*blocks: np.ndarray) -> np.ndarray:
    """Stack ``blocks`` vertically, and return the ``R`` of the QR factorisation."""
    stacked = np.empty((sum(map(len, blocks)), blocks[0].shape[1]), order="F")
    np.concatenate(blocks, out=stacked)
    size = min(stacked.shape)
    packed, _, _ = lapack.dgeqrt(min(size, 32), stacked, overwrite_a=True)
    return np.triu(packed[:size])


def _factorize_by_qr(rows: _ShiftedRows) -> np.ndarray:
    buffer = _allocate_buffer(rows)
    factor = np.empty((0, _count_columns(rows)))
    for start in range(0, len(rows.y), len(buffer)):
        with np.errstate(all="ignore"):
            factor = factorize_blocks(factor, _fill_block(rows, start, buffer))
        if not np.isfinite(factor).all():
            check_finite("X", densify_rows(rows.X[start : start + len(buffer)]), start)
            check_finite("y", rows.y[start : start + len(buffer)], start)
            raise ValueError("A column norm of X or y overflows float64: divide it by a constant.")
    return factor


def _factorize_gram(gram: np.ndarray, feature_count: int) -> np.ndarray | None:
    """Return the Cholesky factor of the Gram matrix of ``[1, X, y]``, or None if it is inaccurate.

    This overwrites ``gram``.
    """
    if not np.isfinite(gram).all() or gram.diagonal().min() < _MIN_GRAM_DIAGONAL:
        return None
    scale = np.sqrt(gram.diagonal())
    gram /= np.outer(scale, scale)
    x = slice(1, feature_count + 1)
    y = slice(feature_count + 1, None)
    # A Gram matrix loses precision in two ways: through the condition number of the centred
    # features, and through cancellation when a column's mean is large relative to its spread. The
    # columns have unit norm here, so comparing min_variance with at least 1 detects the latter.
    eigenvalues = np.linalg.eigvalsh(gram[x, x] - np.outer(gram[0, x], gram[0, x]))
    min_variance = min(eigenvalues[0], *(1 - gram[0, y] ** 2))
    if min_variance * _MAX_GRAM_CONDITION < max(eigenvalues[-1], 1.0):
        return None
    # Exclude the targets from the Cholesky factorisation: an exact fit would make it singular.
    design = slice(x.stop)
    factor = np.zeros_like(gram)
    factor[design, design] = np.linalg.cholesky(gram[design, design], upper=True)
    factor[design, y] = solve_triangular(factor[design, design], gram[design, y], trans="T")
    factor[y, y] = np.diag(np.sqrt(np.maximum(0.0, 1 - np.sum(factor[:, y] ** 2, axis=0))))
    return factor * scale


def _compute_dense_gram(rows: _ShiftedRows) -> np.ndarray:
    """Return ``A.T @ A`` for ``A = sqrt(weights) * [1, X - origin, y - origin]``, with dense ``X``.

    These arrays are the fields of ``rows``. NaN, infinity or overflow gives non-finite entries.
    """
    starts = np.arange(0, len(rows.y), _get_rows_per_block(rows))
    partitions = np.array_split(starts, min(_PARTITION_COUNT, len(starts)))
    compute_partition = partial(_compute_partial_gram, rows)
    zeros = np.zeros((_count_columns(rows), _count_columns(rows)))
    blas = _get_blas_controller()
    thread_count = max((library["num_threads"] for library in blas.info()), default=1)
    if thread_count == 1 or len(starts) < _PARTITION_COUNT:
        return sum(map(compute_partition, partitions), zeros)
    # BLAS cannot parallelise a product with so few columns, so split the rows among threads.
    with blas.limit(limits=1), ThreadPoolExecutor(thread_count) as pool:
        return sum(pool.map(compute_partition, partitions), zeros)


def _compute_partial_gram(rows: _ShiftedRows, starts: np.ndarray) -> np.ndarray:
    """Sum ``block.T @ block`` over the blocks of data rows that begin at the indices ``starts``.

    A block is a range of consecutive rows of ``sqrt(weights) * [1, X - origin, y - origin]``, whose
    arrays are the fields of ``rows``.
    """
    buffer = _allocate_buffer(rows)
    column_count = _count_columns(rows)
    gram = np.zeros((column_count, column_count))
    with np.errstate(all="ignore"):
        for start in starts:
            columns = _fill_block(rows, start, buffer).T
            if column_count <= _MAX_DOT_PRODUCT_COLUMNS:
                for index, column in enumerate(columns):
                    gram[index, index:] += np.vecdot(column, columns[index:])
            else:
                gram += columns @ columns.T
    return np.triu(gram) + np.triu(gram, 1).T


def _compute_sparse_gram(rows: _ShiftedRows) -> np.ndarray:
    """Return ``A.T @ A`` for ``A = sqrt(weights) * [1, X - origin, y - origin]``, with CSR ``X``.

    These arrays are the fields of ``rows``. ``origin`` holds column medians, and the median of a
    mostly zero column is zero, so subtracting it preserves sparsity.
    """
    gram = np.zeros((_count_columns(rows), _count_columns(rows)))
    origin = sparse.csr_array([[0.0, *rows.origin]])
    rows_per_block = max(_get_rows_per_block(rows), _VALUES_PER_BLOCK)
    with np.errstate(all="ignore"):
        for start in range(0, len(rows.y), rows_per_block):
            indices = slice(start, start + rows_per_block)
            targets = sparse.csr_array(rows.y[indices], dtype=float)
            ones = sparse.csr_array(np.ones((targets.shape[0], 1)))
            block = sparse.hstack([ones, rows.X[indices], targets]) - ones @ origin
            weighted = block if rows.weights is None else block * rows.weights[indices, None]
            gram += (block.T @ weighted).toarray()
    return gram


def _count_columns(rows: _ShiftedRows) -> int:
    return len(rows.origin) + 1


def _get_rows_per_block(rows: _ShiftedRows) -> int:
    # Count the columns as if y had one target. The block size determines the signs of the rows of
    # the R that blockwise QR returns, and one target's R must not depend on how many other targets
    # are fitted at the same time.
    column_count = rows.X.shape[1] + 2
    value_count = _VALUES_PER_BLOCK
    if column_count <= _MAX_DOT_PRODUCT_COLUMNS:
        value_count *= 4
    return max(value_count // column_count, 4 * column_count)


def _allocate_buffer(rows: _ShiftedRows) -> np.ndarray:
    """Return an array of ones that can hold one block of consecutive rows of ``[1, X, y]``."""
    column_count = _count_columns(rows)
    is_column_major = not sparse.issparse(rows.X) and rows.X.flags.f_contiguous
    shape = (min(_get_rows_per_block(rows), len(rows.y)), column_count)
    # NumPy is slow along a short contiguous axis, so a narrow buffer is column-major too.
    return np.ones(shape, order="F" if column_count <= 16 or is_column_major else "C")


def _fill_block(rows: _ShiftedRows, start: int, buffer: np.ndarray) -> np.ndarray:
    """Write rows of ``sqrt(weights) * [1, X - origin, y - origin]`` into ``buffer``.

    These arrays are the fields of ``rows``. Copy from row index ``start`` until ``buffer`` is full
    or the data ends, and return the filled part of ``buffer``.
    """
    indices = slice(start, start + len(buffer))
    X = densify_rows(rows.X[indices])
    y = rows.y[indices]
    feature_count = X.shape[1]
    block = buffer[: len(y)]
    if buffer.flags.f_contiguous:
        np.subtract(X.T, rows.origin[:feature_count, None], out=block[:, 1 : feature_count + 1].T)
    else:
        np.subtract(X, rows.origin[:feature_count], out=block[:, 1 : feature_count + 1])
    np.subtract(y.T, rows.origin[feature_count:, None], out=block[:, feature_count + 1 :].T)
    if rows.weights is not None:
        block[:, 0] = np.sqrt(rows.weights[indices])
        block[:, 1:] *= block[:, :1]
    return block


@cache
def _get_blas_controller() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
