"""Reduction of any number of rows to the sufficient statistics of least squares."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from qlinreg.data.alignment import check_label_order, get_column_labels
from qlinreg.data.arrays import (
    Rows,
    check_rows,
    compute_norm,
    densify_rows,
    get_column_epsilons,
    get_feature_names,
)
from qlinreg.data.factorization import factorize_blocks, factorize_rows
from qlinreg.errors import TooLargeError

MAX_RANK = 8192


@dataclass(frozen=True)
class Reduction:
    """The weighted mean and scatter matrix of the rows ``[x, y]``, for one or more targets ``y``.

    Attributes:
        rows: The number of rows with a positive weight.
        weight: The sum of the sample weights.
        origin: A point near the rows, of shape (features + targets,). The mean is stored relative
            to it, so that a large offset causes no loss of precision.
        offset: ``mean - origin``.
        factor: A triangular ``R`` such that ``R.T @ R`` is the scatter matrix about the mean,
            except for the products of two different targets, which no fit needs.
        epsilon: The machine epsilon of each feature's original dtype.
        names: The feature names, if ``X`` was a data frame.
        target_labels: The column labels of ``y``, if it was a data frame.
    """

    rows: int
    weight: float
    origin: np.ndarray
    offset: np.ndarray
    factor: np.ndarray
    epsilon: np.ndarray
    names: tuple[str, ...] | None = None
    target_labels: tuple[Hashable, ...] | None = None

    @property
    def features(self) -> int:
        return len(self.epsilon)

    @property
    def targets(self) -> int:
        return len(self.origin) - self.features

    @property
    def mean(self) -> np.ndarray:
        return self.origin + self.offset

    @property
    def uncentred_factor(self) -> np.ndarray:
        """A small matrix with the same Gram matrix as the uncentred training data ``[X, y]``.

        In that Gram matrix, each training row counts with its sample weight.
        """
        return np.vstack([np.sqrt(self.weight) * self.mean, self.factor])

    def ridge_rows(self, alpha: float) -> np.ndarray:
        """Return the extra rows of ``[X, y]`` that turn least squares into ridge regression.

        For weights ``w``, their squared error is the penalty ``alpha * |w|^2``. Their shape is
        (features, features + targets).
        """
        return np.sqrt(alpha) * np.eye(self.features, len(self.origin))

    def for_target(self, column: int) -> Reduction:
        """Return a copy of these data statistics that keeps only the target at index ``column``.

        The copy has the means and the triangular factor of all features and of that one target.
        """
        indices = [*range(self.features), self.features + column]
        factor = self.factor[:, indices]
        if len(factor) > len(indices):
            factor[self.features, -1] = compute_norm(factor[self.features :, -1:])[0]
        factor = factor[: len(indices)]
        labels = self.target_labels and (self.target_labels[column],)
        return replace(
            self,
            origin=self.origin[indices],
            offset=self.offset[indices],
            factor=factor,
            target_labels=labels,
        )

    def sole_target(self) -> Reduction:
        """Return ``self``, or raise ``ValueError`` if the data has more than one target column."""
        if self.targets > 1:
            raise ValueError(
                f"y has {self.targets} columns, but only one target is supported here."
            )
        return self

    def merge(self, other: Reduction) -> Reduction:
        """Combine the means and the scatter matrices of two sets of training rows.

        Args:
            other: The statistics of other rows, with the same columns.

        Returns:
            The statistics that the rows of ``self`` and ``other`` would have if concatenated.

        Raises:
            ValueError: If the columns of the two reductions differ.
        """
        if self.features != other.features:
            raise ValueError(
                f"One chunk has {self.features} features and another {other.features}, but all "
                "chunks must have the same features."
            )
        if self.targets != other.targets:
            raise ValueError(
                f"One chunk has {self.targets} targets and another {other.targets}, but all "
                "chunks must have the same targets."
            )
        if self.names != other.names:
            raise ValueError(
                f"One chunk has the columns {self.names} and another {other.names}, but all "
                "chunks must have the same columns in the same order."
            )
        check_label_order(
            "The target columns of two chunks", self.target_labels, other.target_labels
        )
        if not (self.rows and other.rows):
            return self if self.rows else other
        check_rank_limit(self.rows + other.rows, self.features + self.targets - 1)
        weight = self.weight + other.weight
        weight_fraction = other.weight / weight
        mean_difference = (other.origin - self.origin) + (other.offset - self.offset)
        # This row adds the scatter between the two means.
        correction = np.sqrt(self.weight * weight_fraction) * mean_difference[None]
        return Reduction(
            rows=self.rows + other.rows,
            weight=weight,
            origin=self.origin,
            offset=self.offset + weight_fraction * mean_difference,
            factor=factorize_blocks(self.factor, other.factor, correction),
            epsilon=np.maximum(self.epsilon, other.epsilon),
            names=self.names,
            target_labels=self.target_labels or other.target_labels,
        )


def reduce_rows(X: Rows, y: ArrayLike | None, sample_weight: ArrayLike | None = None) -> Reduction:
    """Validate training arrays, and reduce them to the sufficient statistics of least squares.

    The rows are read in blocks, so the memory use is independent of the row count.

    Args:
        X: Of shape (rows, features).
        y: Of shape (rows,) or (rows, targets).
        sample_weight: Of shape (rows,).

    Returns:
        The column means of ``[X, y]`` and a triangular factor of its scatter matrix, which can be
        merged with those of other rows.

    Raises:
        ValueError: If the shapes do not match, or a value is not finite.
        TooLargeError: If the rank could be above 8,192.
    """
    features, targets, weights = check_rows(X, y, sample_weight)
    names = get_feature_names(X)
    check_rank_limit(len(targets), features.shape[1] + targets.shape[1] - 1)
    origin = _choose_origin(features, targets, weights)
    factor = factorize_rows(features, targets, weights, origin)
    # factor is the R of a QR factorisation of [1, X - origin, y - origin], with weighted rows. Its
    # first row is therefore sqrt(total weight) * [1, column means - origin], up to sign.
    sqrt_weight = factor[0, 0]
    return Reduction(
        rows=len(targets) if weights is None else int(np.count_nonzero(weights)),
        weight=sqrt_weight**2,
        origin=origin,
        offset=factor[0, 1:] / (sqrt_weight or 1.0),
        factor=factor[1:, 1:],
        epsilon=get_column_epsilons(X, features),
        names=names,
        target_labels=get_column_labels(y),
    )


def check_rank_limit(row_count: int, feature_count: int) -> None:
    """Raise ``TooLargeError`` if a matrix of this shape could have a rank above ``MAX_RANK``."""
    if min(row_count, feature_count) > MAX_RANK:
        raise TooLargeError(
            f"X has {feature_count:,} features, so its rank could exceed the maximum of "
            f"{MAX_RANK:,}. Select features or reduce their dimension first."
        )


def _choose_origin(X: np.ndarray, y: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Return each column's median over a sample of rows, ignoring those of negligible weight.

    The median is an element of the column, so subtracting it makes a constant column exactly zero.
    """
    indices = np.arange(0, len(y), max(1, len(y) // 63))
    if weights is not None:
        max_index = weights.argmax()
        indices = np.append(indices[weights[indices] > 1e-3 * weights[max_index]], max_index)
    sample = np.column_stack([densify_rows(X[indices]), y[indices]]).astype(float)
    return np.nan_to_num(np.sort(sample, axis=0)[len(indices) // 2], posinf=0.0, neginf=0.0)
