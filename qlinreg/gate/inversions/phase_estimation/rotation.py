"""Phase estimation followed by a controlled rotation, as in HHL and Schuld et al."""

from functools import cached_property

import numpy as np

from qlinreg.circuits import readout_scores
from qlinreg.circuits.readout import compute_hadamard_test_probabilities
from qlinreg.gate.inversions.phase_estimation.base import PhaseEstimationInversion


class RotationInversion(PhaseEstimationInversion):
    """Inverts eigenvalues as HHL does: phase estimation, then a rotation of a flag qubit.

    The flag's amplitude is proportional to the weight of the phase register's value, and only shots
    in which the flag is 1 contribute. The phase register is not measured, so the counts reveal no
    eigenvalues and cannot be reused with other weights.
    """

    flag_qubits = 1

    @cached_property
    def _scores(self) -> np.ndarray:
        return readout_scores([0.0, np.abs(self.filter.weights).max()])

    def _compute_mean_squares(self) -> tuple[float, float]:
        return self._scores.max() ** 2, self._scores.max() ** 2 / 2

    def _compute_factors(
        self, data_fractions: np.ndarray, query_fractions: np.ndarray, overlaps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        amplitudes = self.filter.weights / self._scores.max()
        flag_probabilities = self._clock_distribution @ amplitudes**2
        mean_amplitudes = self._clock_distribution @ amplitudes
        zeros = np.zeros(len(data_fractions))
        flag_zero = compute_hadamard_test_probabilities(
            data_fractions * (1 - flag_probabilities), zeros, zeros
        )
        flag_one = compute_hadamard_test_probabilities(
            data_fractions * flag_probabilities, query_fractions, overlaps * mean_amplitudes
        )
        return np.ones((len(data_fractions), 1)), np.hstack([flag_zero, flag_one])
