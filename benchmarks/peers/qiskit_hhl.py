"""HHL built from Qiskit's circuit library, simulated by Aer.

The evolution time puts one end of the eigenvalue range, the anchor, exactly on a clock value. Which
end needs the smaller clock depends on the data, so the search for the fewest gates tries both. The
rotation is 1/lambda, held constant below the smallest eigenvalue. If there are negative
eigenvalues, the upper half of the clock values represents them.
"""

from collections.abc import Iterator
from functools import partial
from typing import Literal, get_args

import numpy as np
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit.library import StatePreparation, UCRYGate, UnitaryGate
from qiskit.synthesis import synth_qft_full
from qiskit_aer import AerSimulator
from scipy.linalg import block_diag

from .problem import Candidate, LinearSystem, SimulationResult, count_resources

Anchor = Literal["smallest", "largest"]
CLOCK_SIZES = range(2, 16)


def solve_least_squares(
    X: np.ndarray, y: np.ndarray, clock_qubits: int, *, anchor: Anchor = "smallest"
) -> np.ndarray:
    """Build, transpile and simulate one circuit, and return the weights."""
    system = LinearSystem.from_normal_equations(X, y)
    return system.decode_weights(_run_circuit(system, clock_qubits, anchor).amplitudes)


def find_min_clock_qubits(
    X: np.ndarray, y: np.ndarray, tol: float = 1e-3, *, anchor: Anchor = "smallest"
) -> int:
    """Return the minimum clock size at which `solve_least_squares` predicts within `tol`."""
    system = LinearSystem.from_normal_equations(X, y)
    for clock_qubits in CLOCK_SIZES:
        if system.compute_error(solve_least_squares(X, y, clock_qubits, anchor=anchor)) <= tol:
            return clock_qubits
    raise ValueError(f"HHL does not reach tol={tol:g} with up to {CLOCK_SIZES[-1]} clock qubits")


def generate_candidates(system: LinearSystem, tol: float) -> Iterator[Candidate]:
    """Yield both anchors at each clock size, smallest clock first."""
    for clock_qubits in CLOCK_SIZES:
        for anchor in get_args(Anchor):
            label = f"{clock_qubits} clock qubits, {anchor} eigenvalue exact"
            yield Candidate(
                label, partial(_run_circuit, system.make_hermitian(), clock_qubits, anchor)
            )


def _run_circuit(system: LinearSystem, clock_qubits: int, anchor: Anchor) -> SimulationResult:
    circuit = _build_circuit(system, clock_qubits, anchor)
    simulator = AerSimulator(method="statevector")
    transpiled = transpile(circuit, simulator, optimization_level=0)
    transpiled.save_statevector()
    state = np.asarray(simulator.run(transpiled, shots=1).result().get_statevector())
    amplitudes = state.reshape(2, 2**clock_qubits, -1)[1, 0]
    return SimulationResult(amplitudes, partial(count_resources, circuit))


def _build_circuit(system: LinearSystem, clock_qubits: int, anchor: Anchor) -> QuantumCircuit:
    data = QuantumRegister(system.qubits, "data")
    clock = QuantumRegister(clock_qubits, "clock")
    flag = QuantumRegister(1, "flag")
    size = 2**clock_qubits
    eigenvalues, vectors = np.linalg.eigh(system.matrix)
    positive_count = size // 2 if eigenvalues[0] < 0 else size
    max_value = _get_max_clock_value(system.min_singular_value, positive_count, anchor)

    phases = 2 * np.pi * eigenvalues * max_value / size
    estimation = QuantumCircuit(data, clock)
    estimation.h(clock)
    # Taking the controls in reverse order saves the swaps that QFTGate would add.
    for bit, control in enumerate(reversed(clock)):
        power = (vectors * np.exp(1j * phases * 2**bit)) @ vectors.T
        estimation.append(UnitaryGate(block_diag(np.eye(len(power)), power)), [*data, control])
    fourier = synth_qft_full(clock_qubits, do_swaps=False, inverse=True)
    estimation.compose(fourier, clock, inplace=True)

    min_value = max(1, int(system.min_singular_value * max_value + 1e-9))
    clock_values = np.r_[1:positive_count, positive_count - size : 0]
    amplitudes = min_value / np.maximum(np.abs(clock_values), min_value)
    angles = 2 * np.sign(clock_values) * np.arcsin(amplitudes)

    circuit = QuantumCircuit(data, clock, flag)
    circuit.append(StatePreparation(system.rhs), data)
    circuit.compose(estimation, inplace=True)
    circuit.append(UCRYGate([0.0, *angles]), [*flag, *clock])
    circuit.compose(estimation.inverse(), inplace=True)
    return circuit


def _get_max_clock_value(min_eigenvalue: float, size: int, anchor: Anchor) -> float:
    """Return the clock value, below `size`, to which the largest eigenvalue is mapped."""
    if anchor == "largest":
        return size - 1
    # A phase between two clock values leaks to both sides, so leave a margin before it wraps to 0.
    limit = 0.9 * (size - 1)
    return int(limit * min_eigenvalue) / min_eigenvalue or limit
