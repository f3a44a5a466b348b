"""Terms of circuits that conserve the Hamming weight, where another weight is a detected error."""

from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.quantum_info import SparsePauliOp

from qlinreg.backends import Experiment, Outcomes
from qlinreg.gate.terms import SparseScores, Term


class OneHotTerm(Term):
    """A term that scores only the shots in which exactly one qubit is 1.

    Args:
        experiment: A circuit that measures each qubit into the bit of the same index.
        qubit_scores: The score of the outcome in which only qubit ``i`` is 1, for the lowest
            qubits. All other outcomes score 0.
        share: The fraction of the prediction's shots that this circuit gets.
    """

    scores: SparseScores

    def __init__(self, experiment: Experiment, qubit_scores: np.ndarray, share: float) -> None:
        entries = {2**qubit: score for qubit, score in enumerate(qubit_scores.tolist())}
        super().__init__(experiment, SparseScores(experiment.qubits, entries), share)

    @override
    def observable(self) -> tuple[QuantumCircuit, SparsePauliOp]:
        """Return the circuit without measurements, and an equivalent sum of single-qubit Z terms.

        On an ideal device exactly one qubit is 1, and the operator's expectation is the mean of
        ``scores[outcome]``. On a noisy device the two differ, since the operator does not reject
        outcomes of another Hamming weight.
        """
        default = self.scores.default
        # Qubit i is 1 with the probability (1 - <Z_i>) / 2.
        halves = {
            outcome.bit_length() - 1: (score - default) / 2
            for outcome, score in self.scores.entries.items()
        }
        paulis = [("Z", [qubit], -half) for qubit, half in halves.items()]
        paulis.append(("", [], default + sum(halves.values())))
        operator = SparsePauliOp.from_sparse_list(paulis, self.bit_count)
        return self.circuit.remove_final_measurements(False), operator

    @override
    def compute_acceptance(self, outcomes: Outcomes) -> float:
        is_accepted = [value.bit_count() == 1 for value in outcomes.values.tolist()]
        return float(outcomes.frequencies[is_accepted].sum())


class OneHotVectorTerm(OneHotTerm):
    """A one-hot term in which each shot contributes to every component of the mean score.

    Args:
        experiment: A circuit that measures each qubit into the bit of the same index.
        score_matrix: Row ``i`` has each component's score for the outcome in which only qubit
            ``i`` is 1, of shape (scored qubits, components).
        share: The fraction of the prediction's shots that this circuit gets.
    """

    def __init__(self, experiment: Experiment, score_matrix: np.ndarray, share: float) -> None:
        super().__init__(experiment, score_matrix.sum(axis=1), share)
        self._score_matrix = score_matrix

    @override
    def means(self, outcomes: Outcomes, components: int = 1) -> np.ndarray:
        frequencies = dict(zip(outcomes.values.tolist(), outcomes.frequencies, strict=True))
        scored = [frequencies.get(outcome, 0.0) for outcome in self.scores.entries]
        return (scored @ self._score_matrix)[:components]

    @override
    def variance(self, outcomes: Outcomes, mixture: np.ndarray) -> float:
        mixed_term = OneHotTerm(self.experiment, self._score_matrix @ mixture, self.share)
        return mixed_term.variance(outcomes, np.ones(1))
