"""The ISA circuit of several parallel instances (tiles), and the pooling of their shots."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from qiskit.circuit import Barrier, CircuitInstruction, ClassicalRegister, QuantumCircuit
from qiskit.primitives import BitArray, SamplerPubResult
from qiskit.transpiler import Target

from qlinreg.backends.error_rates import count_instructions
from qlinreg.backends.scheduling import schedule_circuit

# Results are split into circuit instances by this register name, so changing it would break the
# decoding of stored jobs.
_REGISTER_PREFIX = "qlinreg_tile"


class TileGroup(NamedTuple):
    """Parallel instances (tiles) of a circuit whose gate durations, and so idle times, are equal.

    Attributes:
        circuit: The circuit of one tile, with its qubits renumbered from 0.
        indices: The index of each of these tiles in :attr:`TiledCircuit.layouts`.
    """

    circuit: QuantumCircuit
    indices: list[int]


@dataclass(frozen=True, eq=False)
class TiledCircuit:
    """Instances of a transpiled circuit on disjoint qubits. They share its parameters.

    Attributes:
        source: The ISA circuit of one instance, with no control flow.
        source_qubits: Its active physical qubits.
        layouts: The physical qubits that replace ``source_qubits`` in each instance (tile), of
            shape (tiles, qubits).
        target: The device.
        schedule: Whether ``source`` has a delay for each idle time. The delays are then recomputed
            from each tile's gate durations.
    """

    source: QuantumCircuit
    source_qubits: Sequence[int]
    layouts: np.ndarray
    target: Target
    schedule: bool

    @cached_property
    def groups(self) -> list[TileGroup]:
        """The parallel instances (tiles) of the circuit, grouped by equal gate durations.

        The tiles of a group share one scheduled circuit. Without scheduling there is one group.
        """
        compact = restrict_circuit(self.source, self.source_qubits, keep_delays=not self.schedule)
        if not self.schedule:
            return [TileGroup(compact, list(range(len(self.layouts))))]
        instructions = list(count_instructions(compact))
        indices_by_durations = defaultdict(list)
        for index, layout in enumerate(self.layouts.tolist()):
            properties = (
                self.target[name].get(tuple(layout[qubit] for qubit in qubits))
                for name, qubits in instructions
            )
            durations = tuple(getattr(entry, "duration", None) for entry in properties)
            indices_by_durations[durations].append(index)
        return [
            TileGroup(
                schedule_circuit(compact, self.target, self.layouts[tiles[0]].tolist()), tiles
            )
            for tiles in indices_by_durations.values()
        ]

    @cached_property
    def circuit(self) -> QuantumCircuit:
        """One ISA circuit with every instance (tile) on its own qubits and classical register."""
        registers = [
            ClassicalRegister(self.source.num_clbits, f"{_REGISTER_PREFIX}{index}")
            for index in range(len(self.layouts))
        ]
        tiled = QuantumCircuit(*self.source.qregs, *registers, name=self.source.name)
        for circuit, indices in self.groups:
            for index in indices:
                qubits = self.layouts[index].tolist()
                tiled.compose(circuit, qubits, registers[index], inplace=True, copy=False)
        return tiled


def restrict_circuit(
    circuit: QuantumCircuit, qubits: Sequence[int], *, keep_delays: bool = True
) -> QuantumCircuit:
    """Return the instructions of ``circuit`` on ``qubits``, which are renumbered from 0.

    No gate may act on both one of ``qubits`` and another qubit.
    """
    restricted = QuantumCircuit(len(qubits))
    new_qubits = {
        circuit.qubits[index]: qubit for index, qubit in zip(qubits, restricted.qubits, strict=True)
    }
    restricted.add_bits(circuit.clbits)
    for register in circuit.cregs:
        restricted.add_register(register)
    for instruction in circuit.data:
        operands = [new_qubits[qubit] for qubit in instruction.qubits if qubit in new_qubits]
        if not operands or (instruction.name == "delay" and not keep_delays):
            continue
        if instruction.name == "barrier":
            restricted._append(CircuitInstruction(Barrier(len(operands)), operands))
        else:
            restricted._append(instruction.replace(qubits=operands))
    return restricted


def pool_registers(result: SamplerPubResult) -> BitArray:
    """Return all measured bits of a PUB's result as one array.

    If each register belongs to one parallel instance (tile) of the same circuit, the registers are
    concatenated as additional shots. Otherwise their bits are joined within each shot.
    """
    if all(name.startswith(_REGISTER_PREFIX) for name in result.data):
        return BitArray.concatenate_shots(list(result.data.values()))
    return result.join_data()
