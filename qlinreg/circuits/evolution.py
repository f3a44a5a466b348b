"""The qubit order of evolution circuits, and their construction from any unitary.

An evolution is a circuit on ``controls`` control qubits, then the feature register, then any work
qubits. Control ``j`` applies ``exp(+i rho time 2**j)``. With ``controls=0`` the circuit applies
``exp(+i rho time)`` unconditionally.
"""

import math
from collections.abc import Callable
from numbers import Real

from qiskit.circuit import Gate, ParameterExpression, QuantumCircuit, QuantumRegister

from qlinreg._utils.validation import check_count

type Time = float | ParameterExpression


def check_evolution(time: Time, controls: int) -> int:
    """Validate ``time`` and ``controls``, and return ``controls`` as a built-in ``int``."""
    if not (
        isinstance(time, ParameterExpression) or (isinstance(time, Real) and math.isfinite(time))
    ):
        raise ValueError(f"time must be a finite number or a Parameter, not {time!r}.")
    return check_count("controls", controls, 0, optional=False)


def create_evolution_circuit(
    name: str, controls: int, feature_qubits: int, work_qubits: int = 0
) -> QuantumCircuit:
    """Create an empty circuit with registers named control, feature and work, in that order.

    A register of size 0 is omitted.
    """
    sizes = {"control": controls, "feature": feature_qubits, "work": work_qubits}
    registers = [QuantumRegister(size, label) for label, size in sizes.items() if size]
    return QuantumCircuit(*registers, name=name)


def controlled_powers(
    evolve: Callable[[Time], QuantumCircuit | Gate], time: Time, controls: int
) -> QuantumCircuit:
    """Build the evolution in which control ``j`` applies ``evolve(time * 2**j)``.

    Args:
        evolve: A function from a time to a unitary circuit or gate.
        time: The evolution time of control 0, which may be a ``Parameter``.
        controls: The number of control qubits, at least 1.

    Returns:
        A circuit on the controls, then the unitary's qubits.
    """
    controls = check_count("controls", controls, optional=False)
    powers = [evolve(time * 2**j) for j in range(controls)]
    circuit = create_evolution_circuit("powers", controls, powers[0].num_qubits)
    for control, power in enumerate(powers):
        gate = power.to_gate() if isinstance(power, QuantumCircuit) else power
        circuit.append(gate.control(annotated=False), [control, *circuit.qubits[controls:]])
    return circuit
