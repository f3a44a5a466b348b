"""Validate the data of a comparison, and split it into cross-validation folds."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_consistent_length

from qlinreg._utils.validation import check_count, check_not_masked
from qlinreg.comparison.wrappers import is_pipeline
from qlinreg.data import Reduction, reduce_data
from qlinreg.data.alignment import check_row_alignment
from qlinreg.data.arrays import Rows, check_weights
from qlinreg.data.frames import encode_categorical_columns
from qlinreg.data.sources import TrainingRows, is_chunked

if TYPE_CHECKING:
    from sklearn.model_selection import BaseCrossValidator

type Split = tuple[np.ndarray, np.ndarray]
"""The indices of one fold's training rows and held-out rows."""
type Folds = int | BaseCrossValidator | Iterable[Split] | None
"""A number of shuffled folds, or any value that scikit-learn accepts as ``cv``."""


@dataclass(frozen=True)
class ComparisonData:
    """The validated data that every method of a comparison is fitted on.

    Attributes:
        X: The rows, of shape (rows, features), or the ``Reduction`` of streamed data.
        y: Of shape (rows,) for one target, or else (rows, targets). None for streamed data.
        sample_weight: Of shape (rows,).
        unencoded_frame: The caller's data frame, if ``X`` is its one-hot encoding.
    """

    X: np.ndarray | sparse.csr_array | pd.DataFrame | Reduction
    y: np.ndarray | None
    sample_weight: np.ndarray | None = None
    unencoded_frame: pd.DataFrame | None = None

    @classmethod
    def from_inputs(
        cls,
        X: TrainingRows,
        y: ArrayLike | None,
        sample_weight: ArrayLike | None,
        groups: ArrayLike | None,
        estimators: Iterable[object],
    ) -> ComparisonData:
        """Validate the inputs, and one-hot encode the categorical columns of a data frame.

        Invalid data raises here, because it is the caller's error and must not be recorded as the
        failure of one estimator. Invalid values in ``X``, such as NaN or text, are allowed if one
        of ``estimators`` is a pipeline, which may impute or encode them.
        """
        if is_chunked(X, y):
            return cls(reduce_data(X, y, sample_weight), None)
        check_row_alignment(X=X, y=y, sample_weight=sample_weight, groups=groups)
        encoded = X
        try:
            if isinstance(X, pd.DataFrame):
                encoded = encode_categorical_columns(X)
            reduce_data(encoded, y, sample_weight)
        except ValueError, TypeError:
            if y is None or not any(map(is_pipeline, estimators)):
                raise
        check_not_masked(X=encoded, y=y)
        check_consistent_length(encoded, y)
        rows = _make_indexable(encoded)
        targets = np.asarray(y, dtype=float).reshape(rows.shape[0], -1)
        if targets.shape[1] == 1:
            targets = targets[:, 0]
        weights = check_weights(sample_weight, len(targets))
        return cls(rows, targets, weights, unencoded_frame=None if encoded is X else X)

    @property
    def feature_count(self) -> int:
        return self.X.features if isinstance(self.X, Reduction) else self.X.shape[1]

    @property
    def target_count(self) -> int:
        return self.X.targets if isinstance(self.X, Reduction) else np.asarray(self.y)[0].size

    def select_encoding(self, estimator: BaseEstimator) -> ComparisonData:
        """Return the data on which to fit ``estimator``.

        A pipeline gets the original data frame, since it may encode the categorical columns itself.
        Any other estimator gets them one-hot encoded.
        """
        if self.unencoded_frame is not None and is_pipeline(estimator):
            return ComparisonData(self.unencoded_frame, self.y, self.sample_weight)
        return ComparisonData(self.X, self.y, self.sample_weight)

    def select_rows(self, indices: np.ndarray | None) -> ComparisonData:
        """Return the rows at ``indices``, or all of the data if ``indices`` is None.

        Data that was read in chunks keeps only summary statistics, so it too is returned whole.
        """
        if indices is None or self.y is None or isinstance(self.X, Reduction):
            return self
        X = self.X.iloc[indices] if hasattr(self.X, "iloc") else self.X[indices]
        weights = None if self.sample_weight is None else self.sample_weight[indices]
        return ComparisonData(X, self.y[indices], weights)

    def create_splits(self, cv: Folds, groups: ArrayLike | None, seed: int) -> list[Split]:
        """Return each fold's training and held-out row indices, or no folds if ``cv`` is None."""
        if cv is None:
            if groups is not None:
                raise ValueError("groups must be passed with cv, since it assigns rows to folds.")
            return []
        if self.y is None:
            raise ValueError("cv requires X in memory, not chunks or a Dask collection.")
        if isinstance(cv, int | np.integer):
            fold_count = check_count("cv", cv, minimum=2, maximum=len(self.y), optional=False)
            if groups is None:
                return _split_shuffled_rows(len(self.y), fold_count, seed % 2**32)
        from sklearn.model_selection import GroupKFold, check_cv

        if isinstance(cv, int | np.integer):
            cv = GroupKFold(cv, shuffle=True, random_state=seed % 2**32)
        return list(check_cv(cv).split(self.X, self.y, groups))


def _split_shuffled_rows(row_count: int, fold_count: int, seed: int) -> list[Split]:
    """Return the splits of ``KFold(fold_count, shuffle=True, random_state=seed)``.

    Importing ``KFold`` loads ``scipy.stats``, which takes longer than a small comparison.
    """
    folds = np.array_split(np.random.RandomState(seed).permutation(row_count), fold_count)
    return [(np.delete(np.arange(row_count), fold), np.sort(fold)) for fold in folds]


def _make_indexable(X: Rows) -> np.ndarray | sparse.csr_array | pd.DataFrame:
    if hasattr(X, "iloc"):
        return X
    return sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
