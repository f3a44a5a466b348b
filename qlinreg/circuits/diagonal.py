"""Diagonal unitaries, which multiply each basis state by a phase."""

from typing import override

import numpy as np
from qiskit.circuit import Gate, ParameterExpression, QuantumCircuit
from qiskit.circuit.library import DiagonalGate

from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.multiplexer import MultiplexedRotationGate, append_scaled_multiplexer
from qlinreg.circuits.simulation_cost import SimulationCost, estimate_diagonal_cost


def build_phase_table(
    phases: np.ndarray, factor: float | ParameterExpression = 1.0
) -> QuantumCircuit:
    """Build a circuit that multiplies ``|k>`` by ``exp(i factor phases[k])``.

    ``phases`` has shape (2**n,), and the circuit has ``n`` qubits and ``2**n - 2`` CX gates.
    """
    circuit = QuantumCircuit(len(phases).bit_length() - 1)
    for qubit in range(circuit.num_qubits):
        zero = phases[0::2]
        one = phases[1::2]
        multiplexer = MultiplexedRotationGate(one - zero, "z")
        append_scaled_multiplexer(circuit, multiplexer, factor, circuit.qubits[qubit:])
        phases = (zero + one) / 2
    circuit.global_phase = factor * float(phases[0])
    return circuit


class PhaseTableGate(StructuredGate):
    """A gate that multiplies ``|k>`` by ``exp(i phases[k])``.

    It has the decomposition of Qiskit's ``DiagonalGate``. Unlike that gate, it supports both
    ``inverse(annotated=True)`` and export.
    """

    def __init__(self, phases: np.ndarray) -> None:
        super().__init__("phases", len(phases).bit_length() - 1, [])
        self.phases = phases

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return estimate_diagonal_cost(self.num_qubits, repetitions)

    def _define(self) -> None:
        diagonal = DiagonalGate(np.exp(1j * self.phases).tolist())
        self.definition = _convert_instructions_to_gates(diagonal.definition)


class ZeroPhaseGate(StructuredGate):
    """A gate that multiplies ``|0...0>`` by ``exp(i angle)``."""

    def __init__(self, num_qubits: int, angle: float) -> None:
        super().__init__("zero_phase", num_qubits, [])
        self.angle = angle

    @property
    def phases(self) -> np.ndarray:
        """The phase of each basis state, of shape (2**num_qubits,)."""
        return self.angle * np.eye(1, 2**self.num_qubits)[0]

    def inverse(self, annotated: bool = False) -> ZeroPhaseGate:
        return ZeroPhaseGate(self.num_qubits, -self.angle)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return estimate_diagonal_cost(self.num_qubits, repetitions)

    def _define(self) -> None:
        self.definition = build_phase_table(self.phases)


def build_zero_reflection(num_qubits: int) -> QuantumCircuit:
    """Build the reflection ``I - 2|0...0><0...0|``."""
    circuit = QuantumCircuit(num_qubits)
    if num_qubits == 2:  # one CZ, where a general two-qubit diagonal takes two CX gates
        circuit.x([0, 1])
        circuit.cz(0, 1)
        circuit.x([0, 1])
    else:
        circuit.append(ZeroPhaseGate(num_qubits, np.pi), circuit.qubits)
    return circuit


def _convert_instructions_to_gates(circuit: QuantumCircuit) -> QuantumCircuit:
    """Copy a unitary circuit, replacing each nested ``Instruction`` by an equivalent ``Gate``."""
    converted = circuit.copy_empty_like()
    for instruction in circuit.data:
        if not instruction.is_standard_gate():
            gate = Gate("phases", len(instruction.qubits), [])
            gate.definition = _convert_instructions_to_gates(instruction.operation.definition)
            instruction = instruction.replace(operation=gate)
        converted.append(instruction)
    return converted
