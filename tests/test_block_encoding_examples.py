import runpy
from pathlib import Path

import numpy as np
import pytest
from qiskit.quantum_info import Operator

EXAMPLES = Path(__file__).parents[1] / "examples"


def extract_matrix(encoding):
    size = 2**encoding.num_system_qubits
    return encoding.subnormalization * Operator(encoding.circuit).data[:size, :size]


def test_toeplitz_example_solves_eight_rows_and_counts_forty_qubits():
    namespace = runpy.run_path(EXAMPLES / "toeplitz_operator.py")
    assert extract_matrix(namespace["encoding"]) == pytest.approx(namespace["matrix"])
    expected = namespace["expected"]
    assert (
        abs(namespace["first_entry"].value - expected[0]) <= namespace["first_entry"].bias < 0.006
    )
    assert np.linalg.norm(namespace["solution"] - expected) <= 1e-3 * np.linalg.norm(expected)
    planned = namespace["planned"]
    assert (planned.qubits, planned.degree) == (45, namespace["first_entry"].resources.degree)
    assert planned.two_qubit_gates > 40**2 * planned.degree


def test_pauli_example_estimates_an_entry_and_amplifies_the_solution():
    namespace = runpy.run_path(EXAMPLES / "pauli_sum.py")
    assert extract_matrix(namespace["encoding"]) == pytest.approx(namespace["operator"].to_matrix())
    entry = namespace["entry"]
    assert abs(entry.value - namespace["expected"][1]) <= entry.bias + 3 * entry.stderr < 0.03
    assert namespace["fidelity"] >= 1 - 1e-4
    assert namespace["probability"] >= 0.95
