"""The command ``qlinreg resources``."""

from dataclasses import asdict, fields, replace
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option

import qlinreg
from qlinreg.cli.forecasts import (
    forecast_resources,
    get_exit_code,
    print_forecasts,
    print_logical_resources,
)
from qlinreg.cli.options import (
    CircuitOptions,
    FileOptions,
    GateMethod,
    JsonOption,
    MaxDeviceSecondsOption,
    ModelOptions,
    PreflightOptions,
    check_options_apply,
)
from qlinreg.cli.output import print_notes

if TYPE_CHECKING:
    from qlinreg.estimators.gate_base import GateRegressor


def show_resources(
    file_options: FileOptions,
    model_options: ModelOptions,
    circuit_options: CircuitOptions,
    preflight_options: PreflightOptions,
    source: Annotated[
        str | None,
        Argument(
            metavar="[DATA]",
            help="A data file or data set, as for compare. Omit it with --feature-count.",
        ),
    ] = None,
    feature_count: Annotated[
        int | None, Option(help="With no DATA: the features, for a fault-tolerant estimate.")
    ] = None,
    condition_number: Annotated[
        float | None, Option(help="With no DATA: the ratio of the extreme singular values.")
    ] = None,
    method: Annotated[
        GateMethod | None, Option(help="The method to show; by default both.")
    ] = None,
    tol: Annotated[
        float | None, Option(help="The error tolerance; 0.001 unless there is a time budget.")
    ] = None,
    rounds: Annotated[
        int | None, Option(help="The refinement rounds to reach --tol in; 1 without --backend.")
    ] = None,
    max_device_seconds: MaxDeviceSecondsOption = None,
    shots: Annotated[
        int | None, Option(min=1, help="The shots per prediction; planned by default.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Estimate the resources of QSVT, of each evolution and of moments, without running them.

    With --backend, forecast a whole fit on that device, for QSVT and one evolution.

    With --feature-count and --condition-number in place of DATA, estimate the logical qubits and T
    gates of one prediction on a fault-tolerant computer.
    """
    from qlinreg.data import reduce_data
    from qlinreg.refinement import SAMPLED_TOL

    if source is None:
        if feature_count is None or condition_number is None:
            raise ValueError("Pass DATA, or both --feature-count and --condition-number.")
        _check_unset(
            [
                file_options,
                model_options,
                replace(circuit_options, evolution=None),
                preflight_options,
            ],
            rounds=rounds,
            max_device_seconds=max_device_seconds,
            shots=shots,
        )
        tol = SAMPLED_TOL if tol is None else tol
        methods = _select_logical_methods(method, circuit_options.evolution)
        print_logical_resources(feature_count, condition_number, tol, methods, as_json=as_json)
        return
    if feature_count is not None or condition_number is not None:
        raise ValueError("--feature-count and --condition-number replace DATA: pass them or DATA.")
    has_backend = preflight_options.backend is not None
    estimators = _create_estimators(circuit_options, method, all_evolutions=not has_backend)
    if not has_backend and rounds is None:
        rounds = 1
    if tol is None and max_device_seconds is None:
        tol = SAMPLED_TOL
    dataset = file_options.open_dataset(source)
    reduction = reduce_data(dataset)
    print_notes(dataset.notes)
    parameters = {
        "tol": tol,
        "rounds": rounds,
        "shots": shots or "auto",
        "max_device_seconds": max_device_seconds,
        **preflight_options.to_parameters(),
        **asdict(model_options),
    }
    forecasts = {
        name: forecast_resources(estimator.set_params(**parameters), reduction)
        for name, estimator in estimators.items()
    }
    title = "Planned for the least error" if tol is None else f"Planned for an error of {tol:g}"
    if max_device_seconds is not None:
        title += f" within {max_device_seconds:g} s"
    print_forecasts(title, forecasts, as_json=as_json)
    print_notes(
        f"The error of {name} exceeds --tol {tol:g} with the circuit parameters shown."
        for name, forecast in forecasts.items()
        if tol is not None and getattr(forecast, "error", 0) > tol
    )
    raise Exit(get_exit_code(forecasts))


def _check_unset(groups: list[Any], **options: object) -> None:
    """Raise ``ValueError`` if an option that needs data is set, instead of ignoring it.

    The options are the fields of the dataclasses in ``groups``, and ``options``, whose default is
    None.
    """
    names = [name for name, value in options.items() if value is not None]
    for group in groups:
        names += [item.name for item in fields(group) if getattr(group, item.name) != item.default]
    if names:
        flag = "no-intercept" if names[0] == "fit_intercept" else names[0].replace("_", "-")
        raise ValueError(
            f"--{flag} needs DATA. An estimate from --feature-count takes only --condition-number, "
            "--tol, --method, --evolution and --json."
        )


def _select_logical_methods(method: GateMethod | None, evolution: str | None) -> list[str]:
    """Return the methods of ``estimate_logical_resources`` that the two options select."""
    evolutions = ["walk", "lmr"]
    if evolution is None:
        return {None: ["qsvt", *evolutions], "qsvt": ["qsvt"], "gate": evolutions}[method]
    check_options_apply({"gate": {"evolution": evolution}}, [method or "gate"])
    if evolution not in evolutions:
        raise ValueError(f"With no DATA, --evolution must be walk or lmr, not {evolution!r}.")
    return [evolution]


def _create_estimators(
    circuit_options: CircuitOptions, method: GateMethod | None, *, all_evolutions: bool
) -> dict[str, GateRegressor]:
    """Create an estimator for each column of the resource table, keyed by the column's name.

    There is one for QSVT, and one for each Hamiltonian simulation method (evolution) of phase
    estimation. ``--method`` and ``--evolution`` restrict them.
    """
    from sklearn.base import clone

    requested_evolution = circuit_options.evolution
    methods: list[str] = ["gate", "qsvt"]
    if method or requested_evolution:
        methods = [method or "gate"]
    if not all_evolutions:
        requested_evolution = requested_evolution or "exact"
    parameters = circuit_options.to_method_parameters()
    check_options_apply(parameters, methods)
    estimators: dict[str, GateRegressor] = {}
    if "qsvt" in methods:
        estimators["qsvt"] = qlinreg.QSVTRegressor(**parameters["qsvt"])
    if "gate" in methods:
        for evolution in [requested_evolution] if requested_evolution else ["exact", "lmr", "walk"]:
            copies = circuit_options.copies if evolution == "lmr" or requested_evolution else None
            overrides: dict[str, Any] = {"evolution": evolution, "copies": copies}
            estimators[evolution] = qlinreg.SchuldRegressor(**parameters["gate"] | overrides)
        # Add a column for inversion="moments", which saves the most with density-matrix
        # exponentiation ("lmr"). Skip it if the user set options that it rejects, such as table or
        # clock_qubits.
        if not requested_evolution and parameters["gate"].keys() <= {"copies"}:
            estimators["lmr-moments"] = clone(estimators["lmr"]).set_params(inversion="moments")
    return estimators
