import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Operator

from qlinreg.circuits import eigenvalue_inversion, exact_evolution, inverted_state
from tests.problems import seeds


@given(seeds, st.integers(1, 3), st.booleans())
def test_eigenvalue_inversion_sets_flag_amplitude_from_table(seed, clock_qubits, branched):
    table = np.random.default_rng(seed).normal(size=2**clock_qubits)
    matrix = Operator(eigenvalue_inversion(table, branched=branched)).data
    expected = [*table / np.abs(table).max(), *np.ones(len(table) * branched)]
    np.testing.assert_allclose(np.diag(matrix[1::2, 0::2]), expected, atol=1e-12)


def test_builders_reject_table_of_wrong_length():
    with pytest.raises(ValueError, match="2, 4, 8"):
        eigenvalue_inversion([1, 2, 3])
    with pytest.raises(ValueError, match="needs 8 values"):
        inverted_state(np.eye(2), exact_evolution(np.eye(2), 1.0, 2), 2, [1, 2])
