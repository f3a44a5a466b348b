"""Load what an estimator's first fit would load, so that no timed fit includes it."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np
from sklearn.base import BaseEstimator, clone

from qlinreg.comparison.folds import ComparisonData
from qlinreg.estimators.base import LinearRegressor

_X = np.array([[1.0, 0.0], [0.0, 1.0], [-1.0, 0.2], [0.1, -1.0]])
_Y = np.array([1.0, 2.0, -1.0, -2.0])
_LOCAL_DEVICE_PREFIXES = ("fake_", "aer", "spectral", "pennylane", "pegasus", "zephyr", "chimera")
_MINIMAL_PARAMETERS: dict[str, object] = {
    "rounds": 1,
    "search_rounds": 1,
    "n_nonzero_coefs": 1,
    "tile_count": 1,
    "num_reads": 2,
    "force": True,
    "random_state": 0,
    "run_dir": False,
}


def warm_up_estimator(estimator: BaseEstimator, data: ComparisonData) -> None:
    """Import the modules and load the device models of this library's regressors in ``estimator``.

    A new regressor of the same class fits four fixed rows, once per process. It runs on the same
    built-in simulator, or else on the default one, so nothing reaches a paid device, a user's
    backend or sampler object, or a run directory. On a simulated chip, a dry run on ``data`` also
    finds the minor embedding, which later fits of the same size share.
    """
    for regressor in (estimator, *estimator.get_params().values()):
        if isinstance(regressor, LinearRegressor):
            regressor_class: type = type(regressor)
            _fit_minimal_problem(regressor_class, _get_local_device_name(regressor))
    is_annealer = isinstance(estimator, LinearRegressor) and hasattr(estimator, "sampler")
    if is_annealer and (chip_name := _get_local_device_name(estimator)):
        dry_run = clone(estimator).set_params(sampler=chip_name, run_dir=False)
        with _ignore_failures():
            dry_run.resources(data.X, data.y, data.sample_weight)


def _get_local_device_name(regressor: LinearRegressor) -> str | None:
    """Return the name of the built-in simulator that ``regressor`` runs on, or None."""
    device = getattr(regressor, "backend", getattr(regressor, "sampler", None))
    # SimulatedDevice and SimulatedChip store the name in these attributes.
    name = getattr(device, "snapshot", getattr(device, "topology", device))
    return name if isinstance(name, str) and name.startswith(_LOCAL_DEVICE_PREFIXES) else None


@cache
def _fit_minimal_problem(regressor_class: type[LinearRegressor], device_name: str | None) -> None:
    if not regressor_class.__module__.startswith("qlinreg."):
        return  # A user's subclass may default to any device.
    regressor = regressor_class()
    parameters = dict(_MINIMAL_PARAMETERS)
    if device_name:
        parameters |= {"backend": device_name, "sampler": device_name}
    names = parameters.keys() & regressor.get_params().keys()
    regressor.set_params(**{name: parameters[name] for name in names})
    with _ignore_failures():
        regressor.fit(_X, _Y)


@contextmanager
def _ignore_failures() -> Iterator[None]:
    """Suppress warnings and exceptions, such as a missing extra, which the timed fit reports."""
    with warnings.catch_warnings(action="ignore"), suppress(Exception):
        yield
