"""Annealing fits on simulated chips: their calls and QPU time, and the annealing time."""

from time import process_time
from unittest.mock import patch

import numpy as np
from dwave.samplers import RandomSampler, SteepestDescentSolver
from sklearn.datasets import load_breast_cancer

from benchmarks.annealing import TOL, fit_to_tolerance, format_calls, use_legacy_step
from benchmarks.common import generate_data, load_workload, print_table
from qlinreg import AnnealingRegressor
from qlinreg.annealing.plan import SamplingRequest, plan_refinement
from qlinreg.annealing.resolve import resolve_sampler


def compute_median_milliseconds(models):
    return round(1e3 * np.median([model.resources().device_seconds for model in models]))


def fit_controls(X, y, tol):
    """Fit with greedy descent and with random bits, on QUBOs of the sizes planned for Pegasus."""
    request = SamplingRequest(bits_per_weight=None, tile_count=None, num_reads=None, options={})
    plan = plan_refinement(request, resolve_sampler("pegasus"), X.shape[1])
    with patch("qlinreg.annealing.fitting.plan_refinement", return_value=plan):
        samplers = [SteepestDescentSolver(), RandomSampler()]
        return [fit_to_tolerance(X, y, sampler=sampler, tol=tol) for sampler in samplers]


def benchmark_pegasus(settings):
    """Print the calls and the QPU time of fits on a simulated Pegasus chip."""
    runs = [
        ("diabetes", load_workload("diabetes"), TOL, 5),
        ("breast cancer", load_breast_cancer(return_X_y=True), TOL, 3),
        ("200 features, condition 10", generate_data(1000, 200, 10, seed=22), 1e-8, 1),
    ]

    def measure_row(name, data, tol, seed_count):
        def fit_seeds():
            return [
                fit_to_tolerance(*data, sampler="pegasus", tol=tol, random_state=seed)
                for seed in range(seed_count)
            ]

        start_time = process_time()
        models = fit_seeds()
        cpu_seconds = (process_time() - start_time) / seed_count
        legacy_cells = ["does not fit", ""]
        if data[0].shape[1] <= 90:
            with use_legacy_step():
                legacy_models = fit_seeds()
            legacy_cells = [format_calls(legacy_models), compute_median_milliseconds(legacy_models)]
        resources = models[0].resources()
        return (
            name,
            f"{tol:g}",
            seed_count,
            f"{resources.bits_per_weight}, {resources.tile_count}, {resources.reads}",
            resources.physical_qubits,
            resources.longest_chain,
            float(np.median([model.raw_error_ for model in models])),
            format_calls(models),
            compute_median_milliseconds(models),
            cpu_seconds,
            *legacy_cells,
            *(format_calls([model]) for model in fit_controls(*data, tol)),
        )

    header = ["data", "tol", "seeds", "bits, tiles, reads", "qubits", "longest chain", "raw error"]
    header += ["calls", "QPU ms", "CPU seconds", "unrotated calls", "unrotated QPU ms"]
    header += ["greedy calls", "random calls"]
    selected = settings.select_size(runs, [("iris-2", load_workload("iris-2"), 1e-3, 1)])
    print_table("Pegasus with 3% noise", header, (measure_row(*run) for run in selected))


def benchmark_annealing_time(settings):
    """Print the quality of the reads and the cost of a fit, for several lengths of the anneal."""
    X, y = load_workload(settings.select_size("diabetes", "iris-2"))

    def measure_row(label, **options):
        model = fit_to_tolerance(X, y, bits_per_weight=2, tile_count=4, num_reads=50, **options)
        costs = [record.cost for record in model.history_]
        device_seconds = model.resources().device_seconds
        has_timing = device_seconds is not None
        return (
            label,
            float(np.mean([cost["excess_energy"] for cost in costs])),
            float(np.mean([cost["success_probability"] for cost in costs])),
            1e3 * float(np.median([cost["time_to_solution"] for cost in costs]))
            if has_timing
            else "",
            format_calls([model]),
            round(1e3 * device_seconds) if has_timing else "",
        )

    rows = [
        measure_row(f"{time:g}", sampler="pegasus", sample_kwargs={"annealing_time": time})
        for time in settings.select_size([0.5, 2, 20, 200], [0.5])
    ]
    rows.append(measure_row("greedy", sampler=SteepestDescentSolver()))
    rows.append(measure_row("random", sampler=RandomSampler()))
    header = ["annealing time (microseconds)", "excess energy", "success probability"]
    header += ["time to solution (ms)", "calls to 1e-10", "QPU ms"]
    print_table("Annealing time", header, rows)


def benchmark_table_one(settings):
    """Repeat Date and Potok's Table I on simulated chips."""

    def measure_recovery(sampler):
        rng = np.random.default_rng(1)
        hamming_distances = []
        for seed in range(settings.select_size(100, 1)):
            X = rng.uniform(-1, 1, (100, 1))
            y = 0.5 * X[:, 0] + 0.75 + rng.normal(0, 0.22, 100)
            model = AnnealingRegressor(sampler=sampler, precision=[0.25, 0.5], random_state=seed)
            best_read = model.fit(X, y).history_[0].outcomes.first.sample
            hamming_distances.append(
                sum(best_read[bit] != value for bit, value in enumerate([0, 1, 1, 1]))
            )
        failures = [distance for distance in hamming_distances if distance]
        mean_distance = float(np.mean(failures)) if failures else "no misses"
        return sampler, len(hamming_distances) - len(failures), mean_distance

    header = ["lattice", "recovered of 100", "mean Hamming distance of the misses"]
    print_table("Date and Potok's Table I", header, map(measure_recovery, ["pegasus", "chimera"]))
