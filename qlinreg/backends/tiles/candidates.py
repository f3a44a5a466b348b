"""Candidate qubit layouts for parallel instances (tiles) of a circuit, with their noise."""

from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target

from qlinreg.backends.layout import score_layouts, sum_gate_losses
from qlinreg.backends.line.forecast import GateCounts, LineErrorModel, compute_acceptances
from qlinreg.backends.line.layers import GivensLayers
from qlinreg.backends.line.transpiler import LineTranspiler

# A device has too many paths of coupled qubits to enumerate. The beam search keeps this many for
# each first qubit.
_BEAM_WIDTH = 128
_MAX_LOSS = 100.0


class TileCandidates(NamedTuple):
    """Qubit layouts on which a transpiled circuit can run with no further routing.

    The first is the layout that the circuit was transpiled for.

    Attributes:
        layouts: The physical qubits of each layout, of shape (layouts, qubits).
        signals: Each layout's forecast fraction of error-free shots, divided by that of the first
            layout. The shape is (layouts,).
        acceptances: Each layout's fraction of shots with no detected error, divided likewise.
    """

    layouts: np.ndarray
    signals: np.ndarray
    acceptances: np.ndarray


def enumerate_routed_candidates(circuit: QuantumCircuit, target: Target) -> TileCandidates:
    """Return the layouts on ``target`` that fit a scheduled ISA circuit, with their noise.

    The circuit has no error detection, so every layout accepts all of its shots.
    """
    _, layouts, losses = score_layouts(circuit, target)
    return _create_candidates(layouts, losses, np.ones(len(losses)))


def search_line_candidates(
    circuit: QuantumCircuit, transpiled: QuantumCircuit, transpiler: LineTranspiler
) -> TileCandidates:
    """Return paths of coupled qubits (lines) that can run a circuit of Givens rotations.

    ``transpiled`` is the ISA form of ``circuit``. The lines depend only on the number of rotations
    on each qubit pair, and not on the angles. So the circuits that predict, calibrate and measure
    the regression weights all run on the same physical qubits.
    """
    counts = GateCounts.from_layers(GivensLayers.from_circuit(circuit))
    typical_counts = GateCounts.from_rotations(counts.rotations)
    line = list(transpiler.select_line(counts))
    lines, errors = _search_lines(transpiler.error_model, typical_counts)
    layouts = np.vstack([line, lines])
    errors = np.vstack([transpiler.error_model.count_errors(typical_counts, line), errors])
    # A line is unusable if one of its couplers lacks the gate in the circuit's direction.
    is_supported = np.isfinite(sum_gate_losses(transpiled, transpiler.target, line, layouts))
    losses = np.where(is_supported, errors.sum(axis=1), np.inf)
    return _create_candidates(layouts, losses, compute_acceptances(errors, len(line)))


def _create_candidates(
    layouts: np.ndarray, losses: np.ndarray, acceptances: np.ndarray
) -> TileCandidates:
    """Drop the unusable layouts, and express each one's noise relative to the first layout.

    A loss is ``-log`` of the fraction of error-free shots, and is infinite if the layout is
    unusable. The first layout is the one that the circuit was transpiled for, and is always kept.
    """
    is_usable = np.isfinite(losses)
    is_usable[0] = True
    losses = np.minimum(losses[is_usable], _MAX_LOSS)
    acceptances = np.maximum(acceptances[is_usable], np.exp(-_MAX_LOSS))
    signals = np.exp(losses[0] - losses)
    return TileCandidates(layouts[is_usable], signals, acceptances / acceptances[0])


def _search_lines(model: LineErrorModel, counts: GateCounts) -> tuple[np.ndarray, np.ndarray]:
    """Find low-error paths of coupled qubits (lines), by a beam search from each device qubit.

    Returns:
        The lines, of shape (lines, qubits), and their ``ErrorCounts``, of shape (lines, 4).
    """
    qubit_errors, coupler_errors = model.tabulate_errors(counts)
    starts, ends = np.transpose(list(model.couplers))
    # Each row has the couplers that start at one qubit, and -1 as padding.
    outgoing = np.full((qubit_errors.shape[1], np.bincount(starts).max()), -1)
    for qubit, row in enumerate(outgoing):
        couplers = np.flatnonzero(starts == qubit)
        row[: len(couplers)] = couplers
    lines = np.arange(len(outgoing))[:, None]
    errors = qubit_errors[0]
    for position in range(1, counts.qubit_count):
        parents, slots = np.nonzero(outgoing[lines[:, -1]] >= 0)
        couplers = outgoing[lines[parents, -1], slots]
        is_new = (lines[parents] != ends[couplers, None]).all(axis=1)
        parents = parents[is_new]
        couplers = couplers[is_new]
        lines = np.column_stack([lines[parents], ends[couplers]])
        added_errors = coupler_errors[position - 1, couplers] + qubit_errors[position, lines[:, -1]]
        errors = errors[parents] + added_errors
        order = np.lexsort((errors.sum(axis=1), lines[:, 0]))
        first_qubits = lines[order, 0]
        ranks = np.arange(len(order)) - np.searchsorted(first_qubits, first_qubits)
        lines = lines[order[ranks < _BEAM_WIDTH]]
        errors = errors[order[ranks < _BEAM_WIDTH]]
    return lines, errors
