"""A backend for a third-party provider's ``BackendV2``, whose jobs are assumed to cost money."""

from collections.abc import Sequence
from typing import override

from qiskit.providers import BackendV2, JobStatus, JobV1

from qlinreg.backends.batching import Batch, split_batch
from qlinreg.backends.experiment import Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.backends.sampler import SamplerBackend
from qlinreg.backends.transpiling_backend import attach_circuits
from qlinreg.runs import Job, JobFailedError, JobRecord

_LOCAL_MODULE_PREFIXES = ("qiskit.", "qiskit_aer.", "qiskit_ibm_runtime.fake_provider.")
_FAILED_STATUSES = (JobStatus.ERROR, JobStatus.CANCELLED)


def is_local_simulator(device: BackendV2) -> bool:
    """Return whether ``device`` is one of Qiskit's simulators. Any other device may cost money."""
    return type(device).run.__module__.startswith(_LOCAL_MODULE_PREFIXES)


class ProviderBackend(SamplerBackend):
    """Runs circuits on the third-party device that a ``BackendSamplerV2`` wraps.

    It calls the device directly, because the sampler hides the job id that resuming a run needs.
    """

    @override
    def split(self, batch: Batch, tasks: Sequence[Task]) -> list[Batch]:
        """Split ``batch`` into jobs of equal shots, and of at most ``max_circuits`` circuits."""
        by_shots: dict[int | None, list[tuple[int, int | None]]] = {}
        for index, shots in batch:
            by_shots.setdefault(shots, []).append((index, shots))
        max_circuits = self.sampler.backend.max_circuits or len(batch)
        return [job for group in by_shots.values() for job in split_batch(group, max_circuits)]

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        pubs = self.create_pubs(tasks)
        circuits = [pub.bind_angles() for pub in pubs]
        options = dict(self.sampler.options.run_options or {})
        if self.sampler.options.seed_simulator is not None:
            options["seed_simulator"] = self.sampler.options.seed_simulator
        job = self.sampler.backend.run(circuits, shots=pubs[0].shots, **options)
        bit_counts = [circuit.num_clbits for circuit in circuits]
        return attach_circuits(_wrap_provider_job(job, bit_counts), pubs)

    @override
    def find(self, tasks: Sequence[Task], ticket: JobRecord) -> Job[list[Outcomes]] | None:
        # Qiskit defines no interface for fetching a job by its id, but most providers or devices
        # have retrieve_job.
        device = self.sampler.backend
        owners = [owner for owner in (device, device.provider) if hasattr(owner, "retrieve_job")]
        if not (owners and ticket.id):
            return super().find(tasks, ticket)
        job = owners[0].retrieve_job(ticket.id)
        bit_counts = [task.experiment.circuit.num_clbits for task in tasks]
        return None if job.status() in _FAILED_STATUSES else _wrap_provider_job(job, bit_counts)


def _wrap_provider_job(job: JobV1, bit_counts: list[int]) -> Job[list[Outcomes]]:
    """Convert a provider's job, whose circuits measure ``bit_counts`` bits, to a ``Job``."""

    def wait_for_outcomes() -> list[Outcomes]:
        try:
            result = job.result()
            all_counts = [result.get_counts(index) for index in range(len(bit_counts))]
        except Exception as error:
            if job.status() in _FAILED_STATUSES:
                raise JobFailedError(str(error)) from error
            raise
        return [
            Outcomes.from_counts(dict(sorted(counts.items())), bit_count)
            for counts, bit_count in zip(all_counts, bit_counts, strict=True)
        ]

    return Job(wait_for_outcomes, job.job_id())
