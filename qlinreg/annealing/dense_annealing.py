"""Simulated annealing of large, dense models, which advances all reads by matrix products."""

from typing import Any

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

from qlinreg.annealing.qubo import get_dense_biases

# Ocean's sampler visits each coupling a few times per read, and this one makes a few NumPy calls
# per variable and sweep. Each such step costs about as much as this many couplings there.
_COUPLINGS_PER_STEP = 500
_SUPPORTED_OPTIONS = frozenset({"num_reads", "num_sweeps", "beta_range", "seed"})
_BLOCK_SIZE = 64


class DenseAnnealingSampler(SimulatedAnnealingSampler):
    """Ocean's simulated annealing, with a faster implementation for a large model.

    Both start from random states, and make Metropolis updates in the order of the variables, on a
    geometric schedule. Any option beyond that schedule selects Ocean's implementation.
    """

    def sample(  # type: ignore[override]
        self, bqm: dimod.BinaryQuadraticModel, **options: Any
    ) -> dimod.SampleSet:
        """Sample ``bqm``, whose variables are 0, 1, 2, ..., with the options of Ocean's sampler."""
        if _is_supported(options):
            step_count = options["num_sweeps"] * bqm.num_variables
            if options["num_reads"] * bqm.num_interactions > _COUPLINGS_PER_STEP * step_count:
                return sample_dense_model(bqm, **options)
        return super().sample(bqm, **options)


def sample_dense_model(
    bqm: dimod.BinaryQuadraticModel,
    *,
    num_reads: int,
    num_sweeps: int,
    beta_range: tuple[float, float],
    seed: int,
) -> dimod.SampleSet:
    """Anneal a binary ``bqm`` over the inverse temperatures ``beta_range``. Return the reads."""
    linear, quadratic = get_dense_biases(bqm)
    fields = (linear / 2 + quadratic.sum(axis=1) / 4).astype(np.float32)
    couplings = quadratic.astype(np.float32) / 4
    rng = np.random.default_rng(seed)
    spins = rng.choice(np.array([-1, 1], dtype=np.float32), (len(fields), num_reads))
    for beta in np.geomspace(*beta_range, num_sweeps).tolist():
        for start in range(0, len(fields), _BLOCK_SIZE):
            _update_block(spins, slice(start, start + _BLOCK_SIZE), fields, couplings, beta, rng)
    bits = (spins.T > 0).astype(float)
    energies = np.vecdot(bits, linear + bits @ quadratic / 2) + bqm.offset
    return dimod.SampleSet.from_samples(bits.astype(np.int8), dimod.BINARY, energies)


def _update_block(
    spins: np.ndarray,
    block: slice,
    fields: np.ndarray,
    couplings: np.ndarray,
    beta: float,
    rng: np.random.Generator,
) -> None:
    """Make one Metropolis update of each variable in ``block``, in order and in place.

    ``spins`` has shape (variables, reads). A spin ``s`` in the local field ``f`` flips if the
    energy change ``-2 s f`` is below an exponential threshold ``t`` of mean ``1 / beta``. Its new
    value is therefore the sign of ``-f - s t / 2``.
    """
    block_spins = spins[block]
    inner_couplings = couplings[block, block]
    thresholds = rng.standard_exponential(block_spins.shape, dtype=np.float32) / beta
    outer_fields = fields[block, None] + couplings[block] @ spins - inner_couplings @ block_spins
    offsets = -outer_fields - block_spins * thresholds / 2
    for spin, row, offset in zip(block_spins, inner_couplings, offsets, strict=True):
        np.copysign(1, offset - row @ block_spins, out=spin)


def _is_supported(options: dict[str, Any]) -> bool:
    """Return whether ``options`` are a plain, valid schedule. Ocean reports any invalid value."""
    if options.keys() != _SUPPORTED_OPTIONS:
        return False
    sweep_count = options["num_sweeps"]
    beta_range = options["beta_range"]
    is_annealed = isinstance(sweep_count, int) and sweep_count > 1
    return is_annealed and np.shape(beta_range) == (2,) and min(beta_range) > 0
