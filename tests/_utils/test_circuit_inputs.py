import pytest
from qiskit import QuantumCircuit

import qlinreg
from qlinreg import circuits

CIRCUIT = QuantumCircuit(2)
ENCODING = circuits.BlockEncoding(CIRCUIT, num_system_qubits=1, subnormalization=1)
y = [0, 1]
ENTRY_POINTS = {
    "fit": lambda X: qlinreg.QSVTRegressor().fit(X, y),
    "fit without y": lambda X: qlinreg.SchuldRegressor().fit(X),
    "resources": lambda X: qlinreg.QSVTRegressor().resources(X, y),
    "predict": lambda X: qlinreg.PseudoinverseRegressor().fit([[0], [1]], y).predict(X),
    "terms": lambda X: qlinreg.QSVTRegressor().fit([[0], [1]], y).terms(X),
    "annealing": lambda X: qlinreg.AnnealingRegressor().fit(X, y),
    "regression_bqm": lambda X: qlinreg.regression_bqm(X, y, [1, 2]),
    "classifier": lambda X: qlinreg.SchuldClassifier().fit(X, y),
    "ensemble": lambda X: qlinreg.QuantumEnsembleClassifier().fit(X, y),
    "compare": lambda X: qlinreg.compare(X, y),
    "sweep": lambda X: qlinreg.sweep(X, y, "shots", [10]),
    "predict_from_states": lambda X: qlinreg.predict_from_states(X, y, y, eigenvalues=(0.5, 1)),
}


@pytest.mark.parametrize("X", [CIRCUIT, CIRCUIT.to_gate(), ENCODING])
@pytest.mark.parametrize("name", ENTRY_POINTS)
def test_circuit_passed_as_an_array_points_to_block_encoding(name, X):
    with pytest.raises(ValueError, match=r"BlockEncoding.* to predict_from_block_encoding"):
        ENTRY_POINTS[name](X)


@pytest.mark.parametrize("builder", [circuits.block_encoding, circuits.build_unary_encoding])
def test_builder_of_states_rejects_a_block_encoding(builder):
    with pytest.raises(ValueError, match="must be an array, not a BlockEncoding"):
        builder(ENCODING)
