"""Tables (filter functions): one weight for each outcome of phase estimation.

The mean weight over an eigenvalue's outcomes approximates a function of that eigenvalue.
"""

from collections.abc import Callable

import numpy as np

from qlinreg.gate.clock import Clock
from qlinreg.gate.evolutions import Evolution, ExactEvolution

type EigenvalueFunction = Callable[[np.ndarray], np.ndarray]
"""An elementwise function of an array of eigenvalues of rho."""

_EXACT_EVOLUTION = ExactEvolution()


def textbook_table(clock: Clock, evolution: Evolution = _EXACT_EVOLUTION) -> np.ndarray:
    """Compute the weight that Schuld et al. give each outcome ``k`` of phase estimation.

    It is ``1 / lambda_k``, where ``lambda_k`` is the eigenvalue that ``k`` stands for, and zero
    where ``lambda_k < clock.lowest / 2``. Each additional qubit in the phase register only halves
    the systematic error of the inversion.

    Args:
        clock: The phase register's size and range of eigenvalues.
        evolution: Defines the map from eigenvalues to phases. The default is the exact evolution.

    Returns:
        The weight of each clock outcome, of shape (clock.outcomes,).
    """
    eigenvalues = evolution.outcome_eigenvalues(clock)
    return (eigenvalues >= clock.lowest / 2) / np.maximum(eigenvalues, clock.lowest / 2)


def calibrated_table(
    clock: Clock,
    evolution: Evolution = _EXACT_EVOLUTION,
    function: EigenvalueFunction | None = None,
) -> np.ndarray:
    """Compute outcome weights for phase estimation whose mean is the reciprocal of the eigenvalue.

    The weights compensate for the spread of an eigenvalue ``lambda`` over several outcomes, so each
    additional qubit in the phase register squares the relative error. They depend only on the range
    of the eigenvalues, and not on the individual ones.

    Args:
        clock: The phase register's size and range of eigenvalues.
        evolution: Defines the map from eigenvalues to phases. The default is the exact evolution.
        function: A function of the eigenvalue to approximate in place of ``1 / lambda``. Detail
            finer than the phase register can resolve is lost.

    Returns:
        The weight of each clock outcome, of shape (clock.outcomes,).
    """
    response = evolution.inverse_response(clock)
    if function is not None:
        eigenvalues = np.abs(compute_signed_eigenvalues(clock, evolution))
        response = response * eigenvalues * evaluate_function(function, eigenvalues)
    # Averaging weights over the outcomes of phase estimation multiplies their Fourier coefficient m
    # by 1 - m / clock.steps, so divide by that factor in advance.
    harmonics = np.fft.rfft(response)[:-1] / (1 - np.arange(clock.steps) / clock.steps)
    return np.fft.irfft(harmonics, clock.outcomes)


def tabulate_function(
    clock: Clock, evolution: Evolution, function: EigenvalueFunction
) -> np.ndarray:
    """Return ``function`` of the eigenvalue that each outcome of phase estimation stands for.

    It does not compensate for the spread of one eigenvalue over several outcomes.
    """
    return evaluate_function(function, np.maximum(evolution.outcome_eigenvalues(clock), 0.0))


def compute_signed_eigenvalues(clock: Clock, evolution: Evolution) -> np.ndarray:
    """Return the eigenvalue that each outcome of phase estimation stands for.

    Phases above ``3 pi / 2`` count as negative phases, and so give negative eigenvalues.
    """
    eigenvalues = evolution.outcome_eigenvalues(clock)
    # The eigenvalues of a quantum walk are even in the phase, and need no unwrapping.
    is_wrapped = (clock.phases() > 1.5 * np.pi) & (eigenvalues[-1] > eigenvalues[0])
    return eigenvalues - is_wrapped * 2 * clock.highest


def evaluate_function(function: EigenvalueFunction, eigenvalues: np.ndarray) -> np.ndarray:
    """Return ``function(eigenvalues)``, with 0 for a pole at zero, as in the pseudo-inverse.

    Raises:
        ValueError: If the result has another shape, or is not finite at a nonzero eigenvalue.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.asarray(function(eigenvalues.copy()), dtype=float)
    if values.shape not in ((), eigenvalues.shape):
        raise ValueError(
            "A function of the eigenvalue must return one value for each of the "
            f"{len(eigenvalues)} eigenvalues that it receives, not shape {values.shape}."
        )
    values = np.where((eigenvalues == 0) & ~np.isfinite(values), 0.0, values)
    if not np.isfinite(values).all():
        eigenvalue = eigenvalues[~np.isfinite(values)][0]
        raise ValueError(f"The function of the eigenvalue is not finite at {eigenvalue:g}.")
    return values
