"""Predictions from a block encoding on device snapshots, with and without the mirror circuit."""

import warnings

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, random_statevector

from benchmarks.common import print_table
from qlinreg import NoSignalWarning, predict_from_block_encoding
from qlinreg.circuits import BlockEncoding


def build_encoding(system_size, rng):
    """Return a block encoding of ``(1 - p) I + p V``, for a random product ``V`` of rotations."""
    angle = 2 * np.arcsin(np.sqrt(rng.uniform(0.15, 0.3)))
    circuit = QuantumCircuit(system_size + 1)
    circuit.ry(angle, system_size)
    for qubit in range(system_size):
        circuit.cu(*rng.uniform(0, 2 * np.pi, 4), system_size, qubit)
    circuit.ry(-angle, system_size)
    return BlockEncoding(circuit, num_system_qubits=system_size, subnormalization=1)


def measure_prediction(snapshot, system_size, seed):
    """Return one noisy prediction, its exact value, and the value without the correction."""
    encoding = build_encoding(system_size, np.random.default_rng(seed))
    size = 2**system_size
    matrix = Operator(encoding.gate).data[:size, :size]
    target = random_statevector(size, seed=seed).data
    solution = np.linalg.solve(matrix, target)
    query = solution / np.linalg.norm(solution) + random_statevector(size, seed=seed + 1).data / 2
    query /= np.linalg.norm(query)
    with warnings.catch_warnings(action="ignore", category=NoSignalWarning):
        result = predict_from_block_encoding(
            encoding,
            target,
            query,
            singular_values=(np.linalg.svdvals(matrix)[-1], 1),
            tol=0.03,
            backend=snapshot,
            random_state=seed,
        )
    divisor = result.damping if np.isfinite(result.stderr) else 1.0
    return result, np.vdot(query, solution), result.value * divisor


def benchmark_noisy_block_encodings(settings):
    """Print the relative errors of predictions on snapshots, and the width of their bound."""

    def measure_row(snapshot, system_size):
        seeds = range(100, 100 + 2 * settings.select_size(8, 1), 2)
        runs = [measure_prediction(snapshot, system_size, seed) for seed in seeds]
        errors = [abs(result.value / exact - 1) for result, exact, _ in runs]
        bounds = [result.bias / abs(exact) for result, exact, _ in runs]
        return (
            snapshot,
            system_size,
            round(np.median([result.resources.two_qubit_gates for result, _, _ in runs])),
            float(np.median([abs(raw / exact - 1) for _, exact, raw in runs])),
            float(np.median(errors)),
            float(max(errors)),
            float(np.median(bounds)),
            f"{np.less_equal(errors, bounds).sum()} of {len(runs)}",
            sum(np.isinf(result.stderr) for result, _, _ in runs),
        )

    cases = [(snapshot, size) for snapshot in ("fake_boston", "fake_kingston") for size in (1, 2)]
    header = ["snapshot", "system qubits", "CZ", "uncorrected error", "error", "worst error"]
    header += ["`bias`", "within `bias`", "no signal"]
    selected = settings.select_size(cases, [("fake_manila", 1)])
    print_table("Block encodings under noise", header, (measure_row(*case) for case in selected))
