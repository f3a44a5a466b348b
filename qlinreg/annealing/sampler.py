"""Sample a fit's QUBOs through the run's journal, and account for their cost."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from time import perf_counter
from typing import Any

import dimod
import numpy as np

from qlinreg.annealing.adapters import CallShape, SamplerAdapter
from qlinreg.annealing.composites import TRANSFORM_COUNT_OPTION
from qlinreg.annealing.embedding_adapters import create_adapter
from qlinreg.annealing.encoding import extract_bits
from qlinreg.annealing.energies import compute_energy_metrics
from qlinreg.annealing.qubo import Qubo, build_bqm, check_variable_limit
from qlinreg.annealing.requests import SampleRequest
from qlinreg.annealing.solvers import SolverAdapter
from qlinreg.costs import CALL_REPLAY_KEYS, CALL_TIME_KEYS, mark_replayed, merge_costs
from qlinreg.errors import TooLargeError
from qlinreg.runs import Session

_MAX_BITS_PER_CALL = 10**8


@dataclass(frozen=True)
class SampleResult:
    """The reads of independent QUBOs that were sampled side by side, as tiles of one model.

    Attributes:
        qubos: The QUBO of each tile.
        samples: The reads of the whole model.
        bits: For each tile, its reads as Booleans, of shape (distinct reads, variables).
        cost: The metrics by name, such as the numbers of calls and reads, and the times.
        charged_seconds: The device time of the calls, including replayed ones, or None if unknown.
    """

    qubos: Sequence[Qubo]
    samples: dimod.SampleSet
    bits: Sequence[np.ndarray]
    cost: dict[str, float]
    charged_seconds: float | None

    @property
    def build_bqm(self) -> partial[dimod.BinaryQuadraticModel]:
        """A picklable function that builds the model of which ``samples`` are the reads."""
        return partial(build_bqm, self.qubos)


class QuboSampler:
    """Samples dense QUBOs, several of which can share one call.

    It connects to a service only when a call must be submitted or fetched.

    Args:
        solver: The solver that runs the models.
        shape: The size of the largest call. A call may have fewer variables or tiles.
        options: The sampler's keyword arguments.

    Raises:
        TooLargeError: If the calls have too many variables, or too many reads of them.
    """

    def __init__(self, solver: SolverAdapter, shape: CallShape, options: Mapping[str, Any]) -> None:
        variable_count = shape.total_variable_count
        check_variable_limit(variable_count)
        if shape.num_reads * variable_count > _MAX_BITS_PER_CALL:
            raise TooLargeError(
                f"num_reads={shape.num_reads:,} with {variable_count} variables exceeds the limit "
                f"of {_MAX_BITS_PER_CALL:,} sampled bits per call. Lower num_reads."
            )
        self.solver = solver
        self.shape = shape
        self.options = options
        self._adapters: dict[CallShape, SamplerAdapter] = {}

    def get_adapter(self, shape: CallShape | None = None) -> SamplerAdapter:
        """Return the object that embeds models of ``shape``, by default the largest, and submits.

        The first call creates it, which connects to any service, validates the sampler options and
        finds the embedding.
        """
        shape = shape or self.shape
        if shape not in self._adapters:
            self._adapters[shape] = create_adapter(self.solver, shape, self.options)
        return self._adapters[shape]

    def forecast_seconds(self) -> float | None:
        """Return the device time of the largest :meth:`sample`, or None with no timing model."""
        adapter = self.get_adapter()
        if adapter.call_seconds is None:
            return None
        return adapter.calls_per_model * adapter.call_seconds

    def check_qubos(self, qubos: Sequence[Qubo]) -> None:
        """Raise ValueError if the solver would reject the options, or the biases of ``qubos``."""
        self.get_adapter(self._get_shape(qubos)).check_models(map(build_bqm, [qubos]))

    def has_sent(self, qubos: Sequence[Qubo], session: Session) -> bool:
        """Return whether an earlier run may have submitted the next call for these ``qubos``."""
        if session.journal.store is None:
            return False
        request = self._create_request(build_bqm(qubos), self._get_shape(qubos), seed=0)
        return session.journal.has_sent(request)

    def sample(self, qubos: Sequence[Qubo], session: Session) -> SampleResult:
        """Sample ``qubos`` side by side, or load their reads if the same call was made before.

        Args:
            qubos: QUBOs of equal size. The last ones are left out if the chip has lost the space
                for them since the fit was planned.
            session: Provides the seed of each sampler call, and the on-disk cache of results.

        Returns:
            The QUBOs that were sampled, their reads and the cost.
        """
        qubos = qubos[: self._count_tiles(qubos, session)]
        shape = self._get_shape(qubos)
        start_time = perf_counter()
        bqm = build_bqm(qubos)
        build_seconds = perf_counter() - start_time
        # Only spin-reversal transforms need several calls per model. Without them, skip
        # get_adapter(), which may connect to the service even though the reads are cached.
        has_transforms = TRANSFORM_COUNT_OPTION in self.options
        call_count = self.get_adapter(shape).calls_per_model if has_transforms else 1
        calls = [self._run_call(bqm, shape, session) for _ in range(call_count)]

        samples = _merge_samples([samples for samples, _ in calls])
        counts = samples.record.num_occurrences
        bits = np.hsplit(extract_bits(samples), len(qubos))
        # Unlike `cost`, this has the times of replayed calls too.
        original_cost = merge_costs([samples.info["cost"] for samples, _ in calls])
        read_seconds = original_cost.get("annealing_seconds", np.nan) / counts.sum()
        cost = merge_costs([cost for _, cost in calls])
        cost["preprocessing_seconds"] += build_seconds
        cost |= {"variables": shape.variable_count, "tile_count": shape.tile_count}
        cost |= compute_energy_metrics(qubos, bits, counts, float(read_seconds))
        return SampleResult(qubos, samples, bits, cost, original_cost.get("device_seconds"))

    def _get_shape(self, qubos: Sequence[Qubo]) -> CallShape:
        return CallShape(qubos[0].variable_count, len(qubos), self.shape.num_reads)

    def _count_tiles(self, qubos: Sequence[Qubo], session: Session) -> int:
        """Return how many of ``qubos`` the next call has: as many as when it was sent, or as fit.

        A QPU's working graph changes, so a resumed fit may have space for fewer than it planned.
        """
        if len(qubos) == 1:
            return 1
        for count in range(len(qubos), 0, -1):
            if self.has_sent(qubos[:count], session):
                return count
        return self.solver.count_tiles(qubos[0].variable_count, len(qubos))

    def _create_request(
        self, bqm: dimod.BinaryQuadraticModel, shape: CallShape, seed: int
    ) -> SampleRequest:
        return SampleRequest(
            solver=self.solver,
            get_adapter=partial(self.get_adapter, shape),
            bqm=bqm,
            num_reads=shape.num_reads,
            options=self.options,
            seed=seed,
        )

    def _run_call(
        self, bqm: dimod.BinaryQuadraticModel, shape: CallShape, session: Session
    ) -> tuple[dimod.SampleSet, dict[str, float]]:
        """Make one sampler call, or load its cached result, and return its reads and its cost."""
        request = self._create_request(bqm, shape, int(session.rng.integers(2**31)))
        samples, usage = session.journal.run_job(request)
        read_count = int(samples.record.num_occurrences.sum())
        cost = {"calls": 1, "replayed": 0, "reads": read_count, **samples.info["cost"]}
        if usage.replayed:
            # A result loaded from the cache took no time now. Report its times as 0, even if the
            # stored cost lacks those keys.
            cost |= dict.fromkeys(CALL_TIME_KEYS, 0)
            if self.solver.paid:
                cost.setdefault("device_seconds", 0)
            cost = mark_replayed(cost, CALL_REPLAY_KEYS)
        # An exhaustive solver ignores num_reads, and returns every state.
        if len(samples) > shape.num_reads * (self.options.get(TRANSFORM_COUNT_OPTION) or 1):
            samples = samples.truncate(shape.num_reads)
        return samples, cost


def _merge_samples(sample_sets: Sequence[dimod.SampleSet]) -> dimod.SampleSet:
    """Concatenate the reads of one model's calls, with the ``info`` of the last call."""
    if len(sample_sets) == 1:
        return sample_sets[0]
    samples = dimod.concatenate(sample_sets)
    samples.info.update(sample_sets[-1].info)
    return samples
