import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from qiskit.circuit.library import StatePreparation
from qiskit.primitives import StatevectorSampler
from qiskit.quantum_info import Operator

from qlinreg import ConvergenceError, ReplayWarning, predict_from_block_encoding
from qlinreg.backends import Outcomes
from qlinreg.circuits import BlockEncoding, lower, prepare_state
from qlinreg.gate import Query, inverse_polynomial
from qlinreg.gate.encodings.block import OperatorEncoding
from qlinreg.gate.inversions.qsvt.circuit import CircuitBlockEncoding
from tests.block_encodings import create_encoding, draw_state
from tests.fakes.ibm import IBMService, simulate_program
from tests.problems import seeds
from tests.simulation import simulate_lowered_circuit

ENCODING, MATRIX = create_encoding(np.random.default_rng(0), [2, 1.6], 2.1)
TARGET = np.array([0.6, 0.8j])
SOLUTION = np.linalg.solve(MATRIX, TARGET)
QUERY = (
    SOLUTION / np.linalg.norm(SOLUTION) * np.exp([1j, 0.6j])
)  # The overlap is large and complex.
EXPECTED = np.vdot(QUERY, SOLUTION)


def predict(**arguments):
    defaults = {"encoding": ENCODING, "target": TARGET, "query": QUERY, "singular_values": (1.6, 2)}
    return predict_from_block_encoding(**defaults | arguments)


def simulate_term(term, component_count=1):
    outcomes = Outcomes.from_probabilities(simulate_lowered_circuit(term.circuit), None)
    return term.means(outcomes, component_count)


@settings(max_examples=6)
@given(seeds, st.booleans(), st.sampled_from([0, 1]), st.integers(1, 2))
def test_prediction_matches_the_pseudoinverse(seed, is_complex, last_value, ancilla_count):
    rng = np.random.default_rng(seed)
    values = [*rng.uniform(1, 2.5, 3), last_value]
    encoding, A = create_encoding(rng, values, 3, is_complex, ancilla_count)
    target = draw_state(rng, 4, is_complex)
    query = draw_state(rng, 4, is_complex)
    result = predict_from_block_encoding(
        encoding, 3 * target, prepare_state(query), singular_values=(1, 2.5), tol=1e-3
    )
    expected = np.vdot(query, np.linalg.pinv(A, rtol=1e-10) @ target)
    assert abs(result.value - expected) <= result.bias <= 1.05e-3
    real, imaginary = (simulate_term(terms[0])[0] for terms in result.terms)
    assert complex(real, imaginary) == pytest.approx(result.value, abs=1e-7)


@pytest.mark.parametrize("ancilla_count", [1, 6])
def test_resources_match_the_lowered_circuit(ancilla_count):
    encoding, A = create_encoding(np.random.default_rng(1), [2, 1.6], 2.5, True, ancilla_count)
    result = predict(encoding=encoding)
    assert abs(result.value - np.vdot(QUERY, np.linalg.solve(A, TARGET))) <= result.bias
    resources = result.resources
    lowered = lower(result.terms[0][0].circuit)
    assert resources.two_qubit_gates == lowered.count_ops()["cx"]
    assert (resources.qubits, resources.given) == (ancilla_count + 3, "block encoding")
    assert (resources.block_encoding, resources.circuits) == ("circuit", 3)


def test_unitary_matrix_needs_no_ancilla_and_one_application():
    circuit = QuantumCircuit(1, global_phase=1)
    circuit.append(StatePreparation([0.6, 0.8j]), [0])
    encoding = BlockEncoding(circuit, num_system_qubits=1, subnormalization=2)
    result = predict(encoding=encoding, singular_values=(2, 2))
    inverse = Operator(circuit).adjoint().data / 2
    assert result.value == pytest.approx(np.vdot(QUERY, inverse @ TARGET))
    assert result.resources.degree == 1


def test_weight_terms_split_the_prediction_by_entry():
    query = Query(prepare_state(QUERY), prepare_state(TARGET))
    block_encoding = CircuitBlockEncoding(OperatorEncoding(ENCODING, (1.6, 2), query))
    polynomial = inverse_polynomial(1.6 / 2.1, error=1e-4)
    (term,) = block_encoding.create_weight_terms(polynomial, query)
    expected = (QUERY.conj() * SOLUTION).real
    assert simulate_term(term, 2) == pytest.approx(expected, abs=1e-4)
    assert block_encoding.forecast_mean_square(polynomial, 1) == term.scores[0] ** 2


def test_upper_bound_that_is_too_low_does_not_change_the_value():
    assert predict(singular_values=(1.6, 1.6)).value == predict().value


def test_fixed_degree_reports_its_larger_bias():
    result = predict(degree=1)
    assert 0.01 < abs(result.value - EXPECTED) <= result.bias
    assert result.resources.degree == 1


def test_stderr_matches_the_spread_over_seeds():
    results = [predict(shots=1000, random_state=seed, check_bound=False) for seed in range(20)]
    spread = np.sqrt(np.mean([abs(result.value - EXPECTED) ** 2 for result in results]))
    assert spread == pytest.approx(results[0].stderr, rel=0.35)


@pytest.mark.parametrize(
    ("backend", "tolerance"),
    [("pennylane", 0.04), (StatevectorSampler(seed=0), 0.04), ("fake_manila", 0.35)],
)
def test_prediction_runs_on_other_backends(backend, tolerance):
    result = predict(backend=backend, shots=8000, tol=0.05, random_state=0)
    assert abs(result.value - EXPECTED) < tolerance < abs(EXPECTED)


def test_ibm_prediction_resumes_and_other_inputs_do_not_share_its_jobs(monkeypatch):
    service = IBMService.start(monkeypatch)
    service.execute = simulate_program
    options = {"backend": "ibm_manila", "shots": 4000, "tol": 0.05, "tile_count": 1}
    first = predict(**options)
    assert abs(first.value - EXPECTED) < first.ideal_bias + 4 * first.stderr
    service.error_scale = 3
    with pytest.warns(ReplayWarning):
        assert predict(**options).value == first.value
    assert len(service.submitted) == 1
    service.error_scale = 1
    negated = ENCODING.circuit.copy()
    negated.global_phase += np.pi
    encoding = BlockEncoding(negated, num_system_qubits=1, subnormalization=2.1)
    second = predict(encoding=encoding, **options)
    assert abs(second.value + EXPECTED) < second.ideal_bias + 4 * second.stderr
    assert len(service.submitted) == 2


def test_degree_above_the_limit_is_counted_but_not_run():
    assert predict(singular_values=(1e-9, 2), backend=None).resources.degree > 1e10
    with pytest.raises(ConvergenceError, match="narrower range as singular_values="):
        predict(singular_values=(1e-9, 2))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"encoding": QuantumCircuit(2)}, "must be a circuits.BlockEncoding"),
        ({"target": QuantumCircuit(2)}, "target has 2 qubits.*num_system_qubits=1"),
        ({"query": [1, 2, 3]}, "query has 2 qubits"),
        ({"query": [0, 0]}, "query is not a valid state.*all zeros"),
        ({"singular_values": (0, 2)}, "0 < min <= max"),
        ({"singular_values": (2, 1)}, "0 < min <= max"),
        ({"singular_values": (np.nan, 2)}, "0 < min <= max"),
        ({"singular_values": 2}, "0 < min <= max"),
        ({"singular_values": (1, 3)}, "3, exceeds subnormalization=2.1"),
        ({"degree": 4}, "degree must be odd"),
        ({"backend": "spectral"}, "no closed form.*block encoding"),
    ],
)
def test_invalid_argument_raises_with_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        predict(**arguments)
