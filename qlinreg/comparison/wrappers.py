"""Reach the estimator inside scikit-learn's pipelines, searches and target transforms."""

from collections.abc import Iterator
from copy import copy, deepcopy

from sklearn.base import BaseEstimator

from qlinreg._utils.imports import is_from_module


def is_pipeline(model: object) -> bool:
    """Return whether ``model`` is a ``Pipeline``, without the slow import of that class."""
    return is_from_module(model, "sklearn.pipeline") and hasattr(model, "steps")


def get_final_estimator(model: BaseEstimator) -> BaseEstimator:
    """Return the innermost estimator of the fitted ``model``, or ``model`` if it wraps none."""
    return list(_iterate_layers(model))[-1]


def get_final_feature_names(model: BaseEstimator, features: list[str]) -> list[str]:
    """Return the names of the columns that the final estimator of the fitted ``model`` receives.

    ``features`` names the columns of the input of ``model``. If a pipeline's transformers cannot
    name their output, the result is x0, x1 and so on.
    """
    names = features
    try:
        for layer in _iterate_layers(model):
            if is_pipeline(layer) and len(layer) > 1:
                input_names = getattr(layer, "feature_names_in_", names)
                names = list(map(str, layer[:-1].get_feature_names_out(input_names)))
    except AttributeError, ValueError:
        return [f"x{index}" for index in range(get_final_estimator(model).n_features_in_)]
    return names


def copy_fitted_model(model: BaseEstimator) -> BaseEstimator:
    """Copy ``model`` so that assigning to the copy's final estimator leaves ``model`` unchanged.

    The wrappers are copied deeply and the final estimator shallowly. A pipeline's transformers are
    shared with ``model``, since their fitted state may be large or impossible to copy.
    """
    *wrappers, final_estimator = _iterate_layers(model)
    # deepcopy does not copy an object whose id is in its memo, and uses the memo's value instead.
    memo = {
        id(transformer): transformer
        for wrapper in wrappers
        if is_pipeline(wrapper)
        for _, transformer in wrapper.steps[:-1]
    }
    memo[id(final_estimator)] = copy(final_estimator)
    return deepcopy(model, memo)


def _iterate_layers(model: BaseEstimator) -> Iterator[BaseEstimator]:
    """Yield ``model`` and each estimator nested in it, from the outermost to the innermost."""
    while model is not None:
        yield model
        if is_pipeline(model):
            model = model[-1]
        else:
            model = getattr(model, "best_estimator_", getattr(model, "regressor_", None))
