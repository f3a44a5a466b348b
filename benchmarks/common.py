"""Workloads, timing and table printing."""

import os
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from time import perf_counter, sleep

import numpy as np
from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

from qlinreg._utils.formatting import format_number
from qlinreg.data.files import open_dataset

WORKLOADS = ("iris-2", "diabetes-4", "diabetes")
_WINE_COLUMNS = {"wine-2": [0, 9], "wine-6": range(6), "wine-8": range(8), "wine-12": range(12)}
# BLAS and OpenMP threads busy-wait after a job, which would slow down the next one.
_COOLDOWN_SECONDS = 0 if os.environ.get("OMP_NUM_THREADS") == "1" else 0.15
# Repeat a fast job until this much time has passed.
_MIN_MEASUREMENT_SECONDS = 0.05


@dataclass(frozen=True)
class Settings:
    """The command-line options ``--smoke`` and ``--data``."""

    smoke: bool
    data_directory: Path | None

    def select_size(self, full, smoke):
        """Return ``smoke`` in a smoke test, and otherwise ``full``."""
        return smoke if self.smoke else full


def load_workload(name):
    """Return the standardised features and the target of a named data set or a file."""
    if columns := _WINE_COLUMNS.get(name):
        wine = load_wine().data
        return scale(wine[:, columns]), wine[:, 12]
    X, y = (
        generate_data(500, 16, 10, seed=77) if name == "gaussian-16" else open_dataset(name).load()
    )
    return scale(X), y


def generate_data(row_count, feature_count, condition=1.0, seed=0):
    """Return a Gaussian ``X`` with a condition number near ``condition``, and a noisy ``y``."""
    rng = np.random.default_rng(seed)
    rotation = np.linalg.qr(rng.normal(size=(feature_count, feature_count)))[0]
    scales = np.geomspace(1, 1 / condition, feature_count)
    X = (rng.normal(size=(row_count, feature_count)) * scales) @ rotation
    return X, X @ rng.normal(size=feature_count) + 0.1 * rng.normal(size=row_count)


def compute_error(model, X, y):
    """Return the predictions' relative distance from NumPy's, independently of ``model.error_``."""
    centred = scale(X)
    expected = centred @ np.linalg.lstsq(centred, y - y.mean(), rcond=1e-12)[0]
    return float(np.linalg.norm(model.predict(X) - y.mean() - expected) / np.linalg.norm(expected))


def time_jobs(*jobs, repeats=5):
    """Return the median seconds of each callable in ``jobs``, after one warm-up.

    The measurements are interleaved, so that drift in the machine's speed affects all jobs equally.
    """
    durations_by_job = [[] for _ in jobs]
    for _ in range(repeats + 1):
        for job, durations in zip(jobs, durations_by_job, strict=True):
            sleep(_COOLDOWN_SECONDS)
            run_count = 0
            start_time = perf_counter()
            while not run_count or perf_counter() - start_time < _MIN_MEASUREMENT_SECONDS:
                job()
                run_count += 1
            durations.append((perf_counter() - start_time) / run_count)
    return [median(durations[1:]) for durations in durations_by_job]


def format_ratio(numerator, denominator):
    ratio = numerator / denominator
    return f"{ratio:,.0f}x" if ratio >= 100 else f"{ratio:.1f}x"


def print_table(title, header, rows):
    print(f"\n### {title}\n\n| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(format_number(cell, 2) for cell in row)} |", flush=True)
