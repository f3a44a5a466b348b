"""Direct synthesis of Givens layers in CZ, SX and RZ gates.

A rotation is H on both qubits, CZ, opposite RY rotations, CZ, and H on both. The H gates between
consecutive layers cancel, which leaves two SX gates per qubit and rotation. An idle qubit returns
to the computational basis, where ``|0>`` does not decay. Barriers tie its H gates to the adjacent
layers, so that it stays there under both as-soon-as-possible and as-late-as-possible scheduling.

The reference qubit idles in superposition, so it gets one spin echo. A device's T2 is measured with
an echo, and without one a small detuning would rotate the reference's phase.
"""

import math
from collections.abc import Iterable, Sequence
from itertools import pairwise

from qiskit.circuit import Barrier, CircuitInstruction, QuantumCircuit, QuantumRegister
from qiskit.circuit.library import CZGate, RZGate, SXGate
from qiskit.transpiler import Target, generate_preset_pass_manager

from qlinreg.backends.error_rates import count_instructions
from qlinreg.backends.line.layers import Angle, GivensLayers, Rotation

_REFERENCE_QUBIT = 0
_MIN_ECHO_LAYERS = 4


def synthesize_for_target(
    layers: GivensLayers, line: Sequence[int], target: Target
) -> QuantumCircuit:
    """Compile Givens rotations to an ISA circuit, with two two-qubit gates each and no SWAP.

    Args:
        layers: The circuit, as layers of simultaneous rotations on adjacent qubits.
        line: The physical qubit of each circuit qubit. Consecutive ones must be coupled.
        target: The device.
    """
    circuit = _synthesize_layers(layers, line, target.num_qubits)
    if all(target.instruction_supported(*item) for item in count_instructions(circuit)):
        return circuit
    identity_layout = list(range(target.num_qubits))
    translation = generate_preset_pass_manager(
        1, target=target, initial_layout=identity_layout, routing_method="none", seed_transpiler=0
    )
    return translation.run(circuit)


def synthesize_for_basis(layers: GivensLayers, basis_gates: Sequence[str]) -> QuantumCircuit:
    """Compile the Givens rotations in ``layers`` to ``basis_gates``, with no device layout."""
    qubit_count = layers.circuit.num_qubits
    circuit = _synthesize_layers(layers, range(qubit_count), qubit_count)
    return generate_preset_pass_manager(1, basis_gates=list(basis_gates)).run(circuit)


def _synthesize_layers(
    layers: GivensLayers, line: Sequence[int], qubit_count: int
) -> QuantumCircuit:
    builder = _CircuitBuilder(layers, line, qubit_count)
    # A qubit gets an H gate in the layer before it becomes active, and in the layer after. Pad both
    # ends with empty layers to hold the first and the last of these gates.
    active = [set(), set(), *layers.list_active_qubits(), set(), set()]
    rotations = [[], *layers.layers, [], []]
    echo_indices = _find_echo_indices(active[1:])
    for index, layer in enumerate(rotations[:-1]):
        echoed = {_REFERENCE_QUBIT} if index in echo_indices else set()
        previous, current, following = active[index : index + 3]
        for qubit, phase in _list_phases(layer):
            if qubit in previous:
                builder.append_rx(qubit, phase)
        builder.append_cz_layer(layer)
        for qubit in sorted(previous - current):
            builder.append_h(qubit)
        builder.append_barrier(previous | current | echoed)
        for qubit in echoed:
            builder.append_echo(qubit)
        for rotation in layer:
            builder.append_ry(rotation.qubits[0], rotation.angle)
            builder.append_ry(rotation.qubits[1], -rotation.angle)
        builder.append_barrier(current | following | echoed)
        phases = dict(_list_phases(rotations[index + 1]))
        for qubit in sorted(following - current):
            builder.append_excitation(qubit)
            builder.add_phase(qubit, phases.get(qubit, 0.0))
            builder.append_h(qubit)
        builder.append_cz_layer(layer)
    builder.append_excitation(layers.excited_qubit)
    for bit, qubit in layers.measured_qubits.items():
        builder.circuit.measure(line[qubit], bit)
    return builder.circuit


def _find_echo_indices(active: list[set[int]]) -> set[int]:
    """Return the indices of the layers in which qubit 0 gets a spin-echo X gate.

    ``active`` holds the qubits that each layer of gates acts on. The echo is in the middle of each
    long run of layers in which qubit 0 is idle.
    """
    indices = [index for index, qubits in enumerate(active) if _REFERENCE_QUBIT in qubits]
    return {
        (start + end) // 2 for start, end in pairwise(indices) if end - start > _MIN_ECHO_LAYERS
    }


def _list_phases(layer: list[Rotation]) -> list[tuple[int, float]]:
    """List the qubit and the angle of each RZ gate that precedes a rotation of ``layer``."""
    return [
        (qubit, phase)
        for rotation in layer
        for qubit, phase in zip(rotation.qubits, rotation.phases, strict=True)
        if phase
    ]


class _CircuitBuilder:
    """Appends gates by their index on the line, and merges RZ gates until the next SX gate."""

    def __init__(self, layers: GivensLayers, line: Sequence[int], qubit_count: int) -> None:
        source = layers.circuit
        register = QuantumRegister(qubit_count, "q")
        self.circuit = QuantumCircuit(register, source.clbits, *source.cregs, name=source.name)
        self._qubits = [register[index] for index in line]
        self._phases: list[Angle] = [0.0] * len(line)
        self._flipped_qubits: set[int] = set()
        self._pending_excitation: int | None = layers.excited_qubit

    def append_excitation(self, qubit: int) -> None:
        """Append the X gate of the state preparation, if it is on ``qubit`` and not yet added."""
        if qubit == self._pending_excitation:
            self._pending_excitation = None
            self.circuit.x(self._qubits[qubit])
            # This is the circuit's only one-qubit barrier. It marks the end of the state
            # preparation for the noisy simulator, even after translation to other basis gates.
            self.append_barrier([qubit])

    def append_echo(self, qubit: int) -> None:
        """Append a spin-echo X gate to ``qubit``, and record that the qubit is flipped.

        No second X gate is needed: since H X = Z H, a Z rotation after the qubit's next H gate
        undoes the flip.
        """
        self.circuit.x(self._qubits[qubit])
        self._phases[qubit] = -self._phases[qubit]
        self._flipped_qubits.add(qubit)

    def add_phase(self, qubit: int, angle: Angle) -> None:
        self._phases[qubit] += -angle if qubit in self._flipped_qubits else angle

    def append_h(self, qubit: int) -> None:
        self._append_sx(qubit, math.pi / 2)
        # H X equals Z H.
        self._phases[qubit] = -math.pi / 2 if qubit in self._flipped_qubits else math.pi / 2
        self._flipped_qubits.discard(qubit)

    def append_ry(self, qubit: int, angle: Angle) -> None:
        self._append_sx(qubit, 0.0)
        self._append_sx(qubit, angle + math.pi)
        self.add_phase(qubit, math.pi)

    def append_rx(self, qubit: int, angle: float) -> None:
        self.add_phase(qubit, math.pi / 2)
        self.append_ry(qubit, angle)
        self.add_phase(qubit, -math.pi / 2)

    def append_cz_layer(self, layer: list[Rotation]) -> None:
        for rotation in layer:
            operands = [self._qubits[qubit] for qubit in rotation.qubits]
            self.circuit._append(CircuitInstruction(CZGate(), operands))

    def append_barrier(self, qubits: Iterable[int]) -> None:
        if operands := [self._qubits[qubit] for qubit in sorted(qubits)]:
            self.circuit._append(CircuitInstruction(Barrier(len(operands)), operands))

    def _append_sx(self, qubit: int, phase: Angle) -> None:
        """Append an RZ gate by ``phase`` plus the qubit's deferred RZ angle, then an SX gate."""
        operands = (self._qubits[qubit],)
        angle = self._phases[qubit] + phase
        if isinstance(angle, float):
            angle = math.remainder(angle, math.tau)
        if angle != 0:
            self.circuit._append(CircuitInstruction(RZGate(angle), operands))
        self.circuit._append(CircuitInstruction(SXGate(), operands))
        self._phases[qubit] = 0.0
