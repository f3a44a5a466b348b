"""Replace Qiskit's Pauli evolution gates with the product formulas that they compile to.

Qiskit inverts such a gate by negating its time. The product formula for the negated time is not the
inverse of the original formula, so a circuit and its inverse would not cancel on a device.
"""

from qiskit.circuit import AnnotatedOperation, Gate, Operation, QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate

# These gates contain no Pauli evolution, and building their definitions can be expensive.
_LIBRARY_MODULES = ("qiskit.circuit.library.", "qlinreg.")


def expand_product_formulas(operation: Operation) -> Operation:
    """Return ``operation`` with every Pauli evolution in it, at any depth, as a plain gate.

    The nesting of the definitions is unchanged. Without an evolution, return the same object.
    """
    return _expand_operation(operation, {})


def _expand_operation(
    operation: Operation, cache: dict[int, tuple[Operation, Operation]]
) -> Operation:
    """Expand ``operation`` once, however often it occurs. ``cache`` also keeps its id in use."""
    if id(operation) not in cache:
        cache[id(operation)] = (operation, _build_expansion(operation, cache))
    return cache[id(operation)][1]


def _build_expansion(
    operation: Operation, cache: dict[int, tuple[Operation, Operation]]
) -> Operation:
    if isinstance(operation, AnnotatedOperation):
        base = _expand_operation(operation.base_op, cache)
        is_unchanged = base is operation.base_op
        return operation if is_unchanged else AnnotatedOperation(base, operation.modifiers)
    if isinstance(operation, PauliEvolutionGate):
        return _wrap_definition(operation.definition)
    # The class of a singleton gate has no module, but its base class does.
    if getattr(operation, "base_class", type(operation)).__module__.startswith(_LIBRARY_MODULES):
        return operation
    definition = getattr(operation, "definition", None)
    if definition is None:
        return operation
    # A controlled gate is inverted through its base gate, and not through its definition.
    base_gate = getattr(operation, "base_gate", None)
    is_changed = base_gate is not None and _expand_operation(base_gate, cache) is not base_gate
    expanded = definition.copy_empty_like()
    for instruction in definition.data:
        original = instruction.operation
        replacement = _expand_operation(original, cache)
        is_changed |= replacement is not original
        expanded.append(instruction.replace(operation=replacement), copy=False)
    return _wrap_definition(expanded) if is_changed else operation


def _wrap_definition(definition: QuantumCircuit) -> Gate:
    gate = Gate("product_formula", definition.num_qubits, [])
    gate.definition = definition
    return gate
