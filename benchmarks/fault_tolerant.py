"""Fault-tolerant cost estimates and QSVT angles, against what they forecast."""

from functools import partial

import numpy as np
from qiskit.circuit.library import efficient_su2
from qiskit.synthesis import synth_qft_full
from qiskit.transpiler import generate_preset_clifford_t_pass_manager
from scipy.stats import random_correlation

from benchmarks.common import print_table, time_jobs
from qlinreg import QSVTRegressor, SchuldRegressor, circuits
from qlinreg.circuits.polynomials import ChebyshevInverse
from qlinreg.circuits.t_count import count_non_clifford_gates, count_t_gates
from qlinreg.gate import inverse_polynomial
from qlinreg.gate.logical import estimate_logical_resources

_METHODS = ("qsvt", "walk", "lmr")


def benchmark_fault_tolerant(settings):
    """Print the accuracy of the QSVT angles, the T counts and the logical resource estimates."""
    print_table(
        "QSVT angles in PennyLane's `qml.QSVT`",
        ["degree", "largest error of the block's real part"],
        map(_measure_angle_error, settings.select_size([3, 31, 101, 301, 1001], [3])),
    )
    named_circuits = list(_build_circuits().items())
    print_table(
        "`count_t_gates` against Qiskit's Clifford+T compilation",
        ["circuit", "tol", "estimate", "level 0", "level 1", "level 2", "over 1", "over 2"],
        (
            (name, tol, *_compare_t_counts(circuit, tol))
            for name, circuit in settings.select_size(named_circuits, named_circuits[:1])
            for tol in settings.select_size([1e-2, 1e-6], [1e-2])
        ),
    )
    problems = [(3, 40, 0.02), (6, 7, 1e-4), (20, 15, 0.005), (48, 5, 0.03), (150, 4, 0.002)]
    print_table(
        "`estimate_logical_resources` over the counts of a planned circuit",
        [
            "method",
            "features",
            "condition number",
            "tol",
            "qubits",
            "CX",
            "rotations",
            "T",
            "shots",
        ],
        (
            (method, *problem, *_compare_logical_resources(method, *problem))
            for method in _METHODS
            for problem in settings.select_size(problems, [(3, 2, 0.1)])
        ),
    )
    print_table(
        "Logical resources at 1,024 features and `tol=0.01`",
        ["method", "condition number", "qubits", "T gates", "shots", "time (ms)"],
        (
            _time_estimate(method, condition_number, settings.select_size(5, 1))
            for method in _METHODS
            for condition_number in settings.select_size([10, 1000], [10])
        ),
    )


def _measure_angle_error(degree):
    """Return ``degree``, and the largest deviation of PennyLane's block from ``P / scale``."""
    import pennylane as qml

    polynomial = ChebyshevInverse(degree, min(0.5, 8 / degree))
    left, _, right = np.linalg.svd(np.random.default_rng(degree).normal(size=(4, 4)))
    singular_values = np.geomspace(0.6, 1 / (2 * degree), 4)
    matrix = left * singular_values @ right
    wires = [0, 1, 2]
    projectors = [qml.PCPhase(angle, dim=4, wires=wires) for angle in polynomial.get_qsvt_angles()]
    transform = qml.QSVT(qml.BlockEncode(matrix, wires), projectors)
    block = qml.matrix(transform, wire_order=wires)[:4, :4]
    expected = left * (polynomial(singular_values) / polynomial.scale) @ right
    return degree, float(np.abs(block.real - expected).max())


def _build_circuits():
    rng = np.random.default_rng(2016)
    X = rng.normal(size=(6, 3))
    y = rng.normal(size=6)
    phases = inverse_polynomial(0.3, error=0.05).phases
    predict = partial(circuits.prediction_circuit, X, y, X[0])
    ansatz = efficient_su2(4, reps=2)
    return {
        "state preparation": circuits.prepare_state(rng.normal(size=64)),
        "QSVT": circuits.qsvt(X, y, X[0], phases),
        "unary encoding": circuits.build_unary_encoding(rng.normal(size=(5, 5))),
        "qubitization": predict(circuits.walk_evolution(X, 3), 3),
        "density-matrix exponentiation": predict(circuits.lmr_evolution(X, 2.0, 2, copies=9), 2),
        "HHL rotation": predict(circuits.exact_evolution(X, 2.0, 3), 3, table=rng.random(16)),
        "Qiskit's `efficient_su2`": ansatz.assign_parameters(rng.random(ansatz.num_parameters)),
        "Qiskit's Fourier transform": synth_qft_full(7),
    }


def _compare_t_counts(circuit, tol):
    """Return our T count, Qiskit's at three optimisation levels, and our ratio to the last two."""
    rotation_error = tol / count_non_clifford_gates(circuit).rotations
    t_counts = []
    for level in (0, 1, 2):
        pass_manager = generate_preset_clifford_t_pass_manager(
            level,
            qubits_initially_zero=False,
            rz_synthesis_config={"rz_synthesis_error": rotation_error, "rz_cache_error": 0.0},
        )
        operations = pass_manager.run(circuit).count_ops()
        t_counts.append(operations.get("t", 0) + operations.get("tdg", 0))
    estimate = count_t_gates(circuit, tol)
    return estimate, *t_counts, *(f"{estimate / t_count:.3f}" for t_count in t_counts[1:])


def _compare_logical_resources(method, feature_count, condition_number, tol):
    """Return each estimated figure over that of a random matrix with the model spectrum."""
    eigenvalues = np.geomspace(1, condition_number**-2, feature_count)
    gram = random_correlation.rvs(eigenvalues / eigenvalues.mean(), random_state=2016, tol=1e-9)
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    X = np.sqrt(eigenvalues)[:, None] * eigenvectors.T
    model = QSVTRegressor() if method == "qsvt" else SchuldRegressor(evolution=method)
    model.set_params(rounds=1, tol=tol, shots="auto", fit_intercept=False, backend="spectral")
    planned = model.fit(X, np.ones(feature_count)).resources()
    circuit = model.circuit(X.sum(axis=0))
    estimate = estimate_logical_resources(
        feature_count=feature_count, condition_number=condition_number, tol=tol, method=method
    )
    ratios = [
        estimate.qubits / planned.qubits,
        estimate.two_qubit_gates / planned.two_qubit_gates,
        estimate.rotations / count_non_clifford_gates(circuit).rotations,
        estimate.t_gates / count_t_gates(circuit, estimate.synthesis_error),
        estimate.shots / planned.shots,
    ]
    return [f"{ratio:.3f}" for ratio in ratios]


def _time_estimate(method, condition_number, repeats):
    estimate = partial(
        estimate_logical_resources,
        feature_count=1024,
        condition_number=condition_number,
        tol=0.01,
        method=method,
    )
    (seconds,) = time_jobs(estimate, repeats=repeats)
    result = estimate()
    return (
        method,
        condition_number,
        result.qubits,
        result.t_gates,
        result.shots,
        round(1e3 * seconds),
    )
