"""Unary QSVT circuits for the tests of their transpilation and simulation."""

import numpy as np

from qlinreg.circuits.unary_encoding import GivensMesh
from qlinreg.circuits.unary_qsvt import (
    UnaryQSVTGate,
    build_row_readout,
    build_weights_readout,
    compose_unary_qsvt,
)


def build_unary_circuit(feature_count, degree, seed=0, *, sign=1, reads_weights=False):
    """Build a circuit with a random matrix, random phase factors and a random target and row."""
    rng = np.random.default_rng(seed)
    matrix = np.triu(rng.normal(size=(feature_count, feature_count))) + 3 * np.eye(feature_count)
    mesh = GivensMesh(matrix, np.linalg.norm(matrix, 2))
    gate = UnaryQSVTGate(mesh, degree, rng.uniform(-3, 3, degree + 1).copy)
    target, row = (
        vector / np.linalg.norm(vector) for vector in rng.normal(size=(2, feature_count))
    )
    readout = build_weights_readout(feature_count) if reads_weights else build_row_readout(row)
    return compose_unary_qsvt(gate, sign * np.sqrt(0.5), np.sqrt(0.5) * target, readout)


def compute_damping(noisy, ideal):
    """Return the factor on the difference between the probabilities for both reference signs."""
    ideal_difference = np.subtract(*ideal)
    return np.subtract(*noisy) @ ideal_difference / (ideal_difference @ ideal_difference)
