"""The gate counts of the library's circuits for a dense triangular matrix of any size.

The gates that load data grow with the square of the feature count, so formulas count them. All
other parts are built and counted.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.block_encoding import ColumnBlockEncoding
from qlinreg.circuits.counting import count_gates
from qlinreg.circuits.lmr import LMRStep
from qlinreg.circuits.phase_estimation import InverseFourierGate
from qlinreg.circuits.qsvt import QSVTGate, compose_qsvt
from qlinreg.circuits.state_preparation import count_index_qubits, prepare_state
from qlinreg.circuits.t_count import NonCliffordCount, count_non_clifford_gates
from qlinreg.circuits.walk import WalkStepGate

# A small QSVT circuit saves a large fraction of its gates in special cases, so it is built whole.
_MAX_BUILT_FEATURES = 64


@dataclass(frozen=True)
class LogicalCount:
    """The CX gates and the non-Clifford gates of a circuit."""

    two_qubit_gates: int
    non_clifford: NonCliffordCount

    @classmethod
    def from_circuit(cls, circuit: QuantumCircuit) -> Self:
        """Count the gates of ``circuit``, without expanding its repetitions."""
        return cls(count_gates(circuit).two_qubit_gates, count_non_clifford_gates(circuit))

    @classmethod
    def from_multiplexers(cls, two_qubit_gates: int, rotation_count: int) -> Self:
        """Create the count of CX gates that alternate with rotations by arbitrary angles."""
        return cls(two_qubit_gates, NonCliffordCount.from_rotation_count(rotation_count))

    def __add__(self, other: LogicalCount) -> LogicalCount:
        two_qubit_gates = self.two_qubit_gates + other.two_qubit_gates
        return LogicalCount(two_qubit_gates, self.non_clifford + other.non_clifford)

    def __mul__(self, repetitions: int) -> LogicalCount:
        return LogicalCount(self.two_qubit_gates * repetitions, self.non_clifford * repetitions)


def count_qsvt_circuit(feature_count: int, degree: int) -> LogicalCount:
    """Count the gates of a QSVT prediction with the binary block encoding.

    The matrix is upper triangular, and its ``feature_count`` columns have equal norms.
    """
    if feature_count <= _MAX_BUILT_FEATURES:
        return LogicalCount.from_circuit(_build_qsvt_circuit(feature_count, degree))
    # Omit the preparation of the equal column norms, which has under 2% of the gates at this size.
    size = count_index_qubits(feature_count)
    columns = _count_triangular_columns(feature_count)
    zero_phase = LogicalCount.from_multiplexers(2**size - 2, 2**size - 1)
    step = (zero_phase + columns) * 2
    target_and_query = _count_dense_state(size + 1) * 2
    return target_and_query + columns + step * (degree // 2)


def count_walk_circuit(feature_count: int, controls: int) -> LogicalCount:
    """Count the gates of a prediction by phase estimation of the qubitization operator."""
    size = count_index_qubits(feature_count)
    overhead = WalkStepGate(QuantumCircuit(2 * size), size, controlled=True)
    step = LogicalCount.from_circuit(overhead.definition) + _count_dense_state(2 * size) * 2
    return step * (2**controls - 1) + _count_preparation_and_readout(size, controls)


def count_lmr_circuit(feature_count: int, controls: int, copies: int) -> LogicalCount:
    """Count the gates of a prediction by phase estimation with density-matrix exponentiation."""
    size = count_index_qubits(feature_count)
    overhead = LMRStep(QuantumCircuit(2 * size), size, 1.0, controlled=True)
    step = LogicalCount.from_circuit(overhead.definition) + _count_dense_state(2 * size)
    return step * copies + _count_preparation_and_readout(size, controls)


def _build_qsvt_circuit(feature_count: int, degree: int) -> QuantumCircuit:
    """Build a QSVT prediction for a random triangular matrix, with phases that are never read."""
    rng = np.random.default_rng(0)
    matrix = np.triu(rng.normal(size=(feature_count, feature_count)))
    encoding = ColumnBlockEncoding(matrix / np.linalg.norm(matrix, axis=0))
    phase_count = (degree + 1) // 2
    gate = QSVTGate(encoding, phase_count, partial(np.ones, phase_count))
    target, query = rng.normal(size=(2, feature_count))
    return compose_qsvt(gate, target, query, False, prepare_state)


def _count_preparation_and_readout(size: int, controls: int) -> LogicalCount:
    """Count the initial state on two registers of ``size`` qubits, and the Fourier transform."""
    fourier = LogicalCount.from_circuit(InverseFourierGate(controls + 1).definition)
    return _count_dense_state(2 * size + 1) + fourier


def _count_dense_state(num_qubits: int) -> LogicalCount:
    """Count the gates with which ``prepare_state`` prepares real amplitudes."""
    return LogicalCount.from_multiplexers(2**num_qubits - num_qubits - 1, 2**num_qubits - 1)


def _count_triangular_columns(feature_count: int) -> LogicalCount:
    """Count the gates that prepare column ``j`` of an upper triangular matrix, controlled by ``j``.

    Each row qubit has a multiplexer, with one rotation for each column and each nonzero block of
    rows that the qubit divides in two.
    """
    size = count_index_qubits(feature_count)
    rotation_count = 0
    for qubit in range(size):
        block_length = 2 ** (qubit + 1)
        block_count, remainder = divmod(feature_count, block_length)
        rotation_count += (block_length * block_count + 2 * remainder) * (block_count + 1) // 2
    return LogicalCount.from_multiplexers(rotation_count - size, rotation_count)
