"""Simulation of transpiled circuits under the user's noise model, or under a device's."""

import copy
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import Any, override

import numpy as np
from qiskit.circuit import CONTROL_FLOW_OP_NAMES, QuantumCircuit
from qiskit.transpiler import Target
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from qiskit_aer.noise.device import basic_device_gate_errors, basic_device_readout_errors

from qlinreg._utils.progress import track_progress
from qlinreg.backends.aer.ideal import check_result
from qlinreg.backends.aer.noise_models import ErrorMatrices
from qlinreg.backends.aer.pauli_transfer import compute_noisy_probabilities, is_supported_circuit
from qlinreg.backends.aer.tile_errors import TileErrors
from qlinreg.backends.aer.weight_blocks import (
    compute_weight_distribution,
    estimate_simulation_seconds,
)
from qlinreg.backends.base import MAX_SIMULATED_QUBITS, Backend
from qlinreg.backends.experiment import Experiment, Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.backends.relaxation import Relaxation
from qlinreg.backends.requirements import CircuitRequirements
from qlinreg.backends.tiles.circuit import TiledCircuit, restrict_circuit
from qlinreg.backends.transpilation import Pub
from qlinreg.backends.transpiling_backend import TranspilingBackend, attach_circuits
from qlinreg.runs import Job

# Up to this many qubits, simulating the full density matrix is about as fast as simulating only its
# blocks of low Hamming weight.
_MAX_EXACT_GIVENS_QUBITS = 7
_APPROXIMATION_SUFFIX = " (approximate unary simulator)"


class NoisyAerBackend(TranspilingBackend):
    """Samples transpiled circuits on Aer or, where that is faster, by Pauli transfer matrices.

    Args:
        simulator: The user's simulator, or None to build the noise model of ``target``.
        name: The backend's name in results and error messages.
        **options: The keyword arguments of ``TranspilingBackend``.
    """

    def __init__(self, simulator: AerSimulator | None, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self._simulator = simulator
        self._device_noise: dict[tuple[int, ...], DeviceNoise] = {}

    @property
    @override
    def supports_tiles(self) -> bool:
        return self._simulator is None and self.pass_manager is None

    @override
    def most_qubits(self, experiment: Experiment) -> float:
        if self.target and self._uses_weight_blocks(experiment.qubits, experiment.requirements):
            return self.target.num_qubits
        return super().most_qubits(experiment)

    @override
    def settle(
        self, experiment: Experiment, circuits: int, shots: int | None, *, force: bool = False
    ) -> Backend:
        self.check(experiment, shots, force=force)
        if not self._uses_weight_blocks(experiment.qubits, experiment.requirements):
            return self
        selected = copy.copy(self)  # A shallow copy shares the transpilation and noise caches.
        selected.name = self.name.removesuffix(_APPROXIMATION_SUFFIX) + _APPROXIMATION_SUFFIX
        return selected

    @override
    def simulation_seconds(self, experiment: Experiment, shots: int | None) -> float:
        requirements = experiment.requirements
        tile_count = self.estimate_tile_count(experiment)
        qubits = experiment.qubits
        if self._uses_weight_blocks(qubits, requirements):
            return tile_count * estimate_simulation_seconds(qubits, experiment.size.two_qubit_gates)
        if self._prefers_transfer_matrices(qubits, requirements) and (
            self._simulator is None or _CustomNoise(self._simulator).errors
        ):
            gate_seconds = tile_count * 4**qubits * 5e-10 + 2e-4
            return 0.1 + self.estimate_routed_gates(experiment) * gate_seconds
        trajectory_count = 1
        if self.noisy or requirements.resets or requirements.dynamic:
            trajectory_count = shots or 1
        if 2 * qubits <= MAX_SIMULATED_QUBITS:  # A density matrix replaces 2**qubits trajectories.
            trajectory_count = min(trajectory_count, tile_count * 2**qubits)
        gate_seconds = trajectory_count * 2**qubits * 1e-8 + tile_count * 3e-4
        return 0.05 + experiment.size.two_qubit_gates * gate_seconds + (shots or 0) * 2e-6

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        pubs = self.create_pubs(tasks)
        # In Aer, consecutive seeds give the same shots shifted by one, so draw independent seeds.
        seeds = np.random.default_rng(seed).integers(2**62, size=len(pubs)).tolist()
        return attach_circuits(Job(lambda: list(self._simulate_pubs(pubs, seeds))), pubs)

    def _simulate_pubs(self, pubs: list[Pub], seeds: list[int]) -> Iterator[Outcomes]:
        custom_noise = self._simulator and _CustomNoise(self._simulator)
        with track_progress(f"Simulating {self.name}", len(pubs)) as advance:
            for pub, seed in zip(pubs, seeds, strict=True):
                if pub.tiles is None:
                    yield self._simulate_pub(pub, seed, custom_noise)
                else:
                    yield reduce(Outcomes.pooled_with, self._simulate_tiles(pub, pub.tiles, seed))
                advance("circuits")

    def _simulate_tiles(self, pub: Pub, tiles: TiledCircuit, seed: int) -> Iterator[Outcomes]:
        """Yield the outcomes of each parallel instance (tile) of the circuit.

        Each is simulated separately, with the errors of its own physical qubits.
        """
        rng = np.random.default_rng(seed)
        for template, indices in tiles.groups:
            circuit = pub._replace(circuit=template).bind_angles()
            layouts = tiles.layouts[indices]
            if self._uses_weight_blocks(circuit.num_qubits, pub.requirements):
                yield from self._simulate_weight_blocks(circuit, layouts, pub.shots, rng)
                continue
            if self._prefers_transfer_matrices(
                circuit.num_qubits, pub.requirements
            ) and is_supported_circuit(circuit):
                errors = TileErrors(self.target, layouts)
                for distribution in compute_noisy_probabilities(circuit, errors):
                    yield Outcomes.from_probabilities(distribution, pub.shots, rng)
                continue
            for layout in layouts.tolist():
                noise = self._get_device_noise(layout)
                tile_seed = int(rng.integers(2**62))
                yield self._simulate_circuit(circuit, len(layout), pub, tile_seed, noise)

    def _simulate_weight_blocks(
        self, circuit: QuantumCircuit, layouts: np.ndarray, shots: int, rng: np.random.Generator
    ) -> Iterator[Outcomes]:
        """Yield noisy outcomes of a circuit of Givens rotations, once for each qubit layout.

        The circuit conserves Hamming weight, so only the density matrix's blocks of low weight are
        simulated.
        """
        errors = TileErrors(self.target, layouts)
        values, distributions = compute_weight_distribution(circuit, errors)
        for probabilities in distributions:
            yield Outcomes.from_sparse_probabilities(
                values, probabilities, circuit.num_clbits, shots, rng
            )

    def _prefers_transfer_matrices(self, qubits: int, requirements: CircuitRequirements) -> bool:
        """Return whether Pauli transfer matrices should replace Aer, if the noise model allows.

        They are faster from nine qubits. With a device's noise they are faster at any size, because
        Aer builds a relaxation error for each delay instruction.
        """
        is_faster = self.target is not None or qubits >= 9
        return is_faster and qubits <= 14 and not requirements.dynamic

    def _uses_weight_blocks(self, qubits: int, requirements: CircuitRequirements) -> bool:
        """Return whether to simulate only the density matrix's blocks of low Hamming weight.

        That approximation needs a weight-conserving circuit from the built-in transpiler, and a
        device's incoherent errors. So it excludes a custom pass manager or simulator.
        """
        return (
            requirements.conserves_weight
            and qubits > _MAX_EXACT_GIVENS_QUBITS
            and self._simulator is None
            and self.pass_manager is None
        )

    def _simulate_pub(self, pub: Pub, seed: int, custom_noise: _CustomNoise | None) -> Outcomes:
        circuit = pub.bind_angles()
        used_qubits = {qubit for instruction in circuit.data for qubit in instruction.qubits}
        indices = sorted(circuit.find_bit(qubit).index for qubit in used_qubits)
        if custom_noise is None:
            circuit = restrict_circuit(circuit, indices)
        if self._uses_weight_blocks(len(indices), pub.requirements):
            rng = np.random.default_rng(seed)
            return next(self._simulate_weight_blocks(circuit, np.array([indices]), pub.shots, rng))
        noise = custom_noise or self._get_device_noise(indices)
        return self._simulate_circuit(circuit, len(indices), pub, seed, noise)

    def _simulate_circuit(
        self,
        circuit: QuantumCircuit,
        qubit_count: int,
        pub: Pub,
        seed: int,
        noise: DeviceNoise | _CustomNoise,
    ) -> Outcomes:
        """Sample ``circuit``, of which ``qubit_count`` qubits are active, with the PUB's shots."""
        if (
            self._prefers_transfer_matrices(qubit_count, pub.requirements)
            and noise.errors
            and is_supported_circuit(circuit)
        ):
            distribution = compute_noisy_probabilities(circuit, noise.errors)
            return Outcomes.from_probabilities(distribution, pub.shots, np.random.default_rng(seed))
        simulator = noise.simulator
        options = {}
        if simulator.options.method == "automatic" and 2 * qubit_count <= MAX_SIMULATED_QUBITS:
            # One density matrix costs about as much as 2**qubits statevector trajectories.
            has_many_shots = pub.shots >= 2**qubit_count
            options["method"] = "density_matrix" if has_many_shots else "statevector"
        circuit = noise.add_idle_errors(circuit)
        job = simulator.run(circuit, shots=pub.shots, seed_simulator=seed, **options)
        counts = check_result(job.result()).get_counts()
        return Outcomes.from_counts(dict(sorted(counts.items())), circuit.num_clbits)

    def _get_device_noise(self, qubits: list[int]) -> DeviceNoise:
        key = tuple(qubits)
        if key not in self._device_noise:
            self._device_noise[key] = DeviceNoise(self.target, qubits)
        return self._device_noise[key]


@dataclass(frozen=True)
class _CustomNoise:
    """The noise of the user's simulator. Create one per job, as the user may modify its model."""

    simulator: AerSimulator

    @cached_property
    def errors(self) -> ErrorMatrices | None:
        """The noise model's errors as matrices, for simulation without Aer.

        None if there is no model, only Aer can simulate it, or the user chose an Aer method.
        """
        options = self.simulator.options
        if options.method != "automatic" or options.noise_model is None:
            return None
        errors = ErrorMatrices(options.noise_model)
        return errors if errors.is_complete else None

    def add_idle_errors(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """Return ``circuit`` unchanged, because Aer applies the model's own errors to delays."""
        return circuit


class DeviceNoise:
    """Aer's noise model for a subset of a device's qubits, which are renumbered from 0.

    A model of all 156 qubits of a large device would add seconds to each circuit's simulation.

    Args:
        target: The device.
        qubits: The indices of the physical qubits.

    Attributes:
        errors: The gate, readout and idle errors as matrices.
    """

    def __init__(self, target: Target, qubits: list[int]) -> None:
        self._target = _restrict_target(target, qubits)
        self.errors = TileErrors(target, np.array(qubits))

    @cached_property
    def model(self) -> NoiseModel:
        """The gate and readout errors. :meth:`add_idle_errors` adds the relaxation in delays."""
        model = NoiseModel()
        for qubits, error in basic_device_readout_errors(target=self._target):
            model.add_readout_error(error, qubits)
        for name, qubits, error in basic_device_gate_errors(target=self._target):
            model.add_quantum_error(error, name, qubits)
        return model

    @property
    def simulator(self) -> AerSimulator:
        """A new simulator with :attr:`model` as its noise model."""
        return AerSimulator(noise_model=self.model)

    def add_idle_errors(self, circuit: QuantumCircuit) -> QuantumCircuit:
        """Return ``circuit`` with a relaxation error after each delay."""
        return Relaxation.from_target(self._target).create_noise_pass()(circuit)


def _restrict_target(target: Target, qubits: list[int]) -> Target:
    """Return the part of ``target`` on ``qubits``, renumbered from 0 and without control flow."""
    new_indices = {qubit: index for index, qubit in enumerate(qubits)}
    qubit_properties = [target.qubit_properties[qubit] for qubit in qubits]
    restricted = Target(dt=target.dt, qubit_properties=qubit_properties)
    for name in sorted(target.operation_names):
        by_qubits = {
            tuple(new_indices[qubit] for qubit in operands): properties
            for operands, properties in target[name].items()
            if operands is not None and new_indices.keys() >= set(operands)
        }
        if by_qubits and name not in CONTROL_FLOW_OP_NAMES:
            restricted.add_instruction(target.operation_from_name(name), by_qubits, name=name)
    return restricted
