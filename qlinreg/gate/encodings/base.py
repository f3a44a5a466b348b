"""The interface of an encoding."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits import BlockEncoding, DataState
from qlinreg.gate.evolutions import Evolution


class Query(NamedTuple):
    """The inputs of one prediction, ``row @ pinv(data) @ target``.

    Attributes:
        row: The row to predict: a nonzero vector in the basis of the encoding's ``data``, or a
            circuit on the feature register.
        target: The target: a nonzero vector with an entry for each row of ``data``, or a circuit
            on the row register.
    """

    row: np.ndarray | QuantumCircuit
    target: np.ndarray | QuantumCircuit


class Encoding(ABC):
    """The state preparation of a prediction, and what is known about the data's density matrix rho.

    Attributes:
        data: The value to pass as ``X`` to the builders in :mod:`qlinreg.circuits`.
        feature_qubits: The size of the feature register.
        row_qubits: The size of the row register.
        eigenvalues: The nonzero eigenvalues of rho, in descending order.
        any_query: A representative row and target, used to measure the size of the circuits.
        is_standard: Whether the built-in state preparation is used, so that the outcome
            probabilities have a closed form.
        given: The input model: ``"eigenvectors"`` if the states were computed from a singular
            value decomposition, ``"block encoding"`` for a user's circuit, and otherwise None.
        is_real: Whether all amplitudes, and hence all overlaps, are real.
        knows_spectrum: False if ``eigenvalues`` is only a grid over the range of the eigenvalues.
        bounds_parameter: The name of the parameter in which the user gives that range.
        is_eigenbasis: Whether the feature register is in the eigenbasis of rho.
    """

    data: np.ndarray | DataState | BlockEncoding
    feature_qubits: int
    row_qubits: int
    eigenvalues: np.ndarray
    any_query: Query
    is_standard: bool
    given: str | None = None
    is_real = True
    knows_spectrum = True
    bounds_parameter = "eigenvalues"
    is_eigenbasis = False

    @abstractmethod
    def preparation(self, query: Query) -> QuantumCircuit:
        """Build a circuit that prepares ``(|0>|psi_X> + |1>|target>|row>) / sqrt(2)``.

        Args:
            query: The row and the target. ``|psi_X>`` is the amplitude encoding of ``data``.

        Returns:
            An unmeasured circuit on the feature register, the row register and the branch qubit
            (the ancilla of the Hadamard test), in that order.
        """

    @property
    def bounds(self) -> tuple[float, float]:
        """The smallest and the largest nonzero eigenvalue of the data's density matrix."""
        return float(self.eigenvalues[-1]), float(self.eigenvalues[0])

    @property
    def qubits(self) -> int:
        """The width of the prepared state: both registers and the Hadamard test's ancilla."""
        return self.feature_qubits + self.row_qubits + 1

    def evolve(self, evolution: Evolution, time: float, controls: int) -> QuantumCircuit:
        """Build the controlled evolution under the density matrix of the encoded data.

        Args:
            evolution: The implementation of the evolution.
            time: The evolution time of control 0. Control ``j`` evolves for ``time * 2**j``.
            controls: The number of control qubits.

        Returns:
            A circuit on the controls, the feature register and any work qubits, in that order.

        Raises:
            ValueError: If ``evolution.circuit`` does not return a ``QuantumCircuit``.
        """
        circuit = evolution.circuit(self.data, time, controls)
        if not isinstance(circuit, QuantumCircuit):
            raise ValueError(f"evolution must return a QuantumCircuit, not {circuit!r}.")
        return circuit

    def in_eigenbasis(self) -> Encoding:
        """Convert to the eigenbasis of the data's density matrix, where evolution is diagonal.

        Returns:
            An encoding that accepts the same queries, or ``self`` if the eigenbasis is unknown or
            the data must be encoded unchanged.
        """
        return self
