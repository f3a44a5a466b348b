"""A weighted sum of an evolution's responses that approximates ``1 / lambda``."""

import math
from dataclasses import dataclass

import numpy as np

from qlinreg.errors import TooLargeError
from qlinreg.gate.encodings import Encoding
from qlinreg.gate.evolutions import Evolution
from qlinreg.gate.inversions.moments.weights import fit_weights

MAX_TERMS = 800
_MIN_TIMES = 24


@dataclass(frozen=True, eq=False)
class MomentSeries:
    """A sum of terms that approximates ``1 / lambda`` for the eigenvalues of a density matrix.

    Each term is ``weight * Re(exp(i phase) response(lambda))``, and one Hadamard test measures it.
    The response is the factor that an evolution applies to an eigenvector, ideally
    ``exp(i lambda time)``. Each array has shape (terms,).

    Attributes:
        times: The evolution time of each term.
        lengths: The copies of rho or walk steps that each term uses.
        phases: The phase of each term's Hadamard test.
        weights: The real weight of each term.
        shot_fractions: Each term's fraction of the shots.
    """

    times: np.ndarray
    lengths: np.ndarray
    phases: np.ndarray
    weights: np.ndarray
    shot_fractions: np.ndarray

    @property
    def weight_norm(self) -> float:
        """The 1-norm of the weights. The required shots grow as its square."""
        return float(np.abs(self.weights).sum())

    def compute_term_gains(self, evolution: Evolution, eigenvalues: np.ndarray) -> np.ndarray:
        """Return ``eigenvalue * Re(exp(i phase) response)``, of shape (eigenvalues, terms).

        Each term of the series has a phase and a time. Its response is the factor that
        ``evolution`` applies to the eigenvector in that time. The terms' weights are not applied.
        """
        responses = _compute_responses(evolution, eigenvalues, self.times, self.lengths)
        return (responses * np.exp(1j * self.phases)).real


def fit_series(
    encoding: Encoding, evolution: Evolution, bias: float, max_steps: float
) -> MomentSeries:
    """Fit a weighted sum of evolutions to ``1 / lambda``, over a range of eigenvalues ``lambda``.

    Args:
        encoding: Gives the range of eigenvalues, and whether the states can be complex.
        evolution: Gives the possible evolution times, and the factor that each applies to an
            eigenvector.
        bias: The largest relative error to allow. If no fit meets it, the closest is returned.
        max_steps: The maximum number of steps in one term's circuit: copies of the density matrix,
            or steps of the quantum walk.

    Raises:
        TooLargeError: If even a rough fit needs more than ``MAX_TERMS`` terms.
    """
    min_eigenvalue, max_eigenvalue = encoding.bounds
    max_time = _compute_max_time(encoding, bias)
    # The total number of density-matrix copies over all shots is smallest if every term has the
    # same evolution time per step. `steps` is the step count of the longest term.
    steps = min(max(1.5, 0.3 * max_time * min_eigenvalue) * max_time / min_eigenvalue, max_steps)
    # The evolution may be unable to reach max_time in this many steps, so take its longest time.
    max_time = evolution.moments(max_time, 1, steps)[0][-1]
    min_term_count = _count_times(encoding, min(max_time, _compute_max_time(encoding, 1.0)))
    if min_term_count > MAX_TERMS:
        raise TooLargeError(
            f"The density matrix has a condition number of {max_eigenvalue / min_eigenvalue:.2g}, "
            f"so inversion='moments' needs {min_term_count:,} terms, and the limit is {MAX_TERMS}. "
            "Lower the condition number with alpha or rcond, or use QSVTRegressor or "
            "inversion='measured'."
        )
    max_time *= min(1.0, MAX_TERMS / _count_times(encoding, max_time))
    times, lengths = evolution.moments(max_time, _count_times(encoding, max_time), steps)
    grid = create_eigenvalue_grid(encoding, len(times))
    responses = _compute_responses(evolution, grid, times, lengths)
    weights = fit_weights(responses, np.ones(len(grid)), lengths, 0.93 * bias) + 0j
    is_used = weights != 0
    times = times[is_used]
    lengths = lengths[is_used]
    weights = weights[is_used]
    if not encoding.is_real and np.iscomplexobj(responses):
        # Complex states have complex inner products, whose imaginary part would enter the measured
        # value. Pair each time with its negative, so that this part cancels.
        times = np.append(times, -times)
        lengths = np.tile(lengths, 2)
        weights = np.append(weights, weights.conj()) / 2
    magnitudes = np.abs(weights)
    return MomentSeries(
        times, lengths, np.angle(weights), magnitudes, magnitudes / magnitudes.sum()
    )


def count_required_terms(encoding: Encoding, bias: float) -> int:
    """Estimate the terms that fit ``1 / lambda`` to a relative error of ``bias``, with no limit."""
    return _count_times(encoding, _compute_max_time(encoding, bias))


def create_eigenvalue_grid(encoding: Encoding, term_count: int) -> np.ndarray:
    """Return a grid over ``encoding.bounds``, on which to fit a series of ``term_count`` terms.

    It has about four equally spaced eigenvalues per term, and more near both ends.
    """
    min_eigenvalue, max_eigenvalue = encoding.bounds
    count = 4 * term_count + 40
    ends = np.geomspace(0.02, 4, 12) / count
    fractions = np.r_[np.linspace(0, 1, count), ends, 1 - ends]
    return min_eigenvalue + (max_eigenvalue - min_eigenvalue) * fractions


def _compute_max_time(encoding: Encoding, bias: float) -> float:
    """Return the longest evolution time needed to fit ``1 / eigenvalue`` by a Fourier series.

    ``bias`` is the relative error to allow.
    """
    return max(2.0, 0.75 * math.log(1 / bias)) / encoding.bounds[0]


def _count_times(encoding: Encoding, max_time: float) -> int:
    """Return how many equally spaced evolution times up to ``max_time`` avoid aliasing.

    The frequencies to distinguish are the eigenvalues within ``encoding.bounds``.
    """
    min_eigenvalue, max_eigenvalue = encoding.bounds
    bandwidth = 1.25 * math.asin(min(max_eigenvalue, 1.0)) + 2 * min_eigenvalue
    return max(_MIN_TIMES, math.ceil(max_time * bandwidth / (2 * math.pi)))


def _compute_responses(
    evolution: Evolution, eigenvalues: np.ndarray, times: np.ndarray, lengths: np.ndarray
) -> np.ndarray:
    """Return each eigenvalue times the factor that ``evolution`` applies to its eigenvector.

    The result has a row for each eigenvalue, and a column for each pair of an evolution time from
    ``times`` and a step count from ``lengths``.
    """
    columns = [
        evolution.of_length(int(length)).response(eigenvalues, time)
        for time, length in zip(times.tolist(), lengths.tolist(), strict=True)
    ]
    return eigenvalues[:, None] * np.column_stack(columns)
