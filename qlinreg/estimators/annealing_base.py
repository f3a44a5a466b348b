"""The base class of the regressors that run on an annealer."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import dimod
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from qlinreg._utils.validation import check_count
from qlinreg.annealing.plan import MAX_BITS_PER_WEIGHT, SamplingRequest
from qlinreg.annealing.resolve import get_leap_sampler_name, resolve_sampler
from qlinreg.annealing.resources import AnnealingResources, sum_resources
from qlinreg.annealing.tasks import FitContext, SamplingTask
from qlinreg.data import Problem
from qlinreg.data.sources import TrainingRows
from qlinreg.device_budget import DeviceBudget
from qlinreg.estimators import serialization
from qlinreg.estimators.base import Figures, LinearRegressor, create_problems
from qlinreg.estimators.run_inputs import derive_target_seeds, list_run_data
from qlinreg.history import Round
from qlinreg.refinement import Stopping
from qlinreg.runs import RunDir, Seed, Session, open_session


@dataclass(kw_only=True, repr=False, eq=False)
class SamplingRegressor(LinearRegressor):
    """Holds the sampler's parameters, opens its connection and run directory, and reports costs."""

    sampler: str | dimod.Sampler = "simulated"
    bits_per_weight: int | None = None
    tile_count: int | None = None
    num_reads: int | None = None
    sample_kwargs: Mapping[str, Any] | None = None
    tol: float | None = None
    max_rounds: int | None = None
    max_device_seconds: float | None = None
    alpha: ArrayLike = 0.0
    fit_intercept: bool = True
    random_state: Seed = None
    run_dir: RunDir = None

    __sklearn_clone__ = serialization.clone_sharing_devices

    def __getstate__(self) -> dict[str, object]:
        return serialization.get_state_without_token(self, "sampler", get_leap_sampler_name)

    def resources(
        self,
        X: TrainingRows | None = None,
        y: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
    ) -> AnnealingResources:
        """Return the QUBO size, the sampler calls and the device time of a fit.

        Without ``X``, report what the completed fit used. With ``X``, estimate the maximum that a
        fit on that data would use, without submitting anything.

        Args:
            X: The features, of shape (rows, features), or None to report on the completed fit.
            y: The targets, of shape (rows,) or (rows, targets).
            sample_weight: The row weights, of shape (rows,).

        Returns:
            The size of the largest QUBO, and the calls and device time over all targets.

        Raises:
            QlinregError: Any error that ``fit`` would raise before it submits a job.
        """
        if X is None:
            check_is_fitted(self)
            return self._resources
        problems = create_problems(self, X, y, sample_weight)
        with self._open_fit(problems, copy.deepcopy(self.random_state)) as (context, sessions):
            return self._forecast_resources(problems, context, sessions)

    def figures(self) -> Figures:
        resources = self.resources()
        if not self.history_:
            return {"execution": "nothing to fit"}
        qubit_count = resources.physical_qubits or resources.variables * resources.tile_count
        return {"execution": "sampled", "qubits": qubit_count}

    def _forecast_resources(
        self, problems: Sequence[Problem], context: FitContext, sessions: Sequence[Session]
    ) -> AnnealingResources:
        """Return the most that a fit of ``problems`` may use, without submitting anything."""
        raise NotImplementedError

    @contextmanager
    def _open_fit(
        self, problems: Sequence[Problem], random_state: Seed
    ) -> Iterator[tuple[FitContext, list[Session]]]:
        """Validate the sampling parameters, and close any connection when the block ends.

        Yields:
            The state that all targets share, and each target's generator and cache of results.
        """
        if not isinstance(self.sample_kwargs, Mapping | None):
            raise ValueError(f"sample_kwargs must be a dict, not {self.sample_kwargs!r}.")
        request = SamplingRequest(
            bits_per_weight=check_count(
                "bits_per_weight", self.bits_per_weight, maximum=MAX_BITS_PER_WEIGHT
            ),
            tile_count=check_count("tile_count", self.tile_count),
            num_reads=check_count("num_reads", self.num_reads),
            options=dict(self.sample_kwargs or {}),
        )
        seeds = derive_target_seeds(random_state, len(problems))
        with closing(resolve_sampler(self.sampler)) as solver:
            sessions = [
                open_session(self.run_dir, seed, solver, list_run_data(problem))
                for problem, seed in zip(problems, seeds, strict=True)
            ]
            seed = int(random_state) if isinstance(random_state, Integral) else 0
            yield FitContext(solver, request, seed), sessions

    def _create_stopping(
        self, context: FitContext, target_count: int, rounds: int | None = None
    ) -> Stopping:
        """Return the stopping criteria, with a time budget that ``target_count`` targets share."""
        return Stopping.of(
            self.tol,
            rounds,
            self.max_rounds,
            sampled=False,
            paid=context.solver.paid,
            budget=DeviceBudget.from_option(self.max_device_seconds, target_count),
        )

    def _store_resources(self, resources: AnnealingResources) -> None:
        self._resources = resources
        self.bits_per_weight_ = resources.bits_per_weight
        self.tile_count_ = resources.tile_count


def forecast_tasks(tasks: Sequence[SamplingTask], stopping: Stopping) -> AnnealingResources:
    """Return the most that ``tasks`` may use together."""
    active_tasks = [task for task in tasks if task.has_work]
    return sum_resources([task.forecast_resources(stopping) for task in active_tasks or tasks[:1]])


def summarize_tasks(
    tasks: Sequence[SamplingTask], histories: Sequence[Sequence[Round]]
) -> AnnealingResources:
    """Return what ``tasks`` used together, given the rounds of each."""
    # Skip the tasks that made no call. With no recorded costs, their size would be planned, which
    # needs a connection to the solver.
    completed = [pair for pair in zip(tasks, histories, strict=True) if pair[1]]
    return sum_resources(
        [task.summarize_resources(rounds) for task, rounds in completed or [(tasks[0], [])]]
    )
