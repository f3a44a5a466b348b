"""Iterative refinement, which the gate-model and annealing estimators share."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from qlinreg._utils.progress import track_progress
from qlinreg._utils.validation import check_count, check_range
from qlinreg._utils.warning import warn_user
from qlinreg.data import Problem
from qlinreg.device_budget import DeviceBudget
from qlinreg.errors import ConvergenceError
from qlinreg.history import Round
from qlinreg.iterates import Iterate, UnconstrainedIterate

EXACT_TOL = 1e-10
SAMPLED_TOL = 1e-3
MAX_ROUNDS = 100
MAX_PAID_ROUNDS = 30
MAX_BUDGETED_ROUNDS = 1_000


@dataclass(frozen=True)
class Proposal:
    """The result of one call to a step function: an approximate solution for a residual.

    Attributes:
        solution: An approximate ``s`` for ``problem.matrix @ s == residual``, of shape (features,).
        cost: The resources used, by name: circuits, shots, reads and so on.
        outcomes: The counts or samples from which ``solution`` was computed.
        charged_seconds: The device time that the service charged for its jobs, whether they ran now
            or were replayed. None if any charge is unknown.
        build_bqm: Builds the binary quadratic model that an annealer sampled, if one did.
    """

    solution: np.ndarray
    cost: Mapping[str, float] = field(default_factory=dict)
    outcomes: Any = None
    charged_seconds: float | None = None
    build_bqm: Callable[[], Any] | None = None


type Step = Callable[[np.ndarray], Proposal]
type ForecastSeconds = Callable[[np.ndarray], float]
"""Returns the device time that a step's next call would take, given its residual."""


class _BudgetExhaustedError(Exception):
    """Raised when the device-time budget cannot cover another refinement iteration.

    :func:`refine` catches it, and returns the completed iterations.
    """


class _BudgetedStep:
    """Wraps a refinement ``step`` so that it runs only while the device-time ``budget`` covers it.

    Attributes:
        refused_seconds: The forecast time of the iteration that exceeded the budget, or None.
    """

    def __init__(self, step: Step, budget: DeviceBudget, forecast_seconds: ForecastSeconds) -> None:
        self._step = step
        self._budget = budget
        self._forecast_seconds = forecast_seconds
        self._target_limit = budget.start_target()
        self._is_first_round = True
        self.refused_seconds: float | None = None

    def __call__(self, residual: np.ndarray) -> Proposal:
        forecast = self._forecast_seconds(residual)
        limit = self._target_limit
        if self._is_first_round:
            # A target has no weights before its first iteration, so that iteration may also use
            # the time reserved for the other targets.
            limit = self._budget.max_seconds
        expected_seconds = self._budget.adjust_forecast(forecast)
        if self._budget.used_seconds + expected_seconds > limit:
            self.refused_seconds = expected_seconds
            raise _BudgetExhaustedError
        proposal = self._step(residual)
        self._budget.record_round(forecast, proposal.charged_seconds)
        self._is_first_round = False
        return proposal


@dataclass(frozen=True, kw_only=True)
class Stopping:
    """The stopping criteria of a fit.

    Attributes:
        tol: The error that circuits and shots are sized for. The fit must reach it unless
            ``rounds`` is set.
        stop_at: The ``tol`` argument of :func:`refine`. None refines to machine precision.
        rounds: The number of iterations after which to stop at any error, or None.
        max_rounds: The iteration limit if ``rounds`` is None.
        budget: The device time that all targets of the fit share, or None for no limit.
    """

    tol: float
    stop_at: float | None
    rounds: int | None
    max_rounds: int
    budget: DeviceBudget | None = None

    @classmethod
    def of(
        cls,
        tol: float | None,
        rounds: int | None,
        max_rounds: int | None,
        *,
        sampled: bool,
        paid: bool,
        budget: DeviceBudget | None = None,
    ) -> Stopping:
        """Validate an estimator's stopping parameters, and fill in the defaults.

        Args:
            tol: The requested error. None is 1e-3 if ``sampled`` or ``paid``, and otherwise 1e-10.
            rounds: The number of iterations after which to stop at any error, or None.
            max_rounds: The iteration limit. None is 30 if ``paid``, and otherwise 100.
            sampled: Whether results are estimated from a finite number of samples.
            paid: Whether the device charges for its jobs.
            budget: The fit's device time. With one, ``tol=None`` refines until it is spent, and
                ``max_rounds=None`` is 1,000.

        Returns:
            The stopping criteria.
        """
        rounds = check_count("rounds", rounds)
        max_rounds = check_count("max_rounds", max_rounds)
        if max_rounds is None and budget:
            max_rounds = MAX_BUDGETED_ROUNDS
        elif max_rounds is None:
            max_rounds = MAX_PAID_ROUNDS if paid else MAX_ROUNDS
        check_range("tol", tol, 0, 1)
        stop_at: float | None
        if tol is not None:
            tol = float(tol)
            stop_at = tol
        elif sampled or paid:
            tol = SAMPLED_TOL
            stop_at = 0.0 if rounds or budget else tol
        else:
            tol = EXACT_TOL
            stop_at = 0.0 if rounds else None
        return cls(tol=tol, stop_at=stop_at, rounds=rounds, max_rounds=max_rounds, budget=budget)

    def refine(
        self, problem: Problem, step: Step, forecast_seconds: ForecastSeconds | None = None
    ) -> list[Round]:
        """Call :func:`refine` with these criteria, and return its history.

        If ``max_rounds`` iterations reach ``tol`` but not ``stop_at``, warn instead of raising.
        With a device-time budget, stop before a round (iteration) that would exceed it. If the
        budget or ``max_rounds`` ends such a fit, warn instead of raising, whatever the error.

        Args:
            problem: The reduced least-squares problem of one target.
            step: Maps a residual of unit norm to a :class:`Proposal`.
            forecast_seconds: Maps a residual to the step's device time. A budget requires it.

        Returns:
            One record per round.
        """
        return self.refine_iterate(UnconstrainedIterate(problem), step, forecast_seconds)

    def refine_iterate(
        self, iterate: Iterate, step: Step, forecast_seconds: ForecastSeconds | None = None
    ) -> list[Round]:
        """Do the same as :meth:`refine`, with ``iterate`` holding and updating the weights."""
        if self.budget is None:
            return self._refine_to_tolerance(iterate, step)
        assert forecast_seconds is not None
        return self._refine_within_budget(iterate, step, self.budget, forecast_seconds)

    def _refine_within_budget(
        self, iterate: Iterate, step: Step, budget: DeviceBudget, forecast_seconds: ForecastSeconds
    ) -> list[Round]:
        budgeted_step = _BudgetedStep(step, budget, forecast_seconds)
        try:
            history = self._run_rounds(iterate, budgeted_step)
        except ConvergenceError as failure:
            if not failure.history:
                raise
            history = failure.history
            suggestion = "Increase max_rounds to continue, if the budget has time left."
        else:
            if budgeted_step.refused_seconds is None:
                return history
            suggestion = (
                f"Another round would take {budgeted_step.refused_seconds:.3g} s. Increase "
                "max_device_seconds to continue."
            )
        progress = f"an error of {history[-1].error if history else 1:.2g}"
        if self.stop_at:
            progress += f", above tol={self.stop_at:g}"
        subject = "The fit" if budget.target_count == 1 else f"Target {iterate.problem.column}"
        warn_user(
            f"{subject} stopped after {len(history)} round(s) at {progress}, with "
            f"{budget.used_seconds:.4g} s of max_device_seconds={budget.max_seconds:g} used. "
            f"{suggestion}",
            ConvergenceWarning,
        )
        return history

    def _run_rounds(self, iterate: Iterate, step: Step) -> list[Round]:
        return _run_rounds(iterate, step, self.stop_at, self.rounds, self.max_rounds)

    def _refine_to_tolerance(self, iterate: Iterate, step: Step) -> list[Round]:
        try:
            return self._run_rounds(iterate, step)
        except ConvergenceError as failure:
            if not failure.history:
                raise
            error = failure.history[-1].error
            if error > self.tol:
                raise _make_convergence_error(self.tol, failure.history) from None
            warn_user(
                f"After max_rounds={self.max_rounds} the predictions' error is {error:.1g}, but "
                "the weights are still improving. Increase max_rounds, or set tol.",
                ConvergenceWarning,
            )
            return failure.history


def refine(
    problem: Problem,
    step: Step,
    *,
    tol: float | None = EXACT_TOL,
    rounds: int | None = None,
    max_rounds: int = MAX_ROUNDS,
) -> list[Round]:
    """Solve ``problem`` by iterative refinement, calling ``step`` on each normalised residual.

    Each round (iteration) moves along the proposed solution by exact line search. No other state
    is carried between rounds, since a Krylov recurrence would converge even with random proposals.

    Args:
        problem: The reduced least-squares problem.
        step: Maps a residual of unit norm and shape (rank,) to a :class:`Proposal`.
        tol: Stop at this relative error of the predictions, or when rounding error dominates. The
            weights' error can be larger by a factor of the condition number, so None continues
            until the weights are as accurate as a classical solver's.
        rounds: Stop after this many rounds, at any error. With 1 there is no line search.
        max_rounds: The maximum number of rounds if ``rounds`` is None.

    Returns:
        One record per round. The list is empty if the solution is zero.

    Raises:
        ConvergenceError: If ``max_rounds`` rounds did not reach ``tol``.
    """
    check_range("tol", tol, 0)
    check_count("rounds", rounds)
    check_count("max_rounds", max_rounds, optional=False)
    return _run_rounds(UnconstrainedIterate(problem), step, tol, rounds, max_rounds)


def _run_rounds(
    iterate: Iterate, step: Step, tol: float | None, rounds: int | None, max_rounds: int
) -> list[Round]:
    """Improve the weights in ``iterate`` with repeated calls to ``step``, as in :func:`refine`."""
    history: list[Round] = []
    with track_progress("Refining", total=rounds) as advance:
        for _ in range(rounds or max_rounds):
            start_time = perf_counter()
            residual = iterate.select_residual()
            if residual is None:
                return history
            try:
                proposal = step(residual)
            except _BudgetExhaustedError:
                return history
            record = iterate.update_weights(proposal.solution, line_search=rounds != 1)
            cost = {**proposal.cost, "seconds": perf_counter() - start_time}
            history.append(
                replace(record, cost=cost, outcomes=proposal.outcomes, build_bqm=proposal.build_bqm)
            )
            advance(f"error {record.error:.1e}")
            if iterate.check_convergence(tol):
                return history
    if rounds is None and not iterate.is_within_rounding():
        raise _make_convergence_error(tol or 0.0, history)
    return history


def _make_convergence_error(tol: float, history: list[Round]) -> ConvergenceError:
    return ConvergenceError(
        f"The error is {history[-1].error:.2g} after {len(history)} rounds, above tol={tol:g}. "
        "Increase tol, max_rounds, shots or num_reads, or improve the conditioning with alpha or "
        "rcond. Set rounds to accept the remaining error.",
        history,
    )
