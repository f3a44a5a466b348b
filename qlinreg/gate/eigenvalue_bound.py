"""A test, from circuit outcomes, of the user's upper bound on the eigenvalues of rho.

An inversion is fitted only over the stated range, so an eigenvalue above it can make a prediction
arbitrarily wrong. The test compares measured traces with those that any spectrum below the bound
could give. It only accepts or rejects, and never changes a prediction.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy  # It loads each submodule on first use.
from scipy.special import chdtri

from qlinreg.backends import Backend, Experiment, Outcomes, Session, Task
from qlinreg.circuits import DataState
from qlinreg.circuits.traces import (
    build_chebyshev_trace_circuit,
    build_purity_circuit,
    score_purity_outcomes,
)
from qlinreg.errors import TooLargeError

_FALSE_POSITIVE_RATE = 1e-6
_MAX_DEVICE_SHOTS = 4096
_GRID_SIZE = 3000
# A bound on the error in a Chebyshev moment of the spectrum from restricting the eigenvalues to a
# grid of _GRID_SIZE points.
_GRID_TOLERANCE = 5e-6
# The highest Chebyshev degree is this divided by the eigenvalues' upper bound. That polynomial
# oscillates about once between 0 and the bound.
_DEGREE_FACTOR = 8


@dataclass(frozen=True)
class BoundTest:
    """A statistical test that no eigenvalue of a density matrix rho exceeds ``max_eigenvalue``.

    Attributes:
        data: The state whose reduced density matrix is rho.
        max_eigenvalue: The user's upper bound.
        backend: The backend that runs the test's circuits.
        shots: The prediction's shots, or None for exact probabilities.
    """

    data: DataState
    max_eigenvalue: float
    backend: Backend
    shots: int | None

    @cached_property
    def tasks(self) -> list[Task]:
        """The circuits, with their shots, that test the bound on the density matrix's eigenvalues.

        The first measures the purity ``tr(rho**2)`` of that matrix rho. The others each measure
        ``tr(rho T(rho))`` for one Chebyshev polynomial ``T``. A bound of 1 always holds, so its
        list is empty.
        """
        if self.max_eigenvalue >= 1:
            return []
        shots = self.shots
        if shots and self.backend.has_errors:
            shots = min(shots, _MAX_DEVICE_SHOTS)
        circuits = [build_purity_circuit(self.data)]
        circuits += [build_chebyshev_trace_circuit(self.data, degree) for degree in self._degrees]
        return [Task(Experiment.of(circuit), shots) for circuit in circuits]

    def check_size(self) -> None:
        """Raise ``TooLargeError`` if the circuits do not fit the backend."""
        try:
            for experiment, shots in self.tasks[-1:]:
                self.backend.check(experiment, shots, force=True)
        except TooLargeError as error:
            raise TooLargeError(
                f"The circuits that test the upper bound in eigenvalues, {self.max_eigenvalue:g}, "
                f"do not fit the backend. {error} A bound of 1 always holds, and needs no test."
            ) from error

    def run(self, session: Session) -> None:
        """Test the upper bound on the density matrix's eigenvalues, in a separate job.

        Raises:
            ValueError: If the measurements show an eigenvalue above ``max_eigenvalue``.
        """
        if not self.tasks:
            return
        purity_outcomes, *trace_outcomes = self.backend.run(self.tasks, session)
        scores = score_purity_outcomes(purity_outcomes.values, self.data.features)
        purity = float(scores @ purity_outcomes.frequencies)
        if purity > self._compute_max_purity(purity_outcomes.shots):
            evidence = f"a purity tr(rho**2) of {purity:.3g}, more than"
        elif trace_outcomes and not self._has_matching_spectrum(trace_outcomes):
            evidence = "traces of polynomials of rho other than"
        else:
            return
        raise ValueError(
            f"The density matrix rho has an eigenvalue above {self.max_eigenvalue:g}, the upper "
            f"bound in eigenvalues=(min, max): circuits measured {evidence} any spectrum below "
            "that bound gives. Raise the bound; 1 always holds."
        )

    @property
    def _degrees(self) -> list[int]:
        """The degrees, odd and even, of the Chebyshev polynomials of the density matrix to measure.

        The list is empty on a noisy or paid backend, where gate errors would dominate the result.
        """
        if self.backend.has_errors:
            return []
        max_degree = _DEGREE_FACTOR / self.max_eigenvalue
        count = math.ceil(math.log2(max_degree))
        degrees = np.geomspace(1, max_degree, count + 1).round().astype(int)
        return np.union1d(degrees, degrees + 1).tolist()

    def _compute_max_purity(self, shots: int | None) -> float:
        """Return the largest plausible measured purity if no eigenvalue is over ``max_eigenvalue``.

        The purity is the sum of the density matrix's squared eigenvalues. The result includes
        margins for shot noise and gate errors.
        """
        count, remainder = divmod(1, self.max_eigenvalue)
        max_purity = count * self.max_eigenvalue**2 + remainder**2
        # Hoeffding's inequality for the mean of `shots` values, each +1 or -1.
        shot_margin = math.sqrt(-2 * math.log(_FALSE_POSITIVE_RATE) / shots) if shots else 1e-6
        # `signal` is the fraction of error-free shots. At worst, all remaining shots give +1.
        signal = self.backend.signal(self.tasks[0].experiment)
        return signal * max_purity + (1 - signal) + shot_margin

    def _has_matching_spectrum(self, outcomes: Sequence[Outcomes]) -> bool:
        """Return whether eigenvalues in ``[0, max_eigenvalue]`` can explain the measurements.

        For each ``d`` in ``_degrees``, ``outcomes`` has a Hadamard test of ``tr(rho T_d(rho))``,
        where rho is the density matrix and ``T_d`` the Chebyshev polynomial. Non-negative least
        squares fits a distribution of eigenvalues to those traces, and a chi-squared test of its
        residual decides.
        """
        traces = [(1 - 2.0 * result.values) @ result.frequencies for result in outcomes]
        tolerance = math.hypot(_GRID_TOLERANCE, (self.shots or math.inf) ** -0.5)
        angles = np.linspace(math.acos(self.max_eigenvalue), math.pi / 2, _GRID_SIZE)
        # Add the polynomial of degree 0. Its trace is that of the density matrix, 1, which makes
        # the fitted distribution sum to 1.
        chebyshev = np.cos(np.outer([0, *self._degrees], angles))
        row_weights = np.array([1 / _GRID_TOLERANCE] + [1 / tolerance] * len(traces))
        system = row_weights[:, None] * chebyshev
        residual = scipy.optimize.nnls(system, row_weights * [1, *traces])[1]
        return bool(residual**2 <= chdtri(len(traces), _FALSE_POSITIVE_RATE))
