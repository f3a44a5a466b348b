"""Validation of a real or complex linear system ``A @ x == b``, and its equivalent real system."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from qlinreg._utils.validation import check_not_masked
from qlinreg.data.alignment import check_row_alignment
from qlinreg.data.arrays import Rows


@dataclass(frozen=True, eq=False)
class LinearSystem:
    """A finite matrix, and one or more right-hand sides.

    Attributes:
        matrix: A dense or CSR array of shape (rows, columns).
        rhs: Of shape (rows,) or (rows, right-hand sides).
    """

    matrix: np.ndarray | sparse.csr_array
    rhs: np.ndarray

    @classmethod
    def from_arrays(cls, A: Rows, b: ArrayLike) -> Self:
        """Validate the arguments, either of which may be sparse.

        Raises:
            ValueError: If one is empty, not numeric or not finite, or the shapes do not match.
        """
        check_row_alignment(A=A, b=b)
        matrix = _convert_to_numeric(A, "A")
        rhs = _convert_to_numeric(b, "b")
        if matrix.ndim != 2 or not min(matrix.shape):
            raise ValueError(f"A must be a non-empty matrix, but has shape {matrix.shape}.")
        if rhs.ndim not in (1, 2) or rhs.shape[0] != matrix.shape[0] or not min(rhs.shape):
            raise ValueError(
                f"b must have an entry for each of the {matrix.shape[0]} rows of A, but has shape "
                f"{rhs.shape}."
            )
        return cls(matrix, rhs if isinstance(rhs, np.ndarray) else rhs.toarray())

    def convert_to_real(self) -> LinearSystem:
        """Return a real system with the same singular values, and a 2-D right-hand side.

        A complex matrix becomes ``[[Re A, -Im A], [Im A, Re A]]``, which acts on the real part of a
        vector above its imaginary part. That map preserves norms, and so the pseudo-inverse. A real
        matrix is unchanged, and the two parts of a complex ``rhs`` become separate columns.
        """
        rhs = self.rhs.reshape(len(self.rhs), -1)
        real = self.matrix.real
        if self._has_complex_matrix:
            imaginary = self.matrix.imag
            stack_blocks = sparse.block_array if sparse.issparse(real) else np.block
            matrix = stack_blocks([[real, -imaginary], [imaginary, real]])
            return LinearSystem(matrix, np.vstack([rhs.real, rhs.imag]))
        return LinearSystem(real, np.hstack([rhs.real, rhs.imag]) if rhs.imag.any() else rhs.real)

    def restore_solution(self, real_solution: np.ndarray) -> np.ndarray:
        """Convert a 2-D solution of :meth:`convert_to_real` to the solution of this system.

        The result has shape (columns, *rhs.shape[1:]), and is complex if an input's dtype is.
        """
        solution = real_solution
        if self._has_complex_matrix or self.rhs.imag.any():
            real, imaginary = np.split(real_solution, 2, axis=0 if self._has_complex_matrix else 1)
            solution = real + 1j * imaginary
        dtype = np.result_type(self.matrix.dtype, self.rhs.dtype, float)
        return solution.reshape(-1, *self.rhs.shape[1:]).astype(dtype)

    @property
    def _has_complex_matrix(self) -> bool:
        return bool(_get_stored_values(self.matrix).imag.any())


def _convert_to_numeric(values: Rows, name: str) -> np.ndarray | sparse.csr_array:
    """Convert ``values`` to a finite array with a real or complex floating-point dtype."""
    check_not_masked(**{name: values})
    try:
        array = sparse.csr_array(values) if sparse.issparse(values) else np.asarray(values)
        if array.dtype.kind == "O":
            array = array.astype(complex)
            array = array if array.imag.any() else array.real
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be an array of numbers: {error}") from error
    if array.dtype.kind not in "biufc":
        raise ValueError(f"{name} must be an array of numbers, but has the dtype {array.dtype}.")
    if not np.isfinite(_get_stored_values(array)).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array if array.dtype.kind in "fc" else array.astype(float)


def _get_stored_values(array: np.ndarray | sparse.csr_array) -> np.ndarray:
    return array if isinstance(array, np.ndarray) else array.data
