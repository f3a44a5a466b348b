import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine
from sklearn.linear_model import Ridge

from qlinreg import SchuldRegressor
from qlinreg.circuits import exact_evolution, lower
from tests.gate.helpers import DIABETES_4, IRIS
from tests.problems import compute_relative_error, create_regression_data, load_workload, seeds
from tests.simulation import simulate_lowered_circuit

EVOLUTIONS = ["exact", "lmr", "walk"]


def load_wine_features():
    data = load_wine().data
    return data[:, [0, 9]], data[:, 12]


def create_moments_model(evolution="lmr", **options):
    return SchuldRegressor(evolution=evolution, inversion="moments", **options)


@pytest.mark.parametrize("evolution", EVOLUTIONS)
@settings(max_examples=4)
@given(seeds, st.integers(1, 3), st.integers(1, 4))
def test_moments_outcomes_are_equal_on_spectral_and_aer_backends(evolution, seed, rows, columns):
    X, y = create_regression_data(seed, rows, columns, condition=1.5)
    spectral, aer = (
        create_moments_model(
            evolution, backend=backend, rounds=1, tol=0.05, fit_intercept=False
        ).fit(X, y)
        for backend in ("spectral", "aer")
    )
    for actual, expected in zip(
        spectral.history_[0].outcomes, aer.history_[0].outcomes, strict=True
    ):
        np.testing.assert_allclose(actual.dense(), expected.dense(), atol=1e-9)
    np.testing.assert_allclose(spectral.coef_, aer.coef_, atol=1e-8)
    assert aer.raw_error_ < 0.05


@pytest.mark.parametrize("evolution", [*EVOLUTIONS, exact_evolution])
def test_moments_fit_converges_to_pseudoinverse(evolution):
    assert compute_relative_error(create_moments_model(evolution).fit(*IRIS), *IRIS) < 1e-13


@pytest.mark.parametrize("name", ["iris-2", "diabetes-4", "diabetes"])
def test_moments_need_fewer_copies_than_phase_estimation(name):
    X, y = load_workload(name)
    options = {"rounds": 1, "tol": 0.01, "shots": "auto", "backend": "spectral", "random_state": 0}
    clock_resources = SchuldRegressor(evolution="lmr", **options).resources(X, y)
    model = create_moments_model(**options).fit(X, y)
    resources = model.resources()
    assert compute_relative_error(model, X, y) < 0.01
    assert clock_resources.copies > 250 * resources.copies
    assert clock_resources.total_copies > 150 * resources.total_copies
    pairs = zip(model.history_[0].outcomes, model.terms(X[0]), strict=True)
    copies = sum(outcomes.shots * term.experiment.requirements.copies for outcomes, term in pairs)
    assert resources.total_copies == pytest.approx(copies, rel=1e-3)


def test_lowered_lmr_terms_decode_to_prediction():
    X, y = load_wine_features()
    model = create_moments_model(rounds=1, tol=0.01, backend="spectral").fit(X, y)
    terms = model.terms(X[0])
    row = X[:1]
    assert max(lower(term.circuit).count_ops().get("reset", 0) for term in terms) > 100
    decoded = model.decode(
        [dict(enumerate(simulate_lowered_circuit(term.circuit))) for term in terms], row
    )
    expected = SchuldRegressor().fit(X, y).predict(row)[0]
    assert decoded - y.mean() == pytest.approx(expected - y.mean(), rel=0.02)
    assert sum(term.share for term in terms) == pytest.approx(1)


def test_single_circuit_methods_reject_multiple_terms():
    model = create_moments_model(rounds=1, tol=0.1).fit(*IRIS)
    with pytest.raises(ValueError, match=r"sum over \d+ circuits: use terms"):
        model.circuit([1, 1])
    with pytest.raises(ValueError, match="and counts for 1"):
        model.decode({"0": 5}, [1, 1])


def test_moments_stderr_matches_observed_errors():
    model = create_moments_model(backend="spectral", rounds=1, tol=1e-3, random_state=0).fit(*IRIS)
    estimate = model.estimate(np.tile(IRIS[0], (2, 1)), shots=20_000)
    errors = (estimate.value - np.tile(model.predict(IRIS[0]), 2)) / estimate.stderr
    assert np.std(errors) == pytest.approx(1, abs=0.15)


def test_moments_reweigh_fits_ridge_and_rejects_cutoff():
    X, y = DIABETES_4
    model = create_moments_model("exact", rounds=1, tol=1e-3).fit(X, y)
    ridge = model.reweigh(lambda value: 1 / (value + 100 / X.size))
    np.testing.assert_allclose(ridge.coef, Ridge(100).fit(X, y).coef_, atol=0.4)
    with pytest.raises(ValueError, match="measured terms cannot approximate"):
        model.reweigh(lambda value: (value > 0.2) / value)


def test_moments_on_fake_kingston_need_fewer_rounds_than_steepest_descent():
    X, y = load_wine_features()
    model = create_moments_model(
        backend="fake_kingston", shots=32_768, tol=1e-4, random_state=0
    ).fit(X, y)
    assert model.raw_error_ < 0.35
    assert model.n_iter_ < SchuldRegressor(table=np.ones_like, tol=1e-4).fit(X, y).n_iter_
