"""Scaling with the row count: Date and Potok's Tables II and III, and a streamed file."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

import numpy as np
import pyarrow
import pyarrow.parquet
from sklearn.linear_model import LinearRegression

from benchmarks.common import format_ratio, print_table, time_jobs
from qlinreg import AnnealingRegressor, regression_bqm

# Runs a command and reports its peak memory, in KiB on Linux and in bytes on macOS.
_PEAK_MEMORY_SCRIPT = (
    "import resource as r, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss, file=sys.stderr)"
)


def benchmark_table_shapes(settings):
    """Print run times against scikit-learn, at the sizes of Date and Potok's Tables II and III."""

    def measure_row(exponent, weights):
        rng = np.random.default_rng(exponent * weights)
        X = rng.random((2**exponent, weights - 1))
        y = X @ rng.choice([0.25, 0.5, 0.75], weights - 1) + 0.75 + rng.normal(0, 0.1, len(X))
        baseline, bqm_seconds, fit_seconds = time_jobs(
            lambda: LinearRegression().fit(X, y),
            lambda: regression_bqm(X, y, [0.25, 0.5]),
            lambda: AnnealingRegressor().fit(X, y),
            repeats=settings.select_size(9, 1),
        )
        times = (f"{1e3 * seconds:.3g}" for seconds in (baseline, bqm_seconds, fit_seconds))
        return (
            f"2^{exponent}",
            weights,
            *times,
            format_ratio(baseline, bqm_seconds),
            format_ratio(baseline, fit_seconds),
        )

    shapes = [(exponent, 2) for exponent in (9, 12, 15, 18, 21, 24)] + [(24, 3)]
    shapes += [(19, weights) for weights in (2, 4, 8, 16, 32, 33)]
    header = [
        "rows",
        "weights",
        "scikit-learn (ms)",
        "BQM (ms)",
        "whole fit (ms)",
        "BQM",
        "whole fit",
    ]
    rows = (measure_row(*shape) for shape in settings.select_size(shapes, shapes[:1]))
    print_table("Date and Potok's Tables II and III", header, rows)


def benchmark_streaming(settings):
    """Print the time, peak memory and error of ``qlinreg compare`` on a large Parquet file."""
    chunk_count = settings.select_size(50, 2)
    rows_per_chunk = settings.select_size(1_000_000, 1000)
    true_weights = np.arange(1.0, 11)
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "rows.parquet")
        schema = pyarrow.schema([(name, pyarrow.float64()) for name in "abcdefghijy"])
        with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
            for _ in range(chunk_count):
                columns = rng.random((10, rows_per_chunk))
                writer.write_table(pyarrow.table([*columns, true_weights @ columns], schema=schema))
        command = [sys.executable, "-m", "qlinreg", "compare", path, "--json"]
        start_time = perf_counter()
        process = subprocess.run(
            [sys.executable, "-c", _PEAK_MEMORY_SCRIPT, *command], capture_output=True, check=True
        )
        seconds = perf_counter() - start_time
    peak_mib = int(process.stderr.split()[-1]) // (1024**2 if sys.platform == "darwin" else 1024)
    methods = json.loads(process.stdout)["methods"][1:3]
    max_error = max(float(np.abs(method["coef"] / true_weights - 1).max()) for method in methods)
    header = ["rows", "seconds", "peak memory (MiB)", "worst weight's relative error"]
    print_table(
        "`qlinreg compare` on Parquet, 10 features",
        header,
        [(f"{chunk_count * rows_per_chunk:,}", seconds, peak_mib, max_error)],
    )
