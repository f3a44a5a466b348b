import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from qiskit import transpile
from qiskit.primitives import StatevectorSampler
from qiskit_aer import AerSimulator
from scipy.signal import find_peaks
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import Ridge

from qlinreg import PseudoinverseRegressor, QSVTRegressor, SchuldRegressor
from tests.problems import create_regression_data, load_workload

IRIS, DIABETES = load_workload("iris-2"), load_workload("diabetes")


@pytest.mark.parametrize("inversion", ["measured", "rotation"])
def test_counts_that_the_user_obtained_decode_to_signed_predictions(inversion):
    X, y = IRIS[0], IRIS[1] - IRIS[1].mean()
    model = SchuldRegressor(inversion=inversion).fit(X, y)
    low, high = X[np.argsort(y)[[0, -1]]]
    simulator, shots = AerSimulator(seed_simulator=0), 200_000
    for x in (low, high):
        circuit = model.circuit(x)
        sampled = StatevectorSampler(seed=0).run([circuit], shots=shots).result()[0].data.meas
        result = simulator.run(transpile(circuit, simulator), shots=shots).result()
        expected, error = model.predict([x])[0], model.estimate([x], shots).stderr[0]
        assert abs(expected) > 8 * error
        for counts in (sampled.get_int_counts(), result.get_counts(), result.data()["counts"]):
            assert model.decode(counts, x) == pytest.approx(expected, abs=4 * error)


@pytest.mark.parametrize("counts", [{}, {"01": 5}, {"0x1000": 1}, {"0000000x": 1}])
def test_counts_of_another_circuit_are_refused(counts):
    with pytest.raises(ValueError, match="count"):
        SchuldRegressor().fit(*IRIS).decode(counts, [1, 1])


@pytest.mark.parametrize("evolution", ["exact", "lmr", "walk"])
def test_estimates_of_new_rows_on_rank_deficient_data(evolution):
    X, y = create_regression_data(0, 12, 4, rank=2)
    X *= [1, 10, 100, 1000]
    new = np.vstack([np.random.default_rng(1).normal(size=(3, 4)), X.mean(axis=0)])
    estimate = SchuldRegressor(evolution=evolution, rounds=1).fit(X, y).estimate(new)
    np.testing.assert_allclose(
        estimate.value, PseudoinverseRegressor().fit(X, y).predict(new), atol=1e-8
    )
    assert not estimate.stderr.any()


def test_a_default_fit_also_predicts_by_single_circuits():
    X, y = DIABETES
    model = SchuldRegressor().fit(X, y)
    estimate = model.estimate(X)
    assert (model.backend_, estimate.backend) == ("aer", "spectral")
    assert np.std(estimate.value - model.predict(X)) < min(estimate.bias, 1e-3) * y.std()


def test_the_mean_row_needs_no_circuit():
    frame = pd.DataFrame({"a": [0.0, 1, 2, 1], "b": [0.0, 2, 2, 0]})
    model = SchuldRegressor().fit(frame, [1, 2, 4, 1])
    estimate = model.estimate(frame.mean().to_frame().T, shots=10)
    assert (estimate.value[0], estimate.stderr[0], len(estimate.outcomes)) == (2, 0, 0)
    assert model.decode({"0" * model.circuit(frame.mean()).num_clbits: 1}, frame.mean()) == 2


@pytest.mark.parametrize("inversion", ["measured", "rotation"])
def test_intervals_cover_the_exact_value(inversion):
    X = np.tile(IRIS[0], (14, 1))
    model = SchuldRegressor(inversion=inversion, backend="spectral", random_state=0).fit(*IRIS)
    estimate = model.estimate(X, shots=2000)
    covered = np.abs(estimate.value - model.estimate(X).value) < 1.96 * estimate.stderr
    assert 0.93 < covered.mean() < 0.97


def test_measuring_the_clock_needs_300_times_fewer_shots():
    def variance(inversion):
        model = SchuldRegressor(inversion=inversion, backend="spectral", random_state=0)
        return np.mean(model.fit(*DIABETES).estimate(DIABETES[0], shots=10**7).stderr ** 2)

    assert variance("rotation") > 300 * variance("measured")


@pytest.mark.parametrize("evolution", ["exact", "walk"])
def test_the_measured_spectrum_peaks_at_the_eigenvalues(evolution):
    X, y = load_workload("diabetes-4")
    model = SchuldRegressor(evolution=evolution, clock_qubits=10, shots=10**5, backend="spectral")
    spectrum = model.set_params(random_state=0).fit(X, y).spectrum()
    peaks = spectrum.eigenvalues[find_peaks(spectrum.probabilities, height=0.03)[0]]
    np.testing.assert_allclose(peaks, np.linalg.eigvalsh(X.T @ X / X.size), atol=0.005)


@pytest.mark.parametrize("evolution", ["exact", "walk"])
def test_a_ridge_path_and_a_cut_off_from_one_set_of_counts(evolution):
    X, y = DIABETES
    model = SchuldRegressor(evolution=evolution, backend="spectral").fit(X, y)
    estimate = model.estimate(X[:5])
    references = {
        (lambda value, a=alpha: 1 / (value + a / X.size)): Ridge(alpha) for alpha in (1, 30, 1000)
    }
    cut_off = PseudoinverseRegressor(rcond=np.sqrt(0.03 / 0.402))
    references[lambda value: (value > 0.03) / value] = cut_off
    for function, reference in references.items():
        expected = reference.fit(X, y).predict(X[:5])
        np.testing.assert_allclose(model.reweigh(function).predict(X[:5]), expected, atol=0.2)
        np.testing.assert_allclose(estimate.reweigh(function).value, expected, atol=0.2)
        decoded = model.decode(estimate.outcomes[0].counts, X[0], function)
        assert decoded == pytest.approx(expected[0], abs=0.2)


def test_the_computed_spectrum_is_the_executed_one():
    computed, executed = (
        SchuldRegressor(backend=backend, rounds=1, clock_qubits=5).fit(*IRIS).spectrum()
        for backend in ("spectral", "aer")
    )
    np.testing.assert_allclose(computed.probabilities, executed.probabilities, atol=1e-12)
    assert len(repr(computed)) < 100


def test_a_long_clocks_spectrum_and_reweighing_take_little_memory():
    model = SchuldRegressor().fit(*load_breast_cancer(return_X_y=True))
    tracemalloc.start()
    spectrum, weights = model.spectrum(), model.reweigh(lambda value: 1 / value)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(spectrum.eigenvalues) > 2**17
    np.testing.assert_allclose(weights.coef, model.history_[0].coef, rtol=0.02)
    assert peak < 120e6


def test_the_rotation_leaves_no_spectrum():
    with pytest.raises(ValueError, match="does not measure the clock"):
        SchuldRegressor(inversion="rotation").fit(*IRIS).spectrum()


def test_an_unpickled_model_still_runs_circuits():
    model = pickle.loads(pickle.dumps(SchuldRegressor(rounds=1).fit(*IRIS)))
    np.testing.assert_allclose(model.estimate(IRIS[0][:2]).value, model.predict(IRIS[0][:2]))


def test_decode_takes_a_samplers_bits():
    model = SchuldRegressor().fit([[1, 0], [0, 1], [1, 1]], [1, -2, -1])
    bits = StatevectorSampler(seed=0).run([model.circuit([2, 1])]).result()[0].data.meas
    assert model.decode(bits, [2, 1]) == model.decode(bits.get_counts(), [2, 1])


@pytest.mark.parametrize("backend", ["aer", "fake_manila"])
def test_the_cost_of_an_estimate_is_known_first(backend):
    X, y = IRIS[0], np.column_stack([IRIS[1], IRIS[0][:, 0]])
    model = QSVTRegressor(backend=backend, shots=500, rounds=1, random_state=0)
    forecast = model.estimate_resources(3, X, y)
    assert forecast.total_shots == model.fit(X, y).estimate_resources(3).total_shots
    receipts = [target.connection.session.receipts for target in model.fitted_targets_]
    before = [len(each) for each in receipts]
    model.estimate(X[:3])
    spent = [shots for each, n in zip(receipts, before, strict=True) for _, shots in each[n:]]
    assert (forecast.jobs, forecast.total_shots) == (len(spent), sum(spent))
