"""A block encoding of a matrix, built from its entries with no ancilla qubits."""

from functools import cached_property
from typing import override

import numpy as np
from qiskit.circuit import Gate, QuantumCircuit, QuantumRegister, Qubit

from qlinreg.circuits.diagonal import build_phase_table, build_zero_reflection
from qlinreg.circuits.multiplexer import build_ry_from_zero
from qlinreg.circuits.repetition import FusibleGate
from qlinreg.circuits.sparse_multiplexer import SparseMultiplexerGate
from qlinreg.circuits.state_preparation import (
    compute_tree_angles,
    count_index_qubits,
    normalize_amplitudes,
)
from qlinreg.circuits.states import Data, as_matrix

# In a matrix of unit norm, entries up to this magnitude are rounding errors and get no gate.
_ZERO_TOLERANCE = 1e-17


def block_encoding(X: Data) -> QuantumCircuit:
    """Build the unitary ``U |j>|0> = |j>|a_j> / |a_j|``, which prepares column ``a_j`` of ``X``.

    The feature register holds the column index ``j``, and the row register receives the column.
    With ``|v> = sum_j |a_j| |j> / |X|`` on the feature register, ``(<v| x I) U (I x |0>)`` is
    ``X / |X|``, and ``U |v>|0>`` is ``|psi_X>``, the amplitude encoding of ``X`` in Schuld et al.
    Zero entries of ``X`` need no gates.

    Args:
        X: A real or complex matrix of shape (rows, features), which is padded to powers of two.
            A ``DataState`` is simulated to obtain its entries.

    Returns:
        A circuit on the feature register, then the row register.

    Raises:
        ValueError: If ``X`` is not a finite matrix, or is zero.

    Example:
        >>> from qlinreg.circuits import count_gates
        >>> count_gates(block_encoding([[1, 0.6], [0, 0.8]])).two_qubit_gates
        1
    """
    return ColumnBlockEncoding(X).build_circuit()


class ColumnBlockEncoding:
    """A block encoding ``U |j>|0> = |j>|a_j> / |a_j|`` of a matrix ``X`` with columns ``a_j``.

    It also builds the subcircuits of quantum singular value transformation (QSVT), and caches them
    so that all predictions share them. They act on the feature register (the column index), the row
    register (the row index) and the branch qubit, which is the Hadamard test's ancilla.

    Attributes:
        matrix: ``X / |X|``, padded to shape (2**row_qubits, 2**feature_qubits).
        norms: The column norms of ``matrix``, which are the amplitudes of the state ``|v>``.
        phases: The complex argument of each entry of ``matrix``, or None if it is real.
    """

    def __init__(self, X: Data) -> None:
        self.matrix = normalize_amplitudes(as_matrix(X), "X", ndim=2)
        self.row_qubits, self.feature_qubits = map(count_index_qubits, self.matrix.shape)
        self.norms = np.linalg.norm(self.matrix, axis=0)
        self.phases = np.angle(self.matrix) if np.iscomplexobj(self.matrix) else None

    @cached_property
    def multiplexers(self) -> list[SparseMultiplexerGate]:
        """The multiplexed rotations that prepare each column of ``matrix`` on the row register.

        There is one for each row qubit, highest qubit first. They omit complex phases.
        """
        real_matrix = self.matrix if self.phases is None else abs(self.matrix)
        return _build_preparation_multiplexers(real_matrix.T)

    def build_circuit(self) -> QuantumCircuit:
        """Build the circuit that maps ``|j>|0>`` to ``|j>`` and column ``j`` of ``matrix``.

        The column is normalised. Qubit order: the feature register, which holds ``j``, then the row
        register, which receives the column.
        """
        feature = QuantumRegister(self.feature_qubits, "feature")
        row = QuantumRegister(self.row_qubits, "row")
        circuit = QuantumCircuit(feature, row, name="block_encoding")
        _append_multiplexers(circuit, self.multiplexers, [*row, *feature])
        if self.phases is None:
            return circuit
        return circuit.compose(build_phase_table(self.phases.ravel()))

    @cached_property
    def initial_circuit(self) -> QuantumCircuit:
        """A circuit that loads the column norms, and then applies the inverse block encoding.

        The norms become the feature register's amplitudes only where the last qubit, the Hadamard
        test's ancilla, is 0.
        """
        circuit = QuantumCircuit(self.feature_qubits + self.row_qubits + 1)
        feature = circuit.qubits[: self.feature_qubits]
        branch = circuit.qubits[-1]
        state_by_branch = np.vstack([self.norms, np.eye(1, len(self.norms))])
        multiplexers = _build_preparation_multiplexers(state_by_branch)
        _append_multiplexers(circuit, multiplexers, [*feature, branch])
        return circuit.compose(self.build_circuit().inverse(), circuit.qubits[:-1])

    @cached_property
    def reflection(self) -> Gate:
        """A gate that applies ``U^-1 (I - 2|v><v|) U`` if the Hadamard test's ancilla is 0.

        ``U`` is the block encoding, and ``|v>`` has the matrix's column norms as its amplitudes. If
        the ancilla (the last qubit) is 1, the gate is the identity on states whose feature register
        is 0.
        """
        circuit = QuantumCircuit(self.feature_qubits + self.row_qubits + 1)
        feature = circuit.qubits[: self.feature_qubits]
        row = circuit.qubits[self.feature_qubits : -1]
        if self.phases is None:
            # The block encoding's final gates act only on the row register, so they commute with
            # the reflection and cancel against their inverses.
            *multiplexers, last = self.multiplexers
            multiplexers.append(last.drop_trailing_gates(self.row_qubits - 1))
            circuit.append(MultiplexerSequenceGate(multiplexers), [*row, *feature], copy=False)
        else:
            circuit.compose(self.build_circuit(), [*feature, *row], inplace=True)
        inverse = circuit.inverse()
        circuit.append(self._build_norm_reflection(), [*feature, circuit.qubits[-1]], copy=False)
        return FusibleGate("reflect", circuit.compose(inverse, copy=False))

    def apply_inverse(self, state: np.ndarray) -> np.ndarray:
        """Apply the inverse block encoding of a real matrix to ``state``, and return the result.

        ``state`` holds amplitudes of shape (features, rows).
        """
        return MultiplexerSequenceGate(self.multiplexers).inverse().apply_to_state(state)

    @cached_property
    def first_column(self) -> np.ndarray:
        """The row register's state after the block encoding acts on the all-zero state.

        It is column 0 of the matrix, normalised, and is a unit vector even if that column is zero.
        """
        column = np.ones(1)
        for multiplexer in self.multiplexers:
            half_angles = multiplexer.angles[: len(column)] / 2
            column = (column * [np.cos(half_angles), np.sin(half_angles)]).T.ravel()
        return column if self.phases is None else column * np.exp(1j * self.phases[:, 0])

    def _build_norm_reflection(self) -> Gate:
        """Build the reflection ``I - 2|v><v|``, where ``|v>`` has the amplitudes ``self.norms``.

        It acts on the feature register if the last qubit (the branch qubit, the Hadamard test's
        ancilla) is 0. If that qubit is 1, the gate is the identity on the feature state ``|0>``.
        """
        size = self.feature_qubits
        preparation = QuantumCircuit(size + 1)
        first, *remaining = _build_preparation_multiplexers(self.norms[None])
        if size == 1:
            preparation.append(first, [0])
            reflection = build_zero_reflection(2)
        else:
            # If the branch qubit is 1, flip the highest feature qubit instead of rotating it. The
            # state is then orthogonal to |0...0>, so the reflection needs no control on the branch
            # qubit. This costs one CX.
            preparation.append(build_ry_from_zero(np.append(first.angles, np.pi)), [size - 1, size])
            _append_multiplexers(preparation, remaining, preparation.qubits[:size])
            reflection = build_zero_reflection(size)
        circuit = preparation.inverse().compose(reflection).compose(preparation)
        return FusibleGate("about_v", circuit)


class MultiplexerSequenceGate(FusibleGate):
    """A sequence of multiplexers, one on each qubit of a target register.

    Qubit order: the target register, then the control register.
    """

    def __init__(self, multiplexers: list[SparseMultiplexerGate]) -> None:
        self.multiplexers = multiplexers
        circuit = QuantumCircuit(max(multiplexer.num_qubits for multiplexer in multiplexers))
        _append_multiplexers(circuit, multiplexers, circuit.qubits)
        super().__init__("selected", circuit)

    @property
    @override
    def target_count(self) -> int:
        return len(self.multiplexers)

    def apply_to_state(self, state: np.ndarray) -> np.ndarray:
        """Return the gate applied to amplitudes of shape (control states, target states, ...)."""
        shape = state.shape
        for multiplexer in self.multiplexers:
            state = multiplexer.apply_to_state(state.reshape(len(multiplexer.angles), 2, -1))
        return state.reshape(shape)

    @override
    def compute_blocks(self) -> np.ndarray:
        control_state_count = 2 ** (self.num_qubits - self.target_count)
        identities = np.tile(np.eye(2**self.target_count), (control_state_count, 1, 1))
        return self.apply_to_state(identities)

    def inverse(self, annotated: bool = False) -> MultiplexerSequenceGate:
        return MultiplexerSequenceGate([gate.inverse() for gate in reversed(self.multiplexers)])


def _build_preparation_multiplexers(states: np.ndarray) -> list[SparseMultiplexerGate]:
    """Build gates that prepare ``states[j]``, normalised, where a control register holds ``j``.

    Returns:
        One multiplexer for each qubit of the state, highest qubit first. Its controls are the
        higher qubits of the state, then the control register.
    """
    amplitudes = np.where(np.abs(states) > _ZERO_TOLERANCE, states, 0.0).ravel()
    is_reachable = amplitudes != 0
    multiplexers = []
    for angles in compute_tree_angles(amplitudes)[: count_index_qubits(states.shape[1])]:
        is_reachable = is_reachable[0::2] | is_reachable[1::2]
        multiplexers.append(SparseMultiplexerGate.from_angles(angles, is_reachable))
    return multiplexers[::-1]


def _append_multiplexers(
    circuit: QuantumCircuit, multiplexers: list[SparseMultiplexerGate], qubits: list[Qubit]
) -> None:
    """Append each multiplexer to ``circuit``, on as many trailing ``qubits`` as it needs.

    ``qubits`` lists the target qubits before the control qubits.
    """
    for multiplexer in multiplexers:
        circuit.append(multiplexer, qubits[-multiplexer.num_qubits :], copy=False)
