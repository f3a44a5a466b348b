"""Long sequences of one step with varying angles, as in QSVT and amplitude amplification."""

from abc import abstractmethod
from collections.abc import Iterator
from functools import cached_property
from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.counting import CountCache, GateCount, count_circuit
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.simulation_cost import SimulationCost, estimate_circuit_cost, sum_costs


class PhaseSequenceGate(StructuredGate):
    """An initial circuit with one angle, and then ``step_count`` steps with two angles each.

    The gates do not depend on the angles. So counts and cost estimates neither compute the angles
    nor unroll the steps.
    """

    def __init__(self, name: str, num_qubits: int, step_count: int) -> None:
        super().__init__(name, num_qubits, [])
        self.step_count = step_count

    @abstractmethod
    def compute_angles(self) -> np.ndarray:
        """Compute the initial angle and then each step's pair, of shape (1 + 2 * step_count,)."""

    @abstractmethod
    def append_initial(self, circuit: QuantumCircuit, angle: float) -> None:
        """Append the gates that precede the steps to ``circuit``, which has this gate's width."""

    @abstractmethod
    def append_step(self, circuit: QuantumCircuit, first: float, second: float) -> None:
        """Append one step with the angles ``first`` and ``second`` to ``circuit``."""

    def inverse(self, annotated: bool = False) -> StructuredGate:
        return InverseSequenceGate(self)

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        initial, step = self.placeholders
        steps = count_circuit(step, cache).repeat_block(self.step_count)
        return count_circuit(initial, cache).append_block(steps, list(range(self.num_qubits)))

    @override
    def iter_fingerprint(self) -> Iterator[object]:
        yield self.compute_angles()
        for circuit in self.placeholders:
            yield from fingerprint_circuit(circuit)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        initial, step = self.placeholders
        steps = estimate_circuit_cost(step, repetitions * self.step_count)
        return sum_costs([estimate_circuit_cost(initial, repetitions), steps])

    @cached_property
    def placeholders(self) -> tuple[QuantumCircuit, QuantumCircuit]:
        """The initial circuit and one step, with arbitrary angles."""
        initial = QuantumCircuit(self.num_qubits)
        self.append_initial(initial, 1.0)
        step = QuantumCircuit(self.num_qubits)
        self.append_step(step, 1.0, 1.0)
        return initial, step

    def _define(self) -> None:
        angles = self.compute_angles()
        circuit = QuantumCircuit(self.num_qubits)
        self.append_initial(circuit, float(angles[0]))
        for first, second in angles[1:].reshape(-1, 2).tolist():
            self.append_step(circuit, first, second)
        self.definition = circuit


class InverseSequenceGate(StructuredGate):
    """The inverse of ``gate``, which is unrolled only if ``definition`` is read."""

    def __init__(self, gate: PhaseSequenceGate) -> None:
        super().__init__(f"{gate.name}_dg", gate.num_qubits, [])
        self._gate = gate

    def inverse(self, annotated: bool = False) -> PhaseSequenceGate:
        return self._gate

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        initial, step = self._gate.placeholders
        steps = count_circuit(step.inverse(), cache).repeat_block(self._gate.step_count)
        return steps.append_block(
            count_circuit(initial.inverse(), cache), [*range(self.num_qubits)]
        )

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return self._gate.estimate_simulation_cost(repetitions)

    def _define(self) -> None:
        self.definition = self._gate.definition.inverse()
