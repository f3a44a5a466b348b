"""As-late-as-possible scheduling, which makes each qubit's idle time an explicit delay.

Aer applies thermal relaxation only to delays. Qiskit's scheduling passes reject control flow and
pad every qubit of the device, which would make all of them part of the simulation.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from qiskit.circuit import Bit, CircuitInstruction, Delay, QuantumCircuit, Qubit
from qiskit.transpiler import Target
from qiskit.utils import apply_prefix


def schedule_circuit(
    circuit: QuantumCircuit, target: Target, layout: Sequence[int] | None = None
) -> QuantumCircuit:
    """Insert a delay wherever a qubit is idle between two of its instructions.

    Args:
        circuit: A circuit on the physical qubits of ``target``.
        target: Gives the durations. An instruction with none takes no time, and a control-flow
            operation takes as long as its longest block.
        layout: The physical index of each of the circuit's qubits, if that is not its own index.

    Returns:
        A new circuit, without the instructions on qubits that cannot affect a measurement.
    """
    active_qubits = find_active_qubits(circuit)
    pairs = zip(circuit.qubits, layout or range(circuit.num_qubits), strict=True)
    indices = {qubit: index for qubit, index in pairs if qubit in active_qubits}
    return _schedule_block(circuit, target, indices)[0]


def find_active_qubits(circuit: QuantumCircuit) -> set[Qubit]:
    """Return the qubits that are measured or take part in a multi-qubit gate."""
    return {
        qubit
        for instruction in circuit.data
        if instruction.clbits or (len(instruction.qubits) > 1 and instruction.name != "barrier")
        for qubit in instruction.qubits
    }


def get_delay_seconds(delay: Delay, dt: float | None) -> float:
    """Return the duration of ``delay`` in seconds, or 0 if it is an unresolved expression."""
    if delay.unit == "expr":
        return 0.0
    if delay.unit == "dt":
        return delay.duration * (dt or 0.0)
    return apply_prefix(delay.duration, delay.unit)


def _schedule_block(
    block: QuantumCircuit, target: Target, indices: Mapping[Qubit, int]
) -> tuple[QuantumCircuit, float]:
    """Return ``block`` with a delay in each idle period of a qubit, and its duration in seconds.

    ``indices`` maps each qubit to schedule to its physical index. Other qubits' gates are dropped.
    """
    # Times are in seconds before the end of the block.
    next_start: defaultdict[Bit, float] = defaultdict(float)
    used_later: set[Qubit] = set()
    reversed_instructions = []
    for instruction in reversed(block.data):
        qubits = [qubit for qubit in instruction.qubits if qubit in indices]
        if not qubits:
            continue
        instruction, duration = _schedule_instruction(instruction, qubits, target, indices)
        wires = [*qubits, *instruction.clbits]
        end = max(next_start[wire] for wire in wires)
        for qubit in qubits:
            idle_seconds = end - next_start[qubit]
            if qubit in used_later and idle_seconds > 1e-12:
                delay = _create_delay(idle_seconds, target.dt)
                reversed_instructions.append(CircuitInstruction(delay, (qubit,)))
        reversed_instructions.append(instruction)
        used_later.update(qubits)
        next_start.update(dict.fromkeys(wires, end + duration))
    scheduled = block.copy_empty_like()
    for instruction in reversed(reversed_instructions):
        scheduled._append(instruction)  # _append is documented, and skips argument validation.
    return scheduled, max(next_start.values(), default=0.0)


def _schedule_instruction(
    instruction: CircuitInstruction,
    qubits: list[Qubit],
    target: Target,
    indices: Mapping[Qubit, int],
) -> tuple[CircuitInstruction, float]:
    """Return ``instruction`` as it appears in the scheduled circuit, and its duration in seconds.

    A barrier is narrowed to ``qubits``, and the blocks of a control-flow operation get delays in
    their idle periods. ``indices`` maps each qubit to its physical index.
    """
    if instruction.name == "barrier":
        barrier = type(instruction.operation)(len(qubits))
        return CircuitInstruction(barrier, qubits), 0.0
    if instruction.name == "delay":
        return instruction, get_delay_seconds(instruction.operation, target.dt)
    physical_qubits = tuple(indices[qubit] for qubit in qubits)
    if not instruction.is_control_flow():
        by_qubits = target.get(instruction.name) or {}
        return instruction, getattr(by_qubits.get(physical_qubits), "duration", None) or 0.0
    operation = instruction.operation
    results = [
        _schedule_block(block, target, dict(zip(block.qubits, physical_qubits, strict=True)))
        for block in operation.blocks
    ]
    repetitions = len(operation.params[0]) if operation.name == "for_loop" else 1
    scheduled = operation.replace_blocks(block for block, _ in results)
    return instruction.replace(operation=scheduled), repetitions * max(time for _, time in results)


def _create_delay(seconds: float, dt: float | None) -> Delay:
    return Delay(round(seconds / dt), "dt") if dt else Delay(seconds, "s")
