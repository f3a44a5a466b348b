import numpy as np
import pytest
from hypothesis import given
from qiskit.quantum_info import Operator

from qlinreg.circuits import block_encoding, count_gates, lower
from tests.circuits.helpers import sparsify_matrix
from tests.problems import matrices, seeds


@given(matrices(rows=(1, 7), columns=(1, 7)), seeds)
def test_block_encoding_contains_normalized_matrix(X, seed):
    X = sparsify_matrix(X, seed)
    circuit = block_encoding(X)
    features, rows = (2**register.size for register in circuit.qregs)
    unitary = Operator(lower(circuit)).data.reshape(rows, features, rows, features)
    norms = np.pad(np.linalg.norm(X, axis=0), (0, features - X.shape[1])) / np.linalg.norm(X)
    block = np.einsum("f,rfj->rj", norms, unitary[:, :, 0])
    np.testing.assert_allclose(block[: len(X), : X.shape[1]], X / np.linalg.norm(X), atol=1e-12)
    assert np.linalg.norm(block) == pytest.approx(1)


@pytest.mark.parametrize(("size", "max_gates"), [(2, 1), (4, 8), (10, 66)])
def test_block_encoding_uses_fewer_gates_for_triangular_matrix(size, max_gates):
    triangle = np.triu(np.random.default_rng(0).normal(size=(size, size)))
    triangle[0, 0] = 1
    assert count_gates(block_encoding(triangle)).two_qubit_gates <= max_gates
