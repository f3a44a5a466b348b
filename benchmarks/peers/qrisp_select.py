"""Export the SELECT circuit of Qrisp's Pauli block encoding, from Qrisp's own environment.

The result has OpenQASM 2 on the system, index and work qubits, in that order, and the
non-negative coefficient of each Pauli string.
"""

import json
import sys
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit, qasm2, transpile
from qrisp import QuantumFloat, QuantumVariable, q_switch
from qrisp.operators import QubitOperator


def main(matrix_file: str, result_file: str) -> None:
    matrix = np.load(matrix_file)
    # These are the steps of BlockEncoding.from_array, without the preparation of the index.
    unitaries, coefficients = QubitOperator.from_matrix(matrix, reverse_endianness=True).unitaries()
    system = QuantumVariable(len(matrix).bit_length() - 1)
    index = QuantumFloat((len(coefficients) - 1).bit_length(), qs=system.qs)
    q_switch(index, unitaries, system)
    compiled = system.qs.compile()
    identifiers = [qubit.identifier for qubit in compiled.qubits]
    order = list(dict.fromkeys([qubit.identifier for qubit in (*system, *index)] + identifiers))
    circuit = QuantumCircuit(len(order))
    circuit.compose(compiled.to_qiskit(), list(map(order.index, identifiers)), inplace=True)
    circuit = transpile(circuit, basis_gates=["u3", "cx"], optimization_level=1)
    result = {"qasm": qasm2.dumps(circuit), "coefficients": np.real(coefficients).tolist()}
    Path(result_file).write_text(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
