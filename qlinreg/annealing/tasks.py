"""The sampling work of one regression target, and the state that all targets of a fit share."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from qlinreg.annealing.adapters import CallShape
from qlinreg.annealing.plan import SamplingPlan, SamplingRequest
from qlinreg.annealing.qubo import Qubo
from qlinreg.annealing.requests import iter_option_keys
from qlinreg.annealing.resources import AnnealingResources
from qlinreg.annealing.sampler import QuboSampler
from qlinreg.annealing.solvers import Schedule, SolverAdapter
from qlinreg.data import Problem
from qlinreg.device_budget import DeviceBudget, RoundSeconds
from qlinreg.errors import BudgetError
from qlinreg.history import Round
from qlinreg.iterates import create_initial_round
from qlinreg.refinement import Stopping
from qlinreg.runs import Session, compute_digest


@dataclass
class FitContext:
    """The solver and the user's sampling parameters, which all targets of a fit share.

    Attributes:
        solver: The solver that runs the QUBOs.
        request: The user's bits per weight, tiles, reads and sampler options.
        seed: Seeds the random choices that shape the QUBOs. A resumed fit must repeat those, so
            this is the estimator's ``random_state`` only if that is an integer.
    """

    solver: SolverAdapter
    request: SamplingRequest
    seed: int
    _samplers: dict[tuple[CallShape, Schedule | None], QuboSampler] = field(
        default_factory=dict, init=False
    )

    def get_sampler(self, shape: CallShape, schedule: Schedule | None = None) -> QuboSampler:
        """Return the sampler for calls of ``shape``. Targets share it, and so its embedding.

        ``schedule`` is the default for simulated annealing. None leaves that to Ocean.
        """
        if (shape, schedule) not in self._samplers:
            options = self.request.options
            if schedule is not None:
                options = self.solver.add_schedule(options, schedule)
            self._samplers[shape, schedule] = QuboSampler(self.solver, shape, options)
        return self._samplers[shape, schedule]

    def create_rng(self) -> np.random.RandomState:
        """Create a generator from ``seed``. Its stream is the same in all NumPy versions."""
        return np.random.RandomState(np.random.MT19937(self.seed))


class SamplingTask(ABC):
    """A sequence of sampler calls for one regression target.

    Attributes:
        problem: The target's reduced data.
    """

    problem: Problem

    @property
    @abstractmethod
    def sampler(self) -> QuboSampler:
        """The sampler of the calls. The first access may connect to the solver's service."""

    @property
    @abstractmethod
    def bits_per_weight(self) -> int:
        """The number of binary variables that encode each unknown."""

    @property
    def has_work(self) -> bool:
        """Whether any call is needed. A constant target, for example, needs none."""
        return True

    @property
    def round_seconds(self) -> float | None:
        """The forecast device time of one round's calls, or None with no timing model."""
        return self.sampler.forecast_seconds()

    @abstractmethod
    def build_first_qubos(self) -> Sequence[Qubo]:
        """Build the QUBOs of the first call. Later ones depend on the reads."""

    @abstractmethod
    def count_max_rounds(self, stopping: Stopping) -> int:
        """Return the largest number of rounds (sampled models) that :meth:`run` may take."""

    @abstractmethod
    def run(self, stopping: Stopping) -> list[Round]:
        """Make the calls until ``stopping`` ends them, and return a record of each round."""

    def create_initial_round(self) -> Round:
        """Return the weights before any call, which are the result if there is no work."""
        return create_initial_round(self.problem)

    def forecast_resources(self, stopping: Stopping) -> AnnealingResources:
        """Return the most that :meth:`run` may use, after checking its first call's QUBOs."""
        round_count = 0
        if self.has_work:
            self.sampler.check_qubos(self.build_first_qubos())
            round_count = self.count_max_rounds(stopping)
        return AnnealingResources.forecast(self.sampler, round_count, self.bits_per_weight)

    def summarize_resources(self, rounds: Sequence[Round]) -> AnnealingResources:
        """Return the resources that the completed ``rounds`` used."""
        return AnnealingResources.spent(self.sampler, rounds, self.bits_per_weight)


class PlannedTask(SamplingTask):
    """A task whose calls are planned for the solver, with the plan stored in the run directory.

    A resumed fit reads that plan, so it needs no connection, and it builds the same QUBOs even if
    the chip's working graph has changed.

    Args:
        context: The solver and the user's sampling parameters.
        session: The target's random generator and on-disk cache of results.
        plan_key: The values, besides those in ``context``, that determine the plan.
    """

    def __init__(self, context: FitContext, session: Session, plan_key: Sequence[object]) -> None:
        self._context = context
        self._session = session
        request = context.request
        digest = compute_digest(
            [
                *plan_key,
                request.bits_per_weight,
                request.tile_count,
                request.num_reads,
                *iter_option_keys(request.options),
            ]
        )
        self._plan_name = f"annealing-plan-{digest}"

    @cached_property
    def plan(self) -> SamplingPlan:
        """The stored plan, or else a new one."""
        if self._stored_plan is None:
            return self._create_plan()
        return SamplingPlan.from_json(self._stored_plan)

    @property
    def sampler(self) -> QuboSampler:
        return self._context.get_sampler(self.plan.shape, self.plan.schedule)

    @property
    def bits_per_weight(self) -> int:
        return self.plan.bits_per_weight

    @property
    def round_seconds(self) -> float | None:
        if self._stored_plan is None:
            return self.sampler.forecast_seconds()
        return self._stored_plan["round_seconds"]

    @abstractmethod
    def _create_plan(self) -> SamplingPlan:
        """Plan the calls for the solver as it is now."""

    @cached_property
    def _stored_plan(self) -> dict[str, Any] | None:
        journal = self._session.journal
        return journal.load_data(self._plan_name) if journal.list_job_keys() else None

    def _save_plan(self) -> None:
        """Store a new plan. Forecasting its time also raises if the solver cannot run it."""
        if self._stored_plan is None:
            record = self.plan.to_json() | {"round_seconds": self.round_seconds}
            self._session.journal.save_data(self._plan_name, record)


def get_round_seconds(task: SamplingTask, budget: DeviceBudget) -> float:
    """Return the device time of one round of ``task``, or raise BudgetError if it is unknown."""
    if task.round_seconds is None:
        raise BudgetError(
            f"max_device_seconds={budget.max_seconds:g} needs a sampler with a timing model, and "
            f"{task.sampler.solver.name} has none. Use a QPU or a simulated chip, such as "
            "sampler='pegasus', or set max_device_seconds=None."
        )
    return task.round_seconds


def limit_round_count(
    task: SamplingTask, round_count: int, budget: DeviceBudget | None, fraction: float = 1.0
) -> int:
    """Lower ``round_count`` to what ``fraction`` of a target's ``budget`` covers, or to 1."""
    if budget is None:
        return round_count
    seconds = get_round_seconds(task, budget)
    covered_count = RoundSeconds(seconds, seconds).count_rounds(
        fraction * budget.seconds_per_target
    )
    return min(round_count, max(covered_count, 1))


def check_budget(tasks: Sequence[SamplingTask], budget: DeviceBudget | None) -> None:
    """Raise BudgetError unless ``budget`` covers the first round of every one of ``tasks``."""
    if budget is None:
        return
    seconds = sum(get_round_seconds(task, budget) for task in tasks)
    if seconds > budget.max_seconds:
        raise BudgetError(
            f"max_device_seconds={budget.max_seconds:g} does not cover the {seconds:.3g} s of the "
            f"{len(tasks)} round(s) that give any weights. Raise it, or lower num_reads or "
            "annealing_time."
        )
