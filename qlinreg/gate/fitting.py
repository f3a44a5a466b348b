"""The fit of one regression target: plan its circuits, check them, and run or forecast them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial

import numpy as np

from qlinreg.backends import Backend, CircuitResources, Session
from qlinreg.backends.device_layout import DeviceLayout
from qlinreg.data import Problem
from qlinreg.gate.calibration import (
    REFERENCE_COUNT,
    Calibration,
    create_references,
    measure_damping,
)
from qlinreg.gate.execution import (
    BatchResult,
    QueryBatch,
    compute_raw_values,
    create_tasks,
    list_outcomes,
    run_batch,
)
from qlinreg.gate.inversions import Inversion
from qlinreg.gate.inversions.error_target import Shots
from qlinreg.gate.planning import feasibility
from qlinreg.gate.planning.budget import attach_round_seconds, check_budget, create_budget_plan
from qlinreg.gate.planning.forecast import forecast_errors
from qlinreg.gate.planning.plan import Plan, PlanRequest, Workload
from qlinreg.gate.planning.planner import create_plan
from qlinreg.gate.planning.storage import load_plan, save_plan
from qlinreg.gate.resources import Work, forecast_batch_cost, sum_charged_seconds, sum_job_costs
from qlinreg.history import Round
from qlinreg.refinement import Proposal, Stopping
from qlinreg.runs import journal_transaction


@dataclass(frozen=True, eq=False)
class FitSetup:
    """The inputs for fitting one target column, after its circuits are sized and validated.

    Attributes:
        request: The inputs to planning, common to all targets that share this one's matrix.
        workload: The query rows to run circuits for, and the vector of this target alone.
        backend: The backend that will run it, which ``"auto"`` has chosen by now.
        force: Whether to run even what is forecast to be infeasible.
        errors: The forecast error after each iteration of iterative refinement.
    """

    problem: Problem
    request: PlanRequest
    workload: Workload
    plan: Plan
    backend: Backend
    session: Session
    force: bool
    errors: list[float]


@dataclass(frozen=True, eq=False)
class GateFit:
    """One target's finished fit, or its forecast. It holds no backend, so it can be pickled.

    Attributes:
        requested_inversion: The matrix-inversion algorithm with the user's options, before its
            circuit sizes were chosen.
        history: The rounds (iterations of iterative refinement) that ran. There are none in a
            forecast, or if the weights are zero.
        first_round: The circuit results and noise calibration of the first round, if it ran.
        executes: Whether its circuits were executed, or only their outcomes computed.
        routed_size: The size of its largest circuit on a device. None if nothing was routed.
        layout: The physical qubits of that circuit's parallel instances. None with no device.
        finer_inversions: A cache of the inversions that ``estimate`` sized for its own shots, keyed
            by shots and backend name.
    """

    problem: Problem
    requested_inversion: Inversion
    workload: Workload
    plan: Plan
    history: list[Round]
    first_round: tuple[BatchResult, Calibration] | None
    work: Work
    executes: bool
    routed_size: CircuitResources | None
    layout: DeviceLayout | None
    finer_inversions: dict[tuple[int, str], Inversion] = field(default_factory=dict)


class GateStep:
    """One iteration of iterative refinement: runs circuits to solve for a residual's weights.

    Attributes:
        first_round: The circuit results and noise calibration of the first call, or None before it.
    """

    def __init__(self, setup: FitSetup) -> None:
        self._setup = setup
        self.first_round: tuple[BatchResult, Calibration] | None = None

    def __call__(self, residual: np.ndarray) -> Proposal:
        setup = self._setup
        batch = self._create_batch(residual)
        job_offset = len(setup.session.receipts)
        result = run_batch(batch, setup.backend, setup.plan.shots, setup.session)
        calibration = measure_damping(result, setup.backend.name)
        self.first_round = self.first_round or (result, calibration)
        cost = self._compute_cost(batch, job_offset)
        if result.rows is not None and batch.inversion.detects_errors:
            cost["acceptance"] = result.rows.acceptance
        if batch.references:
            cost["damping"] = calibration.damping
        weights = compute_raw_values(result) / calibration.divisor
        charged_seconds = sum_charged_seconds(setup.session.receipts[job_offset:])
        return Proposal(weights, cost, list_outcomes(result), charged_seconds)

    def forecast_seconds(self, residual: np.ndarray) -> float:
        """Return the device time of the next call, for a fit with ``max_device_seconds``.

        It is the forecast stored with the run, so that a resumed fit stops where the first did.
        A job that has not been sent counts at today's forecast if that is longer, as it is when
        fewer parallel instances of the circuit fit on the device.
        """
        setup = self._setup
        plan = setup.plan
        assert plan.round_seconds is not None
        stored_seconds = plan.round_seconds.later if self.first_round else plan.round_seconds.first
        if setup.backend.outage:
            return stored_seconds
        current = attach_round_seconds(setup.request, plan).round_seconds
        assert current is not None
        current_seconds = current.later if self.first_round else current.first
        if current_seconds <= stored_seconds:  # Looking up the job builds and hashes its circuits.
            return stored_seconds
        tasks = create_tasks(self._create_batch(residual), plan.shots)
        is_sent = setup.backend.has_started(tasks, setup.session)
        return stored_seconds if is_sent else current_seconds

    def _create_batch(self, residual: np.ndarray) -> QueryBatch:
        setup = self._setup
        if self.first_round is None:
            return create_first_batch(setup)
        inversion = setup.plan.inversion
        target = inversion.arrays.form.lift_residual(residual)
        return QueryBatch(inversion, target, setup.workload.query_set)

    def _compute_cost(self, batch: QueryBatch, job_offset: int) -> dict[str, float]:
        """Return the circuits, shots and other costs of running ``batch``.

        Its jobs are those in ``session.receipts`` from index ``job_offset`` on.
        """
        setup = self._setup
        query_count = len(batch.query_set.rows) + len(batch.references)
        cost: dict[str, float] = dict(
            forecast_batch_cost(batch.inversion, setup.backend, setup.plan.shots, query_count)
        )
        if usages := setup.session.receipts[job_offset:]:  # Empty if no job had to be run.
            cost |= sum_job_costs(batch.inversion, setup.backend, usages)
        return cost


def create_first_batch(setup: FitSetup) -> QueryBatch:
    """Create the circuit inputs for the first iteration of iterative refinement.

    Its residual is the target itself, so the inputs are known before any circuit runs. To correct
    for noise, they include reference queries, whose exact results are known.
    """
    inversion = setup.plan.inversion
    form = inversion.arrays.form
    # If the circuit encodes the original rows, not a reduced matrix, this vector is the whole
    # target y, including the part that least squares cannot fit.
    target = setup.workload.targets[0] / np.linalg.norm(setup.problem.target)
    references = create_references(form, target) if setup.request.correct_damping else []
    return QueryBatch(inversion, target, setup.workload.query_set, references)


def prepare_fits(
    problems: Sequence[Problem],
    sessions: Sequence[Session],
    inversion: Inversion,
    backend: Backend,
    stopping: Stopping,
    shots: Shots,
    *,
    correct_damping: bool,
    force: bool,
) -> list[FitSetup]:
    """Choose circuit sizes and shots for ``problems``, and check that each fit is feasible.

    There is one problem per target column. All have the same matrix to invert, so the choice is
    made once. No job is sent.

    Raises:
        QlinregError: If the circuits cannot run or, unless ``force``, are forecast to fail.
    """
    encoding = inversion.arrays
    # An all-zero target runs no circuit, but its fit still reports a circuit size, so substitute an
    # arbitrary valid target.
    targets = [
        target if problem.target.any() else encoding.any_query.target
        for problem, target in zip(problems, encoding.form.targets, strict=True)
    ]
    workload = Workload(inversion.readout(backend.noisy), np.array(targets))
    correct_damping = correct_damping and backend.noisy
    request = PlanRequest(inversion, backend, stopping, shots, workload, correct_damping)
    get_new_plan = cache(partial(create_budget_plan if stopping.budget else create_plan, request))
    return [
        _prepare_fit(
            problem,
            session,
            request,
            replace(workload, targets=target[None]),
            get_new_plan,
            force=force,
        )
        for problem, session, target in zip(problems, sessions, workload.targets, strict=True)
    ]


def run_fits(setups: Sequence[FitSetup]) -> list[GateFit]:
    """Fit each target's weights by iterative refinement, running circuits in each iteration.

    Every target's circuit sizes and shots are stored before the first job, so that a resumed run
    neither plans a later target again, nor needs quota for the jobs that it has already paid for.
    """
    for setup in setups:
        if setup.problem.target.any():
            if not setup.force:
                largest = setup.plan.inversion.largest
                circuit_count = _count_circuits(setup)
                setup.backend.check_simulation_time(largest, circuit_count, setup.plan.shots)
            feasibility.warn_if_tolerance_missed(setup.request, setup.plan, setup.workload)
            save_plan(setup.session.journal, setup.request, setup.plan)
    return [_run_fit(setup) for setup in setups]


def _run_fit(setup: FitSetup) -> GateFit:
    step = GateStep(setup)
    history = []
    if setup.problem.target.any():
        with journal_transaction(setup.session.journal):
            history = setup.request.stopping.refine(setup.problem, step, step.forecast_seconds)
    initial_error = setup.problem.error(np.zeros(setup.problem.features))
    work = _forecast_work(setup, len(history), history[-1].error if history else initial_error)
    work = work.as_spent([record.cost for record in history])
    return _create_fit(setup, history, step.first_round, work)


def forecast_fit(setup: FitSetup) -> GateFit:
    """Forecast a fit's cost without running circuits, and warn of problems that it would have.

    The returned fit has an empty history.
    """
    if setup.problem.target.any():
        arguments = (setup.request, setup.plan, setup.workload)
        feasibility.warn_if_tolerance_missed(*arguments)
        feasibility.warn_if_rounds_exhausted(*arguments)
        feasibility.warn_if_budget_exhausted(*arguments)
        if setup.request.correct_damping:
            feasibility.warn_if_no_signal(*arguments)
    work = _forecast_work(setup, _count_rounds(setup), setup.errors[-1])
    return _create_fit(setup, [], None, work)


def _prepare_fit(
    problem: Problem,
    session: Session,
    request: PlanRequest,
    workload: Workload,
    get_new_plan: Callable[[], Plan],
    *,
    force: bool,
) -> FitSetup:
    backend = request.backend
    stopping = request.stopping
    stored_plan = load_plan(session.journal, request, workload, get_new_plan)
    if stored_plan is None and backend.outage:
        raise backend.outage
    plan = stored_plan or get_new_plan()
    check_budget(request, plan)
    # Circuit sizes and shots loaded from an earlier run have passed the checks once. Skip them now,
    # so that a noisier device calibration cannot block resuming jobs that were already paid for.
    force = force or stored_plan is not None
    backend = backend.with_tiles(plan.tile_count)
    backend.check(plan.inversion.largest, plan.shots, force=force)
    if stored_plan is None:
        backend.check_tile_count(plan.inversion.largest)
    if not backend.executes:
        plan.inversion.check_computable(plan.shots)
    if not force:
        feasibility.check_convergence(request, plan, workload)
    errors = forecast_errors(plan, workload, stopping, stopping.stop_at or 0.0)
    setup = FitSetup(problem, request, workload, plan, backend, session, force, errors)
    selected = backend.settle(
        plan.inversion.largest, _count_circuits(setup), plan.shots, force=force
    )
    if backend.paid and not force:
        seconds = _forecast_work(setup, _count_rounds(setup), errors[-1]).device_seconds
        backend.check_quota(seconds and seconds * _count_targets(request))
    return replace(setup, backend=selected)


def _create_fit(
    setup: FitSetup,
    history: list[Round],
    first_round: tuple[BatchResult, Calibration] | None,
    work: Work,
) -> GateFit:
    return GateFit(
        problem=setup.problem,
        requested_inversion=setup.request.inversion,
        workload=setup.workload,
        plan=setup.plan,
        history=history,
        first_round=first_round,
        work=work,
        executes=setup.backend.executes,
        routed_size=setup.backend.measure_routed_size(setup.plan.inversion.largest),
        layout=setup.backend.describe_layout(setup.plan.inversion.largest),
    )


def _count_targets(request: PlanRequest) -> int:
    assert request.workload is not None
    return len(request.workload.targets)


def _count_rounds(setup: FitSetup) -> int:
    return len(setup.errors) if setup.problem.target.any() else 0


def _list_query_counts(setup: FitSetup, round_count: int) -> list[int]:
    """List the predictions that circuits make in each of ``round_count`` refinement iterations.

    The first iteration also has any reference predictions that calibrate the noise.
    """
    counts = [len(setup.workload.query_set.rows)] * round_count
    if counts and setup.request.correct_damping:
        counts[0] += REFERENCE_COUNT
    return counts


def _count_circuits(setup: FitSetup) -> int:
    """Return the forecast number of circuits, over all targets of the request."""
    query_count = sum(_list_query_counts(setup, _count_rounds(setup)))
    term_count = len(setup.plan.inversion.list_round_shots(None))
    return query_count * _count_targets(setup.request) * term_count


def _forecast_work(setup: FitSetup, round_count: int, error: float) -> Work:
    query_counts = _list_query_counts(setup, round_count)
    plan = setup.plan
    return Work.of_rounds(plan.inversion, setup.backend, plan.shots, query_counts, error)
