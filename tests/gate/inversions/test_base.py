import numpy as np
import pytest
from qiskit import QuantumCircuit

from qlinreg import SchuldRegressor
from qlinreg.circuits import interference_readout, readout_scores
from qlinreg.gate import Inversion, Term
from tests.gate.helpers import IRIS


class OverlapInversion(Inversion):
    """Measures the overlap of the two branches with no inversion, as two terms of equal weight."""

    def __init__(self, weight):
        self.weight = weight

    def terms(self, query):
        circuit = QuantumCircuit(self.encoding.qubits, 1)
        circuit.compose(self.encoding.preparation(query), inplace=True)
        circuit.compose(interference_readout(), [circuit.num_qubits - 1], inplace=True)
        return [Term(circuit, readout_scores([self.weight / 2]), share=0.5)] * 2


def test_custom_inversion_fits_estimates_and_decodes():
    rows = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    targets = [3, 1, 0, -5]
    model = SchuldRegressor(inversion=OverlapInversion(2), rounds=1).fit(rows, targets)
    np.testing.assert_allclose(model.coef_, [2.25, 1.75])  # Both eigenvalues are 1/2.
    assert (model.backend_, model.resources().circuits, len(model.terms([1, 0]))) == ("aer", 4, 2)
    estimate = model.estimate([[1, 0]], shots=10**6)
    counts = [outcomes.counts for outcomes in estimate.outcomes]
    assert model.decode(counts, [1, 0]) == pytest.approx(estimate.value[0])
    assert estimate.value[0] == pytest.approx(2, abs=4 * estimate.stderr[0])


def test_overlap_inversion_refines_as_steepest_descent():
    assert SchuldRegressor(inversion=OverlapInversion(1), tol=1e-4).fit(*IRIS).n_iter_ == 8


def test_spectral_backend_rejects_custom_inversion():
    model = SchuldRegressor(inversion=OverlapInversion(1), rounds=1, tol=1e-3, backend="spectral")
    with pytest.raises(ValueError, match="no closed form"):
        model.fit(*IRIS)
