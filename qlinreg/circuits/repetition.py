"""Instructions for subcircuits that are applied many times."""

from collections.abc import Iterator
from typing import override

import numpy as np
from qiskit.circuit import Gate, Instruction, QuantumCircuit
from qiskit.quantum_info import Operator

from qlinreg.circuits.counting import CountCache, GateCount, count_circuit, count_operation
from qlinreg.circuits.fingerprint import fingerprint_operation
from qlinreg.circuits.instruction import StructuredGate, StructuredInstruction
from qlinreg.circuits.simulation_cost import SimulationCost, estimate_operation_cost

_MAX_MATRIX_POWER_QUBITS = 7
_MAX_FUSED_TARGET_QUBITS = 5


class Repetition(StructuredInstruction):
    """The instruction ``step`` applied ``count`` times, unrolled only if ``definition`` is read."""

    def __init__(self, step: Instruction, count: int) -> None:
        Instruction.__init__(self, f"{step.name}_x{count}", step.num_qubits, 0, step.params)
        self._step = step
        self.count = count

    @property
    def step(self) -> Instruction:
        """The repeated instruction, with any values that were bound to this one's parameters."""
        if self._step.params != self.params:
            self._step = self._step.copy()
            self._step.params = self.params
            self._step.definition = None
        return self._step

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        return count_operation(self.step, cache).repeat_block(self.count)

    @override
    def iter_fingerprint(self) -> Iterator[object]:
        yield self.count
        yield from fingerprint_operation(self.step)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        return estimate_operation_cost(self.step, repetitions * self.count)

    def _define(self) -> None:
        circuit = QuantumCircuit(self.num_qubits)
        step = self.step
        for _ in range(self.count):
            circuit.append(step, circuit.qubits, copy=bool(self.params))
        self.definition = circuit


class RepetitionGate(Repetition, Gate):
    """The repetition of a unitary step, which can also be inverted and controlled."""

    @property
    def uses_matrix_power(self) -> bool:
        """Whether the gate is narrow enough to be simulated as one power of the step's matrix."""
        return self.num_qubits <= _MAX_MATRIX_POWER_QUBITS

    def inverse(self, annotated: bool = False) -> RepetitionGate:
        return RepetitionGate(self.step.inverse(), self.count)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        if self.uses_matrix_power:
            return SimulationCost(passes=2**self.num_qubits)
        return super().estimate_simulation_cost(repetitions)


class FusibleGate(StructuredGate):
    """A subcircuit that is applied so often that a simulator should precompute its matrix."""

    def __init__(self, name: str, circuit: QuantumCircuit) -> None:
        super().__init__(name, circuit.num_qubits, [])
        self.definition = circuit

    @property
    def target_count(self) -> int:
        """The number of target qubits. They are the lowest, and any others act only as controls."""
        return self.num_qubits

    @property
    def is_fused(self) -> bool:
        """Whether the gate has so few targets that it is simulated by its precomputed matrices."""
        return self.target_count <= _MAX_FUSED_TARGET_QUBITS

    def compute_blocks(self) -> np.ndarray:
        """Compute the matrix on the targets for each basis state of the controls.

        Returns:
            An array of shape (control states, 2**target_count, 2**target_count).
        """
        return Operator(self.definition).data[None]

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        if self.is_fused:
            return SimulationCost(passes=2 * repetitions)
        return super().estimate_simulation_cost(repetitions)


def count_evolution_step(
    step: Instruction, preparation: QuantumCircuit, cache: CountCache
) -> GateCount:
    """Count the CX gates of ``step``, a repeated unit of an evolution, and cache the count.

    Steps with the same name, width and state ``preparation`` share a cache entry, because they
    differ at most in a rotation angle.
    """
    key = (step.name, step.num_qubits, id(preparation))
    if key not in cache:
        cache[key] = count_circuit(step.definition, cache)
    return cache[key]
