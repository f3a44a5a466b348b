"""The noisy channels of a transpiled Givens circuit, in the basis of the excitation numbers.

Between its rotations, a transpiled circuit holds each qubit's excitation number along some axis of
the Bloch sphere. Tracking those axes through the ideal gates gives the basis in which each
rotation, with its errors, nearly conserves the Hamming weight.
"""

from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction, Delay, QuantumCircuit
from qiskit.quantum_info import pauli_basis

from qlinreg.backends.aer.noise_models import READOUT
from qlinreg.backends.aer.pauli_transfer import (
    ErrorSource,
    compute_kronecker_product,
    compute_transfer_matrix,
)

_AXIS_TOLERANCE = 1e-6
# The Pauli strings with X, Y or Z on the first operand alone, and then on the second.
_ONE_BODY_PAULIS = [1, 2, 3, 4, 8, 12]
_X_GATE = np.diag([1.0, 1, -1, -1])
_PAULIS = pauli_basis(2).to_matrix(array=True).reshape(16, 16)
# The expectation values of I, X, Y and Z (rows) in the states |0> and |1> (columns).
_BASIS_STATES = np.array([[1.0, 1], [0, 0], [0, 0], [1, -1]])


class GivensChannels(NamedTuple):
    """A circuit's channels. Each qubit has the index of the classical bit that it is measured into.

    Attributes:
        excited_qubit: The qubit that starts in ``|1>``.
        pairs: The qubits ``(low, high)`` of each rotation.
        superoperators: The channel of each rotation, including the gates and delays before it, of
            shape (rotations, 16, 16). It acts on the pair's density matrix in row-major order.
        readouts: Each qubit's ``P(reported bit = row | excitation number = column)`` after its
            last rotation, of shape (qubits, 2, 2).
    """

    excited_qubit: int
    pairs: list[tuple[int, int]]
    superoperators: np.ndarray
    readouts: np.ndarray


def extract_channels(circuit: QuantumCircuit, errors: ErrorSource) -> list[GivensChannels]:
    """Multiply an ISA circuit's gates and their ``errors`` into one channel per Givens rotation.

    Returns:
        The channels of each tile: a set of physical qubits that runs its own copy of the circuit.
        The matrices in ``errors`` have a leading axis over the tiles, if there are several.

    Raises:
        ValueError: If the circuit is not one X gate, then rotations of two two-qubit gates each
            that conserve the Hamming weight, and then a measurement of every qubit.
    """
    reader = _CircuitReader(circuit, errors)
    rotations = reader.multiply_rotations()
    axes = np.tile([0.0, 0.0, 1.0], (circuit.num_qubits, 1))
    input_axes, output_axes = _track_axes(reader.pairs, rotations[0], axes)
    final_gates = np.swapaxes(reader.pending, 0, 1)
    measured_axes = np.einsum("qij,qj->qi", final_gates[0, :, 1:, 1:], axes)
    if not (
        np.allclose(np.linalg.norm(output_axes, axis=-1), 1, atol=_AXIS_TOLERANCE)
        and np.allclose(measured_axes, [0, 0, 1], atol=_AXIS_TOLERANCE)
    ):
        raise ValueError("The gates of circuit do not conserve the Hamming weight.")
    transfers = (
        _create_pair_frames(output_axes).mT @ rotations[1:] @ _create_pair_frames(input_axes)
    )
    readouts = reader.measurements @ final_gates[1:] @ _create_frames(axes) @ _BASIS_STATES
    bits = reader.bits
    return [
        GivensChannels(
            bits[reader.excited_qubits[0]],
            [(bits[low], bits[high]) for low, high in reader.pairs],
            _PAULIS.T @ tile_transfers @ _PAULIS.conj() / 4,
            tile_readouts[sorted(bits, key=bits.__getitem__)],
        )
        for tile_transfers, tile_readouts in zip(transfers, readouts, strict=True)
    ]


class _CircuitReader:
    """Collects a circuit's Pauli transfer matrices, each stacked as the ideal one and each tile's.

    Attributes:
        excited_qubits: The qubits that have an X gate and then a barrier of their own.
        pairs: The qubits of each rotation.
        pending: Each qubit's product of one-qubit instructions since its last two-qubit gate.
        measurements: For each tile and qubit, the map from Pauli expectation values to bits.
        bits: The classical bit of each qubit.
    """

    def __init__(self, circuit: QuantumCircuit, errors: ErrorSource) -> None:
        self.excited_qubits: list[int] = []
        self.pairs: list[tuple[int, int]] = []
        tile_count = errors.compute_delay_matrix(Delay(0), 0).size // 16
        self._identities = np.tile(np.eye(4), (1 + tile_count, 1, 1))
        self.pending = [self._identities] * circuit.num_qubits
        self.measurements = np.zeros((tile_count, circuit.num_qubits, 2, 4))
        self.bits: dict[int, int] = {}
        self._errors = errors
        self._matrices: dict[Hashable, np.ndarray] = {}
        # A step holds the Pauli transfer matrices of a two-qubit gate, and of the one-qubit
        # instructions on each of its two qubits since that qubit's previous two-qubit gate.
        self._steps: list[tuple[np.ndarray, np.ndarray, np.ndarray]] = []
        self._first_steps: dict[tuple[int, int], tuple[np.ndarray, np.ndarray, np.ndarray]] = {}
        self._read_circuit(circuit)
        if self._first_steps or len(self.excited_qubits) != 1 or len(self.bits) < len(self.pending):
            raise ValueError(
                "circuit must have one initial X gate, two two-qubit gates per rotation, and a "
                "measurement of every qubit."
            )

    def multiply_rotations(self) -> np.ndarray:
        """Multiply the gates of each Givens rotation into one Pauli transfer matrix.

        The result has shape (1 + tiles, rotations, 16, 16). Index 0 is noiseless, and each later
        index has the errors of one tile: a set of physical qubits that runs its own copy of the
        circuit.
        """
        gates, lows, highs = map(np.array, zip(*self._steps, strict=True))
        steps = gates @ compute_kronecker_product(highs, lows)
        return np.swapaxes(steps[1::2] @ steps[::2], 0, 1)

    def _read_circuit(self, circuit: QuantumCircuit) -> None:
        indices = {qubit: index for index, qubit in enumerate(circuit.qubits)}
        for instruction in circuit.data:
            name = instruction.name
            if name == "barrier" and len(instruction.qubits) > 1:
                continue
            qubits = tuple(map(indices.__getitem__, instruction.qubits))
            qubit = qubits[0]
            if name == "barrier":
                # A one-qubit barrier follows the X gate that prepares |1>. Treat |1> as the initial
                # state by prepending another X, so that the noiseless product is the identity.
                self.excited_qubits.append(qubit)
                self.pending[qubit] = self.pending[qubit] @ _X_GATE
            elif name == "measure":
                self._read_measurement(qubit, circuit.find_bit(instruction.clbits[0]).index)
            elif len(qubits) == 2:
                self._read_two_qubit_gate(self._get_matrices(instruction, qubits), *qubits)
            else:
                self.pending[qubit] = self._get_matrices(instruction, qubits) @ self.pending[qubit]

    def _read_two_qubit_gate(self, matrices: np.ndarray, low: int, high: int) -> None:
        step = (matrices, self.pending[low], self.pending[high])
        self.pending[low] = self.pending[high] = self._identities
        if (low, high) in self._first_steps:
            self._steps += [self._first_steps.pop((low, high)), step]
            self.pairs.append((low, high))
        else:
            self._first_steps[low, high] = step

    def _read_measurement(self, qubit: int, bit: int) -> None:
        self.bits[qubit] = bit
        confusion = self._errors.get_matrix(READOUT, (qubit,))
        self.measurements[:, qubit] = (
            (np.eye(2) if confusion is None else confusion) @ _BASIS_STATES.T / 2
        )

    def _get_matrices(self, instruction: CircuitInstruction, qubits: tuple[int, ...]) -> np.ndarray:
        key = (instruction.name, qubits, *instruction.params)
        if key not in self._matrices:
            error: np.ndarray | None
            if instruction.name == "delay":
                ideal = np.eye(4)
                error = self._errors.compute_delay_matrix(instruction.operation, qubits[0])
            else:
                ideal = compute_transfer_matrix(instruction.operation)
                error = self._errors.get_matrix(instruction.name, qubits)
            matrices = np.tile(ideal, (len(self._identities), 1, 1))
            if error is not None:
                matrices[1:] = error @ ideal
            self._matrices[key] = matrices
        return self._matrices[key]


def _track_axes(
    pairs: list[tuple[int, int]], ideal: np.ndarray, axes: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Track the Bloch-sphere axis along which each qubit stores its 0 or 1, through a circuit.

    ``axes``, of shape (qubits, 3), is updated in place. ``ideal`` holds the noiseless Pauli
    transfer matrix of the Givens rotation on each of ``pairs``. Such a rotation conserves the
    number of 1s, so it maps the sum of the Pauli operators along its two qubits' axes to another
    such sum.

    Returns:
        The axes before and after each rotation, each of shape (rotations, 2, 3).
    """
    one_body_maps = ideal[:, _ONE_BODY_PAULIS][:, :, _ONE_BODY_PAULIS]
    inputs = np.empty((len(pairs), 2, 3))
    outputs = np.empty_like(inputs)
    for index, (low, high) in enumerate(pairs):
        inputs[index] = axes[low], axes[high]
        outputs[index] = (one_body_maps[index] @ inputs[index].ravel()).reshape(2, 3)
        axes[low], axes[high] = outputs[index]
    return inputs, outputs


def _create_frames(axes: np.ndarray) -> np.ndarray:
    """Return the Pauli transfer matrices of rotations that take the Z axis to each of ``axes``."""
    first = np.cross(axes, np.eye(3)[abs(axes).argmin(axis=-1)])
    first /= np.linalg.norm(first, axis=-1, keepdims=True)
    frames = np.zeros((*axes.shape[:-1], 4, 4))
    frames[..., 0, 0] = 1
    frames[..., 1:, 1:] = np.stack([first, np.cross(axes, first), axes], axis=-1)
    return frames


def _create_pair_frames(axes: np.ndarray) -> np.ndarray:
    frames = _create_frames(axes)
    return compute_kronecker_product(frames[:, 1], frames[:, 0])
