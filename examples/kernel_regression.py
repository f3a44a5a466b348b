"""Kernel regression, Date and Potok's future work, with Nystroem features in a pipeline."""

import numpy as np
from sklearn.kernel_approximation import Nystroem
from sklearn.pipeline import make_pipeline

from qlinreg import AnnealingRegressor, SchuldRegressor, compare

rng = np.random.default_rng(0)
X = rng.uniform(-3, 3, (200, 1))
y = np.sin(2 * X[:, 0]) + rng.normal(0, 0.1, 200)

features = Nystroem(gamma=0.5, n_components=16)
pipelines = {
    "gate": make_pipeline(features, SchuldRegressor(alpha=1e-3)),
    "annealing": make_pipeline(features, AnnealingRegressor(alpha=1e-3)),
}
# The summary's pseudo-inverse row is the baseline: a linear fit without the kernel.
result = compare(X, y, methods=pipelines, cv=5)
print(result.summary[["backend", "r2", "raw_error", "error"]])
