"""Noiseless simulation on Aer, which returns exact outcome probabilities."""

import math
from collections.abc import Sequence
from typing import override

import numpy as np
from qiskit.circuit import QuantumCircuit
from qiskit.result import Result
from qiskit_aer import AerSimulator

from qlinreg.backends.aer.compiler import NativeCompiler
from qlinreg.backends.base import MAX_SIMULATED_QUBITS, Backend
from qlinreg.backends.experiment import Experiment, Task
from qlinreg.backends.line.ideal import UnarySimulatorBackend
from qlinreg.backends.outcomes import Outcomes
from qlinreg.circuits.deferred_measurement import defer_measurements
from qlinreg.circuits.lowering import check_gate_limit
from qlinreg.errors import QlinregError, TooLargeError
from qlinreg.runs import Job

# Beyond this width, a statevector of a circuit that conserves the Hamming weight is slow.
_MAX_GIVENS_QUBITS = 11


class AerBackend(Backend):
    """Draws shots from Aer's exact probabilities, so the run time does not depend on the shots.

    Args:
        simulator: The user's noiseless simulator, or None for a default one.
    """

    name = "aer"
    exact = True
    circuits_per_job = 16
    # Repeated steps are simulated as one matrix power, whose rounding error grows with the power.
    most_copies = 10**9

    def __init__(self, simulator: AerSimulator | None = None) -> None:
        # A simulator that the user passed may use all of the machine's memory.
        self._max_qubits = MAX_SIMULATED_QUBITS if simulator is None else simulator.num_qubits
        self._simulator = AerSimulator() if simulator is None else simulator
        self._has_custom_simulator = simulator is not None
        self._compilers = {mixed: NativeCompiler(mixed=mixed) for mixed in (False, True)}

    @override
    def most_qubits(self, experiment: Experiment) -> float:
        if self._prefers_unary_state(experiment):
            return math.inf
        requirements = experiment.requirements
        max_qubits = self._max_qubits
        if requirements.resets:
            # Resets need a density matrix, which is as large as a statevector of twice the qubits.
            max_qubits = max_qubits // 2 + requirements.copy_qubits
        return max_qubits - _count_deferral_qubits(experiment)

    @override
    def check(self, experiment: Experiment, shots: int | None, *, force: bool = False) -> None:
        super().check(experiment, shots)
        if not (copies := experiment.requirements.copies):
            check_gate_limit(experiment.size.two_qubit_gates)
        elif copies > self.most_copies:
            raise TooLargeError(
                f"copies={copies:,} exceeds the maximum of {self.most_copies:,} that Aer simulates "
                "accurately: lower copies, or use backend='spectral'."
            )

    @override
    def settle(
        self, experiment: Experiment, circuits: int, shots: int | None, *, force: bool = False
    ) -> Backend:
        self.check(experiment, shots, force=force)
        return UnarySimulatorBackend() if self._prefers_unary_state(experiment) else self

    @override
    def simulation_seconds(self, experiment: Experiment, shots: int | None) -> float:
        if self._prefers_unary_state(experiment):
            return UnarySimulatorBackend().simulation_seconds(experiment, shots)
        requirements = experiment.requirements
        qubits = experiment.qubits + _count_deferral_qubits(experiment) - requirements.copy_qubits
        amplitude_count = 4**qubits if requirements.resets else 2**qubits
        pass_seconds = amplitude_count * 4e-10 + 4e-5
        return 5e-3 + 5e-7 * requirements.values + requirements.passes * pass_seconds

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        if all(self._prefers_unary_state(task.experiment) for task in tasks):
            return UnarySimulatorBackend().submit(tasks, seed)
        # The statevector method would draw one random outcome of each reset.
        mixed = self._simulator.options.method == "density_matrix"
        mixed = mixed or any(task.experiment.requirements.resets for task in tasks)

        def simulate_tasks() -> list[Outcomes]:
            compiler = self._compilers[mixed]
            circuits = [
                compiler.compile_circuit(_build_static_circuit(task.experiment)) for task in tasks
            ]
            method = "density_matrix" if mixed else "statevector"
            # Gate fusion would turn fast diagonal gates into dense matrices, and double the time.
            job = self._simulator.run(circuits, shots=1, method=method, fusion_enable=False)
            result = check_result(job.result())
            rng = np.random.default_rng(seed)
            return [
                Outcomes.from_probabilities(result.data(index)["probabilities"], task.shots, rng)
                for index, task in enumerate(tasks)
            ]

        return Job(simulate_tasks)

    def _prefers_unary_state(self, experiment: Experiment) -> bool:
        """Return whether to simulate the circuit with one amplitude per qubit instead of on Aer.

        That is exact if the circuit keeps exactly one qubit in ``|1>``, and faster if it is wide. A
        simulator that the user passed is never replaced.
        """
        return (
            not self._has_custom_simulator
            and experiment.qubits > _MAX_GIVENS_QUBITS
            and experiment.requirements.conserves_weight
        )


def check_result(result: Result) -> Result:
    """Return Aer's ``result``, or raise ``QlinregError`` if the simulation failed."""
    if not result.success:
        raise QlinregError(f"Aer failed: {result.status}")
    return result


def _build_static_circuit(experiment: Experiment) -> QuantumCircuit:
    """Return ``experiment.circuit`` with any mid-circuit measurements deferred to the end."""
    circuit = experiment.circuit
    return defer_measurements(circuit) if experiment.requirements.dynamic else circuit


def _count_deferral_qubits(experiment: Experiment) -> int:
    """Count the ancillas that deferring a dynamic circuit's measurements adds."""
    if not experiment.requirements.dynamic:
        return 0
    return _build_static_circuit(experiment).num_qubits - experiment.qubits
