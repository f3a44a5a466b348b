"""QSVT of the unary block encoding, inside a Hadamard test whose reference is one more qubit.

Qubit 0 is that reference, and the mesh is on the qubits above it.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.counting import CountCache, GateCount, count_circuit
from qlinreg.circuits.givens import (
    GivensChainGate,
    GivensNetworkGate,
    append_rotations,
    compute_chain_angles,
    estimate_rotation_cost,
)
from qlinreg.circuits.simulation_cost import SimulationCost
from qlinreg.circuits.unary_encoding import GivensMesh

type Rotations = Sequence[tuple[int, float]]


class UnaryQSVTGate(GivensNetworkGate):
    """Alternates a mesh and its inverse, with phases on their output and input subspaces.

    Relative to the reference qubit, the real part of the map from the mesh's inputs to its outputs
    is then a polynomial of the singular values of the mesh's block.

    Args:
        mesh: The block encoding.
        degree: The odd number of applications of the mesh or its inverse.
        get_phases: Returns the ``degree + 1`` phase factors ``phi`` of the sequence that alternates
            ``exp(i phi Z)`` with reflections. It is not called to count the gates.
    """

    def __init__(self, mesh: GivensMesh, degree: int, get_phases: Callable[[], np.ndarray]) -> None:
        super().__init__("unary_qsvt", mesh.num_qubits + 1, [])
        self.mesh = mesh
        self.degree = degree
        self.get_phases = get_phases

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        return _count_sequence(self.mesh, self.degree)

    @override
    def iter_fingerprint(self) -> Iterator[object]:
        yield from ("unary_qsvt", self.mesh.block, self.get_phases())

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return estimate_rotation_cost(len(self.mesh.rotations) * self.degree * repetitions)

    def _define(self) -> None:
        phases = self.get_phases()
        first, middle, last = _split_rotations(self.mesh)
        circuit = QuantumCircuit(self.num_qubits)
        circuit.rz(compute_reference_phase(phases), 0)
        append_rotations(circuit, [*first, *middle])
        for output_phase, input_phase in 2 * phases[1:-1].reshape(-1, 2):
            _append_period(circuit, self.mesh, output_phase, input_phase)
        append_rotations(circuit, last)
        self.definition = circuit


def compose_unary_qsvt(
    gate: UnaryQSVTGate, reference: float, target: np.ndarray, readout: GivensChainGate
) -> QuantumCircuit:
    """Build the measured circuit: prepare the reference and the target, apply ``gate``, read out.

    Args:
        gate: The QSVT sequence.
        reference: The reference qubit's amplitude.
        target: The amplitudes of the mesh's inputs, of shape (rows,). With ``reference`` they have
            unit norm.
        readout: Interferes the reference with the mesh's outputs, on the lowest qubits.
    """
    amplitudes = np.zeros(2 * len(target))
    amplitudes[0] = reference
    amplitudes[1::2] = target
    circuit = QuantumCircuit(gate.num_qubits, gate.num_qubits)
    circuit.x(0)
    for network in (GivensChainGate(compute_chain_angles(amplitudes)), gate, readout):
        circuit.append(network, range(network.num_qubits), copy=False)
    circuit.measure(circuit.qubits, circuit.clbits)
    return circuit


def build_row_readout(row: np.ndarray) -> GivensChainGate:
    """Build the chain that interferes the reference with the outputs' overlap with a unit ``row``.

    It leaves their sum on qubit 0 and their difference on qubit 1, each divided by ``sqrt(2)``.
    """
    # The inverse of the chain that prepares (reference + row) / sqrt(2) from qubit 0.
    return GivensChainGate(-compute_chain_angles(np.append(1.0, row)), descending=True)


def build_weights_readout(feature_count: int) -> GivensChainGate:
    """Build the chain that spreads the reference equally over itself and all output qubits."""
    return GivensChainGate(compute_chain_angles(np.ones(feature_count + 1)))


def compute_reference_phase(phases: np.ndarray) -> float:
    """Return the RZ angle on the Hadamard test's reference qubit, given the QSVT phase factors.

    It replaces the first and last factors, and the global phases that the RZ gates leave out.
    """
    return float(phases[1:-1].sum() - phases[0] - phases[-1])


def compute_unary_amplitudes(
    phases: np.ndarray, singular_values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Apply the QSVT sequence with ``phases`` in the invariant plane of each singular value.

    Returns:
        The complex amplitudes with which a right singular vector ends inside and outside the block
        encoding's output subspace, each shaped as ``singular_values``. Their phases are relative
        to the other branch of the Hadamard test, which the sequence does not transform.
    """
    cosines = np.sqrt(1 - singular_values**2)
    inside = singular_values.astype(complex)
    outside = cosines.astype(complex)
    for factor in np.exp(2j * phases[1:-1]):
        rotated = factor * inside
        inside = singular_values * rotated + cosines * outside
        outside = cosines * rotated - singular_values * outside
    overall_phase = np.exp(-1j * compute_reference_phase(phases))
    return overall_phase * inside, overall_phase * outside


def _split_rotations(mesh: GivensMesh) -> tuple[Rotations, Rotations, Rotations]:
    """Return the mesh's first layer, its middle and its last rotation, on the qubits from 1.

    The first and last parts are next to their own inverses in QSVT, and merge with them.
    """
    rotations = [(qubit + 1, angle) for qubit, angle in mesh.rotations]
    rest = rotations[mesh.row_count :]
    return rotations[: mesh.row_count], rest[:-1], rest[-1:]


def _append_period(
    circuit: QuantumCircuit, mesh: GivensMesh, output_phase: float, input_phase: float
) -> None:
    """Append two more degrees: the output phase, the inverse mesh, the input phase and the mesh.

    Before and after them, the mesh's last rotation is still to be applied.
    """
    first, middle, last = _split_rotations(mesh)
    _append_conjugated_phase(circuit, last, mesh.output_qubits, output_phase)
    append_rotations(circuit, [(qubit, -angle) for qubit, angle in reversed(middle)])
    inverse_first = [(qubit, -angle) for qubit, angle in first]
    _append_conjugated_phase(circuit, inverse_first, mesh.input_qubits, input_phase)
    append_rotations(circuit, middle)


def _append_conjugated_phase(
    circuit: QuantumCircuit, rotations: Rotations, mesh_qubits: range, phase: float
) -> None:
    """Append ``rotations``, a ``phase`` on ``mesh_qubits``, and the inverse rotations.

    The rotations are on disjoint pairs, of which only the lower qubit gets the phase. Each merges
    with its inverse into one rotation between RZ gates, by Euler's angles.
    """
    angles = dict(rotations)
    for qubit in (index + 1 for index in mesh_qubits):
        if qubit not in angles:
            circuit.rz(phase, qubit)
            continue
        diagonal = np.cos(phase / 2) + 1j * np.sin(phase / 2) * np.cos(2 * angles[qubit])
        off_diagonal = np.sin(phase / 2) * np.sin(2 * angles[qubit])
        circuit.rz(np.angle(diagonal) - np.pi / 2, qubit)
        append_rotations(circuit, [(qubit, np.arctan2(off_diagonal, abs(diagonal)))])
        circuit.rz((phase + np.pi) / 2, qubit)
        circuit.rz(phase / 2 - np.angle(diagonal), qubit + 1)


@lru_cache(maxsize=64)  # Planning counts the same few dozen degrees many times.
def _count_sequence(mesh: GivensMesh, degree: int) -> GateCount:
    head, period, tail = _count_sections(mesh)
    qubits = list(range(mesh.num_qubits + 1))
    return head.append_block(period.repeat_block(degree // 2), qubits).append_block(tail, qubits)


@lru_cache(maxsize=4)
def _count_sections(mesh: GivensMesh) -> tuple[GateCount, ...]:
    """Count the gates before the first period of two degrees, in one period, and after the last."""
    first, middle, last = _split_rotations(mesh)
    head, period, tail = (QuantumCircuit(mesh.num_qubits + 1) for _ in range(3))
    append_rotations(head, [*first, *middle])
    _append_period(period, mesh, 0.0, 0.0)
    append_rotations(tail, last)
    return tuple(count_circuit(section, {}) for section in (head, period, tail))
