"""Validation of input arrays, without copying a numeric array or reading it twice."""

import numpy as np
from numpy.typing import ArrayLike, DTypeLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_array, check_consistent_length, validate_data

from qlinreg._utils.circuit_inputs import check_not_circuit
from qlinreg._utils.validation import check_not_masked
from qlinreg.data.alignment import check_row_alignment
from qlinreg.errors import TooLargeError

type Rows = ArrayLike | sparse.sparray | sparse.spmatrix
"""An array, a memory map, a data frame or a sparse matrix, of shape (rows, features)."""

MAX_DENSE_VALUES = 2**24
# scikit-learn raises this, and its estimator checks expect it.
_COMPLEX_MESSAGE = "Complex data not supported"


def check_rows(
    X: Rows, y: ArrayLike | None, sample_weight: ArrayLike | None = None
) -> tuple[np.ndarray | sparse.csr_array, np.ndarray, np.ndarray | None]:
    """Validate the shapes and dtypes of training data, but not that ``X`` and ``y`` are finite.

    Returns:
        ``X`` as a dense or CSR array, ``y`` with shape (rows, targets), and the sample weights.
    """
    check_not_circuit(X=X, y=y)
    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    rows = _check_numeric(X, "X", accept_sparse="csr")
    targets = _check_numeric(y, "y", ensure_2d=False)
    check_consistent_length(rows, targets)
    check_row_alignment(X=X, y=y, sample_weight=sample_weight)
    rows = sparse.csr_array(rows) if sparse.issparse(rows) else rows
    return rows, targets.reshape(len(targets), -1), check_weights(sample_weight, len(targets))


def check_weights(sample_weight: ArrayLike | None, row_count: int) -> np.ndarray | None:
    """Return ``sample_weight`` as non-negative floats of shape (row_count,), or None."""
    if sample_weight is None:
        return None
    check_not_masked(sample_weight=sample_weight)
    if np.isscalar(sample_weight):
        sample_weight = np.full(row_count, sample_weight)
    weights = check_array(sample_weight, ensure_2d=False, dtype=float, input_name="sample_weight")
    if weights.shape != (row_count,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {row_count} rows.")
    if weights.min() < 0:
        raise ValueError(
            f"sample_weight is negative in row {weights.argmin()} (counting from 0): it must be "
            f"at least 0, not {weights.min():g}."
        )
    return weights


def check_new_rows(estimator: BaseEstimator, X: Rows) -> np.ndarray | sparse.csr_array:
    """Validate rows to predict against the features on which ``estimator`` was fitted."""
    check_not_circuit(X=X)
    check_not_masked(X=X)
    return validate_data(
        estimator, X, reset=False, accept_sparse="csr", dtype=[np.float64, np.float32]
    )


def check_single_row(x: ArrayLike) -> ArrayLike:
    """Return ``x``, of shape (features,) or (1, features), with shape (1, features)."""
    check_not_circuit(x=x)
    if np.ndim(x) < 2:
        x = x.to_frame().T if hasattr(x, "to_frame") else np.reshape(x, (1, -1))
    if (row_count := np.shape(x)[0]) != 1:
        raise ValueError(f"x has {row_count} rows, but a circuit predicts exactly one row.")
    return x


def check_finite(name: str, block: np.ndarray, first_row: int) -> None:
    """Raise ``ValueError`` at the first NaN or infinity in ``block``.

    ``block`` holds the rows of the input ``name`` from the index ``first_row`` on.
    """
    is_invalid = ~np.isfinite(block)
    if is_invalid.any():
        row, column = np.argwhere(is_invalid)[0]
        kind = "NaN" if np.isnan(block[row, column]) else "infinity"
        location = f"row {first_row + row}"
        if block.shape[1] > 1:
            location += f", column {column}"
        raise ValueError(f"Input {name} contains {kind} in {location} (counting from 0).")


def get_column_epsilons(X: Rows, rows: np.ndarray) -> np.ndarray:
    """Return the machine epsilon of the dtype in which each column of ``X`` is stored.

    ``rows`` is ``X`` converted to an array, which loses a data frame's per-column dtypes. Any dtype
    other than float16 and float32 counts as float64.
    """
    dtypes = _get_frame_dtypes(X) or [rows.dtype]
    # Map pandas' nullable, Arrow and sparse dtypes to the equivalent NumPy dtype.
    dtypes = [getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype)) for dtype in dtypes]
    narrow = (np.dtype(np.float16), np.dtype(np.float32))
    epsilons = [np.finfo(str(dtype) if dtype in narrow else "float64").eps for dtype in dtypes]
    return np.broadcast_to(np.array(epsilons, dtype=float), rows.shape[1])


def get_feature_names(X: Rows) -> tuple[str, ...] | None:
    """Return a data frame's feature names as scikit-learn reads them, or None if it has none.

    scikit-learn raises ``TypeError`` for column labels of mixed types, such as ``'a'`` and ``1``.
    """
    if not hasattr(X, "columns"):
        return None
    estimator = BaseEstimator()
    validate_data(estimator, X, skip_check_array=True)
    return tuple(getattr(estimator, "feature_names_in_", ())) or None


def densify_rows(rows: np.ndarray | sparse.sparray) -> np.ndarray:
    """Convert sparse ``rows`` to a dense array, and return dense ``rows`` unchanged."""
    return rows.toarray() if sparse.issparse(rows) else rows  # type: ignore[union-attr]


def densify_within_limit(rows: np.ndarray | sparse.sparray, suggestion: str) -> np.ndarray:
    """Return ``rows`` as a dense array, for a circuit that encodes every value.

    Raises:
        TooLargeError: If ``rows`` has more than ``MAX_DENSE_VALUES`` elements. The message ends
            with ``suggestion``.
    """
    if (value_count := rows.shape[0] * rows.shape[1]) > MAX_DENSE_VALUES:
        raise TooLargeError(
            f"X has {value_count:,} values, above the maximum of {MAX_DENSE_VALUES:,} for a "
            f"circuit that encodes every row: {suggestion}"
        )
    return densify_rows(rows)


def compute_norm(values: np.ndarray, axis: int = 0) -> np.ndarray:
    """Return the Euclidean norm along ``axis``, rescaling to avoid overflow and underflow."""
    scale = np.abs(values).max(axis=axis, keepdims=True, initial=0.0)
    scale[scale == 0] = 1.0
    return np.linalg.norm(values / scale, axis=axis) * scale.squeeze(axis)


def _get_frame_dtypes(X: Rows) -> list[DTypeLike | None]:
    """Return the dtype of each column of a data frame, or an empty list for any other input."""
    # A Dask series also has a `columns` attribute.
    is_frame = hasattr(X, "columns") and getattr(X, "ndim", 2) == 2
    return list(getattr(X, "dtypes", ())) if is_frame else []


def _check_numeric(values: Rows, name: str, **options: object) -> np.ndarray | sparse.csr_array:
    """Convert ``values`` to a numeric array, passing ``options`` to ``check_array``."""
    check_not_masked(**{name: values})
    dtypes = _get_frame_dtypes(values) or [getattr(values, "dtype", None)]
    if any(getattr(dtype, "kind", "f") in "mM" for dtype in dtypes):
        raise ValueError(f"{name} contains dates or durations: convert them to numbers first.")
    try:
        array = check_array(values, ensure_all_finite=False, input_name=name, **options)
    except ValueError as error:
        if not str(error).startswith(_COMPLEX_MESSAGE):
            raise
        raise ValueError(
            f"{_COMPLEX_MESSAGE}: {name} is complex, and a regressor fits real data. "
            "solve_linear_system(X, y) returns pinv(X) @ y for complex arrays."
        ) from None
    return array.astype(float) if array.dtype.kind == "O" else array
