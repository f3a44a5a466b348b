"""Predictions from circuits on noisy backends: the corrected value, and the bound on its error."""

import math

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import StatePreparation
from qiskit.quantum_info import Statevector, random_clifford
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, depolarizing_error

from qlinreg import NoSignalWarning, predict_from_block_encoding, predict_from_states
from qlinreg.backends import resolve_backend
from qlinreg.circuits import DataState, prepare_state
from tests.block_encodings import create_encoding, draw_state


def create_noisy_simulator(error_rate):
    model = NoiseModel()
    model.add_all_qubit_quantum_error(depolarizing_error(error_rate, 2), "cx")
    return AerSimulator(noise_model=model)


def predict(values, backend, **options):
    """Return a noisy prediction, and the noiseless value of the same circuits."""
    rng = np.random.default_rng(7)
    encoding, A = create_encoding(rng, values, 1.05)
    target = draw_state(rng, len(values), True)
    arguments = (encoding, target, np.linalg.pinv(A, rtol=1e-9) @ target)
    common = {"singular_values": (0.6, 1), "degree": 5, "check_bound": False}
    noisy = predict_from_block_encoding(
        *arguments, backend=backend, shots=50_000, random_state=0, **common, **options
    )
    return noisy, predict_from_block_encoding(*arguments, **common).value


@pytest.mark.parametrize(
    ("values", "backend"),
    [([1, 0.6], "fake_kingston"), ([1, 0], create_noisy_simulator(0.008))],
    ids=["tiles on a snapshot", "singular matrix"],
)
def test_mirror_circuit_corrects_the_attenuation(values, backend):
    corrected, expected = predict(values, backend)
    raw, _ = predict(values, backend, correct_damping=False)
    assert abs(corrected.value / expected - 1) < 0.06 < 0.2 < abs(raw.value / expected - 1)
    assert corrected.damping == pytest.approx(abs(raw.value / expected), abs=0.04)
    assert (raw.damping, raw.resources.circuits, corrected.resources.circuits) == (None, 2, 3)
    assert raw.ideal_bias + 4 * raw.stderr < abs(raw.value - expected) < raw.bias


@pytest.mark.parametrize("operation", [random_clifford(1, seed=1), StatePreparation([0.6, 0.8j])])
def test_mirror_circuit_inverts_any_query_circuit(operation):
    encoding, A = create_encoding(np.random.default_rng(0), [1, 0.8], 1)
    query = QuantumCircuit(1)
    query.append(operation, [0])
    state = Statevector(prepare_state(query)).data  # A Clifford has no defined global phase.
    result = predict_from_block_encoding(
        encoding,
        A @ state,
        query,
        singular_values=(0.8, 1),
        backend=create_noisy_simulator(0.002),
        random_state=0,
    )
    assert result.value == pytest.approx(1 / np.linalg.norm(A @ state), abs=0.05)


def test_mirror_circuit_with_no_signal_warns_and_rescales_nothing():
    with pytest.warns(NoSignalWarning):
        result, expected = predict([1, 0.6], create_noisy_simulator(0.2))
    assert abs(result.value) < 0.05 * abs(expected)
    assert result.stderr == math.inf


def test_bias_of_a_prediction_from_states_covers_the_device_error():
    data = DataState(prepare_state([0.8, 0, 0, 0.6]), features=1)
    options = {"eigenvalues": (0.35, 1), "evolution": "walk", "tol": 0.07, "shots": 50_000}
    result = predict_from_states(
        data, [0, 1], [0, 1], backend=create_noisy_simulator(0.01), random_state=0, **options
    )
    assert result.ideal_bias + 4 * result.stderr < abs(result.value - 1 / 0.6) < result.bias


def test_bias_allows_for_any_error_rate_if_none_is_published_or_measured():
    backend = resolve_backend("aer")
    backend.paid = True
    unmeasured, expected = predict([1, 0.6], backend, correct_damping=False)
    assert unmeasured.bias >= unmeasured.ideal_bias + 2 * abs(expected)
    measured, _ = predict([1, 0.6], backend)
    assert measured.bias == pytest.approx(measured.ideal_bias)
