"""Aggregate trial results into the data frames of comparisons and sweeps."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import scipy  # It loads each submodule on first use.
from pandas.api.typing import DataFrameGroupBy

from qlinreg.comparison.columns import (
    COUNT_COLUMNS,
    NUMERIC_COLUMNS,
    READ_COLUMNS,
    SCORE_COLUMNS,
    TEXT_COLUMNS,
    TRIAL_KEY_COLUMNS,
)
from qlinreg.comparison.residuals import compute_scores
from qlinreg.comparison.trial import Trial, TrialResult
from qlinreg.costs import REPORTED_KEYS

_INTEGER_COLUMNS = {
    *COUNT_COLUMNS,
    "total_shots",
    "support_size",
    "ranking",
    "round",
    "repeat",
    "fold",
    "seed",
}


def tabulate_fits(results: Sequence[TrialResult]) -> pd.DataFrame:
    """Return one row per fit, with a column for every metric, even if no method reports it."""
    rows = [
        {
            **_get_trial_key(result.trial),
            "seed": result.trial.seed,
            **result.metrics,
            "failure": result.failure,
        }
        for result in results
    ]
    return _build_frame(rows, [*TRIAL_KEY_COLUMNS, "seed", *TEXT_COLUMNS], NUMERIC_COLUMNS)


def tabulate_repeats(results: Sequence[TrialResult]) -> pd.DataFrame:
    """Return one row for each method and repeat, where a repeat is a rerun with other seeds.

    Errors and costs are those of the fit on all training rows. R² and RMSE are computed from the
    held-out predictions of all cross-validation folds together. ``failure`` is the first error
    message of any of these fits.
    """
    fits = tabulate_fits(results)
    full_fits = fits[fits.fold.isna()].set_index(["method", "repeat"]).drop(columns="fold")
    for key, folds in _group_folds(results).items():
        scores = compute_scores([fold.residuals for fold in folds])
        full_fits.loc[key, SCORE_COLUMNS] = [scores[name] for name in SCORE_COLUMNS]
    full_fits["failure"] = fits.groupby(full_fits.index.names).failure.first()
    return full_fits


def summarize_repeats(repeats: DataFrameGroupBy) -> pd.DataFrame:
    """Average the metrics of each group of fits, which differ only in their seeds.

    Text columns keep their first value, and ``time_to_solution``, which may be infinite, takes its
    median. Errors, the RSS, R² and RMSE gain a ``*_ci`` column: the half-width of the mean's 95%
    confidence interval.
    """
    interval_columns = ["raw_error", "error", "excess_energy", "rss", *SCORE_COLUMNS]
    half_widths = compute_interval_half_widths(repeats[interval_columns])
    means = repeats[NUMERIC_COLUMNS].mean(skipna=False)
    means["time_to_solution"] = repeats.time_to_solution.median(skipna=False)
    return repeats[TEXT_COLUMNS].first().join(means).join(half_widths)


def tabulate_rounds(results: Sequence[TrialResult]) -> pd.DataFrame:
    """Return one row per iteration of iterative refinement in each fit, with cumulative costs."""
    rows = [{**_get_trial_key(result.trial), **row} for result in results for row in result.rounds]
    numeric_columns = ["error", "raw_error", *READ_COLUMNS, *REPORTED_KEYS, *SCORE_COLUMNS]
    return _build_frame(rows, [*TRIAL_KEY_COLUMNS, "round"], numeric_columns)


def tabulate_held_out_rounds(results: Sequence[TrialResult]) -> pd.DataFrame:
    """Return cross-validation results after each round (iteration) of iterative refinement.

    The index is method, repeat and round. Costs are means over the folds, and R² and RMSE are
    computed from all folds' held-out predictions together.

    Every row must cover the same folds. A fit that ended earlier therefore repeats its last round,
    and a method is omitted if one of its folds failed or had no rounds.
    """
    folds = [result for result in results if result.trial.fold is not None]
    omitted_methods = {fold.trial.method for fold in folds if fold.failure or not fold.rounds}
    folds = [fold for fold in folds if fold.trial.method not in omitted_methods]
    round_counts: dict[str, int] = {}
    for fold in folds:
        method = fold.trial.method
        round_counts[method] = max(round_counts.get(method, 0), len(fold.rounds))
    rows: list[dict[str, object]] = []
    for (method, repeat), group in _group_folds(folds).items():
        for index in range(round_counts[method]):
            records = [_get_round(fold.rounds, index) for fold in group]
            costs = {
                name: np.mean([record.get(name, np.nan) for record in records])
                for name in REPORTED_KEYS
            }
            scores = compute_scores([_get_round(fold.residuals_by_round, index) for fold in group])
            rows.append({"method": method, "repeat": repeat, "round": index + 1, **costs, **scores})
    keys = ["method", "repeat", "round"]
    return _build_frame(rows, keys, [*REPORTED_KEYS, *SCORE_COLUMNS]).set_index(keys)


def compute_interval_half_widths(repeats: DataFrameGroupBy) -> pd.DataFrame:
    """Return the half-width of the 95% Student's t interval of each column's mean, as ``*_ci``."""
    return (repeats.sem() * scipy.special.stdtrit(repeats.count() - 1, 0.975)).add_suffix("_ci")


def serialize_row(row: pd.Series) -> dict[str, object]:
    """Convert ``row`` to JSON-compatible values. Missing and infinite numbers become None."""
    return {str(column): _serialize_value(str(column), value) for column, value in row.items()}


def _serialize_value(column: str, value: str | list[object] | float) -> object:
    if isinstance(value, str | list):
        return value
    if pd.isna(value) or np.isinf(value):
        return None
    return int(value) if column in _INTEGER_COLUMNS and value == round(value) else float(value)


def _group_folds(results: Sequence[TrialResult]) -> dict[tuple[str, int], list[TrialResult]]:
    """Group the cross-validation fits by method and repeat index, and omit the fits on all rows."""
    groups: dict[tuple[str, int], list[TrialResult]] = {}
    for result in results:
        if result.trial.fold is not None:
            groups.setdefault((result.trial.method, result.trial.repeat), []).append(result)
    return groups


def _get_round[T](rounds: Sequence[T], index: int) -> T:
    """Return ``rounds[index]``, or the last element if the fit stopped before that iteration."""
    return rounds[min(index, len(rounds) - 1)]


def _build_frame(
    rows: list[dict[str, object]], label_columns: list[str], numeric_columns: list[str]
) -> pd.DataFrame:
    """Select columns from ``rows``. A numeric column is NaN wherever a row lacks it."""
    # Use floats, since gate counts can overflow int64.
    values = np.array([[row.get(name) for name in numeric_columns] for row in rows], dtype=float)
    numeric = pd.DataFrame(values.reshape(-1, len(numeric_columns)), columns=numeric_columns)
    return pd.concat([pd.DataFrame(rows, columns=label_columns), numeric], axis=1)


def _get_trial_key(trial: Trial) -> dict[str, object]:
    fold = np.nan if trial.fold is None else trial.fold
    return {"method": trial.method, "repeat": trial.repeat, "fold": fold}
