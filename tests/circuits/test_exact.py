import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Operator
from scipy.linalg import expm

from qlinreg.circuits import density_matrix, exact_evolution
from tests.circuits.helpers import compute_controlled_powers
from tests.problems import matrices


@given(matrices(columns=(1, 6)), st.floats(-4, 4), st.integers(0, 2))
def test_exact_evolution_equals_matrix_exponential(X, time, controls):
    expected = compute_controlled_powers(expm(1j * time * density_matrix(X)), controls)
    np.testing.assert_allclose(Operator(exact_evolution(X, time, controls)), expected, atol=1e-9)
