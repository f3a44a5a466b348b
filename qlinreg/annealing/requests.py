"""One sampler call as a job that the journal can name, submit, find again and store."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from time import perf_counter, time
from typing import Any

import dimod
import numpy as np

from qlinreg.annealing.adapters import DecodedSamples, SamplerAdapter
from qlinreg.annealing.solvers import SolverAdapter
from qlinreg.errors import DeviceError
from qlinreg.runs import Job, JobFailedError, JobRecord, JobRequest

# These options do not affect the reads, so they are not part of a job's key.
_METADATA_OPTIONS = ("label", "return_embedding", "warnings")


@dataclass(kw_only=True)
class SampleRequest(JobRequest[dimod.SampleSet]):
    """A request to sample one model. Its result has the call's cost in ``info["cost"]``.

    Attributes:
        solver: The solver that runs the model.
        get_adapter: Returns the object that embeds and submits the model. It may connect to the
            service, so it is not called if the result is already stored on disk.
        bqm: A binary model with the variables 0, 1, 2, ...
        num_reads: The number of reads.
        options: The user's ``sample_kwargs``.
        seed: Passed to samplers that accept one.
    """

    solver: SolverAdapter
    get_adapter: Callable[[], SamplerAdapter]
    bqm: dimod.BinaryQuadraticModel
    num_reads: int
    options: Mapping[str, Any]
    seed: int
    _preprocessing_seconds: float = field(default=0.0, init=False)

    @property
    def service(self) -> str | None:
        return "D-Wave" if self.solver.paid else None

    def compute_key(self) -> Iterator[object]:
        return self._compute_key(excluded_options=_METADATA_OPTIONS)

    def compute_key_with_metadata(self) -> Iterator[object]:
        return self._compute_key(excluded_options=())

    def _compute_key(self, excluded_options: tuple[str, ...]) -> Iterator[object]:
        """Yield the values that are hashed to identify this sampler call's cached result.

        They are ``num_reads``, the sampler options except ``excluded_options``, and the model's
        biases divided by the largest magnitude among them.
        """
        yield self.num_reads
        yield from iter_option_keys(self.options, excluded_options)
        linear, (_, _, quadratic), *_ = self.bqm.to_numpy_vectors(
            range(self.bqm.num_variables), sort_indices=True
        )
        biases = np.concatenate([linear, quadratic])
        yield np.round(biases / (np.abs(biases).max() or 1.0), 6)

    def create_context(self) -> object:
        """Validate the sampler call without submitting it, and return JSON data to store with it.

        The data holds the mapping of variables to qubits, the user's label and the current time. A
        later process needs them to find the problem on D-Wave's service and to decode its reads.
        """
        start_time = perf_counter()
        adapter = self.get_adapter()
        adapter.check_models([self.bqm])
        context = {
            # Store the embedding, because the QPU's working qubits, and so a newly computed
            # embedding, may change before the reads are fetched.
            "layout": adapter.create_layout(),
            "label": self.options.get("label"),
            "created_at": time(),
        }
        self._preprocessing_seconds = perf_counter() - start_time
        return context

    def submit_job(self, record: JobRecord) -> Job[dimod.SampleSet]:
        """Submit the model with the qubit mapping in ``record``, and return the pending job."""
        adapter = self.get_adapter()
        layout = record.context["layout"]
        start_time = perf_counter()
        encoded_bqm, options = adapter.encode_model(self.bqm, layout)
        if self.service and record.token:
            options["label"] = _format_label(record)
        submit_time = perf_counter()
        self._preprocessing_seconds += submit_time - start_time
        samples = adapter.submit_model(encoded_bqm, options, self.seed)
        problem_id = samples.wait_id()
        if self.service and problem_id is None and samples.done():
            samples.resolve()  # Raise the service's reason for rejecting the problem.
        decode = partial(adapter.decode_samples, bqm=self.bqm, layout=layout)
        return self._attach_decoder(Job(lambda: samples, problem_id), decode, submit_time)

    def find_job(self, record: JobRecord) -> Job[dimod.SampleSet] | None:
        """Return the job that ``record`` describes, or None if it failed or never arrived."""
        context = record.context
        job = self.solver.find_problem(record.id, _format_label(record), context.get("created_at"))
        if job is None:
            return None
        decode = partial(self.get_adapter().decode_answer, bqm=self.bqm, layout=context["layout"])
        return self._attach_decoder(job, decode, perf_counter())

    def encode_result(self, result: dimod.SampleSet) -> object:
        return result.to_serializable()

    def decode_result(self, data: dict[str, object]) -> dimod.SampleSet:
        return dimod.SampleSet.from_serializable(data)

    def _attach_decoder(
        self,
        job: Job[dimod.SampleSet],
        decode: Callable[[dimod.SampleSet], DecodedSamples],
        submit_time: float,
    ) -> Job[dimod.SampleSet]:
        """Return ``job`` with its result passed through ``decode``, and its cost in ``info``."""

        def wait_for_samples() -> dimod.SampleSet:
            solver_name = self.solver.name
            answer = job.result()
            try:
                answer.resolve()
            except Exception as error:
                # The code that submits and stores paid jobs converts their errors to DeviceError
                # itself.
                if self.service:
                    raise
                raise DeviceError(f"{solver_name} gave no result: {error}") from error
            if not len(answer):
                raise JobFailedError(f"{solver_name} returned no reads.")
            timings = self._compute_timings(answer.info, perf_counter() - submit_time)
            samples, chain_metrics = decode(answer)
            info = {"problem_id": job.id, "device": solver_name, "cost": timings | chain_metrics}
            return dimod.SampleSet(samples.record, samples.variables, info, samples.vartype)

        return replace(job, result=wait_for_samples)

    def _compute_timings(self, info: Mapping[str, Any], wall_seconds: float) -> dict[str, float]:
        """Split a sampler call's time into preprocessing, annealing and network seconds.

        The annealing time is the device time that the sample set's ``info`` reports. If it reports
        none, use the estimated device time or, failing that, ``wall_seconds``.
        """
        microseconds = info.get("charge_time") or info.get("timing", {}).get("qpu_access_time")
        if microseconds is None:
            device_seconds = self.get_adapter().call_seconds
        else:
            device_seconds = microseconds / 1e6
        timings = {
            "preprocessing_seconds": self._preprocessing_seconds,
            "annealing_seconds": wall_seconds if device_seconds is None else device_seconds,
            "network_seconds": 0.0,
        }
        if self.service and device_seconds:
            timings["network_seconds"] = max(0.0, wall_seconds - device_seconds)
        if device_seconds is not None:
            timings["device_seconds"] = device_seconds
        return timings


def iter_option_keys(
    options: Mapping[str, Any], excluded_options: tuple[str, ...] = _METADATA_OPTIONS
) -> Iterator[object]:
    """Yield the name and the value of each sampler option that affects the reads, for hashing."""
    for name, value in sorted(options.items()):
        if name not in excluded_options:
            yield name
            yield value


def _format_label(record: JobRecord) -> str:
    """Return the problem's label on D-Wave's service: the user's label, then the job's token.

    The token is a random string by which the problem can be found if its id is lost.
    """
    return " ".join(filter(None, [record.context["label"], record.token]))
