import pickle

import numpy as np
import pandas as pd
import pytest
from qiskit import transpile
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit_aer import AerSimulator

from qlinreg import PseudoinverseRegressor, QSVTRegressor, SchuldRegressor
from tests.gate.helpers import DIABETES, IRIS
from tests.problems import create_regression_data


@pytest.mark.parametrize("inversion", ["measured", "rotation"])
def test_decode_converts_external_counts_to_signed_predictions(inversion):
    X = IRIS[0]
    y = IRIS[1] - IRIS[1].mean()
    model = SchuldRegressor(inversion=inversion).fit(X, y)
    simulator = AerSimulator(seed_simulator=0)
    shots = 200_000
    for x in X[np.argsort(y)[[0, -1]]]:
        circuit = model.circuit(x)
        sampled = StatevectorSampler(seed=0).run([circuit], shots=shots).result()[0].data.meas
        result = simulator.run(transpile(circuit, simulator), shots=shots).result()
        expected = model.predict([x])[0]
        stderr = model.estimate([x], shots).stderr[0]
        assert abs(expected) > 8 * stderr
        for counts in (sampled.get_int_counts(), result.get_counts(), result.data()["counts"]):
            assert model.decode(counts, x) == pytest.approx(expected, abs=4 * stderr)


@pytest.mark.parametrize("counts", [{}, {"01": 5}, {"0x1000": 1}, {"0000000x": 1}])
def test_decode_rejects_counts_of_another_circuit(counts):
    with pytest.raises(ValueError, match="count"):
        SchuldRegressor().fit(*IRIS).decode(counts, [1, 1])


@pytest.mark.parametrize("evolution", ["exact", "lmr", "walk"])
def test_estimate_matches_pseudoinverse_on_rank_deficient_data(evolution):
    X, y = create_regression_data(0, 12, 4, rank=2)
    X *= [1, 10, 100, 1000]
    new_rows = np.vstack([np.random.default_rng(1).normal(size=(3, 4)), X.mean(axis=0)])
    estimate = SchuldRegressor(evolution=evolution, rounds=1).fit(X, y).estimate(new_rows)
    np.testing.assert_allclose(
        estimate.value, PseudoinverseRegressor().fit(X, y).predict(new_rows), atol=1e-8
    )
    assert not estimate.stderr.any()


def test_estimate_after_default_fit_matches_predict():
    X, y = DIABETES
    model = SchuldRegressor().fit(X, y)
    estimate = model.estimate(X)
    assert (model.backend_, estimate.backend) == ("aer", "spectral")
    assert np.std(estimate.value - model.predict(X)) < min(estimate.bias, 1e-3) * y.std()


def test_estimate_of_mean_row_runs_no_circuit():
    frame = pd.DataFrame({"a": [0.0, 1, 2, 1], "b": [0.0, 2, 2, 0]})
    model = SchuldRegressor().fit(frame, [1, 2, 4, 1])
    estimate = model.estimate(frame.mean().to_frame().T, shots=10)
    assert (estimate.value[0], estimate.stderr[0], len(estimate.outcomes)) == (2, 0, 0)
    assert model.decode({"0" * model.circuit(frame.mean()).num_clbits: 1}, frame.mean()) == 2


def test_estimate_runs_after_unpickling():
    model = pickle.loads(pickle.dumps(SchuldRegressor(rounds=1).fit(*IRIS)))
    np.testing.assert_allclose(model.estimate(IRIS[0][:2]).value, model.predict(IRIS[0][:2]))


def test_decode_accepts_sampler_bit_array():
    model = SchuldRegressor().fit([[1, 0], [0, 1], [1, 1]], [1, -2, -1])
    bits = StatevectorSampler(seed=0).run([model.circuit([2, 1])]).result()[0].data.meas
    assert model.decode(bits, [2, 1]) == model.decode(bits.get_counts(), [2, 1])


@pytest.mark.parametrize(
    "model", [QSVTRegressor(), SchuldRegressor(), SchuldRegressor(inversion="rotation")]
)
def test_observable_expectation_equals_prediction(model):
    X, y = IRIS
    circuit, observable = model.fit(X, y).observable(X[0])
    assert not circuit.num_clbits
    mean = StatevectorEstimator().run([(circuit, observable)]).result()[0].data.evs
    assert mean == pytest.approx(model.estimate(X[:1]).value[0], abs=1e-9)
