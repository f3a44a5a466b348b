"""A prediction from states or a block encoding that exist only as circuits, with no matrix."""

import math
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass, field, replace
from typing import Any, Protocol

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg._utils.warning import warn_user
from qlinreg.backends import Backend, Outcomes, Session, Task
from qlinreg.circuits import DataState, prepare_state
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.circuits.states import Amplitudes
from qlinreg.errors import ConvergenceError, DeviceError
from qlinreg.gate.calibration import Calibration
from qlinreg.gate.eigenvalue_bound import BoundTest
from qlinreg.gate.encodings import Query
from qlinreg.gate.mirror import create_mirror_term, measure_mirror_damping
from qlinreg.gate.planning.plan import Plan, PlanRequest
from qlinreg.gate.planning.planner import create_error_target, create_plan
from qlinreg.gate.planning.storage import (
    deserialize_plan,
    load_plan_record,
    save_plan_record,
    serialize_plan,
)
from qlinreg.gate.resources import Resources, Work, sum_job_costs
from qlinreg.gate.terms import Term, allocate_shots
from qlinreg.gate.uncertainty import bound_device_error
from qlinreg.runs import Journal, ReplayWarning, compute_digest, journal_transaction

_RECOVERED_JOBS_NAME = "recovered-jobs"


@dataclass(frozen=True)
class StatePrediction:
    """The value of ``x @ pinv(X) @ y`` or, for a block encoding, ``conj(x) @ pinv(A) @ y``.

    ``x`` and ``y`` are unit states.

    Attributes:
        value: The prediction, which is complex. None in a dry run.
        stderr: Its standard error from shot noise, both parts together; zero without shots. It is
            infinite if a reference circuit found no signal.
        bias: A bound on the systematic error: ``ideal_bias``, plus the worst that a device's errors
            can add at their forecast or measured rate.
        resources: The size of the largest circuit, and the work of all.
        terms: The circuits and scores for the real part, and those for the imaginary part.
        ideal_bias: A bound on the distance of the noiseless circuits' mean from the exact value, if
            the stated range contains every nonzero eigenvalue of rho, or singular value of ``A``.
        damping: The measured signal attenuation, by which ``value`` was divided if there was a
            signal. None if it was not measured.
    """

    value: complex | None
    stderr: float | None
    bias: float
    resources: Resources = field(repr=False)
    terms: tuple[list[Term], list[Term]] = field(repr=False)
    ideal_bias: float = field(repr=False)
    damping: float | None = None


class RangeTest(Protocol):
    """Circuits that test the user's bounds on a spectrum, before the prediction runs."""

    @property
    def tasks(self) -> list[Task]:
        """The circuits with their shots. The list is empty if there is nothing to test."""

    def check_size(self) -> None:
        """Raise ``TooLargeError`` if the circuits do not fit the backend."""

    def run(self, session: Session) -> None:
        """Run the circuits, and raise ``ValueError`` if their outcomes contradict the bounds."""


type RangeTestFactory = Callable[[Plan, Backend, bool], RangeTest]
"""Creates the test for a plan and its backend. The flag is False if a stored run had no test."""


def create_queries(target: Amplitudes, query: Amplitudes) -> tuple[Query, Query]:
    """Return two (row, target) pairs of circuits, for a prediction's real and imaginary parts.

    ``query`` is the state of the row to predict, and ``target`` is that of the training targets.
    """
    real = Query(prepare_state(query), prepare_state(target))
    # The circuits measure the prediction's real part, and it is linear in the target. Multiplying
    # the target by -i therefore gives the imaginary part.
    rotated_target: QuantumCircuit = real.target.copy()
    rotated_target.global_phase -= math.pi / 2
    return real, Query(real.row, rotated_target)


def forecast_prediction(request: PlanRequest, queries: tuple[Query, Query]) -> StatePrediction:
    """Choose the circuit sizes for a prediction and count its resources, without running it.

    ``queries`` has the input states for the prediction's real and imaginary parts.
    """
    return _describe_plan(request, _create_checked_plan(request), queries)


def run_prediction(
    request: PlanRequest,
    queries: tuple[Query, Query],
    create_test: RangeTestFactory,
    session: Session,
    *,
    force: bool,
    correct_damping: bool,
) -> StatePrediction:
    """Run the circuits of a complex prediction, and return its value, errors and resources.

    ``queries`` has the input states for the real and imaginary parts. The circuit sizes and shots
    are loaded from the run directory, or else chosen now. The circuits from ``create_test`` first
    test the user's bounds on the spectrum. With ``correct_damping``, which needs a unitary circuit,
    a backend with errors also runs its mirror circuit, and the value is divided by the attenuation.
    """
    backend = request.backend
    journal = session.journal
    name = _compute_plan_name(request, queries) if journal.store else ""
    record = load_plan_record(journal, name, backend) or _recover_plan_record(
        request, queries, journal
    )
    if record is not None:
        plan = deserialize_plan(request, record["plan"])
        # A stored run has passed the feasibility checks. Skip them, so that a worse device
        # calibration does not keep it from fetching its jobs.
        force = True
    elif backend.outage:
        raise backend.outage
    else:
        plan = _create_checked_plan(request)
        record = {"plan": serialize_plan(plan), "tests_bound": True}
    backend = backend.with_tiles(plan.tile_count)
    backend.check(plan.inversion.largest, plan.shots, force=force)
    forecast = _describe_plan(request, plan, queries)
    terms = [term for part in forecast.terms for term in part]
    mirrors = [create_mirror_term(terms[0])] if correct_damping and backend.has_errors else []
    if not force:
        _check_time(backend, plan, forecast.resources, len(mirrors))
    bound_test = create_test(plan, backend, record["tests_bound"])
    bound_test.check_size()
    # A resumed run reports the errors of the day on which its circuits ran.
    forecast_signal = record.setdefault("signal", forecast.resources.forecast_damping)
    save_plan_record(journal, name, request.backend, record)

    # A separate generator keeps the prediction's seeds independent of whether `bound_test` runs.
    test_rng = np.random.default_rng([int(deepcopy(session.rng).integers(2**31)), 1])
    tasks = _create_tasks([*terms, *mirrors], plan.shots)
    with journal_transaction(journal):
        bound_test.run(replace(session, rng=test_rng))
        outcomes = backend.run(tasks, session)
    calibration = Calibration()
    if mirrors:
        calibration = measure_mirror_damping(mirrors[0], outcomes[-1], backend.name)
    value, stderr = _estimate_value(terms, outcomes[: len(terms)], calibration)
    if forecast_signal is None:
        # With no error rates and no mirror circuit, every shot on a device may have an error.
        forecast_signal = 0.0 if backend.has_errors and not mirrors else 1.0
    signal = min(forecast_signal, calibration.damping)
    max_value = 1 / math.sqrt(plan.inversion.encoding.eigenvalues.min())
    resources = forecast.resources.as_spent(
        [sum_job_costs(plan.inversion, backend, session.receipts)]
    )
    return replace(
        forecast,
        value=value,
        stderr=stderr,
        bias=forecast.ideal_bias + bound_device_error(signal, calibration) * max_value,
        resources=replace(resources, circuits=len(tasks) + len(bound_test.tasks)),
        damping=calibration.damping if mirrors else None,
    )


def _check_time(backend: Backend, plan: Plan, resources: Resources, mirror_count: int) -> None:
    """Raise an error if the circuits take too long to simulate, or more time than the quota has."""
    # A mirror circuit takes at most as long as two of the others.
    circuit_count = resources.circuits + 2 * mirror_count
    backend.check_simulation_time(plan.inversion.largest, circuit_count, plan.shots)
    seconds = resources.device_seconds
    backend.check_quota(seconds and seconds * circuit_count / resources.circuits)


def _estimate_value(
    terms: list[Term], outcomes: list[Outcomes], calibration: Calibration
) -> tuple[complex, float]:
    """Return the prediction and its standard error, corrected for the attenuation.

    The first half of ``terms`` gives the real part, and the second half the imaginary part.
    """
    pairs = list(zip(terms, outcomes, strict=True))
    means = np.reshape([term.means(counts) for term, counts in pairs], (2, -1))
    value = complex(*means.sum(axis=1)) / calibration.divisor
    if not calibration.has_signal:
        return value, math.inf
    variance = sum(term.variance(counts, np.ones(1)) for term, counts in pairs)
    stderr = math.hypot(math.sqrt(variance), abs(value) * calibration.stderr)
    return value, stderr / calibration.divisor


def _create_checked_plan(request: PlanRequest) -> Plan:
    """Choose the circuit sizes and shots for ``request``.

    Raise ``ConvergenceError`` if the user fixed no size, and the relative error without shot noise
    would still exceed ``tol`` by more than 10%.
    """
    plan = create_plan(request)
    request.backend.check_tile_count(plan.inversion.largest)
    bias = float(np.abs(plan.inversion.miss).max())
    tol = request.stopping.tol
    if bias > 1.1 * tol and request.inversion.is_free:
        raise ConvergenceError(
            f"At the circuit sizes that {request.backend.name} allows, the bias would be "
            f"{bias:.2g}, which exceeds tol={tol:g}. Raise tol, or pass a narrower range as "
            f"{request.inversion.encoding.bounds_parameter}=(min, max)."
        )
    return plan


def _describe_plan(
    request: PlanRequest, plan: Plan, queries: tuple[Query, Query]
) -> StatePrediction:
    """Return a dry-run prediction: its circuits, their resources and a bound on their bias.

    The bias is the error that remains without noise, at the circuit sizes in ``plan``. ``value``
    and ``stderr`` are None.
    """
    inversion = plan.inversion
    backend = request.backend.with_tiles(plan.tile_count)
    gain_errors = np.abs(inversion.miss)
    work = Work.of_rounds(inversion, backend, plan.shots, [len(queries)], float(gain_errors.max()))
    routed_size = backend.measure_routed_size(inversion.largest)
    # Each eigenvector adds to the prediction the product of its overlaps with the unit row and
    # target, over sqrt(eigenvalue). Those products sum to at most 1 in magnitude, so the worst
    # eigenvalue bounds the error. `eigenvalues` is a grid, and 5% covers values between its points.
    bias = 1.05 * float(np.max(gain_errors / np.sqrt(inversion.encoding.eigenvalues)))
    real_terms, imaginary_terms = (list(inversion.terms(query)) for query in queries)
    resources = Resources.of(inversion, plan.shots, work, routed_size)
    terms = (real_terms, imaginary_terms)
    return StatePrediction(None, None, bias, resources, terms, ideal_bias=bias)


def create_eigenvalue_test(
    data: DataState, plan: Plan, backend: Backend, tests_bound: bool
) -> BoundTest:
    """Create the test of the user's upper bound on the eigenvalues of ``data``'s density matrix.

    If ``tests_bound`` is False, the stored run had no such test. Then warn and test the bound 1,
    which always holds and so needs no job.
    """
    max_eigenvalue = plan.inversion.encoding.bounds[1]
    if not tests_bound and max_eigenvalue < 1:
        warn_user(
            "qlinreg 0.2.0 ran this prediction, and did not test the upper bound in eigenvalues. "
            "To test it, run again with another random_state.",
            ReplayWarning,
        )
        max_eigenvalue = 1.0
    return BoundTest(data, max_eigenvalue, backend, plan.shots)


def _create_tasks(terms: list[Term], shots: int | None) -> list[Task]:
    return [Task(term.experiment, allocate_shots(term.share, shots)) for term in terms]


def _compute_plan_name(request: PlanRequest, queries: tuple[Query, Query]) -> str:
    encoding = request.inversion.encoding
    options = request.inversion.plan_key(f"tol={request.stopping.tol}", request.shots)
    states = fingerprint_circuit(encoding.preparation(queries[0]))
    return f"plan-{compute_digest([*options, encoding.bounds, encoding.feature_qubits, *states])}"


def _recover_plan_record(
    request: PlanRequest, queries: tuple[Query, Query], journal: Journal
) -> dict[str, Any] | None:
    """Recover the circuit sizes and shots of paid jobs that were stored without them.

    Compute the job keys for each size that could have been chosen, and return the record of the
    first size whose keys are in ``journal``. Return None if there is nothing to recover.

    Raises:
        DeviceError: If such jobs may belong to this prediction, and no size gives their keys.
    """
    backend = request.backend.with_tiles(1)
    stored_keys = journal.list_planless_job_keys() if backend.paid else set()
    if not stored_keys:
        return None
    recovered_keys = set(journal.load_data(_RECOVERED_JOBS_NAME) or ())
    shots = backend.most_planned_shots if request.shots == "auto" else request.shots
    for inversion in request.inversion.list_possible_choices(create_error_target(request)):
        terms = [term for query in queries for term in inversion.terms(query)]
        if keys := stored_keys.intersection(backend.compute_job_keys(_create_tasks(terms, shots))):
            journal.save_data(_RECOVERED_JOBS_NAME, sorted(recovered_keys | keys))
            return {"plan": serialize_plan(Plan(inversion, shots, 1.0)), "tests_bound": False}
    if unmatched_keys := stored_keys - recovered_keys:
        raise DeviceError(
            f"The run directory has {len(unmatched_keys)} paid job(s) from qlinreg 0.2.0, which "
            "stored no plan (circuit sizes and shots), and no plan for this prediction matches "
            "them. Nothing was sent. To resume, pass the same states and options as then. For a "
            "new prediction, pass another run_dir or random_state."
        )
    return None
