"""Every estimator works on every kind of backend."""

import numpy as np
import pennylane as qml
import pytest
from qiskit.primitives import StatevectorSampler
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2
from sklearn.base import clone
from sklearn.model_selection import cross_val_score

from qlinreg import QSVTRegressor, QuantumEnsembleClassifier, SchuldClassifier, SchuldRegressor
from tests.backends.helpers import X, create_depolarizing_simulator, y
from tests.problems import compute_relative_error, solve_pseudoinverse

BACKEND_FACTORIES = {
    "aer": lambda: "aer",
    "spectral": lambda: "spectral",
    "pennylane": lambda: "pennylane",
    "pennylane:lightning.qubit": lambda: qml.device("lightning.qubit", wires=list("abcdefghi")),
    "fake_kingston": lambda: "fake_kingston",
    "aer_simulator with noise": lambda: create_depolarizing_simulator("cx", 1e-3),
    "aer_simulator_matrix_product_state": lambda: AerSimulator(method="matrix_product_state"),
    "StatevectorSampler": lambda: StatevectorSampler(seed=np.random.default_rng(0)),
    "SamplerV2 on aer_simulator": lambda: SamplerV2(seed=0),
    "BackendSamplerV2 on generic_backend_7q": lambda: GenericBackendV2(7, seed=0),
}
# The rows with the smallest and the largest target.
EXTREME_ROWS = X[np.argsort(y)[[0, -1]]]


@pytest.fixture(params=BACKEND_FACTORIES)
def backend_name(request):
    return request.param


@pytest.fixture
def options(backend_name):
    return {"backend": BACKEND_FACTORIES[backend_name](), "shots": 4000, "random_state": 0}


def test_phase_estimation_regressor_fits_and_estimates(backend_name, options):
    model = SchuldRegressor(rounds=2, clock_qubits=4, **options).fit(X, y)
    assert model.backend_ == backend_name
    assert 0 < model.raw_error_ < 0.2
    assert compute_relative_error(model, X, y) < 0.03
    shots = sum(model.history_[0].outcomes[0].counts.values())
    assert 4000 <= shots < 4000 + model.resources().tile_count
    assert model.resources().circuits == sum(len(record.outcomes) for record in model.history_)

    estimate = model.estimate(EXTREME_ROWS)
    assert np.all(np.abs(estimate.value - model.predict(EXTREME_ROWS)) < 4 * estimate.stderr)
    assert np.all(estimate.stderr < 0.2 * np.ptp(y))
    assert clone(model).backend is model.backend


def test_qsvt_regressor_fits_and_estimates(options):
    model = QSVTRegressor(rounds=1, degree=5, **options).fit(X, y)
    assert 0 < compute_relative_error(model, X, y) < 0.15
    coef, intercept = solve_pseudoinverse(X, y)
    expected = EXTREME_ROWS @ coef + intercept
    assert np.all(np.abs(model.estimate(EXTREME_ROWS).value - expected) < 0.15 * np.ptp(y))


def test_moments_regressor_fits(options):
    model = SchuldRegressor(inversion="moments", rounds=1, **options).fit(X, y)
    assert 0 < compute_relative_error(model, X, y) < 0.3


def test_schuld_classifier_estimates_labels(backend_name, options):
    model = SchuldClassifier(rounds=1, clock_qubits=3, **options).fit([[-1], [1]], ["no", "yes"])
    estimate = model.estimate([[2], [-2]])
    assert list(estimate.labels) == ["yes", "no"]
    assert estimate.backend == backend_name


def test_ensemble_classifier_votes(backend_name, options):
    model = QuantumEnsembleClassifier(weight_bits=1, feature_bits=2, **options)
    votes = model.fit([[-1], *[[0]] * 8, [1]], ["no", *["yes"] * 9]).vote([[0], [-2]])
    assert votes.backend == backend_name
    assert votes.probability[0] > max(0.55, votes.probability[1] + 0.08)


@pytest.mark.parametrize("backend", [create_depolarizing_simulator("cx", 1e-3), SamplerV2()])
def test_backend_object_works_in_cross_validation(backend):
    model = SchuldRegressor(backend=backend, tol=1e-3, random_state=0)
    expected = cross_val_score(SchuldRegressor(), X, y, cv=2)
    np.testing.assert_allclose(cross_val_score(model, X, y, cv=2), expected, atol=0.05)
