"""The quantum ensemble of one training set: its circuits, and their outcomes by enumeration."""

from dataclasses import dataclass
from functools import cache, cached_property, partial, reduce

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg._utils.pickling import get_state_without_caches
from qlinreg.backends import Experiment
from qlinreg.backends.requirements import CircuitRequirements
from qlinreg.circuits.ensemble import (
    accuracy_rotation,
    compose_ensemble,
    count_score_qubits,
    tally_rows,
)
from qlinreg.circuits.lowering import MAX_TWO_QUBIT_GATES
from qlinreg.errors import TooLargeError

_MAX_ENUMERATED_MODEL_QUBITS = 24
_MAX_ENUMERATED_SCORES = 2**33


@dataclass(frozen=True)
class FixedPoint:
    """Encodes a row as an even integer per standardised feature, then an odd one for the intercept.

    Attributes:
        mean: The training mean of each feature.
        standard_deviation: The training standard deviation of each feature.
        feature_bits: The precision of a feature, including its sign.
    """

    mean: np.ndarray
    standard_deviation: np.ndarray
    feature_bits: int

    @property
    def max_row(self) -> np.ndarray:
        """The largest magnitude of each entry of an encoded row, of shape (features + 1,)."""
        max_level = 2 ** (self.feature_bits - 1) - 1
        return np.append(np.full(len(self.mean), 2 * max_level), 2 * max_level + 1)

    def encode_rows(self, X: np.ndarray) -> np.ndarray:
        """Convert ``X`` of shape (rows, features) to integers of shape (rows, features + 1)."""
        # The integers cover two standard deviations on each side of the mean. A row beyond that is
        # scaled down together with its last entry, which multiplies the intercept. That preserves
        # the sign of weights @ row for every linear model.
        scaled = (X - self.mean) / (2 * self.standard_deviation)
        factors = (self.max_row[0] // 2) / np.maximum(1, np.abs(scaled).max(axis=1, keepdims=True))
        columns = [2 * np.rint(scaled * factors), 2 * np.floor(factors) + 1]
        return np.hstack(columns).astype(np.int64)


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Every linear classifier on a grid of weights, weighted by its training accuracy.

    A query is a row to classify, encoded as the training rows are.

    Attributes:
        rows: The training rows from :meth:`FixedPoint.encode_rows`.
        labels: +1 or -1 for each training row.
        max_row: The largest magnitude of each entry of a training row or query.
        weight_bits: The number of qubits per weight.
        sharpness: The number of ancillas that are rotated by the accuracy and postselected.
        class_weights: How much a row labelled -1 and a row labelled +1 each count in the accuracy.
    """

    rows: np.ndarray
    labels: np.ndarray
    max_row: np.ndarray
    weight_bits: int
    sharpness: int
    class_weights: tuple[float, float]

    __getstate__ = get_state_without_caches

    @property
    def model_qubits(self) -> int:
        return len(self.max_row) * self.weight_bits

    @property
    def qubits(self) -> int:
        return self.model_qubits + self._score_qubits + self.sharpness

    @cached_property
    def largest_experiment(self) -> Experiment:
        """The experiment with the most gates, which classifies the row of maximal entries.

        The adder omits gates whose angle is zero, and for ``max_row`` it omits none.
        """
        return self.create_experiment(self.max_row)

    def create_experiment(self, query: np.ndarray) -> Experiment:
        """Create the experiment in which the ensemble classifies the encoded row ``query``.

        Its last two outcomes are those that pass postselection: the classes +1 and -1, in order.
        """
        return _VoteExperiment(
            partial(self.build_circuit, query),
            self.qubits,
            closed_form=cache(partial(self.compute_probabilities, query)),
            estimated_gate_count=self._estimated_gate_count,
        )

    def create_experiments(self, queries: np.ndarray) -> list[Experiment]:
        """Return an experiment that classifies each encoded row in ``queries``.

        Equal rows, which are common after rounding to integers, share one experiment.
        """
        distinct_queries, indices = np.unique(queries, axis=0, return_inverse=True)
        experiments = [self.create_experiment(query) for query in distinct_queries]
        return [experiments[index] for index in indices]

    def build_circuit(self, query: np.ndarray) -> QuantumCircuit:
        """Build the measured circuit in which the ensemble classifies the encoded row ``query``."""
        return compose_ensemble(self._accuracy_circuit, query, self.weight_bits)

    def check_closed_form(self) -> None:
        """Raise ``TooLargeError`` if the ensemble has too many models to enumerate classically."""
        row_count = len(self._row_tally[0])
        if (
            self.model_qubits > _MAX_ENUMERATED_MODEL_QUBITS
            or 2**self.model_qubits * row_count > _MAX_ENUMERATED_SCORES
        ):
            raise TooLargeError(
                f"2**{self.model_qubits} models on {row_count:,} distinct rows are too many to "
                f"enumerate: the limits are 2**{_MAX_ENUMERATED_MODEL_QUBITS} models, and 2**33 "
                "models times rows. There are 2**(weight_bits * (features + 1)) models, so use "
                f"fewer features or lower weight_bits (currently {self.weight_bits})."
            )

    def compute_probabilities(self, query: np.ndarray) -> np.ndarray:
        """Return the outcome probabilities of classifying ``query``, by enumerating the models.

        Bit 0 of an outcome is 1 for the class -1. The other bits are the ancillas that are rotated
        by a model's training accuracy.
        """
        group_indices, group_sizes, accuracies = self._accuracy_groups
        negative_votes = np.bincount(group_indices, self._compute_scores(query) < 0)
        votes = np.column_stack([group_sizes - negative_votes, negative_votes]) / len(group_indices)
        one_counts = np.bitwise_count(np.arange(2**self.sharpness))[:, None]
        zero_counts = self.sharpness - one_counts
        one_probabilities = np.sin(np.pi / 2 * accuracies) ** 2
        ancilla_probabilities = (
            one_probabilities**one_counts * (1 - one_probabilities) ** zero_counts
        )
        return (ancilla_probabilities @ votes).ravel()

    @cached_property
    def _accuracy_groups(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Models grouped by accuracy: each model's group, and each group's size and accuracy."""
        distinct_rows, positive_counts, negative_counts = self._row_tally
        # For speed, one integer packs a model's two counts of correctly classified rows: radix *
        # (those labelled +1) + (those labelled -1).
        radix = negative_counts.sum() + 1
        dtype = np.min_scalar_type(-radix * (positive_counts.sum() + 1))
        packed_counts = np.full(2**self.model_qubits, radix * positive_counts.sum(), dtype=dtype)
        corrections = (negative_counts - radix * positive_counts).astype(dtype)
        for row, correction in zip(distinct_rows, corrections, strict=True):
            packed_counts += correction * (self._compute_scores(row) < 0)
        distinct_counts, group_indices, group_sizes = np.unique(
            packed_counts, return_inverse=True, return_counts=True
        )
        weights = np.array(self.class_weights[::-1])
        total_weight = weights @ [positive_counts.sum(), negative_counts.sum()]
        accuracies = weights @ np.divmod(distinct_counts, radix) / total_weight
        return group_indices, group_sizes, accuracies

    def _compute_scores(self, row: np.ndarray) -> np.ndarray:
        """Return ``weights @ row`` for every model, of shape (2**model_qubits,)."""
        grid = 2 * np.arange(2**self.weight_bits) - (2**self.weight_bits - 1)
        terms = np.outer(row, grid).astype(np.min_scalar_type(-(2**self._score_qubits)))
        return reduce(lambda scores, term: np.add.outer(term, scores).ravel(), terms)

    @cached_property
    def _row_tally(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return tally_rows(self.rows, self.labels)

    @cached_property
    def _score_qubits(self) -> int:
        return count_score_qubits(self.max_row[None], self.weight_bits)

    @cached_property
    def _estimated_gate_count(self) -> int:
        adder_count = len(self._row_tally[0]) + 2
        return adder_count * self._score_qubits * (self.model_qubits + self._score_qubits)

    @cached_property
    def _accuracy_circuit(self) -> QuantumCircuit:
        if (gate_count := self._estimated_gate_count) > MAX_TWO_QUBIT_GATES:
            raise TooLargeError(
                f"The circuit would have about {gate_count:,} two-qubit gates, and the limit is "
                f"{MAX_TWO_QUBIT_GATES:,}: use fewer rows, features or feature_bits."
            )
        return accuracy_rotation(
            self.rows,
            self.labels,
            self.weight_bits,
            self._score_qubits,
            sharpness=self.sharpness,
            class_weights=self.class_weights,
        )


@dataclass(frozen=True, eq=False)
class _VoteExperiment(Experiment):
    """An experiment that estimates its simulation cost from a gate count, without its circuit.

    Building the circuit, which has an adder for each training row, can take minutes.
    """

    estimated_gate_count: int = 0

    @cached_property
    def requirements(self) -> CircuitRequirements:
        return CircuitRequirements(passes=self.estimated_gate_count / 2)
