"""The choice of physical qubits for a routed circuit, by gate, readout and idle errors."""

from collections import Counter
from itertools import islice

import numpy as np
import rustworkx
from qiskit.circuit import QuantumCircuit
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.transpiler import AnalysisPass, Layout, Target

from qlinreg.backends.error_rates import count_instructions, sum_idle_seconds
from qlinreg.backends.relaxation import Relaxation
from qlinreg.backends.scheduling import schedule_circuit

# A circuit has a few thousand layouts on a heavy-hexagon lattice, and far more on a dense graph.
_MAX_LAYOUTS = 20_000
_MAX_SEARCH_STEPS = 3_000_000


class IdleAwareLayout(AnalysisPass):
    """Set ``post_layout`` to the placement of an ISA circuit with the lowest total error.

    Qiskit's ``VF2PostLayout`` ignores T1 and T2, so it can choose a qubit that dephases quickly.
    Follow this pass with ``ApplyLayout``.
    """

    def __init__(self, target: Target) -> None:
        super().__init__()
        self._target = target

    def run(self, dag: DAGCircuit) -> None:
        """Store the lowest-error placement of the qubits of ``dag`` as property ``post_layout``.

        A circuit with control flow keeps its current placement.
        """
        circuit = schedule_circuit(dag_to_circuit(dag, copy_operations=False), self._target)
        mapping = {} if circuit.has_control_flow_op() else _find_best_mapping(circuit, self._target)
        if not mapping:
            self.property_set["post_layout"] = Layout.generate_trivial_layout(*dag.qubits)
            return
        unused = iter(sorted(set(range(dag.num_qubits())) - set(mapping.values())))
        self.property_set["post_layout"] = Layout(
            {
                qubit: mapping[index] if index in mapping else next(unused)
                for index, qubit in enumerate(dag.qubits)
            }
        )


def _find_best_mapping(circuit: QuantumCircuit, target: Target) -> dict[int, int]:
    """Map each physical qubit that ``circuit`` uses to its qubit in the lowest-error layout."""
    qubits, layouts, losses = score_layouts(circuit, target)
    return dict(zip(qubits, layouts[losses.argmin()].tolist(), strict=True))


def score_layouts(
    circuit: QuantumCircuit, target: Target
) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Enumerate the placements of a scheduled ISA circuit that need no routing.

    Returns:
        The physical qubits that the circuit uses; their replacements in each placement, of shape
        (layouts, qubits), starting with the current placement; and for each placement,
        ``-log(probability that a shot has no gate, readout or idle error)``.
    """
    counts = count_instructions(circuit)
    qubits = sorted({qubit for _, operands in counts for qubit in operands})
    layouts = _enumerate_layouts(qubits, counts, target)
    losses = sum_gate_losses(circuit, target, qubits, layouts)
    idle_error_rates = Relaxation.from_target(target).error_rates
    for qubit, seconds in sum_idle_seconds(circuit, target).items():
        losses += seconds * idle_error_rates[layouts[:, qubits.index(qubit)]]
    return qubits, layouts, losses


def sum_gate_losses(
    circuit: QuantumCircuit, target: Target, qubits: list[int], layouts: np.ndarray
) -> np.ndarray:
    """Return ``-log(probability of no gate or readout error)`` of ``circuit`` for each layout.

    Each row of ``layouts`` lists the physical qubits that replace ``qubits``. The result is
    infinite for a layout on which ``target`` does not support one of the instructions.
    """
    counts = count_instructions(circuit)
    destinations = dict(zip(qubits, layouts.T, strict=True))
    losses = np.zeros(len(layouts))
    tables = {name: _tabulate_losses(target, name) for name in {name for name, _ in counts}}
    for (name, operands), count in counts.items():
        losses += count * tables[name][tuple(destinations[qubit] for qubit in operands)]
    return losses


def _enumerate_layouts(
    qubits: list[int], counts: Counter[tuple[str, tuple[int, ...]]], target: Target
) -> np.ndarray:
    """Return placements of ``qubits`` that need no routing, of shape (layouts, qubits).

    The first is the current placement.
    """
    coupling_map = target.build_coupling_map()
    if coupling_map is None:
        return np.array([qubits])
    pairs = sorted({operands for _, operands in counts if len(operands) == 2})
    interactions: rustworkx.PyDiGraph[int, None] = rustworkx.PyDiGraph()
    nodes = {qubit: interactions.add_node(qubit) for qubit in qubits}
    interactions.add_edges_from_no_data([(nodes[first], nodes[second]) for first, second in pairs])
    mappings = rustworkx.vf2_mapping(
        coupling_map.graph,
        interactions,
        subgraph=True,
        induced=False,
        id_order=False,
        call_limit=_MAX_SEARCH_STEPS,
    )
    # Each mapping is from a physical qubit to a node of the interaction graph.
    alternatives = [
        sorted(mapping, key=mapping.__getitem__) for mapping in islice(mappings, _MAX_LAYOUTS)
    ]
    return np.array([qubits, *alternatives])


def _tabulate_losses(target: Target, name: str) -> np.ndarray:
    """Return ``-log(1 - error rate)`` of instruction ``name``, with one array axis per operand.

    The array is indexed by physical qubits, and is infinite where the instruction is unsupported.
    """
    shape = (target.num_qubits,) * target.operation_from_name(name).num_qubits
    losses = np.full(shape, np.inf)
    for qubits, properties in target[name].items():
        error = getattr(properties, "error", None) or 0.0
        losses[qubits or ...] = np.inf if error >= 1 else -np.log1p(-error)
    return losses
