"""Density-matrix exponentiation of Lloyd, Mohseni and Rebentrost (LMR), from copies of rho."""

from typing import override

import numpy as np
from qiskit.circuit import ParameterExpression, QuantumCircuit
from qiskit.quantum_info import DensityMatrix, Operator, partial_trace

from qlinreg._utils.validation import check_count
from qlinreg.circuits.counting import CountCache, GateCount
from qlinreg.circuits.evolution import Time, check_evolution, create_evolution_circuit
from qlinreg.circuits.instruction import StructuredInstruction
from qlinreg.circuits.repetition import Repetition, count_evolution_step
from qlinreg.circuits.simulation_cost import SimulationCost
from qlinreg.circuits.state_preparation import StatePreparation, prepare_data, prepare_state
from qlinreg.circuits.states import Data


def lmr_evolution(
    X: Data,
    time: Time,
    controls: int = 0,
    *,
    copies: int,
    state_preparation: StatePreparation = prepare_state,
) -> QuantumCircuit:
    """Approximate ``exp(i rho time 2**j)`` where control ``j`` is 1, with error ``O(1/copies)``.

    This is density-matrix exponentiation of ``rho = X.T @ conj(X) / |X|**2``. Each step prepares
    the amplitude encoding of ``X`` on the work qubits, whose feature register is then a copy of
    rho. It applies a partial swap between that copy and the circuit's feature register, and resets
    the work qubits. The copies are divided among the controls so that all steps have about the same
    angle.

    Args:
        X: A matrix of shape (rows, features), a ``DataState``, a pure state or a ``DensityMatrix``.
        time: The evolution time of control 0, which may be a ``Parameter``.
        controls: The number of control qubits. With 0, the evolution is unconditional.
        copies: The total number of copies of rho, at least one per control.
        state_preparation: A function from amplitudes to a circuit, used for the copies.

    Returns:
        A circuit on the controls, the feature register, then work qubits that start and end in
        ``|0>``. Its steps are unrolled only when it is decomposed.

    Raises:
        ValueError: If ``X`` is zero or not finite, or ``copies < max(controls, 1)``.
    """
    controls = check_evolution(time, controls)
    preparation, feature_qubits = prepare_data(X, state_preparation)
    circuit = create_evolution_circuit("lmr", controls, feature_qubits, preparation.num_qubits)
    for control, step_count in reversed(list(enumerate(distribute_copies(copies, controls)))):
        angle = time * 2**control / step_count
        step = LMRStep(preparation, feature_qubits, angle, controlled=controls > 0)
        qubits = circuit.qubits[control : control + bool(controls)] + circuit.qubits[controls:]
        circuit.append(Repetition(step, step_count), qubits)
    return circuit


def distribute_copies(copies: int, controls: int) -> list[int]:
    """Divide ``copies`` of a density matrix among the control qubits of its exponentiation.

    Control ``j`` gets a number proportional to its evolution time ``2**j``, and at least 1.
    """
    power_count = max(controls, 1)
    remaining_copies = check_count("copies", copies, power_count, np.inf, optional=False)
    step_counts = []
    for control in range(power_count):
        remaining_time = 2**power_count - 2**control
        step_counts.append(max(1, remaining_copies * 2**control // remaining_time))
        remaining_copies -= step_counts[-1]
    return step_counts


class LMRStep(StructuredInstruction):
    """An approximation of ``exp(i rho angle)`` that consumes one copy of the density matrix rho.

    Qubit order: the optional control, the feature register, then the qubits of the copy.

    Args:
        preparation: Prepares a state whose lowest ``feature_qubits`` qubits are in the state rho.
        feature_qubits: The size of the feature register.
        angle: The angle of the partial swap, which may be a ``Parameter``.
        controlled: Whether the step has a control qubit.
    """

    def __init__(
        self, preparation: QuantumCircuit, feature_qubits: int, angle: Time, *, controlled: bool
    ) -> None:
        params = [angle] if isinstance(angle, ParameterExpression) else []
        super().__init__("lmr", controlled + feature_qubits + preparation.num_qubits, 0, params)
        self.preparation = preparation
        self.feature_qubits = feature_qubits
        self._angle = angle
        self.controlled = controlled

    @property
    def angle(self) -> Time:
        return self.params[0] if self.params else self._angle

    @property
    def system_qubits(self) -> int:
        """The number of qubits that are not reset: the control and the feature register."""
        return self.controlled + self.feature_qubits

    def compute_superoperator(self) -> np.ndarray:
        """Compute the step's channel on the control and the feature register, from its gates.

        Returns:
            A column-stacking superoperator of shape (4**system_qubits, 4**system_qubits).
        """
        row_qubits = list(range(self.feature_qubits, self.preparation.num_qubits))
        rho = partial_trace(DensityMatrix(self.preparation), row_qubits).data
        copy_dim = len(rho)
        system_dim = 2**self.system_qubits
        # The partial swap's ancilla, its highest qubit, starts in |0>, so keep only those columns.
        # After the reshape the axes are: output of the ancilla and the copy of rho, output of the
        # system (control and feature register), input of the copy, input of the system.
        swap = Operator(self._build_swap()).data[:, : copy_dim * system_dim]
        swap = swap.reshape(2 * copy_dim, system_dim, copy_dim, system_dim)
        channel = np.einsum("oaci,cd,obdj->baji", swap, rho, swap.conj(), optimize=True)
        return channel.reshape(system_dim**2, system_dim**2)

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        return count_evolution_step(self, self.preparation, cache)

    @override
    def estimate_simulation_cost(self, repetitions: int) -> SimulationCost:
        # All repetitions are simulated as one power of the superoperator.
        return SimulationCost(
            passes=2.0**self.num_qubits,
            resets=True,
            copies=repetitions,
            copy_qubits=self.preparation.num_qubits,
        )

    def _build_swap(self) -> QuantumCircuit:
        return partial_swap(self.feature_qubits, self.angle, controlled=self.controlled)

    def _define(self) -> None:
        circuit = QuantumCircuit(self.num_qubits)
        copy = circuit.qubits[self.system_qubits :]
        circuit.compose(self.preparation, copy, inplace=True, copy=False)
        # `preparation` gives a pure state. Resetting all but its feature qubits traces them out,
        # which leaves the density matrix rho. One reset qubit is then the partial swap's ancilla.
        circuit.reset(copy[self.feature_qubits :])
        swap = self._build_swap()
        circuit.compose(swap, range(swap.num_qubits), inplace=True)
        circuit.reset(copy[: self.feature_qubits])
        self.definition = circuit


def partial_swap(size: int, angle: Time, *, controlled: bool = False) -> QuantumCircuit:
    """Build ``exp(i angle SWAP)``, where ``SWAP`` exchanges two registers of ``size`` qubits.

    Args:
        size: The number of qubits in each register.
        angle: A number or a ``Parameter``.
        controlled: Prepend a control qubit.

    Returns:
        A circuit on the optional control, the two registers, and a work qubit that starts and ends
        in ``|0>``.
    """
    circuit = QuantumCircuit(controlled + 2 * size + 1, name="partial_swap")
    parity = circuit.num_qubits - 1
    # SWAP has the eigenvalue -1 exactly where an odd number of the qubit pairs are singlets.
    singlet_parity = circuit.copy_empty_like()
    for first in range(controlled, controlled + size):
        singlet_parity.cx(first, first + size)
        singlet_parity.h(first)
        singlet_parity.rccx(first, first + size, parity)
    circuit.compose(singlet_parity, inplace=True)
    if controlled:
        circuit.crz(-2 * angle, 0, parity)
    else:
        circuit.rz(-2 * angle, parity)
    return circuit.compose(singlet_parity.inverse())
