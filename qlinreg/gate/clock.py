"""The clock (the phase register of phase estimation), and its map from outcomes to eigenvalues."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from qlinreg._utils.validation import check_count
from qlinreg.circuits import density_matrix
from qlinreg.circuits.states import Data


@dataclass(frozen=True)
class Clock:
    """The phase register of phase estimation, for the eigenvalues of a density matrix rho.

    It has ``controls`` qubits that control the evolution, and one idle qubit that takes part only
    in the Fourier transform, which doubles the number of outcomes.

    Attributes:
        controls: The number of qubits that control the evolution.
        lowest: The smallest nonzero eigenvalue of rho, or a lower bound on it.
        highest: The largest eigenvalue of rho, or an upper bound on it.
    """

    controls: int
    lowest: float
    highest: float

    def __post_init__(self) -> None:
        check_count("controls", self.controls, optional=False)
        if not 0 < self.lowest <= self.highest < math.inf:
            raise ValueError(
                "A clock's eigenvalue bounds must satisfy 0 < lowest <= highest < inf, not "
                f"lowest={self.lowest} and highest={self.highest}."
            )

    @classmethod
    def for_data(cls, X: Data, controls: int) -> Clock:
        """Create a phase register (clock) scaled to the eigenvalues of the density matrix of ``X``.

        That matrix, rho, is diagonalised classically to find their range.

        Args:
            X: A matrix of shape (rows, features), or a ``DataState``.
            controls: The number of qubits that control the evolution.

        Returns:
            A clock whose bounds are the smallest and largest nonzero eigenvalues of rho.
        """
        eigenvalues = np.linalg.eigvalsh(density_matrix(X))
        nonzero = eigenvalues[eigenvalues > len(eigenvalues) * np.finfo(float).eps]
        return cls(controls, float(nonzero[0]), float(nonzero[-1]))

    @classmethod
    def for_bounds(cls, least: float, most: float = 1.0, *, controls: int) -> Clock:
        """Create a phase register (clock) from bounds on a density matrix's nonzero eigenvalues.

        Args:
            least: The lower bound.
            most: The upper bound.
            controls: The number of qubits that control the evolution.

        Returns:
            A clock with ``lowest=least`` and ``highest=most``.

        Raises:
            ValueError: Unless ``0 < least <= most``.
        """
        return cls(controls, float(least), float(most))

    def eigenvalue(self, outcome: ArrayLike) -> np.ndarray:
        """Convert outcomes of phase estimation of ``exp(i rho t)`` to eigenvalues of rho.

        Phases above ``3 pi / 2`` give negative values. They arise only where the distribution of
        a small eigenvalue wraps around zero.

        Args:
            outcome: The measured integer, or an array of them.

        Returns:
            The eigenvalues, in the shape of ``outcome``.

        Raises:
            ValueError: Unless every outcome is an integer in ``range(self.outcomes)``.
        """
        outcomes = np.asarray(outcome)
        if outcomes.dtype.kind not in "iu" or ((outcomes < 0) | (outcomes >= self.outcomes)).any():
            raise ValueError(
                f"outcome must be a nonnegative integer below {self.outcomes}, not {outcome!r}."
            )
        phase_fractions = outcomes / self.outcomes
        return 2 * self.highest * (phase_fractions - (phase_fractions > 0.75))

    @property
    def qubits(self) -> int:
        """The phase register's size: the control qubits, and one qubit that controls nothing."""
        return self.controls + 1

    @property
    def steps(self) -> int:
        """``2**controls``. Phase estimation applies the evolution 0 to ``steps - 1`` times."""
        return 2 ** int(self.controls)

    @property
    def outcomes(self) -> int:
        """The number of measurement outcomes, ``2**qubits``."""
        return 2 * self.steps

    @property
    def time(self) -> float:
        """The evolution time of one step, which maps the eigenvalue ``highest`` to the phase pi."""
        return np.pi / self.highest

    def phases(self) -> np.ndarray:
        """Return the phase ``2 pi k / outcomes`` of each outcome ``k``, of shape (outcomes,)."""
        return np.arange(self.outcomes) * (np.pi / self.steps)

    def distribution(self, phases: np.ndarray) -> np.ndarray:
        """Compute the outcome distribution of ideal phase estimation, which is the Fejer kernel.

        Args:
            phases: The eigenphases ``theta`` in radians, of shape (phases,).

        Returns:
            The probability ``p(k | theta)`` of each outcome ``k``, of shape (phases, outcomes).
        """
        half_bin = np.pi / self.outcomes
        half_offsets = half_bin * np.arange(self.steps, -self.steps, -1)
        sines = np.sin(half_offsets)
        cosines = np.cos(half_offsets)
        rows = np.empty((len(phases), self.outcomes))
        for row, position in zip(rows, (phases * (self.steps / np.pi)).tolist(), strict=True):
            # `position` is the phase in units of the outcome spacing. Expand sin(a + b), with a
            # from its integer part and b from its fraction: adding them first would lose the
            # fraction's precision.
            nearest = round(position)
            fraction = position - nearest or 1e-30
            ratio = sines * math.cos(half_bin * fraction) + cosines * math.sin(half_bin * fraction)
            ratio[0::2] /= math.sin(np.pi / 2 * fraction)
            ratio[1::2] /= math.cos(np.pi / 2 * fraction)
            row[:] = np.roll(1 / (self.steps * self.outcomes * ratio**2), nearest - self.steps)
        return rows
