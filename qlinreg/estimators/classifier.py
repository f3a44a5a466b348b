"""Classification as in Schuld et al.: regress on targets of +1 and -1, and take the sign."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from qlinreg._utils.validation import check_not_masked
from qlinreg.data import Problem
from qlinreg.data.alignment import check_row_alignment
from qlinreg.data.arrays import Rows, check_new_rows, check_weights, densify_rows
from qlinreg.data.penalties import broadcast_alpha
from qlinreg.data.reference import solve_problems
from qlinreg.estimators import gate_targets
from qlinreg.estimators.base import create_problems
from qlinreg.estimators.class_weights import ClassWeight, resolve_class_weights
from qlinreg.estimators.confidence import estimate_confidence, select_class_indices
from qlinreg.estimators.gate_targets import TrainingData
from qlinreg.estimators.parameters import SchuldParameters
from qlinreg.estimators.run_inputs import derive_target_seeds
from qlinreg.estimators.schuld import SchuldRegressor, resolve_schuld_inversion
from qlinreg.estimators.scoring import AlignedScoreMixin
from qlinreg.gate import Resources


@dataclass(frozen=True)
class LabelEstimate:
    """Labels that circuits predicted for each row, without the fitted weights.

    Attributes:
        labels: The predicted labels, of shape (rows,).
        value: The decision values, in the shape that ``decision_function`` returns.
        stderr: Their standard errors from shot noise.
        confidence: The probability that infinitely many shots would give the same label. It is
            not the probability that the label is correct.
        backend: The name of the backend that ran the circuits.
    """

    labels: np.ndarray
    value: np.ndarray
    stderr: np.ndarray
    confidence: np.ndarray
    backend: str


@dataclass(kw_only=True, repr=False, eq=False)
class SchuldClassifier(SchuldParameters, AlignedScoreMixin, ClassifierMixin, BaseEstimator):
    """One-vs-rest classification by :class:`~qlinreg.SchuldRegressor`, with its parameters.

    Args:
        alpha: The ridge penalty. As in ``RidgeClassifier``, it is a number or, with more than two
            classes, one for each of ``classes_``.
        class_weight: ``"balanced"`` gives each class the same total weight, and a dict maps
            labels to weights. Either multiplies any ``sample_weight``.

    Attributes:
        estimators_: The fitted regressors, with their circuits. Two classes need only one.
        coef_: Their weights, of shape (regressors, features).
        error_: The maximum of their ``error_``.
        raw_error_: The maximum of their ``raw_error_``.
    """

    class_weight: ClassWeight = None

    def fit(self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit a one-vs-rest regressor for each class, or a single one for two classes.

        Classes with the same ridge penalty ``alpha`` share one choice of circuit sizes and shots.

        Args:
            X: The features, of shape (rows, features).
            y: A label for each row, of shape (rows,).
            sample_weight: The row weights, of shape (rows,).

        Returns:
            The fitted estimator.

        Raises:
            ValueError: If the data or a parameter is invalid, or there is only one class.
            QlinregError: If the circuits do not fit the backend, the fit is forecast not to
                converge, or the device fails.
        """
        classes, regressor, signs, weights = self._prepare_regression(X, y, sample_weight)
        self._regressor = regressor.fit(X, signs, weights)
        validate_data(self, X, skip_check_array=True)
        self.classes_ = classes
        self.estimators_ = getattr(regressor, "estimators_", [regressor])
        self.coef_ = np.atleast_2d(regressor.coef_)
        self.intercept_ = np.atleast_1d(regressor.intercept_)
        for name in ("error_", "raw_error_", "backend_", "executed_", "given_"):
            setattr(self, name, getattr(regressor, name))
        return self

    def resources(
        self,
        X: Rows | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> list[Resources]:
        """Return the resources that each fit used or, given data, forecast them in a dry run.

        Args:
            X: The features, of shape (rows, features), or None to report on the completed fit.
            y: A label for each row, of shape (rows,). It is required with ``X``.
            sample_weight: The row weights, of shape (rows,).

        Returns:
            The resources of each of ``estimators_``.

        Raises:
            QlinregError: Any error that :meth:`fit` would raise before it submits a job.
        """
        if X is None:
            check_is_fitted(self, "classes_")
            return [regressor.resources() for regressor in self.estimators_]
        if y is None:
            raise ValueError("resources(X, y) requires y when X is given, but y is None.")
        _, regressor, signs, weights = self._prepare_regression(X, y, sample_weight)
        data = TrainingData(X, signs, weights, create_problems(regressor, X, signs, weights))
        fits = gate_targets.forecast_targets(regressor, resolve_schuld_inversion(regressor), data)
        return gate_targets.list_resources(fits)

    def decision_function(self, X: Rows) -> np.ndarray:
        """Compute the regressors' predictions from the fitted weights.

        Args:
            X: The features, of shape (rows, features).

        Returns:
            The decision values, of shape (rows,) for two classes and otherwise (rows, classes).
        """
        check_is_fitted(self, "classes_")
        values = check_new_rows(self, X) @ self.coef_.T + self.intercept_
        return values[:, 0] if len(self.classes_) == 2 else values

    def predict(self, X: Rows) -> np.ndarray:
        """Predict the label of each row from the fitted weights.

        Args:
            X: The features, of shape (rows, features).

        Returns:
            The labels, of shape (rows,).
        """
        return self._select_labels(self.decision_function(X))

    def estimate(self, X: Rows, shots: int | None = None) -> LabelEstimate:
        """Classify by running circuits for each row and regressor, with a confidence per label.

        Args:
            X: The features, of shape (rows, features).
            shots: The shots per row and regressor. None uses the same number as the fit.

        Returns:
            The ``labels``, their ``confidence``, and the decision values with their errors.

        Raises:
            QlinregError: If the circuits do not fit the backend, or the device fails.
        """
        check_is_fitted(self, "classes_")
        targets = self._regressor.fitted_targets_
        rows = densify_rows(check_new_rows(self, X))
        # probe_count=0 skips the circuits with known results that size prediction intervals, since
        # a label has no interval.
        estimate = gate_targets.estimate_targets(
            self._regressor, self.backend, targets, rows, shots, probe_count=0
        )
        value = estimate.value
        stderr = estimate.stderr
        problems = [target.fit.problem for target in targets]
        confidence = estimate_confidence(
            value.reshape(len(value), -1),
            stderr.reshape(len(value), -1),
            np.array([problem.mean[-1] for problem in problems]),
            _compute_covariance(problems, self._regressor.fit_intercept),
        )
        return LabelEstimate(
            self._select_labels(value), value, stderr, confidence, estimate.backend
        )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _prepare_regression(
        self, X: Rows, y: ArrayLike, sample_weight: ArrayLike | None
    ) -> tuple[np.ndarray, SchuldRegressor, np.ndarray, np.ndarray | None]:
        """Validate the data, and convert the classification to a regression.

        Returns:
            The sorted classes, an unfitted regressor, its targets of +1 and -1, and its row
            weights.
        """
        check_not_masked(y=y)
        check_row_alignment(X=X, y=y, sample_weight=sample_weight)
        _, labels = check_X_y(X, y, accept_sparse="csr", estimator=self)
        check_classification_targets(labels)
        classes, class_indices = np.unique(labels, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"y has only one class, {classes[0]!r}, but at least two are required."
            )
        parameters = self.get_params(deep=False)
        weights = check_weights(sample_weight, len(labels))
        if parameters.pop("class_weight") is not None:
            class_weights = resolve_class_weights(self.class_weight, classes, labels, weights)
            weights = class_weights[class_indices] * (1 if weights is None else weights)
        signs = np.where(class_indices[:, None] == np.arange(len(classes)), 1.0, -1.0)
        if len(classes) == 2:
            signs = signs[:, 1]
            parameters["random_state"] = derive_target_seeds(self.random_state, 2)[0]
        else:
            parameters["alpha"] = broadcast_alpha(self.alpha, len(classes), classes.tolist())
        return classes, SchuldRegressor(**parameters), signs, weights

    def _select_labels(self, value: np.ndarray) -> np.ndarray:
        return self.classes_[select_class_indices(value.reshape(len(value), -1))]


def _compute_covariance(problems: list[Problem], fit_intercept: bool) -> np.ndarray:
    """Return the covariance between the classes' exact least-squares decision values.

    It is taken over the training rows, and the rows ``sqrt(alpha) * I`` that express the ridge
    penalty. It has shape (problems, problems), and affects only the confidence, never a label.
    Problems with different ``alpha`` store their targets in different bases, so it is computed from
    the regression weights.
    """
    data = problems[0].data
    rows = (data.factor if fit_intercept else data.uncentred_factor)[:, : data.features]
    solutions = zip(problems, solve_problems(problems), strict=True)
    coef = np.array([problem.restore(weights)[0] for problem, weights in solutions])
    root_alpha = np.sqrt([float(problem.alpha) for problem in problems])
    values = np.hstack([coef @ rows.T, root_alpha[:, None] * coef]) / np.sqrt(data.weight)
    return values @ values.T
