"""Measure the error and the cost as a function of one setting."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from qlinreg._utils.tables import Table
from qlinreg._utils.validation import check_choice, check_count
from qlinreg._utils.warning import warn_user
from qlinreg.comparison import aggregation, sweep_parameters
from qlinreg.comparison.baselines import get_constraints
from qlinreg.comparison.folds import ComparisonData, Folds
from qlinreg.comparison.tables import build_summary_tables, describe_reference
from qlinreg.comparison.trial import TrialResult, create_trials, run_trials
from qlinreg.data.arrays import Rows


def sweep(
    X: Rows,
    y: ArrayLike,
    setting: str,
    values: Iterable[Any],
    *,
    estimator: BaseEstimator | None = None,
    cv: Folds = None,
    groups: ArrayLike | None = None,
    repeats: int = 1,
    random_state: int = 0,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Fit an estimator for each value of one setting, on the same folds and with the same seeds.

    Circuit parameters that the estimator leaves unset, such as its number of phase estimation
    qubits, are chosen automatically for each value. They are reused if an identical earlier fit
    stored them in the estimator's ``run_dir``.

    Args:
        X: The data, of shape (rows, features).
        y: The targets, of shape (rows,) or (rows, targets).
        setting: ``"clock_qubits"``, ``"copies"``, ``"shots"``, ``"degree"``, ``"num_reads"``,
            ``"precision_bits"``, ``"chain_strength"``, ``"annealing_time"`` (in microseconds) or
            ``"noise"``; with an ``estimator``, also any of its parameters. ``"noise"`` is the
            parameter of a ``SimulatedDevice`` for the gate model, and of a ``SimulatedChip`` for
            annealing. A setting that needs a chip replaces ``sampler="simulated"`` with Pegasus.
        values: The values of ``setting``.
        estimator: The estimator to vary. The default is a method that has the setting, without
            iterative refinement; for ``"noise"`` it is QSVT. For ``"precision_bits"`` it is the
            QUBO of Date and Potok on standardised data, with that many positive and that many
            negative bits per weight.
        cv: A number of shuffled folds, or any scikit-learn splitter.
        groups: Group labels of shape (rows,). All rows of a group are in the same fold.
        repeats: The number of fits with different seeds.
        random_state: The seed for the folds, and for the estimator if it has none.
        n_jobs: The number of parallel fits, as in joblib.

    Returns:
        One row per value and repeat: the setting, then the errors and costs of the fit on all
        rows, or its ``failure``. With ``cv``, ``r2`` and ``rmse`` are pooled over the folds,
        predicted from the fitted weights, and ``held_out`` lists them after each round.
        If the setting changes only how a QUBO is sampled, ``ranking`` orders the values by their
        mean ``excess_energy``, from 1 for the best. The errors cannot do that, since a round keeps
        only its best read.
        ``attrs["has_mistake"]`` is True if invalid input or a missing extra caused a failure.

    Raises:
        ValueError: If the data or an option is invalid, or the estimator has no such setting.

    Example:
        >>> X, y = [[0], [1], [2], [3]], [0, 1, 2, 4]
        >>> sweep(X, y, "shots", [100, 1000]).total_shots.tolist()
        [100.0, 1000.0]
    """
    check_count("repeats", repeats, optional=False)
    check_count("random_state", random_state, minimum=0, optional=False)
    values = list(values)
    if not values:
        raise ValueError("values must contain at least one value, but it is empty.")
    if setting in sweep_parameters.INTEGER_SETTINGS:
        # Accept floats, such as those from np.logspace.
        values = [round(value) if isinstance(value, Real) else value for value in values]
    data = ComparisonData.from_inputs(X, y, None, groups, [estimator])
    if estimator is None:
        check_choice("setting", setting, sweep_parameters.SETTINGS)
        estimator = sweep_parameters.create_single_round_estimator(
            sweep_parameters.get_default_method(setting), setting, values, data.feature_count
        )
    splits = data.create_splits(cv, groups, random_state)
    trials = []
    for index, value in enumerate(values):
        variant = sweep_parameters.apply_setting(estimator, setting, value)
        # Name the method by the value's index, since values may repeat or be unhashable.
        trials += create_trials(str(index), variant, repeats, splits, random_state)
    trials = [replace(trial, may_continue_run=False) for trial in trials]
    results = run_trials(trials, data, n_jobs)
    _emit_warnings(results, setting, values)

    frame = aggregation.tabulate_repeats(results)
    # Copy the shots that each fit used, because if setting is "shots", that column is replaced
    # below with the setting's values.
    frame["total_shots"] = frame.shots
    if splits:
        curves = _collect_held_out_curves(results)
        frame["held_out"] = [curves.get(key, []) for key in frame.index]
    frame = frame.reset_index().drop(columns=["method", setting], errors="ignore")
    frame.insert(0, setting, pd.Series([value for value in values for _ in range(repeats)]))
    is_sampling_setting = setting.split("__")[-1] in sweep_parameters.SAMPLING_SETTINGS
    if is_sampling_setting and frame.excess_energy.notna().any():
        energies = frame.excess_energy.groupby(frame.index // repeats).transform("mean")
        frame.insert(1, "ranking", energies.rank(method="dense"))
    frame.attrs["has_constraints"] = any(get_constraints(trial.estimator) for trial in trials)
    frame.attrs["has_mistake"] = any(result.is_usage_error for result in results)
    return frame


def get_primary_metric(frame: pd.DataFrame) -> str:
    """Return the column of a sweep's ``frame`` that best shows the effect of its setting."""
    if "ranking" in frame:
        return "excess_energy"
    return "rss" if frame.rss.notna().any() else "error"


def summarize_sweep(frame: pd.DataFrame) -> pd.DataFrame:
    """Average the repeats of each value in a sweep's ``frame``, indexed as "setting=value"."""
    labels = f"{frame.columns[0]}=" + format_value_labels(frame)
    repeats = frame.assign(shots=frame.total_shots).groupby(labels, sort=False)
    summary = aggregation.summarize_repeats(repeats)
    if "ranking" in frame:
        summary["ranking"] = repeats.ranking.min()
    return summary


def build_sweep_tables(frame: pd.DataFrame) -> dict[str, Table]:
    """Build the display tables of a sweep's ``frame``, by name.

    If the excess energy ranks the values, its table is first. The errors of single rounds are then
    omitted: they are those of the best read, which is about as good among random bits.
    """
    summary = summarize_sweep(frame)
    reference = describe_reference(frame.attrs.get("has_constraints", False))
    tables = build_summary_tables(summary, reference)
    if "ranking" not in frame:
        return tables
    if not (frame.rounds > 1).any():
        tables.pop("errors", None)
    return {"reads": tables["reads"]} | tables if "reads" in tables else tables


def format_value_labels(frame: pd.DataFrame) -> pd.Series:
    """Return a label for the swept value in each row of ``frame``, the result of :func:`sweep`.

    A device or sampler is labelled with its name. Distinct objects that have the same name get the
    suffixes " (1)", " (2)" and so on.
    """
    values = frame.iloc[:, 0]
    labels = values.map(_format_value)
    object_ids = values.map(lambda value: 0 if pd.api.types.is_scalar(value) else id(value))
    ids_by_label = object_ids.groupby(labels)
    suffixes = ids_by_label.transform(lambda ids: ids.factorize()[0] + 1).map(" ({})".format)
    return (labels + suffixes).where(ids_by_label.transform("nunique") > 1, labels)


def _format_value(value: object) -> str:
    if isinstance(value, float):  # pandas stores None among numbers as NaN.
        return "None" if math.isnan(value) else f"{value:.12g}"
    return str(getattr(value, "name", None) or value)


def _emit_warnings(results: Sequence[TrialResult], setting: str, values: Sequence[Any]) -> None:
    """Emit each distinct warning from the fits, prefixed with ``setting`` and its value."""
    messages = (
        f"At {setting}={values[int(result.trial.method)]}: {message}"
        for result in results
        for message in result.warning_messages
    )
    for message in dict.fromkeys(messages):
        warn_user(message)


def _collect_held_out_curves(
    results: Sequence[TrialResult],
) -> dict[tuple[str, int], list[dict[str, float]]]:
    """Return the cross-validated R² and RMSE, and the costs, after each refinement iteration.

    The keys are pairs of a method name and a repeat index.
    """
    rounds = aggregation.tabulate_held_out_rounds(results).reset_index("round")
    curves = rounds.dropna(axis=1, how="all").groupby(level=["method", "repeat"])
    return {key: curve.to_dict("records") for key, curve in curves}
