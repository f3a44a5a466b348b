"""Quantum principal component analysis of a state, by density-matrix exponentiation (LMR)."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.library import real_amplitudes
from qiskit_aer import AerSimulator

from qlinreg import circuits
from qlinreg.gate import Clock

# Tracing out the second qubit leaves the first in a mixed state, rho.
data = circuits.DataState(
    real_amplitudes(2, reps=1).assign_parameters([1, 0, 0.4, 0.8]), features=1
)
clock = Clock.for_bounds(0.1, 1.0, controls=2)
evolution = circuits.lmr_evolution(data, clock.time, clock.controls, copies=400)
estimation = circuits.phase_estimation(evolution, clock.controls)

# Phase estimation acts on one more copy of rho, whose traced-out qubit is the circuit's last.
circuit = QuantumCircuit(estimation.num_qubits + 1, clock.qubits)
circuit.compose(data.circuit, [clock.qubits, circuit.num_qubits - 1], inplace=True)
circuit.reset(circuit.num_qubits - 1)
circuit.compose(estimation, range(estimation.num_qubits), inplace=True)
circuit.measure(range(clock.qubits), range(clock.qubits))

simulator = AerSimulator(method="density_matrix", seed_simulator=0)
counts = simulator.run(circuits.lower(circuit), shots=4000).result().get_counts().int_outcomes()
largest = float(clock.eigenvalue(max(counts, key=counts.get)))
expected = np.linalg.eigvalsh(circuits.density_matrix(data))[-1]
print(
    f"the most frequent estimate is {largest:.2f}, and rho's largest eigenvalue is {expected:.2f}"
)
