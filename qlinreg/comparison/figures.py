"""The standard figures of a comparison or a sweep, which the report shows and exports write."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from qlinreg.comparison import plotting
from qlinreg.comparison.columns import READ_COLUMNS
from qlinreg.comparison.methods import REFERENCE_METHOD
from qlinreg.comparison.result import Comparison
from qlinreg.comparison.spectrum_plot import plot_spectrum
from qlinreg.comparison.sweeps import get_primary_metric
from qlinreg.comparison.wrappers import get_final_estimator
from qlinreg.errors import TooLargeError

if TYPE_CHECKING:
    from qlinreg.estimators.gate_base import GateRegressor

# The size of the axes in inches, at which text stays legible in one column of a journal.
_PANEL_WIDTH = 3.8
_PANEL_HEIGHT = 2.7
# The gaps between panels, as fractions of their width and height.
_COLUMN_GAP = 0.3
_ROW_GAP = 0.45
_INCHES_PER_TICK_LABEL = 0.17


@dataclass(frozen=True)
class FigureSpec:
    """One figure of a comparison.

    Attributes:
        name: The stem of its file name.
        caption: Its title in the report.
        plot: A function that draws it on the axes in its keyword argument ``ax``.
    """

    name: str
    caption: str
    plot: Callable[..., Axes]


def draw_figure(*plots: Callable[..., Axes]) -> Figure:
    """Draw each of ``plots`` in a panel of a new figure, whose size does not depend on its labels.

    Labels and legends may extend beyond the figure, so save it with ``save_figure``.
    """
    column_count = min(len(plots), 2 if len(plots) == 4 else 3)
    row_count = math.ceil(len(plots) / column_count)
    # With a layout engine, the plots put their legends below the axes.
    figure = Figure(layout="constrained")
    grid = figure.add_gridspec(
        row_count,
        column_count,
        left=0,
        right=1,
        bottom=0,
        top=1,
        wspace=_COLUMN_GAP,
        hspace=_ROW_GAP,
    )
    axes = [plot(ax=figure.add_subplot(grid[index])) for index, plot in enumerate(plots)]
    figure.set_layout_engine("none")  # Cropping alone is faster, and keeps the panels' size.
    tick_count = max(len(ax.get_yticks()) for ax in axes)
    height = max(_PANEL_HEIGHT, _INCHES_PER_TICK_LABEL * tick_count)
    figure.set_size_inches(
        _PANEL_WIDTH * (column_count + (column_count - 1) * _COLUMN_GAP),
        height * (row_count + (row_count - 1) * _ROW_GAP),
    )
    return figure


def list_held_out_figures(comparison: Comparison) -> Iterator[FigureSpec]:
    """Yield each figure of cross-validation error for which ``comparison`` has data."""
    plot = partial(plotting.plot_held_out, comparison)
    curves = comparison.held_out[comparison.held_out.method.isin(comparison.approximate_methods)]
    if (curves.device_seconds > 0).any():
        yield FigureSpec("held_out_by_device_time", "Against device time", plot)
    if len(curves):
        yield FigureSpec("held_out_by_round", "Against rounds", partial(plot, cost="round"))


def list_fit_figures(comparison: Comparison) -> Iterator[FigureSpec]:
    """Yield each figure of weights, predictions and convergence for which there is data."""
    methods = comparison.approximate_methods
    if comparison.weights.columns.isin(list(comparison.supports)).any():
        yield FigureSpec("subsets", "Selected features", partial(plotting.plot_subsets, comparison))
    if comparison.rounds.method.isin(methods).any():
        plot = partial(plotting.plot_convergence, comparison)
        yield FigureSpec("error_by_round", "Training error against rounds", plot)
        plot = partial(plot, cost="seconds")
        yield FigureSpec("error_by_time", "Training error against wall time", plot)
    for name, plot_differences in [
        ("predictions", plotting.plot_predictions),
        ("weights", plotting.plot_weights),
    ]:
        columns = getattr(comparison, name).columns
        if REFERENCE_METHOD in columns and columns.isin(methods).any():
            caption = f"Differences of the {name} from the reference"
            yield FigureSpec(name, caption, partial(plot_differences, comparison))
    if (gate_model := find_gate_model(comparison)) is None:
        return
    try:
        spectrum = gate_model.spectrum()
    except TooLargeError, ValueError:
        return  # The phase register has too many outcomes to enumerate, or was not measured.
    caption = "Phase estimation outcomes in the first round"
    yield FigureSpec("spectrum", caption, partial(plot_spectrum, spectrum))


def list_sweep_metrics(frame: pd.DataFrame) -> list[str]:
    """Return the columns of a sweep's ``frame`` that are worth plotting, the primary one first."""
    primary = get_primary_metric(frame)
    others = [*(READ_COLUMNS if primary == "excess_energy" else ["excess_energy"]), "rmse"]
    return list(
        dict.fromkeys([primary, *(name for name in others if np.isfinite(frame[name]).any())])
    )


def find_gate_model(comparison: Comparison) -> GateRegressor | None:
    """Return the first fitted regressor in ``comparison`` that uses quantum circuits, or None.

    If it was fitted on several targets, return its sub-estimator for the first target.
    """
    for name, model in comparison.models.items():
        # The column "given" says how the data enters a circuit, so only circuit methods set it.
        if isinstance(comparison.summary.given[name], str):
            regressor = get_final_estimator(model)
            return getattr(regressor, "estimators_", [regressor])[0]
    return None
