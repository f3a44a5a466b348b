"""Coverage and width of the confidence intervals for the pseudo-inverse's predictions."""

import numpy as np
from qiskit.circuit.library import RZXGate
from qiskit_aer import AerSimulator
from qiskit_aer.noise import (
    NoiseModel,
    amplitude_damping_error,
    coherent_unitary_error,
    depolarizing_error,
)
from sklearn.base import clone

from benchmarks.common import format_ratio, generate_data, load_workload, print_table
from qlinreg import PseudoinverseRegressor, QSVTRegressor, SchuldRegressor
from qlinreg.backends import resolve_backend


def compute_errors_and_half_widths(estimate, X, y, rows):
    lower, upper = estimate.interval()
    expected = PseudoinverseRegressor().fit(X, y).predict(rows)
    return np.abs(estimate.value - expected), (upper - lower) / 2


def benchmark_ideal_intervals(settings):
    """Print each inversion's interval coverage and relative variance under shot noise alone."""
    X, y = load_workload(settings.select_size("diabetes", "iris-2"))
    repeated_rows = np.tile(X, (settings.select_size(10, 1), 1))
    models = {
        "the measured clock": SchuldRegressor(),
        "the rotation": SchuldRegressor(inversion="rotation"),
        "QSVT": QSVTRegressor(),
    }
    rows = []
    variances = []
    for name, model in models.items():
        model.set_params(backend="spectral", random_state=0).fit(X, y)
        estimate = model.estimate(repeated_rows, shots=100_000)
        errors, half_widths = compute_errors_and_half_widths(estimate, X, y, repeated_rows)
        variances.append(np.mean(estimate.stderr**2))
        coverage = np.mean(errors <= half_widths)
        rows.append((name, f"{coverage:.1%}", format_ratio(variances[-1], variances[0])))
    header = ["inversion", "95% intervals cover", "shots for the same variance"]
    print_table("Error bars on diabetes' own rows, 100,000 shots each", header, rows)


def build_simulator(cx_error, readout_error=None):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(cx_error, "cx")
    if readout_error:
        model.add_all_qubit_readout_error(readout_error)
    return AerSimulator(noise_model=model)


def benchmark_noisy_intervals(settings):
    """Print the interval coverage and width under four noise models."""
    decay = amplitude_damping_error(0.005)
    devices = {
        "1% depolarising": build_simulator(depolarizing_error(0.01, 2)),
        "0.5% decay, lopsided readout": build_simulator(
            decay.tensor(decay), [[0.99, 0.01], [0.03, 0.97]]
        ),
        "a ZX turn of 0.02": build_simulator(coherent_unitary_error(RZXGate(0.02).to_matrix())),
        "`fake_kingston`": "fake_kingston",
    }
    # Pairs of a feature count and a condition number.
    shapes = [(2, 1.5), (2, 4), (3, 2), (4, 2)][: settings.select_size(None, 1)]

    models = {
        "QSVT, binary": QSVTRegressor(block_encoding="binary", tile_count=1),
        "QSVT, unary": QSVTRegressor(block_encoding="unary", tile_count=1),
        "SchuldRegressor": SchuldRegressor(tile_count=1),
    }

    def measure_row(name, method):
        backend = resolve_backend(devices[name])
        coverages = []
        stderr_coverages = []
        widths = []
        for seed, shape in enumerate(shapes, 600):
            X, y = generate_data(200, *shape, seed)
            rows = X[: settings.select_size(25, 2)]
            model = clone(models[method]).set_params(
                backend=backend, rounds=1, shots=settings.select_size(20_000, 1000)
            )
            estimate = model.set_params(random_state=seed, tile_count=1).fit(X, y).estimate(rows)
            errors, half_widths = compute_errors_and_half_widths(estimate, X, y, rows)
            coverages.append(np.mean(errors <= half_widths))
            stderr_coverages.append(np.mean(errors <= 1.96 * estimate.stderr))
            widths.append(float(np.median(half_widths) / np.quantile(errors, 0.95)))
        fractions = np.mean(coverages), min(coverages), np.mean(stderr_coverages)
        percentages = (f"{fraction:.0%}" for fraction in fractions)
        return name, method, *percentages, f"{min(widths):.1f} to {max(widths):.1f}"

    header = [
        "noise",
        "method",
        "95% intervals cover",
        "worst set",
        "1.96 `stderr` covers",
        "width",
    ]
    cases = [(name, method) for name in devices for method in models]
    print_table(
        "Error bars under noise",
        header,
        (measure_row(*case) for case in cases[: settings.select_size(None, 1)]),
    )
