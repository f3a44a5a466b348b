import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, random_statevector
from qiskit_aer import AerSimulator
from scipy.linalg import expm

from qlinreg.circuits import density_matrix, lmr_evolution, lower, partial_swap
from qlinreg.circuits.lmr import distribute_copies
from tests.circuits.helpers import compute_controlled_powers


@given(st.integers(1, 2), st.floats(-3, 3), st.booleans())
def test_partial_swap_equals_exponential_of_register_swap(size, angle, controlled):
    swap = np.eye(4**size).reshape([2**size] * 4).swapaxes(0, 1).reshape(4**size, -1)
    expected = compute_controlled_powers(expm(1j * angle * swap), int(controlled))
    matrix = Operator(partial_swap(size, angle, controlled=controlled)).data
    np.testing.assert_allclose(matrix[: len(expected), : len(expected)], expected, atol=1e-12)


@pytest.mark.parametrize("controls", [0, 1])
@pytest.mark.parametrize("qubits", [1, 2, 3])
def test_lmr_evolution_error_is_inversely_proportional_to_copies(qubits, controls):
    X = np.random.default_rng(qubits).normal(size=(2, 2**qubits))
    initial_state = random_statevector(2 ** (qubits + controls), seed=1)
    expected_state = (
        compute_controlled_powers(expm(1j * density_matrix(X)), controls) @ initial_state.data
    )

    def compute_error(copies):
        evolution = lmr_evolution(X, 1.0, controls, copies=copies)
        circuit = QuantumCircuit(evolution.num_qubits)
        circuit.prepare_state(initial_state, range(initial_state.num_qubits))
        circuit = lower(circuit.compose(evolution))
        assert set(circuit.count_ops()) <= {"u", "cx", "reset"}
        assert circuit.count_ops()["reset"] == copies * (qubits + 1)
        circuit.save_density_matrix(range(initial_state.num_qubits))
        state = AerSimulator(method="density_matrix").run(circuit).result().data()
        return np.linalg.norm(
            state["density_matrix"].data - np.outer(expected_state, expected_state.conj())
        )

    coarse = compute_error(8)
    fine = compute_error(32)
    assert fine < 0.05
    assert coarse / fine == pytest.approx(4, rel=0.1)


@given(st.integers(1, 40), st.integers(0, 10**15))
def test_distribute_copies_assigns_all_copies(controls, extra_copies):
    step_counts = distribute_copies(controls + extra_copies, controls)
    assert sum(step_counts) == controls + extra_copies
    assert min(step_counts) >= 1


def test_lmr_evolution_rejects_fewer_copies_than_controls():
    with pytest.raises(ValueError, match=r"copies must be .* at least 3"):
        lmr_evolution(np.eye(2), 1.0, 3, copies=2)
