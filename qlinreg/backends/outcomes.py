"""The measurement outcomes of one circuit, stored sparsely for any number of bits."""

import operator
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit

from qlinreg.errors import TooLargeError

_MAX_INT64_BITS = 63
_MAX_DENSE_BITS = 32  # An array of 32 GiB.


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The measurement outcomes of one circuit.

    Attributes:
        bits: The number of measured bits.
        values: The outcomes that occurred, as integers whose lowest bit is classical bit 0. The
            dtype is ``int64`` up to 63 bits, and ``object`` with Python integers beyond.
        frequencies: The fraction of the shots that gave each value or, with no shots, its
            probability.
        shots: The number of shots, or None for exact probabilities.
        compiled: The transpiled circuit that was submitted, before binding ``angles``. None on
            exact simulators, and for a job that an earlier run submitted.
        angles: The values of the parameters of ``compiled``, if it is a template.
    """

    bits: int
    values: np.ndarray
    frequencies: np.ndarray
    shots: int | None
    compiled: QuantumCircuit | None = field(default=None, repr=False)
    angles: np.ndarray | None = field(default=None, repr=False)

    @classmethod
    def from_counts(cls, counts: Mapping[str, float] | Mapping[int, float], bits: int) -> Self:
        """Create outcomes from counts in any of Qiskit's forms.

        Args:
            counts: The count or probability of each outcome, keyed by integer, bit string or
                hexadecimal string.
            bits: The number of measured bits.

        Returns:
            The outcomes, whose ``shots`` is None unless all counts are integers.

        Raises:
            ValueError: If the counts are empty or not finite, or a key is not an outcome of
                ``bits`` bits.
        """
        values = _create_value_array((_parse_count_key(key, bits) for key in counts), bits)
        weights = np.array(list(counts.values()), dtype=float)
        total = weights.sum()
        if not (total > 0 and np.isfinite(weights).all()):
            raise ValueError(f"The counts are empty or not finite: their sum is {total}.")
        shots = int(total) if (weights == weights.round()).all() else None
        return cls(bits, values, weights / total, shots)

    @classmethod
    def from_probabilities(
        cls, probabilities: np.ndarray, shots: int | None, rng: np.random.Generator | None = None
    ) -> Self:
        """Create outcomes from the probability of every bit string.

        Args:
            probabilities: The distribution, of shape (2**bits,). Negative entries count as 0, and
                the others are normalised.
            shots: The number of shots to draw, or None to store the distribution itself.
            rng: Draws the shots.

        Returns:
            The outcomes whose frequency is not 0.
        """
        bits = len(probabilities).bit_length() - 1
        frequencies = _draw_frequencies(probabilities, shots, rng)
        values = np.flatnonzero(frequencies)
        return cls(bits, values, frequencies[values], shots)

    @classmethod
    def from_sparse_probabilities(
        cls,
        values: Iterable[int],
        probabilities: ArrayLike,
        bits: int,
        shots: int | None,
        rng: np.random.Generator | None = None,
    ) -> Self:
        """Create outcomes from the probabilities of some bit strings, for any number of bits.

        Args:
            values: Distinct outcomes as integers. All other outcomes have probability 0.
            probabilities: The probability of each value, of shape (len(values),). Negative entries
                count as 0, and the others are normalised.
            bits: The number of measured bits.
            shots: The number of shots to draw, or None to store the distribution itself.
            rng: Draws the shots.

        Returns:
            The outcomes whose frequency is not 0, in the order of ``values``.

        Raises:
            ValueError: If ``values`` has a duplicate or an integer that does not fit in ``bits``
                bits, or ``probabilities`` has the wrong shape or no positive finite sum.
        """
        integers = list(map(operator.index, values))
        weights = np.asarray(probabilities, dtype=float)
        if weights.shape != (len(integers),):
            raise ValueError(
                f"probabilities must have shape ({len(integers)},) to match values, not "
                f"{weights.shape}."
            )
        if not ((weights > 0).any() and np.isfinite(weights).all()):
            raise ValueError("probabilities must be finite, with at least one positive entry.")
        if min(integers) < 0 or max(integers) >= 2**bits:
            raise ValueError(
                f"values must be from 0 to 2**{bits} - 1 for bits={bits}, not from "
                f"{min(integers)} to {max(integers)}."
            )
        if len(set(integers)) < len(integers):
            raise ValueError("values must be distinct: sum the probabilities of equal values.")
        frequencies = _draw_frequencies(weights, shots, rng)
        indices = np.flatnonzero(frequencies)
        return cls(bits, _create_value_array(integers, bits)[indices], frequencies[indices], shots)

    @property
    def counts(self) -> dict[str, float]:
        """The count or exact probability of each bit string, highest bit first as in Qiskit."""
        weights = self.frequencies
        if self.shots:
            weights = np.rint(self.frequencies * self.shots).astype(int)
        keys = (format(value, f"0{self.bits}b") for value in self.values)
        return dict(zip(keys, weights.tolist(), strict=True))

    @property
    def circuit(self) -> QuantumCircuit | None:
        """The submitted, transpiled circuit with its parameters bound, or None if unknown."""
        if self.compiled is None or self.angles is None:
            return self.compiled
        return self.compiled.assign_parameters(self.angles)

    def pooled_with(self, other: Outcomes) -> Outcomes:
        """Return the sum of these counts and those of ``other``, a second run of the circuit."""
        pooled = Outcomes.from_counts(Counter(self.counts) + Counter(other.counts), self.bits)
        return replace(pooled, compiled=self.compiled, angles=self.angles)

    def dense(self) -> np.ndarray:
        """Return the frequency of every outcome, including zeros, of shape (2**bits,).

        Raises:
            TooLargeError: If there are more than 32 bits.
        """
        if self.bits > _MAX_DENSE_BITS:
            raise TooLargeError(
                f"bits={self.bits} exceeds the maximum of {_MAX_DENSE_BITS} for an array of all "
                "2**bits outcomes. Use the sparse values and frequencies, or counts."
            )
        return np.bincount(self.values, self.frequencies, minlength=2**self.bits)


def _create_value_array(integers: Iterable[int], bits: int) -> np.ndarray:
    return np.fromiter(integers, dtype=np.int64 if bits <= _MAX_INT64_BITS else object)


def _draw_frequencies(
    probabilities: np.ndarray, shots: int | None, rng: np.random.Generator | None
) -> np.ndarray:
    """Return the frequencies of ``shots`` draws or, for None, the normalised probabilities."""
    normalized = np.maximum(probabilities, 0.0)
    normalized /= normalized.sum()
    if shots is None:
        return normalized
    return np.random.default_rng(rng).multinomial(shots, normalized) / shots


def _parse_count_key(key: object, bits: int) -> int:
    """Convert an integer, a bit string or a hexadecimal string to an outcome of ``bits`` bits."""
    if isinstance(key, str) and not key.startswith("0x"):
        digits = key.replace(" ", "")
        if len(digits) != bits or set(digits) - {"0", "1"}:
            raise ValueError(f"The count key {key!r} is not a string of the circuit's {bits} bits.")
        return int(digits, 2)
    value = int(key, 16) if isinstance(key, str) else key
    if not isinstance(value, int | np.integer) or not 0 <= int(value) < 2**bits:
        raise ValueError(f"The count key {key!r} is not an outcome of the circuit's {bits} bits.")
    return int(value)
