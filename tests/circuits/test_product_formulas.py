import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Operator, SparsePauliOp, Statevector

from qlinreg.circuits import BlockEncoding, DataState, build_solution_circuit, lower
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.runs import compute_digest

HAMILTONIAN = SparsePauliOp(["XX", "ZI", "IZ", "YZ"], [0.5, 0.6, 0.3, 0.4])
EVOLUTION = QuantumCircuit(2).compose(PauliEvolutionGate(HAMILTONIAN, 0.8))
OPERATIONS = {
    "direct": EVOLUTION.data[0].operation,
    "nested": QuantumCircuit(2).compose(EVOLUTION.to_gate()).to_gate(),
    "controlled": EVOLUTION.to_gate().control(annotated=False),
    "annotated": EVOLUTION.to_gate().control(annotated=True),
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_copied_circuit_cancels_its_inverse_and_keeps_its_job_key(name):
    circuit = QuantumCircuit(OPERATIONS[name].num_qubits).compose(OPERATIONS[name])
    copy = DataState(circuit, features=1).circuit
    identity = Operator(np.eye(2**circuit.num_qubits))
    assert Operator(lower(EVOLUTION.compose(EVOLUTION.inverse()))) != Operator(np.eye(4))
    assert Operator(lower(copy.compose(copy.inverse()))) == identity
    assert Operator(copy) == Operator(lower(circuit))
    assert compute_digest(fingerprint_circuit(copy)) == compute_digest(fingerprint_circuit(circuit))


def test_amplified_solution_is_right_for_an_evolved_right_hand_side():
    circuit = QuantumCircuit(3)  # A = 3 I + X
    circuit.ry(np.pi / 3, 2)
    circuit.cx(2, 0)
    circuit.ry(-np.pi / 3, 2)
    encoding = BlockEncoding(circuit, num_system_qubits=2, subnormalization=4)
    solution = build_solution_circuit(encoding, EVOLUTION, (2, 4), tol=0.01, amplify=True)
    expected = np.linalg.solve(Operator(circuit).data[:4, :4], Statevector(lower(EVOLUTION)).data)
    overlap = np.vdot(expected, Statevector(lower(solution)).data[:4]) / np.linalg.norm(expected)
    assert abs(overlap) ** 2 > 0.95
