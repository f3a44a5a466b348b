import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Statevector
from qiskit_aer import AerSimulator

from qlinreg.backends import Experiment, Session, Task, resolve_backend


@pytest.mark.parametrize("method", ["statevector", "density_matrix"])
def test_native_compiler_matches_qiskit_on_every_standard_gate(method):
    rng = np.random.default_rng(0)
    circuit = QuantumCircuit(5)
    for gate in get_standard_gate_name_mapping().values():
        if isinstance(gate, Gate) and gate.num_qubits:
            circuit.ry(1.0, circuit.qubits)
            angles = rng.uniform(0, 3, len(gate.params))
            circuit.append(gate.base_class(*angles), rng.permutation(5)[: gate.num_qubits].tolist())
    task = Task(Experiment.of(circuit.measure_all(inplace=False)), None)
    (outcomes,) = resolve_backend(AerSimulator(method=method)).run([task], Session())
    np.testing.assert_allclose(outcomes.dense(), Statevector(circuit).probabilities(), atol=1e-12)
