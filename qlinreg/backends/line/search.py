"""Beam search for the line of physical qubits on which a Givens circuit has the least damping."""

import heapq
from collections import defaultdict
from collections.abc import Collection, Mapping

import numpy as np

from qlinreg.backends.line.forecast import GateCounts, LineErrorModel

_BEAM_WIDTH = 200

type _Neighbors = Mapping[int, list[tuple[int, int]]]


def find_best_line(
    model: LineErrorModel, counts: GateCounts, excluded: Collection[int] = ()
) -> tuple[int, ...] | None:
    """Find the path of coupled physical qubits on which a circuit has the fewest expected errors.

    Args:
        model: The error rates of the device's qubits and working couplers.
        counts: The gate counts of a circuit whose two-qubit gates act only on adjacent qubits.
        excluded: Physical qubits that the path must not use.

    Returns:
        The physical qubit of each circuit qubit, or None if the beam search finds no such path.
    """
    neighbors = defaultdict(list)
    for (first, second), coupler in model.couplers.items():
        if first not in excluded and second not in excluded:
            neighbors[first].append((second, coupler))
    if counts.qubit_count > len(neighbors):
        return None
    qubit_losses, coupler_losses = (table.sum(axis=2) for table in model.tabulate_errors(counts))
    destinations = [second for _, second in model.couplers]
    step_losses = (coupler_losses + qubit_losses[1:, destinations]).tolist()
    bounds = _bound_remaining_losses(neighbors, step_losses)
    # Each entry has a lower bound on the finished path's loss (its expected number of errors), the
    # loss so far, the path so far, and a bit mask of that path's qubits.
    beam: list[tuple[float, float, tuple[int, ...], int]]
    beam = [(0.0, qubit_losses[0, qubit], (qubit,), 1 << qubit) for qubit in neighbors]
    for losses, remaining in zip(step_losses, bounds, strict=True):
        candidates = []
        for _, loss, path, mask in beam:
            for qubit, coupler in neighbors[path[-1]]:
                if not mask >> qubit & 1 and remaining[coupler] < np.inf:
                    total = loss + losses[coupler]
                    bound = total + remaining[coupler]
                    candidates.append((bound, total, (*path, qubit), mask | 1 << qubit))
        beam = heapq.nsmallest(_BEAM_WIDTH, candidates)
    return beam[0][2] if beam else None


def _bound_remaining_losses(
    neighbors: _Neighbors, step_losses: list[list[float]]
) -> list[dict[int, float]]:
    """Return lower bounds on the cost of completing a path through the device's coupling graph.

    ``step_losses[i][c]`` is the cost of using coupler ``c`` as the path's edge ``i``. Entry
    ``[i][c]`` of the result is the minimum total cost of the edges after it. It is a lower bound
    because the continuation may revisit a qubit, although it never goes straight back along an
    edge.
    """
    successors = {
        coupler: [following for qubit, following in neighbors[second] if qubit != first]
        for first, couplers in neighbors.items()
        for second, coupler in couplers
    }
    bounds = [dict.fromkeys(successors, 0.0)]
    for losses in step_losses[:0:-1]:
        later = bounds[-1]
        bounds.append(
            {
                coupler: min((losses[index] + later[index] for index in following), default=np.inf)
                for coupler, following in successors.items()
            }
        )
    return bounds[::-1]
