import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from qlinreg.circuits import prediction_state, prepare_state
from qlinreg.circuits.moments import compose_moment
from qlinreg.gate import Clock, ExactEvolution, LMREvolution, WalkEvolution, calibrated_table
from tests.problems import matrices, seeds
from tests.simulation import simulate_lowered_circuit


@pytest.mark.parametrize("evolution", [ExactEvolution(), WalkEvolution()])
@given(resolution=st.floats(1, 60))
@settings(max_examples=5)
def test_long_clock_gain_matches_mean_of_calibrated_table(evolution, resolution):
    clock = Clock(13, resolution / 2**13 / 3, 0.9)
    eigenvalues = np.geomspace(clock.lowest, clock.highest, 20)
    mean = evolution.clock_distribution(eigenvalues, clock) @ calibrated_table(clock, evolution)
    gain = evolution.long_clock_gain(eigenvalues, clock)
    np.testing.assert_allclose(gain, eigenvalues * mean, atol=1e-10)


@pytest.mark.parametrize("evolution", [ExactEvolution(), LMREvolution(), WalkEvolution()])
@settings(max_examples=10)
@given(matrices(rows=(1, 2), columns=(1, 4)), seeds, st.integers(1, 4), st.floats(-5, 5))
def test_response_matches_lowered_circuit(evolution, X, seed, length, time):
    rng = np.random.default_rng(seed)
    evolution = evolution.of_length(length)
    y = rng.normal(size=len(X))
    x = rng.normal(size=X.shape[1])
    phase = rng.uniform(-3, 3)
    preparation = prepare_state(prediction_state(X, y, x))
    circuit = compose_moment(
        preparation, preparation.num_qubits - 2, evolution.circuit(X, time, 1), phase
    )
    left, singular, right = np.linalg.svd(X / np.linalg.norm(X), full_matrices=False)
    overlap = (right @ x) * singular * evolution.response(singular**2, time) @ (y @ left)
    expected = (np.exp(1j * phase) * overlap).real / np.linalg.norm(x) / np.linalg.norm(y)
    assert simulate_lowered_circuit(circuit) @ [1, -1] == pytest.approx(expected, abs=1e-9)
