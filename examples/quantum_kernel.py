"""Kernel regression on a complex quantum feature map, whose features exist only as amplitudes."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import z_feature_map
from qiskit.quantum_info import Statevector

from qlinreg import circuits, predict_from_states


def build_feature_state(x):
    """Return a circuit whose amplitudes are proportional to 1, exp(2ix), exp(-2ix) and 1."""
    return z_feature_map(2, reps=1).assign_parameters([x, -x])


points = np.array([0.0, 0.7, 1.4, 2.4])
new_point = 0.9
y = np.cos(2 * points + 1) + 0.5

# Each row of the data matrix is the feature map's state at one of the points.
data = QuantumCircuit(4)
data.h([2, 3])
for index, point in enumerate(points):
    row = build_feature_state(point).to_gate()
    data.append(row.control(2, ctrl_state=index, annotated=False), [2, 3, 0, 1])

result = predict_from_states(
    circuits.DataState(data, features=2),
    circuits.prepare_state(y),
    build_feature_state(new_point),
    eigenvalues=(0.15, 0.6),
)
# The result is for unit states. The data matrix has unit rows, so its norm is sqrt(len(points)).
prediction = result.value * np.linalg.norm(y) / np.sqrt(len(points))

X = np.array([Statevector(build_feature_state(point)).data for point in (*points, new_point)])
expected = X[-1] @ np.linalg.pinv(X[:-1]) @ y
print(f"{result.resources.copies} copies: {prediction:.3f}; the pseudo-inverse: {expected:.3f}")
