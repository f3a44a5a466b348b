import tracemalloc

import numpy as np
import pytest
from scipy.signal import find_peaks
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge

from qlinreg import PseudoinverseRegressor, SchuldRegressor
from tests.gate.helpers import DIABETES, DIABETES_4, IRIS


def test_measured_clock_has_300_times_less_variance_than_rotation():
    def compute_variance(inversion):
        model = SchuldRegressor(inversion=inversion, backend="spectral", random_state=0)
        return np.mean(model.fit(*DIABETES).estimate(DIABETES[0], shots=10**7).stderr ** 2)

    assert compute_variance("rotation") > 300 * compute_variance("measured")


@pytest.mark.parametrize("evolution", ["exact", "walk"])
def test_spectrum_peaks_at_eigenvalues(evolution):
    X, y = DIABETES_4
    model = SchuldRegressor(evolution=evolution, clock_qubits=10, shots=10**5, backend="spectral")
    spectrum = model.set_params(random_state=0).fit(X, y).spectrum()
    peaks = spectrum.eigenvalues[find_peaks(spectrum.probabilities, height=0.03)[0]]
    np.testing.assert_allclose(peaks, np.linalg.eigvalsh(X.T @ X / X.size), atol=0.005)


@pytest.mark.parametrize("evolution", ["exact", "walk"])
def test_reweigh_gives_ridge_path_and_cutoff_from_same_counts(evolution):
    X, y = DIABETES
    model = SchuldRegressor(evolution=evolution, backend="spectral").fit(X, y)
    estimate = model.estimate(X[:5])
    references = {
        (lambda value, a=alpha: 1 / (value + a / X.size)): Ridge(alpha) for alpha in (1, 30, 1000)
    }
    cutoff = PseudoinverseRegressor(rcond=np.sqrt(0.03 / 0.402))
    references[lambda value: (value > 0.03) / value] = cutoff
    for function, reference in references.items():
        expected = reference.fit(X, y).predict(X[:5])
        np.testing.assert_allclose(model.reweigh(function).predict(X[:5]), expected, atol=0.2)
        np.testing.assert_allclose(estimate.reweigh(function).value, expected, atol=0.2)
        decoded = model.decode(estimate.outcomes[0].counts, X[0], function)
        assert decoded == pytest.approx(expected[0], abs=0.2)


def test_spectrum_is_equal_on_spectral_and_aer_backends():
    spectral, aer = (
        SchuldRegressor(backend=backend, rounds=1, clock_qubits=5).fit(*IRIS).spectrum()
        for backend in ("spectral", "aer")
    )
    np.testing.assert_allclose(spectral.probabilities, aer.probabilities, atol=1e-12)
    assert len(repr(spectral)) < 100


def test_spectrum_and_reweigh_of_long_clock_stay_within_memory_limit():
    model = SchuldRegressor().fit(*load_breast_cancer(return_X_y=True))
    tracemalloc.start()
    spectrum = model.spectrum()
    weights = model.reweigh(lambda value: 1 / value)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(spectrum.eigenvalues) > 2**17
    np.testing.assert_allclose(weights.coef, model.history_[0].coef, rtol=0.02)
    assert peak < 120e6


@pytest.mark.parametrize("options", [{}, {"evolution": "lmr", "copies": 10**8}])
def test_long_clock_samples_follow_closed_form(options):
    model = SchuldRegressor(clock_qubits=14, rounds=1, backend="spectral", **options).fit(*IRIS)
    experiment = model.terms(IRIS[0][0])[0].experiment
    rng = np.random.default_rng(0)
    frequencies = np.mean([experiment.sample(8000, rng).dense() for _ in range(50)], axis=0)
    # Order the outcomes by their sign bit first, so that the comparison also tests that bit.
    differences = (frequencies - experiment.closed_form()).reshape(-1, 2).T.cumsum()
    assert np.abs(differences).max() < 2 / np.sqrt(8000 * 50)
