import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter
from qiskit.circuit.library import zz_feature_map

from qlinreg import TooLargeError, predict_from_states
from qlinreg.circuits import DataState, data_state, prepare_state
from tests.problems import seeds

BELL = DataState(prepare_state([1, 0, 0, 1]), features=1)
ZERO = QuantumCircuit(1)


def create_complex_problem(seed):
    rng = np.random.default_rng(seed)

    def draw_unit_array(*shape):
        values = rng.normal(size=shape) + 1j * rng.normal(size=shape)
        return values / np.linalg.norm(values)

    eigenvalue = rng.uniform(0.55, 0.8)
    left = np.linalg.qr(draw_unit_array(4, 2))[0]
    right = np.linalg.qr(draw_unit_array(2, 2))[0]
    X = left * np.sqrt([eigenvalue, 1 - eigenvalue]) @ right
    return X, draw_unit_array(4), draw_unit_array(2)


@pytest.mark.parametrize("evolution", ["lmr", "walk"])
@pytest.mark.parametrize("inversion", ["moments", "measured"])
@settings(max_examples=4)
@given(seeds)
def test_complex_prediction_matches_pseudoinverse(evolution, inversion, seed):
    X, y, x = create_complex_problem(seed)
    data = DataState(prepare_state(data_state(X)), features=1)
    options = {"evolution": evolution, "inversion": inversion}
    result = predict_from_states(data, prepare_state(y), x, eigenvalues=(0.2, 0.8), **options)
    assert abs(result.value - x @ np.linalg.pinv(X) @ y) <= result.bias < 0.025
    assert (result.stderr, result.resources.given) == (
        0,
        {"lmr": "copies"}.get(evolution, "entries"),
    )


def test_stderr_matches_spread_over_seeds():
    results = [
        predict_from_states(
            BELL,
            ZERO,
            ZERO,
            eigenvalues=(0.5, 0.5),
            evolution="walk",
            shots=1000,
            random_state=seed,
        )
        for seed in range(30)
    ]
    spread = np.sqrt(np.mean([abs(result.value - np.sqrt(2)) ** 2 for result in results]))
    assert spread == pytest.approx(results[0].stderr, rel=0.35)


def test_prediction_attenuates_eigenvalues_below_range():
    data = DataState(prepare_state([1, 0, 0, 1e-3]), features=1)
    result = predict_from_states(data, [0, 1], [0, 1], eigenvalues=(0.5, 1))
    assert abs(result.value) < 0.02  # The exact pseudo-inverse gives 1,000.


@pytest.mark.parametrize("inversion", ["moments", "measured"])
def test_hundred_qubit_state_is_counted_but_not_simulated(inversion):
    def build_state(qubits):
        return zz_feature_map(qubits, entanglement="linear").assign_parameters(np.ones(qubits))

    states = DataState(build_state(100), features=50), build_state(50), build_state(50)
    options = {"eigenvalues": (0.1, 1), "inversion": inversion}
    with pytest.raises(TooLargeError, match=r"needs 20\d qubits"):
        predict_from_states(*states, **options)
    tracemalloc.start()
    planned = predict_from_states(*states, **options, backend=None)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert planned.value is None
    assert planned.resources.two_qubit_gates > 500 * planned.resources.copies > 0
    assert peak < 50e6


def create_measured_circuit():
    circuit = QuantumCircuit(1)
    circuit.measure_all()
    return circuit


def create_parameterized_circuit():
    circuit = QuantumCircuit(1)
    circuit.ry(Parameter("t"), 0)
    return circuit


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": QuantumCircuit(2)}, "target has 2 qubits, and the data's row register has 1"),
        ({"query": [1, 2, 3]}, "query has 2 qubits"),
        ({"query": create_measured_circuit()}, "'measure' instruction"),
        ({"target": create_parameterized_circuit()}, "free parameter t"),
        ({"data": np.eye(2)}, "must be a DataState"),
        ({"eigenvalues": (0, 1)}, "0 < min <= max <= 1"),
        ({"eigenvalues": (0.6, 0.5)}, "0 < min <= max <= 1"),
        ({"eigenvalues": 0.5}, "0 < min <= max <= 1"),
        ({"eigenvalues": (0.1, 0.2)}, "must be at least 0.5, not 0.2"),
        ({"backend": "spectral"}, "no closed form"),
    ],
)
def test_invalid_argument_raises_with_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        predict_from_states(
            **{"data": BELL, "target": ZERO, "query": ZERO, "eigenvalues": (0.4, 1), **arguments}
        )


def test_data_state_rejects_invalid_features_and_measurements():
    with pytest.raises(ValueError, match="features must be at most 1"):
        DataState(ZERO, features=2)
    with pytest.raises(ValueError, match="'measure' instruction"):
        DataState(create_measured_circuit(), features=1)
