"""A term of a prediction: a circuit, the score of each outcome, and its fraction of the shots."""

from collections.abc import Mapping
from copy import copy
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import PauliList, SparsePauliOp

from qlinreg.backends import Experiment, Outcomes
from qlinreg.circuits.multiplexer import compute_walsh_transform
from qlinreg.errors import TooLargeError

_MAX_OBSERVABLE_BITS = 24


@dataclass(frozen=True, eq=False)
class SparseScores:
    """Scores of which all but a few are equal, for any number of bits. Index it as an array.

    Attributes:
        bit_count: The number of scored bits.
        entries: The score of some outcomes, by their integer.
        default: The score of every other outcome.

    Example:
        >>> SparseScores(100, {2**99: 1.5})[2**99]
        1.5
    """

    bit_count: int
    entries: Mapping[int, float]
    default: float = 0.0

    def __post_init__(self) -> None:
        for outcome in self.entries:
            if not 0 <= outcome < 2**self.bit_count:
                raise ValueError(f"{outcome} is not an outcome of bit_count={self.bit_count} bits.")

    def __getitem__(self, outcome: int) -> float:
        if not 0 <= outcome < 2**self.bit_count:
            raise IndexError(f"{outcome} is not an outcome of {self.bit_count} bits.")
        return self.entries.get(outcome, self.default)

    def __mul__(self, factor: float) -> SparseScores:
        entries = {outcome: score * factor for outcome, score in self.entries.items()}
        return SparseScores(self.bit_count, entries, self.default * factor)

    def __add__(self, offset: float) -> SparseScores:
        entries = {outcome: score + offset for outcome, score in self.entries.items()}
        return SparseScores(self.bit_count, entries, self.default + offset)

    def take(self, outcomes: np.ndarray) -> np.ndarray:
        """Return the value assigned to each integer in ``outcomes``, as ``ndarray.take`` does."""
        return np.array([self[outcome] for outcome in outcomes.tolist()], dtype=float)


class Term:
    """One circuit of a prediction, which is the sum of its terms' mean scores.

    Args:
        circuit: A measured circuit.
        scores: The score of each outcome by its integer, as an array of shape (2**bits,) or as
            :class:`SparseScores`. If an ``Experiment`` measures more bits than that, the higher
            ones select the component that a shot contributes to.
        share: The fraction of the prediction's shots that this circuit gets.

    Raises:
        ValueError: If ``scores`` does not match the circuit's bits, or ``share`` is not in (0, 1].
    """

    def __init__(
        self,
        circuit: QuantumCircuit | Experiment,
        scores: ArrayLike | SparseScores,
        share: float = 1.0,
    ) -> None:
        self.scores: np.ndarray | SparseScores
        if isinstance(scores, SparseScores):
            self.scores = scores
            shape: tuple[int, ...] = (2**scores.bit_count,)
        else:
            self.scores = np.asarray(scores, dtype=float)
            shape = self.scores.shape
        if isinstance(circuit, QuantumCircuit):
            if shape != (2**circuit.num_clbits,) or not 0 < share <= 1:
                raise ValueError(
                    f"A circuit with {circuit.num_clbits} classical bits needs "
                    f"{2**circuit.num_clbits} scores, one for each outcome, and a share of the "
                    f"shots in (0, 1], not scores of shape {shape} and share={share!r}."
                )
            circuit = Experiment.of(circuit)
        self.experiment = circuit
        self.share = share
        self.bit_count = shape[0].bit_length() - 1

    def __repr__(self) -> str:
        return f"Term({self.experiment.qubits} qubits, share={self.share:.3g})"

    @property
    def circuit(self) -> QuantumCircuit:
        """The measured circuit."""
        return self.experiment.circuit

    def observable(self) -> tuple[QuantumCircuit, SparsePauliOp]:
        """Return the circuit without measurements, and an equivalent sum of Pauli Z strings.

        The operator's expectation is the mean of ``scores[outcome]`` over the measured outcomes.

        Raises:
            ValueError: If the circuit has mid-circuit measurements.
            TooLargeError: If ``scores`` is indexed by more than 24 measured bits.
        """
        circuit = self.circuit
        if self.experiment.requirements.dynamic:
            raise ValueError("A circuit with mid-circuit measurements has no single observable.")
        if self.bit_count > _MAX_OBSERVABLE_BITS:
            raise TooLargeError(
                f"The observable would act on {self.bit_count} measured qubits, which exceeds the "
                f"maximum of {_MAX_OBSERVABLE_BITS}."
            )
        coefficients = compute_walsh_transform(self.scores.take(np.arange(2**self.bit_count)))
        masks = np.flatnonzero(np.abs(coefficients) >= 1e-15 * np.abs(coefficients).max())
        has_z = np.zeros((len(masks), circuit.num_qubits), dtype=bool)
        for measurement in circuit.get_instructions("measure"):
            bit = circuit.find_bit(measurement.clbits[0]).index
            has_z[:, circuit.find_bit(measurement.qubits[0]).index] = masks >> bit & 1
        paulis = PauliList.from_symplectic(has_z, np.zeros_like(has_z))
        return circuit.remove_final_measurements(False), SparsePauliOp(paulis, coefficients[masks])

    def means(self, outcomes: Outcomes, components: int = 1) -> np.ndarray:
        """Compute the mean of ``scores[outcome]`` over the shots, split into ``components`` parts.

        The lowest ``bit_count`` bits of an outcome index ``scores``. Any higher bits give the index
        of the part that the shot contributes to, such as a feature's index.

        Args:
            outcomes: The measured outcomes of the circuit, and their frequencies.
            components: The number of parts. A shot with a higher index contributes to none.

        Returns:
            The parts of the mean, of shape (components,).
        """
        indices, scores = self._score_outcomes(outcomes)
        weighted = scores * outcomes.frequencies
        return np.bincount(indices, weighted, minlength=components)[:components]

    def variance(self, outcomes: Outcomes, mixture: np.ndarray) -> float:
        """Estimate the variance of ``mixture @ means(outcomes)`` from shot noise.

        Args:
            outcomes: The measured outcomes of the circuit, and their frequencies.
            mixture: A coefficient for each entry of the vector ``means(outcomes)``.

        Returns:
            The variance, which is 0 for exact probabilities.
        """
        if outcomes.shots is None:
            return 0.0
        indices, scores = self._score_outcomes(outcomes)
        # A device's errors can give an index past the end of `mixture`. Such a shot counts as 0.
        values = scores * np.concatenate([mixture, [0]]).take(indices, mode="clip")
        mean = values @ outcomes.frequencies
        variance = (values - mean) ** 2 @ outcomes.frequencies
        # If all shots had the same value, assume that one more shot would have differed.
        if not variance:
            variance = (self._compute_max_score() * mixture.max()) ** 2 / outcomes.shots
        return float(variance / max(outcomes.shots - 1, 1))

    def compute_acceptance(self, outcomes: Outcomes) -> float:
        """Return the fraction of shots with no detected error: 1 if the circuit detects none."""
        return 1.0

    def rescale_scores(self, factor: float, offset: float) -> Self:
        """Return a copy in which each measured outcome's value is ``value * factor + offset``."""
        term = copy(self)
        term.scores = self.scores * factor + offset
        return term

    def serialize_scores(self) -> list[float] | dict[str, float]:
        """Return the value of each measurement outcome, for JSON.

        Dense values are a list indexed by outcome. Sparse values are a map from outcome to value,
        in which the key ``"default"`` has the value of all other outcomes.
        """
        if isinstance(self.scores, np.ndarray):
            return self.scores.tolist()
        entries = {str(outcome): float(score) for outcome, score in self.scores.entries.items()}
        return entries | {"default": float(self.scores.default)}

    def compute_mean_square_score(self) -> float:
        """Return the mean of ``scores[outcome]**2`` over uniformly random measurement outcomes."""
        if isinstance(self.scores, np.ndarray):
            return float(np.mean(self.scores**2))
        default_square = self.scores.default**2
        excess = sum(score**2 - default_square for score in self.scores.entries.values())
        return default_square + excess / 2**self.bit_count

    def _compute_max_score(self) -> float:
        scores = self.scores
        if isinstance(scores, SparseScores):
            scores = np.array([scores.default, *scores.entries.values()])
        return float(np.abs(scores).max())

    def _score_outcomes(self, outcomes: Outcomes) -> tuple[np.ndarray, np.ndarray]:
        """Split each observed outcome into an index and a value, and return an array of each.

        The value is the entry of ``scores`` for the lowest ``bit_count`` bits. The index is the
        integer in the higher bits. The values are summed separately for each index, so that one
        circuit estimates several expectation values.
        """
        indices = (outcomes.values >> self.bit_count).astype(np.int64, copy=False)
        return indices, self.scores.take(outcomes.values & (2**self.bit_count - 1))


def allocate_shots(share: float, shots: int | None) -> int | None:
    """Return the fraction ``share`` of ``shots``, rounded and at least 1. None stays None."""
    return shots if not shots or share == 1 else max(1, round(share * shots))
