"""The approximation of 1/x that PennyLane and Qrisp apply."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.polynomial.chebyshev import chebval
from scipy.fft import dct

from .encoded import EncodedSystem


@dataclass(frozen=True)
class InversePolynomials:
    """Odd polynomials with the minimax relative error from 1/x on [`gap`, 1].

    Degree 2n - 1 is p(x) = (1 - T_n(u(x)) / T_n(u(0))) / x, where u is linear in x^2 and maps the
    interval to [-1, 1]. Its relative error is at most `1 / T_n(u(0))`.

    For even n the error is the same at both ends of the interval. A system with no eigenvalue in
    between, such as any with two features, is therefore solved up to scale at degree 3.
    """

    gap: float
    tol: float

    @property
    def degrees(self) -> range:
        """The odd degrees up to the first that meets `tol` on the whole interval."""
        n = math.ceil(math.acosh(max(1 / self.tol, 1)) / math.acosh(self._map_interval(0.0)))
        return range(1, 2 * max(n, 1), 2)

    def evaluate_polynomial(self, degree: int, x: np.ndarray) -> np.ndarray:
        n = (degree + 1) // 2
        chebyshev = np.cosh(n * np.arccosh(self._map_interval(x) + 0j)).real
        residual = chebyshev / math.cosh(n * math.acosh(self._map_interval(0.0)))
        return np.divide(1 - residual, x, out=np.zeros_like(x), where=x != 0)

    def compute_coefficients(self, degree: int, max_norm: float = 0.9) -> np.ndarray:
        """Return Chebyshev coefficients c with |sum c_k z^k| <= `max_norm` on the unit circle.

        PennyLane's angle solver needs that to be below 1, which is stricter than |p| < 1.
        """
        node_count = degree + 1
        nodes = np.cos(np.pi * (np.arange(node_count) + 0.5) / node_count)
        coefficients = dct(self.evaluate_polynomial(degree, nodes))
        coefficients[::2] = 0
        return max_norm * coefficients / np.abs(np.fft.rfft(coefficients, 16 * node_count)).max()

    def _map_interval(self, x: np.ndarray | float) -> np.ndarray | float:
        """Return u(x), which is linear in x^2 and maps [`gap`, 1] onto [-1, 1]."""
        # Orthogonal features give gap = 1, where the denominator would be zero.
        gap = min(self.gap, 0.999)
        return (1 + gap**2 - 2 * x**2) / (1 - gap**2)


def solve_encoded_system(system: EncodedSystem, epsilon: float) -> tuple[int, np.ndarray]:
    """Return the degree, and the amplitudes that `qml.QSVT` would give with this polynomial.

    PennyLane has no linear solver, so it is given the optimal polynomial. Its phase solver takes
    monomial coefficients, which lose all precision at high degrees, so no circuit is simulated.
    The real part of its block is taken at no cost.
    """
    polynomials = InversePolynomials(1 / system.kappa, epsilon)
    degree = polynomials.degrees[-1]
    left, singular_values, right = np.linalg.svd(system.matrix / system.subnormalization)
    values = chebval(singular_values, polynomials.compute_coefficients(degree, max_norm=0.99))
    return degree, right.conj().T @ (values * (left.conj().T @ system.rhs))
