import io

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit, qpy
from qiskit.quantum_info import Statevector
from scipy import sparse

from qlinreg import TooLargeError
from qlinreg.circuits import BlockEncoding, build_solution_circuit, count_gates, lower
from tests.block_encodings import create_encoding, draw_array, draw_matrix, draw_state
from tests.problems import load_workload, seeds

IDENTITY = BlockEncoding(QuantumCircuit(2), num_system_qubits=1, subnormalization=2)


def simulate_solution(circuit, size):
    """Return the first ``size`` amplitudes after postselection, not normalised."""
    return Statevector(circuit).data[:size]


def compute_fidelity(first, second):
    return abs(np.vdot(first, second) / np.linalg.norm(first) / np.linalg.norm(second)) ** 2


@given(seeds, st.integers(1, 5), st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_array_circuit_prepares_the_pseudoinverse_solution(seed, rows, columns, rank, is_complex):
    rng = np.random.default_rng(seed)
    A = draw_matrix(rng, rows, columns, min(rank, rows, columns), is_complex)
    b = draw_array(rng, rows, is_complex)
    circuit = build_solution_circuit(A, b)
    amplitudes = simulate_solution(lower(circuit), columns)
    expected = np.linalg.pinv(A, rtol=1e-10) @ b / np.linalg.norm(b)
    metadata = circuit.metadata
    error = np.linalg.norm(metadata["scale"] * amplitudes - expected)
    assert error <= 1.001e-3 * np.linalg.norm(expected)
    assert compute_fidelity(amplitudes, expected) >= 1 - 1.001e-6
    assert np.linalg.norm(amplitudes) ** 2 == pytest.approx(metadata["success_probability"])
    assert metadata["success_probability"] >= metadata["min_success_probability"] - 1e-9


@settings(max_examples=8)
@given(seeds, st.booleans(), st.booleans(), st.integers(1, 3))
def test_encoding_circuit_has_the_requested_fidelity(seed, is_complex, amplify, ancilla_count):
    rng = np.random.default_rng(seed)
    encoding, A = create_encoding(rng, [2.5, 1], 3, is_complex, ancilla_count)
    b = draw_state(rng, 2, is_complex)
    circuit = build_solution_circuit(encoding, b, (1, 2.5), tol=0.01, amplify=amplify)
    lowered = lower(circuit)
    amplitudes = simulate_solution(lowered, 2)
    assert compute_fidelity(amplitudes, np.linalg.solve(A, b)) >= 1 - 1.001e-4
    min_probability = circuit.metadata["min_success_probability"]
    assert np.linalg.norm(amplitudes) ** 2 >= min_probability >= 0.95 * amplify
    assert circuit.metadata["success_probability"] is None
    count = count_gates(circuit)
    assert count.two_qubit_gates == lowered.count_ops()["cx"]
    assert count.depth == lowered.depth(lambda instruction: instruction.name == "cx")


@settings(max_examples=8)
@given(seeds, st.integers(1, 3), st.integers(1, 2), st.booleans(), st.floats(0.05, 1))
def test_kernel_reflection_is_accurate_for_any_norm_estimate(seed, rows, rank, is_complex, factor):
    rng = np.random.default_rng(seed)
    A = draw_matrix(rng, rows, 2, min(rank, rows), is_complex)
    b = draw_state(rng, rows, is_complex)
    expected = np.linalg.pinv(A, rtol=1e-10) @ b
    norm = np.linalg.norm(expected)
    circuit = build_solution_circuit(A, b, tol=0.01, solution_norm=factor * norm)
    amplitudes = simulate_solution(circuit, 2)
    assert np.linalg.norm(amplitudes / np.linalg.norm(amplitudes) - expected / norm) <= 0.01
    metadata = circuit.metadata
    assert np.linalg.norm(amplitudes) ** 2 == pytest.approx(metadata["success_probability"])
    assert metadata["success_probability"] >= metadata["min_success_probability"] - 1e-9


@pytest.mark.parametrize(("factor", "amplify"), [(1, False), (0.6, True)])
def test_kernel_reflection_of_an_encoding_rarely_fails(factor, amplify):
    rng = np.random.default_rng(0)
    encoding, A = create_encoding(rng, [2.5, 1], 3, ancilla_count=2)
    b = draw_state(rng, 2, True)
    expected = np.linalg.solve(A, b)
    options = {"amplify": amplify, "solution_norm": factor * np.linalg.norm(expected)}
    circuit = build_solution_circuit(encoding, b, (1, 2.5), tol=0.01, **options)
    lowered = lower(circuit)
    amplitudes = simulate_solution(lowered, 2)
    assert compute_fidelity(amplitudes, expected) >= 1 - 1e-4
    assert np.linalg.norm(amplitudes) ** 2 > 0.95
    assert count_gates(circuit).two_qubit_gates == lowered.count_ops()["cx"]


def test_encoding_circuit_handles_many_ancillas_and_a_null_space():
    rng = np.random.default_rng(0)
    encoding, A = create_encoding(rng, [2, 0], 2.5, ancilla_count=7)
    b = draw_state(rng, 2, True)
    circuit = build_solution_circuit(encoding, b, (2, 2), tol=0.01)
    solution = circuit.metadata["scale"] * simulate_solution(circuit, 2)
    assert solution == pytest.approx(np.linalg.pinv(A, rtol=1e-10) @ b, rel=0.01)


def test_applications_in_metadata_match_the_unrolled_circuit():
    circuit = QuantumCircuit(2)
    circuit.crx(2, 0, 1)
    encoding = BlockEncoding(circuit, num_system_qubits=1, subnormalization=1)
    solution = build_solution_circuit(encoding, [1, 1], (0.5, 1), tol=0.1, amplify=True)
    unrolled = solution.decompose(["amplify", "qsvt*", "encoding*"], reps=3)
    assert unrolled.count_ops()["crx"] == solution.metadata["applications"]


def test_amplification_exceeds_90_percent_on_diabetes():
    X, y = load_workload("diabetes-4")
    before, after = (
        simulate_solution(build_solution_circuit(X, y, amplify=amplify), 4)
        for amplify in (False, True)
    )
    assert np.linalg.norm(before) ** 2 < 0.3
    assert np.linalg.norm(after) ** 2 > 0.95
    assert compute_fidelity(after, np.linalg.pinv(X) @ y) >= 1 - 1e-6


def test_amplification_exceeds_90_percent_on_a_poisson_matrix():
    A = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(16, 16))
    b = np.ones(16)
    circuit = build_solution_circuit(A, b, tol=0.03, amplify=True, min_solution_norm=20)
    amplitudes = simulate_solution(circuit, 16)
    assert np.linalg.norm(amplitudes) ** 2 > 0.95
    assert compute_fidelity(amplitudes, np.linalg.solve(A.toarray(), b)) >= 1 - 0.03**2
    default = build_solution_circuit(A, b, tol=0.03, amplify=True).metadata
    assert default["success_probability"] > 0.95
    assert default["applications"] > 4 * circuit.metadata["applications"]


def test_solution_circuit_can_be_stored_inverted_and_controlled():
    rhs = QuantumCircuit(2)
    rhs.h([0, 1])
    circuit = build_solution_circuit([[1, 0], [0, 1j], [1, 1]], rhs, tol=0.1, amplify=True)
    state = Statevector(circuit)
    assert compute_fidelity(state.data[:2], np.linalg.pinv([[1, 0], [0, 1j], [1, 1]]).sum(1)) > 0.99
    file = io.BytesIO()
    qpy.dump(circuit, file)
    file.seek(0)
    assert Statevector(qpy.load(file)[0]) == state
    assert state.evolve(circuit.inverse()).data[0] == pytest.approx(1)
    controlled = Statevector.from_int(1, 16).evolve(circuit.to_gate().control(annotated=False))
    assert controlled.data[1::2] == pytest.approx(state.data)


def test_long_circuit_is_counted_without_unrolling():
    circuit = build_solution_circuit(IDENTITY, [1, 1], (1e-9, 2), amplify=True)
    assert count_gates(circuit).two_qubit_gates > circuit.metadata["applications"] > 1e19


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"A": QuantumCircuit(2)}, "A must be an array, not a QuantumCircuit.*BlockEncoding"),
        ({"A": IDENTITY}, "needs singular_values"),
        ({"A": IDENTITY, "singular_values": (1, 3)}, "3, exceeds subnormalization=2"),
        ({"A": IDENTITY, "singular_values": (1, 2), "b": [1, 2, 3]}, "b has 2 qubits"),
        ({"A": np.zeros((2, 2))}, "A is all zeros"),
        ({"A": [[1, 1], [-1, -1]]}, "b is orthogonal to the range of A"),
        ({"b": [0, 0]}, "b is all zeros"),
        ({"b": [1, 2, 3]}, "each of the 2 rows of A"),
        ({"b": np.eye(2)}, "b must be one vector"),
        ({"singular_values": (1.5, 2)}, "does not contain.*from 1 to 2"),
        ({"singular_values": (1, 1.5)}, "does not contain.*from 1 to 2"),
        ({"singular_values": (0, 2)}, "0 < min <= max"),
        ({"tol": 0}, "tol must be"),
        ({"amplify": "yes"}, "amplify must be True or False"),
        ({"min_success_probability": 1}, "min_success_probability must be"),
        ({"solution_norm": 0}, "solution_norm must be above 0"),
        ({"min_solution_norm": 2}, "min_solution_norm must be above 0 and at most 1"),
    ],
)
def test_invalid_argument_raises_with_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        build_solution_circuit(**{"A": np.diag([1, 2]), "b": [1, 1]} | arguments)


def test_large_array_is_refused_with_a_pointer_to_block_encoding():
    with pytest.raises(TooLargeError, match=r"100,000 columns.*BlockEncoding"):
        build_solution_circuit(sparse.eye_array(100_000), np.ones(100_000))
