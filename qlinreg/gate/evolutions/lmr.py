"""Density-matrix exponentiation, and the exact effect of finite copies on phase estimation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.lmr import distribute_copies, lmr_evolution
from qlinreg.circuits.state_preparation import StatePreparation, prepare_state
from qlinreg.circuits.states import Data
from qlinreg.gate.clock import Clock
from qlinreg.gate.evolutions.base import DistributionBlock, Evolution

# The number of probabilities in one block, which should fit the CPU's cache.
_BLOCK_SIZE = 2**15


@dataclass(frozen=True)
class LMREvolution(Evolution):
    """Density-matrix exponentiation (Lloyd, Mohseni and Rebentrost), by partial swaps.

    It approximates ``exp(i rho t)`` from copies of rho, the data's density matrix.

    Args:
        copies: The number of copies of rho in one circuit, one for each partial swap. None leaves
            it to planning, and :meth:`circuit` then raises ``ValueError``.
        state_preparation: A function from amplitudes to a circuit, which prepares the data's state.
    """

    copies: int | None = None
    state_preparation: StatePreparation = prepare_state

    given = "copies"
    least_bias = 1e-12

    def circuit(self, X: Data, time: float, controls: int) -> QuantumCircuit:
        if self.copies is None:
            raise ValueError(
                "LMREvolution needs a number of copies to build a circuit: set copies, which is "
                "currently None."
            )
        preparation = self.state_preparation
        return lmr_evolution(X, time, controls, copies=self.copies, state_preparation=preparation)

    def work_qubits(self, state_qubits: int) -> int:
        return state_qubits

    def with_copies(self, copies: int | None) -> LMREvolution:
        return replace(self, copies=copies)

    def response(self, eigenvalues: np.ndarray, time: float) -> np.ndarray:
        """Compute ``(cos(angle) + i lambda sin(angle))**copies``, with ``angle = time / copies``.

        It is the factor that the controlled partial swaps apply to an eigenvector, as a Hadamard
        test on the control measures it.

        Args:
            eigenvalues: Eigenvalues ``lambda`` of the data's density matrix, of shape
                (eigenvalues,).
            time: The evolution time.

        Returns:
            Complex factors of shape (eigenvalues,): ``exp(i lambda time)`` if ``copies`` is None.
        """
        if not self.copies:
            return super().response(eigenvalues, time)
        return _compute_coherence(eigenvalues, time / self.copies, float(self.copies))

    def moments(self, reach: float, count: int, steps: float) -> tuple[np.ndarray, np.ndarray]:
        # Each step is a partial swap by the angle time / steps. Angles above pi / 2 give no new
        # function of the eigenvalue, so cap the time there.
        times = np.linspace(0, min(reach, steps * np.pi / 2), count + 1)
        return times, np.ceil(np.floor(steps) * np.linspace(0, 1, count + 1))

    def of_length(self, length: int) -> LMREvolution:
        return self.with_copies(length)

    def deviation(self, clock: Clock) -> float:
        # Each partial swap replaces or dephases the state with a probability of at most its squared
        # angle. Control j has `steps` swaps of the angle clock.time * 2**j / steps.
        step_counts = distribute_copies(self.copies, clock.controls) if self.copies else []
        return sum((clock.time * 2**j) ** 2 / steps for j, steps in enumerate(step_counts))

    def clock_distribution(self, eigenvalues: np.ndarray, clock: Clock) -> np.ndarray:
        if self.copies is None:
            return super().clock_distribution(eigenvalues, clock)
        return np.hstack([block for *_, block in self.clock_blocks(eigenvalues, clock)])

    def clock_blocks(self, eigenvalues: np.ndarray, clock: Clock) -> Iterator[DistributionBlock]:
        if self.copies is None:
            return super().clock_blocks(eigenvalues, clock)
        return iterate_lmr_distribution(eigenvalues, eigenvalues, clock, self.copies)

    def long_clock_gain(self, eigenvalues: np.ndarray, clock: Clock) -> np.ndarray | None:
        return None if self.copies else super().long_clock_gain(eigenvalues, clock)


def iterate_lmr_distribution(
    eigenvalues: np.ndarray, populations: np.ndarray, clock: Clock, copies: int
) -> Iterator[DistributionBlock]:
    """Yield blocks of the outcome distribution of phase estimation with finitely many ``copies``.

    Args:
        eigenvalues: The eigenvalues of the density matrix, of shape (eigenvalues,).
        populations: The probability of each in a copy: the eigenvalue times its multiplicity.
        clock: The phase register.
        copies: The number of copies of the density matrix in the circuit.
    """
    steps = np.array(distribute_copies(copies, clock.controls), dtype=float)[:, None]
    angles = clock.time * 2.0 ** np.arange(clock.controls)[:, None] / steps
    channels = list(zip(*_compute_channel_weights(eigenvalues, angles, steps), strict=True))
    phases = clock.phases()
    harmonics = np.stack([np.ones_like(phases), np.cos(phases), np.sin(phases)])
    block_width = max(64, _BLOCK_SIZE // len(eigenvalues))
    for start in range(0, clock.outcomes, block_width):
        outcomes = np.arange(start, min(start + block_width, clock.outcomes))
        block = np.full((len(eigenvalues), len(outcomes)), 0.5)
        # Apply the controls' channels in reverse time order: control 0 acts last.
        for j, (retention_weights, replacement_weight) in enumerate(channels):
            replaced = replacement_weight * (populations @ block)
            phase_indices = (outcomes << j) & (clock.outcomes - 1)
            block *= retention_weights @ harmonics.take(phase_indices, axis=1)
            block += replaced
        yield slice(None), slice(start, start + block_width), block


def _compute_coherence(
    eigenvalues: np.ndarray, angle: np.ndarray | float, steps: np.ndarray | float
) -> np.ndarray:
    """Return ``(cos(angle) + i * eigenvalues * sin(angle))**steps``."""
    sine = np.sin(angle)
    cosine = np.cos(angle)
    # Use log1p, because steps multiplies the rounding error of a logarithm near zero.
    with np.errstate(divide="ignore"):
        magnitude = np.exp(steps / 2 * np.log1p(-(1 - np.minimum(eigenvalues, 1) ** 2) * sine**2))
    return magnitude * np.exp(1j * steps * np.arctan2(eigenvalues * sine, cosine))


def _compute_channel_weights(
    eigenvalues: np.ndarray, angles: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the effect of each control qubit's partial swaps on the evolved register.

    In phase estimation by density-matrix exponentiation, the swaps either leave the register in its
    eigenvector, or replace it by a copy of the density matrix. The weight of each case is its joint
    probability with the measured phase of the control.

    Args:
        eigenvalues: The eigenvalues of the density matrix, of shape (eigenvalues,).
        angles: The angle of each control's partial swaps, of shape (controls, 1).
        steps: The number of each control's partial swaps, of shape (controls, 1).

    Returns:
        The weight of keeping each eigenvector, as coefficients of 1 and of the cosine and sine of
        the control's measured phase, of shape (controls, eigenvalues, 3). Then the weight of
        replacement, of shape (controls, 1).
    """
    with np.errstate(divide="ignore"):
        swap_probability = -np.expm1(steps * np.log1p(-(np.sin(angles) ** 2)))
    coherence = _compute_coherence(eigenvalues, angles, steps)
    retention = np.broadcast_arrays(2 - swap_probability, 2 * coherence.real, 2 * coherence.imag)
    return np.stack(retention, axis=-1) / 4, swap_probability / 4
