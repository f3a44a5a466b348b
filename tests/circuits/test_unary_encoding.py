import numpy as np
import pytest
from hypothesis import given
from qiskit.quantum_info import Statevector

from qlinreg import TooLargeError
from qlinreg.circuits import build_unary_encoding, count_gates, lower
from tests.problems import matrices


def simulate_block(circuit):
    """Return the amplitudes from each input qubit (rows) to each output qubit (columns)."""
    decomposed = lower(circuit)
    outputs = [2**qubit for qubit in circuit.metadata["output_qubits"]]
    states = (
        Statevector.from_int(2**qubit, 2**circuit.num_qubits).evolve(decomposed)
        for qubit in circuit.metadata["input_qubits"]
    )
    return np.array([state.data[outputs] for state in states])


@given(matrices())
def test_build_unary_encoding_has_a_triangular_matrix_as_its_block(X):
    triangular = np.triu(X[: X.shape[1]])
    circuit = build_unary_encoding(triangular)
    block = simulate_block(circuit) * circuit.metadata["subnormalization"]
    np.testing.assert_allclose(block, triangular, atol=1e-9)


@given(matrices(rows=(1, 6)))
def test_build_unary_encoding_keeps_the_gram_matrix_with_a_repeated_and_a_zero_column(X):
    X = np.column_stack([X[:, :2], np.zeros(len(X)), X[:, 0]])
    circuit = build_unary_encoding(X)
    subnormalization = circuit.metadata["subnormalization"]
    block = simulate_block(circuit) * subnormalization
    np.testing.assert_allclose(block.T @ block, X.T @ X, atol=1e-9)
    assert 1 < subnormalization / np.linalg.norm(X, 2) < 1.01


def test_build_unary_encoding_uses_only_neighbouring_qubits():
    circuit = build_unary_encoding(np.random.default_rng(0).normal(size=(30, 10)))
    pairs = [[circuit.find_bit(qubit).index for qubit in item.qubits] for item in circuit.data]
    assert all(upper == lower + 1 for lower, upper in pairs)
    assert (circuit.num_qubits, circuit.depth()) == (20, 10)
    assert count_gates(circuit).two_qubit_gates == 110


@pytest.mark.parametrize(
    ("X", "error", "message"),
    [
        ([[1j, 0]], ValueError, "complex"),
        ([[0, 0]], ValueError, "all zeros"),
        ([[np.nan]], ValueError, "NaN"),
        ([1, 2], ValueError, "dimension"),
        (np.ones((1, 129)), TooLargeError, "at most 128 features, not 129"),
    ],
)
def test_build_unary_encoding_rejects_invalid_matrices(X, error, message):
    with pytest.raises(error, match=message):
        build_unary_encoding(X)
