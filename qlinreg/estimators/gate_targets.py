"""Plan, fit and predict all targets of a gate-model estimator, given its parameters."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
from numpy.typing import ArrayLike

from qlinreg._utils.validation import check_count, check_flag
from qlinreg.backends import Backend, BackendLike, Session, resolve_backend
from qlinreg.backends.resolve import resolve_tiles
from qlinreg.data import Problem
from qlinreg.data.problem import group_by_matrix
from qlinreg.data.row_forms import RowForm
from qlinreg.data.sources import TrainingRows
from qlinreg.device_budget import DeviceBudget
from qlinreg.estimators.connection import Connection, get_open_session, open_connection
from qlinreg.estimators.parameters import GateParameters
from qlinreg.estimators.run_inputs import derive_target_seeds, list_run_data
from qlinreg.gate import Estimate, Inversion, Resources
from qlinreg.gate.encodings import ArrayEncoding
from qlinreg.gate.fitting import FitSetup, GateFit, forecast_fit, prepare_fits
from qlinreg.gate.inversions.error_target import Shots
from qlinreg.gate.inversions.factories import InversionFactory
from qlinreg.gate.prediction import EstimateOptions, estimate_rows
from qlinreg.refinement import Stopping
from qlinreg.runs import journal_transaction

NO_CIRCUIT_MESSAGE = (
    "Every feature is constant, so there is no circuit: the prediction is the mean of y."
)


@dataclass(frozen=True)
class TrainingData:
    """The arguments of ``fit``, and the reduced problem of each target."""

    X: TrainingRows
    y: ArrayLike | None
    sample_weight: ArrayLike | None
    problems: Sequence[Problem]


@dataclass(frozen=True)
class FittedTarget:
    """One target's fit, and the connection through which it predicts."""

    fit: GateFit
    connection: Connection


def resolve_shots_option(shots: Shots, backend: Backend) -> Shots:
    """Validate ``shots``. None becomes ``"auto"`` if the backend has no exact probabilities."""
    if isinstance(shots, str) and shots == "auto":
        return "auto"
    return check_count("shots", shots) or (None if backend.exact else "auto")


def prepare_targets(
    parameters: GateParameters, factory: InversionFactory, data: TrainingData
) -> list[tuple[FitSetup, Connection]]:
    """Choose circuit sizes and check feasibility for every column of y, before any job is sent.

    Columns (targets) that have the same data matrix share one choice of sizes and shots.

    Returns:
        For each target in order, the inputs of its fit and its open backend connection. The list
        is empty if every feature is constant.
    """
    for name in ("reduce_rows", "correct_damping", "force"):
        check_flag(name, getattr(parameters, name))
    get_backend = cache(partial(resolve_backend, parameters.backend, parameters.pass_manager))
    target_count = sum(bool(problem.target.any()) for problem in data.problems)
    budget = DeviceBudget.from_option(parameters.max_device_seconds, target_count)
    prepared = [
        pair
        for problems in group_by_matrix(data.problems)
        for pair in _prepare_group(parameters, factory, data, problems, get_backend, budget)
    ]
    if len(prepared) < len(data.problems):  # The matrix of some target has rank 0.
        return []
    return sorted(prepared, key=lambda pair: pair[0].problem.column)


def forecast_targets(
    parameters: GateParameters, factory: InversionFactory, data: TrainingData
) -> list[GateFit]:
    """Forecast the fit of each column of y, with all feasibility checks and with no job sent."""
    prepared = prepare_targets(parameters, factory, data)
    if not prepared:
        raise ValueError(NO_CIRCUIT_MESSAGE)
    return [forecast_fit(setup) for setup, _ in prepared]


def list_resources(fits: Sequence[GateFit]) -> list[Resources]:
    """List each fit's circuit size, and its totals of circuits, jobs, shots and time."""
    return [
        Resources.of(fit.plan.inversion, fit.plan.shots, fit.work, fit.routed_size) for fit in fits
    ]


def estimate_targets(
    parameters: GateParameters,
    requested_backend: BackendLike,
    targets: Sequence[FittedTarget],
    rows: np.ndarray,
    shots: int | None,
    probe_count: int,
) -> Estimate:
    """Predict ``rows`` for every column of y (target), by running circuits for each row.

    Args:
        parameters: The estimator's parameters. Their ``backend`` is not used.
        requested_backend: The current ``backend`` parameter, which may differ from the fit's.
        targets: The fitted targets.
        rows: The validated rows, of shape (rows, features).
        shots: The shots of each prediction. With None, each target uses the shots of the fit of the
            first target that has the same ridge penalty ``alpha``.
        probe_count: The number of extra predictions with known values, which measure the error of a
            noisy backend, for each target.
    """
    if not targets:
        raise ValueError(NO_CIRCUIT_MESSAGE)
    shots = check_count("shots", shots)
    shots_by_alpha = {
        target.fit.problem.alpha: shots or target.fit.plan.shots for target in reversed(targets)
    }
    connections = _connect_targets(parameters, requested_backend, targets)
    estimates = []
    backend_names = set()
    with journal_transaction(*(session.journal for _, session in connections)):
        for target, (connected_backend, session) in zip(targets, connections, strict=True):
            backend = resolve_estimate_tiles(connected_backend, parameters.tile_count, target.fit)
            options = EstimateOptions(
                shots=shots_by_alpha[target.fit.problem.alpha],
                correct_damping=parameters.correct_damping,
                probe_count=probe_count,
                force=parameters.force,
            )
            estimate, selected_backend = estimate_rows(target.fit, rows, backend, session, options)
            estimates.append(estimate)
            backend_names.add(selected_backend.name)
    max_shots = backend.resolve_shots(max(filter(None, shots_by_alpha.values()), default=None))
    return Estimate.of(estimates, ", ".join(sorted(backend_names)), max_shots)


def resolve_estimate_tiles(backend: Backend, tile_count: int | None, fit: GateFit) -> Backend:
    """Return ``backend`` set to run ``tile_count`` instances of each circuit side by side.

    None takes the count that ``fit`` used. It is not chosen again from the device's current
    calibration, since a resumed run must request the same jobs.
    """
    if tile_count is None:
        return backend.with_tiles(fit.plan.tile_count)
    tiled_backend = resolve_tiles(backend, tile_count)
    if tile_count != fit.plan.tile_count:
        tiled_backend.check_tile_count(fit.plan.inversion.largest)
    return tiled_backend


def _prepare_group(
    parameters: GateParameters,
    factory: InversionFactory,
    data: TrainingData,
    problems: list[Problem],
    get_backend: Callable[..., Backend],
    budget: DeviceBudget | None,
) -> list[tuple[FitSetup, Connection]]:
    """Choose circuit sizes and open a backend connection for each of ``problems``.

    The problems are regression targets that share a data matrix. If its rank is 0, only validate
    the options, and return an empty list.
    """
    inversion = _create_inversion(parameters, factory, data, problems) if problems[0].rank else None
    backend = get_backend(closed_form=inversion is not None and inversion.has_closed_form)
    backend = resolve_tiles(backend, parameters.tile_count)
    shots = resolve_shots_option(parameters.shots, backend)
    stopping = Stopping.of(
        parameters.tol,
        parameters.rounds,
        parameters.max_rounds,
        sampled=shots is not None,
        paid=backend.paid,
        budget=budget,
    )
    seeds = derive_target_seeds(parameters.random_state, len(data.problems))
    connections = [Connection() for _ in problems]
    sessions = [
        open_connection(
            connection,
            parameters.backend,
            backend,
            parameters.run_dir,
            seeds[problem.column],
            list_run_data(problem),
        )[1]
        for connection, problem in zip(connections, problems, strict=True)
    ]
    if inversion is None:
        return []
    setups = prepare_fits(
        problems,
        sessions,
        inversion,
        backend,
        stopping,
        shots,
        correct_damping=parameters.correct_damping,
        force=parameters.force,
    )
    return list(zip(setups, connections, strict=True))


def _create_inversion(
    parameters: GateParameters,
    factory: InversionFactory,
    data: TrainingData,
    problems: list[Problem],
) -> Inversion:
    if parameters.reduce_rows:
        form = factory.select_rows(problems)
    else:
        form = RowForm.from_samples(problems, data.X, data.y, data.sample_weight)
    return factory.create_inversion(ArrayEncoding(form, parameters.state_preparation))


def _connect_targets(
    parameters: GateParameters, requested_backend: BackendLike, targets: Sequence[FittedTarget]
) -> list[tuple[Backend, Session]]:
    """Return the backend and session of each fitted target, and reconnect where needed.

    That is needed after unpickling, after a change of backend, and after a service outage.
    """
    get_backend = cache(partial(resolve_backend, requested_backend, parameters.pass_manager))
    seeds = derive_target_seeds(parameters.random_state, len(targets))
    return [
        get_open_session(target.connection, requested_backend)
        or open_connection(
            target.connection,
            requested_backend,
            get_backend(closed_form=target.fit.plan.inversion.has_closed_form),
            parameters.run_dir,
            seed,
            list_run_data(target.fit.problem),
        )
        for target, seed in zip(targets, seeds, strict=True)
    ]
