import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from qlinreg import QuantumEnsembleClassifier, TooLargeError
from qlinreg.circuits import lower
from tests.estimators.datasets import PETALS, create_labelled_data
from tests.problems import seeds


@given(seeds, st.integers(1, 3), st.integers(1, 2), st.integers(2, 4), st.integers(1, 2))
def test_circuit_vote_matches_enumeration(
    seed, feature_count, weight_bits, feature_bits, sharpness
):
    X, y = create_labelled_data(seed, 5, feature_count)
    outliers = np.outer([1e9, -2], X.std(axis=0)) + X.mean(axis=0)
    executed, enumerated = (
        QuantumEnsembleClassifier(
            weight_bits=weight_bits, feature_bits=feature_bits, sharpness=sharpness, backend=backend
        )
        .fit(X, y)
        .vote(np.vstack([X[:1], outliers]))
        for backend in ("aer", "spectral")
    )
    assert (executed.backend, enumerated.backend) == ("aer", "spectral")
    np.testing.assert_allclose(executed.probability, enumerated.probability, atol=1e-9)
    np.testing.assert_allclose(executed.acceptance, enumerated.acceptance, atol=1e-9)


def test_ensemble_separates_versicolor_from_virginica():
    assert cross_val_score(QuantumEnsembleClassifier(), *PETALS).mean() >= 0.90
    default_model = QuantumEnsembleClassifier(sharpness=1).fit(*PETALS)
    sharp_model = QuantumEnsembleClassifier(sharpness=4).fit(*PETALS)
    assert default_model.n_models_ == 4096
    default_votes = default_model.vote(PETALS[0][50:])
    sharp_votes = sharp_model.vote(PETALS[0][50:])
    assert default_votes.acceptance == pytest.approx(0.5)
    assert sharp_votes.acceptance[0] < 0.4
    assert sharp_votes.probability.mean() > default_votes.probability.mean()


def test_balanced_ensemble_predicts_the_minority_class():
    rng = np.random.default_rng(0)
    y = np.arange(200) < 30
    X = rng.normal(size=(200, 2)) + 3 * y[:, None]
    assert QuantumEnsembleClassifier().fit(X, y).predict(X)[y].mean() > 0.9
    assert QuantumEnsembleClassifier(class_weight=None).fit(X, y).predict(X)[y].mean() < 0.1
    X, y = load_breast_cancer(return_X_y=True)
    assert cross_val_score(QuantumEnsembleClassifier(), X[:, [20, 21, 27]], y).mean() > 0.94


def test_vote_stderr_matches_the_shot_noise():
    exact = QuantumEnsembleClassifier().fit(*PETALS).vote(PETALS[0])
    votes = QuantumEnsembleClassifier(shots=500, random_state=0).fit(*PETALS).vote(PETALS[0])
    z_scores = (votes.probability - exact.probability) / votes.stderr
    assert np.std(z_scores) == pytest.approx(1, abs=0.2)


def test_gate_count_grows_polynomially_from_64_to_a_billion_models():
    X = PETALS[0][::10]
    y = PETALS[1][::10]
    small, large = (
        QuantumEnsembleClassifier(weight_bits=bits).fit(X, y) for bits in np.int8([2, 10])
    )
    assert (small.resources().models, large.resources().models) == (2**6, 2**30)
    assert large.resources().two_qubit_gates < 5**2 * small.resources().two_qubit_gates
    cx_counts = [lower(small.circuit(x)).count_ops()["cx"] for x in X[:4]]
    assert (
        0.9 * small.resources().two_qubit_gates
        < max(cx_counts)
        <= small.resources().two_qubit_gates
    )
    with pytest.raises(TooLargeError, match=r"2\*\*30 models"):
        large.predict(X)


def test_ensemble_separates_a_threshold_by_default():
    x = np.linspace(0, 1, 200)[:, None]
    assert QuantumEnsembleClassifier().fit(x, x[:, 0] > 0.5).score(x, x[:, 0] > 0.5) == 0.96


def test_ensemble_passes_scikit_learn_checks():
    results = check_estimator(QuantumEnsembleClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50
