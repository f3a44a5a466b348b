"""The base classes of this package's gates.

A gate stores its mathematical data and builds ``definition`` on demand. The functions that
traverse a circuit (``count_gates``, ``fingerprint_circuit`` and ``estimate_operation_cost``) call
the methods below on any operation that has them. Each defaults to traversing ``definition``, and
a subclass overrides it to compute the result directly from its data.
"""

from collections.abc import Iterator

from qiskit.circuit import Gate, Instruction

from qlinreg.circuits.counting import CountCache, GateCount, count_circuit
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.circuits.simulation_cost import SimulationCost, estimate_circuit_cost


class StructuredInstruction(Instruction):
    """An instruction that reports its own gate count, fingerprint and simulation cost."""

    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        """Count the CX gates and CX depth after decomposition to U and CX gates.

        Args:
            cache: Counts that are reused during one call of ``count_gates``.
        """
        return count_circuit(self.definition, cache)

    def iter_fingerprint(self) -> Iterator[object]:
        """Yield the numbers, arrays and strings that determine this instruction's action.

        They are hashed into the keys of stored jobs. They must therefore stay the same between
        releases, and must not be derived from a Python identifier such as the class name.
        """
        return fingerprint_circuit(self.definition)

    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        """Estimate an exact simulator's cost of applying the instruction ``repetitions`` times."""
        return estimate_circuit_cost(self.definition, repetitions)


class StructuredGate(StructuredInstruction, Gate):
    """A unitary :class:`StructuredInstruction`."""
