"""State preparation and exact evolution, compiled in the basis of the data's singular vectors.

The exact evolution starts with a change to the eigenbasis of rho. Merged into the state
preparation, it gives ``|psi_X> = sum_r sigma_r |r>|r>``, which needs few gates. The evolution's
final change of basis and its phases on the feature register affect no outcome, and are omitted.
"""

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg.circuits.evolution import create_evolution_circuit
from qlinreg.circuits.multiplexer import (
    MultiplexedRotationGate,
    build_ry_from_zero,
    build_rz_from_plus,
)
from qlinreg.circuits.state_preparation import (
    StatePreparationGate,
    compute_tree_angles,
    count_index_qubits,
    normalize_amplitudes,
    prediction_state,
)


class DiagonalPredictionStateGate(StatePreparationGate):
    """A gate that prepares ``(|0>|psi_X> + |1>|y>|x>) / sqrt(2)`` for a diagonal matrix ``X``.

    ``|psi_X>`` is the amplitude encoding of ``X = diag(singular_values)``. The gate count is linear
    in ``len(singular_values)``. Qubit order: the feature register (``x``), the row register
    (``y``), then the branch qubit, which is the Hadamard test's ancilla.
    """

    def __init__(self, singular_values: np.ndarray, y: np.ndarray, x: np.ndarray) -> None:
        super().__init__(prediction_state(np.diag(singular_values), y, x))
        self.singular_values = normalize_amplitudes(singular_values, "amplitudes", ndim=1)
        self.y = normalize_amplitudes(y, "amplitudes", ndim=1)
        self.x = normalize_amplitudes(x, "amplitudes", ndim=1)

    def _define(self) -> None:
        register_size = self.num_qubits // 2
        branch = self.num_qubits - 1
        circuit = QuantumCircuit(self.num_qubits)
        feature_amplitudes = np.concatenate([self.singular_values, self.x]) / np.sqrt(2)
        feature_gate = StatePreparationGate(feature_amplitudes)
        circuit.compose(feature_gate.definition, [*range(register_size), branch], inplace=True)
        for qubit, angles in reversed(list(enumerate(compute_tree_angles(self.y)))):
            row = register_size + qubit
            # If the branch qubit is 0, the CX copies the feature qubit to the row qubit. If it is
            # 1, the row qubit is put in |+>, which the CX leaves unchanged, and is then rotated
            # to its angle for y.
            circuit.append(build_ry_from_zero(np.array([0, np.pi / 2])), [row, branch])
            circuit.cx(qubit, row)
            row_angles = np.concatenate([np.zeros_like(angles), np.pi / 2 - angles])
            circuit.append(
                MultiplexedRotationGate(row_angles, closed=False), range(row, self.num_qubits)
            )
        self.definition = circuit


def build_diagonal_evolution(eigenvalues: np.ndarray, time: float, controls: int) -> QuantumCircuit:
    """Build the phase kickback of ``exp(i diag(eigenvalues) time 2**j)`` onto each control ``j``.

    The circuit acts on ``controls`` control qubits, then the feature register. It is correct only
    for controls in ``|+>``, and up to a phase on each basis state of the feature register.
    """
    circuit = create_evolution_circuit("exact", controls, count_index_qubits(len(eigenvalues)))
    feature = circuit.qubits[controls:]
    phases = np.pad(time * eigenvalues, (0, 2 ** len(feature) - len(eigenvalues)))
    for control in reversed(range(controls)):
        circuit.append(build_rz_from_plus(phases * 2.0**control), [control, *feature])
    return circuit
