"""The reduced least-squares problem that the gate-model and annealing estimators solve."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qlinreg._utils.validation import check_flag, check_range
from qlinreg.data.arrays import compute_norm
from qlinreg.data.penalties import broadcast_alpha, check_alpha
from qlinreg.data.projection import Projection, project_rows, project_weights, rescale_projection
from qlinreg.data.rank import (
    EPSILON,
    Rounding,
    drop_storage_error,
    estimate_rounding,
    find_independent_rows,
)
from qlinreg.data.reduction import Reduction, check_rank_limit
from qlinreg.data.sources import TrainingRows, reduce_data

# If sqrt(alpha) is below this fraction of the largest column norm, rounding error would determine
# the weights in the data's null space.
_WEAK_RIDGE_RATIO = 1e-3


@dataclass(frozen=True)
class Problem:
    """The linear system ``matrix @ w == target``, whose solutions are the least-squares weights.

    The rows are weighted, centred and reduced, and the columns are scaled to unit norm. The size
    therefore depends on the data's rank, and not on its number of rows.

    Attributes:
        matrix: The reduced feature matrix, of shape (rank, features), with independent rows.
        target: The right-hand side, of shape (rank,): the component of the centred and scaled ``y``
            in the features' column space.
        mean: The value subtracted from each feature and, in the last element, from ``y``.
        scale: The divisor of each centred feature and, in the last element, of ``y``.
        kept: The orthogonal projection of weights onto the retained right singular vectors. Here
            and in the next two attributes, None is the identity.
        shortest: The projection along the null space of ``matrix`` that minimises the weights' norm
            in the data's units.
        spanned: The projection of unscaled weights onto the data's row space, if ``alpha`` is too
            small to determine their component in the null space.
        truncated: Whether ``rcond`` selected the singular vectors.
        data: The means and the triangular factor of the training data.
        column: The index of this problem's target in ``data``.
        alpha: This target's ridge penalty, which ``matrix`` includes.
    """

    matrix: np.ndarray
    target: np.ndarray
    mean: np.ndarray
    scale: np.ndarray
    kept: Projection | None
    shortest: Projection | None
    spanned: Projection | None
    truncated: bool
    data: Reduction
    column: int
    alpha: float = 0.0

    @classmethod
    def from_data(
        cls,
        X: TrainingRows,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        alpha: float = 0.0,
        rcond: float | None = None,
        fit_intercept: bool = True,
    ) -> Problem:
        """Reduce training data with one target to a small system with the same least-squares fit.

        ``X``, ``y``, ``sample_weight``, ``alpha`` and ``fit_intercept`` are as in scikit-learn's
        ``Ridge``. ``rcond`` drops singular values below that fraction of the largest.
        """
        data = reduce_data(X, y, sample_weight).sole_target()
        return cls.for_each_target(data, alpha=alpha, rcond=rcond, fit_intercept=fit_intercept)[0]

    @classmethod
    def for_each_target(
        cls,
        X: TrainingRows,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        *,
        alpha: ArrayLike = 0.0,
        rcond: float | None = None,
        fit_intercept: bool = True,
        max_full_ridge_features: float = math.inf,
    ) -> list[Problem]:
        """Reduce the training data once, and build a small linear system for each target.

        The solution of each system, ``matrix @ w == target``, gives that target's least-squares
        fit.

        Args:
            X: The features, as an array, data frame, sparse matrix or Dask collection. With
                ``y=None``, an iterable of ``(X, y)`` chunks or a :class:`Reduction`.
            y: The targets, of shape (rows,) or (rows, targets).
            sample_weight: A weight for each row.
            alpha: The ridge penalty on the weights in the data's units, as in scikit-learn:
                a number, or one for each target, of shape (targets,).
            rcond: After scaling the columns to unit norm, drop singular values below this fraction
                of the largest.
            fit_intercept: Whether to centre the columns.
            max_full_ridge_features: A ridge penalty gives the matrix a row for every feature. With
                more features than this, and under half as many rows, it is applied only in the
                data's row space instead. That is where the unconstrained ridge weights lie.

        Returns:
            A problem for each column of ``y``. Those with equal ``alpha`` share one matrix.

        Raises:
            ValueError: If the data or a parameter is invalid.
            TooLargeError: If the rank could be above 8,192.
        """
        check_alpha(alpha)
        check_range("rcond", rcond, 0, 1)
        check_flag("fit_intercept", fit_intercept)
        data = reduce_data(X, y, sample_weight)
        alphas = broadcast_alpha(alpha, data.targets, data.target_labels)
        problems = {
            penalty: cls._from_reduction(
                data, penalty, rcond, fit_intercept, max_full_ridge_features
            )
            for penalty in set(alphas)
        }
        return [problems[penalty][column] for column, penalty in enumerate(alphas)]

    @classmethod
    def _from_reduction(
        cls,
        data: Reduction,
        alpha: float,
        rcond: float | None,
        fit_intercept: bool,
        max_full_ridge_features: float,
    ) -> list[Problem]:
        """Build each target's linear system from the means and the triangular factor in ``data``.

        All of them have the ridge penalty ``alpha``, so they share one matrix.
        """
        features = data.features
        factor = data.factor.copy() if fit_intercept else data.uncentred_factor
        max_rank = min(data.rows - bool(fit_intercept), features)

        rounding = estimate_rounding(data, compute_norm(factor[:, :features]))
        factor[:, :features][:, rounding.is_constant] = 0.0
        scale = _compute_column_scales(factor)
        row_space_projection = None
        if alpha:
            is_wide = features > max(max_full_ridge_features, 2 * max_rank)
            is_weak = np.sqrt(alpha) < _WEAK_RIDGE_RATIO * scale[:features].max()
            if (is_wide or is_weak) and not rcond:
                factor, row_space_projection = _remove_null_space(factor, scale, rounding, max_rank)
            ridge_rows = _build_ridge_rows(data, alpha, row_space_projection if is_wide else None)
            factor = np.vstack([factor, ridge_rows])
            max_rank = len(ridge_rows)
            scale[:features] = _compute_column_scales(factor[:, :features])
        factor = np.asarray(np.linalg.qr(factor / scale, mode="r"))[:features]

        basis, minimum_norm_projection = find_independent_rows(
            factor[:, :features], scale[:features], rounding, max_rank
        )
        if basis is not None:
            factor = basis.T @ factor
        singular_projection = None
        if rcond or len(factor) < features:
            factor, singular_projection = _truncate_svd(factor, features, rcond or 0.0)

        matrix = np.ascontiguousarray(factor[:, :features])
        mean = data.mean if fit_intercept else np.zeros_like(scale)
        return [
            cls(
                matrix=matrix,
                target=factor[:, features + column].copy(),
                mean=np.append(mean[:features], mean[features + column]),
                scale=np.append(scale[:features], scale[features + column]),
                kept=singular_projection,
                shortest=minimum_norm_projection,
                spanned=row_space_projection,
                truncated=bool(rcond),
                data=data,
                column=column,
                alpha=alpha,
            )
            for column in range(data.targets)
        ]

    @property
    def rank(self) -> int:
        return len(self.matrix)

    @property
    def features(self) -> int:
        return self.matrix.shape[1]

    def project(self, weights: np.ndarray) -> np.ndarray:
        """Return the minimum-norm weights that give the same training predictions as ``weights``.

        Both have shape (features,), and apply to features and a target that were divided by their
        column norms, ``self.scale``. Of all equivalent weights, the pseudo-inverse selects these.
        """
        return project_weights(self.shortest, project_weights(self.kept, weights))

    def error(self, weights: np.ndarray) -> float:
        """Return the relative residual norm ``|target - matrix @ weights| / |target|``.

        ``weights`` applies to features and a target that were divided by their column norms. The
        result is the relative distance of the training predictions from those of exact least
        squares.
        """
        residual_norm = np.linalg.norm(self.target - self.matrix @ weights)
        return float(residual_norm / (np.linalg.norm(self.target) or 1.0))

    def distance(self, coef: np.ndarray, intercept: float) -> float:
        """Return the relative distance of a model's training predictions from the optimal ones.

        The model is ``X @ coef + intercept`` in the data's original units, and the optimum is the
        exact least-squares fit. Errors in both ``coef`` and ``intercept`` count.
        """
        weights = coef * self.scale[:-1] / self.scale[-1]
        offset = np.sqrt(self.data.weight) * (intercept - self.restore(weights)[1]) / self.scale[-1]
        return float(np.hypot(self.error(weights), offset / (np.linalg.norm(self.target) or 1.0)))

    def rounding_floor(self, weights: np.ndarray) -> float:
        """Estimate the relative residual norm that float64 rounding alone can cause.

        The relative residual norm is ``|target - matrix @ weights| / |target|``, and the rounding
        is that of the product ``self.matrix @ weights``. A smaller residual cannot be resolved.
        """
        magnitude = np.linalg.norm(np.abs(self.matrix) @ np.abs(weights))
        return float(4 * EPSILON * magnitude / (np.linalg.norm(self.target) or 1.0))

    def restore(self, weights: np.ndarray) -> tuple[np.ndarray, float]:
        """Convert ``weights`` to ``(coef, intercept)`` in the data's original units.

        ``weights`` has shape (features,), and applies to features and a target that were centred by
        ``self.mean`` and divided by ``self.scale``.
        """
        coef = project_weights(self.spanned, weights * self.scale[-1] / self.scale[:-1])
        return coef, float(self.mean[-1] - self.mean[:-1] @ coef)

    def scaled_rows(self, X: np.ndarray) -> np.ndarray:
        """Centre and scale ``X``, of shape (rows, features), like the training rows."""
        return (X - self.mean[:-1]) / self.scale[:-1]

    def queries(self, X: np.ndarray) -> np.ndarray:
        """Centre and scale ``X``, of shape (rows, features), and project it for prediction.

        The projection removes the effect of weight components that the training data does not
        determine: the result times any weight vector equals the centred and scaled ``X`` times the
        minimum-norm weights that have the same training predictions.
        """
        return project_rows(self.kept, project_rows(self.shortest, self.scaled_rows(X)))


def group_by_matrix(problems: Iterable[Problem]) -> list[list[Problem]]:
    """Group the linear systems of one data set's targets so that each group shares a matrix.

    Two targets have the same matrix if they have the same ridge penalty, ``alpha``.
    """
    groups: dict[float, list[Problem]] = {}
    for problem in problems:
        groups.setdefault(problem.alpha, []).append(problem)
    return list(groups.values())


def _compute_column_scales(factor: np.ndarray) -> np.ndarray:
    """Return the norm of each column, or 1 for a column of zeros."""
    norms = compute_norm(factor)
    return np.where(norms == 0, 1.0, norms)


def _build_ridge_rows(data: Reduction, alpha: float, row_space: Projection | None) -> np.ndarray:
    """Return the extra rows of ``[X, y]`` whose squared error is the penalty ``alpha * |w|**2``.

    With ``row_space``, an orthogonal projection, there is only a row for each of its dimensions.
    """
    if row_space is None:
        check_rank_limit(data.features, data.features)
        return data.ridge_rows(alpha)
    directions = row_space.right / compute_norm(row_space.right.T)[:, None]
    return np.sqrt(alpha) * np.pad(directions, [(0, 0), (0, data.targets)])


def _truncate_svd(factor: np.ndarray, features: int, rcond: float) -> tuple[np.ndarray, Projection]:
    """Truncate the SVD of ``factor[:, :features]`` at ``rcond`` times its largest singular value.

    Returns:
        ``factor``, whose columns are the features and then the targets, in the basis of the
        retained left singular vectors; and the projection onto the retained right ones.
    """
    left, singular_values, right = np.linalg.svd(factor[:, :features], full_matrices=False)
    is_retained = singular_values > rcond * singular_values.max(initial=0.0)
    factor = left[:, is_retained].T @ factor
    # Keep the weight of a constant feature, whose column is zero, at exactly zero.
    right = right[is_retained] * factor[:, :features].any(axis=0)
    return factor, Projection(right.T, right)


def _remove_null_space(
    factor: np.ndarray, scale: np.ndarray, rounding: Rounding, max_rank: int
) -> tuple[np.ndarray, Projection | None]:
    """Prevent a weak ridge penalty from fitting rounding error in the data's null space.

    Exact ridge weights lie in the row space of the data, so this does not change the solution.
    ``factor`` has the same Gram matrix as the data ``[X, y]``, ``scale`` holds its column norms,
    and ``rounding`` bounds the rounding error of each feature column.

    Returns:
        ``factor``, with its target columns projected in place onto the features' numerical column
        space; and the projection of weights, in the data's units, onto the features' row space.
    """
    features = len(rounding.is_constant)
    feature_scale = scale[:features]
    basis, projection = find_independent_rows(
        factor[:, :features] / feature_scale, feature_scale, drop_storage_error(rounding), max_rank
    )
    if basis is not None:
        factor[:, features:] = basis @ (basis.T @ factor[:, features:])
    return factor, rescale_projection(projection, feature_scale)
