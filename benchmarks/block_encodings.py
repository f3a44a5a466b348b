"""Solution states from a given block encoding: applications, amplification and planning time."""

import contextlib
import io
import runpy
from bisect import bisect_left
from functools import partial
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit
from qiskit.quantum_info import Operator, Statevector

from benchmarks.common import load_workload, print_table, time_jobs
from benchmarks.peers.encoded import (
    ENCODED_PEERS,
    EncodedSystem,
    measure_solver,
    run_encoded_peer,
    tune_solver,
)
from qlinreg import predict_from_block_encoding
from qlinreg.circuits import build_solution_circuit

TOL = 1e-3
EXAMPLES = Path(__file__).parents[1] / "examples"


def load_example(name):
    """Run an example without its output, and return its variables."""
    with contextlib.redirect_stdout(io.StringIO()):
        return runpy.run_path(EXAMPLES / f"{name}.py")


def create_system(encoding):
    """Return the encoded matrix with its exact lower bound, and a seeded Gaussian vector."""
    size = 2**encoding.num_system_qubits
    matrix = np.real_if_close(
        encoding.subnormalization * Operator(encoding.gate).data[:size, :size]
    )
    if np.allclose(matrix, matrix.conj().T):  # NWQLib tests for an exactly Hermitian matrix.
        matrix = (matrix + matrix.conj().T) / 2
    rhs = np.random.default_rng(0).normal(size=size)
    return EncodedSystem(
        matrix,
        rhs / np.linalg.norm(rhs),
        encoding.subnormalization,
        np.linalg.svdvals(matrix)[-1] * (1 - 1e-9),
    )


def build_circuit(encoding, uses_norm, system, epsilon):
    """Build our solution circuit. With ``uses_norm`` it is Dalzell's, given the exact norm."""
    bounds = (system.min_singular_value, encoding.subnormalization)
    norm = np.linalg.norm(system.solution) / system.subnormalization if uses_norm else None
    return build_solution_circuit(encoding, system.rhs, bounds, tol=epsilon, solution_norm=norm)


def solve_by_qlinreg(encoding, uses_norm, system, epsilon):
    circuit = build_circuit(encoding, uses_norm, system, epsilon)
    return circuit.metadata["applications"], Statevector(circuit).data[: len(system.rhs)]


def measure_reflection(encoding, system, max_applications):
    """Measure our longest Dalzell circuit that has at most ``max_applications``."""

    def meets_tolerance(epsilon):
        circuit = build_circuit(encoding, True, system, epsilon)
        return circuit.metadata["applications"] <= max_applications

    epsilons = np.geomspace(1e-5, 0.9, 1000)
    epsilon = epsilons[bisect_left(epsilons, True, key=meets_tolerance)]
    return measure_solver(partial(solve_by_qlinreg, encoding, True), system, epsilon)


def measure_application_rows(encodings, peers):
    for name, encoding in encodings.items():
        system = create_system(encoding)
        solver = partial(solve_by_qlinreg, encoding, False)
        tuned = tune_solver(solver, system, TOL)
        results = {"qlinreg": tuned, "qlinreg, not tuned": measure_solver(solver, system, TOL)}
        reflected = tune_solver(partial(solve_by_qlinreg, encoding, True), system, TOL)
        results["qlinreg, Dalzell"] = reflected
        results |= {peer.name: run_encoded_peer(peer, system, TOL) for peer in peers}
        # The error is not monotonic in the degree, so two bisections of one method can differ.
        peer_count = results.get("NWQLib, Dalzell", reflected).applications
        if peer_count and peer_count < reflected.applications:
            label = "qlinreg, Dalzell at NWQLib's degree"
            results[label] = measure_reflection(encoding, system, peer_count)
        for label, result in results.items():
            count = result.applications
            yield (
                f"{name} ({system.kappa:.1f})",
                label,
                count,
                count and f"{count / tuned.applications:.2f}",
                result.success_probability,
                result.error,
                result.note,
            )


def measure_amplification_rows(systems):
    for name, (matrix, rhs) in systems.items():
        expected = np.linalg.lstsq(matrix, rhs)[0]
        row = [name]
        for amplify in (False, True):
            circuit = build_solution_circuit(matrix, rhs, tol=TOL, amplify=amplify)
            amplitudes = Statevector(circuit).data[: len(expected)]
            probability = np.linalg.norm(amplitudes) ** 2
            row += [circuit.metadata["applications"], f"{probability:.3f}"]
        fidelity = abs(expected @ amplitudes) ** 2 / probability / (expected @ expected)
        yield *row, 1 - fidelity


def measure_planning_row(example, size):
    def count_resources():
        return predict_from_block_encoding(
            example["build_tridiagonal_encoding"](size, **example["ENTRIES"]),
            example["build_uniform_state"](size),
            QuantumCircuit(size),
            singular_values=example["SINGULAR_VALUES"],
            backend=None,
        ).resources

    resources = count_resources()
    (seconds,) = time_jobs(count_resources, repeats=3)
    return size, resources.qubits, resources.degree, resources.two_qubit_gates, seconds


def benchmark_block_encodings(settings):
    """Print the cost of solution states from the examples' block encodings, and from arrays."""
    toeplitz = load_example("toeplitz_operator")
    encodings = {"Pauli sum": load_example("pauli_sum")["encoding"]}
    systems = {"diabetes-4": load_workload("diabetes-4")}
    if not settings.smoke:
        encodings["Toeplitz-8"] = toeplitz["encoding"]
        encodings["Poisson-8"] = toeplitz["build_tridiagonal_encoding"](3, 2, -1, -1)
        poisson = 2 * np.eye(16) - np.eye(16, k=1) - np.eye(16, k=-1)
        systems["Poisson-16, constant b"] = (poisson, np.ones(16))
        systems["Poisson-16, Gaussian b"] = (poisson, np.random.default_rng(0).normal(size=16))
    print_table(
        "Applications of one block encoding, for a state within 1e-3",
        ["encoding (kappa)", "method", "applications", "over ours", "success", "error", "note"],
        measure_application_rows(encodings, settings.select_size(ENCODED_PEERS, [])),
    )
    print_table(
        "Fixed-point amplitude amplification",
        ["system", "applications", "success", "amplified", "success", "infidelity"],
        measure_amplification_rows(systems),
    )
    print_table(
        "Planning and counting a shift-based operator",
        ["system qubits", "qubits", "degree", "CX", "seconds"],
        [measure_planning_row(toeplitz, settings.select_size(40, 4))],
    )
