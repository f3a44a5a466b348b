"""The programs that wrote the fixtures under qlinreg 0.1.0. Each returns its numerical result.

``outcome.json`` stores each program's function name, so do not rename them.
"""

import numpy as np
from qiskit.transpiler import generate_preset_pass_manager
from qiskit_ibm_runtime import QiskitRuntimeService, Sampler
from sklearn.datasets import load_diabetes, load_iris

from qlinreg import (
    AnnealingRegressor,
    QuantumEnsembleClassifier,
    SchuldClassifier,
    SchuldRegressor,
)

IRIS = load_iris()
X = IRIS.data[:, [0, 2]]
y = IRIS.data[:, 3]
DIABETES_X = load_diabetes().data[:, :3]
DIABETES_Y = load_diabetes().target
COMMON_OPTIONS = {"backend": "ibm_guadalupe", "shots": 64, "force": True}


def compute_ridge_filter(eigenvalue):
    return 1 / (eigenvalue + 0.1)


def ibm_planned_fit():
    return SchuldRegressor(backend="ibm_fez").fit(X, y).coef_


def ibm_fit():
    return SchuldRegressor(rounds=3, random_state=1, **COMMON_OPTIONS).fit(X, y).coef_


def ibm_estimate():
    model = SchuldRegressor(rounds=1, **COMMON_OPTIONS).fit(X, y)
    return [model.estimate(X[:2], shots).value for shots in (None, 256, 256)]


def ibm_own_sampler():
    device = QiskitRuntimeService().backend("ibm_guadalupe")
    options = {"twirling": {"enable_gates": False}, "max_execution_time": 60}
    model = SchuldRegressor(
        backend=Sampler(device, options),
        pass_manager=generate_preset_pass_manager(1, device, seed_transpiler=0),
        table=compute_ridge_filter,
        clock_qubits=3,
        shots=64,
        rounds=2,
        random_state=np.random.default_rng(5),
        force=True,
    )
    return model.fit(X.astype("float32"), y, np.arange(len(y)) % 3).coef_


def ibm_textbook():
    model = SchuldRegressor.textbook(rounds=2, tol=0.5, copies=2, **COMMON_OPTIONS)
    return model.fit(X[::40], y[::40]).coef_


def ibm_exact_on_raw_rows():
    model = SchuldRegressor(reduce_rows=False, clock_qubits=2, rounds=2, **COMMON_OPTIONS)
    return model.fit(DIABETES_X[:7], DIABETES_Y[:7]).coef_


def ibm_walk_on_repeated_columns():
    model = SchuldRegressor(evolution="walk", clock_qubits=2, rounds=2, **COMMON_OPTIONS)
    return model.fit(X[:, [0, 1, 0]], y).coef_


def ibm_classifier():
    model = SchuldClassifier(rounds=2, alpha=0.5, random_state=3, **COMMON_OPTIONS).fit(
        X, IRIS.target
    )
    return [*model.coef_.ravel(), *model.estimate(X[:1]).value.ravel()]


def ibm_ensemble():
    model = QuantumEnsembleClassifier(weight_bits=1, feature_bits=2, **COMMON_OPTIONS)
    model.set_params(class_weight=None)  # The upgrade step in CHANGELOG.md.
    return model.fit([[-1], [0], [1]], [0, 0, 1]).vote([[2], [-2]]).probability


def dwave_fit():
    return AnnealingRegressor(sampler="dwave", num_reads=8).fit(DIABETES_X, DIABETES_Y).coef_


def dwave_on_repeated_columns():
    model = AnnealingRegressor(sampler="dwave:Chip", num_reads=4, rounds=3, random_state=0)
    return model.fit(X[:, [0, 1, 0]], y).coef_


def dwave_single_qubo():
    model = AnnealingRegressor(
        sampler="dwave",
        precision=[-1, 0.5, 1],
        standardize=True,
        num_reads=8,
        sample_kwargs={"annealing_time": 5, "chain_strength": 300.0},
    )
    return model.fit(X, y).coef_
