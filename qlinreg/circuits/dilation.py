"""A block encoding of a small dense matrix, with one ancilla."""

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.circuit_encoding import BlockEncoding
from qlinreg.circuits.state_preparation import count_index_qubits

# The subnormalisation exceeds the spectral norm by this factor, so that a Cholesky factor exists.
_NORM_MARGIN = 1 + 1e-9


def build_dilation(matrix: np.ndarray, spectral_norm: float) -> BlockEncoding:
    """Complete ``matrix`` to one dense unitary, without using its singular vectors.

    Args:
        matrix: A real or complex matrix, which is padded with zeros to a square power of two.
        spectral_norm: Its largest singular value, which is about the subnormalisation.
    """
    system_size = count_index_qubits(max(matrix.shape))
    size = 2**system_size
    subnormalization = _NORM_MARGIN * spectral_norm
    block = np.pad(matrix / subnormalization, [(0, size - length) for length in matrix.shape])
    remainder = np.linalg.cholesky(np.eye(size) - block.conj().T @ block, upper=True)
    isometry = np.vstack([block, remainder])
    complement = np.linalg.qr(isometry, mode="complete").Q[:, size:]
    circuit = QuantumCircuit(system_size + 1)
    circuit.unitary(np.hstack([isometry, complement]), circuit.qubits)
    return BlockEncoding(circuit, num_system_qubits=system_size, subnormalization=subnormalization)
