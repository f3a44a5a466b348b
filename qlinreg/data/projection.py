"""Linear projections of the weights, stored as two low-rank factors. None is the identity."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Projection:
    """The map ``w -> left @ (right @ w)``.

    Attributes:
        left: Of shape (features, rank).
        right: Of shape (rank, features).
    """

    left: np.ndarray
    right: np.ndarray


def project_weights(projection: Projection | None, weights: np.ndarray) -> np.ndarray:
    """Apply ``projection`` to ``weights``, of shape (features,)."""
    if projection is None:
        return weights
    return projection.left @ (projection.right @ weights)


def project_rows(projection: Projection | None, rows: np.ndarray) -> np.ndarray:
    """Apply the transpose of ``projection`` to ``rows``, of shape (rows, features).

    For any weights ``w``, ``project_rows(p, rows) @ w == rows @ project_weights(p, w)``.
    """
    if projection is None:
        return rows
    return (rows @ projection.left) @ projection.right


def rescale_projection(projection: Projection | None, scale: np.ndarray) -> Projection | None:
    """Return the equivalent projection for weights that have been divided by ``scale``."""
    if projection is None:
        return None
    return Projection(projection.left / scale[:, None], projection.right * scale)
