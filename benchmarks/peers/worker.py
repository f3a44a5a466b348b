"""Search for one peer's smallest circuit, in a separate process.

The result file is rewritten before each attempt, to record the stage of a crash or timeout.
"""

import json
import sys
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from time import perf_counter

import numpy as np

from .problem import Candidate, LinearSystem
from .runner import PeerResult

SYSTEM_BUILDERS = {
    "normal": LinearSystem.from_normal_equations,
    "triangular": LinearSystem.from_triangular_factor,
}


def search_candidates(
    system: LinearSystem, candidates: Iterable[Candidate], tol: float
) -> Iterator[PeerResult]:
    """Yield a progress note before each candidate runs, and then the final result."""
    for label, run in candidates:
        yield PeerResult(f"at {label}")
        start_time = perf_counter()
        amplitudes, count_resources = run()
        seconds = perf_counter() - start_time
        error = system.compute_error(system.decode_weights(amplitudes))
        if error <= tol:
            yield PeerResult(
                label, *count_resources(), system.estimate_shots(amplitudes), error, seconds
            )
            return
    yield PeerResult("no circuit size reaches the tolerance")


def main(generator_name: str, form: str, tol: str, data_file: str, result_file: str) -> None:
    with np.load(data_file) as data:
        system = SYSTEM_BUILDERS[form](data["X"], data["y"])
    candidates = resolve_name(f"{__package__}.{generator_name}")(system, float(tol))
    temporary_file = Path(result_file).with_suffix(".partial")
    for result in search_candidates(system, candidates, float(tol)):
        temporary_file.write_text(json.dumps(asdict(result)))
        temporary_file.replace(result_file)


if __name__ == "__main__":
    main(*sys.argv[1:])
