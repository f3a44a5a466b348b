"""Quantum singular value transformation (QSVT) of the data, read out by a Hadamard test."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import override

import numpy as np
from numpy.typing import ArrayLike
from qiskit.circuit import ClassicalRegister, QuantumCircuit, QuantumRegister

from qlinreg.circuits.block_encoding import ColumnBlockEncoding
from qlinreg.circuits.counting import CountCache, GateCount, count_circuit
from qlinreg.circuits.diagonal import ZeroPhaseGate, build_phase_table
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.multiplexer import build_ry_from_zero
from qlinreg.circuits.readout import interference_readout
from qlinreg.circuits.simulation_cost import SimulationCost, estimate_circuit_cost, sum_costs
from qlinreg.circuits.state_preparation import (
    PreparationGate,
    StatePreparation,
    as_arrays,
    build_preparation,
    compute_tree_angles,
    normalize_amplitudes,
    prepare_state,
)
from qlinreg.circuits.states import Amplitudes, Data


def qsvt(
    X: Data,
    y: Amplitudes,
    x: Amplitudes,
    phases: ArrayLike,
    *,
    measure_feature: bool = False,
    state_preparation: StatePreparation = prepare_state,
) -> QuantumCircuit:
    """Build a Hadamard test whose mean sign is ``x @ P(X.T / |X|) @ y``, for unit ``x`` and ``y``.

    ``P`` is the odd polynomial of degree ``2 * len(phases) - 1`` that ``phases`` define, applied to
    the singular values. :func:`compute_qsvt_amplitudes` evaluates a complex polynomial whose real
    part is ``P``.

    The test's ancilla is the branch qubit. Where it is 0, the state starts as ``U^-1 |v>|y>``. Here
    ``U`` is the :func:`block_encoding` of ``X``, and ``|v>`` has the column norms of ``X / |X|`` as
    its amplitudes. Each phase is then applied to the subspace in which the row register is 0, with
    the reflection ``U^-1 (I - 2|v><v|) U`` between successive phases. Where the branch qubit is 1,
    the final state is ``|x>|0>``.

    Args:
        X: A matrix of shape (rows, features). For complex arrays the mean sign is the real part of
            ``conj(x) @ P(X.conj().T / |X|) @ y``, with the complex polynomial in place of ``P``.
        y: The target, of shape (rows,).
        x: The row to predict, of shape (features,).
        phases: At least one phase angle. :func:`qlinreg.gate.inverse_polynomial` computes those for
            which ``P`` approximates the reciprocal of each singular value.
        measure_feature: Also measure the feature register, which gives each feature's
            contribution to the mean.
        state_preparation: A function from amplitudes to a circuit, used for the target.

    Returns:
        A measured circuit on the feature, row and branch registers. A shot's sign is
        ``(-1)**bit0``, and the next bits are the row register. Shots in which that register is
        nonzero have a mean sign of 0, so count them as 0 in the mean.

    Raises:
        ValueError: If the shapes do not match, or an array is zero or not finite.
    """
    X, y, x = as_arrays(X, y, x)
    angles = np.asarray(phases, dtype=float)
    if angles.ndim != 1 or not len(angles) or not np.isfinite(angles).all():
        raise ValueError(f"phases must be a non-empty list of finite numbers, not {phases!r}.")
    gate = QSVTGate(ColumnBlockEncoding(X), len(angles), angles.copy)
    return compose_qsvt(gate, y, x, measure_feature, state_preparation)


def compose_qsvt(
    transform: QSVTGate,
    y: ArrayLike,
    x: ArrayLike,
    measure_feature: bool,
    state_preparation: StatePreparation,
) -> QuantumCircuit:
    """Build the measured Hadamard test that predicts the row ``x`` for the target ``y`` by QSVT.

    ``transform`` applies the polynomial of the data's singular values. It depends on neither ``x``
    nor ``y``, so several circuits can share it.
    """
    encoding = transform.encoding
    feature = QuantumRegister(encoding.feature_qubits, "feature")
    row = QuantumRegister(encoding.row_qubits, "row")
    branch = QuantumRegister(1, "branch")
    measured = [*branch, *row, *(feature if measure_feature else [])]
    bits = ClassicalRegister(len(measured), "meas")
    circuit = QuantumCircuit(feature, row, branch, bits, name="qsvt")

    target = normalize_amplitudes(y, "y", ndim=1)
    amplitudes = np.concatenate([target, encoding.first_column]) / np.sqrt(2)
    circuit.compose(build_preparation(state_preparation, amplitudes), [*row, *branch], inplace=True)
    circuit.append(transform, circuit.qubits, copy=False)
    query = normalize_amplitudes(x, "x", ndim=1)
    is_complex = np.iscomplexobj(query)
    query_gate = _build_query_gate(abs(query) if is_complex else query)
    circuit.append(query_gate, [*feature, *branch], copy=False)
    if is_complex:
        phases = np.concatenate([np.zeros(len(query)), np.angle(query)])
        circuit.compose(build_phase_table(phases), [*feature, *branch], inplace=True)
    circuit.compose(interference_readout(len(measured) - 1), measured, inplace=True)
    return circuit


def compute_qsvt_amplitudes(
    phases: np.ndarray, singular_values: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Compute the amplitudes that a QSVT circuit with ``phases`` gives for each singular value.

    Let ``U`` be the block encoding of a matrix ``X``, and ``|v>`` the state whose amplitudes are
    the column norms of ``X / |X|``. For a singular value with left and right singular vectors ``u``
    and ``w``, the initial state of the feature and row registers is ``U^-1 |v>|u>``.

    Args:
        phases: The phase angles, of shape (phases,).
        singular_values: Singular values of ``X / |X|``, of shape (values,).

    Returns:
        Two complex arrays of shape (values,): the final amplitude of ``|w>|0>``, and the factor
        that multiplies the initial state's component with a nonzero row register.
    """
    amplitude = singular_values.astype(complex)
    complement = np.ones(len(singular_values), dtype=complex)
    for factor in np.exp(1j * phases[:-1]):
        overlap = (1 - singular_values**2) * complement + singular_values * factor * amplitude
        amplitude = factor * amplitude - 2 * singular_values * overlap
        complement = complement - 2 * overlap
    last_factor = np.exp(1j * phases[-1])
    return amplitude * last_factor, complement * last_factor


class QSVTGate(StructuredGate):
    """The block encodings and phases of a quantum singular value transformation (QSVT).

    It depends on neither the target nor the row to predict. Qubit order: the feature register, the
    row register, then the branch qubit, which is the Hadamard test's ancilla.

    Args:
        encoding: The block encoding of the data.
        phase_count: The number of phases.
        compute_phases: Returns the phases. Gate counts and cost estimates do not call it.
    """

    def __init__(
        self,
        encoding: ColumnBlockEncoding,
        phase_count: int,
        compute_phases: Callable[[], np.ndarray],
    ) -> None:
        super().__init__("qsvt", encoding.feature_qubits + encoding.row_qubits + 1, [])
        self.encoding = encoding
        self.phase_count = phase_count
        self.compute_phases = compute_phases

    @cached_property
    def phases(self) -> np.ndarray:
        return self.compute_phases()

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        initial = count_circuit(self.encoding.initial_circuit, cache)
        steps = count_circuit(self._placeholder_step, cache).repeat_block(self.phase_count - 1)
        return initial.append_block(steps, list(range(self.num_qubits)))

    @override
    def iter_fingerprint(self) -> Iterator[object]:
        yield self.phases
        yield from fingerprint_circuit(self.encoding.initial_circuit)
        yield from fingerprint_circuit(self.encoding.reflection.definition)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        initial = estimate_circuit_cost(self.encoding.initial_circuit, repetitions)
        steps = estimate_circuit_cost(self._placeholder_step, repetitions * (self.phase_count - 1))
        return sum_costs([initial, steps])

    @cached_property
    def _placeholder_step(self) -> QuantumCircuit:
        """One QSVT step (a phase and a reflection), for counting gates. Its phase is arbitrary."""
        return self._build_steps([1.0])

    def _define(self) -> None:
        steps = self._build_steps(self.phases[:-1].tolist())
        circuit = self.encoding.initial_circuit.compose(steps, copy=False)
        # The steps also apply every phase where the last qubit, the Hadamard test's ancilla, is 1.
        # That state must not change, so cancel the sum of the phases there.
        circuit.p(-self.phases.sum(), circuit.qubits[-1])
        # The last phase belongs on the states whose row register is 0. Only those outcomes
        # contribute to the prediction, so it can be a global phase.
        circuit.global_phase += self.phases[-1]
        self.definition = circuit

    def _build_steps(self, phases: list[float]) -> QuantumCircuit:
        """Build one QSVT step for each of ``phases``.

        A step applies its phase where the row register is 0, and then ``encoding.reflection``.
        """
        circuit = QuantumCircuit(self.num_qubits)
        row = circuit.qubits[self.encoding.feature_qubits : -1]
        for phase in phases:
            circuit.append(ZeroPhaseGate(len(row), phase), row, copy=False)
            circuit.append(self.encoding.reflection, circuit.qubits, copy=False)
        return circuit


def _build_query_gate(amplitudes: np.ndarray) -> PreparationGate:
    """Build a gate that prepares real ``amplitudes`` from ``|0>``, controlled by its last qubit."""
    gate = PreparationGate("query", len(amplitudes).bit_length(), [])
    circuit = QuantumCircuit(gate.num_qubits)
    for qubit, angles in reversed(list(enumerate(compute_tree_angles(amplitudes)))):
        multiplexer = build_ry_from_zero(np.concatenate([np.zeros_like(angles), angles]))
        circuit.append(multiplexer, range(qubit, gate.num_qubits))
    gate.definition = circuit
    return gate
