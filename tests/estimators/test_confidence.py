import numpy as np
import pytest
from sklearn.datasets import load_wine

from qlinreg import SchuldClassifier
from tests.estimators.datasets import IRIS, PETALS


@pytest.mark.parametrize("data", [PETALS, (IRIS.data[:, 2:], IRIS.target)])
def test_confidence_matches_the_agreement_with_exact_labels(data):
    X, y = data
    model = SchuldClassifier(backend="spectral", random_state=0).fit(X, y)
    X = np.tile(X, (5, 1))
    estimate = model.estimate(X, shots=5000 if len(set(y)) > 2 else 200)
    agrees = estimate.labels == model.predict(X)
    is_confident = estimate.confidence > 0.99
    assert 0.1 < is_confident.mean() < 0.9
    assert agrees[is_confident].mean() > 0.99 > agrees[~is_confident].mean()
    assert agrees.mean() == pytest.approx(estimate.confidence.mean(), abs=0.05)


def test_confidence_is_calibrated_for_several_classes_and_few_shots():
    X, y = load_wine(return_X_y=True)
    model = SchuldClassifier(backend="spectral", random_state=0).fit(X, y)
    estimate = model.estimate(X, shots=30)
    agrees = estimate.labels == model.predict(X)
    assert estimate.confidence.mean() == pytest.approx(agrees.mean(), abs=0.1)
    assert (model.estimate(X[:3]).confidence == 1).all()
