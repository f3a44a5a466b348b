"""The exact evolution, compiled from a classical eigendecomposition of rho."""

from dataclasses import dataclass

from qiskit.circuit import QuantumCircuit

from qlinreg.circuits import exact_evolution
from qlinreg.circuits.states import Data
from qlinreg.gate.evolutions.base import Evolution


@dataclass(frozen=True)
class ExactEvolution(Evolution):
    """The exact ``exp(i rho t)``, compiled from the eigenvectors of the density matrix rho.

    It takes no arguments.
    """

    given = "eigenvectors"
    # The inherited formulas are exact for this circuit. Assign them again, because
    # has_formula_for() lets a simulator use only the methods that the class itself defines.
    clock_distribution = Evolution.clock_distribution
    response = Evolution.response

    @property
    def runs_in_eigenbasis(self) -> bool:
        return type(self) is ExactEvolution  # A subclass may have changed the circuit.

    def work_qubits(self, state_qubits: int) -> int | None:
        return 0 if self.runs_in_eigenbasis else None

    def circuit(self, X: Data, time: float, controls: int) -> QuantumCircuit:
        return exact_evolution(X, time, controls)
