"""Random block encodings with known matrices."""

import numpy as np
from qiskit import QuantumCircuit
from scipy.linalg import block_diag
from scipy.stats import ortho_group, unitary_group

from qlinreg.circuits import BlockEncoding


def draw_array(rng, shape, is_complex):
    values = rng.normal(size=shape)
    return values + 1j * rng.normal(size=shape) if is_complex else values


def draw_state(rng, size, is_complex):
    values = draw_array(rng, size, is_complex)
    return values / np.linalg.norm(values)


def draw_matrix(rng, row_count, column_count, rank, is_complex):
    """Draw a matrix whose ``rank`` nonzero singular values are between 1 and 3."""
    left = np.linalg.qr(draw_array(rng, (row_count, rank), is_complex)).Q
    right = np.linalg.qr(draw_array(rng, (column_count, rank), is_complex)).Q
    return left * rng.uniform(1, 3, rank) @ right.conj().T


def create_encoding(rng, singular_values, subnormalization, is_complex=True, ancilla_count=1):
    """Return a ``BlockEncoding`` with random singular vectors, and its matrix.

    The unitary is not Hermitian, and its other blocks are random. Any further ancillas start with
    a rotation each, so that every one of them must be postselected.
    """
    size = len(singular_values)
    system_size = size.bit_length() - 1
    leak_angle = 0.4
    cosines = np.array(singular_values) / subnormalization
    cosines = cosines / np.cos(leak_angle / 2) ** (ancilla_count - 1)
    rotation = np.kron([[1, 0], [0, -1]], np.diag(cosines))
    rotation += np.kron([[0, 1], [1, 0]], np.diag(np.sqrt(1 - cosines**2)))
    factors = (unitary_group if is_complex else ortho_group).rvs(size, 4, random_state=rng)
    unitary = block_diag(*factors[:2]) @ rotation @ block_diag(*factors[2:])
    circuit = QuantumCircuit(system_size + ancilla_count, global_phase=0.7 * is_complex)
    circuit.unitary(unitary, range(system_size + 1))
    for qubit in range(system_size + 1, circuit.num_qubits):
        circuit.ry(leak_angle, qubit)
    matrix = np.exp(0.7j * is_complex) * factors[0] * singular_values @ factors[2]
    encoding = BlockEncoding(
        circuit, num_system_qubits=system_size, subnormalization=subnormalization
    )
    return encoding, matrix
