import numpy as np
import pytest
from scipy import sparse
from sklearn.linear_model import RidgeClassifier

from qlinreg import QuantumEnsembleClassifier, SchuldClassifier
from tests.estimators.datasets import IRIS, create_labelled_data


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0}])
def test_class_weight_matches_ridge_classifier(class_weight):
    X = IRIS.data[30:, :2]
    y = IRIS.target[30:]
    expected = RidgeClassifier(1.0, class_weight=class_weight).fit(X, y)
    model = SchuldClassifier(alpha=1.0, class_weight=class_weight).fit(sparse.csr_array(X), y)
    np.testing.assert_allclose(model.decision_function(X), expected.decision_function(X), atol=1e-9)


@pytest.mark.parametrize("class_weight", ["even", {0: -1}, {0: 0, 1: 0}, {0: np.nan}, {"x": 1}])
@pytest.mark.parametrize("classifier", [QuantumEnsembleClassifier, SchuldClassifier])
def test_fit_rejects_invalid_class_weight(classifier, class_weight):
    with pytest.raises(ValueError, match="class_weight"):
        classifier(class_weight=class_weight).fit(*create_labelled_data(0, 6, 2))
