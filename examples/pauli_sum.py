"""A linear combination of Paulis as a block encoding, and its amplified solution state."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import XGate, YGate, ZGate
from qiskit.quantum_info import SparsePauliOp, Statevector

from qlinreg import circuits, predict_from_block_encoding

PAULI_GATES = {"X": XGate(), "Y": YGate(), "Z": ZGate()}


def build_pauli_encoding(operator):
    """Encode a ``SparsePauliOp`` with complex coefficients by PREPARE, SELECT and UNPREPARE."""
    weights = np.sqrt(np.abs(operator.coeffs))
    prepare = circuits.prepare_state(weights * np.exp(1j * np.angle(operator.coeffs)))
    circuit = QuantumCircuit(operator.num_qubits + prepare.num_qubits)
    ancillas = circuit.qubits[operator.num_qubits :]
    circuit.compose(prepare, ancillas, inplace=True)
    for index, label in enumerate(operator.paulis.to_labels()):
        for qubit, letter in enumerate(reversed(label)):
            if letter != "I":
                gate = PAULI_GATES[letter].control(len(ancillas), ctrl_state=index, annotated=False)
                circuit.append(gate, [*ancillas, qubit])
    circuit.compose(circuits.prepare_state(weights).inverse(), ancillas, inplace=True)
    return circuits.BlockEncoding(
        circuit, num_system_qubits=operator.num_qubits, subnormalization=np.sum(weights**2)
    )


# This matrix is complex, indefinite and not Hermitian. The first term dominates, which bounds the
# singular values by 2 - 1 and 2 + 1.
operator = SparsePauliOp(["ZZ", "XI", "IY", "XX"], [2, 0.5, 0.3j, -0.2])
SINGULAR_VALUES = (1, 3)
encoding = build_pauli_encoding(operator)
target = np.array([1, 1j, 0, -1]) / np.sqrt(3)
expected = np.linalg.solve(operator.to_matrix(), target)

entry = predict_from_block_encoding(
    encoding, target, [0, 1, 0, 0], singular_values=SINGULAR_VALUES, shots=100_000, random_state=0
)
print(f"x[1] = {entry.value:.3f} +- {entry.stderr:.3f}, and NumPy gives {expected[1]:.3f}")

circuit = circuits.build_solution_circuit(encoding, target, SINGULAR_VALUES, tol=0.01, amplify=True)
amplitudes = Statevector(circuit).data[:4]
probability = np.linalg.norm(amplitudes) ** 2
fidelity = abs(np.vdot(expected, amplitudes)) ** 2 / probability / np.linalg.norm(expected) ** 2
print(
    f"{circuit.metadata['applications']} applications of the encoding give a fidelity of "
    f"{fidelity:.5f}, with probability {probability:.2f}"
)
