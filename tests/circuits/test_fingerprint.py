"""Fingerprints are hashed into the keys of stored jobs, so their bytes must never change."""

import numpy as np
import pytest
from qiskit import QuantumCircuit

from qlinreg import circuits
from qlinreg.circuits.diagonal import PhaseTableGate, ZeroPhaseGate
from qlinreg.circuits.eigenbasis import DiagonalPredictionStateGate
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.circuits.multiplexer import MultiplexedRotationGate
from qlinreg.circuits.phase_estimation import InverseFourierGate
from qlinreg.runs import compute_digest

X = np.array([[2.0, 0.5, 1.0], [0.0, 1.5, -1.0], [0.0, 0.0, 0.7]])
ANGLES = np.array([0.1, 0.2, -0.7, 1.3])


def wrap_gate(gate):
    return QuantumCircuit(gate.num_qubits).compose(gate)


def build_standard_gates():
    circuit = QuantumCircuit(2, 2)
    circuit.ry(0.3, 0)
    circuit.cx(0, 1)
    circuit.measure([0, 1], [1, 0])
    return circuit


def build_control_flow():
    circuit = build_standard_gates()
    with circuit.if_test((0, 1)):
        circuit.x(1)
    return circuit


BUILDERS = {
    "standard": build_standard_gates,
    "control_flow": build_control_flow,
    "annotated": lambda: wrap_gate(MultiplexedRotationGate(ANGLES).control(annotated=True)),
    "multiplexer": lambda: wrap_gate(MultiplexedRotationGate(ANGLES, "z", closed=False)),
    "sparse_multiplexer": lambda: circuits.block_encoding(X),
    "phase_table": lambda: wrap_gate(PhaseTableGate(ANGLES)),
    "zero_phase": lambda: wrap_gate(ZeroPhaseGate(2, 0.3)),
    "inverse_fourier": lambda: wrap_gate(InverseFourierGate(3)),
    "state_preparation": lambda: circuits.prepare_state([1, -2, 3]),
    "diagonal_preparation": lambda: wrap_gate(DiagonalPredictionStateGate(X[0], X[1], X[0])),
    "lmr": lambda: circuits.lmr_evolution(X, 0.5, 2, copies=7),
    "walk": lambda: circuits.walk_evolution(X, 1, steps=3),
    "inverse_walk": lambda: circuits.walk_evolution(X, 1, steps=3).inverse(),
    # This circuit also contains the query gate, and the reflection with its nested gates.
    "qsvt": lambda: circuits.qsvt(X, [1, 2, 3], [1, 0, -1], ANGLES),
}
EXPECTED_DIGESTS = {
    "standard": "05ffc90ecfc5118151fc",
    "control_flow": "b0353e75885abe1b067f",
    "annotated": "42be943691076792ba36",
    "multiplexer": "9a383579848d2de81d06",
    "sparse_multiplexer": "cf68322ba8f813c4f456",
    "phase_table": "fce918b376610abd20b4",
    "zero_phase": "6f4651d583d5ba4cb6cc",
    "inverse_fourier": "e454ada32fe45b4d37e2",
    "state_preparation": "9974532a015bbaf2a119",
    "diagonal_preparation": "c2ffd7a74862a665257c",
    "lmr": "6bf59348810c08da4389",
    "walk": "11bcc89bbd7b8ccefe0c",
    "inverse_walk": "7155ef9182426926d894",
    "qsvt": "4234a546f4fc14164cc2",
}


@pytest.mark.parametrize("gate_kind", BUILDERS)
def test_fingerprint_circuit_matches_pinned_digest(gate_kind):
    digest = compute_digest(fingerprint_circuit(BUILDERS[gate_kind]()))
    assert digest == EXPECTED_DIGESTS[gate_kind]
