"""Signal and duration forecasts from a device's ``Target``.

A circuit's signal is the fraction of its shots in which no error occurs.
"""

import math
from collections import Counter, defaultdict
from statistics import median

import numpy as np
from qiskit.circuit import QuantumCircuit, Qubit
from qiskit.exceptions import QiskitError
from qiskit.transpiler import InstructionProperties, Target

from qlinreg.backends.experiment import CircuitResources, Experiment
from qlinreg.backends.relaxation import Relaxation
from qlinreg.backends.scheduling import find_active_qubits, get_delay_seconds, schedule_circuit

# Routing on a heavy-hexagon lattice about doubles the two-qubit gates.
ROUTING_FACTOR = 2.0
# The delay between shots on most of IBM's devices, in seconds.
DEFAULT_REP_DELAY = 250e-6
TWO_QUBIT_GATES = ("cz", "ecr", "cx")


def has_errors(target: Target) -> bool:
    """Return whether any instruction of the target has an error rate above zero."""
    return any(properties.error for properties in _list_properties(target, *target.operation_names))


def estimate_signal(target: Target, size: CircuitResources, bit_count: int) -> float:
    """Estimate the fraction of error-free shots before transpilation, from median error rates."""
    gates = _list_properties(target, *TWO_QUBIT_GATES)
    gate_error = median([gate.error for gate in gates if gate.error is not None] or [0.0])
    readouts = _list_properties(target, "measure")
    readout_error = median([readout.error or 0.0 for readout in readouts] or [0.0])
    # Assume that each layer of the circuit has one two-qubit gate, and all other qubits are idle.
    layer_count = ROUTING_FACTOR * size.depth
    idle_seconds = layer_count * _estimate_layer_seconds(target) * max(size.qubits - 2, 0)
    # Use the lower quartile, because transpilation avoids the qubits with short coherence times.
    idle_error_rate = np.quantile(Relaxation.from_target(target).error_rates, 0.25)
    return (
        (1 - gate_error) ** (ROUTING_FACTOR * size.two_qubit_gates)
        * (1 - readout_error) ** bit_count
        * math.exp(-idle_seconds * idle_error_rate)
    )


def compute_signal(target: Target, circuit: QuantumCircuit) -> float:
    """Return the fraction of an ISA circuit's shots with no gate, readout or idle error."""
    idle_error_rates = Relaxation.from_target(target).error_rates
    idle_seconds = sum_idle_seconds(schedule_circuit(circuit, target), target)
    idle_loss = sum(seconds * idle_error_rates[qubit] for qubit, seconds in idle_seconds.items())
    return compute_gate_signal(target, circuit) * math.exp(-idle_loss)


def compute_gate_signal(target: Target, circuit: QuantumCircuit) -> float:
    """Return the fraction of an ISA circuit's shots with no gate or readout error."""
    signal = 1.0
    for (name, qubits), count in count_instructions(circuit).items():
        properties = (target.get(name) or {}).get(qubits)
        signal *= (1 - (getattr(properties, "error", None) or 0.0)) ** count
    return signal


def compute_dephasing_signal(target: Target, circuit: QuantumCircuit) -> float:
    """Return the fraction of a scheduled circuit's shots in which no idle qubit dephases."""
    t2 = Relaxation.from_target(target).t2
    idle_seconds = sum_idle_seconds(circuit, target)
    return math.exp(-sum(seconds / (2 * t2[qubit]) for qubit, seconds in idle_seconds.items()))


def count_instructions(circuit: QuantumCircuit) -> Counter[tuple[str, tuple[int, ...]]]:
    """Count the instructions of ``circuit`` by name and qubit indices.

    Skip delays, barriers, and any qubit that is neither measured nor in a multi-qubit gate.
    """
    active_qubits = find_active_qubits(circuit)
    indices = {qubit: index for index, qubit in enumerate(circuit.qubits)}
    return Counter(
        (instruction.name, tuple(indices[qubit] for qubit in instruction.qubits))
        for instruction in circuit.data
        if instruction.name not in ("delay", "barrier") and instruction.qubits[0] in active_qubits
    )


def sum_idle_seconds(circuit: QuantumCircuit, target: Target) -> dict[int, float]:
    """Return the total seconds of each qubit's delays in a scheduled ``circuit``, by qubit index.

    Skip the delays before a qubit's first gate, and from a measurement or reset to its next gate.
    Also skip any qubit that is neither measured nor in a multi-qubit gate.
    """
    active_qubits = find_active_qubits(circuit)
    coherent_qubits: set[Qubit] = set()
    seconds: defaultdict[int, float] = defaultdict(float)
    for instruction in circuit.data:
        if instruction.name in ("measure", "reset"):
            coherent_qubits.difference_update(instruction.qubits)
        elif instruction.name not in ("delay", "barrier"):
            coherent_qubits.update(active_qubits.intersection(instruction.qubits))
        elif instruction.name == "delay" and instruction.qubits[0] in coherent_qubits:
            index = circuit.find_bit(instruction.qubits[0]).index
            seconds[index] += get_delay_seconds(instruction.operation, target.dt)
    return seconds


def estimate_shot_seconds(target: Target, circuit: QuantumCircuit) -> float | None:
    """Return the duration of one shot, or None if the target lacks an instruction's duration."""
    try:
        return circuit.estimate_duration(target)
    except QiskitError:
        return None


def estimate_unrouted_seconds(target: Target, experiment: Experiment) -> float | None:
    """Estimate one shot's duration from the circuit's two-qubit depth before transpilation.

    Return None if ``target`` has no instruction durations.
    """
    routing_factor = 1 if experiment.requirements.conserves_weight else ROUTING_FACTOR
    layer_count = routing_factor * experiment.size.depth
    readout_seconds = _get_median_seconds(target, "measure")
    return layer_count * _estimate_layer_seconds(target) + readout_seconds or None


def get_rep_delay(device: object) -> float:
    """Return the device's default delay between shots in seconds, or ``DEFAULT_REP_DELAY``."""
    configuration = getattr(device, "configuration", lambda: None)()
    return getattr(configuration, "default_rep_delay", None) or DEFAULT_REP_DELAY


def _estimate_layer_seconds(target: Target) -> float:
    """Estimate the seconds per unit of circuit depth, as one two-qubit gate plus one SX gate."""
    return _get_median_seconds(target, *TWO_QUBIT_GATES) + _get_median_seconds(target, "sx")


def _get_median_seconds(target: Target, *names: str) -> float:
    return median([gate.duration or 0.0 for gate in _list_properties(target, *names)] or [0.0])


def _list_properties(target: Target, *names: str) -> list[InstructionProperties]:
    return [
        properties
        for name in names
        for properties in (target.get(name) or {}).values()
        if properties is not None
    ]
