import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer
from sklearn.model_selection import cross_val_score
from sklearn.utils.estimator_checks import check_estimator

from qlinreg import SchuldClassifier
from tests.estimators.datasets import create_labelled_data
from tests.problems import seeds, solve_pseudoinverse


@given(seeds, st.integers(1, 4), st.integers(2, 4), st.sampled_from([1, None]))
def test_labels_match_the_pseudoinverse(seed, feature_count, class_count, rounds):
    X, y = create_labelled_data(seed, 17, feature_count, class_count)
    fits = [solve_pseudoinverse(X, np.where(y == label, 1, -1)) for label in range(class_count)]
    expected = np.argmax([X @ coef + intercept for coef, intercept in fits], axis=0)
    model = SchuldClassifier(rounds=rounds).fit(X, y)
    assert list(model.predict(X)) == list(expected)
    assert list(model.estimate(X[:3]).labels) == list(expected[:3])


def test_classifier_reaches_94_percent_accuracy_on_breast_cancer():
    assert cross_val_score(SchuldClassifier(), *load_breast_cancer(return_X_y=True)).mean() >= 0.94


def test_classifier_passes_scikit_learn_checks():
    results = check_estimator(SchuldClassifier(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50
