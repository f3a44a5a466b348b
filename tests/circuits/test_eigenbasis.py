import numpy as np
from hypothesis import given
from qiskit.quantum_info import Statevector

from qlinreg.circuits import prediction_state
from qlinreg.circuits.eigenbasis import DiagonalPredictionStateGate
from tests.problems import matrices


@given(matrices(rows=(3, 3), columns=(1, 9)))
def test_diagonal_prediction_state_gate_prepares_prediction_state(vectors):
    singular = np.abs(vectors[0])
    y = vectors[1]
    x = vectors[2]
    state = Statevector(DiagonalPredictionStateGate(singular, y, x).definition).data
    np.testing.assert_allclose(state, prediction_state(np.diag(singular), y, x), atol=1e-12)
