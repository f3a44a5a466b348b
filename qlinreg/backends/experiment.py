"""The circuits that a backend runs, and their sizes."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.backends.outcomes import Outcomes
from qlinreg.backends.requirements import CircuitRequirements, compute_requirements
from qlinreg.circuits import count_gates


@dataclass(frozen=True)
class CircuitResources:
    """The size of one circuit in basis gates. On a device it is the size after routing.

    Attributes:
        qubits: The number of qubits.
        two_qubit_gates: The number of CX gates, or of the device's native two-qubit gates.
        depth: The circuit's depth, counting only two-qubit gates.
        copies: The number of copies of rho that density-matrix exponentiation consumes.
    """

    qubits: int
    two_qubit_gates: int
    depth: int
    copies: int


@dataclass(frozen=True, eq=False)
class Experiment:
    """A measured circuit, which is built only when its gates are needed.

    Attributes:
        build: Builds the circuit.
        qubits: The circuit's number of qubits.
        shape: A key that is equal for circuits that differ only in the angles of their state
            preparations, so that they are transpiled once. None if no other circuit shares it.
        closed_form: Computes each outcome's probability without the circuit, or None.
        support: The outcomes whose probabilities ``closed_form`` returns, if the circuit measures
            every qubit and no other outcome can occur. None if it returns all ``2**bits``.
        sample: Draws a number of shots from the distribution of ``closed_form`` by a method
            that is faster than listing it, or None.
    """

    build: Callable[[], QuantumCircuit]
    qubits: int
    shape: Hashable | None = None
    closed_form: Callable[[], np.ndarray] | None = None
    support: Sequence[int] | None = None
    sample: Callable[[int, np.random.Generator], Outcomes] | None = None

    @classmethod
    def of(cls, circuit: QuantumCircuit) -> Experiment:
        """Wrap a ``circuit`` that is already built, with its measurements, for a backend to run."""
        return cls(circuit.copy, circuit.num_qubits)

    @cached_property
    def circuit(self) -> QuantumCircuit:
        """The circuit, built on first access."""
        return self.build()

    @cached_property
    def requirements(self) -> CircuitRequirements:
        """The features that a backend needs to run the circuit."""
        return compute_requirements(self.circuit)

    @cached_property
    def size(self) -> CircuitResources:
        """The circuit's qubit count, gate count and depth in basis gates, before any routing."""
        count = count_gates(self.circuit)
        return CircuitResources(
            self.qubits, count.two_qubit_gates, count.depth, self.requirements.copies
        )


class Task(NamedTuple):
    """One circuit to run.

    Attributes:
        experiment: The measured circuit.
        shots: The number of shots, or None for exact probabilities.
    """

    experiment: Experiment
    shots: int | None
