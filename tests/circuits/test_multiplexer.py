import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Operator
from scipy.linalg import block_diag, expm

from qlinreg.circuits.multiplexer import MultiplexedRotationGate
from tests.problems import seeds


@given(seeds, st.integers(0, 3), st.sampled_from("yz"), st.booleans())
def test_multiplexed_rotation_and_inverse_match_block_diagonal_matrix(seed, controls, axis, closed):
    angles = np.random.default_rng(seed).uniform(-7, 7, 2**controls)
    pauli = Operator.from_label(axis.upper()).data
    blocks = [expm(-0.5j * angle * pauli) for angle in angles]
    if not closed and controls:
        blocks[len(blocks) // 2 :] = [block[::-1] for block in blocks[len(blocks) // 2 :]]
    gate = MultiplexedRotationGate(angles, axis, closed=closed)
    assert Operator(gate) == Operator(block_diag(*blocks))
    assert Operator(gate.inverse()) == Operator(gate).adjoint()
