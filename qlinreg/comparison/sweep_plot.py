"""The plot of one metric of a sweep against the swept setting."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from qlinreg._utils.validation import check_choice
from qlinreg.comparison.plot_style import (
    MIN_PLOTTED_ERROR,
    add_legend,
    add_legend_key,
    format_label,
    get_or_create_axes,
    plot_seeds,
    set_logarithmic_x_axis,
)
from qlinreg.comparison.sweeps import format_value_labels, get_primary_metric

_METRIC_LABELS = {
    "error": "relative error of the predictions",
    "excess_energy": "excess energy (1 is random bits)",
    "broken_chains": "fraction of broken chains",
    "success_probability": "success probability of a read",
    "time_to_solution": "time to solution (s)",
    "rss": "training RSS",
    "rmse": "held-out RMSE",
    "r2": "held-out R²",
    "device_seconds": "device time (s)",
}
_SETTING_LABELS = {
    "annealing_time": "annealing time (\N{MICRO SIGN}s)",
    "num_reads": "reads per call",
    "n_nonzero_coefs": "subset size",
}
_LOGARITHMIC_SETTINGS = (
    "copies",
    "shots",
    "num_reads",
    "noise",
    "chain_strength",
    "annealing_time",
)


def plot_sweep(
    sweep: pd.DataFrame, ax: Axes | None = None, label: str | None = None, column: str | None = None
) -> Axes:
    """Plot a metric against the swept setting, as its median over the seeds.

    Up to five seeds are also drawn individually, and more as their interquartile range.

    Args:
        sweep: The result of :func:`~qlinreg.sweep`. Non-numeric values are evenly spaced.
        ax: The axes to draw on. None creates a figure.
        label: The line's label in the legend. The default is the name of the backend.
        column: The metric: ``"error"``, ``"excess_energy"``, ``"broken_chains"``,
            ``"success_probability"``, ``"time_to_solution"``, ``"rss"``, ``"rmse"``, ``"r2"`` or
            ``"device_seconds"``. The default is the excess energy if the setting changes only how
            a QUBO is sampled, the RSS for subset selection, and otherwise the error. With
            ``"error"``, a dashed line shows the error before iterative refinement (``raw_error``)
            if any fit ran several iterations.

    Returns:
        The axes.

    Raises:
        ValueError: If ``column`` is unknown.
    """
    column = column or get_primary_metric(sweep)
    check_choice("column", column, list(_METRIC_LABELS))
    ax = get_or_create_axes(ax)
    positions = _configure_setting_axis(ax, sweep)
    if label is None:
        backends = sweep.backend.dropna().unique()
        label = backends[0] if len(backends) == 1 else column.replace("_", " ")
    values = sweep[column]
    if column == "error":
        values = values.clip(lower=MIN_PLOTTED_ERROR)
    line = _plot_metric(ax, positions, values, marker="o", label=format_label(label))
    if column == "error" and (sweep.rounds > 1).any():
        raw_errors = sweep.raw_error.clip(lower=MIN_PLOTTED_ERROR)
        raw_style = {"marker": "s", "ls": "--", "label": format_label(f"{label}, raw")}
        _plot_metric(ax, positions, raw_errors, color=line.get_color(), **raw_style)
    if column in ("error", "time_to_solution") and values.between(0, np.inf, "neither").any():
        ax.set_yscale("log")
    if column in ("broken_chains", "success_probability"):
        ax.update_datalim([(1, 0), (1, 0.1)], updatex=False)  # Show no negative fractions.
        ax.autoscale_view()
    ax.set_ylabel(_METRIC_LABELS[column])
    add_legend(ax)
    return ax


def _plot_metric(ax: Axes, positions: pd.Series, values: pd.Series, **style: Any) -> Line2D:
    """Plot ``values`` over the seeds at each position, and mark infinite medians at the top."""
    seed_indices = positions.groupby(positions).cumcount()
    ys = values.set_axis(pd.MultiIndex.from_arrays([positions, seed_indices])).unstack()
    xs = pd.DataFrame(dict.fromkeys(ys.columns, ys.index), dtype=float)
    line = plot_seeds(ax, xs, ys, **style)
    unreached = ys.index[np.isinf(ys.median(axis=1))]
    if len(unreached):
        marker_style: dict[str, Any] = {"ls": "", "marker": "^", "ms": 6}
        heights = np.full(len(unreached), 0.97)
        transform = ax.get_xaxis_transform()
        ax.plot(unreached, heights, color=line.get_color(), transform=transform, **marker_style)
        add_legend_key(ax, "infinite", **marker_style)
    return line


def _configure_setting_axis(ax: Axes, sweep: pd.DataFrame) -> pd.Series:
    """Label and scale the horizontal axis, and return the position of each row of ``sweep``."""
    setting = sweep.columns[0]
    values = sweep[setting]
    ax.set_xlabel(format_label(_SETTING_LABELS.get(setting, setting.replace("_", " "))))
    if not (pd.api.types.is_any_real_numeric_dtype(values) and np.isfinite(values).all()):
        labels = [format_label(label, 16) for label in format_value_labels(sweep)]
        ax.xaxis.update_units(labels)  # Share the categories with earlier sweeps on these axes.
        if len(set(labels)) > 4:
            ax.tick_params(axis="x", labelrotation=90)
        return pd.Series(ax.xaxis.convert_units(labels), sweep.index)
    if setting in _LOGARITHMIC_SETTINGS and values.min() > 0:
        set_logarithmic_x_axis(ax)
    elif setting in _LOGARITHMIC_SETTINGS and values.max() > 0:
        # Show zero about one decade to the left of the smallest positive value.
        ax.set_xscale("symlog", linthresh=values[values > 0].min())
    elif pd.api.types.is_integer_dtype(values):
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return values
