"""Sampler calls until bounded weights are within 1e-8 of SciPy's."""

import numpy as np
from dwave.samplers import RandomSampler, SteepestDescentSolver
from scipy.optimize import lsq_linear, nnls
from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

from benchmarks.annealing import fit_to_tolerance
from benchmarks.common import load_workload, print_table

WEIGHT_TOL = 1e-8


def benchmark_bounds(settings):
    """Print the calls that the annealer and its controls need, for two kinds of bounds."""
    X, y = load_breast_cancer(return_X_y=True)
    datasets = {name: load_workload(name) for name in ("diabetes", "wine-12")}
    datasets["breast cancer"] = scale(X), 1 - y
    if settings.data_directory:
        for path in sorted(settings.data_directory.glob("clean/*.csv")):
            datasets[path.stem] = load_workload(str(path))

    def measure_row(name, kind):
        X, y = datasets[name]
        y = scale(y)
        if kind == "positive":
            bounds = (0, np.inf)
            expected = nnls(X, y)[0]
        else:
            limit = np.median(np.abs(np.linalg.lstsq(X, y)[0]))
            bounds = (-limit, limit)
            expected = lsq_linear(X, y, bounds, method="bvls", tol=1e-15, max_iter=1000).x

        def measure_distances(**options):
            model = fit_to_tolerance(X, y, bounds=bounds, tol=1e-12, **options)
            return np.array([np.abs(record.coef - expected).max() for record in model.history_])

        def format_calls(*runs):
            if (distance := max(distances[-1] for distances in runs)) > WEIGHT_TOL:
                return f"stops at {distance:.0e}"
            counts = sorted({int(np.argmax(distances <= WEIGHT_TOL)) + 1 for distances in runs})
            return f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]

        seeds = range(settings.select_size(5, 1))
        runs = {
            bits: [measure_distances(bits_per_weight=bits, random_state=seed) for seed in seeds]
            for bits in (8, 2)
        }
        return (
            name,
            kind,
            f"{np.isclose(expected[:, None], bounds).any(axis=1).sum()} of {len(expected)}",
            float(max(distances[-1] for distances in runs[8])),
            format_calls(*runs[8]),
            format_calls(*runs[2]),
            format_calls(measure_distances(bits_per_weight=8, sampler=SteepestDescentSolver())),
            format_calls(measure_distances(bits_per_weight=8, sampler=RandomSampler())),
        )

    header = ["data", "bounds", "weights at a bound", "final distance", "calls, 8 bits"]
    header += ["calls, 2 bits", "greedy, 8 bits", "random, 8 bits"]
    cases = [(name, kind) for name in datasets for kind in ("positive", "box")]
    selected = cases[: settings.select_size(None, 1)]
    print_table("Bounded weights", header, (measure_row(*case) for case in selected))
