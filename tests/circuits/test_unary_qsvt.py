import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector

from qlinreg.backends import Experiment
from qlinreg.circuits import count_gates, lower
from qlinreg.circuits.givens import unroll_givens_gates
from qlinreg.circuits.lowering import get_preparation_angles, parameterize_preparations
from qlinreg.circuits.unary_encoding import GivensMesh
from qlinreg.circuits.unary_qsvt import UnaryQSVTGate, build_row_readout, compose_unary_qsvt
from tests.problems import matrices, seeds


def create_inputs(X, degree, seed):
    """Return a mesh for ``X``, random phase factors, a unit target and a unit row."""
    rng = np.random.default_rng(seed)
    matrix = np.triu(X[: X.shape[1]])
    target, row = (rng.normal(size=length) for length in matrix.shape)
    mesh = GivensMesh(matrix, np.linalg.norm(matrix, 2))
    phases = rng.uniform(-3, 3, degree + 1)
    return mesh, phases, target / np.linalg.norm(target), row / np.linalg.norm(row)


def build_circuit(mesh, phases, target, row):
    gate = UnaryQSVTGate(mesh, len(phases) - 1, phases.copy)
    return compose_unary_qsvt(gate, 0.6, 0.8 * target, build_row_readout(row))


def compute_probabilities(circuit):
    return Statevector(lower(circuit).remove_final_measurements(False)).probabilities()


def evaluate_sequence(phases, sigma):
    """Return the real part of the first entry of the 2 x 2 product of phases and reflections."""
    cosine = np.sqrt(1 - sigma**2)
    product = np.diag(np.exp(1j * phases[0] * np.array([1, -1])))
    for phase in phases[1:]:
        product = product @ [[sigma, cosine], [cosine, -sigma]] * np.exp([1j * phase, -1j * phase])
    return product[0, 0].real


@given(matrices(rows=(1, 3), columns=(1, 3)), st.sampled_from([1, 3, 7]), seeds)
def test_unary_qsvt_transforms_the_singular_values(X, degree, seed):
    mesh, phases, target, row = create_inputs(X, degree, seed)
    left, singular_values, right = np.linalg.svd(mesh.block, full_matrices=False)
    transformed = left * [evaluate_sequence(phases, sigma) for sigma in singular_values] @ right
    probabilities = compute_probabilities(build_circuit(mesh, phases, target, row))
    expected = 2 * 0.6 * 0.8 * row @ transformed @ target
    assert probabilities[1] - probabilities[2] == pytest.approx(expected, abs=1e-9)


@given(matrices(columns=(1, 5)), st.sampled_from([1, 3, 29]))
def test_unary_qsvt_counts_the_gates_of_its_decomposition(X, degree):
    circuit = build_circuit(*create_inputs(X, degree, 0))
    count = count_gates(circuit)
    expected = count_gates(lower(circuit))
    assert (count.two_qubit_gates, count.depth) == (expected.two_qubit_gates, expected.depth)


def test_unary_qsvt_takes_n_squared_minus_one_cx_gates_for_each_degree():
    X = np.random.default_rng(0).normal(size=(4, 4))
    counts = [count_gates(build_circuit(*create_inputs(X, degree, 0))) for degree in (5, 7)]
    assert [count.two_qubit_gates for count in counts] == [102, 102 + 2 * 15]


def test_unary_qsvt_template_binds_to_another_target_and_row():
    mesh, phases, target, row = create_inputs(np.random.default_rng(0).normal(size=(3, 3)), 3, 0)
    template = unroll_givens_gates(
        parameterize_preparations(build_circuit(mesh, phases, row, target))
    )
    circuit = build_circuit(mesh, phases, target, row)
    assert Experiment.of(circuit).requirements.conserves_weight
    assert set(template.count_ops()) == {"x", "rz", "xx_plus_yy", "measure"}
    bound = template.assign_parameters(get_preparation_angles(circuit))
    np.testing.assert_allclose(
        compute_probabilities(bound), compute_probabilities(circuit), atol=1e-12
    )
