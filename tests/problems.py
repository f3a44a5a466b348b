"""Test problems, and their reference solutions from NumPy."""

import numpy as np
from hypothesis import strategies as st
from sklearn.datasets import load_diabetes, load_iris
from sklearn.preprocessing import scale

seeds = st.integers(0, 2**32 - 1)


@st.composite
def matrices(draw, rows=(1, 4), columns=(1, 4)):
    """Draw a Gaussian matrix. ``rows`` and ``columns`` are inclusive ranges for its shape."""
    shape = draw(st.integers(*rows)), draw(st.integers(*columns))
    return np.random.default_rng(draw(seeds)).normal(size=shape)


def create_regression_data(seed, rows, columns, rank=None, condition=4.0):
    """Create ``X`` with the given rank and condition number, and a noisy linear target ``y``."""
    rng = np.random.default_rng(seed)
    rank = rank or min(rows, columns)
    left = np.linalg.qr(rng.normal(size=(rows, rank)))[0]
    right = np.linalg.qr(rng.normal(size=(columns, rank)))[0]
    X = (left * np.geomspace(1, 1 / condition, rank)) @ right.T
    return X, X @ rng.normal(size=columns) + 0.1 * rng.normal(size=rows)


def load_workload(name):
    """Load ``"iris-2"``, ``"diabetes-4"`` or ``"diabetes"``, with standardised features."""
    if name == "iris-2":
        data = load_iris().data
        return scale(data[:, [0, 2]]), data[:, 3]
    X, y = load_diabetes(return_X_y=True)
    return scale(X[:, :4] if name == "diabetes-4" else X), y


def solve_pseudoinverse(X, y, rcond=1e-10):
    """Return the minimum-norm least-squares ``(coef, intercept)``."""
    X = np.asarray(X, dtype=float)
    y = np.asarray(y, dtype=float)
    coef = np.linalg.pinv(X - X.mean(axis=0), rcond=rcond) @ (y - y.mean())
    return coef, y.mean() - X.mean(axis=0) @ coef


def compute_relative_error(model, X, y):
    """Return the relative error of the centred training predictions against NumPy's."""
    centred = np.asarray(X, dtype=float) - np.mean(X, axis=0, dtype=float)
    scaled = centred / np.maximum(np.linalg.norm(centred, axis=0), 1e-300)
    expected = scaled @ solve_pseudoinverse(scaled, y)[0]
    return np.linalg.norm(model.predict(X) - np.mean(y) - expected) / np.linalg.norm(expected)
