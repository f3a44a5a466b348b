"""Qubitization: a quantum walk whose eigenphases are ``+-arccos(lambda)``."""

from dataclasses import dataclass, replace

import numpy as np
from qiskit.circuit import QuantumCircuit
from scipy.special import eval_chebyu

from qlinreg.circuits.state_preparation import StatePreparation, prepare_state
from qlinreg.circuits.states import Data
from qlinreg.circuits.walk import walk_evolution
from qlinreg.gate.clock import Clock
from qlinreg.gate.evolutions.base import Evolution
from qlinreg.gate.kaiser import approximate_kaiser_kernel, compute_kaiser_beta, sample_kaiser_kernel


@dataclass(frozen=True)
class WalkEvolution(Evolution):
    """The quantum walk of qubitization, whose eigenphases are ``±arccos(lambda)``.

    ``lambda`` is an eigenvalue of the data's density matrix.

    Args:
        state_preparation: A function from amplitudes to a circuit, which prepares the data's state.
        steps: Control ``j`` applies ``steps * 2**j`` walk steps. The evolution time is ignored.
    """

    state_preparation: StatePreparation = prepare_state
    steps: int = 1

    def circuit(self, X: Data, time: float, controls: int) -> QuantumCircuit:
        return walk_evolution(
            X, controls, steps=self.steps, state_preparation=self.state_preparation
        )

    def work_qubits(self, state_qubits: int) -> int:
        return state_qubits

    def response(self, eigenvalues: np.ndarray, time: float) -> np.ndarray:
        """Evaluate the Chebyshev polynomial ``T_steps`` at each eigenvalue.

        Args:
            eigenvalues: Eigenvalues of the data's density matrix, of shape (eigenvalues,).
            time: Ignored.

        Returns:
            Real factors, of shape (eigenvalues,).
        """
        return np.cos(self.steps * np.arccos(np.minimum(eigenvalues, 1.0)))

    def populations(self, eigenvalues: np.ndarray) -> np.ndarray:
        # The walk replaces an eigenvector by a copy of the density matrix with the probability
        # U_{steps-1}(eigenvalue)**2, where U is the Chebyshev polynomial of the second kind.
        swap_probabilities = eval_chebyu(self.steps - 1, eigenvalues) ** 2
        return eigenvalues * (1 - swap_probabilities + eigenvalues @ swap_probabilities)

    def moments(self, reach: float, count: int, steps: float) -> tuple[np.ndarray, np.ndarray]:
        # A walk of n steps multiplies an eigenvector by cos(n arccos(eigenvalue)). For small
        # eigenvalues, n and n + 1 then act as a cosine and a sine, so include both.
        rounded = np.linspace(0, min(reach, steps - 1), count + 1).round()
        lengths = np.union1d(rounded, rounded + 1)
        return lengths, lengths

    def of_length(self, length: int) -> WalkEvolution:
        return replace(self, steps=length)

    def clock_distribution(self, eigenvalues: np.ndarray, clock: Clock) -> np.ndarray:
        positive_branch = clock.distribution(np.arccos(np.minimum(eigenvalues, 1.0)))
        return (positive_branch + np.roll(positive_branch[:, ::-1], 1, axis=1)) / 2

    def outcome_eigenvalues(self, clock: Clock) -> np.ndarray:
        # Compute cos(phase) as the sine of an integer offset, so that zero is exact and opposite
        # phases give identical values.
        offsets = np.abs(np.arange(clock.outcomes) - clock.steps) - clock.steps // 2
        return np.sin(offsets * (np.pi / clock.steps))

    def resolution(self, clock: Clock) -> float:
        return clock.steps * float(np.arcsin(min(clock.lowest, 1.0)))

    def inverse_response(self, clock: Clock) -> np.ndarray:
        kernel = sample_kaiser_kernel(clock.steps, compute_kaiser_beta(self.resolution(clock)))
        # The result is divided by cos(phase), which lowers its Fourier degree by one. So the kernel
        # can have one more harmonic, cos(clock.steps * phase), which alternates in sign.
        kernel += 2 * (-1.0) ** np.arange(clock.outcomes)
        # The eigenvalue zero has the phases pi / 2 and 3 pi / 2, so centre a kernel on each.
        kernel_sum = np.roll(kernel + np.roll(kernel, clock.steps), clock.steps // 2)
        cosine = self.outcome_eigenvalues(clock)
        response = np.zeros(clock.outcomes)
        numerator = 1 - kernel_sum / kernel_sum[clock.steps // 2]
        return np.divide(numerator, cosine, out=response, where=cosine != 0)

    def long_clock_gain(self, eigenvalues: np.ndarray, clock: Clock) -> np.ndarray | None:
        phase_gaps = np.append(np.arcsin(np.minimum(eigenvalues, 1.0)), 0.0)
        beta = compute_kaiser_beta(self.resolution(clock))
        near_kernel = approximate_kaiser_kernel(clock.steps, beta, phase_gaps)
        far_kernel = approximate_kaiser_kernel(clock.steps, beta, np.pi - phase_gaps)
        kernel_sum = near_kernel + far_kernel + 4 * np.cos(float(clock.steps) * phase_gaps)
        return 1 - kernel_sum[:-1] / kernel_sum[-1]
