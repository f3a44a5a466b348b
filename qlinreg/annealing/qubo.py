"""Date and Potok's Equation 7: the squared error as a binary quadratic model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import dimod
import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import block_diag

from qlinreg._utils.validation import check_flag, check_range
from qlinreg.annealing.encoding import check_precision
from qlinreg.data import Reduction, reduce_data
from qlinreg.data.sources import TrainingRows
from qlinreg.errors import TooLargeError

MAX_VARIABLES = 4096


@dataclass(frozen=True)
class Qubo:
    """A dense QUBO with the energy ``w @ quadratic @ w + linear @ w + offset``.

    Each element of ``w`` is the dot product of ``len(precision)`` consecutive bits with
    ``precision``, as in Date and Potok's Equation 6.

    Attributes:
        quadratic: A symmetric matrix, of shape (weights, weights).
        linear: Of shape (weights,).
        offset: The energy at ``w = 0``.
        precision: The value that each bit adds to its weight, of shape (bits,).
    """

    quadratic: np.ndarray
    linear: np.ndarray
    offset: float
    precision: np.ndarray

    @classmethod
    def from_least_squares(
        cls, matrix: np.ndarray, target: np.ndarray, precision: np.ndarray
    ) -> Self:
        """Create the QUBO with the energy ``|matrix @ w - target|**2``.

        ``matrix`` has shape (rows, weights), and ``target`` (rows,). Raise ValueError if a bias
        overflows float64.
        """
        with np.errstate(over="ignore", invalid="ignore"):
            quadratic = matrix.T @ matrix
            linear = -2 * (target @ matrix)
            offset = target @ target
            max_coupling = np.abs(quadratic).max() * np.abs(precision).max() ** 2
        if not np.isfinite([max_coupling, offset]).all():
            raise ValueError("The squared error overflows float64: divide the data by a constant.")
        return cls(quadratic, linear, float(offset), precision)

    @property
    def variable_count(self) -> int:
        return len(self.linear) * len(self.precision)

    def build_matrix(self) -> np.ndarray:
        """Return the symmetric ``Q`` for which the energy is ``bits @ Q @ bits + offset``."""
        # These are Kronecker products. np.kron is measurably slower on a small model.
        products = np.outer(self.precision, self.precision)
        matrix = (self.quadratic[:, None, :, None] * products[:, None]).reshape(
            self.variable_count, -1
        )
        matrix[np.diag_indices_from(matrix)] += np.outer(self.linear, self.precision).ravel()
        return matrix


def build_bqm(qubos: Sequence[Qubo]) -> dimod.BinaryQuadraticModel:
    """Build one model of independent ``qubos``, whose variables are numbered consecutively."""
    matrices = [qubo.build_matrix() for qubo in qubos]
    matrix = matrices[0] if len(matrices) == 1 else block_diag(*matrices)
    bqm = dimod.BinaryQuadraticModel(matrix, dimod.BINARY)
    bqm.offset = sum(qubo.offset for qubo in qubos)
    return bqm


def regression_bqm(
    X: TrainingRows,
    y: ArrayLike | None,
    precision: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    alpha: float = 0.0,
    fit_intercept: bool = True,
) -> dimod.BinaryQuadraticModel:
    """Build Date and Potok's QUBO, whose energy is the squared error ``|X w - y|**2``.

    ``X`` gains a last column of ones, so the intercept is the last weight. Variable
    ``i * len(precision) + k`` adds ``precision[k]`` to weight ``i``; :func:`decode_weights`
    decodes them. With ``alpha``, the energy includes the ridge penalty.

    Args:
        X: The features, of shape (rows, features), as an array, data frame, sparse matrix or Dask
            collection. With ``y=None``, an iterable of ``(X, y)`` chunks.
        y: One target, of shape (rows,).
        precision: The value that each bit adds to its weight, of shape (bits,).
        sample_weight: The weight of each row, of shape (rows,).
        alpha: The ridge penalty, which excludes the intercept.
        fit_intercept: Whether to append the column of ones.

    Returns:
        A binary model of ``len(precision)`` variables per weight.

    Raises:
        ValueError: If the shapes do not match, or a value is not finite.
        TooLargeError: If the model would have too many variables.

    Example:
        >>> bqm = regression_bqm([[1], [2], [3]], [1.25, 1.75, 2.25], [0.25, 0.5])
        >>> dimod.ExactSolver().sample(bqm).first.sample == {0: 0, 1: 1, 2: 1, 3: 1}
        True
    """
    vector = check_precision(precision)
    check_range("alpha", alpha, 0, optional=False)
    check_flag("fit_intercept", fit_intercept)
    data = reduce_data(X, y, sample_weight).sole_target()
    check_variable_limit((data.features + bool(fit_intercept)) * len(vector))
    matrix, target = build_augmented_system(data, alpha, fit_intercept)
    return build_bqm([Qubo.from_least_squares(matrix, target, vector)])


def build_augmented_system(
    data: Reduction, alpha: float, fit_intercept: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Build a small ``(matrix, target)`` with the same ridge loss as the full training data.

    For any weights ``w``, ``|matrix @ w - target|**2`` is the squared error plus the ridge penalty.

    Args:
        data: The means and the triangular factor of the training data, with one target.
        alpha: The ridge penalty.
        fit_intercept: Whether to append a weight for the intercept.

    Returns:
        A matrix of shape (reduced rows, weights), and a target of shape (reduced rows,).
    """
    rows = data.uncentred_factor
    if alpha:
        rows = np.vstack([rows, data.ridge_rows(alpha)])
    matrix = rows[:, :-1]
    target = rows[:, -1]
    if fit_intercept:
        # Row 0 holds the column means times sqrt(total sample weight), and the other rows are
        # centred. The intercept's column of ones therefore becomes that square root, followed by
        # zeros.
        matrix = np.column_stack([matrix, np.sqrt(data.weight) * np.eye(len(rows), 1)])
    return matrix, target


def get_dense_biases(bqm: dimod.BinaryQuadraticModel) -> tuple[np.ndarray, np.ndarray]:
    """Return the biases of a model whose ``n`` variables are labelled 0, 1, 2, ...

    Returns:
        The linear biases, of shape (n,), and the symmetric couplings, of shape (n, n).
    """
    variable_count = bqm.num_variables
    linear, (rows, columns, biases), *_ = bqm.to_numpy_vectors(range(variable_count))
    couplings = np.zeros((variable_count, variable_count))
    couplings[rows, columns] = biases
    couplings[columns, rows] = biases
    return linear, couplings


def check_variable_limit(variable_count: int) -> None:
    """Raise TooLargeError if ``variable_count`` exceeds ``MAX_VARIABLES``."""
    if variable_count > MAX_VARIABLES:
        raise TooLargeError(
            f"The model would couple all pairs of {variable_count:,} variables, and the limit is "
            f"{MAX_VARIABLES:,}. Use fewer features, bits or tiles, or set precision=None."
        )
