"""The builders accept arrays, quantum states and circuits as data."""

import numpy as np
import pytest
from qiskit.quantum_info import DensityMatrix, Operator, Statevector, random_statevector
from scipy.linalg import expm

from qlinreg import circuits
from qlinreg.circuits import DataState, lower
from qlinreg.circuits.qsvt import compute_qsvt_amplitudes
from tests.circuits.helpers import COMPLEX_RHO, COMPLEX_X, EXACT_EVOLUTION
from tests.simulation import simulate_lowered_circuit

STATE = DataState(circuits.prepare_state(circuits.data_state(COMPLEX_X)), features=1)


@pytest.mark.parametrize(
    "data", [COMPLEX_X, STATE, DensityMatrix(COMPLEX_RHO)], ids=lambda data: type(data).__name__
)
def test_builders_derive_same_rho_from_every_data_type(data):
    np.testing.assert_allclose(circuits.density_matrix(data), COMPLEX_RHO, atol=1e-12)
    assert Operator(circuits.exact_evolution(data, 0.7)) == Operator(expm(0.7j * COMPLEX_RHO))
    np.testing.assert_allclose(
        Operator(circuits.walk_evolution(data)).data[:2, :2], COMPLEX_RHO, atol=1e-12
    )
    evolved = DensityMatrix.from_label("000").evolve(
        lower(circuits.lmr_evolution(data, np.pi / 2, copies=1))
    )
    np.testing.assert_allclose(evolved.data[:2, :2], COMPLEX_RHO, atol=1e-12)


def test_builders_treat_pure_state_as_single_row():
    state = random_statevector(4, seed=0)
    for form in (state, circuits.prepare_state(state)):
        np.testing.assert_allclose(circuits.density_matrix(form), DensityMatrix(state), atol=1e-12)
        assert circuits.lmr_evolution(form, 1.0, copies=2).num_qubits == 5
    with pytest.raises(ValueError, match="which a DensityMatrix does not determine"):
        circuits.prediction_circuit(DensityMatrix(COMPLEX_RHO), [1, 0], [1, 0], EXACT_EVOLUTION, 1)


def test_builders_predict_equally_from_circuits_and_amplitudes():
    y = [1, 2j]
    x = [1j - 1, 0.5]
    arrays = circuits.prediction_circuit(COMPLEX_X, Statevector(y), x, EXACT_EVOLUTION, 1)
    states = circuits.prediction_circuit(STATE, circuits.prepare_state(y), x, EXACT_EVOLUTION, 1)
    np.testing.assert_allclose(
        simulate_lowered_circuit(states), simulate_lowered_circuit(arrays), atol=1e-12
    )

    phases = np.array([0.3, 1, -2])
    left, singular, right = np.linalg.svd(COMPLEX_X / np.linalg.norm(COMPLEX_X))
    applied = (right.conj().T * compute_qsvt_amplitudes(phases, singular)[0]) @ left.conj().T
    expected = np.vdot(x, applied @ y).real / np.linalg.norm(x) / np.linalg.norm(y)
    probabilities = simulate_lowered_circuit(circuits.qsvt(STATE, y, x, phases))
    assert probabilities @ [1, -1, 0, 0] == pytest.approx(expected)
