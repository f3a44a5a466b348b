"""Step 1 of Schuld et al.: amplitude encoding of vectors and matrices."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, override

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ParameterExpression, QuantumCircuit

from qlinreg._utils.circuit_inputs import check_not_circuit
from qlinreg._utils.validation import check_not_masked
from qlinreg.circuits.diagonal import build_phase_table
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.multiplexer import MultiplexedRotationGate, build_ry_from_zero
from qlinreg.circuits.simulation_cost import SimulationCost
from qlinreg.circuits.states import (
    Amplitudes,
    Data,
    DataState,
    as_matrix,
    as_vector,
    copy_state_circuit,
    purify_data,
)

type StatePreparation = Callable[[np.ndarray], QuantumCircuit]
"""A function from ``2**n`` amplitudes of unit norm to an ``n``-qubit circuit that prepares them."""


class PreparationGate(StructuredGate):
    """A gate whose data determines only some angles: by default, those of its multiplexers.

    A circuit can therefore be transpiled once, with those angles as parameters, and be bound to
    new data.
    """

    def get_angles(self) -> np.ndarray:
        """Return the rotation angles that depend on the gate's data."""
        gates = (instruction.operation for instruction in self.definition.data)
        multiplexers = (gate for gate in gates if isinstance(gate, MultiplexedRotationGate))
        return np.concatenate([[], *(gate.compute_rotation_angles() for gate in multiplexers)])

    def build_template(self, angles: Iterator[float | ParameterExpression]) -> QuantumCircuit:
        """Build this gate's circuit, taking each data-dependent rotation angle from ``angles``.

        The iterator is consumed in the order of :meth:`get_angles`, and may yield parameters.
        """
        template = QuantumCircuit(self.num_qubits)
        for instruction in self.definition.data:
            if isinstance(gate := instruction.operation, MultiplexedRotationGate):
                decomposition = gate.build_decomposition([next(angles) for _ in gate.angles])
                template.compose(decomposition, instruction.qubits, inplace=True)
            else:
                template.append(instruction)
        return template


class StatePreparationGate(PreparationGate):
    """A tree of multiplexed RY gates that maps ``|0>`` to ``sum_i amplitudes[i] |i>``."""

    def __init__(self, amplitudes: np.ndarray) -> None:
        super().__init__("prepare", count_index_qubits(len(amplitudes)), [])
        self.amplitudes = amplitudes

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        # Count one multiplexed rotation per qubit without building `definition`.
        return SimulationCost(
            passes=3 * self.num_qubits * repetitions,
            values=2.0 ** (self.num_qubits + 1) * repetitions,
        )

    def _define(self) -> None:
        circuit = QuantumCircuit(self.num_qubits)
        for qubit, angles in reversed(list(enumerate(compute_tree_angles(self.amplitudes)))):
            circuit.append(build_ry_from_zero(angles), range(qubit, self.num_qubits))
        self.definition = circuit


def prepare_state(amplitudes: Amplitudes) -> QuantumCircuit:
    """Prepare ``sum_i a_i |i> / |a|`` from ``|0>``, signs and global phase included.

    Args:
        amplitudes: A real or complex vector, which is padded with zeros to a power of two, or a
            ``Statevector``. A circuit or ``DataState`` is validated, and its gates are copied.

    Returns:
        A circuit whose qubit 0 is the lowest bit of ``i``. Real amplitudes on ``n`` qubits take
        ``2**n - n - 1`` CX gates, and complex ones ``2**n - 2`` more.
        :func:`prepare_schmidt_state` takes fewer.

    Raises:
        ValueError: If the vector is zero or not finite.

    Example:
        >>> from qiskit.quantum_info import Statevector
        >>> Statevector(prepare_state([3, -4])).data.real.round(6)
        array([ 0.6, -0.8])
    """
    if isinstance(amplitudes, QuantumCircuit | DataState):
        return copy_state_circuit(getattr(amplitudes, "circuit", amplitudes), "A state's circuit")
    values = normalize_amplitudes(as_vector(amplitudes), "amplitudes", ndim=1)
    circuit = QuantumCircuit(count_index_qubits(len(values)), name="prepare")
    is_complex = np.iscomplexobj(values)
    circuit.append(StatePreparationGate(np.abs(values) if is_complex else values), circuit.qubits)
    return circuit.compose(build_phase_table(np.angle(values))) if is_complex else circuit


def data_state(X: Data) -> np.ndarray:
    """Compute the amplitudes of ``|psi_X> = sum_mj X[m, j] |m>|j> / |X|``.

    Args:
        X: A real or complex matrix of shape (rows, features), or a ``DataState`` to simulate.

    Returns:
        A vector whose index has the feature ``j`` in its low bits and the row ``m`` above them.

    Raises:
        ValueError: If ``X`` is not a finite matrix, or is zero.
    """
    return normalize_amplitudes(as_matrix(X), "X", ndim=2).ravel()


def density_matrix(X: Data) -> np.ndarray:
    """Compute the unit-trace Gram matrix ``rho = X.T @ conj(X) / |X|**2``.

    It is the reduced state of the feature (column) register when ``X`` is amplitude-encoded.

    Args:
        X: A matrix of shape (rows, features), a ``DataState`` to simulate, a ``Statevector`` or a
            ``DensityMatrix``.

    Returns:
        A square matrix, padded with zeros to a power of two.

    Raises:
        ValueError: If ``X`` is not a finite matrix, or is zero.
    """
    padded = normalize_amplitudes(as_matrix(purify_data(X)), "X", ndim=2)
    return padded.T @ padded.conj()


def prediction_state(X: Data, y: Amplitudes, x: Amplitudes) -> np.ndarray:
    """Compute the amplitudes of ``(|0>|psi_X> + |1>|y>|x>) / sqrt(2)``.

    ``|psi_X>``, ``|y>`` and ``|x>`` have the normalised entries of the arguments as amplitudes. The
    first qubit is the ancilla of a Hadamard test.

    Args:
        X: A matrix of shape (rows, features), or a ``DataState`` to simulate.
        y: The target, of shape (rows,).
        x: The row to predict, of shape (features,).

    Returns:
        A vector whose index has, from its lowest bit, the feature, the row and the ancilla.

    Raises:
        ValueError: If the shapes do not match, or an array is zero or not finite.
    """
    X, y, x = as_arrays(X, y, x)
    query = np.outer(normalize_amplitudes(y, "y", ndim=1), normalize_amplitudes(x, "x", ndim=1))
    return np.concatenate([data_state(X), query.ravel()]) / np.sqrt(2)


def as_arrays(X: Data, y: Amplitudes, x: Amplitudes) -> tuple[ArrayLike, ArrayLike, ArrayLike]:
    """Convert ``X``, ``y`` and ``x`` to arrays, and check that their shapes match."""
    X = as_matrix(X)
    y = as_vector(y)
    x = as_vector(x)
    if (*np.shape(y), *np.shape(x)) != np.shape(X):
        raise ValueError(
            f"X of shape {np.shape(X)} needs one y for each row and one x for each column, "
            f"but y has shape {np.shape(y)} and x has shape {np.shape(x)}."
        )
    return X, y, x


def as_state_circuit(state: Amplitudes, state_preparation: StatePreparation) -> QuantumCircuit:
    """Return a circuit that prepares ``state``. Amplitudes are passed to ``state_preparation``."""
    if isinstance(state, QuantumCircuit | DataState):
        return prepare_state(state)
    return build_preparation(
        state_preparation, normalize_amplitudes(as_vector(state), "amplitudes", ndim=1)
    )


class PreparedState(NamedTuple):
    """A preparation circuit whose lowest ``feature_qubits`` qubits are the feature register."""

    circuit: QuantumCircuit
    feature_qubits: int


def prepare_data(X: Data, state_preparation: StatePreparation) -> PreparedState:
    """Build a circuit whose amplitudes are the normalised entries of the matrix ``X``.

    The low qubits index the feature, and the high qubits the row. There is a row qubit even for a
    single row, since density-matrix exponentiation (``LMRStep``) uses it as a work qubit.
    """
    if isinstance(X, QuantumCircuit):
        X = DataState(X, features=X.num_qubits)
    if isinstance(X, DataState):
        return PreparedState(
            X.circuit if X.rows else QuantumCircuit(1).tensor(X.circuit), X.features
        )
    matrix = as_matrix(purify_data(X))
    circuit = build_preparation(state_preparation, data_state(matrix))
    return PreparedState(circuit, count_index_qubits(np.shape(matrix)[1]))


def count_index_qubits(length: int) -> int:
    """Return the number of qubits needed to index ``length`` amplitudes, and at least 1."""
    return max(1, (length - 1).bit_length())


def build_preparation(
    state_preparation: StatePreparation, amplitudes: np.ndarray
) -> QuantumCircuit:
    """Call ``state_preparation``, which may be user-supplied, and validate the circuit's width."""
    circuit = state_preparation(amplitudes)
    qubits = count_index_qubits(len(amplitudes))
    if getattr(circuit, "num_qubits", None) != qubits or circuit.num_clbits:
        raise ValueError(
            f"state_preparation must return a circuit on {qubits} qubits, with no classical "
            f"bits, for {len(amplitudes)} amplitudes."
        )
    wrapped = QuantumCircuit(qubits, name="prepare")  # composing also accepts a Gate
    return wrapped.compose(circuit, wrapped.qubits, copy=False)


def compute_tree_angles(amplitudes: np.ndarray) -> list[np.ndarray]:
    """Compute the RY angles that prepare real ``amplitudes``, of shape (2**n,), from ``|0>``.

    Returns:
        One array per qubit, lowest first, with an angle for each basis state of the higher qubits.
    """
    levels = []
    while len(amplitudes) > 1:
        zero = amplitudes[0::2]
        one = amplitudes[1::2]
        levels.append(2 * np.arctan2(one, zero))
        amplitudes = np.hypot(zero, one)
    return levels


def normalize_amplitudes(values: ArrayLike, name: str, *, ndim: int) -> np.ndarray:
    """Scale ``values`` to unit norm, and pad each axis with zeros to a power of two.

    Args:
        values: A real or complex array. The result is real unless an imaginary part is nonzero.
        name: The name of ``values`` in error messages.
        ndim: The required number of dimensions.
    """
    check_not_circuit(**{name: values})
    check_not_masked(**{name: values})
    array = np.asarray(values)
    array = array if np.iscomplexobj(array) and array.imag.any() else np.real(array).astype(float)
    if array.ndim != ndim:
        raise ValueError(f"{name} must have {ndim} dimension(s), but has shape {array.shape}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    if not array.any():
        raise ValueError(f"{name} is all zeros, which no quantum state can encode.")
    padded = np.zeros([2 ** count_index_qubits(length) for length in array.shape], array.dtype)
    padded[tuple(map(slice, array.shape))] = array / np.abs(array).max()
    return padded / np.linalg.norm(padded)
