"""The axes, labels, legends and line styles that all plots share, and the saving of figures."""

import math
import os
import textwrap
import warnings
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import pandas as pd
from matplotlib import rc_context, rcParams
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogFormatterSciNotation
from matplotlib.transforms import ScaledTranslation

from qlinreg._utils.filesystem import write_atomically
from qlinreg._utils.formatting import escape_control_characters, escape_latex
from qlinreg._utils.validation import check_choice

# Smaller errors are rounding, and a logarithmic axis cannot show 0.
MIN_PLOTTED_ERROR = 1e-16
_KEY_COLOR = "0.4"
_MAX_DRAWN_SEEDS = 5
_MAX_MARKERS_PER_LINE = 15
_LABEL_WIDTH = 32
_KEY_ID = "legend-key"
# Without dates, the same figure gives the same file.
_METADATA_BY_FORMAT: dict[str, dict[str, None]] = {
    "pdf": {"CreationDate": None},
    "svg": {"Date": None},
    "png": {"Software": None},
}


def save_figure(figure: Figure | Axes, path: str | os.PathLike[str]) -> None:
    """Write a figure as PDF, SVG or PNG, cropped to its contents so that no label is clipped.

    A PDF embeds TrueType fonts, since many publishers reject Matplotlib's default Type 3 fonts.

    Args:
        figure: A figure, or the axes that a plot function returned.
        path: The output file, whose suffix selects the format. It is replaced atomically.

    Raises:
        ValueError: If the suffix is not ``.pdf``, ``.svg`` or ``.png``.
        OSError: If ``path`` cannot be written.
    """
    file_format = Path(path).suffix.lower().removeprefix(".")
    check_choice("figure format", file_format, list(_METADATA_BY_FORMAT))
    root_figure = figure.get_figure(root=True)
    assert root_figure is not None
    with write_atomically(Path(path)) as file:
        write_figure(root_figure, file, file_format)


def write_figure(figure: Figure, file: BinaryIO, file_format: str) -> None:
    """Write ``figure`` to the open ``file`` in ``file_format``: "pdf", "svg" or "png"."""
    with rc_context({"pdf.fonttype": 42, "svg.hashsalt": "qlinreg"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")
        metadata = _METADATA_BY_FORMAT[file_format]
        figure.savefig(file, format=file_format, dpi=200, bbox_inches="tight", metadata=metadata)


def get_or_create_axes(ax: Axes | None, figsize: tuple[float, float] | None = None) -> Axes:
    """Return ``ax`` or, if it is None, the axes of a new figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.subplots(figsize=figsize, layout="constrained")[1]


def format_label(text: str, width: int = _LABEL_WIDTH, line_count: int = 3) -> str:
    """Wrap ``text`` to at most ``line_count`` lines of ``width`` characters, to be shown literally.

    Control characters are escaped, and so is whatever mathtext or TeX would parse.
    """
    text = escape_control_characters(text)
    lines = textwrap.wrap(text, width)
    if len(lines) > line_count:
        # Omit the middle, since similar names usually differ at one end.
        length = (width * line_count - 3) // 2
        shortened = f"{text[:length]}...{text[-length:]}"
        lines = [shortened[start : start + width] for start in range(0, len(shortened), width)]
    if rcParams["text.usetex"]:
        return "\n".join(map(escape_latex, lines))
    label = "\n".join(lines)
    if label.startswith("_"):
        label = f"\N{ZERO WIDTH SPACE}{label}"  # A legend omits labels that start with "_".
    return label.replace("$", r"\$") if rcParams["text.parse_math"] else label


def set_logarithmic_x_axis(ax: Axes) -> None:
    """Make the horizontal axis logarithmic, with tick labels that fit even a narrow range."""
    ax.set_xscale("log")
    ax.xaxis.set_minor_formatter(_SparseLogFormatter())


class _SparseLogFormatter(LogFormatterSciNotation):
    """Omits enough of Matplotlib's minor tick labels that the others do not overlap."""

    def format_ticks(self, values: list[float]) -> list[str]:
        assert self.axis is not None
        low, high = sorted(self.axis.get_view_interval())
        labelled = [value for value in values if low <= value <= high]
        if high > 5 * low:
            labelled = [value for value in labelled if f"{value:e}".startswith("3.0")]
        else:
            labelled = labelled[:: math.ceil(len(labelled) / 4) or 1]
        labels = zip(values, super().format_ticks(values), strict=True)
        return [label if value in labelled else "" for value, label in labels]


def plot_seeds(ax: Axes, xs: pd.DataFrame, ys: pd.DataFrame, **style: Any) -> Line2D:
    """Plot the median over seeds, with a thin line per seed or, for many, the interquartile range.

    Args:
        ax: The axes to draw on.
        xs: The horizontal positions, with a row per point and a column per seed.
        ys: The values, of the same shape.
        style: The properties of the median's line.

    Returns:
        The median's line.
    """
    seed_count = ys.shape[1]
    x = xs.median(axis=1).to_numpy()
    marker_stride = max(1, math.ceil(len(x) / _MAX_MARKERS_PER_LINE))
    median = ys.median(axis=1).to_numpy()
    (line,) = ax.plot(x, median, ms=4.5, lw=1.4, markevery=marker_stride, zorder=3, **style)
    if seed_count > _MAX_DRAWN_SEEDS:
        # Interpolating between infinite values would give NaN.
        lower, upper = ys.quantile([0.25, 0.75], axis=1, interpolation="nearest").to_numpy()
        if len(x) > 1:
            ax.fill_between(x, lower, upper, color=line.get_color(), alpha=0.2, lw=0)
        else:
            ax.vlines(x, lower, upper, color=line.get_color(), alpha=0.2, lw=7)
        add_legend_key(ax, f"quartiles of {seed_count} seeds", lw=7, alpha=0.3)
    elif seed_count > 1:
        seed_style: dict[str, Any] = {"lw": 0.6, "alpha": 0.55, "marker": ".", "ms": 2.5}
        ax.plot(xs.to_numpy(), ys.to_numpy(), color=line.get_color(), **seed_style)
        add_legend_key(ax, f"each of {seed_count} seeds", **seed_style)
    return line


def add_legend_key(ax: Axes, label: str, **style: Any) -> None:
    """Add a grey legend entry that explains a line style, unless ``ax`` already has it."""
    if label not in ax.get_legend_handles_labels()[1]:
        empty = np.empty(0)
        ax.add_line(Line2D(empty, empty, label=label, gid=_KEY_ID, color=_KEY_COLOR, **style))


def add_legend(ax: Axes, title: str | None = None, extra_axes: Axes | None = None) -> None:
    """Add a legend of the labelled artists of ``ax`` and ``extra_axes``, and a light grid.

    The legend is below the axes if the figure has a layout engine to make room for it.
    """
    ax.grid(color="0.92", lw=0.6)
    ax.set_axisbelow(True)
    handles = ax.get_legend_handles_labels()[0]
    if extra_axes is not None:
        handles += extra_axes.get_legend_handles_labels()[0]
    if not handles:
        return
    handles.sort(key=lambda handle: getattr(handle, "get_gid", str)() == _KEY_ID)
    options: dict[str, Any] = {"fontsize": "small", "title_fontsize": "small", "title": title}
    figure = ax.get_figure(root=True)
    assert figure is not None
    if figure.get_layout_engine() is not None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            axis_box = ax.xaxis.get_tightbbox()
        axis_inches = 0.0 if axis_box is None else axis_box.height / figure.dpi
        offset = ScaledTranslation(0, -axis_inches - 0.08, figure.dpi_scale_trans)
        options |= {
            "loc": "upper center",
            "bbox_to_anchor": (0.5, 0),
            "bbox_transform": ax.transAxes + offset,
            "ncols": 2,
            "frameon": False,
            "columnspacing": 1.2,
        }
    ax.legend(handles=handles, **options)
