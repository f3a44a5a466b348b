"""Run time of every public feature, from Python and the command line, at four data sizes."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import qlinreg
from benchmarks.common import generate_data, print_table, time_jobs
from qlinreg import (
    AnnealingRegressor,
    BestSubsetRegressor,
    ForwardSelectionRegressor,
    PseudoinverseRegressor,
    QSVTRegressor,
    QuantumEnsembleClassifier,
    SchuldClassifier,
    SchuldRegressor,
)
from qlinreg.circuits import build_solution_circuit, count_t_gates, lower
from qlinreg.comparison import export_comparison

SIZES = [(200, 3), (20_000, 20), (200_000, 60), (2_000_000, 6)]


def build_python_jobs(X, y, directory):
    """Return a callable for each Python feature, keyed by its label in the table."""
    model = SchuldRegressor().fit(X, y)
    qsvt_circuit = QSVTRegressor(backend="spectral").fit(X, y).circuit(X[0])
    subset_size = X.shape[1] // 3
    labels = y > 0
    new_rows = X[: len(X) // 100]
    comparison = qlinreg.compare(X, y, methods=["gate", "annealing"])
    return {
        "`QSVTRegressor().fit`": lambda: QSVTRegressor().fit(X, y),
        "... four targets": lambda: QSVTRegressor().fit(X, np.column_stack([y, *X.T[:3] ** 2])),
        "`SchuldRegressor().fit`": lambda: SchuldRegressor().fit(X, y),
        '... `evolution="lmr"`': lambda: SchuldRegressor(evolution="lmr").fit(X, y),
        '... with `inversion="moments"`': lambda: SchuldRegressor(
            evolution="lmr", inversion="moments"
        ).fit(X, y),
        '... `evolution="walk"`': lambda: SchuldRegressor(evolution="walk").fit(X, y),
        '... `shots="auto"`': lambda: SchuldRegressor(shots="auto").fit(X, y),
        "`SchuldRegressor.textbook().fit`": lambda: SchuldRegressor.textbook().fit(X, y),
        "`estimate`, 1% of the rows": lambda: model.estimate(new_rows, shots=10_000),
        "... and its `interval`": lambda: model.estimate(new_rows, shots=10_000).interval(),
        "`circuit` and `lower`": lambda: lower(model.circuit(X[0])),
        "`resources`, 10^12 copies": lambda: SchuldRegressor(
            evolution="lmr", copies=10**12
        ).resources(X, y),
        "`spectrum` and `reweigh`": lambda: (model.spectrum(), model.reweigh(np.sqrt)),
        "`AnnealingRegressor().fit`": lambda: AnnealingRegressor().fit(X, y),
        "... `bits_per_weight=8`": lambda: AnnealingRegressor(bits_per_weight=8).fit(X, y),
        "... `positive=True`": lambda: AnnealingRegressor(positive=True).fit(X, y),
        '... `sampler="pegasus", rounds=1`': lambda: AnnealingRegressor(
            sampler="pegasus", rounds=1
        ).fit(X, y),
        "`PseudoinverseRegressor(positive=True).fit`": lambda: PseudoinverseRegressor(
            positive=True
        ).fit(X, y),
        "`BestSubsetRegressor`, a third of the features": lambda: BestSubsetRegressor(
            n_nonzero_coefs=subset_size
        ).fit(X, y),
        "... with `l0_penalty=1`": lambda: BestSubsetRegressor(l0_penalty=1).fit(X, y),
        "`ForwardSelectionRegressor`, a third": lambda: ForwardSelectionRegressor(
            n_nonzero_coefs=subset_size
        ).fit(X, y),
        "`solve_linear_system`": lambda: qlinreg.solve_linear_system(X, y),
        "`build_solution_circuit`": lambda: build_solution_circuit(X, y),
        "`count_t_gates` of a prediction": lambda: count_t_gates(qsvt_circuit, tol=1e-3),
        "`estimate_logical_resources`": lambda: qlinreg.estimate_logical_resources(
            feature_count=X.shape[1], condition_number=10, tol=1e-3, method="qsvt"
        ),
        "`regression_bqm`": lambda: qlinreg.regression_bqm(X, y, [-1, 0.25, 0.5]),
        "`SchuldClassifier().fit`": lambda: SchuldClassifier().fit(X, labels),
        "ensemble on 3 features, 1% of the rows": lambda: (
            QuantumEnsembleClassifier().fit(X[:, :3], labels).predict(new_rows[:, :3])
        ),
        "`compare`": lambda: qlinreg.compare(X, y),
        "`sweep`, 4 clocks": lambda: qlinreg.sweep(X, y, "clock_qubits", range(4, 8)),
        "`report`": lambda: comparison.report(directory / "report.html"),
        "`export_comparison`": lambda: export_comparison(comparison, directory / "export"),
    }


def build_large_jobs():
    """Return a callable for each job whose cost comes from its features or its outcomes."""
    wide = np.random.default_rng(0).normal(size=(50, 6001))
    X, y = generate_data(3000, 1000, condition=10, seed=5)
    cancer = load_breast_cancer(return_X_y=True)
    model = SchuldRegressor().fit(*cancer)
    return {
        "`QSVTRegressor(alpha=1).fit` on 50 x 6,000": lambda: QSVTRegressor(alpha=1).fit(
            wide[:, 1:], wide[:, 0]
        ),
        "`AnnealingRegressor().fit` on 3,000 x 1,000": lambda: AnnealingRegressor().fit(X, y),
        "`BestSubsetRegressor`, 30 of those features": lambda: BestSubsetRegressor(
            n_nonzero_coefs=30
        ).fit(X, y),
        "`SchuldRegressor.estimate`, 100 rows of breast cancer, 10,000 shots": lambda: (
            model.estimate(cancer[0][:100], shots=10_000)
        ),
    }


COMMANDS = [
    "--help",
    "compare DATA",
    "compare DATA --cv 5 --method gate,annealing",
    "predict DATA DATA",
    "predict DATA DATA --method qsvt",
    "predict DATA NEW --method annealing --positive",
    "predict DATA NEW --method best-subset --subset-size 2",
    "predict DATA NEW --shots 10000",
    "sweep DATA shots 1000,100000 --method qsvt",
    "resources DATA",
    "resources --feature-count 1024 --condition-number 100",
    "circuit DATA",
    "qubo DATA",
]


def measure_seconds(job):
    """Return the seconds that ``job`` takes. Warm it up only if it takes at most one second."""
    start_time = perf_counter()
    job()
    first_duration = perf_counter() - start_time
    return first_duration if first_duration > 1 else time_jobs(job, repeats=1)[0]


def benchmark_interfaces(settings):
    """Print the run time of each Python feature and command, with one column per data size."""
    sizes = settings.select_size(SIZES, SIZES[:1])
    columns = []
    for row_count, features in sizes:
        X, y = generate_data(row_count, features, condition=10, seed=row_count)
        with tempfile.TemporaryDirectory() as name:
            directory = Path(name)
            frame = pd.DataFrame(X).add_prefix("x").assign(y=y)
            frame.to_csv(directory / "DATA", index=False)
            frame[: row_count // 100].to_csv(directory / "NEW", index=False)
            jobs = list(build_python_jobs(X, y, directory).items())[: settings.select_size(None, 1)]
            for command in COMMANDS[: settings.select_size(None, 1)]:
                arguments = [sys.executable, "-m", "qlinreg", *command.split()]
                run = partial(
                    subprocess.run, arguments, cwd=directory, capture_output=True, check=True
                )
                jobs.append((f"`qlinreg {command}`", run))
            columns.append({})
            for label, job in jobs:
                columns[-1][label] = measure_seconds(job)
                print(row_count, label, f"{columns[-1][label]:.2g}", file=sys.stderr)
    header = ["seconds", *(f"{row_count:,} x {features}" for row_count, features in sizes)]
    rows = ((label, *(column[label] for column in columns)) for label in columns[0])
    print_table("Each feature", header, rows)
    if not settings.smoke:
        rows = ((label, measure_seconds(job)) for label, job in build_large_jobs().items())
        print_table("Many features or outcomes", ["job", "seconds"], rows)
