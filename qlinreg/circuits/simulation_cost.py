"""Estimates of the work that an exact simulator needs for a circuit."""

from collections.abc import Iterable
from typing import NamedTuple

from qiskit.circuit import ControlFlowOp, Instruction, QuantumCircuit


class SimulationCost(NamedTuple):
    """The work to simulate some instructions on a statevector or density matrix.

    Attributes:
        passes: The approximate number of passes over the simulator's state.
        values: The total number of entries in the gate matrices that the simulator receives.
        resets: Whether any instruction resets a qubit.
        copies: The number of copies of rho that density-matrix exponentiation consumes.
        copy_qubits: The number of qubits that hold a copy of rho.
    """

    passes: float = 0
    values: float = 0
    resets: bool = False
    copies: int = 0
    copy_qubits: int = 0


def estimate_circuit_cost(circuit: QuantumCircuit, repetitions: int = 1) -> SimulationCost:
    """Estimate the cost of applying ``circuit`` ``repetitions`` times."""
    costs = [
        estimate_operation_cost(instruction.operation, repetitions)
        for instruction in circuit.data
        if not instruction.is_standard_gate()
    ]
    standard_gate_count = len(circuit.data) - len(costs)
    return sum_costs([*costs, SimulationCost(passes=standard_gate_count * repetitions)])


def estimate_operation_cost(operation: Instruction, repetitions: int = 1) -> SimulationCost:
    """Estimate the cost of applying ``operation`` ``repetitions`` times.

    Control flow costs the sum of its blocks, each taken once per repetition.
    """
    # The library's own instructions estimate their cost without building a definition.
    if hasattr(operation, "estimate_simulation_cost"):
        return operation.estimate_simulation_cost(repetitions)
    if operation.name in ("unitary", "diagonal"):
        return estimate_diagonal_cost(operation.num_qubits, repetitions)
    if isinstance(operation, ControlFlowOp):
        return sum_costs(estimate_circuit_cost(block, repetitions) for block in operation.blocks)
    if (definition := getattr(operation, "definition", None)) is not None:
        return estimate_circuit_cost(definition, repetitions)
    return SimulationCost(passes=repetitions, resets=operation.name == "reset")


def estimate_diagonal_cost(num_qubits: int, repetitions: int) -> SimulationCost:
    """Estimate the cost of a gate that is simulated as a diagonal between two basis changes."""
    return SimulationCost(passes=3 * repetitions, values=2.0**num_qubits * repetitions)


def sum_costs(costs: Iterable[SimulationCost]) -> SimulationCost:
    """Return the cost of instructions that run in sequence, given the cost of each."""
    passes: float = 0
    values: float = 0
    resets = False
    copies = 0
    copy_qubits = 0
    for cost in costs:
        passes += cost.passes
        values += cost.values
        resets |= cost.resets
        copies += cost.copies
        # Successive copies of the data's state reuse the same qubits, so these do not add up.
        copy_qubits = cost.copy_qubits or copy_qubits
    return SimulationCost(passes, values, resets, copies, copy_qubits)
