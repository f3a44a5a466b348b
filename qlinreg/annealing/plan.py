"""Choose the size of the QUBOs, their number per call and the reads, to suit the sampler."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from qlinreg.annealing.adapters import CallShape
from qlinreg.annealing.composites import STATE_OPTIONS
from qlinreg.annealing.encoding import compute_min_half_width, create_step_precision
from qlinreg.annealing.qubo import MAX_VARIABLES
from qlinreg.annealing.solvers import Schedule, SolverAdapter

MAX_BITS_PER_WEIGHT = 16

# A QPU call costs about 15 ms of programming, and a read about 0.2 ms for any number of qubits. The
# least QPU time therefore comes from few calls, each of which fills the chip with small cliques.
_MAX_PLANNED_TILES = 16
# The largest QUBO for each number of bits, as a fraction of the chip's largest clique. Past it,
# the extra tiles and the shorter chains of a smaller QUBO are worth more than the last bit.
_MAX_CLIQUE_FRACTIONS = {3: 0.25, 2: 0.56}
_BLOCK_CLIQUE_FRACTION = 0.56
_CHIP_SAMPLES_PER_CALL = 320
_CHIP_READS_RANGE = (20, 128)

_DEFAULT_BITS_PER_WEIGHT = 2
_MIN_READS = 32


@dataclass(frozen=True, kw_only=True)
class SamplingRequest:
    """The user's parameters that constrain the sampler calls. None leaves one to the planner.

    Attributes:
        bits_per_weight: The number of bits that encode each weight.
        tile_count: The number of QUBOs that each call samples side by side.
        num_reads: The number of reads per call.
        options: The estimator's ``sample_kwargs``.
    """

    bits_per_weight: int | None
    tile_count: int | None
    num_reads: int | None
    options: Mapping[str, Any]

    @property
    def has_initial_state(self) -> bool:
        """Whether ``options`` has a value for each variable, which fixes the model's size."""
        return not STATE_OPTIONS.isdisjoint(self.options)

    def check_no_initial_state(self, method: str) -> None:
        """Raise ValueError if there is an initial state, as ``method`` varies the QUBO's size."""
        if self.has_initial_state:
            raise ValueError(
                f"sample_kwargs has {' and '.join(STATE_OPTIONS & self.options.keys())}, which "
                f"cannot be combined with {method}, because its QUBOs change in size during a fit."
            )


@dataclass(frozen=True, kw_only=True)
class SamplingPlan:
    """The parameters of the sampler calls of one fit.

    Attributes:
        shape: The variables of the largest QUBO, the QUBOs per call and the reads per call.
        bits_per_weight: The number of bits that encode each unknown.
        schedule: The temperatures, if the sampler is simulated annealing.
    """

    shape: CallShape
    bits_per_weight: int
    schedule: Schedule

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Create a plan from the result of :meth:`to_json`."""
        return cls(
            shape=CallShape(data["variable_count"], data["tile_count"], data["num_reads"]),
            bits_per_weight=data["bits_per_weight"],
            schedule=Schedule(data["sweep_count"], tuple(data["beta_range"])),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the fields to store as JSON. Existing files use these keys: never rename them."""
        return {
            "variable_count": self.shape.variable_count,
            "tile_count": self.shape.tile_count,
            "num_reads": self.shape.num_reads,
            "bits_per_weight": self.bits_per_weight,
            "sweep_count": self.schedule.sweep_count,
            "beta_range": list(self.schedule.beta_range),
        }


def plan_refinement(request: SamplingRequest, solver: SolverAdapter, rank: int) -> SamplingPlan:
    """Plan the calls of iterative refinement for ``rank`` independent features.

    On a chip that qlinreg embeds, the plan minimises the QPU time. Any other sampler gets one QUBO
    of two bits per weight, which minimises the CPU time of simulated annealing. This may connect to
    the solver's service.
    """
    if solver.needs_embedding and not request.has_initial_state:
        bits_per_weight, shape = _plan_chip_calls(request, solver, rank)
    else:
        bits_per_weight, shape = _plan_single_qubo_calls(request, solver, rank)
    # Anneal until the least significant bit is frozen. Energies are in units of the grid's
    # half-width squared, so a wider grid needs a lower temperature.
    width_ratio = compute_min_half_width(bits_per_weight) / compute_min_half_width(1)
    min_bit_value = float(create_step_precision(bits_per_weight)[0])
    final_beta = round(6 * (width_ratio / min_bit_value) ** 2, 1)
    initial_beta = round(min(2.5 * width_ratio, final_beta / 5), 1)
    schedule = Schedule(3 * max(bits_per_weight, 2), (initial_beta, final_beta))
    return SamplingPlan(shape=shape, bits_per_weight=bits_per_weight, schedule=schedule)


def create_legacy_plan(request: SamplingRequest, rank: int) -> SamplingPlan:
    """Return the plan with which qlinreg 0.1.0 and 0.2.0 refined ``rank`` independent features."""
    return SamplingPlan(
        shape=CallShape(2 * rank, 1, request.num_reads or 32),
        bits_per_weight=2,
        schedule=Schedule(20, (4.0, 50.0)),
    )


def _plan_chip_calls(
    request: SamplingRequest, solver: SolverAdapter, rank: int
) -> tuple[int, CallShape]:
    """Return the bits per weight and the call size that need the least QPU time."""
    assert solver.clique_packer is not None
    max_clique_size = solver.clique_packer.max_clique_size
    bits_per_weight = request.bits_per_weight or max(
        (
            bit_count
            for bit_count, fraction in _MAX_CLIQUE_FRACTIONS.items()
            if bit_count * rank <= fraction * max_clique_size
        ),
        default=1,
    )
    block_size = rank
    if bits_per_weight * rank > max_clique_size:
        fraction = 1.0 if request.tile_count == 1 else _BLOCK_CLIQUE_FRACTION
        block_size = max(int(fraction * max_clique_size) // bits_per_weight, 1)
        if request.tile_count != 1:
            block_size = rank // math.ceil(rank / block_size)
    variable_count = bits_per_weight * block_size
    tile_count = request.tile_count or solver.count_tiles(variable_count, _MAX_PLANNED_TILES)
    min_reads, max_reads = _CHIP_READS_RANGE
    planned_reads = max(1.5 * block_size, _CHIP_SAMPLES_PER_CALL / max(tile_count, 5), min_reads)
    num_reads = request.num_reads or min(math.ceil(planned_reads), max_reads)
    return bits_per_weight, CallShape(variable_count, tile_count, num_reads)


def _plan_single_qubo_calls(
    request: SamplingRequest, solver: SolverAdapter, rank: int
) -> tuple[int, CallShape]:
    """Return the bits per weight and the call size for a sampler that takes any dense QUBO."""
    bits_per_weight = request.bits_per_weight or _DEFAULT_BITS_PER_WEIGHT
    tile_count = request.tile_count or 1
    max_variables = MAX_VARIABLES // tile_count
    if solver.clique_packer is not None:
        max_variables = min(max_variables, solver.clique_packer.max_clique_size)
    block_size = min(rank, max(max_variables // bits_per_weight, 1))
    # The principal axes are learned from reads in proportion to the dimension. A call with more
    # bits costs more, so it gets more reads. Past some hundreds, more calls are the cheaper way.
    reads_per_bit = min(0.3 * block_size, 30 + 0.12 * block_size)
    planned_reads = min(bits_per_weight * reads_per_bit, 1.5 * block_size)
    num_reads = request.num_reads or max(_MIN_READS, math.ceil(planned_reads))
    return bits_per_weight, CallShape(bits_per_weight * block_size, tile_count, num_reads)
