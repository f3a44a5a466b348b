"""Simulation time of gate-model fits, and the copies of rho that LMR consumes."""

import numpy as np
from sklearn.linear_model import LinearRegression

from benchmarks.common import (
    WORKLOADS,
    compute_error,
    format_ratio,
    generate_data,
    load_workload,
    print_table,
    time_jobs,
)
from benchmarks.peers import PEERS, qiskit_hhl, run_peer
from qlinreg import QSVTRegressor, SchuldRegressor


def benchmark_simulators(settings):
    """Print the time of qlinreg's fits against that of a baseline on the same data."""
    X, y = load_workload(settings.select_size("diabetes", "iris-2"))
    wide_data = generate_data(*settings.select_size((100_000, 512), (1000, 16)))
    clock_qubits = 3 if settings.smoke else qiskit_hhl.find_min_clock_qubits(X, y - y.mean())
    pairs = {
        "diabetes to 1e-3 on Aer, one round, against HHL": (
            lambda: SchuldRegressor(backend="aer", tol=1e-3, rounds=1).fit(X, y),
            lambda: qiskit_hhl.solve_least_squares(X, y - y.mean(), clock_qubits),
        ),
        "the same with `tol=1e-3` alone": (
            lambda: SchuldRegressor(backend="aer", tol=1e-3).fit(X, y),
            lambda: qiskit_hhl.solve_least_squares(X, y - y.mean(), clock_qubits),
        ),
        "diabetes to 1e-10, spectral against Aer": (
            lambda: SchuldRegressor(backend="spectral", tol=1e-10).fit(X, y),
            lambda: SchuldRegressor(backend="aer", tol=1e-10).fit(X, y),
        ),
        "100,000 x 512, spectral against LinearRegression": (
            lambda: SchuldRegressor(backend="spectral").fit(*wide_data),
            lambda: LinearRegression().fit(*wide_data),
        ),
    }
    timings = {
        name: time_jobs(*jobs, repeats=settings.select_size(7, 1)) for name, jobs in pairs.items()
    }
    if not settings.smoke:
        (nwqlib,) = (peer for peer in PEERS if peer.name == "NWQLib, dense")
        peer = run_peer(nwqlib, X, y - y.mean(), forms=("triangular",))
        (seconds,) = time_jobs(lambda: QSVTRegressor(backend="aer", tol=1e-3, rounds=1).fit(X, y))
        timings[f"diabetes to 1e-3 on Aer, QSVT against NWQLib ({peer.note})"] = (
            seconds,
            peer.seconds,
        )
    rows = (
        (name, seconds, baseline, baseline and format_ratio(baseline, seconds))
        for name, (seconds, baseline) in timings.items()
    )
    print_table("Simulation time", ["job", "ours (s)", "other (s)", "ratio"], rows)


def benchmark_copies(settings):
    """Print the cost of density-matrix exponentiation (LMR): forecast, and then run on Aer."""

    def forecast_cost(name, inversion):
        X, y = load_workload(name)
        options = {"evolution": "lmr", "inversion": inversion, "rounds": 1, "tol": 0.01}
        cost = SchuldRegressor(**options, shots="auto", backend="spectral").resources(X, y)
        sizes = cost.qubits, cost.terms, cost.copies, cost.two_qubit_gates, cost.total_shots
        return f"{name} ({np.linalg.cond(X):.1f})", inversion, *sizes, cost.total_copies

    header = ["workload (condition)", "inversion", "qubits", "terms", "copies", "CX"]
    names = WORKLOADS[: settings.select_size(None, 1)]
    rows = (
        forecast_cost(name, inversion) for name in names for inversion in ("moments", "measured")
    )
    print_table("LMR to 1% in one round", [*header, "total shots", "total copies"], rows)

    def measure_lmr_fit(**options):
        iris = load_workload("iris-2")
        model = SchuldRegressor(evolution="lmr", backend="aer", **options)
        (seconds,) = time_jobs(lambda: model.fit(*iris), repeats=1)
        label = ", ".join(f"{name}={value!r}" for name, value in options.items())
        copies = model.resources().copies
        error = compute_error(model, *iris)
        return f"`{label}`", copies, model.n_iter_, model.raw_error_, error, seconds

    one_round = {"rounds": 1, "tol": 1e-2}
    runs = [one_round | {"inversion": "moments"}, one_round, {"copies": 2000, "tol": 1e-6}]
    runs += settings.select_size([one_round | {"table": "textbook"}], [])
    header = ["options", "copies", "rounds", "raw error", "error", "seconds"]
    print_table("LMR on iris-2, on Aer", header, (measure_lmr_fit(**options) for options in runs))
