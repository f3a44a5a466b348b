"""The executions that tiles save on snapshots, and the intervals of their pooled counts."""

from itertools import product
from time import process_time

import numpy as np
from sklearn.base import clone

from benchmarks.common import load_workload, print_table
from qlinreg import PseudoinverseRegressor, QSVTRegressor
from qlinreg.backends import resolve_backend


def benchmark_tiles(settings):
    """Print the tiles' first-round errors, their forecast gains, and their intervals' coverage."""
    backend = resolve_backend(settings.select_size("fake_kingston", "fake_guadalupe"))
    _print_errors(settings, backend)
    _print_gains(settings)
    _print_coverage(settings, backend)


def _print_errors(settings, backend):
    def measure_row(workload, configuration):
        name, factor = workload
        encoding, executions = configuration
        X, y = load_workload(name)
        # The degree is planned for refinement, which this tolerance ends after one round.
        model = QSVTRegressor(backend=backend, block_encoding=encoding, shots=executions, tol=0.5)
        tile_count = model.resources(X, y).tile_count

        def measure_error(**options):
            seeds = range(settings.select_size(20, 1))
            fits = (clone(model).set_params(random_state=seed, **options) for seed in seeds)
            return float(np.median([fit.fit(X, y).raw_error_ for fit in fits]))

        single_error = measure_error(tile_count=1)
        pooled_error = measure_error(shots=executions // factor * tile_count)
        return name, encoding, executions, single_error, tile_count, f"{factor}x", pooled_error

    header = ["workload", "encoding", "executions", "error of one tile", "tiles"]
    header += ["fewer executions", "error of the tiles"]
    configurations = [("unary", 32_768), ("binary", 32_768), ("binary", 2_048)]
    runs = list(product([("iris-2", 10), ("diabetes-4", 6)], configurations))
    rows = (measure_row(*run) for run in settings.select_size(runs, runs[:1]))
    print_table("First-round error with tiles", header, rows)


def _print_gains(settings):
    X, y = load_workload("diabetes")

    def measure_row(snapshot, size):
        feature_count, degree = size
        model = QSVTRegressor(
            backend=resolve_backend(snapshot),
            block_encoding="unary",
            degree=degree,
            rounds=1,
            shots=10**10,
            random_state=0,
        )
        gains = []
        for tile_count in (1, None):
            start_time = process_time()
            cost = (
                model.set_params(tile_count=tile_count)
                .fit(X[:, :feature_count], y)
                .history_[0]
                .cost
            )
            seconds = process_time() - start_time
            gains.append(cost["tile_count"] * cost["damping"] ** 2 / cost["acceptance"])
        return snapshot, feature_count, degree, cost["tile_count"], gains[1] / gains[0], seconds

    runs = list(
        product(["fake_kingston", "fake_boston"], [(2, 3), (4, 5), (6, 9), (10, 9), (10, 19)])
    )
    header = ["snapshot", "features", "degree", "tiles", "gain", "seconds to simulate"]
    rows = (measure_row(*run) for run in settings.select_size(runs, [("fake_guadalupe", (2, 3))]))
    print_table("Gain of unary tiles", header, rows)


def _print_coverage(settings, backend):
    def measure_row(name, encoding, tile_count):
        X, y = load_workload(name)
        rows = X[:: len(X) // settings.select_size(30, 1)]
        expected = PseudoinverseRegressor().fit(X, y).predict(rows)
        model = QSVTRegressor(
            backend=backend, block_encoding=encoding, tile_count=tile_count, shots=200_000, rounds=1
        )
        is_covered = []
        for seed in range(settings.select_size(5, 1)):
            lower, upper = model.set_params(random_state=seed).fit(X, y).estimate(rows).interval()
            is_covered.extend((lower <= expected) & (expected <= upper))
        return name, encoding, model.resources().tile_count, f"{np.mean(is_covered):.0%}"

    runs = list(product(["iris-2", "diabetes-4"], ["binary", "unary"], [None]))
    runs.append(("diabetes-4", "binary", 17))
    rows = (measure_row(*run) for run in settings.select_size(runs, runs[:1]))
    print_table("Coverage with tiles", ["workload", "encoding", "tiles", "coverage"], rows)
