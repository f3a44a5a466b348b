import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from qiskit import QuantumCircuit
from scipy import sparse

from qlinreg import (
    PseudoinverseRegressor,
    QSVTRegressor,
    ReplayWarning,
    SchuldRegressor,
    solve_linear_system,
)
from tests.block_encodings import draw_array, draw_matrix
from tests.fakes.ibm import IBMService, simulate_program
from tests.problems import seeds

A = np.array([[2, 0.5j], [0, -2]])
b = np.array([1, 1j])
sizes = st.integers(1, 4)


@given(seeds, sizes, sizes, sizes, st.booleans(), st.booleans())
def test_solution_matches_the_pseudoinverse(seed, rows, columns, rank, complex_matrix, complex_rhs):
    rng = np.random.default_rng(seed)
    matrix = draw_matrix(rng, rows, columns, min(rank, rows, columns), complex_matrix)
    matrix = matrix * np.geomspace(1, 100, columns)
    rhs = draw_array(rng, rows, complex_rhs)
    expected = np.linalg.pinv(matrix, rtol=1e-12) @ rhs
    result = solve_linear_system(matrix, rhs, backend="aer")
    assert (result.solution.dtype, result.executed) == (expected.dtype, True)
    assert np.linalg.norm(result.solution - expected) <= 1e-10 * np.linalg.norm(expected)
    # One round has no line search, so this holds the circuits themselves to the pseudo-inverse.
    raw = solve_linear_system(matrix, rhs, backend="aer", rounds=1, tol=1e-3)
    assert raw.error == pytest.approx(raw.raw_error, abs=1e-12)
    residual = np.linalg.norm(matrix @ (raw.solution - expected))
    assert residual <= 1e-3 * np.linalg.norm(matrix @ expected)


def test_errors_show_the_first_round_and_the_refinement():
    raw = solve_linear_system(A, b, degree=3, rounds=1)
    assert raw.error == pytest.approx(np.linalg.norm(A @ raw.solution - b) / np.linalg.norm(b))
    refined = solve_linear_system(A, b, degree=3)
    assert refined.raw_error == pytest.approx(raw.error)
    assert refined.raw_error > 1e-3 > 1e-10 > refined.error == refined.errors[-1]
    assert refined.resources.rounds == len(refined.errors) > 1


@pytest.mark.parametrize("matrix", [A, A.real, A.real + 0j])
@pytest.mark.parametrize("rhs", [np.eye(2), np.array([[1, 0, 1j], [2j, 0, 3]]), b[:, None]])
@pytest.mark.parametrize("convert", [np.asarray, sparse.coo_matrix])
def test_several_right_hand_sides_and_sparse_inputs_are_solved(matrix, rhs, convert):
    solution = solve_linear_system(convert(matrix), convert(rhs), backend="spectral").solution
    np.testing.assert_allclose(solution, np.linalg.solve(matrix, rhs), atol=1e-12, strict=True)


def test_constant_column_is_not_centred_even_if_the_solver_fits_an_intercept():
    solver = SchuldRegressor(fit_intercept=True)
    result = solve_linear_system([[1, 0], [1, 1], [1, 2]], [5, 6, 7], solver=solver)
    assert result.solution == pytest.approx([5, 1])
    assert result.resources.clock_qubits
    assert solver.fit_intercept


def test_zero_matrix_and_zero_rhs_give_a_zero_solution():
    result = solve_linear_system(np.zeros((2, 3)), b)
    assert (result.solution.tolist(), result.resources) == ([0, 0, 0], None)
    assert solve_linear_system(A, [0, 0]).solution.tolist() == [0, 0]


def test_extreme_column_scales_warn_that_the_norm_is_weighted():
    matrix = np.random.default_rng(0).normal(size=(2, 4)) * [1e-200, 1e-200, 1e-200, 1e200]
    with pytest.warns(UserWarning, match="differs from pinv"):
        result = solve_linear_system(matrix, [1, 2])
    assert matrix @ result.solution == pytest.approx([1, 2])


@pytest.mark.parametrize("backend", ["pennylane", "fake_manila"])
def test_sampled_solution_converges_on_other_backends(backend):
    options = {"shots": 4000, "tol": 0.01, "random_state": 0}
    result = solve_linear_system([[2, 0.5], [0, -2]], [1, 1], backend=backend, **options)
    assert result.solution == pytest.approx([0.625, -0.5], abs=0.02)
    assert result.backend == backend


def test_ibm_solution_resumes_from_its_run_directory(monkeypatch):
    service = IBMService.start(monkeypatch)
    service.execute = simulate_program
    options = {"backend": "ibm_manila", "shots": 2000, "rounds": 2, "run_dir": "runs"}
    first = solve_linear_system([[1 + 2j]], [3j], **options)
    assert first.solution == pytest.approx([1.2 + 0.6j], abs=0.02)
    with pytest.warns(ReplayWarning):
        second = solve_linear_system([[1 + 2j]], [3j], **options)
    assert second.solution == first.solution
    assert (len(service.submitted), second.resources.replayed) == (2, 2)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"A": QuantumCircuit(1)}, "A must be an array.*BlockEncoding"),
        ({"A": [1, 2]}, r"A must be a non-empty matrix, but has shape \(2,\)"),
        ({"A": [[1, 2], [3]]}, "A must be an array of numbers"),
        ({"A": [["a", "b"], ["c", "d"]]}, "A must be an array of numbers"),
        ({"A": [[1, np.nan * 1j], [0, 1]]}, "A contains NaN"),
        ({"b": [1, 2, 3]}, "each of the 2 rows of A"),
        ({"b": np.ma.masked_equal([1, 2], 2)}, "b has masked cells"),
        ({"fit_intercept": True}, "never centres"),
        ({"alpha": [1, 2]}, "alpha must be one number"),
        ({"solver": PseudoinverseRegressor()}, "solver must be a QSVTRegressor"),
        ({"shot": 10}, "Invalid parameter 'shot'"),
    ],
)
def test_invalid_argument_raises_with_cause(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        solve_linear_system(**{"A": A, "b": b} | arguments)


@pytest.mark.parametrize(
    ("X", "y", "name"), [(A, b.real, "X"), (A.real, b.tolist(), "y"), (sparse.csr_array(A), b, "X")]
)
def test_complex_fit_points_to_solve_linear_system(X, y, name):
    with pytest.raises(ValueError, match=f"{name} is complex.*solve_linear_system"):
        QSVTRegressor().fit(X, y)
