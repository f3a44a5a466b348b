"""A Givens circuit as layers of simultaneous rotations."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from qiskit.circuit import ParameterExpression, QuantumCircuit

from qlinreg.circuits.givens import unroll_givens_gates

type Angle = float | ParameterExpression

_ANGLE_TOLERANCE = 1e-12


class Rotation(NamedTuple):
    """An RZ gate on each of two neighbouring qubits, followed by a Givens rotation on them.

    Attributes:
        qubits: The indices ``(i, i + 1)``.
        phases: The angle of the RZ gate on each qubit, which is exactly 0 if there is none.
        angle: The angle of the Givens rotation, which is half that of its ``XXPlusYYGate``.
    """

    qubits: tuple[int, int]
    phases: tuple[float, float]
    angle: Angle


@dataclass(frozen=True, eq=False)
class GivensLayers:
    """The rotations of a Givens circuit, each in the latest layer that is possible.

    Z gates are commuted to the end of the circuit, where no phase affects the outcomes.

    Attributes:
        circuit: The circuit, which gives the classical registers.
        excited_qubit: The qubit that starts in ``|1>``.
        layers: The rotations of each layer, which act on disjoint qubits.
        measured_qubits: The qubit that is measured into each classical bit.
    """

    circuit: QuantumCircuit
    excited_qubit: int
    layers: list[list[Rotation]]
    measured_qubits: dict[int, int]

    @classmethod
    def from_circuit(cls, circuit: QuantumCircuit) -> Self:
        """Group the Givens rotations of ``circuit`` into layers that act on disjoint qubits.

        ``circuit`` must be one X gate, then Givens rotations and RZ gates, then measurements. The
        angles of its rotations may be unbound parameters.
        """
        indices = {qubit: index for index, qubit in enumerate(circuit.qubits)}
        excitation, *instructions = unroll_givens_gates(circuit).data
        phases = [0.0] * circuit.num_qubits
        rotations = []
        measured_qubits = {}
        for instruction in instructions:
            qubit = indices[instruction.qubits[0]]
            if instruction.name == "rz":
                phases[qubit] += instruction.params[0]
            elif instruction.name == "measure":
                measured_qubits[circuit.find_bit(instruction.clbits[0]).index] = qubit
            else:
                rotations.append(_create_rotation(qubit, instruction.params[0] / 2, phases))
        layers = _group_into_layers(rotations, circuit.num_qubits)
        return cls(circuit, indices[excitation.qubits[0]], layers, measured_qubits)

    def list_active_qubits(self) -> list[set[int]]:
        """List, for each layer of simultaneous rotations, the qubits that it acts on."""
        return [{qubit for rotation in layer for qubit in rotation.qubits} for layer in self.layers]


def _create_rotation(qubit: int, angle: Angle, phases: list[float]) -> Rotation:
    """Create a Givens rotation on ``qubit`` and ``qubit + 1``, with the RZ gates before it.

    ``phases`` holds each qubit's accumulated RZ angle, and is updated in place: the nearest
    multiple of pi, which is a Z gate or the identity, stays there, and the rest moves into the
    result.
    """
    remainders = []
    z_count = 0
    for index in (qubit, qubit + 1):
        multiple = round(phases[index] / math.pi)
        remainder = phases[index] - multiple * math.pi
        remainders.append(remainder if abs(remainder) > _ANGLE_TOLERANCE else 0.0)
        phases[index] = multiple * math.pi
        z_count += multiple
    # A Z gate on one qubit commutes with the rotation if the angle is negated.
    signed_angle = -angle if z_count % 2 else angle
    return Rotation((qubit, qubit + 1), (remainders[0], remainders[1]), signed_angle)


def _group_into_layers(rotations: list[Rotation], qubit_count: int) -> list[list[Rotation]]:
    reversed_layers: list[list[Rotation]] = []
    depths = [0] * qubit_count
    for rotation in reversed(rotations):
        low, high = rotation.qubits
        depth = max(depths[low], depths[high])
        if depth == len(reversed_layers):
            reversed_layers.append([])
        reversed_layers[depth].append(rotation)
        depths[low] = depths[high] = depth + 1
    return reversed_layers[::-1]
