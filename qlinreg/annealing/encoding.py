"""Date and Potok's Equations 5 and 6: each weight is a subset sum of a precision vector.

With ``K`` entries, the variable labelled ``i * K + k`` is the bit that adds ``precision[k]`` to
weight ``i``.
"""

import dimod
import numpy as np
from numpy.typing import ArrayLike

from qlinreg._utils.validation import check_count


def check_precision(precision: ArrayLike) -> np.ndarray:
    """Return ``precision``, the value that each bit adds to a weight, as a float vector.

    Raise ValueError unless it is a non-empty list of finite, nonzero numbers.
    """
    vector = np.asarray(precision)
    if vector.dtype.kind not in "iuf" or vector.ndim != 1 or not vector.size:
        raise ValueError(
            f"precision must be a list of numbers, such as [-1, 0.25, 0.5], not {precision!r}."
        )
    if not np.isfinite(vector).all():
        raise ValueError(f"precision must be finite, not {precision!r}.")
    if not vector.all():
        raise ValueError(f"precision={precision!r} contains 0, whose bit would change no weight.")
    return vector.astype(float)


def create_signed_precision(bits: int) -> np.ndarray:
    """Create the values ``+-1, +-1/2, ...`` that a regression weight's bits add to that weight.

    This is the precision vector of Date and Potok's example. Its subset sums span ``(-2, 2)``,
    which contains most weights of standardised data. Two's complement needs half the variables, but
    anneals far worse because crossing zero flips every bit.

    Args:
        bits: The number of entries of each sign.

    Returns:
        The entries in increasing order, of shape (2 * bits,).
    """
    check_count("precision bits", bits, optional=False)
    magnitudes = 0.5 ** np.arange(bits)
    return np.concatenate([-magnitudes, magnitudes[::-1]])


def create_step_precision(bit_count: int) -> np.ndarray:
    """Create a geometric precision vector of ``bit_count`` entries that sum to 2.

    Its subset sums, less 1, form a grid from -1 to 1. From three bits, the ratio of neighbouring
    entries is below 2. Several states then encode nearly the same value, so that single bit flips
    can move between small values.
    """
    radix = np.interp(bit_count, [2, 3, 4, 8], [2.0, 1.7, 1.6, 1.4])
    levels = radix ** np.arange(bit_count)
    return 2 * levels / levels.sum()


def compute_min_half_width(bit_count: int) -> float:
    """Return the half-width of a refinement grid, in units of the gradient's root mean square.

    More bits can afford a wider grid, whose reads reach further along flat directions.
    """
    return float(np.interp(bit_count, [3, 8], [3.0, 7.0]))


def decode_weights(sampleset: dimod.SampleSet, precision: ArrayLike) -> np.ndarray:
    """Decode the weights of each read, with one row for each row of ``sampleset.record``.

    For a model from :func:`regression_bqm`, the intercept is the last weight.

    Args:
        sampleset: Reads of the variables 0, 1, 2, ..., as bits or as spins.
        precision: The value that each bit adds to its weight, of shape (bits,), as used to build
            the model.

    Returns:
        The weights, of shape (reads, weights).

    Raises:
        ValueError: If the labels do not match ``precision``.
    """
    vector = check_precision(precision)
    labels = list(sampleset.variables)
    if set(labels) != set(range(len(labels))) or len(labels) % len(vector):
        raise ValueError(
            f"sampleset must have the variables 0, 1, 2, ..., with len(precision)={len(vector)} "
            f"bits per weight, but its {len(labels)} labels start with {labels[:3]}."
        )
    return decode_bits(extract_bits(sampleset), vector)


def extract_bits(sampleset: dimod.SampleSet) -> np.ndarray:
    """Return reads of bits or spins as booleans, of shape (reads, variables), sorted by label."""
    return sampleset.record["sample"][:, np.array(list(sampleset.variables)).argsort()] > 0


def decode_bits(bits: np.ndarray, precision: np.ndarray) -> np.ndarray:
    """Convert ``bits``, of shape (reads, variables), to weights of shape (reads, weights).

    Each weight is the dot product of ``len(precision)`` consecutive bits with ``precision``, as in
    Date and Potok's Equation 6.
    """
    return bits.reshape(len(bits), -1, len(precision)) @ precision
