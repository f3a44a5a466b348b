"""Forecast and print the resources of fits, for ``qlinreg resources`` and ``--dry-run``."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

from qlinreg._utils.formatting import format_ranges
from qlinreg.cli.flags import translate_error
from qlinreg.cli.output import EXIT_FAILURE, print_tables
from qlinreg.errors import QlinregError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from sklearn.base import BaseEstimator

    from qlinreg.annealing import AnnealingResources
    from qlinreg.data.sources import TrainingRows
    from qlinreg.gate import Resources

_METHOD_NOTES = {
    "walk": "walk: Phase estimation with qubitization.",
    "lmr": "lmr: Phase estimation with density-matrix exponentiation.",
}

type Forecast = Resources | AnnealingResources | QlinregError
"""The resources that a fit needs, or the error that prevents it."""


def forecast_resources(
    estimator: BaseEstimator, X: TrainingRows, y: ArrayLike | None = None
) -> Forecast:
    """Return ``estimator.resources(X, y)``, or the ``QlinregError`` that it raises."""
    try:
        return estimator.resources(X, y)
    except QlinregError as error:
        return error


def print_forecasts(title: str, forecasts: Mapping[str, Forecast], *, as_json: bool) -> None:
    """Print ``forecasts`` as JSON, or as a table with a column for each and any errors below it."""
    columns: dict[str, dict[str, object]] = {}
    footnotes = []
    for name, forecast in forecasts.items():
        if isinstance(forecast, QlinregError):
            columns[name] = {"failure": str(forecast)}
            footnotes.append(f"{name}: {translate_error(forecast)}")
        else:
            columns[name] = asdict(forecast)
    if as_json:
        print(json.dumps(columns, indent=2))
        return
    for name, column in columns.items():
        if isinstance(indices := column.get("physical_qubits"), tuple):
            column["physical_qubits"] = len(indices)
            footnotes.append(f"{name} uses the physical qubits {format_ranges(indices)}.")
    if any("calls" in column for column in columns.values()):
        footnotes.append(
            "An annealer's calls and device seconds are upper limits. A rehearsal on a simulated "
            "chip gives the expected ones."
        )
    _print_columns(title, columns, footnotes)


def print_logical_resources(
    feature_count: int, condition_number: float, tol: float, methods: list[str], *, as_json: bool
) -> None:
    """Print each method's fault-tolerant cost as JSON, or as a table above its assumptions."""
    from qlinreg.gate.logical.estimate import ASSUMPTION_FIELDS, estimate_logical_resources

    columns = {
        method: asdict(
            estimate_logical_resources(
                feature_count=feature_count,
                condition_number=condition_number,
                tol=tol,
                method=method,
            )
        )
        for method in methods
    }
    if as_json:
        print(json.dumps(columns, indent=2))
        return
    footnotes = [
        f"{name.replace('_', ' ').capitalize()}: {columns[methods[0]][name]}"
        for name in ASSUMPTION_FIELDS
    ]
    footnotes += [_METHOD_NOTES[method] for method in methods if method in _METHOD_NOTES]
    for column in columns.values():
        for name in ("method", *ASSUMPTION_FIELDS):
            del column[name]
    _print_columns(
        f"Logical resources of one prediction, for an error of {tol:g}", columns, footnotes
    )


def _print_columns(
    title: str, columns: Mapping[str, Mapping[str, object]], footnotes: list[str]
) -> None:
    """Print a table with a row for each key of ``columns`` that has a value, except a failure."""
    import pandas as pd

    from qlinreg._utils.tables import Table

    keys = dict.fromkeys(key for column in columns.values() for key in column if key != "failure")
    frame = pd.DataFrame(columns, index=list(keys), dtype=object).dropna(how="all")
    frame = frame.rename(index=lambda key: key.replace("_", " "))
    print_tables([Table.from_frame(title, frame)], footnotes)


def describe_device_circuit(resources: Resources) -> str:
    """Describe a fit's largest circuit in one sentence: its gates, qubits, duration and noise."""
    facts = [f"{resources.two_qubit_gates:,} two-qubit gates"]
    if resources.tile_count > 1:
        facts[0] += f" in each of {resources.tile_count} tiles"
    if resources.physical_qubits:
        facts.append(f"physical qubits {format_ranges(resources.physical_qubits)}")
    if resources.circuit_seconds:
        facts.append(f"duration {resources.circuit_seconds * 1e6:.3g} microseconds")
    if resources.forecast_damping is not None:
        facts.append(f"forecast acceptance {resources.forecast_acceptance:.2g}")
        facts.append(f"forecast damping {resources.forecast_damping:.2g}")
    return f"The plan's largest circuit on {resources.backend}: {'; '.join(facts)}."


def print_dry_run(
    estimators: Mapping[str, BaseEstimator],
    X: TrainingRows,
    y: ArrayLike | None,
    *,
    repeats: int,
    cv: int | None,
    as_json: bool,
) -> int:
    """Print the resources of one fit of each estimator, and return the command's exit code."""
    forecasts = {
        name: forecast_resources(estimator, X, y) for name, estimator in estimators.items()
    }
    fit_count = repeats * (1 + (cv or 0))
    title = f"Resources of one fit (fits per method: {fit_count})"
    print_forecasts(title, forecasts, as_json=as_json)
    return get_exit_code(forecasts)


def get_exit_code(forecasts: Mapping[str, Forecast]) -> int:
    """Return ``EXIT_FAILURE`` if any forecast is an error, and otherwise 0."""
    has_error = any(isinstance(forecast, QlinregError) for forecast in forecasts.values())
    return EXIT_FAILURE if has_error else 0
