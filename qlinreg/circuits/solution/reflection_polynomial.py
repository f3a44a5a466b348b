"""The even polynomial that reflects about a matrix's kernel, and its phase factors."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import scipy  # It loads each submodule on first use.

from qlinreg.circuits.polynomials import ChebyshevInverse, check_degree

# The polynomial's maximum magnitude. Phase factors converge slowly at 1.
_MAX_MAGNITUDE = 0.995


@dataclass(frozen=True)
class ReflectionPolynomial:
    """An even polynomial that is about 1 at zero, and about -1 from a gap up to 1.

    It is an affine function of the residual ``1 - x P(x)`` of the minimax polynomial ``inverse``.
    """

    inverse: ChebyshevInverse

    @classmethod
    def from_error(cls, error: float, gap: float) -> Self:
        """Create the polynomial of the lowest degree that stays within ``4 * error`` of -1."""
        return cls(ChebyshevInverse.from_error(error, gap))

    @property
    def degree(self) -> int:
        return self.inverse.degree + 1

    def __call__(self, singular_values: np.ndarray) -> np.ndarray:
        """Evaluate the polynomial at an array of values in [0, 1]."""
        values = np.maximum(singular_values, np.finfo(float).tiny ** 0.5)
        residual = 1 - values * self.inverse(values)
        return _MAX_MAGNITUDE * (2 * (residual + self._ripple) / (1 + self._ripple) - 1)

    @property
    def min_jump(self) -> float:
        """A lower bound on the value at zero minus any value above the gap. It is about 2."""
        return _MAX_MAGNITUDE * 2 * (1 - self._ripple) / (1 + self._ripple)

    @cached_property
    def phases(self) -> np.ndarray:
        """The ``degree + 1`` QSVT phases, in the convention of ``Polynomial.standard_phases``.

        Raises:
            TooLargeError: If the degree exceeds 20,001.
        """
        check_degree(self.degree)
        import nlft_qsp  # Importing it takes half a second.

        count = self.degree + 1
        nodes = np.cos((np.arange(count) + 0.5) * (np.pi / count))
        coefficients = scipy.fft.dct(self(np.abs(nodes))) / count
        coefficients[0] /= 2
        coefficients[1::2] = 0
        expansion = nlft_qsp.ChebyshevTExpansion(coefficients.tolist())
        return np.array(nlft_qsp.QSVTPhaseFactors.solve(expansion).phi, dtype=float)

    @property
    def _ripple(self) -> float:
        return self.inverse.error(self.inverse.min_singular_value, 1.0)
