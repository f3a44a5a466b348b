"""Backends for IBM Quantum's devices, through the Runtime's Sampler."""

import copy
import math
from abc import abstractmethod
from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import partial
from typing import override

from qiskit.circuit import QuantumCircuit
from qiskit.primitives import BaseSamplerV2
from qiskit.transpiler import PassManager, Target
from qiskit_ibm_runtime import IBMBackend, RuntimeJobV2, Sampler
from qiskit_ibm_runtime.exceptions import (
    RuntimeInvalidStateError,
    RuntimeJobFailureError,
    RuntimeJobMaxTimeoutError,
)
from qiskit_ibm_runtime.options_models.sampler import SamplerOptions
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

from qlinreg.backends.base import Backend
from qlinreg.backends.batching import Batch, create_batch
from qlinreg.backends.error_rates import get_rep_delay
from qlinreg.backends.experiment import Experiment, Task
from qlinreg.backends.ibm import batching, client
from qlinreg.backends.ibm.options import (
    ErrorSuppression,
    apply_client_passes,
    count_executed_shots,
    get_fixed_shots,
    is_twirling_enabled,
    list_outcome_options,
)
from qlinreg.backends.outcomes import Outcomes
from qlinreg.backends.sampler import wrap_primitive_job
from qlinreg.backends.transpilation import Pub
from qlinreg.backends.transpiling_backend import NoiseSummary, TranspilingBackend, attach_circuits
from qlinreg.errors import DeviceError
from qlinreg.runs import Job, JobRecord

# The forecast of a job's time is approximate, so a job is planned for this fraction of its limit.
_TIME_LIMIT_FRACTION = 0.8


class _RuntimeBackendBase(TranspilingBackend):
    """The storage keys and job batches of an IBM device, which must not depend on reaching it."""

    most_planned_shots = batching.MAX_PLANNED_SHOTS

    @abstractmethod
    def get_runtime_options(self) -> SamplerOptions:
        """Return the options of the Runtime Sampler that runs the circuits."""

    @property
    @override
    def supports_tiles(self) -> bool:
        # The Runtime client's local mode would simulate all parallel instances (tiles) of a circuit
        # as one state, which is too large.
        return self.paid and self.pass_manager is None

    @override
    def identity(self) -> object:
        return super().identity(), list_outcome_options(self.get_runtime_options())

    @override
    def batches(self, shots: Sequence[int | None]) -> list[Batch]:
        return batching.create_equal_shot_batches(shots, self.tile_count or 1)

    @override
    def split(self, batch: Batch, tasks: Sequence[Task]) -> list[Batch]:
        return batching.split_by_payload_size(batch, tasks, self.tile_count or 1)


class RuntimeBackend(_RuntimeBackendBase):
    """Runs circuits through a Runtime Sampler, on a device or in the client's local mode.

    Args:
        sampler: The Runtime Sampler. It is never modified.
        pass_manager: The user's pass manager, which replaces the preset one.
        target: The device to transpile for, or None for a simulator with no coupling map.
        noise: The simulator's noise model in local mode, if any.
    """

    def __init__(
        self,
        sampler: BaseSamplerV2,
        pass_manager: PassManager | None = None,
        *,
        target: Target | None,
        noise: NoiseSummary | None = None,
    ) -> None:
        self.sampler = sampler
        self.device = sampler.backend()
        super().__init__(
            self.device.name,
            paid=isinstance(self.device, IBMBackend),
            target=target,
            noise=noise,
            pass_manager=pass_manager,
            rep_delay=sampler.options.execution.rep_delay or get_rep_delay(self.device),
        )
        self._suppressions: dict[Hashable, ErrorSuppression] = {}
        if is_twirling_enabled(sampler.options):
            # Twirling removes the barriers that the line transpiler needs to schedule a circuit on
            # a path of qubits and to forecast its errors, so disable it.
            self.transpiler.line_transpiler = None

    @override
    def get_runtime_options(self) -> SamplerOptions:
        """Return all of the sampler's options, including those that do not affect outcomes."""
        return self.sampler.options

    @override
    def apply_client_passes(self, pub: Pub) -> QuantumCircuit:
        # The deprecated SamplerV2 leaves twirling and decoupling to the service.
        if not isinstance(self.sampler, Sampler):
            return pub.circuit
        return apply_client_passes(pub, self._create_options([pub]), self.device)

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        return self.send(tasks, seed, token=None)

    @override
    def send(self, tasks: Sequence[Task], seed: int, token: str | None) -> Job[list[Outcomes]]:
        if self.paid:
            _, seconds = self._forecast_job(create_batch(tasks), tasks)
            self.check_quota(seconds)
        order = batching.order_by_shape(tasks)
        pubs = self.create_pubs([tasks[index] for index in order])
        # All circuits of a job run the same number of times. One with fewer parallel instances
        # (tiles) needs more executions for its shots, so use the maximum.
        executions = max(pub.shots for pub in pubs)
        merged_pubs = batching.merge_pubs([pub._replace(shots=executions) for pub in pubs])
        if self.target is not None:
            # The Sampler does not validate circuits, and a device rejects a job only after queuing.
            validate_isa_circuits([circuit for circuit, *_ in merged_pubs], self.target)
        options = self._create_options([pub.remove_tiles() for pub in pubs])
        if self.paid and token:
            options.environment.job_tags = [*(options.environment.job_tags or []), token]
        if not self.paid and not isinstance(options.simulator.seed_simulator, int):
            options.simulator.seed_simulator = seed
        job = self._wrap_job(client.submit_pubs(self.sampler, merged_pubs, options))
        return _restore_task_order(attach_circuits(job, pubs), order)

    @override
    def find(self, tasks: Sequence[Task], ticket: JobRecord) -> Job[list[Outcomes]] | None:
        runtime_job = client.find_job(self.device, ticket)
        if runtime_job is None:
            return None
        if failure := client.classify_failure(runtime_job):
            raise failure
        job = self._wrap_job(runtime_job)
        if ticket.in_request_order:
            return job
        return _restore_task_order(job, batching.order_by_shape(tasks))

    @override
    def resolve_shots(self, requested: int | None) -> int | None:
        executions = get_fixed_shots(self.sampler.options)
        return executions * (self.tile_count or 1) if executions else requested

    @override
    def count_executions(self, jobs: Sequence[Batch], experiment: Experiment) -> int:
        options = self._create_options([self.get_profile(experiment).pub])
        tile_count = self.count_tiles(experiment)
        circuit_counts = Counter(
            math.ceil((shots or 1) / tile_count) for job in jobs for _, shots in job
        )
        return sum(
            count * count_executed_shots(shots, options) for shots, count in circuit_counts.items()
        )

    @override
    def exceeds_time_limit(self, job: Batch, tasks: Sequence[Task]) -> bool:
        if not self.paid:
            return False
        max_seconds = batching.MAX_JOB_SECONDS
        if isinstance(self.sampler.options.max_execution_time, int):
            max_seconds = min(max_seconds, self.sampler.options.max_execution_time)
        executions, seconds = self._forecast_job(job, tasks)
        # Twirling options can raise the shots by more than the margin that was reserved when the
        # circuits were batched, so check the limit on executions too.
        return seconds > _TIME_LIMIT_FRACTION * max_seconds or executions > batching.MAX_EXECUTIONS

    @override
    def check_quota(self, device_seconds: float | None) -> None:
        if self.paid:
            client.check_quota(self.device, device_seconds or 0.0)

    def _forecast_job(self, job: Batch, tasks: Sequence[Task]) -> tuple[int, float]:
        """Return the circuit executions in ``job`` and its device seconds (0 if unknown)."""
        experiment = _find_largest_experiment(job, tasks)
        executions = self.count_executions([job], experiment)
        shots = executions * self.count_tiles(experiment)
        return executions, self.device_seconds(experiment, 1, shots) or 0.0

    def _wrap_job(self, runtime_job: RuntimeJobV2) -> Job[list[Outcomes]]:
        """Convert a Runtime job to a ``Job`` that classifies its failure and reports its charge."""
        job = wrap_primitive_job(runtime_job, self)
        if not self.paid:
            return job

        def wait_for_outcomes() -> list[Outcomes]:
            try:
                return job.result()
            except (
                RuntimeJobFailureError,
                RuntimeJobMaxTimeoutError,
                RuntimeInvalidStateError,
            ) as error:
                raise client.classify_failure(runtime_job) or error from error

        return Job(wait_for_outcomes, job.id, partial(client.fetch_charged_seconds, runtime_job))

    def _create_options(self, pubs: Sequence[Pub]) -> SamplerOptions:
        """Copy the user's options, and fill the unset ones with error suppression for ``pubs``."""
        options = self.sampler.options
        if not isinstance(self.sampler, Sampler):
            return copy.deepcopy(options)
        longest = max(pubs, key=lambda pub: len(pub.circuit))
        resets = any(pub.requirements.resets for pub in pubs)
        dynamic = any(pub.requirements.dynamic for pub in pubs)
        key = (len(longest.circuit), resets, dynamic)
        if key not in self._suppressions:
            requirements = replace(longest.requirements, resets=resets, dynamic=dynamic)
            self._suppressions[key] = ErrorSuppression.from_calibration(
                longest._replace(requirements=requirements), self.device, self.target
            )
        return self._suppressions[key].merge_options(options)


class UnreachableBackend(_RuntimeBackendBase):
    """An IBM device that could not be loaded, on which a stored run can still be replayed.

    It computes the same storage keys and job batches as a ``RuntimeBackend`` with default options.
    For any job that is not stored, it raises ``outage``, the error from loading the device.
    """

    outage: DeviceError

    def __init__(self, name: str, pass_manager: PassManager | None, outage: DeviceError) -> None:
        super().__init__(name, paid=True, pass_manager=pass_manager)
        self.outage = outage
        self.noisy = True

    @override
    def count_tiles(self, experiment: Experiment) -> int:
        return self.tile_count or 1

    @override
    def get_runtime_options(self) -> SamplerOptions:
        """Return the default options, which a device that is selected by name always has."""
        return SamplerOptions()

    @override
    def most_qubits(self, experiment: Experiment) -> float:
        return math.inf

    @override
    def estimate_signal(self, experiment: Experiment) -> float:
        return 1.0

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        raise self.outage

    @override
    def find(self, tasks: Sequence[Task], ticket: JobRecord) -> Job[list[Outcomes]] | None:
        raise self.outage


def connect_by_name(name: str, pass_manager: PassManager | None) -> Backend:
    """Return the backend for IBM's device ``name``, or an ``UnreachableBackend`` on an error."""
    try:
        return create_device_backend(client.load_device(name), pass_manager)
    except DeviceError as error:
        return UnreachableBackend(name, pass_manager, error)


def create_device_backend(device: IBMBackend, pass_manager: PassManager | None) -> RuntimeBackend:
    """Return the backend for ``device``, with default options. This fetches its calibration."""
    sampler = client.create_sampler(device)
    try:
        return RuntimeBackend(sampler, pass_manager, target=device.target)
    except Exception as error:
        raise client.create_connection_error(device.name, error) from error


def _find_largest_experiment(job: Batch, tasks: Sequence[Task]) -> Experiment:
    """Return the job's experiment with the most two-qubit gates.

    Experiments of equal ``shape`` differ only in their angles, so only one of them is measured.
    """
    experiments = (tasks[index].experiment for index, _ in job)
    by_shape = {experiment.shape or experiment: experiment for experiment in experiments}
    return max(by_shape.values(), key=lambda experiment: experiment.size.two_qubit_gates)


def _restore_task_order(job: Job[list[Outcomes]], order: list[int]) -> Job[list[Outcomes]]:
    """Return ``job`` with its outcomes sorted by task. ``order`` has each outcome's task index."""

    def wait_for_outcomes() -> list[Outcomes]:
        by_task = dict(zip(order, job.result(), strict=True))
        return [by_task[index] for index in range(len(order))]

    return replace(job, result=wait_for_outcomes)
