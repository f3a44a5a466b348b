import pytest
from qiskit import QuantumCircuit
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator

from qlinreg.backends.aer.compiler import NativeCompiler
from qlinreg.backends.requirements import compute_requirements
from qlinreg.circuits import count_gates
from qlinreg.circuits.fingerprint import fingerprint_circuit
from qlinreg.circuits.instruction import StructuredGate
from qlinreg.circuits.repetition import Repetition


class EntanglingGate(StructuredGate):
    def __init__(self):
        super().__init__("entangle", 2, [])

    def _define(self):
        circuit = QuantumCircuit(2)
        circuit.h(0)
        circuit.cx(0, 1)
        circuit.swap(0, 1)
        self.definition = circuit


def test_structured_gate_needs_only_a_definition():
    gate = EntanglingGate()
    circuit = QuantumCircuit(2).compose(gate)
    assert count_gates(circuit).two_qubit_gates == 4
    assert compute_requirements(circuit).passes == 3
    assert list(fingerprint_circuit(circuit)) == [[0, 1], [0], "h", [0, 1], "cx", [0, 1], "swap"]
    compiled = NativeCompiler(mixed=False).compile_circuit(circuit.measure_all(inplace=False))
    probabilities = AerSimulator().run(compiled).result().data()["probabilities"]
    assert probabilities == pytest.approx(Statevector(gate.definition).probabilities())


def test_repetition_multiplies_count_and_cost_without_unrolling():
    circuit = QuantumCircuit(2).compose(Repetition(EntanglingGate(), 10**12))
    assert count_gates(circuit).two_qubit_gates == 4 * 10**12
    assert compute_requirements(circuit).passes == 3 * 10**12
