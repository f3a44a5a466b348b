"""Deferral of mid-circuit measurements, for simulators that compute exact probabilities."""

from qiskit.circuit import (
    CircuitInstruction,
    ClassicalRegister,
    Clbit,
    Gate,
    IfElseOp,
    QuantumCircuit,
    Qubit,
)
from qiskit.exceptions import QiskitError


def is_dynamic(circuit: QuantumCircuit) -> bool:
    """Return whether ``circuit`` uses its clbits for more than one final measurement each.

    That includes control flow, the reuse of a measured qubit or clbit, and measuring into only
    some of the clbits.
    """
    measured_bits: set[Qubit | Clbit] = set()
    for instruction in circuit.data:
        if instruction.name == "barrier":
            continue
        if instruction.name != "measure" and (instruction.clbits or instruction.is_control_flow()):
            return True
        if not measured_bits.isdisjoint((*instruction.qubits, *instruction.clbits)):
            return True
        if instruction.name == "measure":
            measured_bits.update((*instruction.qubits, *instruction.clbits))
    # Every measurement added one qubit and one clbit to the set.
    return 0 < len(measured_bits) < 2 * circuit.num_clbits


def defer_measurements(circuit: QuantumCircuit) -> QuantumCircuit:
    """Build a circuit with the same outcome distribution and only final measurements.

    Each measurement becomes a CX onto a new ancilla, and each ``if_test`` becomes a gate that is
    controlled by the ancillas of the tested clbits.

    Raises:
        ValueError: For control flow other than an ``if_test`` on clbits with a unitary body.
    """
    deferred = circuit.copy_empty_like()
    ancillas: dict[Clbit, Qubit] = {}

    def allocate_ancilla(clbit: Clbit) -> Qubit:
        ancillas[clbit] = Qubit()
        deferred.add_bits([ancillas[clbit]])
        return ancillas[clbit]

    def get_ancilla(clbit: Clbit) -> Qubit:
        return ancillas[clbit] if clbit in ancillas else allocate_ancilla(clbit)

    for instruction in circuit.data:
        if instruction.name == "measure":
            deferred.cx(instruction.qubits[0], allocate_ancilla(instruction.clbits[0]))
        elif instruction.clbits or instruction.is_control_flow():
            clbits, value = _get_condition(instruction)
            qubits = [*map(get_ancilla, clbits), *instruction.qubits]
            true_body, *false_bodies = map(_convert_block_to_gate, instruction.operation.blocks)
            # Apply an else block unconditionally, and invert it where the condition is true.
            for body in false_bodies:
                deferred.append(body, instruction.qubits)
                deferred.append(body.inverse().control(len(clbits), None, value, False), qubits)
            deferred.append(true_body.control(len(clbits), None, value, False), qubits)
        else:
            deferred.append(instruction, copy=False)
    for clbit in circuit.clbits:
        deferred.measure(get_ancilla(clbit), clbit)
    return deferred


def _get_condition(instruction: CircuitInstruction) -> tuple[list[Clbit], int]:
    """Return the clbits that an ``if_test`` reads, and the integer that it compares them with."""
    operation = instruction.operation
    if not (isinstance(operation, IfElseOp) and isinstance(operation.condition, tuple)):
        raise _create_unsupported_error(f"this {instruction.name!r}")
    operand, value = operation.condition
    return list(operand) if isinstance(operand, ClassicalRegister) else [operand], int(value)


def _convert_block_to_gate(block: QuantumCircuit) -> Gate:
    without_clbits = QuantumCircuit(block.qubits, global_phase=block.global_phase)
    try:
        for instruction in block.data:
            without_clbits.append(instruction)
        return without_clbits.to_gate()
    except QiskitError as error:
        raise _create_unsupported_error("an 'if_else' with a non-unitary body") from error


def _create_unsupported_error(description: str) -> ValueError:
    return ValueError(
        f"Exact simulation does not support {description}. It supports only mid-circuit "
        "measurements and if_test on a bit or register. Pass a sampler as the backend, such as "
        "qiskit_aer.primitives.SamplerV2()."
    )
