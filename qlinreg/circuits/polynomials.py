"""Odd polynomials near ``1 / sigma`` over a range of singular values, and their phase factors."""

import math
from abc import ABC, abstractmethod
from bisect import bisect_left
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from typing import Any, Self

import numpy as np
import scipy  # It loads each submodule on first use.
from numpy.polynomial import chebyshev

from qlinreg._utils.validation import check_range
from qlinreg.errors import TooLargeError

MAX_DEGREE = 20_001
# Up to this degree a linear programme is quick, and saves 10% or more of the closed form's degree.
MAX_FITTED_DEGREE = 47
# The scale exceeds the largest amplitude by this factor, since phase factors converge slowly at 1.
_SCALE_MARGIN = 1.03
_STANDARD_SCALE_MARGIN = 1.01
# A fitted polynomial may have this many times the closed form's scale, whose square costs shots.
_MAX_SCALE_RATIO = 1.2
# The feasibility tolerance of the linear programming solver.
_SOLVER_TOLERANCE = 1e-7


class Polynomial(ABC):
    """An odd polynomial ``P``, of which :func:`~qlinreg.circuits.qsvt` applies ``P / scale``.

    Attributes:
        degree: The number of times that the circuit applies the block encoding.
    """

    degree: int

    @abstractmethod
    def __call__(self, singular: np.ndarray) -> np.ndarray:
        """Evaluate the polynomial at an array of singular values in (0, 1]."""

    @abstractmethod
    def error(self, least: float, most: float) -> float:
        """Return the largest relative error of this polynomial from ``1 / x`` on [least, most]."""

    def serialize_parameters(self) -> dict[str, Any]:
        """Return JSON values from which :func:`deserialize_polynomial` rebuilds this polynomial.

        Only the library's own polynomial classes implement this.
        """
        raise NotImplementedError

    @cached_property
    def scale(self) -> float:
        """The smallest divisor, plus a margin, that lets a QSVT circuit apply this polynomial.

        :func:`~qlinreg.circuits.qsvt` has reflections between its phases. So for any singular value
        ``sigma``, the squares of its amplitudes at ``sigma`` and at ``sqrt(1 - sigma**2)`` sum to
        at most 1. Those amplitudes are the polynomial's values over this divisor.
        """
        sines = np.geomspace(0.1 / self.degree, np.sqrt(0.5), 2000)
        return _SCALE_MARGIN * float(np.hypot(self(sines), self(np.sqrt(1 - sines**2))).max())

    @cached_property
    def phases(self) -> np.ndarray:
        """The phase factors for :func:`~qlinreg.circuits.qsvt`, of shape ((degree + 1) / 2,).

        Raises:
            TooLargeError: If the degree exceeds 20,001.
        """
        check_degree(self.degree)
        import nlft_qsp  # Importing it takes half a second.

        count = (self.degree + 1) // 2
        coefficients = self._compute_coefficients(self.scale)
        # For a singular value cos(theta), each reflection in the circuit rotates by 2 theta, and
        # the last block encoding by theta. So consecutive powers of the Laurent polynomial
        # correspond to the Chebyshev orders ..., 7, 3, 1, 5, 9, ...: in steps of 4, reflected at
        # zero.
        laurent_coefficients = coefficients[np.abs(4 * np.arange(count) - 2 * count + 1) // 2]
        laurent = nlft_qsp.Polynomial(list(1j * laurent_coefficients))
        half_phases = np.array(nlft_qsp.XQSPPhaseFactors.solve(laurent, "nlft").phi)[::-1]
        last_phase = half_phases[-1] - half_phases[:-1].sum() - np.pi / 2
        return np.append(2 * half_phases[:-1] - np.pi, last_phase)

    @cached_property
    def standard_scale(self) -> float:
        """The divisor of this polynomial in standard QSVT: just over its maximum on [0, 1].

        The maximum is of the absolute value, which QSVT needs to be at most 1.
        """
        # An odd approximation of 1 / x peaks near 0, and the grid is densest there.
        grid = np.geomspace(0.1 / self.degree, 1, 2000)
        return _STANDARD_SCALE_MARGIN * float(np.abs(self(grid)).max())

    @cached_property
    def standard_phases(self) -> np.ndarray:
        """The ``degree + 1`` QSVT phases ``phi`` for this polynomial over ``standard_scale``.

        The QSVT sequence is a product of 2x2 matrices. It alternates ``exp(i phi Z)`` with the
        reflection whose top-left entry is a singular value. The real part of the product's top-left
        entry is the polynomial at that singular value, divided by ``standard_scale``.

        Raises:
            TooLargeError: If the degree exceeds 20,001.
        """
        return self._solve_projector_angles(self.standard_scale)

    def get_qsvt_angles(self) -> np.ndarray:
        """Return the projector angles with which standard QSVT applies ``P / scale``.

        Let ``U`` be a block encoding of a matrix ``A``, and ``Pi(phi) = exp(i phi (2 Pi - 1))`` the
        phase on the projector ``Pi`` of its block. In time order, the circuit is ``Pi(phi[0])``,
        ``U``, ``Pi(phi[1])``, the inverse of ``U``, and so on, and ends with ``U`` and
        ``Pi(phi[degree])``. Its block has the singular vectors of ``A``, and for each singular
        value ``sigma`` an amplitude whose real part is ``P(sigma) / scale``. Negating all angles
        conjugates that amplitude.

        This is the convention of PennyLane's ``qml.QSVT`` with ``qml.PCPhase`` projectors. It
        differs from that of ``phases``, which only :func:`~qlinreg.circuits.qsvt` takes.

        Returns:
            The angles ``phi`` in radians, of shape (degree + 1,).

        Raises:
            TooLargeError: If the degree exceeds 20,001.
        """
        return self._solve_projector_angles(self.scale)

    def _solve_projector_angles(self, scale: float) -> np.ndarray:
        """Return the ``degree + 1`` angles of standard QSVT for this polynomial over ``scale``."""
        check_degree(self.degree)
        import nlft_qsp  # Importing it takes half a second.

        coefficients = np.zeros(self.degree + 1)
        coefficients[1::2] = self._compute_coefficients(scale)
        expansion = nlft_qsp.ChebyshevTExpansion(coefficients.tolist())
        return np.array(nlft_qsp.QSVTPhaseFactors.solve(expansion).phi, dtype=float)

    def _compute_coefficients(self, scale: float) -> np.ndarray:
        """Return the odd-order Chebyshev coefficients of this polynomial divided by ``scale``."""
        count = self.degree + 1
        nodes = np.cos((np.arange(count) + 0.5) * (np.pi / count))
        return scipy.fft.dct(np.sign(nodes) * self(np.abs(nodes)) / scale)[1::2] / count


@dataclass(frozen=True)
class ChebyshevInverse(Polynomial):
    """The minimax polynomial on ``[min_singular_value, 1]``, in closed form.

    It is ``(1 - T_n(z(sigma)) / T_n(z(0))) / sigma``, where the degree is ``2 n - 1`` and ``z``
    maps ``sigma**2`` on that range linearly to ``[-1, 1]``.
    """

    degree: int
    min_singular_value: float

    @classmethod
    def from_error(cls, error: float, min_singular_value: float) -> Self:
        """Create the polynomial of the lowest degree whose relative error is at most ``error``."""
        # The polynomial maps [low**2, 1] linearly to [-1, 1], which is undefined for low = 1.
        low = min(min_singular_value, 0.9)
        return cls(2 * max(1, math.ceil(math.acosh(1 / error) / (2 * math.atanh(low)))) - 1, low)

    def __call__(self, singular: np.ndarray) -> np.ndarray:
        # This is (1 - T_n(z(sigma)) / T_n(z(0))) / sigma, where T_n is the Chebyshev polynomial of
        # order (degree + 1) / 2, and z maps sigma**2 linearly from [low**2, 1] to [-1, 1]. Evaluate
        # T_n by hyperbolic and circular angles, since |z(0)| itself can round to 1.
        low = self.min_singular_value
        order = self.degree + 1.0
        position = (singular - low) * (singular + low) / (1 - low**2)
        exponent = order * np.arcsinh(np.sqrt(np.maximum(-position, 0)))
        max_exponent = order * math.atanh(low)
        cosh_ratio = (
            np.exp(exponent - max_exponent)
            * (1 + np.exp(-2 * exponent))
            / (1 + math.exp(-2 * max_exponent))
        )
        oscillation = np.cos(order * np.arcsin(np.sqrt(np.clip(position, 0, 1))))
        return (1 - cosh_ratio * oscillation) / singular

    def error(self, least: float, most: float) -> float:
        # The error equioscillates, so it is at its maximum at the end of the range.
        return abs(self.min_singular_value * float(self(np.array(self.min_singular_value))) - 1)

    def serialize_parameters(self) -> dict[str, Any]:
        return {"degree": self.degree, "least": self.min_singular_value}


@dataclass(frozen=True)
class FittedInverse(Polynomial):
    """A polynomial given by its coefficients of ``T_1``, ``T_3`` and so on."""

    coefficients: tuple[float, ...]

    @property
    def degree(self) -> int:  # type: ignore[override]
        return 2 * len(self.coefficients) - 1

    def __call__(self, singular: np.ndarray) -> np.ndarray:
        return _evaluate_odd_basis(singular, self.degree) @ self.coefficients

    def error(self, least: float, most: float) -> float:
        grid = _create_grid(least, most, 40 * self.degree)
        return float(np.abs(grid * self(grid) - 1).max())

    def serialize_parameters(self) -> dict[str, Any]:
        return {"coefficients": list(self.coefficients)}


def deserialize_polynomial(record: dict[str, Any]) -> Polynomial:
    """Rebuild a polynomial from the ``record`` that its ``serialize_parameters`` returned."""
    if "coefficients" in record:
        return FittedInverse(tuple(record["coefficients"]))
    return ChebyshevInverse(record["degree"], record["least"])


def inverse_polynomial(least: float, most: float = 1.0, *, error: float = 1e-3) -> Polynomial:
    """Find an odd polynomial of minimal degree that approximates ``1 / sigma`` over a range.

    Args:
        least: A lower bound on the nonzero singular values ``sigma`` of the data matrix, after it
            is divided by its Frobenius norm.
        most: An upper bound on them.
        error: The maximum relative error between the two bounds.

    Returns:
        The polynomial, with its ``degree``, its ``phases`` for :func:`~qlinreg.circuits.qsvt`, and
        its ``scale``. That circuit applies the polynomial divided by ``scale``, so multiply the
        result of its Hadamard test by ``scale``.

    Raises:
        ValueError: Unless ``0 < least <= most <= 1`` and ``0 < error < 1``.

    Example:
        >>> inverse_polynomial(0.25, 0.97).degree
        29
    """
    check_range("error", error, 1e-16, 1, optional=False)
    if not 0 < least <= most <= 1 + 1e-12:
        raise ValueError(f"least={least} and most={most} must satisfy 0 < least <= most <= 1.")
    if (most**2 - least**2) / (most**2 + least**2) <= error:  # Degree 1 is enough.
        return FittedInverse((2 / (least**2 + most**2),))
    closed_form = ChebyshevInverse.from_error(error, least)
    if closed_form.degree > MAX_FITTED_DEGREE:
        return closed_form
    return _fit_lower_degree(closed_form, least, most, error) or closed_form


def fit_inverse(
    degree: int, low: float, high: float, *, scale_penalty: float, max_scale: float
) -> FittedInverse | None:
    """Fit an odd polynomial of ``degree`` to ``1 / x`` on ``[low, high]`` by linear programming.

    The objective is the maximum relative error plus ``scale_penalty`` times the scale. The scale is
    the divisor that keeps the polynomial's amplitudes in a QSVT circuit within 1. It multiplies the
    shot noise, and ``max_scale`` limits it.

    Returns:
        The polynomial, or None if the solver fails, as it can for errors near its tolerance.
    """
    gains, amplitudes = _create_constraints(degree, low, high)
    count = gains.shape[1]
    # The variables are the coefficients, the error and the scale.
    rows = np.vstack([gains, -gains, amplitudes])
    bounds_error = np.arange(len(rows)) < 2 * len(gains)
    solution = scipy.optimize.linprog(
        np.append(np.zeros(count), [1, scale_penalty]),
        np.column_stack([rows, -1.0 * bounds_error, -1.0 * ~bounds_error]),
        np.repeat([1.0, -1.0, 0.0], [len(gains), len(gains), len(amplitudes)]),
        bounds=[*[(None, None)] * (count + 1), (0.5 / high, max_scale / _SCALE_MARGIN)],
    )
    return FittedInverse(tuple(solution.x[:count].tolist())) if solution.success else None


def check_degree(degree: int) -> None:
    """Raise ``TooLargeError`` if ``degree`` is too high to build a circuit for."""
    if degree > MAX_DEGREE:
        raise TooLargeError(
            f"A circuit is built up to degree {MAX_DEGREE:,}, not {degree:,}: use a lower degree, "
            "a larger tol, alpha or rcond, or backend='spectral'."
        )


def _fit_lower_degree(
    closed_form: Polynomial, low: float, high: float, error: float
) -> FittedInverse | None:
    """Fit ``1 / x`` on ``[low, high]`` to a relative ``error``, at the lowest possible degree.

    Return None if no degree below that of the polynomial ``closed_form`` is enough.
    """
    max_scale = _MAX_SCALE_RATIO * closed_form.scale

    def fit_degree(degree: int) -> FittedInverse | None:
        fitted = fit_inverse(degree, low, high, scale_penalty=1e-3 * error, max_scale=max_scale)
        return fitted if fitted and fitted.error(low, high) <= error else None

    degrees = range(3, closed_form.degree, 2)
    if error < _SOLVER_TOLERANCE:
        # Below its tolerance, the linear programming solver fails at most feasible degrees. So
        # lower the degree only until the first failure.
        fits = list(takewhile(bool, map(fit_degree, reversed(degrees))))
        return fits[-1] if fits else None
    # Testing a degree takes a small fraction of the time of fitting it. The test's grid is coarse,
    # so the first feasible degree can still miss the error between its points.
    start = bisect_left(degrees, True, key=lambda n: _is_feasible(n, low, high, error, max_scale))
    return next(filter(None, map(fit_degree, degrees[start:])), None)


def _is_feasible(degree: int, low: float, high: float, error: float, max_scale: float) -> bool:
    """Return whether an odd polynomial of ``degree`` can approximate ``1 / x`` on ``[low, high]``.

    Its relative error must be at most ``error``, and its QSVT amplitudes before normalisation at
    most ``max_scale``. Both are linear constraints ``rows @ c <= limits`` on its coefficients
    ``c``. By Farkas' lemma, they have no solution exactly if some ``u >= 0`` has ``u @ rows == 0``
    and ``u @ limits == -1``. Non-negative least squares finds such a ``u``.
    """
    gains, amplitudes = _create_constraints(degree, low, high)
    rows = np.vstack([gains, -gains, amplitudes])
    limits = np.repeat(
        [1 + error, error - 1, max_scale / _SCALE_MARGIN], [len(gains), len(gains), len(amplitudes)]
    )
    system = np.vstack([rows.T, limits])
    residual = scipy.optimize.nnls(system, -np.eye(len(system))[-1], maxiter=100 * len(rows))[1]
    # If the constraints have solutions, the residual is 1 / hypot(1, |c|) for the solution c of
    # least norm, and |c| < max_scale. Otherwise it is 0.
    return bool(residual > 0.1 / max_scale)


def _create_constraints(degree: int, low: float, high: float) -> tuple[np.ndarray, np.ndarray]:
    """Return two matrices that act on the Chebyshev coefficients of an odd polynomial ``P``.

    The first gives ``x * P(x)`` on a grid over ``[low, high]``, which is 1 for an exact inverse.

    The second bounds the divisor ``scale`` with which :func:`~qlinreg.circuits.qsvt` can apply
    ``P / scale``. For every angle ``a``, the point ``(P(sin a), P(cos a))`` must lie in the circle
    of radius ``scale``. The matrix gives those points' projections on the normals of an octagon,
    which approximates that circle.
    """
    count = (degree + 1) // 2
    grid = _create_grid(low, high, 6 * count)
    angles = np.linspace(0, np.pi / 4, 2 * count + 2)
    at_sines = _evaluate_odd_basis(np.sin(angles), degree)
    at_cosines = _evaluate_odd_basis(np.cos(angles), degree)
    normals = np.arange(8) * np.pi / 4
    amplitudes = [np.cos(normal) * at_sines + np.sin(normal) * at_cosines for normal in normals]
    return grid[:, None] * _evaluate_odd_basis(grid, degree), np.vstack(amplitudes)


def _evaluate_odd_basis(points: np.ndarray, degree: int) -> np.ndarray:
    """Evaluate the odd Chebyshev polynomials up to ``degree`` at ``points``, on a new last axis."""
    return chebyshev.chebvander(points, degree)[..., 1::2]


def _create_grid(low: float, high: float, count: int) -> np.ndarray:
    """Return ``count`` points on ``[low, high]`` whose squares are Chebyshev points.

    They are densest near the ends, as are the error peaks of a minimax polynomial.
    """
    return np.sqrt(low**2 + (high**2 - low**2) * np.sin(np.linspace(0, np.pi / 2, count)) ** 2)
