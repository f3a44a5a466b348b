"""Write the figures and tables of a comparison or a sweep as files for a publication."""

import os
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from qlinreg._utils.filesystem import write_atomically
from qlinreg._utils.table_files import render_csv, render_latex
from qlinreg._utils.tables import Table
from qlinreg._utils.validation import check_choice
from qlinreg.comparison.result import Comparison
from qlinreg.comparison.sweeps import build_sweep_tables, format_value_labels
from qlinreg.comparison.tables import format_weight_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes

DEFAULT_FORMATS = ("pdf", "svg", "csv", "tex")
_FIGURE_FORMATS = ("pdf", "svg", "png")
# Every exported file's name starts with one of these, so none is likely to be a user's own file.
COMPARISON_PREFIX = "comparison_"
SWEEP_PREFIX = "sweep_"

type PlotFunctions = Mapping[str, Callable[..., Axes]]


def export_comparison(
    comparison: Comparison,
    directory: str | os.PathLike[str],
    formats: str | Iterable[str] = DEFAULT_FORMATS,
) -> list[Path]:
    """Write each figure and table of a comparison to a file ``comparison_<name>.<format>``.

    CSV files hold the data frames at full precision. LaTeX files hold the printed tables, and need
    the packages ``booktabs`` and ``graphicx``. Names are escaped in all formats.

    Args:
        comparison: The result of :func:`~qlinreg.compare`.
        directory: The output directory. It is created if missing, and files are replaced.
        formats: Any of ``"pdf"``, ``"svg"`` and ``"png"`` for the figures, and of ``"csv"`` and
            ``"tex"`` for the tables.

    Returns:
        The paths of the files.

    Raises:
        ValueError: If a format is unknown.
        OSError: If a file cannot be written.
    """

    def list_plots() -> PlotFunctions:
        from qlinreg.comparison.figures import list_fit_figures, list_held_out_figures

        figures = [*list_held_out_figures(comparison), *list_fit_figures(comparison)]
        return {figure.name: figure.plot for figure in figures}

    weights = comparison.weights.set_axis(format_weight_labels(comparison.weights))
    frames = {
        "summary": comparison.summary_with_supports.reset_index(),
        "weights": weights.reset_index(names="feature", allow_duplicates=True),
        "disagreement": comparison.disagreement.reset_index(names="method", allow_duplicates=True),
        "fits": comparison.fits,
        "rounds": comparison.rounds,
        "held_out": comparison.held_out,
    }
    tables = comparison.build_tables()
    return _write_files(Path(directory), COMPARISON_PREFIX, formats, frames, tables, list_plots)


def export_sweep(
    sweep: pd.DataFrame,
    directory: str | os.PathLike[str],
    formats: str | Iterable[str] = DEFAULT_FORMATS,
) -> list[Path]:
    """Write each figure and table of a sweep to a file ``sweep_<name>.<format>``.

    Args:
        sweep: The result of :func:`~qlinreg.sweep`.
        directory: As in :func:`export_comparison`.
        formats: As in :func:`export_comparison`.

    Returns:
        The paths of the files.

    Raises:
        ValueError: If a format is unknown.
        OSError: If a file cannot be written.
    """

    def list_plots() -> PlotFunctions:
        from qlinreg.comparison.figures import list_sweep_metrics
        from qlinreg.comparison.sweep_plot import plot_sweep

        return {name: partial(plot_sweep, sweep, column=name) for name in list_sweep_metrics(sweep)}

    fits = sweep.drop(columns="held_out", errors="ignore")
    setting = sweep.columns[0]
    if not pd.api.types.is_numeric_dtype(sweep[setting]):
        fits[setting] = format_value_labels(sweep)
    tables = build_sweep_tables(sweep)
    return _write_files(Path(directory), SWEEP_PREFIX, formats, {"fits": fits}, tables, list_plots)


def check_formats(formats: str | Iterable[str]) -> list[str]:
    """Return the distinct ``formats`` as a list, or raise ``ValueError`` if one is unknown."""
    names = [formats] if isinstance(formats, str) else list(dict.fromkeys(formats))
    for name in names:
        check_choice("export format", name, [*_FIGURE_FORMATS, "csv", "tex"])
    return names


def _write_files(
    directory: Path,
    prefix: str,
    formats: str | Iterable[str],
    frames: Mapping[str, pd.DataFrame],
    tables: Mapping[str, Table],
    list_plots: Callable[[], PlotFunctions],
) -> list[Path]:
    """Write ``frames`` as CSV, ``tables`` as LaTeX and the plots as images, if in ``formats``.

    ``list_plots`` is called only for an image format, because Matplotlib is slow to import.
    """
    formats = check_formats(formats)
    directory.mkdir(parents=True, exist_ok=True)
    texts = {}
    if "csv" in formats:
        for name, frame in frames.items():
            if not frame.empty:
                texts[f"{prefix}{name}.csv"] = render_csv(frame)
    if "tex" in formats:
        for name, table in tables.items():
            texts[f"{prefix}{name}.tex"] = render_latex(table, f"{prefix}{name}".replace("_", "-"))
    paths = [directory / file_name for file_name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        with write_atomically(path) as file:
            file.write(text.encode())
    if figure_formats := [name for name in formats if name in _FIGURE_FORMATS]:
        from qlinreg.comparison.figures import draw_figure
        from qlinreg.comparison.plot_style import save_figure

        for name, plot in list_plots().items():
            figure = draw_figure(plot)
            for file_format in figure_formats:
                paths.append(directory / f"{prefix}{name}.{file_format}")
                save_figure(figure, paths[-1])
    return paths
