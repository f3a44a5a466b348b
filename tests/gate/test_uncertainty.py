"""Confidence intervals cover the least-squares prediction."""

import pickle

import numpy as np
import pytest
from qiskit.circuit.library import RZZGate
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, amplitude_damping_error, coherent_unitary_error
from sklearn.preprocessing import scale

from qlinreg import PseudoinverseRegressor, QSVTRegressor, SchuldRegressor
from qlinreg.backends.spectral import SpectralBackend
from tests.gate.helpers import DIABETES, IRIS, create_depolarizing_simulator, parametrize_regressors
from tests.problems import create_regression_data


def create_asymmetric_simulator():
    model = NoiseModel()
    decay = amplitude_damping_error(0.003)
    model.add_all_qubit_quantum_error(decay.tensor(decay), "cx")
    model.add_all_qubit_readout_error([[0.99, 0.01], [0.04, 0.96]])
    return AerSimulator(noise_model=model)


def create_overrotating_simulator():
    model = NoiseModel()
    model.add_all_qubit_quantum_error(coherent_unitary_error(RZZGate(0.03).to_matrix()), "cx")
    return AerSimulator(noise_model=model)


def compute_errors_and_half_widths(model, data, rows):
    estimate = model.fit(*data).estimate(rows)
    lower, upper = estimate.interval()
    expected = PseudoinverseRegressor().fit(*data).predict(rows)
    return np.abs((lower + upper) / 2 - expected), (upper - lower) / 2, estimate


@parametrize_regressors
@pytest.mark.parametrize("shots", [1000, 100_000])
def test_noiseless_interval_is_dominated_by_shot_noise(regressor, shots):
    model = regressor(rounds=1, shots=shots, random_state=0)
    errors, half_widths, estimate = compute_errors_and_half_widths(model, DIABETES, DIABETES[0])
    assert np.mean(errors <= half_widths) >= 0.93
    assert np.all(half_widths <= 1.3 * 1.96 * estimate.stderr)


@pytest.mark.parametrize("model", [SchuldRegressor(clock_qubits=3), QSVTRegressor(degree=5)])
def test_interval_includes_bias_of_requested_size(model):
    errors, half_widths, estimate = compute_errors_and_half_widths(
        model.set_params(rounds=1), IRIS, IRIS[0]
    )
    assert not estimate.stderr.any()
    assert np.all(errors <= half_widths)
    assert 0.01 < half_widths.mean() < 4 * errors.mean()


@parametrize_regressors
@pytest.mark.parametrize(
    ("backend", "data"),
    [
        (create_depolarizing_simulator(0.03), IRIS),
        (create_asymmetric_simulator(), IRIS),
        (create_overrotating_simulator(), create_regression_data(7, 150, 2, 2, 2)),
    ],
    ids=["depolarizing", "asymmetric", "overrotating"],
)
def test_interval_covers_prediction_under_noise(regressor, backend, data):
    model = regressor(backend=backend, rounds=1, shots=20_000, random_state=0)
    errors, half_widths, estimate = compute_errors_and_half_widths(model, data, data[0][::10])
    assert np.mean(errors <= half_widths) >= 0.93
    assert np.median(half_widths) <= 3 * np.quantile(errors, 0.95)
    assert len(estimate.outcomes) == len(errors)


def test_interval_includes_coherent_error():
    # The overrotation has a negligible error rate, but accumulates coherently over the gates.
    model = QSVTRegressor(
        backend=create_overrotating_simulator(), rounds=1, shots=20_000, random_state=0
    )
    errors, half_widths, estimate = compute_errors_and_half_widths(model, IRIS, IRIS[0][::25])
    assert np.mean(errors > 2 * estimate.stderr) >= 0.5
    assert np.all(errors <= half_widths)


def test_interval_includes_bias_along_smallest_singular_vector():
    # A paid backend runs validation queries. Aer would be too slow for 16 features.
    class PaidBackend(SpectralBackend):
        paid = True

    X = np.random.default_rng(0).normal(size=(400, 16))
    X[:, 1] = X[:, 0] + 0.1 * X[:, 1]
    data = X, 10 * (X[:, 0] - X[:, 1]) + 2 * X[:, 2]
    model = SchuldRegressor(
        backend=PaidBackend(), clock_qubits=5, rounds=1, shots=10**6, random_state=0
    )
    errors, half_widths, _ = compute_errors_and_half_widths(model, data, np.eye(1, 16))
    assert 5 < errors[0] < half_widths[0] < 2 * errors[0]


def test_reweighed_interval_covers_new_function_and_survives_pickling():
    X, y = IRIS
    model = SchuldRegressor(backend=create_depolarizing_simulator(0.003), rounds=1, random_state=0)
    estimate = model.set_params(shots=20_000).fit(X, y).estimate(X[::75]).reweigh(np.exp)
    lower, upper = estimate.interval()
    eigenvalues, vectors = np.linalg.eigh(X.T @ X / X.size)
    expected = X[::75] @ vectors * np.exp(eigenvalues) @ vectors.T @ X.T @ y / X.size + y.mean()
    assert np.all((lower < expected) & (expected < upper))
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(estimate)).interval(), (lower, upper))


def test_reweighed_interval_includes_coherent_error():
    X, y = create_regression_data(2, 150, 2, 2, 1.5)
    X = scale(X)
    model = SchuldRegressor(backend=create_overrotating_simulator(), rounds=1, random_state=0)
    estimate = model.set_params(shots=400_000).fit(X, y).estimate(X[::15]).reweigh(np.exp)
    lower, upper = estimate.interval()
    eigenvalues, vectors = np.linalg.eigh(X.T @ X / X.size)
    expected = X[::15] @ vectors * np.exp(eigenvalues) @ vectors.T @ X.T @ y / X.size + y.mean()
    assert np.all((lower < expected) & (expected < upper))


def test_interval_includes_uncorrected_damping():
    model = QSVTRegressor(
        backend=create_depolarizing_simulator(0.01),
        correct_damping=False,
        rounds=1,
        shots=20_000,
        random_state=0,
    )
    errors, half_widths, estimate = compute_errors_and_half_widths(model, IRIS, IRIS[0][::50])
    assert np.median(errors / estimate.stderr) > 3
    assert np.all(errors <= half_widths)


@pytest.mark.parametrize("shots", [5, 10])
def test_interval_covers_prediction_with_few_shots(shots):
    X, y = create_regression_data(1, 1500, 4, condition=3)
    model = QSVTRegressor(backend="spectral", random_state=0).fit(X, y)
    lower, upper = model.estimate(X, shots=shots).interval()
    expected = PseudoinverseRegressor().fit(X, y).predict(X)
    assert np.mean((lower <= expected) & (expected <= upper)) >= 0.93
