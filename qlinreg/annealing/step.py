"""One round of refinement: QUBOs for the residual, on a basis that is learned from the reads."""

import math
from dataclasses import dataclass
from time import perf_counter
from typing import override

import numpy as np

from qlinreg.annealing.basis import (
    compute_axis_scaling,
    create_initial_basis,
    draw_rotation,
    normalize_basis,
    stretch_basis,
)
from qlinreg.annealing.encoding import compute_min_half_width, create_step_precision, decode_bits
from qlinreg.annealing.qubo import Qubo
from qlinreg.annealing.sampler import QuboSampler
from qlinreg.data import Problem
from qlinreg.refinement import Proposal
from qlinreg.runs import Session

# The grid is widened after a poor round, but by no more than the inverse of this fraction.
_MIN_REMOVED_FRACTION = 0.38
_MAX_STRETCH_COUNT = 8


@dataclass(frozen=True)
class _Tile:
    """One of the QUBOs that a sampler call runs side by side.

    Attributes:
        qubo: The squared error, as a function of a point on a grid in ``[-1, 1]`` along each axis.
        axes: The grid's axes in the coordinates of its block of basis vectors, as columns.
    """

    qubo: Qubo
    axes: np.ndarray

    def decode_reads(self, bits: np.ndarray) -> np.ndarray:
        """Convert ``bits``, of shape (reads, variables), to coordinates in the block's vectors."""
        return (decode_bits(bits, self.qubo.precision) - 1) @ self.axes.T


class AnnealingStep:
    """One iteration of iterative refinement, which solves for a correction by sampling QUBOs.

    The bits encode the correction's coordinates in a basis that adapts after each call. Reads
    spread along directions in which the squared error has low curvature, and there the solution can
    lie far outside the range that the bits represent. Stretching the basis along those directions
    preconditions the next QUBO.

    Each tile of a call has its own randomly rotated grid, so that their rounding errors average
    out. If one QUBO cannot hold all coordinates, the tiles take different blocks of them.

    Args:
        problem: The reduced least-squares system, of rank 1 or more.
        sampler: Samples the QUBOs. Its ``shape`` limits their size and number.
        bits_per_weight: The number of bits that encode each coordinate.
        session: Provides the seed of each sampler call, and the on-disk cache of results.
        rng: Draws the rotations. A resumed fit must draw the same ones.

    Attributes:
        basis: The vectors that span the next correction, of shape (features, coordinates).
    """

    def __init__(
        self,
        problem: Problem,
        sampler: QuboSampler,
        bits_per_weight: int,
        session: Session,
        rng: np.random.RandomState,
    ) -> None:
        self.basis = create_initial_basis(problem)
        self._matrix = problem.matrix
        self._sampler = sampler
        self._session = session
        self._rng = rng
        self._precision = create_step_precision(bits_per_weight)
        self._half_width = self._min_half_width

    def __call__(self, residual: np.ndarray) -> Proposal:
        """Sample QUBOs for weights ``w`` that roughly solve ``problem.matrix @ w == residual``.

        ``residual`` has unit norm and shape (rank,). Return ``w``, of shape (features,), with the
        cost and the reads. Also adapt the basis and the range in which the next QUBO encodes ``w``.
        """
        start_time = perf_counter()
        images, blocks, tiles = self._build_tiles(residual)
        build_seconds = perf_counter() - start_time
        result = self._sampler.sample([tile.qubo for tile in tiles], self._session)
        result.cost["preprocessing_seconds"] += build_seconds

        reads = [tile.decode_reads(bits) for tile, bits in zip(tiles, result.bits, strict=False)]
        solution = np.zeros(len(self.basis))
        for index, block in enumerate(blocks[: len(reads)]):
            block_reads = reads[index :: len(blocks)]
            counts = np.tile(result.samples.record.num_occurrences, len(block_reads))
            coordinates, learned_vectors = self._process_reads(
                np.vstack(block_reads), counts, self.basis[:, block], images[:, block], residual
            )
            solution += self.basis[:, block] @ coordinates
            self.basis[:, block] = learned_vectors

        # If the solution removes little of the residual, the optimum is farther away than the
        # gradient suggests, so widen the range of weights that the next QUBO can represent.
        removed_fraction = _compute_cosines(solution[None], self._matrix, residual)[0] ** 2
        self._half_width = self._min_half_width / max(removed_fraction, _MIN_REMOVED_FRACTION)
        return Proposal(
            solution, result.cost, result.samples, result.charged_seconds, result.build_bqm
        )

    def build_qubos(self, residual: np.ndarray) -> list[Qubo]:
        """Build the QUBOs that a call would sample for ``residual``. This draws rotations."""
        _, _, tiles = self._build_tiles(residual)
        return [tile.qubo for tile in tiles]

    def _build_tiles(self, residual: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[_Tile]]:
        """Normalise the basis, divide it into blocks, and build the QUBOs of one sampler call.

        Returns:
            ``matrix @ basis``; the indices of each block's basis vectors, of shape (blocks, size);
            and the tiles, which take the blocks in rotation.
        """
        shape = self._sampler.shape
        max_block_size = shape.variable_count // len(self._precision)
        coordinate_count = self.basis.shape[1]
        self.basis, images = normalize_basis(self._matrix, self.basis)
        if coordinate_count <= max_block_size:
            blocks = np.arange(coordinate_count)[None]
        else:
            # Reads reveal curvature only within a block, so mix the blocks before every call.
            mixed_basis = self.basis @ draw_rotation(coordinate_count, self._rng)
            self.basis, images = normalize_basis(self._matrix, mixed_basis)
            blocks = _select_blocks(residual @ images, max_block_size, shape.tile_count)
        tiles = [
            self._build_tile(images[:, blocks[index % len(blocks)]], residual)
            for index in range(shape.tile_count)
        ]
        return images, blocks, tiles

    def _build_tile(self, images: np.ndarray, residual: np.ndarray) -> _Tile:
        """Build the QUBO of ``|images @ x - residual|**2``, for ``x`` on a rotated grid."""
        axes, axis_images = normalize_basis(images, self._draw_grid_axes(images.shape[1]))
        grid_scale = self._half_width * np.sqrt(np.mean((residual @ axis_images) ** 2))
        # The bits encode each grid coordinate plus 1, so shift the target by the same amount.
        target = residual / (grid_scale or 1.0) + axis_images.sum(axis=1)
        qubo = Qubo.from_least_squares(axis_images, target, self._precision)
        return _Tile(qubo, grid_scale * axes)

    @property
    def _min_half_width(self) -> float:
        return compute_min_half_width(len(self._precision))

    def _draw_grid_axes(self, size: int) -> np.ndarray:
        return draw_rotation(size, self._rng)

    def _process_reads(
        self,
        reads: np.ndarray,
        counts: np.ndarray,
        vectors: np.ndarray,
        images: np.ndarray,
        residual: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Select a solution from one block's reads, and adapt the block's basis vectors to them.

        Args:
            reads: Coordinates in ``vectors``, of shape (distinct reads, size).
            counts: The number of occurrences of each read.
            vectors: The block's basis vectors, of shape (features, size).
            images: ``matrix @ vectors``.
            residual: The right-hand side, of shape (rank,).

        Returns:
            The solution's coordinates in ``vectors``, and the adapted vectors.
        """
        reads = np.repeat(reads, counts, axis=0)
        # The candidates are the best read, the mean of the best two, and so on.
        ranked_reads = reads[np.argsort(-_compute_cosines(reads, images, residual), kind="stable")]
        candidates = ranked_reads.cumsum(axis=0) / np.arange(1, len(reads) + 1)[:, None]
        solution = candidates[_compute_cosines(candidates, images, residual).argmax()]

        deviations = reads - reads[0]  # This shift makes equal reads cancel exactly.
        deviations -= deviations.mean(axis=0)
        scaling, inverse_scaling = compute_axis_scaling(deviations, images)
        directions = np.vstack([solution, deviations])
        image_norms = np.linalg.norm(directions @ images.T, axis=1)
        learned_vectors = stretch_basis(
            vectors @ scaling, directions @ inverse_scaling, image_norms, _MAX_STRETCH_COUNT
        )
        return solution, learned_vectors


class LegacyAnnealingStep(AnnealingStep):
    """The step of qlinreg 0.1.0 and 0.2.0, which is selected to resume a run that they stored.

    Each QUBO depends on all earlier reads, so any change to this class would repeat paid calls.
    """

    _min_half_width = 3.8
    # Each read is compared with this many successors in order of energy.
    _neighbour_count = 8

    @override
    def _draw_grid_axes(self, size: int) -> np.ndarray:
        return np.eye(size)

    @override
    def _process_reads(
        self,
        reads: np.ndarray,
        counts: np.ndarray,
        vectors: np.ndarray,
        images: np.ndarray,
        residual: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        candidates = np.vstack([reads, np.average(reads, axis=0, weights=counts)])
        solution = candidates[np.abs(_compute_cosines(candidates, images, residual)).argmax()]
        changes = candidates @ images.T
        energies = np.sum(changes**2, axis=1) - 2 * changes @ residual
        by_energy = candidates[np.argsort(energies, kind="stable")]
        lags = range(1, self._neighbour_count + 1)
        directions = np.vstack([solution, *(by_energy[lag:] - by_energy[:-lag] for lag in lags)])
        image_norms = np.linalg.norm(directions @ images.T, axis=1)
        return solution, stretch_basis(vectors, directions, image_norms, len(images))


def _select_blocks(gradient: np.ndarray, max_size: int, max_count: int) -> np.ndarray:
    """Divide the coordinates with the largest ``gradient`` into at most ``max_count`` blocks.

    Return their indices, of shape (blocks, size), where the size is at most ``max_size``.
    """
    block_count = min(math.ceil(len(gradient) / max_size), max_count)
    block_size = min(len(gradient) // block_count, max_size)
    order = np.argsort(-np.abs(gradient), kind="stable")
    return order[: block_count * block_size].reshape(block_count, block_size)


def _compute_cosines(
    coordinates: np.ndarray, images: np.ndarray, residual: np.ndarray
) -> np.ndarray:
    """Return the cosine between ``images @ x`` and the unit ``residual``, for each row ``x``.

    Its square is the fraction of the squared residual that a line search along ``x`` removes.
    """
    changes = coordinates @ images.T
    return changes @ residual / np.maximum(np.linalg.norm(changes, axis=1), 1e-150)
