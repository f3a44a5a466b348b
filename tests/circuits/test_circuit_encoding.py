import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import Gate, Parameter
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import Operator, SparsePauliOp, random_clifford

from qlinreg.circuits import BlockEncoding, lower


@pytest.mark.parametrize(
    ("append", "cause"),
    [
        (lambda circuit: circuit.measure_all(), "'measure' instruction"),
        (lambda circuit: circuit.reset(1), "'reset' instruction"),
        (lambda circuit: circuit.initialize([0, 1], 0), "initialize contains resets"),
        (lambda circuit: circuit.ry(Parameter("t"), 0), "free parameter t"),
        (lambda circuit: circuit.append(Gate("oracle", 1, []), [0]), "inverse.*oracle"),
    ],
)
def test_block_encoding_rejects_a_circuit_that_is_not_unitary(append, cause):
    circuit = QuantumCircuit(2)
    append(circuit)
    with pytest.raises(ValueError, match=cause):
        BlockEncoding(circuit, num_system_qubits=1, subnormalization=1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"circuit": np.eye(4)}, "must be a QuantumCircuit, not ndarray"),
        ({"num_system_qubits": 3}, "num_system_qubits=3 exceeds the 2 qubits"),
        ({"num_system_qubits": 0}, "num_system_qubits must be an integer of at least 1"),
        *[
            ({"subnormalization": value}, "subnormalization must be a positive, finite")
            for value in (0, -1, np.inf, np.nan, 1j, None)
        ],
    ],
)
def test_block_encoding_rejects_an_invalid_argument(arguments, cause):
    defaults = {"circuit": QuantumCircuit(2), "num_system_qubits": 1, "subnormalization": 1}
    with pytest.raises(ValueError, match=cause):
        BlockEncoding(**defaults | arguments)


def test_block_encoding_copies_its_circuit_without_barriers():
    circuit = QuantumCircuit(2, 1, global_phase=0.3)
    circuit.h(0)
    circuit.barrier()
    expected = Operator(circuit)
    encoding = BlockEncoding(circuit, num_system_qubits=1, subnormalization=2)
    circuit.x(1)
    assert Operator(encoding.gate) == expected
    assert Operator(encoding.gate.inverse()) == expected.adjoint()


@pytest.mark.parametrize(
    "operation", [random_clifford(2, seed=0), PauliEvolutionGate(SparsePauliOp(["XI", "ZZ"]), 1)]
)
def test_block_encoding_cancels_its_inverse_after_synthesis(operation):
    circuit = QuantumCircuit(2)
    circuit.append(operation, [0, 1])
    gate = BlockEncoding(circuit, num_system_qubits=1, subnormalization=1).gate
    assert Operator(gate).equiv(lower(circuit))
    pair = QuantumCircuit(2).compose(gate).compose(gate.inverse())
    assert Operator(lower(pair)) == Operator(np.eye(4))
