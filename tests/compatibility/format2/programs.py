"""The programs that wrote the fixtures under qlinreg 0.2.0. Each returns its numerical result.

Circuit sizes and shots are left to planning, so they depend on the device's calibration.
``outcome.json`` stores each program's function name, so do not rename them.
"""

import numpy as np
from qiskit import QuantumCircuit
from qiskit_ibm_runtime import QiskitRuntimeService, Sampler
from sklearn.datasets import load_diabetes, load_iris

from qlinreg import (
    AnnealingRegressor,
    QSVTRegressor,
    QuantumEnsembleClassifier,
    SchuldClassifier,
    SchuldRegressor,
    predict_from_states,
)
from qlinreg.circuits import DataState

IRIS = load_iris()
X = IRIS.data[:, [0, 2]]
y = IRIS.data[:, 3]
DIABETES_X, DIABETES_Y = load_diabetes(return_X_y=True)
DEVICE = "ibm_guadalupe"


def create_sampler(options):
    return Sampler(QiskitRuntimeService().backend(DEVICE), options)


def predict_entangled_state(**options):
    circuit = QuantumCircuit(2)
    circuit.ry(1.2, 0)
    circuit.cx(0, 1)
    data = DataState(circuit, features=1)
    result = predict_from_states(
        data, [0.6, 0.8], [0.8, 0.6j], eigenvalues=(0.3, 0.7), backend=DEVICE, force=True, **options
    )
    return [result.value.real, result.value.imag]


def ibm_qsvt():
    return QSVTRegressor(backend=DEVICE).fit(X, y).coef_


def ibm_qsvt_with_weak_signal():
    """Fit with a forecast signal that is sufficient only if idle errors are ignored."""
    model = QSVTRegressor(backend="ibm_kingston", degree=7, rounds=2)
    return model.fit(DIABETES_X[:, :6], DIABETES_Y).coef_


def ibm_qsvt_with_two_targets():
    model = QSVTRegressor(backend=DEVICE, alpha=0.5, rounds=2, random_state=4)
    return model.fit(X, IRIS.data[:, [1, 3]]).coef_


def ibm_qsvt_with_time_limit():
    """Fit with jobs that are forecast to exceed ``max_execution_time``, but were not split."""
    model = QSVTRegressor(backend=create_sampler({"max_execution_time": 12}), rounds=1)
    return model.fit(X, y).coef_


def ibm_qsvt_with_twirling_shots():
    twirling = {"num_randomizations": 4, "shots_per_randomization": 50, "enable_measure": True}
    model = QSVTRegressor(backend=create_sampler({"twirling": twirling}), rounds=2)
    return model.fit(X, y).coef_


def ibm_estimate():
    model = QSVTRegressor(backend=DEVICE, rounds=1).fit(X, y)
    return [model.estimate(X[:2], shots).value for shots in (None, 256, 256)]


def ibm_moments():
    model = SchuldRegressor(evolution="lmr", inversion="moments", backend=DEVICE, force=True)
    return model.set_params(rounds=2).fit(X, y).coef_


def ibm_exact_evolution():
    return SchuldRegressor(backend=DEVICE).fit(X, y).coef_


def ibm_lmr_evolution():
    model = SchuldRegressor(evolution="lmr", backend=DEVICE, rounds=2, force=True)
    return model.fit(X, y).coef_


def ibm_walk_evolution():
    model = SchuldRegressor(evolution="walk", backend=DEVICE, rounds=2, force=True)
    return model.fit(X, y).coef_


def ibm_states_with_lmr_moments():
    return predict_entangled_state(tol=0.5)


def ibm_states_with_walk_moments():
    return predict_entangled_state(evolution="walk", tol=0.4)


def ibm_states_with_clock():
    return predict_entangled_state(evolution="walk", inversion="measured", tol=0.1)


def ibm_classifier():
    model = SchuldClassifier(backend=DEVICE, rounds=1, random_state=3).fit(X, IRIS.target)
    return [*model.coef_.ravel(), *model.estimate(X[:1]).value.ravel()]


def ibm_ensemble():
    model = QuantumEnsembleClassifier(backend=DEVICE, force=True)
    return model.fit([[-1], [0], [1]], [0, 0, 1]).vote([[2], [-2]]).probability


def dwave_fit():
    return AnnealingRegressor(sampler="dwave").fit(DIABETES_X[:, :3], DIABETES_Y).coef_


def dwave_single_qubo():
    model = AnnealingRegressor(sampler="dwave", precision=[-1, 0.5, 1], standardize=True)
    return model.fit(X, y).coef_


def dwave_with_two_targets():
    model = AnnealingRegressor(sampler="dwave:Chip", rounds=2, alpha=0.5, random_state=0)
    return model.fit(X, np.column_stack([y, IRIS.data[:, 1]])).coef_
