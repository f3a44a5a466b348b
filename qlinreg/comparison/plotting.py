"""Matplotlib plots of a comparison. Each function takes and returns axes."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from qlinreg._utils.formatting import format_number
from qlinreg._utils.validation import check_choice
from qlinreg.comparison import aggregation
from qlinreg.comparison.columns import COST_AXES
from qlinreg.comparison.methods import CONTROL_METHODS, REFERENCE_METHOD
from qlinreg.comparison.plot_style import (
    MIN_PLOTTED_ERROR,
    add_legend,
    add_legend_key,
    format_label,
    get_or_create_axes,
    plot_seeds,
    set_logarithmic_x_axis,
)
from qlinreg.comparison.result import Comparison
from qlinreg.comparison.tables import format_weight_labels

_MARKERS = "osD^vP<>X"
_OPEN_MARKER_STYLE: dict[str, Any] = {"ls": "", "ms": 4.5, "mfc": "white"}
_NEGATIVE_LABEL = "negative excess"
_MAX_TICK_LABELS = 40
_AXIS_LABEL_WIDTH = 36
_COST_LABELS = {
    "round": "refinement round",
    "device_seconds": "device time (s)",
    "seconds": "wall time (s)",
    "calls": "sampler calls",
}


def plot_predictions(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot how far each method's predictions are from the reference's, on a logarithmic scale.

    The reference is the pseudo-inverse. Each method has a box plot over all rows and seeds: the
    median, the quartiles and the range. Methods that select a subset of the features are omitted.

    Args:
        comparison: The result of :func:`~qlinreg.compare`.
        ax: The axes to draw on. None creates a figure.

    Returns:
        The axes.

    Raises:
        ValueError: If the data was streamed, so that there are no predictions.
    """
    predictions = comparison.predictions
    if REFERENCE_METHOD not in predictions:
        raise ValueError(
            "comparison has no predictions to plot: the data was streamed, or the pseudo-inverse "
            "failed."
        )
    ax = get_or_create_axes(ax)
    reference = predictions[REFERENCE_METHOD]
    floor = MIN_PLOTTED_ERROR * (reference.abs().max() or 1.0)
    names = predictions.columns.intersection(comparison.approximate_methods)
    for position, name in enumerate(names):
        differences = (predictions[name] - reference).abs().clip(lower=floor)
        minimum, lower, median, upper, maximum = differences.quantile([0, 0.25, 0.5, 0.75, 1])
        style = _get_method_style(comparison, name)
        ax.hlines(position, minimum, maximum, color=style["color"], lw=1)
        ax.hlines(position, lower, upper, color=style["color"], lw=9, alpha=0.35)
        ax.plot(median, position, color=style["color"], marker=style["marker"], ms=5, ls="")
    add_legend_key(ax, "median", marker="o", ms=5, ls="")
    add_legend_key(ax, "quartiles", lw=9, alpha=0.35, solid_capstyle="butt")
    add_legend_key(ax, "range", lw=1)
    _configure_row_axis(ax, list(names))
    kind = "out-of-fold" if comparison.cross_validated else "training"
    xlabel = f"absolute difference of {kind} predictions of {comparison.target}"
    ax.set_xlabel(format_label(xlabel, _AXIS_LABEL_WIDTH))
    set_logarithmic_x_axis(ax)
    add_legend(ax, f"reference: {comparison.reference_label}")
    return ax


def plot_weights(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot how far each method's weights are from the reference's, on a logarithmic scale.

    The reference is the pseudo-inverse. Weights are in standardised units, which are comparable
    across features. Methods that select a subset of the features are omitted: see
    :func:`plot_subsets`.

    Args:
        comparison: The result of :func:`~qlinreg.compare`.
        ax: The axes to draw on. None creates a figure.

    Returns:
        The axes.

    Raises:
        ValueError: If the pseudo-inverse failed.
    """
    weights = comparison.standardized_weights
    if REFERENCE_METHOD not in weights:
        raise ValueError("comparison has no reference weights to plot: the pseudo-inverse failed.")
    ax = get_or_create_axes(ax)
    names = weights.columns.intersection(comparison.approximate_methods)
    for index, name in enumerate(names):
        differences = (weights[name] - weights[REFERENCE_METHOD]).abs()
        # Offset each method within its row, so that equal differences stay visible.
        positions = np.arange(len(weights)) + 0.6 * ((index + 0.5) / len(names) - 0.5)
        style = _get_method_style(comparison, name)
        style["ls"] = ""
        ax.plot(differences.clip(lower=MIN_PLOTTED_ERROR), positions, ms=4.5, mew=0, **style)
    _configure_row_axis(ax, format_weight_labels(weights))
    ax.set_xlabel("absolute difference of standardised weights")
    set_logarithmic_x_axis(ax)
    add_legend(ax, f"reference: {comparison.reference_label}")
    return ax


def plot_subsets(comparison: Comparison, ax: Axes | None = None) -> Axes:
    """Plot the standardised weights of the features that subset-selection methods selected.

    The legend gives each method's training residual sum of squares (RSS). It shows the first seed.

    Args:
        comparison: The result of :func:`~qlinreg.compare`, with a ``BestSubsetRegressor`` or a
            ``ForwardSelectionRegressor``.
        ax: The axes to draw on. None creates a figure.

    Returns:
        The axes.

    Raises:
        ValueError: If no method selected a subset of the data's features.
    """
    weights = comparison.standardized_weights.filter(list(comparison.supports), axis=1)
    if weights.empty:
        raise ValueError(
            "comparison has no subsets to plot. Add 'best-subset' or 'forward-selection' to "
            "methods."
        )
    ax = get_or_create_axes(ax)
    if weights.any(axis=None):
        weights = weights[weights.any(axis=1)]
    bar_height = 0.8 / len(weights.columns)
    for index, name in enumerate(weights):
        style = _get_method_style(comparison, name)
        rss = format_number(float(np.sum(comparison.models[name].rss_)), digits=6)
        ax.barh(
            np.arange(len(weights)) - 0.4 + bar_height * index,
            weights[name],
            bar_height,
            align="edge",
            color=style["color"],
            label=f"{style['label']}\nRSS {rss}",
        )
    _configure_row_axis(ax, format_weight_labels(weights))
    ax.set_xlabel("standardised weight")
    add_legend(ax)
    return ax


def plot_convergence(comparison: Comparison, ax: Axes | None = None, cost: str = "round") -> Axes:
    """Plot the error after each refinement iteration against the cumulative cost.

    It shows the fits on all rows, and not those on cross-validation folds. A thick line is the
    median over the seeds. Up to five seeds are drawn individually, and more as their interquartile
    range. Classical controls are dashed. Methods that select a subset of the features are omitted.

    Args:
        comparison: The result of :func:`~qlinreg.compare`.
        ax: The axes to draw on. None creates a figure.
        cost: The horizontal axis: ``"round"``, ``"device_seconds"``, ``"seconds"``,
            ``"circuits"``, ``"shots"``, ``"calls"`` or ``"reads"``.

    Returns:
        The axes.

    Raises:
        ValueError: If ``cost`` is unknown.
    """
    check_choice("cost", cost, COST_AXES)
    ax = get_or_create_axes(ax)
    rounds = comparison.rounds
    is_shown = rounds.method.isin(comparison.approximate_methods) & rounds.fold.isna()
    for name, curves in rounds[is_shown & (rounds[cost] > 0)].groupby("method", sort=False):
        errors = _pivot_by_seed(curves, "error").clip(lower=MIN_PLOTTED_ERROR)
        style = _get_method_style(comparison, str(name))
        plot_seeds(ax, _pivot_by_seed(curves, cost), errors, **style)
    ax.set(ylabel="relative error of the predictions", yscale="log")
    _configure_cost_axis(ax, cost)
    add_legend(ax)
    return ax


def plot_held_out(
    comparison: Comparison, ax: Axes | None = None, cost: str = "device_seconds"
) -> Axes:
    """Plot the excess of the held-out RMSE over the reference's, against one fit's cumulative cost.

    The reference is the pseudo-inverse, and the RMSE pools the folds' residuals after each
    refinement iteration. The logarithmic axis shows the magnitude of the excess, and an open marker
    means that it is negative. Seeds are drawn as in :func:`plot_convergence`. A method that does
    not incur ``cost`` is a horizontal line at its final excess. If the pseudo-inverse failed, the
    plot shows the RMSE itself.

    Args:
        comparison: The result of :func:`~qlinreg.compare` with ``cv``.
        ax: The axes to draw on. None creates a figure.
        cost: The horizontal axis, as in :func:`plot_convergence`.

    Returns:
        The axes.

    Raises:
        ValueError: If ``cost`` is unknown, or the comparison has no folds.
    """
    check_choice("cost", cost, COST_AXES)
    if not comparison.cross_validated:
        raise ValueError("comparison has no held-out scores to plot. Pass cv to compare.")
    ax = get_or_create_axes(ax)
    final_rmse = aggregation.tabulate_repeats(comparison.results).rmse.dropna()
    has_reference = REFERENCE_METHOD in final_rmse
    reference_rmse = final_rmse[REFERENCE_METHOD].mean() if has_reference else 0.0
    floor = MIN_PLOTTED_ERROR * (reference_rmse or 1.0)
    rounds = aggregation.tabulate_held_out_rounds(comparison.results).reset_index()
    final_excesses = {}
    for name in final_rmse.index.unique("method").drop(REFERENCE_METHOD, errors="ignore"):
        curves = rounds[(rounds.method == name) & (rounds[cost] > 0)]
        if curves.empty:
            final_excesses[name] = final_rmse[name] - reference_rmse
            continue
        excesses = _pivot_by_seed(curves, "rmse") - reference_rmse
        style = _get_method_style(comparison, name)
        _plot_excess_curve(ax, _pivot_by_seed(curves, cost), excesses, floor, style)
    _plot_final_excesses(ax, comparison, final_excesses, floor)
    if has_reference:
        ax.set(ylabel="excess held-out RMSE", yscale="log")
    else:
        ax.set_ylabel("held-out RMSE")
    _configure_cost_axis(ax, cost)
    title = f"reference: {comparison.reference_label}, RMSE {reference_rmse:.4g}"
    add_legend(ax, title if has_reference else None)
    return ax


def _plot_excess_curve(
    ax: Axes, costs: pd.DataFrame, excesses: pd.DataFrame, floor: float, style: dict[str, Any]
) -> None:
    """Plot the magnitude of ``excesses``, with open markers where their median is below ``-floor``.

    Both frames have a row per refinement iteration and a column per seed.
    """
    line = plot_seeds(ax, costs, excesses.abs().clip(lower=floor), **style)
    marked = slice(None, None, line.get_markevery())
    is_negative = excesses.median(axis=1).to_numpy()[marked] < -floor
    if is_negative.any():
        xs, ys = np.asarray(line.get_xydata())[marked][is_negative].T
        color = style["color"]
        ax.plot(xs, ys, color=color, marker=style["marker"], zorder=4, **_OPEN_MARKER_STYLE)
        add_legend_key(ax, _NEGATIVE_LABEL, marker="o", **_OPEN_MARKER_STYLE)


def _plot_final_excesses(
    ax: Axes, comparison: Comparison, excesses: dict[str, pd.Series], floor: float
) -> None:
    """Draw a horizontal line per method, at the median magnitude of its seeds' ``excesses``."""
    for index, (name, values) in enumerate(excesses.items()):
        style = _get_method_style(comparison, name)
        style |= {"ls": ":", "label": f"{style['label']}, final"}
        if values.median() < -floor:
            style["mfc"] = "white"
            add_legend_key(ax, _NEGATIVE_LABEL, marker="o", **_OPEN_MARKER_STYLE)
        height = max(values.abs().median(), floor)
        line = ax.axhline(height, lw=1.2, ms=4.5, markevery=slice(1, -1), **style)
        # Stagger the markers, so that lines at the same height are all visible.
        fractions = (np.arange(3) + (index + 1) / (len(excesses) + 1)) / 3
        line.set_data([0, *fractions, 1], np.full(5, height))


def _pivot_by_seed(curves: pd.DataFrame, column: str) -> pd.DataFrame:
    """Return ``curves[column]`` with a row per round and a column per repeat.

    A fit that ended earlier than the others repeats its last value.
    """
    return curves.set_index(["round", "repeat"], drop=False)[column].unstack().ffill()


def _configure_cost_axis(ax: Axes, cost: str) -> None:
    ax.set_xlabel(_COST_LABELS.get(cost, cost))
    if cost == "round":
        ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    else:
        set_logarithmic_x_axis(ax)


def _configure_row_axis(ax: Axes, names: list[str]) -> None:
    """Label the vertical positions 0, 1, 2, ... with ``names`` from the top, on striped rows."""
    stride = math.ceil(len(names) / _MAX_TICK_LABELS) or 1
    labels = [format_label(name, line_count=1) for name in names[::stride]]
    ax.set_yticks(range(0, len(names), stride), labels, fontsize="small")
    ax.set_ylim(max(len(names), 1) - 0.5, -0.5)
    ax.tick_params(axis="y", length=0, grid_alpha=0)
    if stride == 1:
        for position in range(1, len(names), 2):
            ax.axhspan(position - 0.5, position + 0.5, color="0.96", lw=0, zorder=0)


def _get_method_style(comparison: Comparison, method: str) -> dict[str, Any]:
    """Return the colour, marker, line style and label of ``method``, the same in every plot."""
    index = [name for name in comparison.methods if name != REFERENCE_METHOD].index(method)
    return {
        "color": f"C{index}",
        "marker": _MARKERS[index % len(_MARKERS)],
        "ls": "--" if method in CONTROL_METHODS else "-",
        "label": format_label(method),
    }
