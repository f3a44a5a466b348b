"""Placement of Givens circuits on a device's best line, and forecasts of their errors there."""

from collections.abc import Collection, Sequence
from functools import cached_property

from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import Target

from qlinreg.backends.experiment import CircuitResources
from qlinreg.backends.line.forecast import ErrorCounts, GateCounts, LineErrorModel
from qlinreg.backends.line.layers import GivensLayers
from qlinreg.backends.line.search import find_best_line
from qlinreg.backends.line.synthesis import synthesize_for_target
from qlinreg.errors import TooLargeError

type Line = tuple[int, ...]


class LineTranspiler:
    """Transpiles circuits whose requirements have ``conserves_weight`` for ``target``."""

    def __init__(self, target: Target) -> None:
        self.target = target
        self._lines: dict[tuple[tuple[float, ...], frozenset[int]], Line | None] = {}

    def transpile_circuit(
        self, circuit: QuantumCircuit, line: Sequence[int] | None = None
    ) -> QuantumCircuit:
        """Compile a ``circuit`` of Givens rotations to an unscheduled ISA circuit.

        ``line`` is the path of coupled physical qubits to run on. By default it is the path with
        the fewest expected errors.

        Raises:
            TooLargeError: If the device has no path of working qubits that is long enough.
        """
        layers = GivensLayers.from_circuit(circuit)
        line = line or self.select_line(GateCounts.from_layers(layers))
        return synthesize_for_target(layers, line, self.target)

    def find_line(self, counts: GateCounts, excluded: Collection[int] = ()) -> Line | None:
        """Return the path of coupled physical qubits with the fewest expected errors, or None.

        The path avoids the ``excluded`` qubits. It depends only on ``counts.rotations``, the number
        of Givens rotations on each adjacent pair. So circuits with the same rotations, such as one
        that predicts, those that calibrate it and those that read out the regression weights, run
        on the same qubits in every process.
        """
        key = (tuple(counts.rotations), frozenset(excluded))
        if key not in self._lines:
            typical_counts = GateCounts.from_rotations(counts.rotations)
            self._lines[key] = find_best_line(self.error_model, typical_counts, excluded)
        return self._lines[key]

    def check_length(self, qubit_count: int) -> None:
        """Raise ``TooLargeError`` unless a path of ``qubit_count`` working qubits is found."""
        if self._find_typical_line(qubit_count) is None:
            raise _create_length_error(qubit_count, self.target)

    def forecast_errors(self, circuit: QuantumCircuit) -> ErrorCounts:
        """Return the expected errors per shot of a ``circuit`` of Givens rotations.

        This assumes the path of physical qubits that transpilation would select for it.
        """
        counts = GateCounts.from_layers(GivensLayers.from_circuit(circuit))
        return self.error_model.count_errors(counts, self.select_line(counts))

    def estimate_errors(self, size: CircuitResources) -> ErrorCounts:
        """Estimate the errors per shot of a Givens-rotation circuit from its ``size`` alone.

        All circuits with the same number of qubits are assumed to run on the same physical qubits,
        so the layout search runs only once for them. If it finds none, no shot counts as
        error-free.
        """
        line = self._find_typical_line(size.qubits)
        if line is None:
            return ErrorCounts.from_signal(0.0, size.qubits)
        return self.error_model.count_errors(GateCounts.from_size(size), line)

    @cached_property
    def error_model(self) -> LineErrorModel:
        """The model of the gate, readout and idle errors of the device's qubits and couplers."""
        return LineErrorModel(self.target)

    def select_line(self, counts: GateCounts) -> Line:
        """Return the path of physical qubits for a circuit with the gates in ``counts``.

        Raise ``TooLargeError`` if the search finds no long enough path of working qubits.
        """
        line = self.find_line(counts) or self._find_typical_line(counts.qubit_count)
        if line is None:
            raise _create_length_error(counts.qubit_count, self.target)
        return line

    def _find_typical_line(self, qubit_count: int) -> Line | None:
        """Return the lowest-error path of ``qubit_count`` physical qubits for a typical circuit.

        That circuit is a quantum singular value transformation (QSVT) with a polynomial of degree
        8. Return None if no path is found.
        """
        size = CircuitResources(qubit_count, 2 * qubit_count**2, 8 * qubit_count, 0)
        return self.find_line(GateCounts.from_size(size))


def _create_length_error(qubit_count: int, target: Target) -> TooLargeError:
    return TooLargeError(
        f"The circuit needs a line of {qubit_count} qubits with working couplers, and none was "
        f"found among the device's {target.num_qubits} qubits. Use fewer features, "
        "block_encoding='binary' or another device."
    )
