import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import qpy
from qiskit.quantum_info import Operator, Statevector, partial_trace

from qlinreg.circuits import data_state, density_matrix, lower, prediction_state, prepare_state
from tests.problems import matrices, seeds

amplitudes = st.lists(st.floats(-1e300, 1e300), min_size=1, max_size=20).filter(any)


@given(amplitudes)
def test_prepare_state_preserves_signs_of_real_vector(values):
    expected = np.array(values) / np.abs(values).max()
    state = Statevector(lower(prepare_state(values))).data
    np.testing.assert_allclose(
        state[: len(values)], expected / np.linalg.norm(expected), atol=1e-12
    )


@given(seeds)
def test_prepare_state_is_accurate_for_nearly_collinear_data(seed):
    rng = np.random.default_rng(seed)
    X = np.outer(rng.normal(size=4), rng.normal(size=4)) + 1e-7 * rng.normal(size=(4, 4))
    state = Statevector(prepare_state(data_state(X))).data
    np.testing.assert_allclose(state, X.ravel() / np.linalg.norm(X), atol=1e-13)


@given(matrices(rows=(2, 2), columns=(1, 9)))
def test_prepare_state_accepts_complex_amplitudes(parts):
    amplitudes = parts[0] + 1j * parts[1]
    prepared = Statevector(lower(prepare_state(amplitudes))).data[: len(amplitudes)]
    np.testing.assert_allclose(prepared, amplitudes / np.linalg.norm(amplitudes), atol=1e-12)


@given(matrices(rows=(1, 5), columns=(1, 5)))
def test_density_matrix_equals_reduced_state_of_feature_register(X):
    state = Statevector(prepare_state(data_state(X)))
    rho = density_matrix(X)
    rows = range(len(rho).bit_length() - 1, state.num_qubits)
    np.testing.assert_allclose(partial_trace(state, list(rows)).data, rho, atol=1e-12)
    np.testing.assert_allclose(rho[: X.shape[1], : X.shape[1]], X.T @ X / np.sum(X**2), atol=1e-12)


def test_prepare_state_inverse_round_trips_through_qpy():
    circuit = prepare_state([3, -4, 1]).inverse()
    file = io.BytesIO()
    qpy.dump(circuit, file)
    assert Operator(qpy.load(io.BytesIO(file.getvalue()))[0]) == Operator(circuit)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([0, 0], "zeros"),
        ([1, np.nan], "NaN"),
        (np.ma.masked_equal([1, 2], 2), "masked"),
        ([[1, 2]], "dimension"),
    ],
)
def test_prepare_state_rejects_invalid_amplitudes(values, message):
    with pytest.raises(ValueError, match=message):
        prepare_state(values)


def test_prediction_state_rejects_mismatched_shapes():
    with pytest.raises(ValueError, match="one y for each row"):
        prediction_state(np.eye(3), [1, 2], [1, 2, 3])
