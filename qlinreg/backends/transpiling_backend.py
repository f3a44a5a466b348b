"""The base class of backends that transpile circuits to elementary gates before sampling them."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple, Protocol, override

from qiskit.circuit import QuantumCircuit
from qiskit.transpiler import PassManager, Target

from qlinreg.backends import error_rates
from qlinreg.backends.base import (
    MAX_SIMULATED_QUBITS,
    MIN_SIGNAL,
    MIN_SIGNAL_TO_NOISE,
    Backend,
    compute_signal_to_noise,
)
from qlinreg.backends.batching import Batch
from qlinreg.backends.device_layout import DeviceLayout
from qlinreg.backends.experiment import CircuitResources, Experiment, Task
from qlinreg.backends.line.forecast import ErrorCounts, compute_decoupling_factor
from qlinreg.backends.line.transpiler import LineTranspiler
from qlinreg.backends.outcomes import Outcomes
from qlinreg.backends.scheduling import find_active_qubits, schedule_circuit
from qlinreg.backends.tiles import placement
from qlinreg.backends.tiles.candidates import enumerate_routed_candidates, search_line_candidates
from qlinreg.backends.tiles.placement import TilePlacer
from qlinreg.backends.transpilation import CircuitTranspiler, Pub, count_transpiled_resources
from qlinreg.circuits.fingerprint import fingerprint_passes
from qlinreg.circuits.lowering import check_gate_limit
from qlinreg.errors import DeviceError, TooLargeError
from qlinreg.runs import Job

# The device time that IBM charges for each job, in addition to its shots.
_JOB_OVERHEAD_SECONDS = 2.0


class NoiseSummary(Protocol):
    """The properties of a simulator's noise model that transpilation and forecasts need."""

    def find_target(self) -> Target | None:
        """Return the device that the model describes, or None if it applies to any qubits."""

    def select_basis_gates(self) -> list[str]:
        """Return the basis gates to decompose to, so that every gate receives its error."""

    def describe_errors(self) -> object:
        """Return the model's errors as values whose ``repr`` is the same in every process."""

    def estimate_signal(self, two_qubit_gates: float, bit_count: int) -> float:
        """Estimate the fraction of error-free shots from the numbers of gates and measured bits."""


class CircuitProfile(NamedTuple):
    """The properties of a transpiled circuit, as the device would receive it.

    Attributes:
        pub: One instance of the transpiled circuit, before the service's client adds any gates.
        size: The size of ``pub.circuit``.
        signal: The forecast factor by which errors shrink the expectation value, which is about the
            fraction of error-free shots. Like ``acceptance``, it is the mean over the instances of
            the circuit that run in parallel.
        shot_seconds: The duration of one execution, or None if the target has no durations.
        acceptance: The forecast fraction of shots with no detected error.
    """

    pub: Pub
    size: CircuitResources
    signal: float
    shot_seconds: float | None
    acceptance: float


class TranspilingBackend(Backend):
    """Transpiles for a device's target, or else to the gates that a noise model has errors for.

    A subclass's ``submit`` samples the result of :meth:`create_pubs`, and returns its job through
    :func:`attach_circuits`.

    Args:
        name: The backend's name in results and error messages.
        paid: Whether its jobs cost money.
        target: The device to transpile for. By default, the one that ``noise`` describes, if any.
        noise: The simulator's noise model, if it has one with errors.
        pass_manager: The user's pass manager, which replaces the preset one.
        rep_delay: The device's delay between shots, in seconds.
    """

    most_planned_shots = 100_000
    most_copies = 1_000
    circuits_per_job = 10_000

    def __init__(
        self,
        name: str,
        *,
        paid: bool = False,
        target: Target | None = None,
        noise: NoiseSummary | None = None,
        pass_manager: PassManager | None = None,
        rep_delay: float = error_rates.DEFAULT_REP_DELAY,
    ) -> None:
        self.name = name
        self.paid = paid
        self.noise = noise
        self.target = target or (noise.find_target() if noise else None)
        self.pass_manager = pass_manager
        self.rep_delay = rep_delay
        self._has_error_rates = self.target is not None and error_rates.has_errors(self.target)
        self.noisy = noise is not None or self._has_error_rates
        self._profiles: dict[Hashable, CircuitProfile] = {}
        self._placers: dict[Hashable, TilePlacer] = {}
        basis_gates = noise.select_basis_gates() if noise else None
        self.transpiler = CircuitTranspiler(
            self.target, basis_gates, pass_manager, schedule=not paid
        )

    @override
    def count_tiles(self, experiment: Experiment) -> int:
        placer = self._get_placer(experiment)
        return len(placer.get_tiles(self.tile_count).layouts) if placer else 1

    @override
    def estimate_tile_count(self, experiment: Experiment) -> int:
        if self.tile_count or self.target is None:
            return self.tile_count or 1
        return placement.estimate_tile_count(experiment, self.target)

    @override
    def check_tile_count(self, experiment: Experiment) -> None:
        max_count = self.count_tiles(experiment)
        if self.tile_count and max_count < self.tile_count:
            raise TooLargeError(
                f"tile_count={self.tile_count} exceeds the maximum of {max_count} for this circuit "
                f"of {experiment.qubits} qubits and {experiment.size.two_qubit_gates:,} two-qubit "
                f"gates on {self.name}. Tiles are instances of the circuit that run at once on "
                "disjoint qubits. They need an unused qubit between them, no control flow, and at "
                f"most {placement.MAX_TILED_GATES:,} two-qubit gates in total. Lower tile_count, "
                "or set tile_count=None."
            )

    @override
    def count_shots(self, jobs: Sequence[Batch], experiment: Experiment) -> int:
        return self.count_executions(jobs, experiment) * self.count_tiles(experiment)

    def count_executions(self, jobs: Sequence[Batch], experiment: Experiment) -> int:
        """Return how many times the device executes a circuit in ``jobs``.

        One execution gives one shot for each instance of the circuit (tile) that runs in parallel
        on its own qubits.
        """
        tile_count = self.count_tiles(experiment)
        return sum(math.ceil((shots or 0) / tile_count) for job in jobs for _, shots in job)

    @override
    def most_qubits(self, experiment: Experiment) -> float:
        device_qubits = self.target.num_qubits if self.target else MAX_SIMULATED_QUBITS
        return device_qubits if self.paid else min(device_qubits, MAX_SIMULATED_QUBITS)

    @override
    def identity(self) -> object:
        errors = self.noise and self.noise.describe_errors()
        return self.name, errors, self.pass_manager and list(fingerprint_passes(self.pass_manager))

    @override
    def check(self, experiment: Experiment, shots: int | None, *, force: bool = False) -> None:
        self._check_instructions(experiment)
        if self.paid and self.target is not None:
            self._check_signal(experiment, shots, force=force)

    @override
    def estimate_signal(self, experiment: Experiment) -> float:
        if not self.noisy:
            return 1.0
        if line_transpiler := self._get_line_transpiler(experiment):
            return line_transpiler.estimate_errors(experiment.size).compute_damping()
        bit_count = experiment.circuit.num_clbits
        if self.noise and not self._has_error_rates:
            return self.noise.estimate_signal(self.estimate_routed_gates(experiment), bit_count)
        return error_rates.estimate_signal(self.target, experiment.size, bit_count)

    @override
    def signal(self, experiment: Experiment) -> float:
        if (
            not self.noisy
            or self.transpiler.only_decomposes
            or self._has_negligible_signal(experiment)
        ):
            return self.estimate_signal(experiment)
        return self.get_profile(experiment).signal

    @override
    def estimate_acceptance(self, experiment: Experiment) -> float:
        if line_transpiler := self._get_line_transpiler(experiment):
            errors = line_transpiler.estimate_errors(experiment.size)
            return errors.compute_acceptance(experiment.qubits)
        return _infer_acceptance(experiment, self.estimate_signal(experiment))

    @override
    def forecast_acceptance(self, experiment: Experiment) -> float:
        if (
            not (self.noisy and experiment.requirements.conserves_weight)
            or self.transpiler.only_decomposes
            or self._has_negligible_signal(experiment)
        ):
            return self.estimate_acceptance(experiment)
        return self.get_profile(experiment).acceptance

    @override
    def measure_routed_size(self, experiment: Experiment) -> CircuitResources | None:
        return None if self.transpiler.only_decomposes else self.get_profile(experiment).size

    @override
    def describe_layout(self, experiment: Experiment) -> DeviceLayout | None:
        if self.target is None:
            return None
        if placer := self._get_placer(experiment):
            layouts = placer.get_tiles(self.tile_count).layouts.tolist()
        else:
            circuit = self.get_profile(experiment).pub.circuit
            layouts = [[circuit.find_bit(qubit).index for qubit in find_active_qubits(circuit)]]
        pairs = {(min(pair), max(pair)) for pair in self.target.build_coupling_map() or ()}
        tiles = tuple(tuple(sorted(layout)) for layout in layouts)
        return DeviceLayout(self.name, self.target.num_qubits, tuple(sorted(pairs)), tiles)

    @override
    def measure_duration(self, experiment: Experiment) -> float | None:
        return None if self.target is None else self.get_profile(experiment).shot_seconds

    @override
    def transpile_tasks(self, tasks: Sequence[Task]) -> list[QuantumCircuit]:
        return [pub.bind_angles().copy() for pub in self.create_pubs(tasks)]

    @override
    def device_seconds(self, experiment: Experiment, jobs: int, total_shots: int) -> float | None:
        if self.target is None:
            return None
        executions = total_shots / self.count_tiles(experiment)
        return self._sum_seconds(self.get_profile(experiment).shot_seconds, jobs, executions)

    @override
    def estimate_device_seconds(
        self, experiment: Experiment, jobs: int, total_shots: int
    ) -> float | None:
        if self.target is None:
            return None
        shot_seconds = error_rates.estimate_unrouted_seconds(self.target, experiment)
        executions = total_shots / self.estimate_tile_count(experiment)
        return self._sum_seconds(shot_seconds, jobs, executions)

    def _sum_seconds(
        self, shot_seconds: float | None, jobs: int, executions: float
    ) -> float | None:
        if shot_seconds is None:
            return None
        return jobs * _JOB_OVERHEAD_SECONDS + executions * (shot_seconds + self.rep_delay)

    def estimate_routed_gates(self, experiment: Experiment) -> float:
        """Estimate the number of two-qubit gates after routing, without transpiling."""
        factor = 1 if self.target is None else error_rates.ROUTING_FACTOR
        return experiment.size.two_qubit_gates * factor

    def apply_client_passes(self, pub: Pub) -> QuantumCircuit:
        """Return the circuit that the device runs, with any gates that its client adds."""
        return pub.circuit

    def create_pubs(self, tasks: Sequence[Task]) -> list[Pub]:
        """Transpile each of ``tasks``. Raise ValueError if one requests exact probabilities."""
        if not all(task.shots for task in tasks):
            raise ValueError(
                f"{self.name} cannot return exact probabilities (shots=None): set shots."
            )
        return [self._create_pub(experiment, shots or 0) for experiment, shots in tasks]

    def get_profile(self, experiment: Experiment) -> CircuitProfile:
        """Return the size, duration and forecast noise of the experiment's transpiled circuit.

        The result is cached. Circuits that differ only in their angles have the same ``shape``, and
        are transpiled once.
        """
        key = (experiment.shape or experiment.size, self.tile_count)
        if key not in self._profiles:
            create = self._create_profile if self.tile_count == 1 else self._create_pool_profile
            self._profiles[key] = create(experiment)
        return self._profiles[key]

    def _create_pub(self, experiment: Experiment, shots: int) -> Pub:
        pub = self.transpiler.create_pub(experiment, shots)
        placer = self._get_placer(experiment, pub)
        if placer is None or len(placer.get_tiles(self.tile_count).layouts) == 1:
            return pub
        tiles = placer.get_tiled_circuit(self.tile_count)
        executions = math.ceil(shots / len(tiles.layouts))
        return pub._replace(circuit=tiles.circuit, shots=executions, tiles=tiles)

    def _get_placer(self, experiment: Experiment, pub: Pub | None = None) -> TilePlacer | None:
        """Return the object that places parallel instances (tiles) of a circuit on the device.

        The circuit is that of ``pub``, or by default the cached transpilation of ``experiment``.
        Return None if only one instance will run.
        """
        if self.tile_count == 1 or self.target is None:
            return None
        max_count = placement.compute_max_tile_count(experiment, self.target)
        if max_count == 1 or (self.tile_count is None and self._has_negligible_signal(experiment)):
            return None
        if pub is not None and experiment.shape is None:  # Its circuit is unique, so do not cache.
            return self._create_placer(experiment, pub, max_count)
        key = experiment.shape or experiment.size
        if key not in self._placers:
            pub = pub or self.with_tiles(1).get_profile(experiment).pub
            self._placers[key] = self._create_placer(experiment, pub, max_count)
        return self._placers[key]

    def _create_placer(self, experiment: Experiment, pub: Pub, max_count: int) -> TilePlacer:
        line_transpiler = self.transpiler.line_transpiler
        if line_transpiler and experiment.requirements.conserves_weight:
            candidates = search_line_candidates(experiment.circuit, pub.circuit, line_transpiler)
        else:
            scheduled = schedule_circuit(pub.circuit, self.target)
            candidates = enumerate_routed_candidates(scheduled, self.target)
        schedule = self.transpiler.schedule
        return TilePlacer(pub.circuit, candidates, self.target, max_count, schedule=schedule)

    def _create_pool_profile(self, experiment: Experiment) -> CircuitProfile:
        """Return the size, duration and noise of a circuit that runs as parallel instances.

        The size is that of one instance (tile). The instances' counts are pooled, so the noise
        forecasts are their means, and the duration is that of the slowest.
        """
        profile = self.with_tiles(1).get_profile(experiment)
        placer = self._get_placer(experiment)
        if placer is None or self.count_tiles(experiment) == 1:
            return profile
        tiles = placer.get_tiles(self.tile_count)
        tiled_circuit = placer.get_tiled_circuit(self.tile_count).circuit
        tiled_seconds = error_rates.estimate_shot_seconds(self.target, tiled_circuit)
        return profile._replace(
            signal=min(profile.signal * float(tiles.signals.mean()), 1.0),
            acceptance=min(profile.acceptance * float(tiles.acceptances.mean()), 1.0),
            shot_seconds=profile.shot_seconds and max(profile.shot_seconds, tiled_seconds or 0.0),
        )

    def _create_profile(self, experiment: Experiment) -> CircuitProfile:
        self._check_instructions(experiment)
        pub = self.transpiler.create_pub(experiment)
        size = count_transpiled_resources(pub.circuit, experiment.requirements.copies)
        circuit = self.apply_client_passes(pub)
        signal = 1.0
        if line_transpiler := self._get_line_transpiler(experiment):
            errors = line_transpiler.forecast_errors(experiment.circuit)
            if circuit.count_ops().get("x") != pub.circuit.count_ops().get("x"):
                # IBM's client has added X gates for dynamical decoupling. Include their effect in
                # the forecast only if it lowers the fidelity.
                factor = compute_decoupling_factor(self.target, pub.circuit, circuit)
                errors = errors.add_depolarization(min(factor, 1.0), experiment.qubits)
            signal = errors.compute_damping()
            acceptance = errors.compute_acceptance(experiment.qubits)
        else:
            if self._has_error_rates:
                signal = error_rates.compute_signal(self.target, circuit)
            elif self.noise:
                signal = self.noise.estimate_signal(size.two_qubit_gates, circuit.num_clbits)
            acceptance = _infer_acceptance(experiment, signal)
        shot_seconds = self.target and error_rates.estimate_shot_seconds(self.target, circuit)
        return CircuitProfile(pub, size, signal, shot_seconds, acceptance)

    def _get_line_transpiler(self, experiment: Experiment) -> LineTranspiler | None:
        """Return the transpiler that maps the circuit to a low-error path of coupled qubits.

        Return None unless there is one, the device reports error rates, and the circuit conserves
        Hamming weight.
        """
        if not self._has_error_rates or not experiment.requirements.conserves_weight:
            return None
        return self.transpiler.line_transpiler

    def _check_instructions(self, experiment: Experiment) -> None:
        """Raise an error if the circuit is too large, or has an instruction the target lacks."""
        super().check(experiment, None)
        if experiment.requirements.resets and self.target and "reset" not in self.target:
            raise DeviceError(
                f"{self.name} cannot reset qubits, which evolution='lmr' needs: use "
                "evolution='exact' or 'walk', or another device."
            )
        if experiment.requirements.dynamic and self.target:
            for instruction in experiment.circuit.data:
                if instruction.is_control_flow() and instruction.name not in self.target:
                    raise DeviceError(
                        f"{self.name} cannot run {instruction.name!r}, which the circuit contains."
                    )
        if experiment.requirements.conserves_weight and self.transpiler.line_transpiler:
            self.transpiler.line_transpiler.check_length(experiment.qubits)
        check_gate_limit(experiment.size.two_qubit_gates)

    def _check_signal(self, experiment: Experiment, shots: int | None, *, force: bool) -> None:
        """Raise an error if the routed circuit has too many gates, or would return only noise.

        ``force`` skips the second check, which is on the forecast signal-to-noise ratio.
        """
        signal = self.signal(experiment)
        gate_count = experiment.size.two_qubit_gates
        if force or not self._has_negligible_signal(experiment):
            gate_count = self.get_profile(experiment).size.two_qubit_gates
            check_gate_limit(gate_count)
        if force:
            return
        acceptance = self.forecast_acceptance(experiment)
        shots = shots or self.most_planned_shots * self.estimate_tile_count(experiment)
        ratio = compute_signal_to_noise(signal, math.sqrt(acceptance / shots), acceptance)
        if ratio < MIN_SIGNAL_TO_NOISE:
            raise DeviceError(
                f"On {self.name} a fraction of only {signal:.1e} of the shots would complete this "
                f"circuit's {gate_count:,} two-qubit gates without an error. With shots={shots} "
                f"the signal-to-noise ratio is {ratio:.2g}, and below {MIN_SIGNAL_TO_NOISE} the "
                "result is noise. Use fewer features or clock_qubits, or raise shots, alpha or "
                "rcond; or pass force=True to run it anyway."
            )

    def _has_negligible_signal(self, experiment: Experiment) -> bool:
        """Return whether so few shots would be error-free that no qubit layout could help.

        Callers then skip the transpilation, which is slow.
        """
        return self.estimate_signal(experiment) < MIN_SIGNAL**4


def _infer_acceptance(experiment: Experiment, signal: float) -> float:
    """Return the fraction of shots with no detected error, assuming depolarising noise.

    ``signal`` is the fraction with no error at all. Only a circuit that conserves Hamming weight
    detects errors, as outcomes of the wrong weight.
    """
    if not experiment.requirements.conserves_weight:
        return 1.0
    return ErrorCounts.from_signal(signal, experiment.qubits).compute_acceptance(experiment.qubits)


def attach_circuits(job: Job[list[Outcomes]], pubs: Sequence[Pub]) -> Job[list[Outcomes]]:
    """Return ``job`` with the circuit and the angles of each PUB set on its outcomes."""

    def wait_for_outcomes() -> list[Outcomes]:
        return [
            replace(outcomes, compiled=pub.circuit, angles=pub.angles)
            for outcomes, pub in zip(job.result(), pubs, strict=True)
        ]

    return replace(job, result=wait_for_outcomes)
