"""QSVT on a peer's block encoding, with a Hadamard test that reads all the signed weights.

This module runs in qlinreg's environment, and gives the peers qlinreg's state preparation and
projector phases. The test's ancilla is the branch qubit: 0 holds the solution, and 1 a uniform
reference. It controls only the data-dependent rotations of the first application of the encoding,
and every second phase, since the other applications cancel in pairs on the reference.
"""

import json
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Qubit
from qiskit.circuit.library import RYGate, UCRYGate
from qiskit.quantum_info import Statevector

from qlinreg.circuits import prepare_state
from qlinreg.circuits.diagonal import ZeroPhaseGate
from qlinreg.circuits.multiplexer import build_ry_from_zero
from qlinreg.circuits.state_preparation import compute_tree_angles, normalize_amplitudes

from .environments import PEERS_DIRECTORY, run_command
from .problem import LinearSystem
from .runner import QRISP

_EXPORT_TIMEOUT_SECONDS = 240


@dataclass(frozen=True, eq=False)
class PeerEncoding:
    """A block encoding of `system.matrix.T / subnormalization`.

    Attributes:
        unitary: A circuit on the system qubits, the ancillas and then any work qubits.
        first_application: A circuit with the branch as a further, last qubit, for ancillas in 0.
            It equals `unitary` where the branch is 0. Where the branch is 1, it changes only the
            signs of a uniform state of the system.
    """

    system: LinearSystem
    unitary: QuantumCircuit
    first_application: QuantumCircuit
    ancilla_count: int
    subnormalization: float

    @property
    def qubits(self) -> int:
        return self.first_application.num_qubits

    @cached_property
    def reference_signs(self) -> np.ndarray:
        """The signs of the reference's amplitudes, relative to the first."""
        label = "1".ljust(self.qubits - self.system.qubits, "0") + "+" * self.system.qubits
        state = Statevector.from_label(label).evolve(self.first_application)
        amplitudes = state.data.reshape(2, -1)[1, : len(self.system.rhs)]
        return np.sign((amplitudes / amplitudes[0]).real)

    def build_test(self, phases: np.ndarray, rhs: np.ndarray) -> QuantumCircuit:
        """Build the measured test for the projector `phases` of standard QSVT, and a unit `rhs`.

        From the lowest, its bits are the system, the ancillas and the branch.
        """
        system_qubits = self.system.qubits
        block_qubits = system_qubits + self.ancilla_count
        circuit = QuantumCircuit(self.qubits, block_qubits + 1)
        branch = self.qubits - 1
        wires = list(range(self.qubits))
        reference = np.full(len(rhs), len(rhs) ** -0.5)
        preparation = prepare_state(np.concatenate([rhs, reference]))
        circuit.compose(preparation, [*wires[:system_qubits], branch], inplace=True)
        _append_without_swaps(circuit, self.first_application, wires)
        inverse = self.unitary.inverse()
        for step, phase in enumerate(phases[1:-1].tolist(), start=1):
            qubits = wires[system_qubits:block_qubits]
            if step % 2 == 0:
                qubits.append(branch)
            circuit.append(ZeroPhaseGate(len(qubits), 2 * phase), qubits)
            _append_without_swaps(circuit, inverse if step % 2 else self.unitary, wires)
        # The outer phases, and the uncontrolled ones on the reference, are scalar factors.
        relative_phase = phases[0] + phases[-1] + phases[1:-1:2].sum() - phases[2:-1:2].sum()
        circuit.p(-relative_phase, branch)
        circuit.h(branch)
        circuit.measure([*wires[:block_qubits], branch], circuit.clbits)
        return circuit

    def decode_solution(self, probabilities: np.ndarray) -> np.ndarray:
        """Return a multiple of the weights, from the probability of each outcome of the test."""
        feature_count = self.system.X.shape[1]
        zero, one = probabilities.reshape(2, -1)[:, :feature_count]
        return (zero - one) * self.reference_signs[:feature_count]


def build_fable_encoding(system: LinearSystem) -> PeerEncoding:
    """Return PennyLane's FABLE of `system`."""
    from .pennylane_qsvt import build_fable_circuit  # Importing PennyLane takes over a second.

    unitary, subnormalization = build_fable_circuit(system)
    target = unitary.qubits[-1]
    oracle_indices = [index for index, item in enumerate(unitary.data) if target in item.qubits]
    start = oracle_indices[0]
    stop = oracle_indices[-1] + 1
    branch = Qubit()
    first = QuantumCircuit([*unitary.qubits, branch])
    half_oracle = [
        item.replace(operation=RYGate(item.params[0] / 2)) if item.name == "ry" else item
        for item in unitary.data[start:stop]
    ]
    for item in (*unitary.data[:start], *half_oracle):
        first.append(item)
    first.cz(branch, target)  # Z reverses the rotations, so that the two halves cancel.
    for item in (*half_oracle, *unitary.data[stop:]):
        first.append(item)
    return PeerEncoding(system, unitary, first, system.qubits + 1, subnormalization)


def build_pauli_encoding(system: LinearSystem) -> PeerEncoding:
    """Return Qrisp's linear combination of Pauli strings for `system`, or for its dilation."""
    system = system.make_hermitian()
    select, coefficients = _export_select_circuit(system.matrix)
    levels = compute_tree_angles(normalize_amplitudes(coefficients**0.5, "coefficients", ndim=1))
    index_qubits = list(range(system.qubits, system.qubits + len(levels)))
    branch = select.num_qubits
    preparation = QuantumCircuit(branch)
    controlled = QuantumCircuit(branch + 1)
    first = QuantumCircuit(branch + 1)
    for level, angles in reversed(list(enumerate(levels))):
        qubits = index_qubits[level:]
        controlled_angles = np.concatenate([angles, np.zeros_like(angles)])
        preparation.append(UCRYGate(angles.tolist()), qubits)
        controlled.append(UCRYGate(controlled_angles.tolist()), [*qubits, branch])
        first.append(build_ry_from_zero(controlled_angles), [*qubits, branch])
    unitary = preparation.compose(select).compose(preparation.inverse())
    first = first.compose(select).compose(controlled.inverse())
    return PeerEncoding(system, unitary, first, len(levels), float(coefficients.sum()))


def _export_select_circuit(matrix: np.ndarray) -> tuple[QuantumCircuit, np.ndarray]:
    with tempfile.TemporaryDirectory() as directory:
        matrix_file = Path(directory, "matrix.npy")
        result_file = Path(directory, "result.json")
        np.save(matrix_file, matrix)
        command = [QRISP.prepare_interpreter(), "-m", f"{PEERS_DIRECTORY.name}.qrisp_select"]
        run_command([*command, matrix_file, result_file], _EXPORT_TIMEOUT_SECONDS)
        result = json.loads(result_file.read_text())
    return QuantumCircuit.from_qasm_str(result["qasm"]), np.array(result["coefficients"])


def _append_without_swaps(circuit: QuantumCircuit, block: QuantumCircuit, wires: list[int]) -> None:
    """Append `block` on `wires`, and permute `wires` in place instead of applying a SWAP gate."""
    for item in block.data:
        indices = [block.find_bit(qubit).index for qubit in item.qubits]
        if item.name == "swap":
            first, second = indices
            wires[first], wires[second] = wires[second], wires[first]
        else:
            circuit.append(item.operation, [wires[index] for index in indices])
