import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator
from scipy.linalg import block_diag

from qlinreg.circuits import count_gates, lower
from qlinreg.circuits.sparse_multiplexer import SparseMultiplexerGate
from tests.problems import seeds


@given(seeds, st.integers(0, 5), st.floats(0.1, 1))
def test_sparse_multiplexer_uses_fewer_cz_gates_than_reachable_states(
    seed, controls, reachable_fraction
):
    rng = np.random.default_rng(seed)
    angles = rng.uniform(-6, 6, 2**controls)
    is_reachable = rng.random(2**controls) < reachable_fraction
    is_reachable[-1] = True
    gate = SparseMultiplexerGate.from_angles(angles, is_reachable)
    np.testing.assert_allclose(gate.angles[is_reachable], angles[is_reachable], atol=1e-12)
    assert len(gate.control_indices) < is_reachable.sum()
    blocks = gate.apply_to_state(np.tile(np.eye(2), (2**controls, 1, 1)))
    assert Operator(gate) == Operator(block_diag(*blocks)) == Operator(gate.inverse()).adjoint()
    circuit = QuantumCircuit(controls + 1).compose(gate)
    np.testing.assert_array_equal(count_gates(circuit).paths, count_gates(lower(circuit)).paths)
