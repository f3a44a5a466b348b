import numpy as np
import pytest
from hypothesis import given
from qiskit import QuantumCircuit

from qlinreg.circuits import interference_readout, prepare_state, readout_scores
from tests.circuits.helpers import compute_outcome_probabilities
from tests.problems import matrices


@given(matrices(rows=(2, 2), columns=(4, 4)))
def test_interference_readout_measures_signed_overlap(vectors):
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    circuit = QuantumCircuit(3, 1).compose(prepare_state(vectors.ravel()))
    circuit.compose(interference_readout(), [2], inplace=True)
    mean = compute_outcome_probabilities(circuit) @ readout_scores([1])
    assert mean == pytest.approx(vectors[0] @ vectors[1], abs=1e-12)
