from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_diabetes

from qlinreg import ConvergenceError, QSVTRegressor, SchuldRegressor, TooLargeError
from qlinreg.circuits import lower
from qlinreg.gate.encodings import arrays
from tests.gate.helpers import DIABETES, IRIS
from tests.problems import compute_relative_error, create_regression_data, load_workload


@pytest.mark.parametrize(
    ("name", "qubits", "max_gates"),
    [("iris-2", 3, 46), ("diabetes-4", 5, 151), ("diabetes", 9, 19_100)],
)
def test_planned_degree_meets_tolerance_within_gate_limit(name, qubits, max_gates):
    X, y = load_workload(name)
    model = QSVTRegressor(rounds=1, tol=1e-3, backend="aer").fit(X, y)
    circuit = lower(model.circuit(X[0]), ["cx", "rz", "sx", "x"])
    assert compute_relative_error(model, X, y) < 1e-3
    assert model.resources().two_qubit_gates == circuit.count_ops()["cx"] <= max_gates
    assert (circuit.num_qubits, model.given_) == (qubits, "entries")
    assert model.set_params(shots="auto", tol=0.01).resources(X, y).total_shots < 1e9


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"reduce_rows": False},
        {"backend": "fake_manila", "block_encoding": "binary"},
        {"block_encoding": "unary"},
        {"backend": "fake_guadalupe", "block_encoding": "unary", "degree": 5},
    ],
)
@pytest.mark.parametrize("has_duplicate_column", [False, True])
def test_qsvt_circuit_and_decoding_do_not_depend_on_singular_vectors(
    options, has_duplicate_column, monkeypatch
):
    X = IRIS[0][::20, [0, 1, 0] if has_duplicate_column else [0, 1]]
    y = IRIS[1][::20]

    def fit_and_collect_results():
        defaults = {"backend": "aer", "rounds": 2, "tol": 1e-6, "shots": 4000, "random_state": 0}
        model = QSVTRegressor(**defaults | options).fit(X, y)
        scores = model.terms(X[0])[0].serialize_scores()
        return model.circuit(X[0]), [*model.coef_, scores, *model.estimate(X).value]

    def compute_randomized_svd(matrix, rank, compute_svd=arrays.compute_svd):
        svd = compute_svd(matrix, rank)
        rng = np.random.default_rng(0)
        left, right = (np.linalg.qr(rng.normal(size=(size, rank)))[0] for size in matrix.shape)
        return replace(svd, left=left, right=right.T)

    circuit, values = fit_and_collect_results()
    monkeypatch.setattr(arrays, "compute_svd", compute_randomized_svd)
    randomized_circuit, randomized_values = fit_and_collect_results()
    assert (lower(randomized_circuit), randomized_values) == (lower(circuit), values)
    # As a control, the exact evolution does use the singular vectors.
    assert SchuldRegressor(rounds=1, backend="aer").fit(X, y).error_ > 0.1


def test_rank_deficient_data_is_encoded_as_triangular_factor_unless_rcond_truncates():
    X, y = create_regression_data(0, 20, 5, rank=3)
    model = QSVTRegressor().fit(X, y)
    assert np.count_nonzero(model.fitted_targets_[0].fit.plan.inversion.encoding.data) == 3 * 5 - 3
    assert model.given_ == "entries"
    assert QSVTRegressor(rcond=0.1).fit(X, y).given_ == "eigenvectors"
    assert SchuldRegressor(evolution="walk").fit(X, y).given_ == "eigenvectors"


def test_excessive_degree_runs_only_on_spectral_backend():
    X, y = create_regression_data(0, 30, 3, condition=1e7)
    with pytest.raises(TooLargeError, match=r"degree of [\d,]{11}.*spectral"):
        QSVTRegressor(backend="aer").fit(X, y)
    with pytest.raises(TooLargeError, match="up to degree 20,001"):
        QSVTRegressor(backend="fake_kingston", degree=10**6 + 1).resources(*IRIS)
    model = QSVTRegressor().fit(X, y)
    assert (model.backend_, compute_relative_error(model, X, y) < 1e-8) == ("spectral", True)
    assert model.resources().two_qubit_gates > model.resources().degree > 10**7
    with pytest.raises(TooLargeError, match="two-qubit gates"):
        lower(model.circuit(X[0]))


@pytest.mark.parametrize(
    ("columns", "max_raw_error", "max_rounds"), [([0, 1, 2, 3], 0.06, 4), ([4, 5, 6, 7], 0.3, 7)]
)
def test_qsvt_on_fake_kingston_converges_with_one_compilation(columns, max_raw_error, max_rounds):
    X, y = load_diabetes(return_X_y=True)
    model = QSVTRegressor(backend="fake_kingston", shots=32_768, tol=1e-4, random_state=0)
    assert compute_relative_error(model.fit(X[:, columns], y), X[:, columns], y) < 1e-4
    assert model.raw_error_ < max_raw_error
    assert model.n_iter_ <= max_rounds
    assert (
        len({id(result.compiled) for record in model.history_ for result in record.outcomes}) == 1
    )


@pytest.mark.parametrize(
    ("degree", "error", "message"),
    [(4, ValueError, "odd"), (0, ValueError, "degree"), (3, ConvergenceError, "Set degree=35")],
)
def test_invalid_or_insufficient_degree_raises(degree, error, message):
    with pytest.raises(error, match=message):
        QSVTRegressor(degree=degree).fit(*DIABETES)
