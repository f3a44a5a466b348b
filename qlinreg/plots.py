"""Matplotlib plots of comparisons, spectra, sweeps and layouts. Each takes and returns axes."""

from qlinreg.comparison.layout_plot import plot_layout
from qlinreg.comparison.plot_style import save_figure
from qlinreg.comparison.plotting import (
    plot_convergence,
    plot_held_out,
    plot_predictions,
    plot_subsets,
    plot_weights,
)
from qlinreg.comparison.spectrum_plot import plot_spectrum
from qlinreg.comparison.sweep_plot import plot_sweep

__all__ = [
    "plot_convergence",
    "plot_held_out",
    "plot_layout",
    "plot_predictions",
    "plot_spectrum",
    "plot_subsets",
    "plot_sweep",
    "plot_weights",
    "save_figure",
]
