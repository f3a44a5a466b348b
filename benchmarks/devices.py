"""Gate-model and annealing fits on noise models of real devices."""

import numpy as np
from sklearn.base import clone

from benchmarks.common import load_workload, print_table
from qlinreg import QSVTRegressor, SchuldRegressor
from qlinreg.backends import resolve_backend


def format_range(values):
    return f"{min(values)} to {max(values)}"


def benchmark_kingston(settings):
    """Print the gate-model errors and round counts on ``fake_kingston``."""
    backend = resolve_backend("fake_kingston")
    methods = {
        "QSVT, binary": QSVTRegressor(block_encoding="binary", shots=32_768),
        "exact evolution": SchuldRegressor(shots=8192),
        "LMR, moments": SchuldRegressor(evolution="lmr", inversion="moments", shots=32_768),
    }

    def measure_row(name, method, seed_count):
        X, y = load_workload(name)
        model = methods[method].set_params(backend=backend, tile_count=1)
        model.set_params(tol=settings.select_size(1e-4, 0.3))
        fits = [
            clone(model).set_params(random_state=100 + seed).fit(X, y) for seed in range(seed_count)
        ]
        raw_errors = [fit.raw_error_ for fit in fits]
        compiled = (outcomes.compiled for outcomes in fits[0].history_[0].outcomes)
        uncorrected = clone(model).set_params(
            random_state=0, correct_damping=False, rounds=1, tol=None
        )
        control = SchuldRegressor(table=np.ones_like, backend="spectral", tol=1e-4)
        return (
            f"{name} ({np.linalg.cond(X):.1f})",
            method,
            fits[0].given_,
            max(circuit.count_ops()["cz"] for circuit in compiled),
            seed_count,
            float(np.median(raw_errors)),
            max(raw_errors),
            uncorrected.fit(X, y).raw_error_,
            format_range([fit.n_iter_ for fit in fits]),
            control.fit(X, y).n_iter_,
        )

    runs = [(name, method, 20) for method in list(methods)[:2] for name in ("iris-2", "diabetes-4")]
    runs += [
        ("wine-6", "QSVT, binary", 2),
        ("wine-8", "QSVT, binary", 1),
        ("wine-2", "LMR, moments", 5),
    ]
    header = ["workload (condition)", "method", "given", "CZ after routing", "seeds"]
    header += ["raw error, median", "worst", "uncorrected", "rounds to 1e-4", "steepest descent"]
    rows = (
        measure_row(*run) for run in settings.select_size(runs, [("iris-2", "QSVT, binary", 1)])
    )
    print_table("`fake_kingston`", header, rows)
