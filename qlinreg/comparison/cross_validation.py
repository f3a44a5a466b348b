"""Fit several methods on the same data, folds and seeds."""

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from qlinreg._utils.validation import check_count
from qlinreg.comparison.baselines import add_baselines
from qlinreg.comparison.controls import run_trials_with_controls
from qlinreg.comparison.folds import ComparisonData, Folds
from qlinreg.comparison.methods import get_default_methods, named_methods
from qlinreg.comparison.result import Comparison
from qlinreg.comparison.trial import create_trials, get_seed_parameters
from qlinreg.data import Reduction
from qlinreg.data.arrays import Rows
from qlinreg.data.sources import TrainingRows

type Methods = Sequence[str] | Mapping[str, BaseEstimator] | None


def compare(
    X: TrainingRows,
    y: ArrayLike | None = None,
    *,
    methods: Methods = None,
    cv: Folds = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    repeats: int = 1,
    random_state: int | None = 0,
    n_jobs: int | None = None,
    features: Sequence[str] | None = None,
    target: str | Sequence[str] | None = None,
) -> Comparison:
    """Fit several regression methods on all rows and, with ``cv``, on the same folds.

    An exception in one method is recorded in that method's ``failure`` column, and does not stop
    the other methods.

    Args:
        X: An array, sparse matrix or data frame of shape (rows, features). Without ``cv``, also
            an iterable of chunks or a Dask collection. Text and categorical columns are one-hot
            encoded for every method except pipelines.
        y: The targets, of shape (rows,) or (rows, targets).
        methods: Names from :data:`METHOD_NAMES`, or a mapping from custom names to estimators or
            pipelines. The pseudo-inverse is always included as the reference, with the ``positive``
            and ``bounds`` of the first regressor that has any. A ``BestSubsetRegressor`` adds
            forward selection.
        cv: A number of shuffled folds, or any scikit-learn splitter.
        groups: Group labels of shape (rows,). All rows of a group are in the same fold.
        sample_weight: Weights of shape (rows,), for both the fits and the held-out scores.
        repeats: The number of fits with different seeds, for confidence intervals.
        random_state: The seed for the folds and every unseeded estimator. None draws one.
        n_jobs: The number of parallel fits, as in joblib.
        features: The names of the columns of ``X``, if it has none.
        target: The name or names of the columns of ``y``, if it has none.

    Returns:
        The tables, data frames and fitted models. Held-out predictions come from each fold's
        fitted weights, and cost no device time.

    Raises:
        ValueError: If the data, a method name or an option is invalid.

    Example:
        >>> X, y = [[0], [1], [2], [3], [4], [5]], [1, 3, 5, 7, 9, 11]
        >>> compare(X, y, methods=["annealing"], cv=2).summary.r2.round(6).to_dict()
        {'pseudo-inverse': 1.0, 'annealing': 1.0}
    """
    check_count("repeats", repeats, optional=False)
    check_count("random_state", random_state, minimum=0)
    seed = int(np.random.default_rng().integers(2**31)) if random_state is None else random_state
    custom_estimators = methods.values() if isinstance(methods, Mapping) else ()
    data = ComparisonData.from_inputs(X, y, sample_weight, groups, custom_estimators)
    splits = data.create_splits(cv, groups, seed)
    trials = []
    for name, estimator in add_baselines(_resolve_methods(methods, data)).items():
        repeat_count = repeats if get_seed_parameters(estimator) else 1
        trials += create_trials(name, estimator, repeat_count, splits, seed)
    return Comparison(
        features=_resolve_feature_names(data, features),
        targets=_resolve_target_names(y, target, data.target_count),
        data=data,
        results=run_trials_with_controls(trials, data, n_jobs),
        seed=int(seed),
        cv=_describe_folds(cv, len(splits)),
    )


def _resolve_methods(methods: Methods, data: ComparisonData) -> dict[str, BaseEstimator]:
    if isinstance(methods, Mapping):
        for name, estimator in methods.items():
            if not (hasattr(estimator, "get_params") and hasattr(estimator, "predict")):
                raise ValueError(
                    f"methods[{name!r}] must be a scikit-learn regressor, with get_params and "
                    f"predict, not {type(estimator).__name__}."
                )
        return dict(methods)
    if methods is None:
        methods = get_default_methods(is_streamed=data.y is None)
    names = [methods] if isinstance(methods, str) else methods
    return named_methods(names, features=data.feature_count)


def _resolve_feature_names(data: ComparisonData, features: Sequence[str] | None) -> list[str]:
    """Return ``features``, or else the data's column names, or else x0, x1 and so on."""
    names = _get_column_names(data.X) if features is None else [str(name) for name in features]
    if names is not None and len(names) != data.feature_count:
        raise ValueError(
            f"features has {len(names)} names, but X has {data.feature_count} columns."
        )
    return list(names or (f"x{index}" for index in range(data.feature_count)))


def _get_column_names(X: Rows | Reduction) -> Sequence[str] | None:
    if isinstance(X, Reduction):
        return X.names
    names = list(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None


def _resolve_target_names(
    y: ArrayLike | None, target: str | Sequence[str] | None, target_count: int
) -> list[str]:
    """Return ``target`` as a list, or else the pandas labels of ``y``, or else generated names."""
    if target is None:
        labels = list(getattr(y, "columns", [getattr(y, "name", None)]))
        if None not in labels:
            target = labels
        elif target_count == 1:
            target = "y"
        else:
            target = [f"y{index}" for index in range(target_count)]
    names = [target] if isinstance(target, str) else [str(name) for name in target]
    if len(set(names)) != target_count:
        raise ValueError(
            f"target must have {target_count} distinct name(s), one per column of y, not {names}."
        )
    return names


def _describe_folds(cv: Folds, fold_count: int) -> str | None:
    if cv is None:
        return None
    if hasattr(cv, "split"):
        return f"{fold_count} folds from {cv}"
    return f"{fold_count} folds"
