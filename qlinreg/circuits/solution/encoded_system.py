"""A linear system as a block encoding and a state preparation, with bounds on its solution."""

from dataclasses import dataclass

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import Statevector

from qlinreg._utils.validation import check_range
from qlinreg.circuits.circuit_encoding import (
    BlockEncoding,
    check_singular_values,
    prepare_system_state,
)
from qlinreg.circuits.dilation import build_dilation
from qlinreg.circuits.state_preparation import count_index_qubits, prepare_state
from qlinreg.circuits.states import Amplitudes, as_vector
from qlinreg.data.arrays import Rows, compute_norm, densify_within_limit
from qlinreg.data.linear_systems import LinearSystem
from qlinreg.errors import TooLargeError

_MAX_ARRAY_COLUMNS = 1024
# A user's bounds on an array's singular values may be rounded by this fraction.
_RANGE_TOLERANCE = 1e-6


@dataclass(frozen=True, eq=False)
class EncodedSystem:
    """A linear system as circuits.

    Attributes:
        rhs: Prepares the unit right-hand side ``r``.
        min_singular_value: A lower bound on the matrix's nonzero singular values.
        min_solution_norm: A lower bound on the norm of the block's solution for ``r``.
        rhs_fraction: The norm of the part of the user's unit ``b`` that ``r`` represents.
        spectrum: For an array, the block's singular values and the magnitude of ``r`` along each
            left singular vector. They only forecast the success probability.
    """

    encoding: BlockEncoding
    rhs: QuantumCircuit
    min_singular_value: float
    min_solution_norm: float
    rhs_fraction: float = 1.0
    spectrum: tuple[np.ndarray, np.ndarray] | None = None

    @property
    def gap(self) -> float:
        """The lower bound on the nonzero singular values of the block."""
        return self.min_singular_value / self.encoding.subnormalization

    def convert_norm(self, name: str, norm: float) -> float:
        """Convert the user's ``|pinv(A) @ b| / |b|`` to the norm of the block's solution for ``r``.

        Raises:
            ValueError: If the parameter ``name`` is not positive, or no solution has that ``norm``.
        """
        check_range(name, norm, 0)
        max_norm = self.rhs_fraction / self.min_singular_value
        if not 0 < norm <= max_norm * (1 + _RANGE_TOLERANCE):
            raise ValueError(
                f"{name} must be above 0 and at most {max_norm:.7g}, which is the most that the "
                f"smallest singular value allows for a unit b, not {norm!r}."
            )
        return min(norm, max_norm) / self.rhs_fraction * self.encoding.subnormalization


def encode_system(
    A: Rows | BlockEncoding, b: Amplitudes, singular_values: tuple[float, float] | None
) -> EncodedSystem:
    """Validate the arguments of ``build_solution_circuit``, and convert arrays to circuits."""
    if isinstance(A, BlockEncoding):
        return _wrap_block_encoding(A, b, singular_values)
    return _encode_array(A, b, singular_values)


def _wrap_block_encoding(
    encoding: BlockEncoding, b: Amplitudes, singular_values: tuple[float, float] | None
) -> EncodedSystem:
    if singular_values is None:
        raise ValueError(
            "A BlockEncoding needs singular_values=(min, max), since its matrix is never formed. "
            f"subnormalization={encoding.subnormalization:g} is always a valid max."
        )
    lower, upper = check_singular_values(singular_values, encoding.subnormalization)
    return EncodedSystem(
        encoding, prepare_system_state(encoding, b, "b"), lower, encoding.subnormalization / upper
    )


def _encode_array(
    A: Rows, b: Amplitudes, singular_values: tuple[float, float] | None
) -> EncodedSystem:
    """Reduce the system to independent rows, so that no part of ``b`` lowers the probability."""
    matrix, rhs, epsilon = _check_arrays(A, b)
    left, values, _ = np.linalg.svd(matrix, full_matrices=False)
    rank = np.count_nonzero(values > max(matrix.shape) * epsilon * values[0])
    left = left[:, :rank]
    values = values[:rank]
    components = np.abs(rhs.conj() @ left)
    rhs_fraction = float(np.linalg.norm(components))
    if rhs_fraction <= max(matrix.shape) * np.finfo(float).eps:
        raise ValueError("b is orthogonal to the range of A, so the solution is the zero vector.")
    if rank < len(matrix):
        # Rotate to a triangular factor, so that the circuit does not depend on singular vectors.
        basis = left @ np.linalg.qr(left.conj().T @ matrix).Q
        matrix = basis.conj().T @ matrix
        rhs = basis.conj().T @ rhs / rhs_fraction
    encoding = build_dilation(matrix, values[0])
    return EncodedSystem(
        encoding,
        prepare_state(np.pad(rhs, (0, 2**encoding.num_system_qubits - len(rhs)))),
        min_singular_value=_resolve_lower_bound(values, singular_values),
        # By the Cauchy-Schwarz inequality, 1 = r^H A pinv(A) r <= |A^H r| |pinv(A) r|.
        min_solution_norm=encoding.subnormalization / float(compute_norm(rhs.conj() @ matrix)),
        rhs_fraction=rhs_fraction,
        spectrum=(values / encoding.subnormalization, components / rhs_fraction),
    )


def _check_arrays(A: Rows, b: Amplitudes) -> tuple[np.ndarray, np.ndarray, float]:
    """Return ``A`` as a dense matrix, ``b`` as a unit vector, and the epsilon of ``A``'s dtype."""
    rhs = as_vector(b)
    if isinstance(b, QuantumCircuit | Statevector) and not isinstance(A, QuantumCircuit):
        row_count = np.shape(A)[0] if np.ndim(A) else 0
        if count_index_qubits(row_count) == b.num_qubits:
            rhs = np.asarray(rhs)[:row_count]  # The other amplitudes belong to rows of zeros.
    system = LinearSystem.from_arrays(A, rhs)
    if system.rhs.ndim != 1:
        raise ValueError(f"b must be one vector, but has shape {system.rhs.shape}.")
    suggestion = "pass a circuits.BlockEncoding that uses the structure of A."
    if (column_count := system.matrix.shape[1]) > _MAX_ARRAY_COLUMNS:
        raise TooLargeError(
            f"A has {column_count:,} columns, above the maximum of {_MAX_ARRAY_COLUMNS:,} for a "
            f"dense unitary: {suggestion}"
        )
    matrix = densify_within_limit(system.matrix, suggestion)
    for name, array in (("A", matrix), ("b", system.rhs)):
        if not array.any():
            raise ValueError(f"{name} is all zeros, so the solution is the zero vector.")
    epsilon = max(float(np.finfo(matrix.dtype).eps), float(np.finfo(float).eps))
    vector = _convert_to_double(system.rhs)
    return _convert_to_double(matrix), vector / compute_norm(vector), epsilon


def _convert_to_double(array: np.ndarray) -> np.ndarray:
    return array.astype(complex if np.iscomplexobj(array) else float)


def _resolve_lower_bound(values: np.ndarray, singular_values: tuple[float, float] | None) -> float:
    """Return the least singular value to invert, given a matrix's descending nonzero ``values``."""
    if singular_values is None:
        return float(values[-1])
    lower, upper = check_singular_values(singular_values, np.inf)
    if lower > values[-1] * (1 + _RANGE_TOLERANCE) or upper < values[0] * (1 - _RANGE_TOLERANCE):
        raise ValueError(
            f"singular_values=({lower:.7g}, {upper:.7g}) does not contain the nonzero singular "
            f"values of A, which are from {values[-1]:.7g} to {values[0]:.7g}. Widen the range, or "
            "omit it."
        )
    return min(lower, float(values[-1]))
