"""The features and resources that a circuit requires of a backend."""

from dataclasses import dataclass

from qiskit.circuit import QuantumCircuit, Qubit

from qlinreg.circuits.deferred_measurement import is_dynamic
from qlinreg.circuits.givens import is_givens_circuit
from qlinreg.circuits.simulation_cost import SimulationCost, estimate_operation_cost, sum_costs


@dataclass(frozen=True)
class CircuitRequirements:
    """The properties of a circuit, besides its width and gate count, that a backend checks.

    Attributes:
        passes: The approximate number of passes that an exact simulator makes over its state,
            after repeated steps have been replaced by matrix powers.
        values: The total number of entries in the gate matrices that the simulator receives.
        resets: Whether the circuit resets a qubit after using it, which makes the state mixed.
        dynamic: Whether the circuit has mid-circuit measurements or classical control flow.
        copies: The number of copies of rho that density-matrix exponentiation consumes.
        copy_qubits: The number of qubits that only hold those copies. A simulator that applies
            each step as a superoperator does not allocate them.
        conserves_weight: Whether the circuit moves one excitation along a line of qubits and
            measures them all, so that a shot of another Hamming weight is a detected error.
    """

    passes: float = 0
    values: float = 0
    resets: bool = False
    dynamic: bool = False
    copies: int = 0
    copy_qubits: int = 0
    conserves_weight: bool = False


def compute_requirements(circuit: QuantumCircuit) -> CircuitRequirements:
    """Compute the features that ``circuit`` needs from a backend, and its cost to simulate.

    A gate that repeats a subcircuit is costed without expanding the repetitions.
    """
    costs = []
    used_qubits: set[Qubit] = set()
    for instruction in circuit.data:
        if not instruction.is_standard_gate():
            is_reset = instruction.name in ("reset", "initialize")
            # Resetting qubits that are still in |0> leaves the state pure.
            if not (is_reset and used_qubits.isdisjoint(instruction.qubits)):
                costs.append(estimate_operation_cost(instruction.operation))
        used_qubits.update(instruction.qubits)
    # Each instruction with no entry in `costs` takes one pass over the simulator's state.
    costs.append(SimulationCost(passes=len(circuit.data) - len(costs)))
    return CircuitRequirements(
        dynamic=is_dynamic(circuit),
        conserves_weight=is_givens_circuit(circuit),
        **sum_costs(costs)._asdict(),
    )
