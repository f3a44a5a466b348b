"""A custom ``Evolution``: a Trotter formula over the Pauli terms of the density matrix rho."""

from qiskit import QuantumCircuit
from qiskit.circuit.library import PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp
from qiskit.synthesis import SuzukiTrotter
from sklearn.datasets import load_diabetes

from qlinreg import SchuldRegressor
from qlinreg.circuits import density_matrix
from qlinreg.gate import Evolution


class Trotter(Evolution):
    def __init__(self, steps):
        self.steps = steps

    def circuit(self, X, time, controls):
        rho = SparsePauliOp.from_operator(density_matrix(X))
        controlled_rho = rho.tensor(SparsePauliOp(["I", "Z"], [0.5, -0.5]))
        circuit = QuantumCircuit(controls + rho.num_qubits)
        for control in range(controls):
            # Qiskit evolves by exp(-i H t), and phase estimation expects exp(+i rho t).
            gate = PauliEvolutionGate(controlled_rho, -time * 2**control)
            formula = SuzukiTrotter(reps=self.steps * 2**control).synthesize(gate)
            circuit.compose(formula, [control, *circuit.qubits[controls:]], inplace=True)
        return circuit


X, y = load_diabetes(return_X_y=True)
raw_errors = {}
for steps in (1, 2, 4):
    model = SchuldRegressor(evolution=Trotter(steps)).fit(X[:, :4], y)
    raw_errors[steps] = model.raw_error_
    gates = model.resources().two_qubit_gates
    print(f"{steps} steps, {gates:,} CX: raw {model.raw_error_:.1e}, refined {model.error_:.1e}")
