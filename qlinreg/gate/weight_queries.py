"""Sets of query rows, and how their mean scores combine into predictions or weights."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.linalg import hadamard

from qlinreg.circuits.state_preparation import count_index_qubits
from qlinreg.gate.svd import SVD, compute_row_fractions

type SecondMoments = Callable[[np.ndarray], np.ndarray]
"""Maps a row's fraction along each eigenvector to each one's part of the mean squared score."""


@dataclass(frozen=True, eq=False)
class QuerySet:
    """Rows to predict, each by circuits of its own.

    Attributes:
        rows: Of shape (queries, features).
        measures_features: Whether the circuits also measure the feature register, which splits
            each mean score into ``component_count`` components.
    """

    rows: np.ndarray
    measures_features = False

    @property
    def component_count(self) -> int:
        return 1

    def combine_means(self, means: np.ndarray) -> np.ndarray:
        """Return the predictions or regression weights from the circuits' measured ``means``.

        ``means`` has a row for each input row that was predicted. Its columns are that prediction's
        additive parts, of which there is one unless the feature register was measured.
        """
        return means[:, 0]

    def apply_weights(self, weights: np.ndarray) -> np.ndarray:
        """Return the noiseless result of this set's circuits, given the regression ``weights``.

        That is the prediction ``row @ weights`` for each of ``rows``.
        """
        return self.rows @ weights

    def compute_reference_mixture(self, target: np.ndarray) -> np.ndarray:
        """Return coefficients that turn a calibration measurement into the signal attenuation.

        The calibration predicts the row ``target @ X``, for the data matrix ``X``, so its exact
        value is ``target @ target``. It is measured in ``component_count`` additive parts, whose
        dot product with these coefficients is 1 on an ideal device.
        """
        return np.full(self.component_count, 1 / (target @ target))

    def compute_reference_variance(self, target: np.ndarray, moments: np.ndarray) -> float:
        """Return the variance of the signal attenuation as estimated from one calibration shot.

        The estimate is the shot's value divided by its exact mean, ``target @ target``. ``moments``
        splits the mean square of that value by eigenvalue of the data's Gram matrix.
        """
        return float(moments.sum() / (target @ target) ** 2)


class WeightQueries(QuerySet, ABC):
    """Queries whose mean scores give all the weights, as one round of a fit needs."""

    def apply_weights(self, weights: np.ndarray) -> np.ndarray:
        return weights

    @abstractmethod
    def forecast_variance(self, svd: SVD, get_moments: SecondMoments) -> np.ndarray:
        """Return the regression weights' variance along each right singular vector in ``svd``.

        It is for one shot of each of ``rows``. ``get_moments`` maps a unit row's squared overlaps
        with those vectors, and last with the null space, to each one's part of a shot's mean
        square.
        """


class UnitVectorQueries(WeightQueries):
    """One query for each feature: a weight is the prediction for its unit vector."""

    @classmethod
    def from_feature_count(cls, feature_count: int) -> Self:
        """Create the rows of the identity as views of one vector, in linear memory."""
        vector = np.eye(1, 2 * feature_count - 1, feature_count - 1)[0]
        return cls(sliding_window_view(vector, feature_count)[::-1])

    def __reduce__(self) -> tuple[object, ...]:
        return self.from_feature_count, (len(self.rows),)

    def forecast_variance(self, svd: SVD, get_moments: SecondMoments) -> np.ndarray:
        fractions = svd.right.T**2
        null_fractions = np.maximum(1 - fractions.sum(axis=1), 0.0)
        return get_moments(np.column_stack([fractions, null_fractions])).sum(axis=1) @ fractions


class AllOnesQuery(WeightQueries):
    """One row of ones, whose components are the weights.

    It needs circuits that apply no gate to the query's branch of the Hadamard test. Otherwise the
    feature register would mix the components.
    """

    measures_features = True

    @classmethod
    def from_feature_count(cls, feature_count: int) -> Self:
        """Create the single row of ``feature_count`` ones."""
        return cls(np.ones((1, feature_count)))

    @property
    def component_count(self) -> int:
        return self.rows.shape[1]

    def combine_means(self, means: np.ndarray) -> np.ndarray:
        return means[0]

    def forecast_variance(self, svd: SVD, get_moments: SecondMoments) -> np.ndarray:
        variance = get_moments(compute_row_fractions(svd, self.rows[0])).sum()
        return np.full(len(svd.eigenvalues), variance)


@dataclass(frozen=True, eq=False)
class EigenbasisQueries(WeightQueries):
    """Sums of all right singular vectors, whose components are the weights along those vectors.

    A round then takes one circuit for each row of ``signs``, and not one for each feature.

    Attributes:
        signs: The sign of each singular vector in each row, of shape (queries, rank).
    """

    signs: np.ndarray
    svd: SVD
    measures_features = True

    @classmethod
    def from_svd(cls, svd: SVD, *, vary_signs: bool) -> Self:
        """Create rows to predict, each a signed sum of all right singular vectors in ``svd``.

        By default there is one row, with all signs positive. With ``vary_signs`` the signs come
        from a Hadamard matrix, so that noise that mixes two singular vectors cancels over the rows.
        """
        rank = len(svd.eigenvalues)
        signs = np.ones((1, rank))
        if vary_signs:
            signs = hadamard(max(4, 2 ** count_index_qubits(rank)))[:, -rank:]
        return cls(signs @ svd.right, signs, svd)

    @property
    def component_count(self) -> int:
        return len(self.svd.eigenvalues)

    def combine_means(self, means: np.ndarray) -> np.ndarray:
        return np.mean(means * self.signs, axis=0) @ self.svd.right

    def compute_reference_mixture(self, target: np.ndarray) -> np.ndarray:
        # The exact part of the calibration prediction along each singular vector is known, so any
        # weighting is valid. Weight by eigenvalue, since the parts of small eigenvalues are
        # noisiest.
        eigenvalues = self.svd.eigenvalues
        return eigenvalues / (eigenvalues @ (target @ self.svd.left) ** 2)

    def compute_reference_variance(self, target: np.ndarray, moments: np.ndarray) -> float:
        return float(moments[:-1] @ self.compute_reference_mixture(target) ** 2)

    def forecast_variance(self, svd: SVD, get_moments: SecondMoments) -> np.ndarray:
        rank = len(svd.eigenvalues)
        equal_fractions = np.append(np.full(rank, 1 / rank), 0.0)
        return rank * get_moments(equal_fractions)[:-1] / len(self.rows)
