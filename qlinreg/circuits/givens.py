"""Givens rotations on a line of qubits, which move one excitation and conserve the Hamming weight.

A unary (one-hot) state has one amplitude for each qubit: that of the bit string in which only this
qubit is 1. A Givens rotation by ``angle`` applies ``[[cos, -sin], [sin, cos]]`` to the amplitudes
of two neighbouring qubits, and ``RZ(phase)`` multiplies one qubit's by ``exp(i * phase)``.
"""

from collections.abc import Iterator, Sequence
from typing import override

import numpy as np
from qiskit.circuit import CircuitInstruction, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import XXPlusYYGate

from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.simulation_cost import SimulationCost
from qlinreg.circuits.state_preparation import PreparationGate


class GivensNetworkGate(StructuredGate):
    """A gate whose definition has only Givens rotations on neighbouring qubits, and RZ gates."""


class GivensChainGate(GivensNetworkGate, PreparationGate):
    """One Givens rotation on each pair of neighbouring qubits, one after another.

    Args:
        angles: The angle on each pair ``(i, i + 1)``, of shape (qubits - 1,).
        descending: Whether the highest pair is rotated first, and not the lowest.
    """

    def __init__(self, angles: np.ndarray, *, descending: bool = False) -> None:
        super().__init__("givens_chain", len(angles) + 1, [])
        self.angles = angles
        self.descending = descending

    def list_rotations(self) -> list[tuple[int, float]]:
        """List the lower qubit and the angle of each rotation, in the order that they apply."""
        rotations = list(enumerate(self.angles.tolist()))
        return rotations[::-1] if self.descending else rotations

    @override
    def get_angles(self) -> np.ndarray:
        return self.angles

    @override
    def build_template(self, angles: Iterator[float | ParameterExpression]) -> QuantumCircuit:
        values = [next(angles) for _ in self.angles]
        circuit = QuantumCircuit(self.num_qubits)
        append_rotations(circuit, [(qubit, values[qubit]) for qubit, _ in self.list_rotations()])
        return circuit

    @override
    def iter_fingerprint(self) -> Iterator[object]:
        yield from ("givens_chain", self.descending, self.angles)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return estimate_rotation_cost(len(self.angles) * repetitions)

    def _define(self) -> None:
        self.definition = self.build_template(iter(self.angles.tolist()))


def compute_chain_angles(amplitudes: np.ndarray) -> np.ndarray:
    """Return the angles of the Givens rotations that prepare a one-hot state on a line of qubits.

    The rotations act on the pairs (0, 1), (1, 2) and so on, starting with only qubit 0 set to 1.

    Args:
        amplitudes: For each qubit, the real amplitude of the bit string in which only it is 1.
            There must be two or more.

    Returns:
        One angle for each pair of neighbours, of shape (qubits - 1,).
    """
    tail_norms = np.sqrt(np.cumsum(amplitudes[:0:-1] ** 2))[::-1]
    tail_norms[-1] = amplitudes[-1]  # The last rotation also sets the last amplitude's sign.
    return np.arctan2(tail_norms, amplitudes[:-1])


def append_rotations(
    circuit: QuantumCircuit, rotations: Sequence[tuple[int, float | ParameterExpression]]
) -> None:
    """Append a Givens rotation on the qubits ``(i, i + 1)`` for each pair ``(i, angle)``."""
    qubits = circuit.qubits
    for index, angle in rotations:
        gate = XXPlusYYGate(2 * angle, np.pi / 2)
        circuit._append(CircuitInstruction(gate, (qubits[index], qubits[index + 1])))


def apply_rotations(amplitudes: np.ndarray, rotations: Sequence[tuple[int, float]]) -> np.ndarray:
    """Return a copy of ``amplitudes``, of shape (qubits, ...), after Givens ``rotations``.

    ``amplitudes[i]`` belongs to the bit string in which only qubit ``i`` is 1. Each rotation is a
    pair ``(i, angle)``, and mixes entries ``i`` and ``i + 1``.
    """
    result = amplitudes.copy()
    for index, angle in rotations:
        cosine = np.cos(angle)
        sine = np.sin(angle)
        result[index : index + 2] = [[cosine, -sine], [sine, cosine]] @ result[index : index + 2]
    return result


def estimate_rotation_cost(rotation_count: int) -> SimulationCost:
    """Estimate a statevector simulator's cost of Givens rotations, each of about 12 basis gates."""
    return SimulationCost(passes=12 * rotation_count)


def is_givens_circuit(circuit: QuantumCircuit) -> bool:
    """Return whether ``circuit`` is one X gate, then Givens networks, then every measurement.

    Each of its error-free shots then has the Hamming weight 1.
    """
    gate_count = len(circuit.data) - circuit.num_qubits
    return (
        gate_count > 1
        and circuit.data[0].name == "x"
        and all(
            isinstance(item.operation, GivensNetworkGate) for item in circuit.data[1:gate_count]
        )
        and all(item.name == "measure" for item in circuit.data[gate_count:])
    )


def unroll_givens_gates(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return ``circuit`` with each Givens network replaced by its XXPlusYY and RZ gates."""
    unrolled = circuit.copy_empty_like()
    for instruction in circuit.data:
        if isinstance(instruction.operation, GivensNetworkGate):
            unrolled.compose(instruction.operation.definition, instruction.qubits, inplace=True)
        else:
            unrolled.append(instruction)
    return unrolled
