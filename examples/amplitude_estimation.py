"""One prediction by amplitude estimation, which needs fewer circuit calls than sampling."""

import numpy as np
from qiskit import transpile
from qiskit.primitives import StatevectorSampler
from qiskit_algorithms import EstimationProblem, IterativeAmplitudeEstimation
from sklearn.datasets import load_diabetes

from qlinreg import QSVTRegressor

X, y = load_diabetes(return_X_y=True)
X = X[:, 2:4]
model = QSVTRegressor().fit(X, y)
circuit, _ = model.observable(X[0])
# Outcomes with a row register other than 0 cancel in the mean, so two scores are sufficient.
plus, minus = model.scores(X[0])[:2]

# The last qubit is the Hadamard test's ancilla. The prediction is linear in its probability of 1.
problem = EstimationProblem(transpile(circuit, basis_gates=["u", "cx"]), circuit.num_qubits - 1)
sampler = StatevectorSampler(default_shots=64, seed=np.random.default_rng(0))
result = IterativeAmplitudeEstimation(5e-4, alpha=0.05, sampler=sampler).estimate(problem)
prediction = plus + (minus - plus) * result.estimation
half_width = abs(minus - plus) * np.ptp(result.confidence_interval) / 2

circuit_calls = 64 * sum(2 * power + 1 for power in result.powers[1:])
shots = round(10**6 * (1.96 * model.estimate(X[:1], 10**6).stderr[0] / half_width) ** 2)
print(f"{prediction:.2f} ± {half_width:.2f}, where the weights give {model.predict(X[:1])[0]:.2f}")
print(f"{circuit_calls:,} calls to the circuit, instead of {shots:,} shots")
