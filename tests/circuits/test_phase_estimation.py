import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import PhaseGate, QFTGate
from qiskit.quantum_info import Operator, Statevector

from qlinreg.circuits import controlled_powers, phase_estimation
from qlinreg.circuits.phase_estimation import InverseFourierGate


@pytest.mark.parametrize("qubits", range(1, 7))
def test_inverse_fourier_gate_matches_qiskit_with_half_the_cx_gates(qubits):
    expected = QuantumCircuit(qubits)
    for qubit in range(qubits // 2):
        expected.swap(qubit, qubits - 1 - qubit)
    expected.append(QFTGate(qubits).inverse(), range(qubits))
    gate = InverseFourierGate(qubits)
    assert Operator(gate) == Operator(expected)
    assert gate.definition.count_ops().get("cx", 0) == (qubits - 1) * (qubits + 2) // 2


@given(st.floats(0, 2 * np.pi), st.integers(1, 4), st.booleans())
def test_phase_estimation_follows_fejer_kernel(phase, controls, idle_qubit):
    circuit = phase_estimation(
        controlled_powers(PhaseGate, phase, controls), controls, idle_qubit=idle_qubit
    )
    size = controls + idle_qubit
    state = Statevector.from_int(2**size, 2 ** (size + 1)).evolve(circuit)
    amplitudes = np.fft.fft(np.exp(1j * phase * np.arange(2**controls)), 2**size)
    np.testing.assert_allclose(
        state.data[2**size :], amplitudes / 2 ** ((controls + size) / 2), atol=1e-12
    )
