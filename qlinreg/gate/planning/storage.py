"""Plans in the run directory.

Planning depends on the device's calibration, which changes daily. A resumed run must build the
same circuits to match its stored jobs, so it loads its plan.
"""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from qlinreg.backends import Backend
from qlinreg.device_budget import DeviceBudget, RoundSeconds
from qlinreg.gate.planning.budget import attach_round_seconds, count_affordable_rounds
from qlinreg.gate.planning.forecast import forecast_errors
from qlinreg.gate.planning.plan import Plan, PlanRequest, Workload
from qlinreg.runs import Journal, compute_digest, may_continue_runs

# A plan whose jobs are paid for may leave this many times the error of a new plan.
_MAX_ERROR_RATIO = 1.25
_SECONDS_KEY = "round_seconds"


def serialize_plan(plan: Plan) -> dict[str, Any]:
    """Return the circuit sizes, shots, parallel circuit count and forecast times as JSON values."""
    record = {**plan.inversion.sizes, "shots": plan.shots, "tile_count": plan.tile_count}
    if plan.round_seconds:
        record[_SECONDS_KEY] = list(plan.round_seconds)
    return record


def deserialize_plan(request: PlanRequest, record: Mapping[str, Any]) -> Plan:
    """Rebuild the circuit sizes and shots from a ``record`` of :func:`serialize_plan`.

    The noise forecast is not stored, and is computed from the backend's current error rates.
    """
    sizes = dict(record)
    shots = sizes.pop("shots")
    backend = request.backend.with_tiles(sizes.pop("tile_count", 1))
    round_seconds = sizes.pop(_SECONDS_KEY, None)
    inversion = request.inversion.resized(sizes)
    plan = replace(Plan.from_transpiled(inversion, backend), shots=shots)
    if round_seconds:
        return replace(plan, round_seconds=RoundSeconds(*round_seconds))
    if request.stopping.budget and request.backend.outage:
        raise request.backend.outage
    return attach_round_seconds(request, plan) if request.stopping.budget else plan


def _list_plan_names(name: str, backend: Backend) -> list[str]:
    """List the keys under which a run's circuit sizes may be stored. New records use the first.

    Tiles are instances of a circuit that run side by side on a device, and ``name`` is the key for
    one tile. If ``backend.tile_count`` is None, the count is chosen automatically, and may also
    continue a run with one tile, such as every run of qlinreg 0.2.0.
    """
    if backend.tile_count is None:
        return [f"{name}-tiles", name]
    return [name if backend.tile_count == 1 else f"{name}-tiles{backend.tile_count}"]


def load_plan_record(journal: Journal, name: str, backend: Backend) -> dict[str, Any] | None:
    """Return the circuit sizes and shots that ``journal`` stores for ``name``, or None.

    The key also depends on ``backend.tile_count``, the number of parallel instances of a circuit.
    """
    return next(filter(None, map(journal.load_data, _list_plan_names(name, backend))), None)


def save_plan_record(journal: Journal, name: str, backend: Backend, record: object) -> None:
    """Store ``record`` in ``journal``, under a key from ``name`` and ``backend.tile_count``."""
    journal.save_data(_list_plan_names(name, backend)[0], record)


def save_plan(journal: Journal, request: PlanRequest, plan: Plan) -> None:
    """Store the circuit sizes and shots in ``plan``, so that a later fit can resume the run.

    They are stored under a key for exactly ``request``. They are also stored under keys that ignore
    the time budget or all stopping criteria, so that a fit that changes those can reuse the jobs.
    """
    if journal.store is None:  # Computing a name hashes all of the encoded data.
        return
    record = serialize_plan(plan)
    save_plan_record(journal, _compute_name(request), request.backend, record)
    if request.stopping.budget:
        save_plan_record(journal, _compute_any_budget_name(request), request.backend, record)
    # Circuits sized to reach tol with no refinement are too costly to reuse for many iterations.
    if request.stopping.rounds != 1:
        save_plan_record(journal, _compute_latest_name(request), request.backend, record)


def load_plan(
    journal: Journal, request: PlanRequest, workload: Workload, get_new_plan: Callable[[], Plan]
) -> Plan | None:
    """Return the stored circuit sizes and shots (the plan) for ``request``, or None.

    If ``request`` has none and the backend is paid, use those of a similar earlier request. They
    suit this one less well, but they let it reuse paid jobs. First try the same request with
    another time budget or fewer refinement rounds. Then try the latest plan for the same data and
    options, if its forecast error on ``workload`` is within the tolerance or close to that of
    ``get_new_plan()``. Reject such a plan if its first round would exceed the time budget.
    """
    if journal.store is None:
        return None
    if record := _load_record(journal, request, _compute_name):
        return deserialize_plan(request, record)
    if not (request.backend.paid and may_continue_runs.get()):
        return None
    plan = _load_continued_plan(journal, request, workload, get_new_plan)
    if plan and request.stopping.budget and not count_affordable_rounds(request, plan):
        return None
    return plan


def _load_continued_plan(
    journal: Journal, request: PlanRequest, workload: Workload, get_new_plan: Callable[[], Plan]
) -> Plan | None:
    stopping = request.stopping
    if stopping.budget and (record := _load_record(journal, request, _compute_any_budget_name)):
        return deserialize_plan(request, record)
    for rounds in reversed(range(1, stopping.rounds or 1)):
        shorter_request = replace(request, stopping=replace(stopping, rounds=rounds))
        if record := _load_record(journal, shorter_request, _compute_name):
            return deserialize_plan(request, record)
    if not (record := _load_record(journal, request, _compute_latest_name)):
        return None
    latest_plan = deserialize_plan(request, record)
    latest_error = forecast_errors(latest_plan, workload, stopping, stopping.tol)[-1]
    new_error = forecast_errors(get_new_plan(), workload, stopping, stopping.tol)[-1]
    max_error = stopping.tol if new_error <= stopping.tol else _MAX_ERROR_RATIO * new_error
    return latest_plan if latest_error <= max_error else None


def _load_record(
    journal: Journal, request: PlanRequest, compute_name: Callable[[PlanRequest], str]
) -> Mapping[str, Any] | None:
    """Load the stored circuit sizes and shots for ``request``, or return None.

    A record that was stored for more general options also counts, if this request allows its sizes.
    So ``block_encoding="binary"`` continues a run in which ``"auto"`` chose that encoding.
    """
    for inversion in request.inversion.list_plan_sources():
        name = compute_name(replace(request, inversion=inversion))
        record = load_plan_record(journal, name, request.backend)
        if record and request.inversion.accepts_sizes(record):
            return record
    return None


def _compute_name(request: PlanRequest) -> str:
    stopping = request.stopping
    text = f"tol={stopping.tol}, stop_at={stopping.stop_at}, rounds={stopping.rounds}"
    if stopping.budget:
        text += f", max_device_seconds={stopping.budget.max_seconds}"
    key = [*request.inversion.plan_key(text, request.shots), request.inversion.encoding.data]
    return f"plan-{compute_digest(key)}"


def _compute_any_budget_name(request: PlanRequest) -> str:
    """Return a storage key for ``request`` that is the same for every ``max_device_seconds``."""
    stopping = replace(request.stopping, budget=DeviceBudget(0.0, 1))
    return _compute_name(replace(request, stopping=stopping))


def _compute_latest_name(request: PlanRequest) -> str:
    """Return a storage key for ``request`` that ignores ``tol``, ``rounds`` and the time budget."""
    stopping = replace(request.stopping, tol=0, stop_at=0, rounds=0, budget=None)
    return _compute_name(replace(request, stopping=stopping))
