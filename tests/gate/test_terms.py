"""Terms score sparse and dense tables alike, at any width."""

import numpy as np
import pytest
from qiskit import QuantumCircuit

from qlinreg.backends import Outcomes
from qlinreg.gate import SparseScores, Term


def create_measured_circuit(bit_count):
    circuit = QuantumCircuit(bit_count)
    circuit.measure_all()
    return circuit


def test_sparse_scores_equal_their_dense_table():
    circuit = create_measured_circuit(3)
    sparse = Term(circuit, SparseScores(3, {1: 2.0, 4: -1.0}) * 3 + 0.5)
    dense = Term(circuit, np.array([0, 2, 0, 0, -1, 0, 0, 0]) * 3 + 0.5)
    outcomes = Outcomes.from_counts({"001": 5, "100": 2, "111": 3}, 3)
    assert sparse.means(outcomes) == dense.means(outcomes) == pytest.approx(2.9)
    assert sparse.variance(outcomes, np.ones(1)) == dense.variance(outcomes, np.ones(1))
    assert sparse.compute_mean_square_score() == pytest.approx(dense.compute_mean_square_score())
    assert sparse.observable()[1] == dense.observable()[1]
    assert sparse.serialize_scores() == {"1": 6.5, "4": -2.5, "default": 0.5}


def test_sparse_scores_reject_an_outcome_of_another_width():
    with pytest.raises(ValueError, match="8 is not an outcome"):
        SparseScores(3, {8: 1.0})
    with pytest.raises(ValueError, match="with 2 classical bits needs 4 scores"):
        Term(create_measured_circuit(2), SparseScores(3, {}))
