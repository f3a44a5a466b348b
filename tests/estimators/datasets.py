"""Classification data for the estimators' tests."""

import numpy as np
from sklearn.datasets import load_iris

IRIS = load_iris()
# The petal measurements and names of versicolor and virginica, the two classes that overlap.
PETALS = IRIS.data[50:, 2:], IRIS.target_names[IRIS.target[50:]]


def create_labelled_data(seed, row_count, feature_count, class_count=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, feature_count))
    return X, rng.permutation(np.arange(row_count) % class_count)
