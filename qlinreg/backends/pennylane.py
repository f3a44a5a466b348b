"""Conversion of Qiskit circuits to PennyLane, and a backend for PennyLane devices."""

from collections.abc import Callable, Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, override

import numpy as np
from qiskit.circuit import QuantumCircuit

from qlinreg._utils.imports import import_extra
from qlinreg.backends.base import MAX_SIMULATED_QUBITS, MIN_SIGNAL, Backend
from qlinreg.backends.batching import Batch, split_batch
from qlinreg.backends.experiment import Experiment, Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.circuits.deferred_measurement import is_dynamic
from qlinreg.circuits.lowering import check_gate_limit, lower
from qlinreg.runs import Job

if TYPE_CHECKING:
    from pennylane.devices import Device

qml = import_extra("pennylane", "pennylane")
sympy = import_extra("sympy", "pennylane")
Shots = qml.measurements.Shots

_GATES = {"rx": qml.RX, "ry": qml.RY, "rz": qml.RZ, "h": qml.Hadamard, "cx": qml.CNOT}
_DYNAMIC_CIRCUIT_MESSAGE = (
    "Mid-circuit measurements and control flow cannot be converted for PennyLane."
)
# Devices with these names run locally. Any other device may cost money.
_LOCAL_NAME_PREFIXES = (
    *("default.", "lightning.", "null.", "reference.", "braket.local.", "qulacs.", "qrack."),
    *("qiskit.aer", "qiskit.basicsim", "cirq.simulator", "cirq.mixedsimulator", "cirq.qsim"),
)
_RESET_KRAUS = [np.array([[1.0, 0.0], [0.0, 0.0]]), np.array([[0.0, 1.0], [0.0, 0.0]])]


def to_pennylane(
    circuit: QuantumCircuit, *, reset_as_channel: bool = False
) -> Callable[..., list[Hashable]]:
    """Convert a circuit to a quantum function, for use inside a QNode.

    Args:
        circuit: Gates, resets and final measurements. It may have parameters.
        reset_as_channel: Whether to convert resets to channels, which need no extra wires on
            ``default.mixed``. Otherwise they become ``qml.measure(wire, reset=True)``.

    Returns:
        ``apply(wires=None, parameters=())``. Qubit ``i`` maps to ``wires[i]``. ``parameters`` are
        values in the order of ``circuit.parameters``, and PennyLane can differentiate by them.
        Final measurements are left to the QNode: ``apply`` returns their wires, highest bit first,
        so that ``qml.probs(wires=apply())`` is in Qiskit's order.

    Raises:
        ValueError: If the circuit has mid-circuit measurements or control flow.
    """
    if is_dynamic(circuit):
        raise ValueError(_DYNAMIC_CIRCUIT_MESSAGE)
    circuit_parameters = list(circuit.parameters)
    angle_functions: dict[str, Callable[..., Any]] = {}

    def compile_angle(angle: Any) -> Callable[..., Any]:
        """Return ``angle`` as a differentiable function of the circuit's parameter values."""
        if not getattr(angle, "parameters", None):
            return lambda *_: float(angle)
        if str(angle) not in angle_functions:
            symbols = [parameter.sympify() for parameter in circuit_parameters]
            angle_functions[str(angle)] = sympy.lambdify(
                symbols, angle.sympify(), [qml.math], dummify=True
            )
        return angle_functions[str(angle)]

    lowered = lower(circuit, list(_GATES))
    gates = []
    measured = {}
    for instruction in lowered.data:
        qubits = [lowered.find_bit(qubit).index for qubit in instruction.qubits]
        if instruction.name == "measure":
            measured[lowered.find_bit(instruction.clbits[0]).index] = qubits[0]
        elif instruction.name != "barrier":
            if instruction.name not in (*_GATES, "reset"):
                raise ValueError(
                    f"A {instruction.name!r} instruction cannot be converted for PennyLane."
                )
            gates.append((instruction.name, [*map(compile_angle, instruction.params)], qubits))
    phase = compile_angle(lowered.global_phase)

    def apply_circuit(
        wires: Sequence[Hashable] | None = None, parameters: Sequence[Any] = ()
    ) -> list[Hashable]:
        if len(parameters) != len(circuit_parameters):
            raise ValueError(
                f"parameters has {len(parameters)} values. Pass parameters=[...] with a value for "
                f"each of {list(map(str, circuit_parameters))}."
            )
        wires = list(range(lowered.num_qubits) if wires is None else wires)
        if len(wires) != lowered.num_qubits:
            raise ValueError(f"The circuit needs {lowered.num_qubits} wires, not {len(wires)}.")
        for name, angles, qubits in gates:
            gate_wires = [wires[qubit] for qubit in qubits]
            if name != "reset":
                _GATES[name](*(angle(*parameters) for angle in angles), wires=gate_wires)
            elif reset_as_channel:
                qml.QubitChannel(_RESET_KRAUS, wires=gate_wires)
            else:
                qml.measure(gate_wires, reset=True)
        qml.GlobalPhase(-phase(*parameters), wires=wires[0])
        return [wires[measured[bit]] for bit in sorted(measured, reverse=True)]

    return apply_circuit


class PennyLaneBackend(Backend):
    """Runs circuits on a PennyLane device.

    Args:
        device: The user's device. None selects ``default.qubit``, or ``default.mixed`` for a
            circuit with resets.
    """

    most_copies = 1_000

    def __init__(self, device: Device | None = None) -> None:
        self._device = device
        self.name = "pennylane" if device is None else f"pennylane:{device.name}"
        # Only PennyLane's own simulators are known to give exact probabilities.
        self._is_analytic = device is None or device.name.startswith(("default.", "lightning."))
        # A plugin's name may be a display title. Its short_name is what qml.device takes.
        names = (
            ("default.",) if device is None else (device.name, getattr(device, "short_name", ""))
        )
        self.paid = not any(name.startswith(_LOCAL_NAME_PREFIXES) for name in names)
        self._noise = _describe_noise(device)
        self._device_shots = None if device is None else Shots(device.shots).total_shots
        self.noisy = bool(self._noise)
        self.exact = self._is_analytic and not self.noisy and self._device_shots is None
        if not self.exact:
            self.most_planned_shots = 100_000 if self._is_analytic else 20_000

    @override
    def identity(self) -> object:
        # The result identifies this backend in stored runs. Existing runs on a paid device use its
        # name alone, even if it is noisy, so adding the noise would stop them from resuming.
        return (self.name, self._noise) if self.noisy and not self.paid else self.name

    @override
    def resolve_shots(self, requested: int | None) -> int | None:
        return requested or self._device_shots

    @override
    def estimate_signal(self, experiment: Experiment) -> float:
        return self._signal_per_gate**experiment.size.two_qubit_gates if self.noisy else 1.0

    @override
    def signal(self, experiment: Experiment) -> float:
        if not self.noisy or self.estimate_signal(experiment) < MIN_SIGNAL**4:
            return self.estimate_signal(experiment)
        self.check(experiment, None)
        return self._compute_signal(experiment.circuit)

    @override
    def most_qubits(self, experiment: Experiment) -> float:
        wires = getattr(self._device, "wires", None)
        max_qubits = MAX_SIMULATED_QUBITS - 2  # NumPy holds several copies of the state at once.
        if self._uses_density_matrix(experiment):
            max_qubits //= 2
        if wires is None:
            return max_qubits
        return min(len(wires), max_qubits) if self._is_analytic else len(wires)

    @override
    def check(self, experiment: Experiment, shots: int | None, *, force: bool = False) -> None:
        super().check(experiment, shots)
        check_gate_limit(experiment.size.two_qubit_gates)
        if experiment.requirements.dynamic:
            raise ValueError(_DYNAMIC_CIRCUIT_MESSAGE)
        if (
            experiment.requirements.resets
            and self._is_analytic
            and not self._uses_density_matrix(experiment)
        ):
            raise ValueError(
                f"{self.name} doubles its run time at each reset, and evolution='lmr' has many: "
                "use backend='pennylane' or the default.mixed device."
            )

    @override
    def split(self, batch: Batch, tasks: Sequence[Task]) -> list[Batch]:
        """Make each circuit its own job on a paid device, so that each is stored as it ends."""
        return split_batch(batch, 1) if self.paid else [batch]

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        rng = np.random.default_rng(seed)
        return Job(lambda: [self._run_circuit(*task, rng) for task in tasks])

    def _run_circuit(
        self, experiment: Experiment, shots: int | None, rng: np.random.Generator
    ) -> Outcomes:
        mixed = self._uses_density_matrix(experiment)
        device = self._device or qml.device("default.mixed" if mixed else "default.qubit")
        wires = _select_wires(device, experiment.qubits)
        apply = to_pennylane(experiment.circuit, reset_as_channel=mixed)
        node = qml.QNode(lambda: qml.probs(wires=apply(wires)), device, diff_method=None)
        frequencies = np.asarray(qml.set_shots(node, None if self._is_analytic else shots)())
        if self._is_analytic:
            return Outcomes.from_probabilities(frequencies, shots, rng)
        values = np.flatnonzero(frequencies)
        return Outcomes(experiment.circuit.num_clbits, values, frequencies[values], shots)

    def _uses_density_matrix(self, experiment: Experiment) -> bool:
        return (
            experiment.requirements.resets if self._device is None else "mixed" in self._device.name
        )

    @cached_property
    def _signal_per_gate(self) -> float:
        """The fraction of error-free shots after one CX and its two typical adjacent rotations."""
        circuit = QuantumCircuit(2)
        circuit.ry(1, 0)
        circuit.cx(0, 1)
        circuit.rz(1, 1)
        return self._compute_signal(circuit)

    def _compute_signal(self, circuit: QuantumCircuit) -> float:
        """Estimate the fraction of error-free shots of ``circuit`` on the noisy device.

        It is the product of the fidelities of the noise channels that the device adds, and of the
        probability of no readout error.
        """
        assert self._device is not None
        wires = _select_wires(self._device, circuit.num_qubits)
        apply = to_pennylane(circuit, reset_as_channel=True)
        tape = qml.tape.make_qscript(lambda: qml.probs(wires=apply(wires) or wires))()
        circuit_operations = set(map(id, tape.operations))
        (noisy_tape,), _ = self._device.preprocess()[0]([tape])
        signal = (1 - (getattr(self._device, "readout_err", None) or 0)) ** circuit.num_clbits
        for operation in noisy_tape.operations:
            if (
                isinstance(operation, qml.operation.Channel)
                and id(operation) not in circuit_operations
            ):
                kraus = np.array(operation.kraus_matrices())
                traces = np.trace(kraus, axis1=1, axis2=2) / kraus.shape[1]
                signal *= np.sum(np.abs(traces) ** 2)
        return float(signal)


def _select_wires(device: Device, count: int) -> list[Hashable]:
    return list(range(count) if device.wires is None else device.wires)[:count]


def _describe_noise(device: Device | None) -> list[str]:
    """Describe the device's readout error and the noise transforms that wrap it, if any."""
    noise = []
    if probability := getattr(device, "readout_err", None):
        noise.append(f"readout_prob={probability}")
    while device is not None and hasattr(device, "original_device"):
        if device.transform in (qml.noise.add_noise, qml.noise.insert):
            noise.append(repr((device.targs, device.tkwargs)))
        device = device.original_device
    return noise
