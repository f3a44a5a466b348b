"""Linear regression by Date and Potok's QUBO."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from numpy.typing import ArrayLike

from qlinreg._utils.validation import check_flag
from qlinreg.annealing.encoding import check_precision
from qlinreg.annealing.fitting import BoundedRefinementTask, RefinementTask
from qlinreg.annealing.grid import Grid
from qlinreg.annealing.qubo import MAX_VARIABLES
from qlinreg.annealing.resolve import resolve_sampler
from qlinreg.annealing.resources import AnnealingResources
from qlinreg.annealing.single_qubo import SingleQuboTask
from qlinreg.annealing.tasks import FitContext, SamplingTask, check_budget
from qlinreg.data import Problem
from qlinreg.data.bounds import BoundedProblem, Bounds, BoundsLike
from qlinreg.data.sources import TrainingRows
from qlinreg.estimators.annealing_base import SamplingRegressor, forecast_tasks, summarize_tasks
from qlinreg.estimators.base import create_problems
from qlinreg.history import Round
from qlinreg.refinement import Stopping
from qlinreg.runs import Session, journal_transaction


@dataclass(kw_only=True, repr=False, eq=False)
class AnnealingRegressor(SamplingRegressor):
    """Least squares from the reads of an annealer.

    Args:
        sampler: ``"simulated"`` for simulated annealing; ``"pegasus"``, ``"zephyr"`` or
            ``"chimera"`` for a local simulation with minor embedding; ``"dwave"`` or
            ``"dwave:<solver>"``; or any dimod sampler.
        precision: The value that each bit adds to its weight, such as ``[-1, 0.25, 0.5]``, for Date
            and Potok's single QUBO. None uses iterative refinement instead.
        standardize: Apply ``precision`` to the standardised data, not in the data's units.
        bits_per_weight: The bits that encode each weight's correction in a round of refinement,
            from 1 to 16. None plans them for the least QPU time on a chip, and is 2 otherwise.
        tile_count: The number of QUBOs that each call samples side by side. None plans it for a
            chip, and is 1 otherwise or with ``precision``.
        num_reads: The reads per call. None plans them, and is 1,000 with ``precision``.
        sample_kwargs: Keyword arguments for the sampler, such as ``chain_strength`` or
            ``annealing_time``.
        rounds: The number of rounds of iterative refinement. 1 returns one call's raw solution.
        tol: The relative error at which to stop. None refines until only rounding error remains,
            or to 1e-3 on a paid device.
        max_rounds: The maximum number of rounds if ``rounds`` is None. The default is 100, or 30
            on a paid device, or 1,000 with ``max_device_seconds``.
        max_device_seconds: The QPU time that one ``fit`` may spend, over all rounds and targets.
        positive: Whether every weight must be at least 0.
        bounds: ``(lower, upper)`` for the weights in the data's units, each a number or one value
            per feature. None or infinity is no bound. The intercept is free.
        alpha: The ridge penalty, as in scikit-learn's ``Ridge``: a number, or one for each target.
        rcond: After scaling the columns to unit norm, discard singular values below this fraction
            of the largest.
        fit_intercept: Whether to fit an intercept.
        random_state: The seed for the sampler, if it accepts one.
        run_dir: The directory that stores calls, so that none is repeated. None stores only paid
            calls, in ``qlinreg-runs``. False stores none.

    Attributes:
        coef_: The weights, of shape (features,) or (targets, features), in the data's units.
        error_: The relative error of the training predictions against the pseudo-inverse's or,
            with bounds, against those of the constrained optimum.
        raw_error_: The same error for the first call's solution, before any refinement.
        history_: One :class:`~qlinreg.history.Round` for each of the ``n_iter_`` rounds.
        backend_: The name of the sampler that ran the fit.
        bits_per_weight_: The bits per weight that were used.
        tile_count_: The number of QUBOs per call that was used.

    Example:
        >>> model = AnnealingRegressor().fit([[1, 0], [0, 1], [1, 1]], [1, -2, -1])
        >>> model.coef_.round(6), model.backend_
        (array([ 1., -2.]), 'simulated annealing')
    """

    precision: ArrayLike | None = None
    standardize: bool = False
    rounds: int | None = None
    positive: bool = False
    bounds: BoundsLike = None
    rcond: float | None = None

    def fit(
        self, X: TrainingRows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Fit the weights by sampling QUBOs, one target at a time.

        Args:
            X: The features, of shape (rows, features), as an array, data frame, sparse matrix or
                Dask collection. With ``y=None``, an iterable of ``(X, y)`` chunks.
            y: The targets, of shape (rows,) or (rows, targets).
            sample_weight: The row weights, of shape (rows,).

        Returns:
            The fitted estimator.

        Raises:
            ValueError: If the data or a parameter is invalid.
            TooLargeError: If a QUBO does not fit the sampler.
            ConvergenceError: If the fit did not reach ``tol`` within ``max_rounds``.
            BudgetError: If ``max_device_seconds`` does not cover one round for each target.
            DeviceError: If the device is unreachable, or a call fails.
        """
        problems = create_problems(self, X, y, sample_weight)
        histories: list[list[Round]] = [[] for _ in problems]
        with self._open_fit(problems, self.random_state) as (context, sessions):
            tasks, stopping = self._create_tasks(problems, context, sessions)
            # Start with the largest QUBO, so that an oversized one fails before any call.
            indices = [index for index, task in enumerate(tasks) if task.has_work]
            indices.sort(key=lambda index: -tasks[index].sampler.shape.variable_count)
            with journal_transaction(*(session.journal for session in sessions)):
                for index in indices:
                    histories[index] = tasks[index].run(stopping)
            resources = summarize_tasks(tasks, histories)
        initial_rounds = [task.create_initial_round() for task in tasks]
        self._store_rounds(problems, histories, resources.backend, initial_rounds)
        self._store_resources(resources)
        return self

    def _get_max_full_ridge_features(self) -> float:
        if self.positive or self.bounds is not None or self.precision is not None:
            return math.inf
        if resolve_sampler(self.sampler).paid:
            return MAX_VARIABLES // 2  # Released versions ran this many on a hybrid solver.
        return super()._get_max_full_ridge_features()

    def _forecast_resources(
        self, problems: Sequence[Problem], context: FitContext, sessions: Sequence[Session]
    ) -> AnnealingResources:
        return forecast_tasks(*self._create_tasks(problems, context, sessions))

    def _create_tasks(
        self, problems: Sequence[Problem], context: FitContext, sessions: Sequence[Session]
    ) -> tuple[list[SamplingTask], Stopping]:
        """Return each target's sampling work, and the rule for when iterative refinement stops."""
        check_flag("standardize", self.standardize)
        bounds = Bounds.from_options(self.positive, self.bounds, problems[0])
        if self.precision is not None:
            self._check_single_qubo_options(bounds)

        def create_task(problem: Problem, session: Session) -> SamplingTask:
            if self.precision is not None:
                precision = check_precision(self.precision)
                grid = Grid(problem, precision, problem.alpha, self.fit_intercept, self.standardize)
                return SingleQuboTask(grid, context, session)
            if bounds is not None:
                return BoundedRefinementTask(BoundedProblem(problem, bounds), context, session)
            return RefinementTask(problem, context, session)

        tasks = list(map(create_task, problems, sessions, strict=True))
        active_tasks = [task for task in tasks if task.has_work]
        stopping = self._create_stopping(context, len(active_tasks), self.rounds)
        check_budget(active_tasks, stopping.budget)
        return tasks, stopping

    def _check_single_qubo_options(self, bounds: Bounds | None) -> None:
        """Raise ValueError for a parameter that applies only to iterative refinement."""
        conflicts = {
            f"rcond={self.rcond}": self.rcond,
            f"rounds={self.rounds}": self.rounds not in (None, 1),
            f"bits_per_weight={self.bits_per_weight}": self.bits_per_weight,
            "positive=True" if self.positive else f"bounds={self.bounds!r}": bounds,
        }
        for parameter, is_set in conflicts.items():
            if is_set:
                raise ValueError(
                    f"{parameter} cannot be combined with a precision vector, which selects Date "
                    "and Potok's single QUBO on all features. Set precision=None to use iterative "
                    "refinement."
                )
