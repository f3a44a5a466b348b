"""The Kaiser kernel, which cancels the pole of ``1 / lambda`` within a clock's bandwidth.

For a clock of ``T`` steps, it is ``S(theta) = sum_{|m| < T} I0(beta sqrt(1 - (m/T)**2)) cos(m
theta)``. It peaks at 0, and is smaller by a factor of about ``exp(beta)`` for ``theta > beta / T``.
"""

import numpy as np
from scipy.special import i0

# Above this beta, the kernel's side lobes are below the rounding error of float64.
MAX_KAISER_BETA = 36.0


def compute_kaiser_beta(resolution: float) -> float:
    """Return the Kaiser window's shape parameter ``beta`` for a given width of its main lobe.

    For a window of half-length ``T``, the main lobe ends at the phase ``hypot(beta, pi) / T``. The
    smallest eigenvalue has the phase ``resolution / T``, and the kernel's value at an eigenvalue is
    the relative error of its inversion. That eigenvalue always lies at this phase, whereas others
    may miss the side lobes' peaks. So 3 replaces pi, which ends the lobe just beyond it and holds
    its error to a fifth of those peaks.
    """
    return min(MAX_KAISER_BETA, float(np.sqrt(max(resolution**2 - 3**2, 0.0))))


def sample_kaiser_kernel(steps: int, beta: float) -> np.ndarray:
    """Return the Fourier transform of a Kaiser window at ``2 * steps`` phases in ``[0, 2 pi)``.

    The phases are equally spaced. The window has the half-length ``steps`` and the shape ``beta``.
    """
    window = i0(beta * np.sqrt(1 - (np.arange(steps) / steps) ** 2))
    return np.fft.irfft(window, 2 * steps, norm="forward")


def approximate_kaiser_kernel(steps: int, beta: float, phases: np.ndarray) -> np.ndarray:
    """Approximate the Fourier transform of a Kaiser window at any ``phases`` in ``[0, pi]``.

    The window has the half-length ``steps`` and the shape ``beta``. The formula is asymptotic: it
    is accurate to 1e-12 for ``steps >= 4096``, and its cost does not depend on ``steps``.
    """
    T = float(steps)
    scaled_phases = T * phases
    root = np.sqrt((beta - scaled_phases) * (beta + scaled_phases) + 0j)
    integral = 2 * T * np.sinc(1j * root / np.pi).real
    # first_order and second_order correct the integral to the discrete sum. Both suffer
    # cancellation at phases near zero, where their Taylor series replace them.
    is_small = phases < 1e-3
    safe_phases = np.where(is_small, 1.0, phases)
    first_order = np.where(is_small, -phases / 6, 1 / np.tan(safe_phases / 2) - 2 / safe_phases)
    second_order = np.where(
        is_small, 1 / 12, 1 / (2 * np.sin(safe_phases / 2)) ** 2 - 1 / safe_phases**2
    )
    return (
        integral
        + np.sin(scaled_phases) * first_order
        - np.cos(scaled_phases) * (1 + beta**2 / T * second_order)
    )
