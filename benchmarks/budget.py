"""QSVT fits within ``max_device_seconds``, on snapshots of IBM devices."""

import warnings
from itertools import accumulate

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning

from benchmarks.common import compute_error, load_workload, print_table
from qlinreg import QSVTRegressor
from qlinreg.backends import resolve_backend

MAX_DEVICE_SECONDS = 600
TARGET_ERROR = 1e-4
HEADER = [
    "workload",
    "snapshot",
    "tol",
    "seeds",
    "degree",
    "tiles",
    "shots a round",
    "raw error",
    "rounds",
    "final error",
    "seconds used",
    "forecast seconds",
    "seconds to 1e-4",
    "slowest seed",
]


def find_seconds_to_target(fit):
    """Return the device time after which the error is at most ``TARGET_ERROR``, or infinity."""
    seconds = accumulate(record.cost["device_seconds"] for record in fit.history_)
    pairs = zip(seconds, fit.history_, strict=True)
    return next((total for total, record in pairs if record.error <= TARGET_ERROR), np.inf)


def measure_row(workload, snapshot, tol, seed_count):
    X, y = load_workload(workload)
    backend = resolve_backend(snapshot)
    model = QSVTRegressor(backend=backend, max_device_seconds=MAX_DEVICE_SECONDS, tol=tol)
    forecast = model.resources(X, y)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fits = [clone(model).set_params(random_state=seed).fit(X, y) for seed in range(seed_count)]
    seconds_to_target = [find_seconds_to_target(fit) for fit in fits]
    return (
        workload,
        snapshot,
        tol or "none",
        seed_count,
        forecast.degree,
        forecast.tile_count,
        forecast.shots,
        float(np.median([fit.raw_error_ for fit in fits])),
        float(np.median([fit.n_iter_ for fit in fits])),
        float(np.median([compute_error(fit, X, y) for fit in fits])),
        float(np.median([fit.resources().device_seconds for fit in fits]).round()),
        round(forecast.device_seconds),
        float(np.median(seconds_to_target).round()),
        float(np.round(max(seconds_to_target))),
    )


def benchmark_budget(settings):
    """Print the plan for a budget of 600 s, and the medians of its error and device time."""
    runs = settings.select_size(
        [
            ("diabetes", "fake_boston", TARGET_ERROR, 5),
            ("diabetes", "fake_boston", None, 1),
            ("gaussian-16", "fake_boston", TARGET_ERROR, 1),
        ],
        [("iris-2", "fake_manila", TARGET_ERROR, 1)],
    )
    print_table("`max_device_seconds=600`", HEADER, (measure_row(*run) for run in runs))
