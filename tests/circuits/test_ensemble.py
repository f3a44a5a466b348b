from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qlinreg.circuits import ensemble_circuit, linear_classifier, lower


@given(st.lists(st.integers(-5, 5), min_size=1, max_size=3).filter(lambda row: sum(row) % 2))
@settings(max_examples=10)
def test_linear_classifier_computes_the_score_of_every_model(row):
    circuit = linear_classifier(row, 2)
    model_qubits = 2 * len(row)
    score_qubits = circuit.qregs[1].size
    state = Statevector.from_label("0" * score_qubits + "+" * model_qubits).evolve(circuit)
    scores = [np.dot(weights[::-1], row) for weights in product([-3, -1, 1, 3], repeat=len(row))]
    assert max(scores) < 2**score_qubits
    expected = np.zeros((2**score_qubits, 2**model_qubits))
    expected[(np.array(scores) - 1) // 2, np.arange(len(scores))] = 2.0 ** -len(row)
    np.testing.assert_allclose(state.data, expected.ravel(), atol=1e-10)


@pytest.mark.parametrize("sharpness", [1, 2])
def test_ensemble_circuit_weights_each_model_by_its_accuracy(sharpness):
    rows = np.array([[2, 1], [-2, 1], [0, 1], [2, 1]])
    labels = np.array([1, -1, -1, 1])
    query = [4, -1]
    models = np.array(list(product([-3, -1, 1, 3], repeat=2)))
    accuracy = np.mean(np.sign(models @ rows.T) == labels, axis=1)
    weight = np.sin(np.pi / 2 * accuracy) ** (2 * sharpness)
    circuit = lower(ensemble_circuit(rows, labels, query, 2, sharpness=sharpness))
    circuit.remove_final_measurements()
    probabilities = Statevector(circuit).probabilities(
        range(circuit.num_qubits - 1 - sharpness, circuit.num_qubits)
    )
    np.testing.assert_allclose(
        probabilities[-2:], [np.mean(weight * (sign * models @ query > 0)) for sign in (1, -1)]
    )


def test_ensemble_builders_reject_invalid_rows_and_labels():
    with pytest.raises(ValueError, match="odd sum"):
        linear_classifier([1, 1], 2)
    with pytest.raises(ValueError, match="score_qubits must be an integer of at least 5"):
        linear_classifier([6, 1], 2, score_qubits=4)
    with pytest.raises(ValueError, match=r"\+1 or -1"):
        ensemble_circuit([[1]], [0], [1], 1)
