"""The CX gates and accuracy of the two state preparations."""

import numpy as np
from qiskit.quantum_info import Statevector

from benchmarks.common import print_table
from qlinreg.circuits import count_gates, prepare_state
from qlinreg.circuits.schmidt import prepare_schmidt_state


def benchmark_state_preparation(settings):
    """Print the CX counts of complex states, and the accuracy on nearly collinear matrices."""
    rng = np.random.default_rng(0)

    def draw_vector(length):
        return rng.normal(size=length) + 1j * rng.normal(size=length)

    def measure_row(num_qubits):
        length = 2**num_qubits
        state = draw_vector(length)
        column_count = 2 ** (num_qubits // 2)
        cx_counts = []
        errors = []
        for noise in np.geomspace(1e-15, 1e-3, settings.select_size(200, 2)):
            collinear = np.kron(draw_vector(length // column_count), draw_vector(column_count))
            collinear += noise * draw_vector(length)
            circuit = prepare_schmidt_state(collinear)
            cx_counts.append(count_gates(circuit).two_qubit_gates)
            expected = collinear / np.linalg.norm(collinear)
            errors.append(float(np.abs(Statevector(circuit).data - expected).max()))
        return (
            num_qubits,
            count_gates(prepare_state(state)).two_qubit_gates,
            count_gates(prepare_schmidt_state(state)).two_qubit_gates,
            max(cx_counts),
            max(errors),
        )

    header = [
        "qubits",
        "`prepare_state` (CX)",
        "`prepare_schmidt_state` (CX)",
        "most CX if nearly collinear",
        "largest amplitude error",
    ]
    rows = map(measure_row, settings.select_size(range(3, 8), [3]))
    print_table("Complex state preparation", header, rows)
