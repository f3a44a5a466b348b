"""Qrisp's `QSVT` on its Pauli block encoding.

It is given the minimax polynomial, which needs a lower degree than that of Qrisp's own
`BlockEncoding.inv`. Qrisp needs an older Qiskit, so this module runs in its own environment.
"""

from collections.abc import Iterator

import numpy as np
from qiskit import QuantumCircuit
from qrisp import QuantumVariable, prepare
from qrisp.algorithms.gqsp import QSVT
from qrisp.block_encodings import BlockEncoding

from .problem import Candidate, LinearSystem
from .qsvt import generate_qsvt_candidates


def generate_pauli_candidates(system: LinearSystem, tol: float) -> Iterator[Candidate]:
    system = system.make_hermitian()
    encoding = BlockEncoding.from_array(system.matrix)

    def build_circuit(coefficients: np.ndarray) -> QuantumCircuit:
        data = QuantumVariable(system.qubits)
        prepare(data, system.rhs)
        QSVT(encoding, coefficients, kind="Chebyshev", rescale=False).apply(data)
        return data.qs.compile().to_qiskit()

    return generate_qsvt_candidates(system, tol, float(encoding.alpha), build_circuit)
