"""Best-subset regression, with the features and their weights both taken from an annealer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from numpy.typing import ArrayLike

from qlinreg._utils.validation import check_count
from qlinreg.annealing.basis import create_initial_basis
from qlinreg.annealing.fitting import RefinementTask
from qlinreg.annealing.resources import AnnealingResources, sum_resources
from qlinreg.annealing.subsets.objective import Support
from qlinreg.annealing.subsets.restriction import expand_coef, restrict_problem
from qlinreg.annealing.subsets.search import SubsetSearchTask
from qlinreg.annealing.tasks import FitContext, SamplingTask, check_budget
from qlinreg.data import Problem
from qlinreg.data.sources import TrainingRows
from qlinreg.estimators.annealing_base import SamplingRegressor, forecast_tasks, summarize_tasks
from qlinreg.estimators.base import create_problems
from qlinreg.estimators.subset_base import SubsetMixin
from qlinreg.history import Round, merge_histories
from qlinreg.refinement import Stopping
from qlinreg.runs import Session, journal_transaction


@dataclass(kw_only=True, repr=False, eq=False)
class BestSubsetRegressor(SubsetMixin, SamplingRegressor):
    """Least squares on the few features that an annealer finds to leave the smallest error.

    The QUBO's bits are swaps of a selected feature for another one. Every candidate support comes
    from the reads, but building a QUBO and scoring the candidates are classical. The search is a
    heuristic, which does not prove that its result is optimal.

    Args:
        n_nonzero_coefs: The number of features to select. The default is a tenth of them.
        l0_penalty: Instead of that number, minimise the residual sum of squares plus this penalty
            for each selected feature.
        search_rounds: The number of sampler calls that search for the features. None is 10 calls of
            7 QUBOs, or as many QUBOs in smaller calls, and more while every call still improves.
        sampler: As in :class:`~qlinreg.AnnealingRegressor`.
        bits_per_weight: The bits per weight with which the selected features are then fitted.
        tile_count: The number of QUBOs that each call of the search samples side by side. None
            plans it. The tiles for the weights are always planned, unless this is 1.
        num_reads: The reads per call. None is 100 in the search, and is planned for the weights.
        sample_kwargs: Keyword arguments for the sampler, such as ``annealing_time``.
        tol: The relative error at which the weights' refinement stops. None refines until only
            rounding error remains, or to 1e-3 on a paid device.
        max_rounds: The maximum number of rounds of that refinement.
        max_device_seconds: The QPU time that one ``fit`` may spend. The search takes at most half.
        alpha: The ridge penalty, as in scikit-learn's ``Ridge``: a number, or one for each target.
        fit_intercept: Whether to fit an intercept, which is not counted as a feature.
        random_state: The seed for the search, and for the sampler if it accepts one.
        run_dir: The directory that stores calls, so that none is repeated. None stores only paid
            calls, in ``qlinreg-runs``. False stores none.

    Attributes:
        coef_: The weights, of shape (features,) or (targets, features), with 0 off the support.
        support_: Whether each feature is selected, in the shape of ``coef_``.
        rss_: The weighted residual sum of squares on the training data, or one for each target.
        error_: The relative error of the training predictions against least squares on the same
            features. It does not measure how good that choice of features is.
        raw_error_: The same error for the first call that samples weights.
        history_: The ``search_rounds_`` rounds of the search, and then those of the weights.
        backend_: The name of the sampler that ran the fit.

    Example:
        >>> X = [[1, 0, 2], [0, 1, 1], [1, 1, 0], [2, 0, 1], [0, 3, 1]]
        >>> model = BestSubsetRegressor(n_nonzero_coefs=2).fit(X, [5, 2, 1, 4, 2])
        >>> model.support_, model.coef_.round(6)
        (array([ True, False,  True]), array([1., 0., 2.]))
    """

    n_nonzero_coefs: int | None = None
    l0_penalty: float | None = None
    search_rounds: int | None = None

    def fit(
        self, X: TrainingRows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Select the features of each target, and fit their weights by iterative refinement.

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
            ConvergenceError: If the weights did not reach ``tol`` within ``max_rounds``.
            BudgetError: If ``max_device_seconds`` does not cover two calls for each target.
            DeviceError: If the device is unreachable, or a call fails.
        """
        problems = create_problems(self, X, y, sample_weight)
        with self._open_fit(problems, self.random_state) as (context, sessions):
            searches, stopping = self._create_searches(problems, context, sessions)
            with journal_transaction(*(session.journal for session in sessions)):
                search_histories = [_run_task(search, stopping) for search in searches]
                supports = [search.support for search in searches]
                fits = self._create_fits(problems, supports, context, sessions)
                fit_histories = [_run_task(fit, stopping) for fit in fits]
            resources = summarize_tasks([*searches, *fits], [*search_histories, *fit_histories])

        feature_count = problems[0].features
        initial_rounds = [
            _expand_round(fit.create_initial_round(), support, feature_count)
            for fit, support in zip(fits, supports, strict=True)
        ]
        expanded_histories = [
            [_expand_round(record, support, feature_count) for record in history]
            for history, support in zip(fit_histories, supports, strict=True)
        ]
        self._store_rounds(problems, expanded_histories, resources.backend, initial_rounds)
        search_history = search_histories[0]
        if len(problems) > 1:
            search_history = merge_histories(search_histories, initial_rounds)
        self.search_rounds_ = len(search_history)
        self.history_ = [*search_history, *self.history_]
        self.n_iter_ = len(self.history_)
        self.backend_ = resources.backend if self.history_ else "none"
        self._store_supports(problems, supports)
        self._store_resources(resources)
        return self

    def _forecast_resources(
        self, problems: Sequence[Problem], context: FitContext, sessions: Sequence[Session]
    ) -> AnnealingResources:
        searches, stopping = self._create_searches(problems, context, sessions)
        # The support is not known yet. Independent features need the largest QUBOs.
        supports = [
            tuple(create_initial_basis(search.problem).nonzero()[0][: search.objective.size])
            for search in searches
        ]
        fits = self._create_fits(problems, supports, context, sessions)
        if stopping.budget is None:
            return forecast_tasks([*searches, *fits], stopping)
        search_resources = forecast_tasks(searches, stopping)
        seconds_left = stopping.budget.max_seconds - (search_resources.device_seconds or 0.0)
        fit_stopping = replace(stopping, budget=replace(stopping.budget, max_seconds=seconds_left))
        return sum_resources([search_resources, forecast_tasks(fits, fit_stopping)])

    def _create_searches(
        self, problems: Sequence[Problem], context: FitContext, sessions: Sequence[Session]
    ) -> tuple[list[SubsetSearchTask], Stopping]:
        """Return each target's search, and the rule for when the weights' refinement stops."""
        round_count = check_count("search_rounds", self.search_rounds)
        searches = [
            SubsetSearchTask(objective, round_count, context, session)
            for objective, session in zip(self._create_objectives(problems), sessions, strict=True)
        ]
        stopping = self._create_stopping(context, len(problems))
        # Each search is counted twice, because it leaves at least as much time for the weights.
        check_budget(2 * [search for search in searches if search.has_work], stopping.budget)
        return searches, stopping

    def _create_fits(
        self,
        problems: Sequence[Problem],
        supports: Sequence[Support],
        context: FitContext,
        sessions: Sequence[Session],
    ) -> list[RefinementTask]:
        """Return, for each target, the sampling work that fits the weights of its support."""
        if context.request.tile_count != 1:
            # These QUBOs can be larger than those of the search, so that fewer of them fit.
            context = replace(context, request=replace(context.request, tile_count=None))
        return [
            RefinementTask(
                restrict_problem(problem, support, fit_intercept=self.fit_intercept),
                context,
                session,
            )
            for problem, support, session in zip(problems, supports, sessions, strict=True)
        ]


def _run_task(task: SamplingTask, stopping: Stopping) -> list[Round]:
    return task.run(stopping) if task.has_work else []


def _expand_round(record: Round, support: Support, feature_count: int) -> Round:
    """Convert a round on the features in ``support`` to one with a weight for every feature."""
    return replace(record, coef=expand_coef(record.coef, support, feature_count))
