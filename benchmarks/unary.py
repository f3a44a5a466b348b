"""QSVT in the unary and the binary block encoding, on snapshots of IBM's devices."""

import warnings
from dataclasses import dataclass
from functools import cache

import numpy as np
from sklearn.base import clone

from benchmarks.common import load_workload, print_table
from qlinreg import QSVTRegressor, SchuldRegressor
from qlinreg.backends import resolve_backend
from qlinreg.errors import NoSignalWarning

ENCODINGS = ("unary", "binary")
# Each has a workload, a snapshot, the shots of a round and the number of seeds.
RUNS = [
    ("diabetes-4", "fake_kingston", 32_768, 11),
    ("wine-6", "fake_kingston", 32_768, 11),
    ("wine-8", "fake_kingston", 32_768, 5),
    ("wine-12", "fake_kingston", 32_768, 5),
    ("diabetes", "fake_boston", 100_000, 5),
]
_MAX_ROUNDS = 5000
# If a fit is forecast to take longer than this to simulate, only its first round is simulated.
_MAX_SIMULATION_SECONDS = 20


@dataclass(frozen=True)
class FitSummary:
    """The circuit of a QSVT fit, and the medians of its results over the seeds.

    Attributes:
        raw_error: The first round's error, after the correction of the damping.
        forecast_error: The forecast of ``raw_error``.
        searched_error: The first round's error after the line search.
        has_signal: Whether no seed raised a ``NoSignalWarning``.
        is_complete: Whether every round was simulated. If not, ``round_count`` and
            ``device_seconds`` are the planner's forecasts.
    """

    degree: int
    qubits: int
    two_qubit_gates: int
    acceptance: float
    damping: float
    raw_error: float
    forecast_error: float
    searched_error: float
    round_count: int
    device_seconds: int
    has_signal: bool
    is_complete: bool


def measure_fits(X, y, encoding, backend, shots, seed_count, tol):
    """Fit on one tile with a planned degree, once for each seed, and return a ``FitSummary``."""
    model = QSVTRegressor(block_encoding=encoding, backend=backend, shots=shots, tile_count=1)
    model.set_params(tol=tol, max_rounds=_MAX_ROUNDS)
    with warnings.catch_warnings(action="ignore", category=NoSignalWarning):
        forecast = model.resources(X, y)
    is_complete = forecast.simulation_seconds <= _MAX_SIMULATION_SECONDS
    if not is_complete:
        model.set_params(degree=forecast.degree, rounds=1, tol=None)
    with warnings.catch_warnings(record=True, action="always", category=NoSignalWarning) as caught:
        fits = [clone(model).set_params(random_state=seed).fit(X, y) for seed in range(seed_count)]
    first_rounds = [fit.history_[0] for fit in fits]
    totals = [fit.resources() for fit in fits] if is_complete else [forecast]
    return FitSummary(
        degree=forecast.degree,
        qubits=forecast.qubits,
        two_qubit_gates=forecast.two_qubit_gates,
        acceptance=float(np.median([record.cost.get("acceptance", 1) for record in first_rounds])),
        damping=float(np.median([record.cost["damping"] for record in first_rounds])),
        raw_error=float(np.median([fit.raw_error_ for fit in fits])),
        forecast_error=fits[0].error_budget().total,
        searched_error=float(np.median([record.searched_error for record in first_rounds])),
        round_count=int(np.median([total.rounds for total in totals])),
        device_seconds=round(np.median([total.device_seconds for total in totals])),
        has_signal=all(warning.category is not NoSignalWarning for warning in caught),
        is_complete=is_complete,
    )


def run_steepest_descent(X, y):
    """Return the classical control: a fit to 1e-4 whose directions are the gradients."""
    control = SchuldRegressor(table=np.ones_like, backend="spectral", tol=1e-4)
    return control.set_params(max_rounds=_MAX_ROUNDS).fit(X, y)


def format_totals(summary):
    """Return the table cells for the rounds and the device seconds of a ``FitSummary``."""
    totals = summary.round_count, summary.device_seconds
    if summary.is_complete:
        return totals
    return tuple(f"not simulated, forecast {total:,}" for total in totals)


def format_workload(name, X):
    return f"{getattr(name, 'stem', name)} ({np.linalg.cond(X):.1f})"


def benchmark_unary_fits(settings):
    """Print planned unary fits to 1e-4 on one tile, and then compare them with binary fits."""
    tol = settings.select_size(1e-4, 0.3)

    @cache
    def measure_run(encoding, name, snapshot, shots, seed_count):
        X, y = load_workload(name)
        return measure_fits(X, y, encoding, resolve_backend(snapshot), shots, seed_count, tol)

    def measure_unary_row(name, snapshot, shots, seed_count):
        X, y = load_workload(name)
        summary = measure_run("unary", name, snapshot, shots, seed_count)
        round_count, device_seconds = format_totals(summary)
        return (
            format_workload(name, X),
            f"`{snapshot}`, {shots:,}",
            summary.degree,
            summary.two_qubit_gates,
            summary.acceptance,
            summary.raw_error,
            summary.forecast_error,
            summary.searched_error,
            round_count,
            run_steepest_descent(X, y).n_iter_,
            device_seconds,
        )

    def measure_comparison_row(encoding, name, *options):
        summary = measure_run(encoding, name, *options)
        return (
            format_workload(name, load_workload(name)[0]),
            encoding,
            summary.degree,
            summary.qubits,
            summary.two_qubit_gates,
            summary.acceptance,
            summary.damping,
            summary.raw_error if summary.has_signal else f"no signal ({summary.raw_error:.2g})",
            summary.searched_error,
            *format_totals(summary),
        )

    runs = list(RUNS)
    if settings.data_directory:
        runs.append((settings.data_directory / "clean/housing.csv", "fake_boston", 100_000, 5))
    runs = settings.select_size(runs, [("iris-2", "fake_manila", 1000, 1)])
    header = ["workload (condition)", "snapshot, shots a round", "degree", "CZ", "acceptance"]
    header += ["raw error", "forecast", "first round", "rounds to 1e-4", "steepest descent"]
    rows = (measure_unary_row(*run) for run in runs)
    print_table("The unary encoding", [*header, "device seconds"], rows)
    header = ["workload (condition)", "encoding", "degree", "qubits", "CZ after routing"]
    header += ["acceptance", "damping", "raw error", "first round", "rounds to 1e-4"]
    rows = (measure_comparison_row(encoding, *run) for run in runs for encoding in ENCODINGS)
    print_table("Unary against binary", [*header, "device seconds"], rows)
