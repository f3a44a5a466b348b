"""The regressors' base class, and the linear model that they fit."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from qlinreg.data import Problem
from qlinreg.data.arrays import Rows, check_new_rows, check_single_row, get_feature_names
from qlinreg.data.sources import DaskRows, TrainingRows, is_dask
from qlinreg.estimators.scoring import AlignedScoreMixin
from qlinreg.history import Round, merge_histories
from qlinreg.iterates import create_initial_round

type Figures = dict[str, str | float | None]
"""The metrics of one fit that a comparison shows, by column name."""


class RegressionParameters(Protocol):
    """The parameters that define a least-squares problem."""

    alpha: ArrayLike
    rcond: float | None
    fit_intercept: bool

    def _get_max_full_ridge_features(self) -> float: ...


class _WeightsTuple(NamedTuple):
    coef: np.ndarray
    intercept: np.ndarray | float


class Weights(_WeightsTuple):
    """A linear model in the data's units, as the pair ``(coef, intercept)``.

    They have the shapes of a regressor's ``coef_`` and ``intercept_``.

    Attributes:
        feature_names: The names of the features in ``coef``, or None if they had no names.
    """

    feature_names: tuple[str, ...] | None = None

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Compute ``X @ coef.T + intercept``.

        Args:
            X: The features, of shape (rows, features), or (features,) for one row.

        Returns:
            A prediction for each row and, with several targets, each target.

        Raises:
            ValueError: If the names or the order of the columns differ from ``feature_names``.
        """
        rows = np.asarray(X)
        if self.feature_names:
            names = get_feature_names(check_single_row(X) if rows.ndim == 1 else X)
            if names and names != self.feature_names:
                raise ValueError(
                    f"X has the features {list(names)}, but the weights were fitted on "
                    f"{list(self.feature_names)}. Pass those columns in that order."
                )
        return rows @ self.coef.T + self.intercept


def stack_weights(
    models: Sequence[tuple[np.ndarray, np.ndarray | float]],
    feature_names: tuple[str, ...] | None = None,
) -> Weights:
    """Combine the ``(coef, intercept)`` pair of each target into one linear model.

    With one target the shapes are unchanged. With several, both gain a first axis of targets.
    """
    if len(models) == 1:
        weights = Weights(*models[0])
    else:
        weights = Weights(*map(np.array, zip(*models, strict=True)))
    weights.feature_names = feature_names
    return weights


def create_problems(
    parameters: RegressionParameters,
    X: TrainingRows,
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
) -> list[Problem]:
    """Validate the training data, and reduce it to a small linear system for each target.

    The solution of each system gives that target's least-squares weights.
    """
    return Problem.for_each_target(
        X,
        y,
        sample_weight,
        alpha=parameters.alpha,
        rcond=parameters.rcond,
        fit_intercept=parameters.fit_intercept,
        max_full_ridge_features=parameters._get_max_full_ridge_features(),
    )


class LinearRegressor(AlignedScoreMixin, RegressorMixin, BaseEstimator):
    """Base class of the regressors.

    A subclass's ``fit`` solves one least-squares system per target, from :func:`create_problems`,
    and stores the weights.
    """

    alpha: ArrayLike
    rcond: float | None
    fit_intercept: bool

    def predict(self, X: Rows) -> np.ndarray:
        """Predict from the fitted weights.

        Args:
            X: The features, of shape (rows, features).

        Returns:
            The predictions, of shape (rows,) or (rows, targets). They are a lazy Dask array if
            ``X`` is a Dask collection.
        """
        check_is_fitted(self)
        rows = self._convert_to_dask_array(X) if is_dask(X) else check_new_rows(self, X)
        return rows @ self.coef_.T + self.intercept_

    def figures(self) -> Figures:
        """Return how the fit was computed, as entries for a table that compares regression methods.

        The keys are column names. Quantum regressors add entries such as their qubit count.
        """
        check_is_fitted(self)
        return {"execution": "classical"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.target_tags.multi_output = True
        return tags

    def _get_max_full_ridge_features(self) -> float:
        """Return the feature count above which a ridge on few rows is reduced to their row space.

        Runs that were stored for a paid device are below it, so their jobs stay the same. A method
        whose weights can leave the row space must return infinity.
        """
        return 256

    def _convert_to_dask_array(self, X: DaskRows) -> DaskRows:
        """Convert a Dask frame to an array in the fit's column order. Leave an array unchanged."""
        if not hasattr(X, "to_dask_array"):
            return X
        return X[list(getattr(self, "feature_names_in_", X.columns))].to_dask_array(lengths=True)

    def _store_weights(self, problem: Problem, weights: Weights) -> None:
        """Set ``coef_``, ``intercept_`` and the attributes that describe the input columns.

        Call it at the end of ``fit``, so that a failed fit keeps the previous result.
        """
        self.n_features_in_ = problem.features
        self.__dict__.pop("feature_names_in_", None)
        if problem.data.names:
            self.feature_names_in_ = np.array(problem.data.names, dtype=object)
        self._target_labels = problem.data.target_labels
        self.coef_, self.intercept_ = weights

    def _store_rounds(
        self,
        problems: Sequence[Problem],
        histories: Sequence[list[Round]],
        backend: str,
        initial_rounds: Sequence[Round] | None = None,
    ) -> None:
        """Set the fitted attributes from ``histories``, the refinement iterations of each target.

        A target's weights are those of its last iteration. A target with nothing to fit, such as a
        constant one, has no iterations. Its weights are those in ``initial_rounds``, by default 0.
        """
        initial_rounds = initial_rounds or [create_initial_round(problem) for problem in problems]
        final_rounds = [
            rounds[-1] if rounds else initial
            for initial, rounds in zip(initial_rounds, histories, strict=True)
        ]
        weights = stack_weights([(final.coef, final.intercept) for final in final_rounds])
        self._store_weights(problems[0], weights)
        history = (
            histories[0] if len(histories) == 1 else merge_histories(histories, initial_rounds)
        )
        self.history_ = history
        self.n_iter_ = len(history)
        self.error_ = max(final.error for final in final_rounds)
        self.raw_error_ = history[0].raw_error if history else self.error_
        self.backend_ = backend if history else "none"
