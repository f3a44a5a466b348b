"""Phase estimation whose clock is measured, so that the table weights each shot classically."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Self

import numpy as np

from qlinreg.backends import Experiment, Outcomes
from qlinreg.circuits import readout_scores
from qlinreg.circuits.readout import compute_hadamard_test_probabilities
from qlinreg.gate.encodings import Query
from qlinreg.gate.inversions.base import MeasuredSpectrum
from qlinreg.gate.inversions.phase_estimation.base import PhaseEstimationInversion
from qlinreg.gate.svd import compute_row_fractions
from qlinreg.gate.tables import EigenvalueFunction, compute_signed_eigenvalues

# With fewer outcomes of the phase register, listing all their probabilities is fast.
_MIN_SAMPLED_OUTCOMES = 2**14


class MeasuredClockInversion(PhaseEstimationInversion):
    """Inverts eigenvalues by measuring the phase register, and weighting each shot classically.

    A shot contributes the sign from its Hadamard test times the weight of the measured integer
    ``k``. The outcomes have these probabilities:

    ``P(+-, k) = sum_r p(k | r) (lambda_r + q_r**2 +- 2 q_r sigma_r b_r) / 4``

    Here ``sigma_r`` are the singular values of the normalised data, ``lambda_r = sigma_r**2``, and
    ``p(k | r)`` is phase estimation's distribution for ``lambda_r``. ``q`` and ``b`` are the
    normalised row to predict and the normalised target, in the bases of the singular vectors.
    """

    flag_qubits = 0

    def reweighed(self, function: EigenvalueFunction) -> Self:
        return self._replace_filter(
            replace(self.filter, table="calibrated", target_function=function)
        )

    def spectrum(self, rows: np.ndarray, outcomes: Iterable[Outcomes] | None) -> MeasuredSpectrum:
        clock = self.filter.clock
        histogram = np.zeros(clock.outcomes)
        if outcomes is None:
            row_fractions = [compute_row_fractions(self.arrays.svd, row) for row in rows]
            fractions = np.mean(row_fractions, axis=0) + np.append(self.filter.eigenvalues, 0.0)
            for eigenvalue_slice, outcome_slice, block in self.filter.iterate_distribution():
                histogram[outcome_slice] += fractions[eigenvalue_slice] @ block
        for result in outcomes or ():
            clock_values = (result.values >> 1) % clock.outcomes
            histogram += np.bincount(clock_values, result.frequencies, len(histogram))
        # With qubitization, the two phases +-arccos(eigenvalue) give the same eigenvalue, so merge
        # their outcomes into one bin of the histogram.
        eigenvalues, first_outcomes, bins = np.unique(
            compute_signed_eigenvalues(clock, self.evolution),
            return_index=True,
            return_inverse=True,
        )
        probabilities = np.bincount(bins, histogram) / np.sum(histogram)
        return MeasuredSpectrum(eigenvalues, probabilities, self.filter.weights[first_outcomes])

    @cached_property
    def _scores(self) -> np.ndarray:
        return readout_scores(self.filter.weights)

    def _compute_mean_squares(self) -> tuple[np.ndarray, float]:
        return self.filter.mean_square_weights, float(np.mean(self.filter.weights**2))

    def _compute_factors(
        self, data_fractions: np.ndarray, query_fractions: np.ndarray, overlaps: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        signs = compute_hadamard_test_probabilities(data_fractions, query_fractions, overlaps)
        return self._clock_distribution, signs

    def _create_experiment(self, query: Query, *, measure_features: bool) -> Experiment:
        experiment = super()._create_experiment(query, measure_features=measure_features)
        if measure_features or self.filter.clock.outcomes < _MIN_SAMPLED_OUTCOMES:
            return experiment
        return replace(experiment, sample=partial(self._sample_outcomes, query))

    @cached_property
    def _cumulative_distribution(self) -> np.ndarray:
        """The cumulative distribution of the phase register, for each eigenvalue and then zero."""
        cumulative = np.empty((len(self.filter.eigenvalues) + 1, self.filter.clock.outcomes))
        for rows, outcomes, block in self.filter.iterate_distribution():
            cumulative[rows, outcomes] = block
        return np.cumsum(cumulative, axis=1, out=cumulative)

    def _sample_outcomes(self, query: Query, shots: int, rng: np.random.Generator) -> Outcomes:
        """Draw each shot's eigenvalue and sign, then its phase register given that eigenvalue."""
        clock = self.filter.clock
        if shots > clock.outcomes // 2:
            return Outcomes.from_probabilities(
                self._compute_probabilities(query, False), shots, rng
            )
        joint = np.maximum(compute_hadamard_test_probabilities(*self._project_branches(query)), 0)
        counts = rng.multinomial(shots, joint.ravel() / joint.sum()).reshape(joint.shape)
        samples = []
        for cumulative, sign_counts in zip(self._cumulative_distribution, counts, strict=True):
            signs = np.repeat([0, 1], sign_counts)
            quantiles = cumulative[-1] * rng.random(len(signs))
            samples.append(2 * cumulative.searchsorted(quantiles) + signs)
        values, value_counts = np.unique(np.concatenate(samples), return_counts=True)
        return Outcomes(clock.qubits + 1, values, value_counts / shots, shots)
