"""The two-qubit gate count and depth of a circuit, computed without decomposing it.

Depth composes in the max-plus algebra: a subcircuit is a matrix of the longest paths from each
input qubit to each output qubit, so ``n`` repetitions take ``log n`` matrix products.
"""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from qiskit.circuit import CONTROL_FLOW_OP_NAMES, ControlFlowOp, Gate, Instruction, QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.transpiler.preset_passmanagers import generate_translation_passmanager

# The maximum number of repetitions of a circuit that GateCount tries, to find the point from which
# each further repetition adds a constant to the CX depth between all qubits.
_MAX_TRANSIENT_REPETITIONS = 6
# Above this width, a vectorised max-plus product would allocate too large a 3-D array.
_MAX_VECTORIZED_QUBITS = 16


@dataclass(frozen=True, repr=False)
class GateCount:
    """The number and depth of a circuit's two-qubit gates.

    Attributes:
        two_qubit_gates: The number of CX gates.
        paths: ``paths[i, j]`` is the maximum number of CX gates on a path from input qubit ``j``
            to output qubit ``i``, or ``-inf`` if there is no such path.
    """

    two_qubit_gates: int
    paths: np.ndarray

    def __repr__(self) -> str:
        return f"GateCount(two_qubit_gates={self.two_qubit_gates}, depth={self.depth})"

    @property
    def depth(self) -> int:
        """The number of CX gates on the longest path."""
        return int(self.paths.max())

    def append_block(self, block: GateCount, qubits: list[int]) -> GateCount:
        """Return the count of this circuit followed by ``block`` on the indices ``qubits``."""
        paths = self.paths.copy()
        _extend_paths(paths, block.paths, qubits)
        return GateCount(self.two_qubit_gates + block.two_qubit_gates, paths)

    def repeat_block(self, repetitions: int) -> GateCount:
        """Return the count of this circuit applied ``repetitions`` times."""
        transient = self._transient_paths
        if transient and repetitions > 2 * len(transient):
            growth = transient[-1].max() - transient[-2].max()
            paths = transient[-1] + (repetitions - len(transient)) * growth
            return GateCount(repetitions * self.two_qubit_gates, paths)
        qubits = list(range(len(self.paths)))
        total = create_empty_count(len(qubits))
        power = self
        while repetitions:  # exponentiation by squaring
            if repetitions & 1:
                total = total.append_block(power, qubits)
            power = power.append_block(power, qubits)
            repetitions >>= 1
        return total

    @cached_property
    def _transient_paths(self) -> list[np.ndarray]:
        """The CX depths between qubits (``paths``) for 1, 2, ... repetitions of the circuit.

        The list ends at the first repetition that adds the same depth to every entry, from which
        later ones can be extrapolated. It is empty if that takes more than
        ``_MAX_TRANSIENT_REPETITIONS``.
        """
        powers = [self.paths]
        while len(powers) < _MAX_TRANSIENT_REPETITIONS:
            powers.append(powers[-1].copy())
            _extend_paths(powers[-1], self.paths, list(range(len(self.paths))))
            if np.array_equal(powers[-1] - powers[-1].max(), powers[-2] - powers[-2].max()):
                return powers
        return []


type CountCache = dict[Hashable, GateCount]
"""Counts that are reused during one call of :func:`count_gates`, so a key may contain an ``id``."""

CX_COUNT = GateCount(1, np.ones((2, 2)))


def count_gates(circuit: QuantumCircuit) -> GateCount:
    """Count the CX gates and CX depth that ``circuit`` has in U and CX gates, without decomposing.

    Args:
        circuit: Any circuit. A conditional counts as the maximum over its branches.

    Returns:
        A count with the fields ``two_qubit_gates`` and ``depth``.

    Raises:
        ValueError: If the circuit has a ``while_loop``, whose iteration count is unknown.

    Example:
        >>> from qlinreg.circuits import lmr_evolution
        >>> count_gates(lmr_evolution([[1, 0], [1, 2]], 1.0, copies=10**12))
        GateCount(two_qubit_gates=9000000000000, depth=9000000000000)
    """
    return count_circuit(circuit, {})


def count_circuit(circuit: QuantumCircuit, cache: CountCache) -> GateCount:
    """Count the CX gates and CX depth of ``circuit``, reusing the gate counts in ``cache``."""
    gate_count = 0
    paths = create_empty_count(circuit.num_qubits).paths
    qubit_indices = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    for instruction in circuit.data:
        if len(instruction.qubits) > 1 and not instruction.is_directive():
            if instruction.is_standard_gate():
                block = _count_standard_gate(instruction.name)
            else:
                block = count_operation(instruction.operation, cache)
            gate_count += block.two_qubit_gates
            qubits = [qubit_indices[qubit] for qubit in instruction.qubits]
            _extend_paths(paths, block.paths, qubits)
    return GateCount(gate_count, paths)


def count_operation(operation: Instruction, cache: CountCache) -> GateCount:
    """Count the CX gates and CX depth of ``operation``, reusing the gate counts in ``cache``."""
    if hasattr(operation, "count_lowered_gates"):
        # This package's instructions count their own gates, often without building a definition.
        return operation.count_lowered_gates(cache)
    if isinstance(operation, ControlFlowOp):
        return _count_control_flow(operation, cache)
    if type(operation) in (Gate, Instruction):
        return count_circuit(operation.definition, cache)
    # Qiskit has a synthesis method for many of its own gates, and prefers it to their definition.
    wrapper = QuantumCircuit(operation.num_qubits, operation.num_clbits)
    wrapper.append(operation, wrapper.qubits, wrapper.clbits)
    return count_circuit(translate_to_basis(wrapper, ["u", "cx"]), cache)


def create_empty_count(num_qubits: int) -> GateCount:
    """Return the count of a circuit on ``num_qubits`` qubits that has no two-qubit gates."""
    return GateCount(0, np.where(np.eye(num_qubits, dtype=bool), 0.0, -np.inf))


def translate_to_basis(circuit: QuantumCircuit, basis: list[str]) -> QuantumCircuit:
    """Decompose ``circuit`` exactly into the gates named in ``basis``."""
    # transpile() would also import every installed transpiler plugin, such as IBM Runtime's.
    names = [*basis, "measure", "reset", "delay", *CONTROL_FLOW_OP_NAMES]
    return generate_translation_passmanager(None, names, qubits_initially_zero=False).run(circuit)


def count_loop_iterations(operation: ControlFlowOp) -> int:
    """Return how often a block of ``operation`` runs at most: 1 unless it is a ``for_loop``."""
    if operation.name == "while_loop":
        raise ValueError("A while_loop has no fixed number of gates. Use a for_loop.")
    return len(operation.params[0]) if operation.name == "for_loop" else 1


def _count_control_flow(operation: ControlFlowOp, cache: CountCache) -> GateCount:
    branches = [count_circuit(block, cache) for block in operation.blocks]
    maximum = GateCount(
        max(branch.two_qubit_gates for branch in branches),
        np.max([branch.paths for branch in branches], axis=0),
    )
    return maximum.repeat_block(count_loop_iterations(operation))


@cache
def _count_standard_gate(name: str) -> GateCount:
    if name == "cx":
        return CX_COUNT
    return count_gates(get_standard_gate_name_mapping()[name].definition)


def _extend_paths(paths: np.ndarray, block_paths: np.ndarray, qubits: list[int]) -> None:
    """Update a circuit's longest paths in place, for a subcircuit appended on ``qubits``.

    ``paths[i, j]`` is the circuit's CX depth from input qubit ``j`` to output qubit ``i``, and
    ``block_paths`` is the same for the subcircuit. The update is a max-plus matrix product.
    """
    previous = paths[qubits]
    if len(qubits) > _MAX_VECTORIZED_QUBITS:
        paths[qubits] = [(row[:, None] + previous).max(axis=0) for row in block_paths]
    else:
        paths[qubits] = (block_paths[:, :, None] + previous).max(axis=1)
