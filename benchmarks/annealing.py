"""Sampler calls to reach 1e-10, against Date and Potok's method, a shrinking grid and controls."""

from unittest.mock import patch

import numpy as np
from dwave.samplers import RandomSampler, SimulatedAnnealingSampler, SteepestDescentSolver
from sklearn.datasets import load_breast_cancer, load_diabetes, load_digits
from sklearn.preprocessing import PolynomialFeatures

from benchmarks.common import (
    compute_error,
    format_ratio,
    generate_data,
    load_workload,
    print_table,
    time_jobs,
)
from qlinreg import AnnealingRegressor, SchuldRegressor, decode_weights, regression_bqm
from qlinreg.annealing.fitting import RefinementTask
from qlinreg.comparison import named_methods
from qlinreg.data import Problem

TOL = 1e-10
ROUNDS = 100


def use_legacy_step():
    """Return a context in which fits take the step of 0.2.0: two bits on one unrotated grid."""
    return patch.object(RefinementTask, "_is_legacy_run", True)


def fit_to_tolerance(X, y, **options):
    """Fit an annealing regressor until ``TOL``, or for ``ROUNDS`` calls."""
    return AnnealingRegressor(**{"tol": TOL, "rounds": ROUNDS, "random_state": 0} | options).fit(
        X, y
    )


def format_outcome(calls, error, tol=TOL):
    return str(calls) if error <= tol else f"stops at {error:.0e}"


def format_calls(models):
    """Format the range of the fitted ``models``' calls, or the largest error if one missed."""
    counts = sorted({model.n_iter_ for model in models})
    calls = f"{counts[0]} to {counts[-1]}" if len(counts) > 1 else counts[0]
    return format_outcome(calls, max(model.error_ for model in models), models[0].tol)


def run_shrinking_grid(X, y):
    """Return the call count and the error of a grid search without a learned basis.

    Each call centres the grid on the lowest-energy read, or halves its step if none improves.
    """
    problem = Problem.from_data(X, y)
    weights = np.zeros(problem.features)
    step = 1.0
    precision = [-1, 1]
    for call_count in range(1, ROUNDS + 1):
        residual = (problem.target - problem.matrix @ weights) / step
        bqm = regression_bqm(problem.matrix, residual, precision, fit_intercept=False)
        reads = SimulatedAnnealingSampler().sample(
            bqm, num_reads=32, num_sweeps=50, seed=call_count
        )
        if reads.first.energy < residual @ residual * (1 - 1e-9):
            weights += step * decode_weights(reads.truncate(1), precision)[0]
        else:
            step /= 2
        if problem.error(weights) <= TOL:
            break
    return call_count, problem.error(weights)


def benchmark_sampler_calls(settings):
    """Print the number of sampler calls that each method needs to reach ``TOL``."""
    unscaled, target = load_diabetes(return_X_y=True, scaled=False)
    datasets = {
        "diabetes": load_workload("diabetes"),
        "breast cancer": load_breast_cancer(return_X_y=True),
        "digits": load_digits(return_X_y=True),
        "diabetes, quadratic": (
            PolynomialFeatures(2, include_bias=False).fit_transform(unscaled),
            target,
        ),
        "condition 1": generate_data(1000, 100, seed=11),
        "condition 100": generate_data(1000, 100, 100, seed=12),
        "condition 10,000": generate_data(1000, 100, 1e4, seed=13),
    }

    def measure_row(name, X, y):
        def fit_seeds(seed_count, **options):
            seeds = range(settings.select_size(seed_count, 1))
            return [fit_to_tolerance(X, y, random_state=seed, **options) for seed in seeds]

        models = fit_seeds(5)
        with use_legacy_step():
            legacy_models = fit_seeds(5)
        controls = [
            fit_to_tolerance(X, y, sampler=SteepestDescentSolver()),
            fit_to_tolerance(X, y, sampler=SteepestDescentSolver(), bits_per_weight=8),
            fit_to_tolerance(X, y, sampler=RandomSampler()),
            SchuldRegressor(table=np.ones_like, backend="spectral", rounds=ROUNDS, tol=TOL).fit(
                X, y
            ),
        ]
        single_qubo = named_methods(["annealing-paper"], features=X.shape[1])["annealing-paper"]
        single_qubo.set_params(random_state=0).fit(X, y)
        return (
            name,
            X.shape[1],
            format_calls(models),
            format_calls(fit_seeds(3, bits_per_weight=8)),
            float(np.median([model.raw_error_ for model in models])),
            format_calls(legacy_models),
            format_outcome(1, compute_error(single_qubo, X, y)),
            format_outcome(*run_shrinking_grid(X, y)),
            *(format_calls([model]) for model in controls),
        )

    header = ["data", "features", "2 bits", "8 bits", "raw error", "unrotated grid", "single QUBO"]
    header += ["shrinking grid", "greedy, 2 bits", "greedy, 8 bits", "random", "steepest descent"]
    selected = list(datasets.items())[: settings.select_size(None, 1)]
    print_table(
        "Calls to reach 1e-10", header, (measure_row(name, *data) for name, data in selected)
    )

    def measure_time(name, X, y):
        def fit():
            return AnnealingRegressor(random_state=0).fit(X, y)

        def fit_legacy():
            with use_legacy_step():
                return fit()

        seconds, legacy_seconds = time_jobs(fit, fit_legacy, repeats=settings.select_size(3, 1))
        ratio = format_ratio(seconds, legacy_seconds)
        return name, fit().n_iter_, fit_legacy().n_iter_, seconds, legacy_seconds, ratio

    header = ["data", "calls", "unrotated calls", "seconds", "unrotated seconds", "time ratio"]
    print_table("Default fits", header, (measure_time(name, *data) for name, data in selected))
