"""The algorithm of Schuld et al., assembled from five circuit builders and simulated on Aer."""

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit_aer import AerSimulator

from qlinreg import circuits
from qlinreg.gate import Clock, calibrated_table

X = np.array([[1.0, 0.5], [0.0, 1.0]])
y = np.array([1.0, -2.0])
x = np.array([-1.0, 2.0])
clock = Clock.for_data(X, controls=2)
table = calibrated_table(clock)

feature = QuantumRegister(1, "feature")
row = QuantumRegister(1, "row")
branch = QuantumRegister(1, "branch")  # The Hadamard test's ancilla.
phase = QuantumRegister(clock.qubits, "clock")
flag = QuantumRegister(1, "flag")
copy = QuantumRegister(2, "copy")  # One copy of rho, for density-matrix exponentiation (LMR).
circuit = QuantumCircuit(feature, row, branch, phase, flag, copy, ClassicalRegister(2))

state = circuits.prepare_state(circuits.prediction_state(X, y, x))
evolution = circuits.lmr_evolution(X, clock.time, clock.controls, copies=500)
estimation = circuits.phase_estimation(evolution, clock.controls)
inversion = circuits.eigenvalue_inversion(table, branched=True)

circuit.compose(state, [*feature, *row, *branch], inplace=True)
circuit.compose(estimation, [*phase, *feature, *copy], inplace=True)
circuit.compose(inversion, [*flag, *phase, *branch], inplace=True)
circuit.compose(circuits.interference_readout(others=1), [*branch, *flag], inplace=True)

# Resets make the state mixed, so a density matrix is exact where a statevector would sample.
simulator = AerSimulator(method="density_matrix", seed_simulator=0)
counts = simulator.run(circuits.lower(circuit), shots=100_000).result().get_counts()

scores = circuits.readout_scores([0, np.abs(table).max()])
mean = np.average([scores[int(bits, 2)] for bits in counts], weights=list(counts.values()))
prediction = mean * np.linalg.norm(x) * np.linalg.norm(y) / np.linalg.norm(X)
expected = x @ np.linalg.pinv(X) @ y
# A control: the prediction from the same overlap without eigenvalue inversion.
uninverted = x @ X.T @ y / np.mean(np.linalg.svdvals(X) ** 2)
print(f"circuit {prediction:.2f}, pseudo-inverse {expected:.2f}, uninverted {uninverted:.2f}")
