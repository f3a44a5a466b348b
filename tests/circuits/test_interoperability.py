"""The built circuits support the operations of Qiskit and PennyLane."""

import io

import numpy as np
import pennylane as qml
import pytest
from matplotlib.figure import Figure
from qiskit import QuantumCircuit, qasm3, qpy, transpile
from qiskit.circuit import Parameter
from qiskit.quantum_info import DensityMatrix, Operator, random_statevector
from scipy.linalg import expm

from qlinreg import circuits, to_pennylane
from qlinreg.circuits import lower
from tests.circuits.helpers import COMPLEX_RHO, COMPLEX_X, EXACT_EVOLUTION

UNITARY_CIRCUITS = {
    "prepare_state": circuits.prepare_state([1, -2j, 3]),
    "exact_evolution": circuits.exact_evolution([[1, 2, 3], [0, 1, -1]], 0.7, 1),
    "walk_evolution": circuits.walk_evolution(COMPLEX_X.real, 1, steps=2),
    "phase_estimation": circuits.phase_estimation(EXACT_EVOLUTION, 1),
    "eigenvalue_inversion": circuits.eigenvalue_inversion([0, 1, 0.5, 0.3], branched=True),
    "partial_swap": circuits.partial_swap(1, 0.3, controlled=True),
    "block_encoding": circuits.block_encoding([[1, 2, 3], [0, 1, -1]]),
    "inverted_state": circuits.inverted_state(COMPLEX_X, EXACT_EVOLUTION, 1, [0, 1, 0.5, 0.3]),
    "qsvt": circuits.qsvt(COMPLEX_X.real, [1, 2], [3, 1], [1, 2]).remove_final_measurements(False),
    "accuracy_rotation": circuits.accuracy_rotation([[1]], [1], 1),
    "linear_classifier": circuits.linear_classifier([2, 1], 1),
}


@pytest.mark.parametrize("name", UNITARY_CIRCUITS)
def test_unitary_builder_supports_qiskit_operations_without_lowering(name):
    circuit = UNITARY_CIRCUITS[name]
    file = io.BytesIO()
    unitary = Operator(circuit)
    np.testing.assert_allclose(
        Operator(circuit.control(annotated=False)).data[1::2, 1::2], unitary, atol=1e-9
    )
    inverse = circuit.inverse(annotated=True)
    assert Operator(inverse) == Operator(lower(inverse)) == unitary.adjoint()
    compiled = transpile(circuit, basis_gates=["rz", "sx", "cz"], qubits_initially_zero=False)
    assert Operator.from_circuit(compiled).equiv(unitary, atol=1e-4)
    qpy.dump(circuit, file)
    assert Operator(qpy.load(io.BytesIO(file.getvalue()))[0]) == unitary
    assert Operator(qasm3.loads(qasm3.dumps(circuit))).equiv(unitary)


def test_qsvt_circuit_draws_with_matplotlib():
    axes = Figure().subplots()
    UNITARY_CIRCUITS["qsvt"].draw("mpl", ax=axes)
    assert axes.texts


@pytest.mark.parametrize(
    "build",
    [
        lambda t: circuits.exact_evolution(COMPLEX_X, t, 2),
        lambda t: circuits.lmr_evolution(COMPLEX_X, t, 2, copies=3),
    ],
)
def test_evolution_accepts_parameter_as_time(build):
    time = Parameter("t")
    parameterized = build(time)
    initial_state = DensityMatrix(random_statevector(8, seed=0))
    initial_state = (
        initial_state.expand(DensityMatrix.from_int(0, 4))
        if parameterized.num_qubits > 3
        else initial_state
    )
    expected = initial_state.evolve(lower(build(0.6)))
    assert initial_state.evolve(lower(parameterized.assign_parameters([0.6]))) == expected
    assert initial_state.evolve(lower(parameterized).assign_parameters([0.6])) == expected
    assert initial_state.evolve(lower(parameterized.assign_parameters([0.1]))) != expected
    assert list(parameterized.parameters) == [time]


def test_to_pennylane_differentiates_by_parameter():
    time = Parameter("t")
    circuit = QuantumCircuit(2)
    circuit.h(0)
    circuit.compose(circuits.exact_evolution(COMPLEX_X, time * time, 1), inplace=True)

    @qml.qnode(qml.device("default.qubit"))
    def measure_expectation(value):
        to_pennylane(circuit)(parameters=[value])
        return qml.expval(qml.X(0))

    gradient = qml.grad(measure_expectation)(qml.numpy.array(0.8))
    assert gradient == pytest.approx(
        1.6 * (1j * COMPLEX_RHO @ expm(0.64j * COMPLEX_RHO))[0, 0].real
    )
    with pytest.raises(ValueError, match="a value for each of"):
        to_pennylane(circuit)()
