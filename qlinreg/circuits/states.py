"""The accepted types of input data, and their conversion to arrays and circuits."""

from dataclasses import KW_ONLY, dataclass

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import Gate, QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Statevector

from qlinreg._utils.circuit_inputs import check_not_circuit
from qlinreg._utils.validation import check_count
from qlinreg.circuits.product_formulas import expand_product_formulas
from qlinreg.errors import TooLargeError

_MAX_SIMULATED_QUBITS = 24


@dataclass(frozen=True, eq=False, repr=False)
class DataState:
    """A data matrix given only as a circuit, which prepares its entries as amplitudes from ``|0>``.

    Args:
        circuit: A unitary circuit with no unbound parameters.
        features: The number of lowest qubits that form the feature register. The remaining qubits
            index the rows.

    Raises:
        ValueError: If the circuit measures, resets or has unbound parameters, or has fewer than
            ``features`` qubits.

    Example:
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)
        >>> DataState(bell, features=1)
        DataState(1 feature and 1 row qubits)
    """

    circuit: QuantumCircuit
    _: KW_ONLY
    features: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "circuit", copy_state_circuit(self.circuit, "The data's circuit"))
        check_count("features", self.features, 1, self.circuit.num_qubits, optional=False)

    def __repr__(self) -> str:
        return f"DataState({self.features} feature and {self.rows} row qubits)"

    @property
    def rows(self) -> int:
        """The number of qubits in the row register."""
        return self.circuit.num_qubits - self.features


type Amplitudes = ArrayLike | Statevector | QuantumCircuit | DataState
"""A state: real or complex numbers, a ``Statevector``, or a circuit that prepares it."""

type Data = Amplitudes | DensityMatrix
"""A matrix of shape (rows, features), or a ``DataState``. A ``Statevector`` or a circuit is a
single row. A ``DensityMatrix`` is accepted by functions that depend only on rho."""


def copy_state_circuit(circuit: QuantumCircuit, name: str) -> QuantumCircuit:
    """Validate and copy a circuit that prepares a pure state, and is called ``name`` in errors."""
    return copy_unitary_circuit(circuit, name, starts_from_zero=True)


def copy_unitary_circuit(
    circuit: QuantumCircuit, name: str, *, starts_from_zero: bool = False
) -> QuantumCircuit:
    """Copy a unitary circuit, without its barriers, delays and clbits.

    A Clifford becomes its gates, and a Pauli evolution its product formula, so that the copy has
    an exact inverse.

    Args:
        circuit: The circuit to validate and copy.
        name: The name of ``circuit`` in error messages.
        starts_from_zero: Whether its input is ``|0...0>``, so that it may begin with initialize.

    Raises:
        ValueError: If the circuit is not unitary or has unbound parameters.
    """
    if not isinstance(circuit, QuantumCircuit):
        raise ValueError(f"{name} must be a QuantumCircuit, not {type(circuit).__name__}.")
    if circuit.parameters:
        raise ValueError(
            f"{name} has the free parameter {circuit.parameters[0]}. "
            "Bind it with assign_parameters first."
        )
    result = QuantumCircuit(circuit.num_qubits, global_phase=circuit.global_phase, name="state")
    used_qubits: set[int] = set()
    for instruction in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        operation = instruction.operation
        if instruction.name == "initialize" and starts_from_zero and used_qubits.isdisjoint(qubits):
            # Skip its initial resets, which have no effect on unused qubits.
            result.append(operation.definition.data[-1].operation, qubits)
        elif instruction.name == "clifford":
            result.compose(operation.to_circuit(), qubits, inplace=True)
        elif isinstance(operation, Gate) or instruction.name == "annotated":
            result.append(expand_product_formulas(operation), qubits)
        elif (definition := getattr(operation, "definition", None)) is not None:
            inner = copy_unitary_circuit(definition, name, starts_from_zero=starts_from_zero)
            result.compose(inner, qubits, inplace=True)
        elif instruction.name not in ("barrier", "delay"):
            raise ValueError(
                f"{name} has a {instruction.name!r} instruction, so it is not unitary. Remove "
                "its measurements, resets and control flow. initialize contains resets."
            )
        used_qubits.update(qubits)
    return result


def as_vector(amplitudes: Amplitudes) -> ArrayLike:
    """Return a state's amplitudes as an array. A circuit is simulated to obtain them."""
    if isinstance(amplitudes, DensityMatrix):
        raise ValueError(
            "This function needs amplitudes, which a DensityMatrix does not determine. "
            "Pass an array, a Statevector, a circuit or a DataState."
        )
    if isinstance(amplitudes, DataState):
        amplitudes = amplitudes.circuit
    if not isinstance(amplitudes, QuantumCircuit):
        check_not_circuit(**{"The data": amplitudes})
        return amplitudes.data if isinstance(amplitudes, Statevector) else amplitudes
    if amplitudes.num_qubits > _MAX_SIMULATED_QUBITS:
        raise TooLargeError(
            f"The circuit has {amplitudes.num_qubits} qubits, which exceeds the limit of "
            f"{_MAX_SIMULATED_QUBITS} for computing its amplitudes. With evolution='lmr' or "
            "evolution='walk', predict_from_states uses the circuit without simulating it."
        )
    return Statevector(copy_state_circuit(amplitudes, "A state's circuit")).data


def as_matrix(X: Data) -> ArrayLike:
    """Return the data as an array of shape (rows, features). A circuit is simulated."""
    values = as_vector(X)
    if isinstance(X, DataState):
        return np.reshape(values, (-1, 2**X.features))
    return np.reshape(values, (1, -1)) if isinstance(X, Statevector | QuantumCircuit) else values


def purify_data(X: Data) -> Data:
    """Convert a ``DensityMatrix`` to a matrix ``M`` for which it equals ``M.T @ conj(M)``.

    Any other ``X`` is returned unchanged.
    """
    if not isinstance(X, DensityMatrix):
        return X
    if not X.is_valid():
        raise ValueError(
            "The DensityMatrix must be Hermitian and positive semidefinite, with trace 1."
        )
    eigenvalues, eigenvectors = np.linalg.eigh(X.data)
    is_nonzero = eigenvalues > len(eigenvalues) * np.finfo(float).eps
    return (eigenvectors[:, is_nonzero] * np.sqrt(eigenvalues[is_nonzero])).T
