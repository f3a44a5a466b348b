"""A custom ``Inversion``: iterative phase estimation, which measures and reuses one qubit."""

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit
from sklearn.datasets import load_diabetes

from qlinreg import SchuldRegressor
from qlinreg.circuits import readout_scores
from qlinreg.gate import Clock, Inversion, Term, calibrated_table


class RecycledClock(Inversion):
    def __init__(self, controls):
        self.controls = controls

    def terms(self, query):
        encoding = self.encoding
        clock = Clock.for_bounds(*encoding.bounds, controls=self.controls)
        register = ClassicalRegister(1 + clock.qubits)
        sign, *bits = register
        circuit = QuantumCircuit(encoding.qubits + 1)
        circuit.add_register(register)
        *_, branch, clock_qubit = circuit.qubits
        feature = circuit.qubits[: encoding.feature_qubits]
        circuit.compose(encoding.preparation(query), range(encoding.qubits), inplace=True)

        # Bit 0 controls no evolution. The evolution time halves with each bit after bit 1.
        for index, bit in enumerate(bits):
            circuit.h(clock_qubit)
            if index:
                time = clock.time * 2 ** (clock.controls - index)
                circuit.compose(
                    encoding.evolve(self.evolution, time, 1), [clock_qubit, *feature], inplace=True
                )
                for earlier_index in range(index):
                    with circuit.if_test((bits[earlier_index], 1)):
                        circuit.p(-np.pi / 2 ** (index - earlier_index), clock_qubit)
                circuit.h(clock_qubit)
            circuit.measure(clock_qubit, bit)
            with circuit.if_test((bit, 1)):
                circuit.x(clock_qubit)
        circuit.h(branch)
        circuit.measure(branch, sign)
        return [Term(circuit, readout_scores(calibrated_table(clock)))]


X, y = load_diabetes(return_X_y=True)
model = SchuldRegressor(inversion=RecycledClock(3), rounds=1).fit(X[:, :4], y)
print(f"{model.resources().qubits} qubits, raw error {model.raw_error_:.1e}")
