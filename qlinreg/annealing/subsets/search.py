"""Search for the best support, with every candidate taken from an annealer's reads."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import override

import numpy as np

from qlinreg._utils.progress import track_progress
from qlinreg.annealing.adapters import CallShape
from qlinreg.annealing.plan import SamplingPlan
from qlinreg.annealing.qubo import Qubo
from qlinreg.annealing.solvers import Schedule
from qlinreg.annealing.subsets.objective import SubsetObjective, Support
from qlinreg.annealing.subsets.swap_qubo import SwapQubo
from qlinreg.annealing.tasks import FitContext, PlannedTask, get_round_seconds, limit_round_count
from qlinreg.history import Round
from qlinreg.refinement import Stopping
from qlinreg.runs import Session

_MAX_SWAPS = 24
_MAX_ENUMERATED_SWAPS = 14
_TILE_COUNT = 7
_READS = 100
_SCHEDULE = Schedule(20, (0.75, 2.5))
# The default search samples this many neighbourhoods, and more while it is still descending.
_DEFAULT_NEIGHBOURHOOD_COUNT = 70
_DESCENT_ROUND_COUNT = 3
_MAX_EXTRA_ROUNDS = 90
_MIN_CENTRE_DISTANCE = 4
_MAX_RANDOM_SUPPORT_SIZE = 10
_RANDOM_DRAWS_PER_TILE = 4
# The part of max_device_seconds that the search may use. The rest fits the weights.
_BUDGET_FRACTION = 0.5


@dataclass(frozen=True, kw_only=True)
class SearchRound(Round):
    """One sampler call of the search for a support. Its weights are zero, as none are fitted yet.

    Attributes:
        support: The indices of the best features so far.
    """

    support: Support


class SubsetSearchTask(PlannedTask):
    """The sampler calls that select the features of one target.

    Each call samples the neighbourhoods of several supports, called centres, side by side. The
    supports in the reads are scored exactly, and the best of them become the next centres.

    Args:
        objective: The loss to minimise.
        round_count: The number of calls, or None for the default.
        context: The solver and the user's sampling parameters.
        session: The target's random generator and on-disk cache of results.

    Attributes:
        support: The best support so far.
    """

    def __init__(
        self,
        objective: SubsetObjective,
        round_count: int | None,
        context: FitContext,
        session: Session,
    ) -> None:
        super().__init__(
            context, session, ["best subset", objective.problem.features, objective.size]
        )
        context.request.check_no_initial_state("BestSubsetRegressor")
        self.problem = objective.problem
        self.objective = objective
        self.support: Support = tuple(range(objective.size or 0))
        self._round_count = round_count
        self._rng = context.create_rng()
        self._losses: dict[Support, float] = {}
        self._past_centres: list[Support] = []

    @property
    @override
    def has_work(self) -> bool:
        return self.objective.size != self.problem.features and bool(self.problem.target.any())

    @override
    def build_first_qubos(self) -> Sequence[Qubo]:
        return [model.build_qubo() for model in self._build_models(self._select_centres())]

    @override
    def count_max_rounds(self, stopping: Stopping) -> int:
        round_count = self._round_count or self._default_round_count + _MAX_EXTRA_ROUNDS
        return limit_round_count(self, round_count, stopping.budget, _BUDGET_FRACTION)

    @override
    def run(self, stopping: Stopping) -> list[Round]:
        self._save_plan()
        history: list[SearchRound] = []
        with track_progress("Selecting features", total=self._round_count) as advance:
            for _ in range(self.count_max_rounds(stopping)):
                centres = self._select_centres()
                if not centres:
                    break
                history.append(self._run_round(centres, stopping))
                advance(f"loss {self._losses[self.support]:.3g}")
                if self._is_finished(history):
                    break
        return list(history)

    @override
    def _create_plan(self) -> SamplingPlan:
        solver = self._context.solver
        request = self._context.request
        feature_count = self.problem.features
        size = self.objective.size
        if size is None:
            size = feature_count // 2
            swap_count = (size + 1) * (feature_count - size + 1) - 1
        else:
            swap_count = max(size * (feature_count - size), 1)
        swap_count = min(swap_count, _MAX_ENUMERATED_SWAPS if solver.is_exhaustive else _MAX_SWAPS)
        tile_count = 1 if solver.is_exhaustive else _TILE_COUNT
        if solver.clique_packer is not None:
            swap_count = min(swap_count, solver.clique_packer.max_clique_size)
            # Ocean's composites would embed all tiles as one large model.
            tile_count = solver.count_tiles(swap_count, tile_count) if solver.needs_embedding else 1
        shape = CallShape(swap_count, request.tile_count or tile_count, request.num_reads or _READS)
        return SamplingPlan(shape=shape, bits_per_weight=1, schedule=_SCHEDULE)

    @property
    def _default_round_count(self) -> int:
        return math.ceil(_DEFAULT_NEIGHBOURHOOD_COUNT / self.plan.shape.tile_count)

    def _run_round(self, centres: Sequence[Support], stopping: Stopping) -> SearchRound:
        """Sample the neighbourhoods of ``centres`` in one call, and score the supports read."""
        start_time = perf_counter()
        models = self._build_models(centres)
        qubos = [model.build_qubo() for model in models]
        build_seconds = perf_counter() - start_time
        result = self.sampler.sample(qubos, self._session)
        result.cost["preprocessing_seconds"] += build_seconds
        if budget := stopping.budget:
            budget.record_round(get_round_seconds(self, budget), result.charged_seconds)
        for model, bits in zip(models, result.bits, strict=False):
            self._past_centres.append(model.table.support)
            self._score_supports(model.decode_reads(bits) | {model.table.support})
        self.support = self._rank_supports()[0]

        coef, intercept = self.problem.restore(np.zeros(self.problem.features))
        return SearchRound(
            coef=coef,
            intercept=intercept,
            error=1.0,
            raw_error=1.0,
            searched_error=1.0,
            cost=result.cost | {"seconds": perf_counter() - start_time},
            outcomes=result.samples,
            build_bqm=result.build_bqm,
            support=self.support,
        )

    def _is_finished(self, history: Sequence[SearchRound]) -> bool:
        """Return whether every support has been scored, or a default search has stalled."""
        feature_count = self.problem.features
        size = self.objective.size
        support_count = 2**feature_count if size is None else math.comb(feature_count, size)
        if len(self._losses) == support_count:
            return True
        if self._round_count is not None or len(history) < self._default_round_count:
            return False
        recent_supports = {record.support for record in history[-_DESCENT_ROUND_COUNT - 1 :]}
        return len(recent_supports) <= _DESCENT_ROUND_COUNT

    def _build_models(self, centres: Sequence[Support]) -> list[SwapQubo]:
        tables = [self.objective.build_swap_table(centre) for centre in centres]
        swap_counts = [int(np.isfinite(table.loss_changes).sum()) for table in tables]
        swap_count = min(self.plan.shape.variable_count, *swap_counts)
        return [SwapQubo.from_table(table, swap_count, self._rng) for table in tables]

    def _score_supports(self, supports: Iterable[Support]) -> None:
        for support in supports:
            if support not in self._losses:
                self._losses[support] = self.objective.compute_loss(support)

    def _rank_supports(self) -> list[Support]:
        """Sort the scored supports by loss. Ties go to the smaller one, whatever the rounding."""

        def get_sort_key(support: Support) -> tuple[float, int, Support]:
            return round(math.sqrt(self._losses[support]), 10), len(support), support

        return sorted(self._losses, key=get_sort_key)

    def _select_centres(self) -> list[Support]:
        """Select the supports whose neighbourhoods the next call samples, none for a second time.

        They are the best support, then the best of those that are far from all earlier centres,
        and then random ones.
        """
        tile_count = self.plan.shape.tile_count
        ranked_supports = self._rank_supports()
        centres = [support for support in ranked_supports[:1] if support not in self._past_centres]
        visited = [set(centre) for centre in (*self._past_centres, *centres)]
        for support in ranked_supports:
            if len(centres) == tile_count:
                break
            features = set(support)
            if all(len(features ^ centre) >= _MIN_CENTRE_DISTANCE for centre in visited):
                centres.append(support)
                visited.append(features)
        for _ in range(_RANDOM_DRAWS_PER_TILE * (tile_count - len(centres))):
            support = self._draw_support()
            if len(centres) < tile_count and set(support) not in visited:
                centres.append(support)
                visited.append(set(support))
        return centres

    def _draw_support(self) -> Support:
        feature_count = self.problem.features
        size = self.objective.size
        if size is None:
            size = self._rng.randint(min(feature_count, _MAX_RANDOM_SUPPORT_SIZE) + 1)
        return tuple(sorted(self._rng.choice(feature_count, size, replace=False).tolist()))
