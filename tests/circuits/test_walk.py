import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Operator

from qlinreg.circuits import density_matrix, walk_evolution
from tests.circuits.helpers import compute_controlled_powers
from tests.problems import matrices


@given(matrices(), st.integers(0, 2))
def test_walk_evolution_encodes_chebyshev_polynomials_of_rho(X, controls):
    rho = density_matrix(X)
    step = Operator(walk_evolution(X)).data
    size = len(rho)
    np.testing.assert_allclose(step[:size, :size], rho, atol=1e-12)
    np.testing.assert_allclose(
        (step @ step)[:size, :size], 2 * rho @ rho - np.eye(size), atol=1e-12
    )
    controls = min(controls, 1) if size > 2 else controls
    matrix = Operator(walk_evolution(X, controls)).data
    np.testing.assert_allclose(matrix, compute_controlled_powers(step, controls), atol=1e-11)
