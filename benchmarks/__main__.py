"""Run the benchmarks and print their tables as Markdown."""

import argparse
import os
import platform
import warnings
from importlib.metadata import version
from pathlib import Path

from benchmarks import (
    accuracy,
    annealing,
    best_subset,
    block_encodings,
    bounds,
    budget,
    chips,
    circuits,
    devices,
    error_bars,
    fault_tolerant,
    gates,
    interfaces,
    noisy_block_encodings,
    peer_snapshot,
    scaling,
    state_preparation,
    tiles,
    unary,
    unary_simulator,
)
from benchmarks.common import Settings
from qlinreg.annealing import GridWarning

SECTIONS = {
    "gates": gates.benchmark_gate_counts,
    "simulators": circuits.benchmark_simulators,
    "shots": error_bars.benchmark_ideal_intervals,
    "intervals": error_bars.benchmark_noisy_intervals,
    "copies": circuits.benchmark_copies,
    "tables": scaling.benchmark_table_shapes,
    "streaming": scaling.benchmark_streaming,
    "annealing": annealing.benchmark_sampler_calls,
    "kingston": devices.benchmark_kingston,
    "unary-simulator": unary_simulator.benchmark_unary_simulator,
    "unary": unary.benchmark_unary_fits,
    "peer-snapshot": peer_snapshot.benchmark_peer_snapshot,
    "budget": budget.benchmark_budget,
    "tiles": tiles.benchmark_tiles,
    "pegasus": chips.benchmark_pegasus,
    "annealing-time": chips.benchmark_annealing_time,
    "table-one": chips.benchmark_table_one,
    "bounds": bounds.benchmark_bounds,
    "best-subset": best_subset.benchmark_best_subset,
    "block-encodings": block_encodings.benchmark_block_encodings,
    "noisy-block-encodings": noisy_block_encodings.benchmark_noisy_block_encodings,
    "fault-tolerant": fault_tolerant.benchmark_fault_tolerant,
    "states": state_preparation.benchmark_state_preparation,
    "data": accuracy.benchmark_published_data,
    "classification": accuracy.benchmark_classification,
    "interfaces": interfaces.benchmark_interfaces,
}

parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("sections", nargs="*", help=f"any of {', '.join(SECTIONS)}; by default all")
parser.add_argument("--data", type=Path, help="a directory with clean/, nist/ and best-subset/")
parser.add_argument("--smoke", action="store_true", help="use minimal sizes, as a smoke test")
arguments = parser.parse_args()
if unknown := set(arguments.sections) - set(SECTIONS):
    parser.error(f"unknown sections: {', '.join(sorted(unknown))}")

warnings.simplefilter("ignore", GridWarning)
libraries = ["numpy", "scikit-learn", "qiskit", "qiskit-aer", "dwave-samplers"]
print(f"{os.cpu_count()} cores, Python {platform.python_version()}, ", end="")
print(", ".join(f"{name} {version(name)}" for name in libraries), flush=True)
for name in arguments.sections or SECTIONS:
    SECTIONS[name](Settings(arguments.smoke, arguments.data))
