"""The combined effect of phase estimation and a table of weights on each eigenvalue."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from qlinreg._utils.pickling import get_state_without_caches
from qlinreg.errors import TooLargeError
from qlinreg.gate.clock import Clock
from qlinreg.gate.evolutions.base import DistributionBlock, Evolution
from qlinreg.gate.tables import (
    EigenvalueFunction,
    calibrated_table,
    evaluate_function,
    tabulate_function,
    textbook_table,
)

# Phase estimation with this many control qubits resolves the eigenvalues of any matrix that float64
# can distinguish from a singular one.
MAX_CONTROLS = 160
_MAX_TABLE_CONTROLS = 21
_MAX_DISTRIBUTION_SIZE = 2**24
_MIN_CLOSED_FORM_CONTROLS = 13


@dataclass(frozen=True, eq=False)
class Filter:
    """Phase estimation with a weight for each outcome, and its mean effect on each eigenvalue.

    The weights are called the table. Their mean over the outcomes of an eigenvalue ``lambda``
    should be ``1 / lambda``, and their mean square determines the shot noise.

    Attributes:
        eigenvalues: The nonzero eigenvalues of the data's density matrix.
        evolution: The evolution that the phase register controls.
        clock: The phase register.
        table: ``"calibrated"``, ``"textbook"``, or a function from eigenvalues to weights.
        target_function: The function that the calibrated table approximates. None is
            ``1 / lambda``.
    """

    eigenvalues: np.ndarray
    evolution: Evolution
    clock: Clock
    table: str | EigenvalueFunction
    target_function: EigenvalueFunction | None = None

    __getstate__ = get_state_without_caches

    def replace_sizes(self, controls: int, copies: int | None) -> Filter:
        """Return this filter with ``controls`` control qubits in its phase register.

        Its evolution consumes ``copies`` copies of the density matrix. None means infinitely many.
        """
        clock = replace(self.clock, controls=controls)
        resized = replace(self, clock=clock, evolution=self.evolution.with_copies(copies))
        # The outcomes' weights do not depend on `copies`, so if the phase register is unchanged,
        # copy the cached property to the new filter.
        if clock == self.clock and "weights" in vars(self):
            vars(resized)["weights"] = self.weights
        return resized

    @property
    def max_enumerable_controls(self) -> int:
        """The maximum number of control qubits for enumerating all phase-estimation outcomes."""
        max_outcomes = _MAX_DISTRIBUTION_SIZE // (len(self.eigenvalues) + 1)
        return min(_MAX_TABLE_CONTROLS, max_outcomes.bit_length() - 2)

    @cached_property
    def weights(self) -> np.ndarray:
        """The weight of each outcome of phase estimation, of shape (clock.outcomes,).

        It is the value that replaces the reciprocal of the eigenvalue when that outcome occurs.
        """
        self.check_enumerable(_MAX_TABLE_CONTROLS)
        if self.table == "calibrated":
            return calibrated_table(self.clock, self.evolution, self.target_function)
        if not callable(self.table):
            return textbook_table(self.clock, self.evolution)
        weights = tabulate_function(self.clock, self.evolution, self.table)
        if not weights.any():
            raise ValueError(
                "The function passed as table is zero at every eigenvalue that phase estimation "
                "can return."
            )
        return weights

    def iterate_distribution(self) -> Iterator[DistributionBlock]:
        """Iterate over blocks of the matrix of phase estimation's outcome probabilities.

        The matrix has a column for each outcome, and a row for each of ``eigenvalues`` followed by
        one for the eigenvalue zero.
        """
        self.check_enumerable(self.max_enumerable_controls)
        return self.evolution.clock_blocks(np.append(self.eigenvalues, 0.0), self.clock)

    @cached_property
    def closed_form_gain(self) -> np.ndarray | None:
        """Each eigenvalue times its estimated reciprocal, from a formula for long phase registers.

        The formula avoids a sum over all outcomes. The result is None if the register is too short,
        or if no formula exists for these weights and this evolution.
        """
        min_controls = min(_MIN_CLOSED_FORM_CONTROLS, self.max_enumerable_controls)
        if self.table != "calibrated" or self.target_function or self.clock.controls < min_controls:
            return None
        return self.evolution.long_clock_gain(self.eigenvalues, self.clock)

    @cached_property
    def gain(self) -> np.ndarray:
        """Each eigenvalue times its estimated reciprocal, which is 1 for an exact inversion.

        The estimate is the mean of ``weights`` over that eigenvalue's phase-estimation outcomes.
        """
        if self.closed_form_gain is not None:
            return self.closed_form_gain
        return self.eigenvalues * self._weight_moments[:-1, 0]

    @property
    def mean_square_weights(self) -> np.ndarray:
        """The mean of ``weights**2`` over the phase-estimation outcomes of each eigenvalue.

        An additional last entry is for the eigenvalue zero.
        """
        return self._weight_moments[:, 1]

    @cached_property
    def _weight_moments(self) -> np.ndarray:
        powers = np.column_stack([self.weights, self.weights**2])
        moments = np.zeros((len(self.eigenvalues) + 1, 2))
        for rows, outcomes, block in self.iterate_distribution():
            moments[rows] += block @ powers[outcomes]
        return moments

    @property
    def gain_errors(self) -> np.ndarray:
        """The error of ``gain``, which is each eigenvalue times its mean outcome weight.

        For an inversion the exact value is 1. For a custom function ``f`` it is
        ``eigenvalue * f(eigenvalue)``, and the errors are divided by its largest magnitude.
        """
        if not callable(function := self.target_function or self.table):
            return self.gain - 1
        expected_gain = self.eigenvalues * evaluate_function(function, self.eigenvalues)
        return (self.gain - expected_gain) / (np.abs(expected_gain).max() or 1.0)

    @property
    def success_probability(self) -> float | None:
        """The probability that the controlled rotation of Schuld et al. sets its flag qubit to 1.

        The input state is the amplitude encoding of the data matrix. The result is None if phase
        estimation has too many outcomes to enumerate.
        """
        if self.clock.controls > self.max_enumerable_controls:
            return None
        mean_square = self.eigenvalues @ self.mean_square_weights[:-1]
        return float(mean_square / np.abs(self.weights).max() ** 2)

    def check_enumerable(self, max_controls: int) -> None:
        """Raise ``TooLargeError`` if phase estimation has over ``max_controls`` control qubits."""
        if self.clock.controls > max_controls:
            raise TooLargeError(
                f"clock_qubits={self.clock.qubits} exceeds the maximum of {max_controls + 1} for "
                f"enumerating outcomes at rank {len(self.eigenvalues)}. Lower clock_qubits, or "
                "raise tol, alpha or rcond. Larger values run on backend='spectral' with "
                "table='calibrated', shots=None, and evolution='exact' or 'walk'."
            )


class RangeFilter(Filter):
    """A ``Filter`` whose ``eigenvalues`` are only a grid over the range of an unknown spectrum.

    The error of density-matrix exponentiation with finitely many copies depends on the whole
    spectrum. So ``gain``, each eigenvalue times its estimated reciprocal, assumes infinitely many
    copies, and ``gain_errors`` adds an upper bound on that error.
    """

    def iterate_distribution(self) -> Iterator[DistributionBlock]:
        ideal = Filter(self.eigenvalues, self.evolution.with_copies(None), self.clock, self.table)
        return ideal.iterate_distribution()

    @property
    def gain_errors(self) -> np.ndarray:
        errors = np.abs(super().gain_errors)
        if deviation := self.evolution.deviation(self.clock):
            return errors + self.eigenvalues * deviation * np.ptp(self.weights)
        return errors

    @property
    def success_probability(self) -> None:
        return None
