"""Behaviour that all regressors share, checked against NumPy's pseudo-inverse."""

import json
import pickle
import subprocess
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.linear_model import LinearRegression
from sklearn.preprocessing import PolynomialFeatures
from sklearn.utils.estimator_checks import check_estimator

from qlinreg import (
    AnnealingRegressor,
    PseudoinverseRegressor,
    QSVTRegressor,
    SchuldRegressor,
)
from tests.problems import (
    compute_relative_error,
    create_regression_data,
    load_workload,
    seeds,
    solve_pseudoinverse,
)

REGRESSORS = {
    "gate": SchuldRegressor,
    "gate in one round": partial(SchuldRegressor, rounds=1),
    "qsvt": QSVTRegressor,
    "qsvt in one round": partial(QSVTRegressor, rounds=1),
    "annealing": partial(AnnealingRegressor, random_state=0),
}
every_regressor = pytest.mark.parametrize("regressor", REGRESSORS.values(), ids=REGRESSORS)
KNOWN_FAULTS = json.loads(Path(__file__).with_name("known_faults.json").read_text())


DATA_KINDS = [
    "tall",
    "wide",
    "rank-deficient",
    "badly scaled",
    "offset",
    "float32",
    "float16",
    "wide float16",
    "sparse",
    "wide with a tiny ridge",
    "wide with heavy weights",
]


def create_data(kind, seed, feature_count):
    row_count = max(2, feature_count - 2) if "wide" in kind else feature_count + 10
    rank = max(1, feature_count // 2) if kind == "rank-deficient" else None
    X, y = create_regression_data(seed, row_count, feature_count, rank)
    if kind == "badly scaled":
        X = X * np.geomspace(1e-8, 1e8, feature_count)
    if "float" in kind:
        X = X.astype(kind.split()[-1])
    return {"offset": X + 1e4, "sparse": X * (X > 0)}.get(kind, X), y


@every_regressor
@pytest.mark.parametrize("kind", DATA_KINDS)
@settings(max_examples=6)
@given(seed=seeds, feature_count=st.integers(1, 7))
def test_weights_and_predictions_match_the_pseudoinverse(regressor, kind, seed, feature_count):
    X, y = create_data(kind, seed, feature_count)
    alpha = {"wide with a tiny ridge": 10.0 ** -(12 + seed % 5), "wide with heavy weights": 1e-3}
    weights = np.full(len(y), 1e11) if "heavy" in kind else None
    model = regressor(alpha=alpha.get(kind, 0.0))
    model.fit(sparse.csr_array(X) if kind == "sparse" else X, y, weights)
    # Rescale for the reference, since NumPy's rcond would discard the small columns.
    units = X.std(axis=0) if kind == "badly scaled" else np.ones(feature_count)
    coef, intercept = solve_pseudoinverse(X / units, y)
    np.testing.assert_allclose(model.coef_ * units, coef, rtol=1e-8, atol=1e-8)
    new_rows = X.mean(axis=0) + units * np.random.default_rng(seed).normal(size=(3, feature_count))
    np.testing.assert_allclose(
        model.predict(new_rows), new_rows / units @ coef + intercept, atol=1e-7
    )


@every_regressor
@settings(max_examples=4)
@given(seed=seeds, feature_count=st.integers(1, 5), target_count=st.integers(2, 4))
def test_multi_target_fit_matches_linear_regression(regressor, seed, feature_count, target_count):
    X, _ = create_regression_data(seed, 12, feature_count)
    Y = np.random.default_rng(seed).normal(size=(12, target_count))
    Y[:, -1] = 7  # A constant target needs no rounds.
    model = regressor().fit(X, Y)
    expected = LinearRegression().fit(X, Y)
    np.testing.assert_allclose(model.coef_, expected.coef_, atol=1e-8, strict=True)
    np.testing.assert_allclose(model.intercept_, expected.intercept_, atol=1e-8, strict=True)
    np.testing.assert_allclose(model.predict(X + 1), expected.predict(X + 1), atol=1e-8)
    np.testing.assert_array_equal(model.history_[-1].coef, model.coef_)


@pytest.mark.parametrize("regressor", [SchuldRegressor, QSVTRegressor, REGRESSORS["annealing"]])
def test_fit_without_tol_is_as_accurate_as_a_classical_solver(regressor):
    X = np.arange(21.0)[:, None] ** np.arange(1, 6)
    # Sixth differences are orthogonal to every quintic, so each true weight is exactly 1.
    y = 1 + X.sum(axis=1) + 100 * np.diff(np.eye(21), 6) @ np.arange(15)
    quantum_error, classical_error = (
        np.abs(np.append(model.coef_, model.intercept_) - 1).max()
        for model in (regressor().fit(X, y), PseudoinverseRegressor().fit(X, y))
    )
    assert quantum_error < 10 * classical_error < 1e-8


@every_regressor
def test_fit_validates_column_names_before_any_job(regressor):
    frame = pd.DataFrame(np.eye(3)[:, :2], columns=["a", 1])
    with pytest.raises(TypeError, match="string names"):
        regressor(run_dir="runs").fit(frame, [1, 2, 4])
    assert not Path("runs").exists()


@pytest.mark.parametrize(
    "regressor",
    [
        *REGRESSORS.values(),
        partial(SchuldRegressor, rounds=1, evolution="lmr"),
        partial(SchuldRegressor, rounds=1, evolution="walk"),
    ],
    ids=[*REGRESSORS, "lmr in one round", "walk in one round"],
)
@pytest.mark.parametrize("case", KNOWN_FAULTS, ids=[case["fault"] for case in KNOWN_FAULTS])
def test_fit_avoids_known_fault(regressor, case):
    model = regressor(fit_intercept=case["fit_intercept"])
    device_parameter = "sampler" if isinstance(model, AnnealingRegressor) else "backend"
    if device_name := case.get(device_parameter):
        model.set_params(**{device_parameter: device_name})
    model.fit(case["X"], case["y"], case.get("sample_weight"))
    if device_name:
        assert device_name in model.backend_.lower()
    np.testing.assert_allclose(model.coef_, case["coef"], atol=1e-7)
    assert model.intercept_ == pytest.approx(case["intercept"], abs=1e-7)


@every_regressor
def test_default_fit_solves_diabetes_and_reports_its_history(regressor):
    X, y = load_workload("diabetes")
    model = regressor().fit(X, y)
    assert compute_relative_error(model, X, y) < 1e-8
    assert model.backend_ in ("aer", "simulated annealing")
    assert len(model.history_) == model.n_iter_
    first = model.history_[0]
    assert (model.error_, model.raw_error_) == (model.history_[-1].error, first.raw_error)


def create_ill_conditioned_data(kind):
    rng = np.random.default_rng(0)
    base = rng.uniform(10, 30, (200, 3))
    y = rng.normal(size=200)
    seconds = 1.7e9 + rng.uniform(0, 3e7, 200)
    return {
        "cubic": PolynomialFeatures(3).fit_transform(base),
        "timestamps": np.column_stack([seconds, seconds + rng.uniform(0, 60, 200), base]),
        "one-hot": np.column_stack([np.eye(4)[rng.integers(4, size=200)], base]),
        "percentages": np.round(100 * rng.dirichlet(np.ones(5), 200), 2),
    }[kind], y


@every_regressor
@pytest.mark.parametrize("kind", ["cubic", "timestamps", "one-hot", "percentages"])
def test_fit_solves_common_ill_conditioned_data(regressor, kind):
    X, y = create_ill_conditioned_data(kind)
    assert compute_relative_error(regressor().fit(X, y), X, y) < 1e-7


@every_regressor
def test_fit_recovers_a_degree_ten_polynomial_to_six_digits(regressor):
    X = np.linspace(-9, -3, 80)[:, None] ** np.arange(1, 11)
    coef = np.poly(np.linspace(-9, -3, 10))[::-1]
    model = regressor(tol=1e-14).fit(X, X @ coef[1:] + coef[0])
    np.testing.assert_allclose([model.intercept_, *model.coef_], coef, rtol=1e-6)


@every_regressor
@pytest.mark.parametrize("options", [{"alpha": 0.3}, {"rcond": 0.2}, {"fit_intercept": False}])
def test_alpha_rcond_and_fit_intercept_match_the_pseudoinverse(regressor, options):
    X, y = create_regression_data(0, 20, 5, condition=20)
    weights = np.arange(20) % 3
    expected = PseudoinverseRegressor(**options).fit(X, y, weights).coef_
    np.testing.assert_allclose(regressor(**options).fit(X, y, weights).coef_, expected, atol=1e-7)


@every_regressor
@pytest.mark.parametrize(("X", "y"), [([[1, 2]] * 3, [1, 2, 6]), (np.eye(3), [3, 3, 3])])
def test_fit_runs_no_round_for_constant_features_or_target(regressor, X, y):
    model = regressor().fit(X, y)
    assert (list(model.predict(X)), model.n_iter_, model.backend_) == ([3, 3, 3], 0, "none")


@pytest.mark.parametrize("regressor", [partial(SchuldRegressor, shots=5000), AnnealingRegressor])
def test_random_state_determines_the_result(regressor):
    first, repeated, other = (
        regressor(random_state=seed).fit(*load_workload("diabetes-4")) for seed in (1, 1, 2)
    )
    assert list(first.coef_) == list(repeated.coef_)
    assert list(first.history_[1].coef) != list(other.history_[1].coef)


@every_regressor
def test_pickle_preserves_predictions_and_resources(regressor):
    X, y = load_workload("iris-2")
    model = regressor().fit(X, y)
    loaded = pickle.loads(pickle.dumps(model))
    assert list(loaded.predict(X)) == list(model.predict(X))
    assert loaded.resources() == model.resources()


@pytest.mark.parametrize(
    "estimator", [SchuldRegressor, QSVTRegressor, AnnealingRegressor, PseudoinverseRegressor]
)
def test_regressor_passes_scikit_learn_checks(estimator):
    results = check_estimator(estimator(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


@pytest.mark.parametrize("estimator", [SchuldRegressor, QSVTRegressor, AnnealingRegressor])
@pytest.mark.parametrize(
    "options",
    [
        {"rounds": 0},
        {"rounds": 1.5},
        {"tol": -1},
        {"tol": np.nan},
        {"random_state": "x"},
        {"run_dir": 3},
    ],
)
def test_fit_names_an_invalid_parameter(estimator, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        estimator(**options).fit(*load_workload("iris-2"))


@pytest.mark.parametrize(
    ("estimator", "other_library"), [("SchuldRegressor", "dimod"), ("AnnealingRegressor", "qiskit")]
)
def test_fit_imports_only_the_libraries_that_it_uses(estimator, other_library):
    program = f"""
import sys, qlinreg
qlinreg.{estimator}().fit([[0], [1]], [1, 3])
print(sorted({{"{other_library}", "matplotlib", "pennylane", "dask"}} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "[]"


@pytest.mark.parametrize("alpha", [1e-9, 0.5, 1e4])
@pytest.mark.parametrize(
    "regressor", [PseudoinverseRegressor, QSVTRegressor, SchuldRegressor, REGRESSORS["annealing"]]
)
def test_ridge_on_very_wide_data_is_solved_in_the_row_space(regressor, alpha):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6, 300)) * np.geomspace(0.1, 10, 300)
    X[:, 7] = 1
    X[5] = X[4]
    y = rng.normal(size=6)
    left, singular_values, right = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    gains = singular_values[:4] / (singular_values[:4] ** 2 + alpha)
    expected = (y @ left[:, :4] * gains) @ right[:4]
    options = {"backend": "spectral"} if "backend" in regressor().get_params() else {}
    model = regressor(alpha=alpha, **options).fit(X, y)
    np.testing.assert_allclose(model.coef_, expected, atol=1e-10 * np.abs(expected).max())
    if options:
        new_rows = rng.normal(size=(2, 300))
        estimate = model.estimate(new_rows).value - y.mean()
        np.testing.assert_allclose(estimate, model.predict(new_rows) - y.mean(), rtol=0.02)


def test_ridge_on_very_wide_data_keeps_every_feature_for_bounds():
    X, y = create_regression_data(0, 4, 257)
    model = PseudoinverseRegressor(alpha=0.1, positive=True).fit(X, y)
    gradient = (y - model.predict(X)) @ X - 0.1 * model.coef_
    assert np.abs(gradient[model.coef_ > 0]).max() < 1e-10 > gradient.max()
