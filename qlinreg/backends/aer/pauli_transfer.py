"""Exact outcome probabilities of a noisy circuit, from Pauli transfer matrices (PTMs).

The state is the vector of all Pauli strings' expectation values. These are real, so each step is
one large real matrix product, and a qubit needs memory only between its first and last two-qubit
gates. From about nine qubits this is several times faster than Aer's density-matrix method, and
the tests check that the two agree.
"""

from functools import lru_cache
from typing import NamedTuple, Protocol

import numpy as np
from qiskit.circuit import Delay, Instruction, QuantumCircuit, Qubit
from qiskit.quantum_info import pauli_basis

from qlinreg.backends.aer.noise_models import READOUT

# These act on one qubit's expectation values of I, X, Y and Z.
_ZERO_STATE = np.array([[1.0], [0], [0], [1]])
_IDENTITY = np.eye(4)
_MEASUREMENT = np.array([[0.5, 0, 0, 0.5], [0.5, 0, 0, -0.5]])
_PARTIAL_TRACE = np.array([[1.0, 0, 0, 0]])
_PAULIS = {qubit_count: pauli_basis(qubit_count).to_matrix(array=True) for qubit_count in (1, 2)}


class ErrorSource(Protocol):
    """The errors of a circuit, as in ``ErrorMatrices``. A leading axis stacks several tiles."""

    def compute_delay_matrix(self, delay: Delay, qubit: int) -> np.ndarray: ...

    def get_matrix(self, name: str, qubits: tuple[int, ...]) -> np.ndarray | None: ...


class _FusedCircuit(NamedTuple):
    """A circuit with its gates and errors multiplied into as few PTMs as possible.

    Attributes:
        blocks: For each run of gates on one pair, the qubits ``(high, low)`` and their PTM. A
            qubit's first block includes its initial state, so its input dimension there is 1.
        final_matrices: For each qubit, the PTM of everything after its last block. It has two
            rows if the qubit is measured, and one row if it is traced out.
        measured_qubits: The qubit that is measured into each classical bit.
    """

    blocks: list[tuple[tuple[int, int], np.ndarray]]
    final_matrices: list[np.ndarray]
    measured_qubits: dict[int, int]


def is_supported_circuit(circuit: QuantumCircuit) -> bool:
    """Return whether the Pauli-transfer-matrix simulator can run the transpiled ``circuit``.

    It needs unlabelled instructions on at most two qubits, one measured qubit per classical bit,
    and no instruction on a qubit after its measurement.
    """
    measured: set[Qubit] = set()
    for instruction in circuit.data:
        if instruction.name == "barrier":
            continue
        # Routing may swap a qubit after it is measured, and Aer selects errors by a gate's label.
        if measured & {*instruction.qubits} or instruction.label or len(instruction.qubits) > 2:
            return False
        if instruction.name == "measure":
            measured.update(instruction.qubits)
    return len(measured) == circuit.num_clbits


def compute_noisy_probabilities(circuit: QuantumCircuit, errors: ErrorSource) -> np.ndarray:
    """Compute the probability of each outcome of ``circuit`` under ``errors``.

    Args:
        circuit: One- and two-qubit gates, delays, resets, and a final measurement into each bit.
        errors: The Pauli transfer matrices of the gate and idle errors, and the readout confusion
            matrices.

    Returns:
        The probabilities in Qiskit's bit order, of shape (2**circuit.num_clbits,). If the matrices
        in ``errors`` have a leading axis, with an entry for each set of physical qubits that runs a
        copy of the circuit, the result has that axis too.
    """
    fused = _fuse_gates(circuit, errors)
    matrices = [*fused.final_matrices, *(block for _, block in fused.blocks)]
    stack_shape = np.broadcast_shapes(*{matrix.shape[:-2] for matrix in matrices})
    # A state can take a gigabyte, so simulate the copies of the circuit one at a time, although
    # their gates were multiplied together in one vectorised pass.
    rows = [_evolve_state(_select_tile(fused, index)) for index in np.ndindex(stack_shape)]
    return np.reshape(rows, (*stack_shape, -1))


def compute_kronecker_product(high: np.ndarray, low: np.ndarray) -> np.ndarray:
    """Return the Kronecker product over the last two axes, and broadcast the others."""
    product = high[..., :, None, :, None] * low[..., None, :, None, :]
    return product.reshape(*product.shape[:-4], high.shape[-2] * low.shape[-2], -1)


def _select_tile(fused: _FusedCircuit, index: tuple[int, ...]) -> _FusedCircuit:
    def select_matrix(matrix: np.ndarray) -> np.ndarray:
        return matrix[index] if matrix.ndim > 2 else matrix

    return fused._replace(
        blocks=[(pair, select_matrix(block)) for pair, block in fused.blocks],
        final_matrices=list(map(select_matrix, fused.final_matrices)),
    )


def _evolve_state(fused: _FusedCircuit) -> np.ndarray:
    """Apply the Pauli transfer matrices in ``fused``, and return the outcome probabilities."""
    blocks, final_matrices, measured_qubits = fused
    last_block = {qubit: index for index, (pair, _) in enumerate(blocks) for qubit in pair}
    # The state has one axis per qubit, in this order. An inactive qubit's axis has length 1.
    order = sorted({*last_block, *measured_qubits.values()})
    state = np.ones((1,) * len(order), dtype=np.float32)
    for index, (pair, block) in enumerate(blocks):
        outputs = [
            final_matrices[qubit] if last_block[qubit] == index else _IDENTITY for qubit in pair
        ]
        if index in (last_block[pair[0]], last_block[pair[1]]):
            block = compute_kronecker_product(*outputs) @ block
        matrix = block.astype(np.float32)
        new_order = [*pair, *(qubit for qubit in order if qubit not in pair)]
        state = state.transpose([order.index(qubit) for qubit in new_order])
        product = matrix @ state.reshape(matrix.shape[1], -1)
        state = product.reshape(*map(len, outputs), *state.shape[2:])
        order = new_order
    # A measured qubit with no two-qubit gate is independent of the others.
    for qubit in set(order) - set(last_block):
        other_axes = [axis for axis, other in enumerate(order) if other != qubit]
        state = state * np.expand_dims(final_matrices[qubit].ravel(), other_axes)
    bit_axes = [order.index(measured_qubits[bit]) for bit in sorted(measured_qubits, reverse=True)]
    return np.moveaxis(state, bit_axes, range(len(bit_axes))).ravel().astype(float)


def _fuse_gates(circuit: QuantumCircuit, errors: ErrorSource) -> _FusedCircuit:
    """Multiply the consecutive gates on each qubit pair into one Pauli transfer matrix.

    Each gate is followed by its error from ``errors``. The product for one pair is called a block.
    """
    blocks: list[tuple[tuple[int, int], np.ndarray]] = []
    # For each qubit, the product of its one-qubit instructions since its last block.
    pending = [_ZERO_STATE] * circuit.num_qubits
    readouts = [_PARTIAL_TRACE] * circuit.num_qubits
    last_block: dict[int, int] = {}
    measured_qubits: dict[int, int] = {}
    for instruction in circuit.data:
        if instruction.name == "barrier":
            continue
        qubits = tuple(circuit.find_bit(qubit).index for qubit in instruction.qubits)
        if instruction.name == "delay":
            relaxation = errors.compute_delay_matrix(instruction.operation, qubits[0])
            pending[qubits[0]] = relaxation @ pending[qubits[0]]
            continue
        error = errors.get_matrix(instruction.name, qubits)
        if instruction.name == "measure":
            measured_qubits[circuit.find_bit(instruction.clbits[0]).index] = qubits[0]
            measurement = _MEASUREMENT if error is None else _MEASUREMENT @ error
            confusion = errors.get_matrix(READOUT, qubits)
            readouts[qubits[0]] = measurement if confusion is None else confusion @ measurement
            continue
        gate = compute_transfer_matrix(instruction.operation)
        if error is not None:
            gate = error @ gate
        if len(qubits) == 1:
            pending[qubits[0]] = gate @ pending[qubits[0]]
            continue
        low, high = qubits
        block = gate @ compute_kronecker_product(pending[high], pending[low])
        pending[high] = _IDENTITY
        pending[low] = _IDENTITY
        index = last_block.get(low)
        if index is None or index != last_block.get(high):
            last_block.update(dict.fromkeys(qubits, len(blocks)))
            blocks.append(((high, low), block))
            continue
        pair, previous_block = blocks[index]
        if pair != (high, low):  # Swap the gate's qubits to match the block's order.
            factors = block.reshape(-1, 4, 4, 4, 4)
            block = factors.transpose(0, 2, 1, 4, 3).reshape(block.shape)
        blocks[index] = (pair, block @ previous_block)
    final_matrices = [readout @ gates for readout, gates in zip(readouts, pending, strict=True)]
    return _FusedCircuit(blocks, final_matrices, measured_qubits)


def compute_transfer_matrix(operation: Instruction) -> np.ndarray:
    """Return the Pauli transfer matrix of a reset or a unitary gate."""
    if operation.name == "reset":
        return _ZERO_STATE @ _PARTIAL_TRACE
    return _compute_unitary_transfer(operation.num_qubits, np.asarray(operation, complex).tobytes())


@lru_cache(maxsize=4096)
def _compute_unitary_transfer(qubit_count: int, matrix_bytes: bytes) -> np.ndarray:
    """Return the Pauli transfer matrix of a unitary, passed as bytes so that it is hashable."""
    paulis = _PAULIS[qubit_count]
    unitary = np.frombuffer(matrix_bytes, complex).reshape(2**qubit_count, -1)
    return np.einsum("iab,jba->ij", paulis, unitary @ paulis @ unitary.conj().T).real / len(unitary)
