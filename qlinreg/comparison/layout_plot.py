"""The plot of a circuit's parallel instances (tiles) on a device's coupling map."""

from typing import TYPE_CHECKING

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import shortest_path
from scipy.spatial.distance import pdist, squareform

from qlinreg.comparison.plot_style import get_or_create_axes

if TYPE_CHECKING:
    from qlinreg.backends.device_layout import DeviceLayout
    from qlinreg.data.sources import TrainingRows
    from qlinreg.estimators.gate_base import GateRegressor

_UNUSED_COLOR = "0.88"
_MAJORIZATION_STEPS = 300


def plot_layout(
    model: GateRegressor,
    X: TrainingRows | None = None,
    y: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the device's coupling map, and colour the qubits of the model's largest circuit.

    Each parallel instance (tile) of the circuit has a colour, and unused qubits are grey. With
    several targets, it shows the first one's circuit.

    Args:
        model: A ``QSVTRegressor`` or ``SchuldRegressor`` whose backend is a real or fake device.
        X: The features, as in ``fit``, for a dry run that sends no job. None shows the finished
            fit.
        y: As in ``fit``.
        sample_weight: As in ``fit``.
        ax: The axes to draw on. None creates a figure.

    Returns:
        The axes.

    Raises:
        ValueError: If ``model`` has another type, or its backend has no physical qubits.
        QlinregError: Given ``X``, any error that ``fit`` would raise before it submits a job.
    """
    if not hasattr(model, "get_layout"):
        raise ValueError(
            f"model must be a QSVTRegressor or a SchuldRegressor, not {type(model).__name__}. For "
            "a classifier, pass one of its estimators_."
        )
    layout = model.get_layout(X, y, sample_weight)
    ax = get_or_create_axes(ax, figsize=(12, 7))
    positions = _compute_positions(layout)
    xs, ys = positions.T
    couplings = np.array(layout.couplings, dtype=int).reshape(-1, 2)
    ax.add_collection(LineCollection(list(positions[couplings]), colors=_UNUSED_COLOR, zorder=1))
    ax.set_axis_off()
    # Markers and labels are sized in points, so scale them to the length of a coupling.
    extent = np.ptp(positions, axis=0) + 1
    axes_points = np.array(ax.get_window_extent().size) * 72 / ax.figure.dpi
    diameter = min(0.85 * float(np.min(axes_points / extent)), 24)
    ax.scatter(xs, ys, s=diameter**2, color=_UNUSED_COLOR, linewidths=0, zorder=2)
    palette = [
        color for index, color in enumerate(colormaps["tab20"](range(20))) if index // 2 != 7
    ]
    for index, tile in enumerate(layout.tiles):
        color = palette[index % len(palette)]  # The palette's two greys are omitted.
        segments = list(positions[couplings[np.isin(couplings, tile).all(axis=1)]])
        ax.add_collection(LineCollection(segments, colors=[color], lw=diameter / 3, zorder=3))
        tile_xs, tile_ys = positions[list(tile)].T
        ax.scatter(
            tile_xs, tile_ys, diameter**2, color=color, lw=0, zorder=4, label=f"tile {index}"
        )
    for qubit in range(layout.qubit_count):
        ax.text(
            xs[qubit],
            ys[qubit],
            str(qubit),
            size=0.45 * diameter,
            ha="center",
            va="center",
            zorder=5,
        )
    tile_count = len(layout.tiles)
    noun = "tile" if tile_count == 1 else "tiles"
    ax.set_title(f"{layout.device}: {tile_count} {noun} of {len(layout.tiles[0])} qubits")
    ax.update_datalim([positions.min(axis=0) - 0.5, positions.max(axis=0) + 0.5])
    ax.margins(0)
    ax.set_aspect("equal")
    return ax


def _compute_positions(layout: DeviceLayout) -> np.ndarray:
    """Return points of shape (qubits, 2) whose distances approximate those on the coupling map.

    Stress majorisation (Gansner, Koren and North) refines classical multidimensional scaling.
    """
    count = layout.qubit_count
    adjacency = np.zeros((count, count))
    for pair in layout.couplings:
        adjacency[pair] = 1
    distances = shortest_path(adjacency, directed=False, unweighted=True)
    is_connected = np.isfinite(distances)
    distances[~is_connected] = distances[is_connected].max() + 1
    centring = np.eye(count) - 1 / count
    eigenvalues, vectors = np.linalg.eigh(-0.5 * centring @ distances**2 @ centring)
    positions = vectors[:, [-1, -2]] * np.sqrt(np.abs(eigenvalues[[-1, -2]]))
    positions += np.random.default_rng(0).normal(0, 1e-3, (count, 2))  # Separate equal points.
    weights = (1 - np.eye(count)) / np.maximum(distances, 1) ** 2
    inverse_laplacian = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights)
    for _ in range(_MAJORIZATION_STEPS):
        ratios = weights * distances / np.maximum(squareform(pdist(positions)), 1e-9)
        positions = inverse_laplacian @ ((np.diag(ratios.sum(axis=1)) - ratios) @ positions)
    return positions
