"""Fit one target's weights by iterative refinement on an annealer, with or without bounds."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import override

from qlinreg.annealing.active_set import BoundedIterate
from qlinreg.annealing.plan import SamplingPlan, create_legacy_plan, plan_refinement
from qlinreg.annealing.qubo import MAX_VARIABLES, Qubo
from qlinreg.annealing.step import AnnealingStep, LegacyAnnealingStep
from qlinreg.annealing.tasks import FitContext, PlannedTask, get_round_seconds, limit_round_count
from qlinreg.data import Problem
from qlinreg.data.bounds import BoundedProblem
from qlinreg.history import Round
from qlinreg.iterates import Iterate, UnconstrainedIterate
from qlinreg.refinement import Stopping
from qlinreg.runs import Session


class RefinementTask(PlannedTask):
    """The sampler calls that solve one least-squares ``problem`` by iterative refinement.

    Args:
        problem: The reduced data of one target.
        context: The solver and the user's sampling parameters.
        session: The target's random generator and on-disk cache of results.
    """

    def __init__(self, problem: Problem, context: FitContext, session: Session) -> None:
        self.problem = problem
        self._rank = max(problem.rank, 1)
        super().__init__(context, session, ["refinement", self._rank])

    @property
    @override
    def has_work(self) -> bool:
        return bool(self.problem.target.any())

    @override
    def build_first_qubos(self) -> Sequence[Qubo]:
        return self._build_first_qubos(self._create_step())

    @override
    def count_max_rounds(self, stopping: Stopping) -> int:
        return limit_round_count(self, stopping.rounds or stopping.max_rounds, stopping.budget)

    @override
    def run(self, stopping: Stopping) -> list[Round]:
        if not self._is_legacy_run:
            self._save_plan()
        step = self._create_step()
        round_seconds = get_round_seconds(self, stopping.budget) if stopping.budget else math.nan
        return stopping.refine_iterate(self._create_iterate(step), step, lambda _: round_seconds)

    @cached_property
    @override
    def plan(self) -> SamplingPlan:
        return self._legacy_plan if self._is_legacy_run else super().plan

    @override
    def _create_plan(self) -> SamplingPlan:
        return plan_refinement(self._context.request, self._context.solver, self._rank)

    def _create_iterate(self, step: AnnealingStep) -> Iterate:
        return UnconstrainedIterate(self.problem)

    def _create_step(self) -> AnnealingStep:
        step_class = LegacyAnnealingStep if self._is_legacy_run else AnnealingStep
        return self._instantiate_step(step_class, self.plan)

    def _instantiate_step(
        self, step_class: type[AnnealingStep], plan: SamplingPlan
    ) -> AnnealingStep:
        sampler = self._context.get_sampler(plan.shape, plan.schedule)
        rng = self._context.create_rng()
        return step_class(self.problem, sampler, plan.bits_per_weight, self._session, rng)

    def _build_first_qubos(self, step: AnnealingStep) -> Sequence[Qubo]:
        residual = self._create_iterate(step).select_residual()
        assert residual is not None
        return step.build_qubos(residual)

    @property
    def _legacy_plan(self) -> SamplingPlan:
        return create_legacy_plan(self._context.request, self._rank)

    @cached_property
    def _is_legacy_run(self) -> bool:
        """Whether the run directory holds this fit as qlinreg 0.1.0 or 0.2.0 began it.

        Those versions stored no plan, so look for the first call that they would have made.
        """
        request = self._context.request
        plan = self._legacy_plan
        if not (
            self._session.journal.list_job_keys()
            and self.has_work
            and request.bits_per_weight in (None, plan.bits_per_weight)
            and request.tile_count in (None, plan.shape.tile_count)
            and plan.shape.variable_count <= MAX_VARIABLES
        ):
            return False
        qubos = self._build_first_qubos(self._instantiate_step(LegacyAnnealingStep, plan))
        return self._context.get_sampler(plan.shape, plan.schedule).has_sent(qubos, self._session)


class BoundedRefinementTask(RefinementTask):
    """The sampler calls that solve a least-squares problem whose weights have bounds."""

    _is_legacy_run = False  # Those versions had no bounds.

    def __init__(self, bounded: BoundedProblem, context: FitContext, session: Session) -> None:
        context.request.check_no_initial_state("bounds or positive=True")
        super().__init__(bounded.problem, context, session)
        self._bounded = bounded

    @cached_property
    @override
    def has_work(self) -> bool:
        return not self._bounded.is_optimal(self._bounded.initial_weights)

    @override
    def create_initial_round(self) -> Round:
        weights = self._bounded.initial_weights
        coef, intercept = self._bounded.restore(weights)
        error = self._bounded.compute_error(weights)
        return Round(coef, intercept, error, error, cost={}, outcomes=None, searched_error=error)

    @override
    def run(self, stopping: Stopping) -> list[Round]:
        history = super().run(stopping)
        if history:
            coef, intercept = self._bounded.minimize_norm(history[-1].coef)
            history[-1] = replace(history[-1], coef=coef, intercept=intercept)
        return history

    @override
    def _create_iterate(self, step: AnnealingStep) -> Iterate:
        return BoundedIterate(self._bounded, step)
