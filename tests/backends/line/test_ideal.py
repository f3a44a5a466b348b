import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qlinreg.backends import Experiment, resolve_backend
from qlinreg.backends.line.ideal import UnarySimulatorBackend, compute_ideal_probabilities
from qlinreg.circuits import lower
from tests.backends.helpers import run_circuit
from tests.backends.line.circuits import build_unary_circuit
from tests.problems import seeds


@settings(max_examples=10)
@given(st.integers(1, 3), st.sampled_from([1, 3, 5]), seeds)
def test_unary_simulator_matches_the_statevector_of_the_decomposed_circuit(features, degree, seed):
    circuit = build_unary_circuit(features, degree, seed)
    expected = Statevector(lower(circuit).remove_final_measurements(False)).probabilities()
    outcomes = run_circuit(UnarySimulatorBackend(), circuit, None)
    np.testing.assert_allclose(outcomes.dense(), expected, atol=1e-9)


@pytest.mark.parametrize(
    ("name", "feature_count", "expected"),
    [
        ("auto", 2, "unary simulator"),
        ("auto", 40, "unary simulator"),
        ("aer", 2, "aer"),
        ("aer", 40, "unary simulator"),
    ],
)
def test_noiseless_backends_execute_a_unary_circuit_of_any_width(name, feature_count, expected):
    circuit = build_unary_circuit(feature_count, 1)
    support = [1 << qubit for qubit in range(circuit.num_qubits)]
    experiment = Experiment(circuit.copy, circuit.num_qubits, support=support)
    selected = resolve_backend(name).settle(experiment, 2, None)
    assert (selected.name, selected.executes) == (expected, True)
    outcomes = run_circuit(selected, circuit, None)
    frequencies = dict(zip(outcomes.values.tolist(), outcomes.frequencies, strict=True))
    np.testing.assert_allclose(
        [frequencies.get(value, 0) for value in support],
        compute_ideal_probabilities(circuit),
        atol=1e-9,
    )
