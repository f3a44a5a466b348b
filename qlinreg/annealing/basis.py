"""The basis in which a QUBO encodes a correction of the weights, and its adaptation to reads.

A basis has shape (features, coordinates). Its images, ``matrix @ basis``, are the changes that its
vectors cause in the predictions. The closer those are to orthonormal, the better the QUBO is
conditioned.
"""

import numpy as np
from scipy.linalg import qr

from qlinreg.data import Problem

_MIN_STRETCH_FACTOR = 1.05
_MIN_RELATIVE_VARIANCE = 1e-10


def create_initial_basis(problem: Problem) -> np.ndarray:
    """Return unit vectors that select independent features, of shape (features, rank)."""
    # Dependent features would add grid directions along which the residual does not change.
    _, pivots = qr(problem.matrix, mode="r", pivoting=True)
    return create_unit_vectors(problem.features, np.sort(pivots[: problem.rank]))


def create_unit_vectors(feature_count: int, indices: np.ndarray) -> np.ndarray:
    """Return the columns ``indices`` of the identity matrix of size ``feature_count``."""
    vectors = np.zeros((feature_count, len(indices)))
    vectors[indices, np.arange(len(indices))] = 1.0
    return vectors


def normalize_basis(matrix: np.ndarray, basis: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Scale ``basis`` so that ``matrix @ basis`` has unit columns, and return both."""
    images = matrix @ basis
    norms = np.linalg.norm(images, axis=0)
    return basis / norms, images / norms


def draw_rotation(size: int, rng: np.random.RandomState) -> np.ndarray:
    """Draw an orthogonal matrix of shape (size, size) from the uniform distribution."""
    rotation, triangle = np.linalg.qr(rng.standard_normal((size, size)))
    return rotation * np.sign(triangle.diagonal())


def compute_axis_scaling(
    deviations: np.ndarray, images: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the change of basis that gives each principal axis of the reads a unit image.

    Thermal reads spread furthest along the directions in which the squared error has the lowest
    curvature, so their principal axes estimate its eigenvectors. The eigendecomposition sees only
    the reads. The result is symmetric, so it does not depend on the signs of the axes.

    Args:
        deviations: The reads minus their mean, of shape (reads, coordinates).
        images: The images of the basis, of shape (rank, coordinates).

    Returns:
        The matrix by which to multiply the basis, and its inverse.
    """
    variances, axes = np.linalg.eigh(deviations.T @ deviations)
    axes = axes[:, variances > _MIN_RELATIVE_VARIANCE * variances[-1]]
    norms = np.linalg.norm(images @ axes, axis=0)
    identity = np.eye(len(axes))
    return identity + (axes * (1 / norms - 1)) @ axes.T, identity + (axes * (norms - 1)) @ axes.T


def stretch_basis(
    basis: np.ndarray, directions: np.ndarray, image_norms: np.ndarray, max_count: int
) -> np.ndarray:
    """Return ``basis``, stretched along directions in which the predictions change slowly.

    Repeatedly stretch along the direction with the largest ratio of its length to that of its
    image, until every ratio is about 1 or less.

    Args:
        basis: Of shape (features, coordinates).
        directions: Vectors of coordinates in that basis, of shape (directions, coordinates).
        image_norms: The norm of the change in the predictions that each direction causes.
        max_count: The maximum number of stretches.
    """
    has_image = image_norms > 1e-12 * np.linalg.norm(directions, axis=1)
    if not has_image.any():
        return basis
    basis = basis.copy()
    directions = directions[has_image] / image_norms[has_image, None]
    for _ in range(max_count):
        squared_norms = np.einsum("ij,ij->i", directions, directions)
        longest_index = squared_norms.argmax()
        factor = np.sqrt(squared_norms[longest_index])
        if factor < _MIN_STRETCH_FACTOR:
            break
        axis = directions[longest_index] / factor
        basis += (basis @ axis)[:, None] * ((factor - 1) * axis)
        directions += (directions @ axis)[:, None] * ((1 / factor - 1) * axis)
    return basis
