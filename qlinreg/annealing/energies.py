"""The quality of a sampler call's reads, measured against the best known energy."""

import math
from collections.abc import Sequence

import numpy as np

from qlinreg.annealing.qubo import Qubo

_DESCENT_START_COUNT = 16
_RELATIVE_ENERGY_TOLERANCE = 1e-9
_TARGET_PROBABILITY = 0.99


def compute_energy_metrics(
    qubos: Sequence[Qubo], bits: Sequence[np.ndarray], counts: np.ndarray, seconds: float
) -> dict[str, float]:
    """Compute the metrics by which annealers are compared, as means over one call's QUBOs.

    A QUBO's best known energy comes from classical steepest descent on its lowest-energy reads. The
    states that the descent reaches are discarded, so they cannot affect a fit's weights.

    Args:
        qubos: The independent QUBOs that the call sampled side by side.
        bits: The reads of each QUBO, of shape (distinct reads, variables).
        counts: The number of occurrences of each read.
        seconds: The sampler's time for one read.

    Returns:
        ``excess_energy``, which is ``(mean energy - best) / (mean energy of random bits - best)``;
        ``success_probability``, the fraction of reads at the best known energy; and
        ``time_to_solution``, the seconds of reads that reach it with a probability of 99%.
    """
    excess_energy, success_probability = np.mean(
        [_compare_with_best_energy(*tile, counts) for tile in zip(qubos, bits, strict=True)], axis=0
    ).tolist()
    return {
        "excess_energy": excess_energy,
        "success_probability": success_probability,
        "time_to_solution": compute_time_to_solution(success_probability, seconds),
    }


def compute_time_to_solution(success_probability: float, read_seconds: float) -> float:
    """Return the time of as many reads as contain a success with a probability of 99%.

    That is at least one read, and infinite if ``success_probability`` is 0.
    """
    if success_probability == 0:
        return math.inf
    if success_probability >= _TARGET_PROBABILITY:
        return read_seconds
    return read_seconds * math.log1p(-_TARGET_PROBABILITY) / math.log1p(-success_probability)


def _compare_with_best_energy(
    qubo: Qubo, bits: np.ndarray, counts: np.ndarray
) -> tuple[float, float]:
    """Return the reads' normalised residual energy, and the fraction at the best known energy."""
    # In Ising form without the offset, uniformly random states have a mean energy of 0.
    matrix = qubo.build_matrix()
    fields = matrix.sum(axis=1) / 2
    couplings = matrix / 2
    np.fill_diagonal(couplings, 0.0)

    def compute_energies(spins: np.ndarray) -> np.ndarray:
        return np.vecdot(spins, fields + spins @ couplings / 2)

    reads = 2.0 * bits - 1
    energies = compute_energies(reads)
    start_states = reads[np.argsort(energies)[:_DESCENT_START_COUNT]]
    best_energy = compute_energies(_run_steepest_descent(start_states, fields, couplings)).min()
    is_best = energies <= best_energy + _RELATIVE_ENERGY_TOLERANCE * abs(best_energy)
    success_probability = counts[is_best].sum() / counts.sum()
    if best_energy >= 0:
        return 0.0, success_probability
    mean_energy = energies @ counts / counts.sum()
    return max(0.0, 1 - mean_energy / best_energy), success_probability


def _run_steepest_descent(
    spins: np.ndarray, fields: np.ndarray, couplings: np.ndarray
) -> np.ndarray:
    """Move each row of ``spins``, in place, to a local minimum of the Ising energy.

    Each iteration flips the one spin that lowers the row's energy the most.
    """
    local_fields = fields + spins @ couplings
    rows = np.arange(len(spins))
    # Limit the iterations, because rounding can make a flip that leaves the energy unchanged appear
    # to lower it.
    for _ in range(2 * len(fields)):
        gains = spins * local_fields
        if gains.max() <= 0:
            break
        flip_indices = gains.argmax(axis=1)
        changes = -2 * spins[rows, flip_indices] * (gains[rows, flip_indices] > 0)
        spins[rows, flip_indices] += changes
        local_fields += changes[:, None] * couplings[flip_indices]
    return spins
