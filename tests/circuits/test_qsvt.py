import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qlinreg.circuits import count_gates, lower, qsvt, readout_scores
from qlinreg.circuits.qsvt import compute_qsvt_amplitudes
from tests.circuits.helpers import sparsify_matrix
from tests.problems import matrices, seeds
from tests.simulation import simulate_lowered_circuit


@given(matrices(rows=(1, 5), columns=(1, 5)), seeds, st.integers(1, 4))
def test_qsvt_mean_sign_equals_polynomial_of_singular_values(X, seed, phase_count):
    X = sparsify_matrix(X, seed)
    rng = np.random.default_rng(seed)
    y = rng.normal(size=len(X))
    x = rng.normal(size=X.shape[1])
    phases = rng.uniform(-3, 3, phase_count)
    left, singular, right = np.linalg.svd(X / np.linalg.norm(X), full_matrices=False)
    expected = (right @ x) * compute_qsvt_amplitudes(phases, singular)[0].real @ (y @ left)
    circuit = qsvt(X, y, x, phases)
    probabilities = simulate_lowered_circuit(circuit)
    for weights in (np.ones(len(probabilities) // 2), np.eye(len(probabilities) // 2)[0]):
        mean = probabilities @ readout_scores(weights) * np.linalg.norm(x) * np.linalg.norm(y)
        assert mean == pytest.approx(expected, abs=1e-9)
    gate_count = count_gates(circuit)
    lowered = lower(circuit)
    assert gate_count.two_qubit_gates == lowered.count_ops()["cx"]
    assert gate_count.depth == lowered.depth(lambda item: len(item.qubits) == 2)


@pytest.mark.parametrize("phases", [[], [[1.0]], [np.nan]])
def test_qsvt_rejects_invalid_phases(phases):
    with pytest.raises(ValueError, match="phases must be"):
        qsvt(np.eye(2), [1, 2], [1, 0], phases)
