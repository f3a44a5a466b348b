"""Build the display tables of a comparison or a sweep from its data frames."""

import numpy as np
import pandas as pd

from qlinreg._utils.formatting import format_number
from qlinreg._utils.tables import Table
from qlinreg.comparison.columns import SCORE_COLUMNS, SUBSET_COLUMNS

_COST_TITLE = "Cost (qubits, gates and copies are for one circuit)"
_READS_TITLE = "Reads of the first sampler call (excess energy: 0 is optimal, 1 is random bits)"
_HELD_OUT_TITLE = "Held-out scores (predicted classically, from each fold's fitted weights)"


def build_comparison_tables(
    target: str,
    weights: pd.DataFrame,
    summary: pd.DataFrame,
    disagreement: pd.DataFrame,
    reference: str,
) -> dict[str, Table]:
    """Build the display tables, by name, for a comparison of methods that predict ``target``.

    They show each method's ``weights``, its metrics in ``summary`` and, with more than two methods,
    the pairwise distances between their predictions in ``disagreement``. ``reference`` names the
    solution that errors are measured against.
    """
    labelled_weights = weights.set_axis(format_weight_labels(weights))
    tables = {"weights": Table.from_frame(f"Weights for {target}", labelled_weights, digits=6)}
    summary_tables = build_summary_tables(summary, reference)
    if "subsets" in summary_tables:
        tables = {"subsets": summary_tables["subsets"], **tables}
    tables |= summary_tables
    if len(disagreement) > 2:
        # The matrix is symmetric, so show each pair once.
        pairs = disagreement.where(np.tri(len(disagreement), k=-1, dtype=bool)).iloc[1:, :-1]
        tables["disagreement"] = Table.from_frame("Disagreement between predictions", pairs, 2)
    return tables


def build_summary_tables(summary: pd.DataFrame, reference: str) -> dict[str, Table]:
    """Build the display tables, by name, of the metrics in ``summary``.

    A table has the rows that have one of its metrics, and is omitted if there are none. A method
    that selects features has its support and RSS in place of its distance from ``reference``.
    """
    subsets = _select_columns(
        summary, support_size="size", rss="training RSS", support="selected features"
    )
    execution = _select_columns(summary, backend="backend", execution="how", given="compiled from")
    execution.loc[summary.failure.notna(), "how"] = "failed"
    distances = _select_columns(
        summary[summary.rss.isna()],
        raw_error="raw",
        first_round_error="line-searched",
        error="final",
        rounds="rounds",
    )
    if summary.rss.notna().any() and len(distances) == 1:
        distances = distances[:0]  # Only the reference is left.
    costs = _select_columns(
        summary,
        given="compiled from",
        qubits="qubits",
        two_qubit_gates="2q gates",
        copies="copies",
        circuits="circuits",
        shots="shots",
        reads="reads",
        replayed="jobs replayed",
        device_seconds="device seconds",
        seconds="seconds",
    )
    reads = _select_columns(
        summary,
        ranking="rank",
        excess_energy="excess energy",
        broken_chains="broken chains",
        success_probability="success probability",
        time_to_solution="time to solution (s)",
    )
    contents = {
        "subsets": ("Subset selection", subsets, 6),
        "execution": ("Execution", execution, 3),
        "errors": (f"Distance from the {reference}'s predictions", distances, 2),
        "costs": (_COST_TITLE, costs.mask(costs == 0), 3),
        "reads": (_READS_TITLE, reads, 2),
        "scores": (_HELD_OUT_TITLE, _select_columns(summary, r2="R²", rmse="RMSE"), 5),
    }
    return {
        name: Table.from_frame(_explain_intervals(title, frame), frame.dropna(how="all"), digits)
        for name, (title, frame, digits) in contents.items()
        if frame.notna().any(axis=None)
    }


def describe_reference(has_constraints: bool) -> str:
    """Name the exact solution of a least-squares problem with or without constraints."""
    return "constrained optimum" if has_constraints else "pseudo-inverse"


def format_support(features_by_target: dict[str, list[str]]) -> str:
    """List the selected features as "a, b" or, with several targets, as "y0: a, b; y1: c"."""
    lists = {target: ", ".join(names) or "(none)" for target, names in features_by_target.items()}
    if len(lists) == 1:
        return next(iter(lists.values()))
    return "; ".join(f"{target}: {names}" for target, names in lists.items())


def format_weight_labels(weights: pd.DataFrame) -> list[str]:
    """Label each row of ``weights`` as "feature" or, with several targets, "target: feature"."""
    return [name if isinstance(name, str) else ": ".join(name) for name in weights.index]


def _explain_intervals(title: str, frame: pd.DataFrame) -> str:
    """Return ``title``, with the meaning of "±" if a numeric cell of ``frame`` has an interval."""
    has_interval = any(" ± " in str(cell) for cell in frame.to_numpy().flat)
    return f"{title}, with 95% intervals over the seeds" if has_interval else title


def _select_columns(summary: pd.DataFrame, **headings: str) -> pd.DataFrame:
    """Select those of the keywords' columns that exist, with the keywords' values as headings."""
    return pd.DataFrame(
        {
            heading: _format_intervals(summary, column)
            for column, heading in headings.items()
            if column in summary
        }
    )


def _format_intervals(summary: pd.DataFrame, column: str) -> pd.Series:
    """Return ``summary[column]``, with each value that has a confidence interval as "mean ± h".

    The half-width ``h`` comes from the column ``f"{column}_ci"``, and is shown only if positive.
    """
    values = summary[column].astype(object)
    digits = 5 if column in (*SCORE_COLUMNS, *SUBSET_COLUMNS) else 2
    for method, half_width in summary.get(f"{column}_ci", pd.Series()).items():
        if half_width > 0:
            rounded_half_width = format_number(float(f"{half_width:.1g}"))
            values[method] = f"{format_number(values[method], digits)} ± {rounded_half_width}"
    return values
