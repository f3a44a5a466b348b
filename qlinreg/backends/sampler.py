"""A backend for any Qiskit ``BaseSamplerV2``."""

from collections.abc import Sequence
from functools import cached_property
from numbers import Integral
from typing import Any, override

import numpy as np
from qiskit.primitives import BasePrimitiveJob, BaseSamplerV2, PrimitiveResult, StatevectorSampler

from qlinreg.backends.base import Backend
from qlinreg.backends.experiment import Experiment, Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.backends.tiles.circuit import pool_registers
from qlinreg.backends.transpiling_backend import TranspilingBackend, attach_circuits
from qlinreg.errors import DeviceError
from qlinreg.runs import Job


class SamplerBackend(TranspilingBackend):
    """Runs circuits on ``sampler``. The other arguments are those of ``TranspilingBackend``."""

    def __init__(self, sampler: BaseSamplerV2, name: str, **options: Any) -> None:
        super().__init__(name, **options)
        self.sampler = sampler

    @override
    def identity(self) -> object:
        return super().identity(), getattr(self.sampler, "options", None)

    @override
    def check(self, experiment: Experiment, shots: int | None, *, force: bool = False) -> None:
        super().check(experiment, shots, force=force)
        if not isinstance(self.sampler, StatevectorSampler):
            return
        if experiment.requirements.dynamic:
            raise ValueError(
                "StatevectorSampler does not support mid-circuit measurement or control flow. "
                "Use backend='aer'."
            )
        if experiment.requirements.resets:
            raise ValueError(
                "StatevectorSampler draws one outcome of each reset for all its shots, which is "
                "wrong for density-matrix exponentiation (evolution='lmr'). Use backend='aer'."
            )

    @override
    def submit(self, tasks: Sequence[Task], seed: int) -> Job[list[Outcomes]]:
        pubs = self.create_pubs(tasks)
        sampler = self.sampler
        # With an integer seed, StatevectorSampler reuses the same random numbers for each circuit.
        if type(sampler) is StatevectorSampler and isinstance(sampler.seed, Integral):
            sampler = StatevectorSampler(seed=self._statevector_rng)
        primitive_job = sampler.run([pub.to_sampler_pub() for pub in pubs])
        return attach_circuits(wrap_primitive_job(primitive_job, self), pubs)

    @cached_property
    def _statevector_rng(self) -> np.random.Generator:
        return np.random.default_rng(self.sampler.seed)


def wrap_primitive_job(job: BasePrimitiveJob, backend: Backend) -> Job[list[Outcomes]]:
    """Convert a sampler's job on ``backend`` to one that returns the outcomes of each circuit."""

    def wait_for_outcomes() -> list[Outcomes]:
        try:
            result = job.result()
        except Exception as error:
            if backend.paid:  # The caller that logs paid jobs wraps their errors itself.
                raise
            raise DeviceError(
                f"Job {job.job_id()} on {backend.name} gave no result: {error}"
            ) from error
        return _extract_outcomes(result)

    return Job(wait_for_outcomes, job.job_id())


def _extract_outcomes(result: PrimitiveResult | None) -> list[Outcomes]:
    """Return the outcomes of each PUB in ``result``, with one for each row of parameter values."""
    if not result:
        raise DeviceError("the service returned an empty result")
    return [
        Outcomes.from_counts(dict(sorted(bits.get_int_counts(row).items())), bits.num_bits)
        for bits in map(pool_registers, result)
        for row in np.ndindex(bits.shape)
    ]
