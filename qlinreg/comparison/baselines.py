"""Choose the classical baselines that solve the same problem as a comparison's methods."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

import qlinreg
from qlinreg.comparison.methods import REFERENCE_METHOD, SUBSET_BASELINE
from qlinreg.estimators.base import LinearRegressor

_SUBSET_PARAMETERS = ("n_nonzero_coefs", "l0_penalty", "alpha", "fit_intercept")


def add_baselines(methods: Mapping[str, BaseEstimator]) -> dict[str, BaseEstimator]:
    """Return ``methods`` with the classical baselines that it lacks.

    The reference, which is first, gets the constraints of the first of this library's regressors
    that has any. Each ``BestSubsetRegressor`` gets forward selection for the same objective.
    """
    regressors = {
        name: model for name, model in methods.items() if isinstance(model, LinearRegressor)
    }
    constraints: dict[str, Any] = next(filter(None, map(get_constraints, regressors.values())), {})
    completed = {REFERENCE_METHOD: qlinreg.PseudoinverseRegressor(**constraints), **methods}
    selectors = {name: model for name, model in regressors.items() if hasattr(model, "l0_penalty")}
    baselines = [model for model in selectors.values() if not hasattr(model, "sampler")]
    for name, selector in selectors.items():
        objective = _get_subset_objective(selector)
        if any(_are_equal(objective, _get_subset_objective(model)) for model in baselines):
            continue
        baselines.append(qlinreg.ForwardSelectionRegressor(**objective))
        is_name_used = SUBSET_BASELINE in completed
        baseline_name = f"{SUBSET_BASELINE} for {name}" if is_name_used else SUBSET_BASELINE
        completed.setdefault(baseline_name, baselines[-1])
    return completed


def get_constraints(estimator: BaseEstimator) -> dict[str, Any]:
    """Return those of the parameters ``positive`` and ``bounds`` that ``estimator`` sets.

    Another library's ``bounds`` may mean something else, so it is ignored.
    """
    constraints: dict[str, Any] = {}
    if getattr(estimator, "positive", False):
        constraints["positive"] = True
    if isinstance(estimator, LinearRegressor) and getattr(estimator, "bounds", None) is not None:
        constraints["bounds"] = estimator.get_params()["bounds"]
    return constraints


def have_same_constraints(first: BaseEstimator, second: BaseEstimator) -> bool:
    """Return whether two estimators set ``positive`` and ``bounds`` to the same values."""
    return _are_equal(get_constraints(first), get_constraints(second))


def _get_subset_objective(selector: BaseEstimator) -> dict[str, Any]:
    return {name: getattr(selector, name) for name in _SUBSET_PARAMETERS}


def _are_equal(first: object, second: object) -> bool:
    """Compare two parameter values, which may be nested dicts, sequences and arrays."""
    if isinstance(first, dict) and isinstance(second, dict):
        return first.keys() == second.keys() and all(
            _are_equal(first[name], second[name]) for name in first
        )
    if isinstance(first, tuple | list) and isinstance(second, tuple | list):
        return len(first) == len(second) and all(map(_are_equal, first, second, strict=True))
    return np.array_equal(np.asarray(first, dtype=object), np.asarray(second, dtype=object))
