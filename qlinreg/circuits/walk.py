"""Qubitization of rho: a quantum walk that needs neither copies of rho nor its eigenvectors."""

from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.synthesis import synth_mcx_1_dirty_kg24

from qlinreg._utils.validation import check_count
from qlinreg.circuits.counting import CountCache, GateCount
from qlinreg.circuits.evolution import check_evolution, create_evolution_circuit
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.repetition import RepetitionGate, count_evolution_step
from qlinreg.circuits.state_preparation import StatePreparation, prepare_data, prepare_state
from qlinreg.circuits.states import Data


def walk_evolution(
    X: Data,
    controls: int = 0,
    *,
    steps: int = 1,
    state_preparation: StatePreparation = prepare_state,
) -> QuantumCircuit:
    """Build a circuit that applies ``W**(steps * 2**j)`` where control ``j`` is 1.

    The walk operator is ``W = (2|0><0| - I) P† SWAP P``, where ``P`` prepares the amplitude
    encoding of ``X`` on the work qubits. So ``<0|W|0>`` is the density matrix
    ``rho = X.T @ conj(X) / |X|**2``, and each eigenvalue ``lambda`` of rho gives ``W`` the two
    eigenphases ``+-arccos(lambda)``.

    Args:
        X: A matrix of shape (rows, features), a ``DataState``, a pure state or a ``DensityMatrix``.
        controls: The number of control qubits. With 0, the evolution is unconditional.
        steps: The power of ``W`` that control 0 applies.
        state_preparation: A function from amplitudes to a circuit, used for ``P``.

    Returns:
        A circuit on the controls, the feature register, then work qubits that start in ``|0>``.

    Raises:
        ValueError: If ``X`` is zero or not finite.
    """
    controls = check_evolution(1.0, controls)
    steps = check_count("steps", steps, optional=False)
    preparation, feature_qubits = prepare_data(X, state_preparation)
    circuit = create_evolution_circuit("walk", controls, feature_qubits, preparation.num_qubits)
    step = WalkStepGate(preparation, feature_qubits, controlled=controls > 0)
    for control in range(max(controls, 1)):
        qubits = circuit.qubits[control : control + bool(controls)] + circuit.qubits[controls:]
        circuit.append(RepetitionGate(step, steps * 2**control), qubits)
    return circuit


class WalkStepGate(StructuredGate):
    """One step of qubitization: the walk operator ``(2|0><0| - I) P† SWAP P``.

    ``P`` is ``preparation``, on the work qubits. ``SWAP`` exchanges the feature register with the
    lowest work qubits. Qubit order: the optional control, the feature register, the work qubits.
    """

    def __init__(
        self, preparation: QuantumCircuit, feature_qubits: int, *, controlled: bool
    ) -> None:
        super().__init__("walk", controlled + feature_qubits + preparation.num_qubits, [])
        self.preparation = preparation
        self.feature_qubits = feature_qubits
        self.controlled = controlled

    @override
    def count_lowered_gates(self, cache: CountCache) -> GateCount:
        return count_evolution_step(self, self.preparation, cache)

    def _define(self) -> None:
        circuit = QuantumCircuit(self.num_qubits)
        control = circuit.qubits[: self.controlled]
        feature = circuit.qubits[self.controlled :][: self.feature_qubits]
        work = circuit.qubits[self.controlled + self.feature_qubits :]
        circuit.compose(self.preparation, work, inplace=True, copy=False)
        for pair in zip(feature, work, strict=False):
            (circuit.cswap if control else circuit.swap)(*control, *pair)
        circuit.compose(self.preparation.inverse(), work, inplace=True, copy=False)

        circuit.x(work)
        circuit.h(work[-1])
        mcx = synth_mcx_1_dirty_kg24(len(control) + len(work) - 1)
        circuit.compose(mcx, [*control, *work, feature[0]][: mcx.num_qubits], inplace=True)
        circuit.h(work[-1])
        circuit.x(work)
        # The gates above apply I - 2|0><0|. Negate it to obtain 2|0><0| - I.
        if control:
            circuit.z(control)
        else:
            circuit.global_phase += np.pi
        self.definition = circuit
