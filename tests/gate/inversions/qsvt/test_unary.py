import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from qiskit.quantum_info import Statevector
from sklearn.linear_model import Ridge

from qlinreg import NoSignalWarning, QlinregError, QSVTRegressor, TooLargeError
from qlinreg.backends import Task
from qlinreg.backends.spectral import compute_outcomes
from qlinreg.circuits import lower, prepare_state, unary_qsvt
from qlinreg.circuits.polynomials import ChebyshevInverse
from qlinreg.gate import Polynomial
from qlinreg.gate.encodings import Query
from qlinreg.gate.inversions.qsvt.unary import UnaryBlockEncoding
from qlinreg.gate.svd import SVD
from tests.problems import (
    compute_relative_error,
    create_regression_data,
    load_workload,
    seeds,
    solve_pseudoinverse,
)


def create_model(**options):
    return QSVTRegressor(block_encoding="unary", **options)


def get_inversion(model):
    return model.fitted_targets_[0].fit.plan.inversion


def simulate_probabilities(circuit):
    return Statevector(lower(circuit).remove_final_measurements(False)).probabilities()


@settings(max_examples=12)
@given(seeds, st.integers(1, 3), st.integers(1, 3), st.sampled_from([1, 3, 9]))
def test_closed_form_equals_the_decomposed_circuit(seed, features, rank, degree):
    X, y = create_regression_data(seed, 8, features, min(rank, features))
    inversion = get_inversion(create_model(degree=degree, rounds=1, backend="spectral").fit(X, y))
    rng = np.random.default_rng(seed)
    query = Query(rng.normal(size=features), rng.normal(size=len(inversion.arrays.data)))
    for term in [*inversion.terms(query), *inversion.split_terms(query)]:
        outcomes = compute_outcomes(Task(term.experiment, None))
        np.testing.assert_allclose(
            outcomes.dense(), simulate_probabilities(term.circuit), atol=1e-9
        )


@settings(max_examples=12)
@given(seeds, st.integers(1, 4), st.integers(1, 4))
def test_one_round_of_circuits_gives_the_pseudoinverse(seed, features, rank):
    X, y = create_regression_data(seed, 9, features, min(rank, features), condition=2)
    model = create_model(rounds=1, tol=1e-4, backend="aer").fit(X, y)
    assert model.executed_
    assert compute_relative_error(model, X, y) < 1e-4
    assert model.resources().qubits == features + min(rank, features) + 1


def test_refinement_gives_the_minimum_norm_weights_of_a_pivoted_matrix():
    X, y = create_regression_data(0, 12, 3)
    X = np.column_stack([X[:, 0], 2 * X[:, 0], np.ones(12), X[:, 1:]])
    model = create_model(backend="aer").fit(X, y)
    np.testing.assert_allclose(model.coef_, solve_pseudoinverse(X, y)[0], atol=1e-9)


def test_fit_matches_ridge_for_several_targets():
    X, y = create_regression_data(1, 15, 3)
    Y = np.column_stack([y, X[:, 0] - y])
    model = create_model(alpha=0.3).fit(X, Y)
    np.testing.assert_allclose(model.coef_, Ridge(0.3).fit(X, Y).coef_, atol=1e-9)
    assert model.block_encoding_ == model.estimators_[1].block_encoding_ == "unary"


def test_circuits_use_no_singular_vector():
    X, y = load_workload("diabetes-4")
    inversion = get_inversion(create_model(degree=5, rounds=1).fit(X, y))
    query = Query(np.arange(4.0), np.ones(4))
    encoding = pickle.loads(pickle.dumps(inversion.arrays))
    svd = encoding.svd
    # Keep only the largest singular value, which is the subnormalisation.
    encoding.svd = SVD(svd.norm, None, svd.singular_values[:1], None, None)
    encoding.any_query = None
    terms = UnaryBlockEncoding(encoding).create_weight_terms(inversion.polynomial, query)
    for term, expected in zip(terms, inversion.split_terms(query), strict=True):
        assert lower(term.circuit) == lower(expected.circuit)


def shift_one_phase(monkeypatch):
    solve_phases = Polynomial.standard_phases.func
    shifted = property(lambda self: solve_phases(self) + 0.05 * (np.arange(self.degree + 1) == 2))
    monkeypatch.setattr(Polynomial, "standard_phases", shifted)


def drop_one_gate(monkeypatch):
    split_rotations = unary_qsvt._split_rotations

    def split_without_one(mesh):
        first, middle, last = split_rotations(mesh)
        return first, middle[1:], last

    monkeypatch.setattr(unary_qsvt, "_split_rotations", split_without_one)


@pytest.mark.parametrize("inject_fault", [shift_one_phase, drop_one_gate])
def test_one_round_exposes_a_faulty_circuit(inject_fault, monkeypatch):
    X, y = load_workload("diabetes-4")
    model = create_model(rounds=1, tol=1e-4, backend="aer")
    assert model.fit(X, y).raw_error_ < 1e-4
    inject_fault(monkeypatch)
    assert model.fit(X, y).raw_error_ > 1e-3


def test_scores_counts_and_observable_give_the_prediction():
    X, y = load_workload("diabetes-4")
    model = create_model(rounds=1, tol=1e-6).fit(X, y)
    expected = pytest.approx(model.predict(X[:1])[0], rel=1e-9)
    probabilities = simulate_probabilities(model.circuit(X[0]))
    counts = {format(outcome, "09b"): value for outcome, value in enumerate(probabilities)}
    scores = model.scores(X[0])
    assert sum(scores[int(bits, 2)] * value for bits, value in counts.items()) == expected
    assert model.decode(counts, X[0]) == expected
    circuit, operator = model.observable(X[0])
    assert Statevector(circuit).expectation_value(operator).real == expected
    assert sorted(operator.paulis.to_labels()) == ["I" * 9, "I" * 8 + "Z", "I" * 7 + "ZI"]


def test_sampled_fit_works_beyond_64_qubits():
    X, y = create_regression_data(0, 200, 40, condition=2)
    model = create_model(backend="spectral", shots="auto", random_state=0).fit(X, y)
    assert model.resources().qubits == 81
    assert compute_relative_error(model, X, y) < 1e-3
    lower_bounds, upper_bounds = model.estimate(X[:5]).interval(0.999)
    assert ((lower_bounds < model.predict(X[:5])) & (model.predict(X[:5]) < upper_bounds)).all()


def test_round_splits_its_shots_between_two_circuits():
    X, y = load_workload("diabetes-4")
    model = create_model(backend="spectral", shots=10_000, rounds=2, random_state=0)
    forecast = model.resources(X, y)
    cost = model.fit(X, y).history_[1].cost
    assert (cost["circuits"], cost["shots"], cost["acceptance"]) == (2, 10_000, pytest.approx(1))
    assert (forecast.circuits, forecast.total_shots) == (4, 20_000)
    assert model.estimate_resources(3).circuits == 3


def test_forecast_shot_error_matches_the_measured_one():
    X, y = load_workload("diabetes-4")
    models = [
        create_model(degree=15, backend="spectral", shots=4096, rounds=1, random_state=seed).fit(
            X, y
        )
        for seed in range(30)
    ]
    measured = np.sqrt(np.mean([model.raw_error_**2 for model in models]))
    assert measured == pytest.approx(models[0].error_budget().total, rel=0.25)


@pytest.mark.parametrize("degree", [1, 7, 301])
def test_standard_scale_bounds_the_polynomial_tightly(degree):
    polynomial = ChebyshevInverse(degree, 0.05)
    peak = np.abs(polynomial(np.linspace(1e-9, 1, 100_001))).max()
    assert peak < polynomial.standard_scale < 1.011 * peak


@pytest.mark.parametrize("options", [{"reduce_rows": False}, {"state_preparation": prepare_state}])
def test_custom_states_exclude_the_unary_encoding(options):
    X, y = create_regression_data(0, 4, 2)
    with pytest.raises(ValueError, match="block_encoding='binary'"):
        create_model(**options).fit(X, y)
    model = QSVTRegressor(backend="fake_kingston", rounds=1, **options)
    assert model.resources(X, y).block_encoding == "binary"


def test_unknown_name_and_too_many_features_are_rejected():
    X, y = create_regression_data(0, 140, 129)
    with pytest.raises(ValueError, match="block_encoding"):
        QSVTRegressor(block_encoding="one-hot").fit(X, y)
    with pytest.raises(TooLargeError, match="at most 128 features"):
        create_model().fit(X, y)
    model = QSVTRegressor(backend="fake_kingston", degree=1, rounds=1, tile_count=1)
    with pytest.warns(NoSignalWarning):
        assert model.resources(X, y).block_encoding == "binary"


@pytest.mark.parametrize(
    ("backend", "expected"),
    [
        ("aer", "binary"),
        ("fake_kingston", "unary"),
        ("fake_manila", "binary"),  # It has 5 qubits, and the unary circuit needs 9.
    ],
)
def test_auto_chooses_the_encoding_with_the_better_forecast(backend, expected):
    model = QSVTRegressor(backend=backend, rounds=1, shots=20_000)
    assert model.resources(*load_workload("diabetes-4")).block_encoding == expected


def test_auto_is_binary_on_a_device_with_no_long_enough_line():
    X, y = load_workload("iris-2")
    model = QSVTRegressor(backend="fake_lima", rounds=1)  # Its 5 qubits form a T.
    assert model.resources(X, y).block_encoding == "binary"
    with pytest.raises(QlinregError, match="line"):
        model.set_params(block_encoding="unary").resources(X, y)


def test_noisy_fit_measures_the_forecast_acceptance_and_error():
    X, y = load_workload("diabetes-4")
    model = create_model(backend="fake_guadalupe", shots=50_000, rounds=1, random_state=0).fit(X, y)
    cost = model.history_[0].cost
    plan = model.fitted_targets_[0].fit.plan
    assert cost["damping"] < cost["acceptance"] < 0.6
    assert cost["acceptance"] == pytest.approx(plan.acceptance, rel=0.2)
    assert 0.5 < model.raw_error_ / model.error_budget().total < 2
