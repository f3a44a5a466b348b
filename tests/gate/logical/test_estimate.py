import numpy as np
import pytest
from scipy.stats import random_correlation

from qlinreg import QSVTRegressor, SchuldRegressor
from qlinreg.circuits.t_count import count_non_clifford_gates, count_t_gates
from qlinreg.gate.logical import estimate_logical_resources


def generate_problem(feature_count, condition_number):
    """Return a matrix with unit columns and a geometric spectrum, and an evenly spread target."""
    eigenvalues = np.geomspace(1, condition_number**-2, feature_count)
    gram = random_correlation.rvs(eigenvalues / eigenvalues.mean(), random_state=3, tol=1e-9)
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    return np.sqrt(eigenvalues)[:, None] * eigenvectors.T, np.ones(feature_count)


@pytest.mark.parametrize(
    ("method", "feature_count", "condition_number", "tol"),
    [
        ("qsvt", 3, 20, 1e-3),
        ("qsvt", 70, 4, 0.05),
        ("walk", 4, 2, 0.1),
        ("walk", 7, 25, 1e-3),
        ("walk", 130, 1.5, 0.01),
        ("lmr", 5, 6, 1e-4),
        ("lmr", 2, 40, 0.01),
        ("lmr", 130, 2, 0.01),
    ],
)
def test_estimate_logical_resources_matches_planned_circuit(
    method, feature_count, condition_number, tol
):
    X, y = generate_problem(feature_count, condition_number)
    model = QSVTRegressor() if method == "qsvt" else SchuldRegressor(evolution=method)
    model.set_params(rounds=1, tol=tol, shots="auto", fit_intercept=False, backend="spectral")
    expected = model.fit(X, y).resources()
    circuit = model.circuit(X.sum(axis=0))
    estimate = estimate_logical_resources(
        feature_count=feature_count, condition_number=condition_number, tol=tol, method=method
    )
    for name in ("qubits", "degree", "clock_qubits"):
        assert getattr(estimate, name) == getattr(expected, name)
    for name, value in {
        "two_qubit_gates": expected.two_qubit_gates,
        "shots": expected.shots,
        "rotations": count_non_clifford_gates(circuit).rotations,
        "t_gates": count_t_gates(circuit, tol=estimate.synthesis_error),
    }.items():
        assert getattr(estimate, name) == pytest.approx(value, rel=0.1), name
    max_score = np.ptp(model.scores(X.sum(axis=0))) / 2
    max_score *= np.linalg.norm(X) / np.linalg.norm(X.sum(axis=0)) / np.linalg.norm(y)
    assert 2 * estimate.synthesis_error * max_score == pytest.approx(tol / 5, rel=0.1)


@pytest.mark.parametrize("method", ["qsvt", "walk", "lmr"])
def test_estimate_logical_resources_caps_no_figure(method):
    coarse, fine = (
        estimate_logical_resources(
            feature_count=10**9, condition_number=1e6, tol=tol, method=method
        )
        for tol in (1e-2, 1e-8)
    )
    assert coarse.shots > 1e24
    assert 5e11 < fine.shots / coarse.shots < 1e13
    assert fine.t_gates > coarse.t_gates > 1e28
    if method == "lmr":
        assert fine.amplitude_estimation_calls is None
        assert 5e5 < fine.copies / coarse.copies < 1e8
    else:
        assert 3e5 < fine.amplitude_estimation_calls / coarse.amplitude_estimation_calls < 1e7


def test_logical_resources_prints_assumptions():
    estimate = estimate_logical_resources(feature_count=8, condition_number=9, synthesis_error=1e-4)
    for expected in ("geometrically from 1 to 1 / 9", "Ross-Selinger", "no QRAM", "0.0001"):
        assert expected in str(estimate)


@pytest.mark.parametrize(
    "option",
    [
        {"feature_count": 1},
        {"feature_count": 4.5},
        {"condition_number": 0.5},
        {"condition_number": np.nan},
        {"tol": 0},
        {"method": "exact"},
        {"synthesis_error": 0},
    ],
)
def test_estimate_logical_resources_rejects_invalid_argument(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        estimate_logical_resources(**{"feature_count": 4, "condition_number": 2} | option)
