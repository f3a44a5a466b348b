"""A model of a matrix's spectrum, and phase estimation on it at any size."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self, cast, override

import numpy as np

from qlinreg.gate.clock import Clock
from qlinreg.gate.evolutions.base import DistributionBlock
from qlinreg.gate.evolutions.lmr import iterate_lmr_distribution
from qlinreg.gate.evolutions.walk import WalkEvolution
from qlinreg.gate.inversions.phase_estimation.filter import MAX_CONTROLS, Filter

_MAX_NODES = 128
_MAX_ENUMERATED_CONTROLS = 10


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The eigenvalues of a density matrix, as the nodes and weights of a quadrature rule.

    Attributes:
        eigenvalues: The nodes, in descending order.
        multiplicities: The number of eigenvalues that each node stands for, which may be
            fractional.
    """

    eigenvalues: np.ndarray
    multiplicities: np.ndarray

    @classmethod
    def from_condition_number(cls, feature_count: int, condition_number: float) -> Self:
        """Model a matrix whose ``feature_count`` singular values form a geometric sequence.

        The rule is exact for up to 128 features, and trapezoidal above.
        """
        node_count = min(feature_count, _MAX_NODES)
        multiplicities = np.full(node_count, (feature_count - 1) / (node_count - 1))
        multiplicities[[0, -1]] = (multiplicities[0] + 1) / 2
        eigenvalues = np.geomspace(1, condition_number**-2, node_count)
        return cls(eigenvalues / (multiplicities @ eigenvalues), multiplicities)

    @property
    def bounds(self) -> tuple[float, float]:
        """The smallest and the largest eigenvalue."""
        return float(self.eigenvalues.min()), float(self.eigenvalues.max())

    @property
    def fractions(self) -> np.ndarray:
        """The fraction of all eigenvalues that each node stands for."""
        return self.multiplicities / self.multiplicities.sum()

    @property
    def populations(self) -> np.ndarray:
        """The probability of each node in the density matrix."""
        return self.multiplicities * self.eigenvalues


@dataclass(frozen=True, eq=False)
class SpectrumFilter(Filter):
    """Phase estimation with the calibrated table on a :class:`Spectrum`, for a clock of any size.

    The outcomes of a short clock (phase register) are enumerated. A long one is scaled down to
    a short one.
    """

    spectrum: Spectrum = field(kw_only=True)

    @property
    @override
    def max_enumerable_controls(self) -> int:
        return MAX_CONTROLS

    @override
    def iterate_distribution(self) -> Iterator[DistributionBlock]:
        if not self.evolution.copies:
            return super().iterate_distribution()
        eigenvalues = np.append(self.eigenvalues, 0.0)
        populations = np.append(self.spectrum.populations, 0.0)
        return iterate_lmr_distribution(eigenvalues, populations, self.clock, self.evolution.copies)

    @cached_property
    def closed_form_gain(self) -> np.ndarray | None:
        if self.clock.controls <= _MAX_ENUMERATED_CONTROLS:
            return None
        gain = self.evolution.with_copies(None).long_clock_gain(self.eigenvalues, self.clock)
        assert gain is not None
        return gain + self._estimate_copy_errors() if self.evolution.copies else gain

    def compute_score_statistics(self) -> tuple[float, float]:
        """Return the mean square and the largest magnitude of one shot's score in a prediction.

        The row to predict has equal weight on all eigenvectors, and the evolution is ideal.
        """
        short = self._short_filter
        mean_squares = short.mean_square_weights[:-1] * (short.eigenvalues / self.eigenvalues) ** 2
        # One branch of the Hadamard test holds the data's state, and the other the row to predict.
        probabilities = (self.spectrum.populations + self.spectrum.fractions) / 2
        max_score = np.abs(short.weights).max() * (self.clock.steps / short.clock.steps)
        return float(probabilities @ mean_squares), float(max_score)

    @cached_property
    def _short_filter(self) -> Filter:
        """An ideal filter with a short clock and larger eigenvalues, which behaves like this one.

        An eigenvalue's outcomes and their relative weights depend on its product with the clock's
        steps, which is preserved. Eigenvalues that would leave the clock's range are clipped. They
        are far from the smallest, so that the dependence has died out.
        """
        controls = min(self.clock.controls, _MAX_ENUMERATED_CONTROLS)
        factor = 2.0 ** (self.clock.controls - controls)
        lowest, highest = self.spectrum.bounds
        if isinstance(self.evolution, WalkEvolution):
            # Its phases do not depend on the upper bound, and are nearly linear up to 1 / 2.
            highest = max(highest, min(factor * highest, 0.5))
        return Filter(
            np.minimum(factor * self.eigenvalues, highest),
            self.evolution.with_copies(None),
            Clock(controls, factor * lowest, highest),
            self.table,
        )

    def _estimate_copy_errors(self) -> np.ndarray:
        """Return the change in ``gain`` from finitely many copies, to first order in their inverse.

        A partial swap can replace an eigenvector by a copy of the density matrix. That removes part
        of its own mean weight, and adds part of the mean weight of all eigenvectors.
        """
        short = self._short_filter
        # These copies keep the probability of a replacement, total_time**2 / copies, unchanged.
        time_ratio = (short.clock.steps - 1) / (self.clock.steps - 1)
        copies = math.ceil(cast(int, self.evolution.copies) * time_ratio**2)

        def compute_mean_weights(populations: np.ndarray) -> np.ndarray:
            blocks = iterate_lmr_distribution(short.eigenvalues, populations, short.clock, copies)
            return np.sum(
                [block @ short.weights[outcomes] for _, outcomes, block in blocks], axis=0
            )

        populations = self.spectrum.multiplicities * short.eigenvalues
        retained = compute_mean_weights(np.zeros_like(populations))
        added = compute_mean_weights(populations / populations.sum()) - retained
        loss = short.gain - short.eigenvalues * retained
        return self.eigenvalues * populations.sum() * added - loss
