"""Circuits and pass managers as sequences of plain values, which are hashed into job keys.

A resumed run finds its stored jobs by these keys, so the values must not change between releases.
"""

import inspect
import re
from collections.abc import Iterator

import numpy as np
from qiskit import qasm3
from qiskit.circuit import AnnotatedOperation, CircuitInstruction, Instruction, QuantumCircuit
from qiskit.passmanager.base_tasks import Task
from qiskit.transpiler import Layout, PassManager


def fingerprint_circuit(circuit: QuantumCircuit) -> Iterator[object]:
    """Yield the qubit indices and the defining values of every instruction in ``circuit``."""
    measurement_count = 0
    for instruction in circuit.data:
        yield [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        bits = [circuit.find_bit(bit).index for bit in instruction.clbits]
        # Omit the clbits in the default case, where measurement i writes to clbit i.
        if bits and bits != [measurement_count]:
            yield "bits", bits
        if instruction.name == "measure":
            measurement_count += 1
        if instruction.is_control_flow():
            yield from _fingerprint_control_flow(instruction, circuit)
        elif instruction.is_standard_gate():
            yield from _fingerprint_primitive(instruction.operation)
        else:
            yield from fingerprint_operation(instruction.operation)


def fingerprint_operation(operation: Instruction) -> Iterator[object]:
    """Yield the defining values of an operation other than control flow or a standard gate."""
    if hasattr(operation, "iter_fingerprint"):
        # This package's instructions yield their own values, often without building a definition.
        yield from operation.iter_fingerprint()
    elif isinstance(operation, AnnotatedOperation):
        yield operation.modifiers
        base = operation.base_op
        yield from fingerprint_circuit(QuantumCircuit(base.num_qubits).compose(base))
    elif getattr(operation, "definition", None) is None:
        yield from _fingerprint_primitive(operation)
    else:
        yield from fingerprint_circuit(operation.definition)


def fingerprint_passes(task: PassManager | Task) -> Iterator[object]:
    """Yield the names of a pass manager's passes, and their scalar and layout arguments.

    The transpiled circuit cannot identify a pass manager, since it may differ between runs.
    """
    if hasattr(task, "to_flow_controller"):
        task = task.to_flow_controller()
    yield type(task).__name__
    for subtask in getattr(task, "tasks", ()):
        yield from fingerprint_passes(subtask)
    for name in inspect.signature(type(task).__init__).parameters:
        value = getattr(task, name, None)
        is_layout = isinstance(value, list) and all(isinstance(item, int) for item in value)
        if is_layout or isinstance(value, int | float | str | Layout):
            yield name, value


def _fingerprint_primitive(operation: Instruction) -> Iterator[object]:
    """Yield the name and parameters of a standard gate, or of an operation with no definition."""
    yield operation.name
    for value in operation.params:
        if getattr(value, "parameters", None):  # unbound, such as the counter of a for_loop
            yield str(value)
        else:
            yield np.asarray(value, complex)


def _fingerprint_control_flow(
    instruction: CircuitInstruction, circuit: QuantumCircuit
) -> Iterator[object]:
    """Yield the condition or loop header as OpenQASM, then the contents of every block.

    OpenQASM refers to bits by index, whereas a ``Clbit`` has no name that outlasts the process.
    """
    operation = instruction.operation
    header = QuantumCircuit(circuit.qubits, circuit.clbits, *circuit.cregs)
    empty_blocks = [block.copy_empty_like() for block in operation.blocks]
    header.append(instruction.replace(operation=operation.replace_blocks(empty_blocks)))
    # Qiskit names anonymous registers from a process-wide counter, so rename them by index.
    stable_names = {register.name: f"c{index}" for index, register in enumerate(circuit.cregs)}
    yield re.sub(r"\w+", lambda word: stable_names.get(word[0], word[0]), qasm3.dumps(header))
    for block in operation.blocks:
        yield len(block.data)
        yield from fingerprint_circuit(block)
