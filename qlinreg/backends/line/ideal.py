"""Exact noiseless simulation of Givens circuits, with one amplitude per qubit."""

import cmath
import math
from collections.abc import Sequence
from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.backends.base import Backend
from qlinreg.backends.experiment import Experiment, Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.circuits.givens import unroll_givens_gates
from qlinreg.circuits.lowering import check_gate_limit
from qlinreg.runs import Job


class UnarySimulatorBackend(Backend):
    """Applies each gate of a circuit that conserves the Hamming weight to its unary state."""

    name = "unary simulator"
    exact = True

    @override
    def most_qubits(self, experiment: Experiment) -> float:
        return math.inf

    @override
    def check(self, experiment: Experiment, shots: int | None, *, force: bool = False) -> None:
        check_gate_limit(experiment.size.two_qubit_gates)

    @override
    def simulation_seconds(self, experiment: Experiment, shots: int | None) -> float:
        return 1e-3 + 3e-6 * experiment.size.two_qubit_gates

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        rng = np.random.default_rng(seed)
        return Job(lambda: [_simulate_task(task, rng) for task in tasks])


def compute_ideal_probabilities(circuit: QuantumCircuit) -> np.ndarray:
    """Return, for each classical bit, the noiseless probability that it alone is measured as 1.

    ``circuit`` must be one X gate followed by Givens rotations and RZ gates, which keep exactly one
    qubit in ``|1>``.
    """
    indices = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    amplitudes = [0j] * circuit.num_qubits
    probabilities = np.zeros(circuit.num_clbits)
    for instruction in unroll_givens_gates(circuit).data:
        qubit = indices[instruction.qubits[0]]
        match instruction.name:
            case "xx_plus_yy":
                angle = instruction.params[0] / 2
                low, high = amplitudes[qubit : qubit + 2]
                amplitudes[qubit] = math.cos(angle) * low - math.sin(angle) * high
                amplitudes[qubit + 1] = math.sin(angle) * low + math.cos(angle) * high
            case "rz":
                amplitudes[qubit] *= cmath.exp(1j * instruction.params[0])
            case "x":
                amplitudes[qubit] = 1
            case "measure":
                bit = circuit.find_bit(instruction.clbits[0]).index
                probabilities[bit] = abs(amplitudes[qubit]) ** 2
    return probabilities


def _simulate_task(task: Task, rng: np.random.Generator) -> Outcomes:
    probabilities = compute_ideal_probabilities(task.experiment.circuit)
    bit_count = len(probabilities)
    values = [1 << bit for bit in range(bit_count)]
    return Outcomes.from_sparse_probabilities(values, probabilities, bit_count, task.shots, rng)
