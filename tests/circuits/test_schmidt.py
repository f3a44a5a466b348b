from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qlinreg import QSVTRegressor, SchuldRegressor
from qlinreg.circuits import count_gates, lower, prepare_state
from qlinreg.circuits.schmidt import prepare_schmidt_state
from tests.problems import seeds


def draw_complex(rng, *shape):
    return rng.normal(size=shape) + 1j * rng.normal(size=shape)


def draw_degenerate_state(rng, kind, num_qubits):
    length = 2**num_qubits
    if kind == "rank one":
        low_count = rng.integers(1, num_qubits)
        return np.kron(draw_complex(rng, length >> low_count), draw_complex(rng, 2**low_count))
    if kind == "product":
        return reduce(np.kron, draw_complex(rng, num_qubits, 2))
    if kind == "sparse":
        return np.bincount(rng.integers(length, size=rng.integers(1, 4)), minlength=length)
    return rng.choice([1, -1, 1j][: rng.integers(1, 4)], length)


@pytest.mark.parametrize(("num_qubits", "cx_count"), [*enumerate([0, 1, 3, 7, 18, 44, 97], 1)])
def test_prepare_schmidt_state_prepares_complex_state_in_few_cx_gates(num_qubits, cx_count):
    amplitudes = draw_complex(np.random.default_rng(num_qubits), 2**num_qubits)
    circuit = lower(prepare_schmidt_state(amplitudes))
    assert circuit.count_ops().get("cx", 0) == cx_count
    expected = amplitudes / np.linalg.norm(amplitudes)
    np.testing.assert_allclose(Statevector(circuit).data, expected, atol=1e-12)


@pytest.mark.parametrize("kind", ["rank one", "product", "sparse", "equal magnitudes"])
@given(seeds, st.integers(3, 5), st.sampled_from([0, 1e-14, 1e-10, 1e-7, 1e-5, 1e-3]))
def test_prepare_schmidt_state_is_accurate_near_degenerate_states(kind, seed, num_qubits, noise):
    rng = np.random.default_rng(seed)
    state = draw_degenerate_state(rng, kind, num_qubits) + noise * draw_complex(rng, 2**num_qubits)
    for amplitudes in (state, state.real + state.imag):
        circuit = prepare_schmidt_state(amplitudes)
        expected = amplitudes / np.linalg.norm(amplitudes)
        np.testing.assert_allclose(Statevector(circuit).data, expected, rtol=0, atol=1e-11)
    baseline = count_gates(prepare_state(1j * state + 1e-3 * draw_complex(rng, 2**num_qubits)))
    assert count_gates(circuit).two_qubit_gates <= baseline.two_qubit_gates / 2


def test_prepare_schmidt_state_pads_vector_and_accepts_statevector():
    expected = Statevector([0.6, 0, 0.8j, 0])
    assert Statevector(prepare_schmidt_state([3, 0, 4j])) == expected
    assert Statevector(prepare_schmidt_state(expected)) == expected
    with pytest.raises(ValueError, match="amplitudes is all zeros"):
        prepare_schmidt_state([0, 0])


@pytest.mark.parametrize("model", [QSVTRegressor(), SchuldRegressor(evolution="walk")])
def test_prepare_schmidt_state_serves_as_state_preparation_of_regressor(model):
    model.set_params(state_preparation=prepare_schmidt_state, rounds=1, tol=0.01)
    model.fit([[1, 0], [0, 2], [1, 1], [-1, 1]], [1, 2, 4, 0])
    assert model.executed_
    assert model.raw_error_ < 0.01
