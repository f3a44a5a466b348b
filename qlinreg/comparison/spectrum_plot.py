"""The plot of the eigenvalues that quantum phase estimation measured."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from qlinreg.comparison.plot_style import add_legend, get_or_create_axes, set_logarithmic_x_axis

if TYPE_CHECKING:
    from qlinreg.estimators.gate_base import GateRegressor
    from qlinreg.gate import Estimate, MeasuredSpectrum

_MAX_POINTS = 2000


def plot_spectrum(
    measured: GateRegressor | Estimate | MeasuredSpectrum, ax: Axes | None = None
) -> Axes:
    """Plot the histogram of the eigenvalues that quantum phase estimation measured.

    They are eigenvalues of rho, the trace-normalised ``X.T @ X``. A second vertical axis shows the
    filter function (the inversion table), which approximates ``1 / eigenvalue``.

    Args:
        measured: A fitted ``SchuldRegressor``, an ``Estimate`` or a ``MeasuredSpectrum``.
        ax: The axes to draw on. None creates a figure.

    Returns:
        The axes.

    Raises:
        ValueError: If ``measured`` has another type, or did not measure the phase register.
        TooLargeError: If the phase register has too many outcomes to enumerate.
    """
    spectrum = measured.spectrum() if hasattr(measured, "spectrum") else measured
    if not hasattr(spectrum, "eigenvalues"):
        raise ValueError(
            "measured must be one gate model, such as comparison.models['gate'], not "
            f"{type(measured).__name__}."
        )
    ax = get_or_create_axes(ax)
    peaks = spectrum.eigenvalues[spectrum.probabilities >= spectrum.probabilities.max() / 20]
    bins = np.flatnonzero((spectrum.eigenvalues > 0) & (spectrum.eigenvalues <= 1.2 * peaks.max()))
    # There may be far more bins than pixels, so plot the maximum of each group of adjacent bins.
    group_starts = np.unique(np.geomspace(1, len(bins), _MAX_POINTS).astype(int)) - 1
    probabilities = np.maximum.reduceat(spectrum.probabilities[bins], group_starts)
    eigenvalues = spectrum.eigenvalues[bins[group_starts]]
    filter_values = spectrum.table[bins[group_starts]]
    ax.plot(eigenvalues, probabilities, drawstyle="steps-mid", color="C0", label="outcomes")
    ax.set(xlabel=r"eigenvalue of $\rho$", ylim=(0, None))
    ax.set_ylabel("probability", color="C0")
    filter_axes = ax.twinx()
    filter_axes.plot(eigenvalues, filter_values, color="C1", lw=1, ls="--", label="filter function")
    if np.abs(filter_values).max() > 20 * np.abs(filter_values).min():
        filter_axes.set_yscale("log" if (filter_values > 0).all() else "symlog")
    filter_axes.set_ylabel("filter function", color="C1")
    set_logarithmic_x_axis(ax)
    add_legend(ax, extra_axes=filter_axes)
    return ax
