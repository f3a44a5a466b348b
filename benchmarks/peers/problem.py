"""The linear systems that the peers solve, and the metrics of their solutions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from qiskit import QuantumCircuit, transpile
from scipy.linalg import block_diag


class SimulationResult(NamedTuple):
    """A circuit's output amplitudes. `count_resources` is slow, so it is called only on success."""

    amplitudes: np.ndarray
    count_resources: Callable[[], tuple[int, int]]


class Candidate(NamedTuple):
    """A circuit of one size, which `run` builds and simulates."""

    label: str
    run: Callable[[], SimulationResult]


def count_resources(circuit: QuantumCircuit) -> tuple[int, int]:
    """Return the CX count in the basis cx, rz, sx, x with all-to-all coupling, and the width."""
    transpiled = transpile(
        circuit, basis_gates=["cx", "rz", "sx", "x"], optimization_level=1, seed_transpiler=0
    )
    return transpiled.count_ops().get("cx", 0), circuit.num_qubits


@dataclass(frozen=True)
class LinearSystem:
    """`matrix @ w = rhs`, padded to a power of two, with a unit right-hand side.

    The matrix is scaled so that its singular values span [`min_singular_value`, 1].
    """

    X: np.ndarray
    y: np.ndarray
    matrix: np.ndarray
    rhs: np.ndarray
    min_singular_value: float

    @classmethod
    def from_normal_equations(cls, X: np.ndarray, y: np.ndarray) -> Self:
        return cls._pad_and_scale(X, y, X.T @ X, X.T @ y)

    @classmethod
    def from_triangular_factor(cls, X: np.ndarray, y: np.ndarray) -> Self:
        orthogonal, factor = np.linalg.qr(X)
        return cls._pad_and_scale(X, y, factor, orthogonal.T @ y)

    @classmethod
    def _pad_and_scale(cls, X, y, matrix: np.ndarray, rhs: np.ndarray) -> Self:
        padding = 2 ** max(1, (len(rhs) - 1).bit_length()) - len(rhs)
        singular_values = np.linalg.svd(matrix, compute_uv=False)
        # Pad with the mean singular value, which leaves the range of singular values unchanged.
        matrix = block_diag(matrix, singular_values.mean() * np.eye(padding)) / singular_values[0]
        rhs = np.pad(rhs, (0, padding)) / np.linalg.norm(rhs)
        return cls(X, y, matrix, rhs, singular_values[-1] / singular_values[0])

    def make_hermitian(self) -> Self:
        """Return this system if it is symmetric, or its Hermitian dilation on one more qubit."""
        if np.allclose(self.matrix, self.matrix.T):
            return self
        zero = np.zeros_like(self.matrix)
        matrix = np.block([[zero, self.matrix.T], [self.matrix, zero]])
        return replace(self, matrix=matrix, rhs=np.pad(self.rhs, (len(self.rhs), 0)))

    @property
    def qubits(self) -> int:
        return len(self.rhs).bit_length() - 1

    def decode_weights(self, amplitudes: np.ndarray) -> np.ndarray:
        """Return the complex multiple of `amplitudes` that fits `y` best, as real weights."""
        direction = amplitudes[: self.X.shape[1]]
        scale = np.linalg.lstsq((self.X @ direction)[:, None], self.y)[0]
        return (scale * direction).real

    def compute_error(self, weights: np.ndarray) -> float:
        """Return |X (w - w_pinv)| / |X w_pinv|."""
        expected = self.X @ np.linalg.lstsq(self.X, self.y)[0]
        return float(np.linalg.norm(self.X @ weights - expected) / np.linalg.norm(expected))

    def estimate_shots(self, amplitudes: np.ndarray) -> float:
        """Return the shots per row for a standard error of 1% of a typical prediction.

        The peer measures each row's overlap directly, which has a variance of 1/4 per shot and
        loses the sign.
        """
        overlaps = self.X @ amplitudes[: self.X.shape[1]]
        return float(np.sum(self.X**2) / 4 / (0.01 * np.linalg.norm(overlaps)) ** 2)
