"""D-Wave's QPUs and hybrid solvers on Leap, through Ocean's client."""

import threading
from collections.abc import Mapping
from functools import cached_property
from typing import Any, override

import dimod
import numpy as np
from dwave.cloud.exceptions import SolverNotFoundError
from dwave.system import DWaveSampler, LeapHybridSampler

from qlinreg.annealing import leap_problems, qpu_limits
from qlinreg.annealing.solvers import SolverAdapter, find_remote_sampler
from qlinreg.errors import DeviceError, TooLargeError
from qlinreg.runs import Job


class LeapSolver(SolverAdapter):
    """A user's sampler that holds a connection to Leap, possibly under composites."""

    paid = True

    def __init__(self, sampler: dimod.Sampler) -> None:
        self.sampler = sampler

    @property
    def name(self) -> str:  # type: ignore[override]
        return f"dwave:{self._remote_sampler.solver.name}"

    @property
    def _remote_sampler(self) -> DWaveSampler | LeapHybridSampler:
        return find_remote_sampler(self.sampler)

    @override
    def identity(self) -> object:
        name, class_names = self.describe_sampler()
        return name, class_names[:-1]  # The name already identifies the innermost sampler.

    @override
    def estimate_seconds(
        self, qubit_count: int, num_reads: int, options: Mapping[str, Any]
    ) -> float | None:
        if "minimum_time_limit" in self._remote_sampler.properties:
            return self._estimate_hybrid_seconds(qubit_count, options.get("time_limit"))
        return self._estimate_qpu_seconds(qubit_count, num_reads, options)

    @override
    def restricts_biases(self, options: Mapping[str, Any]) -> bool:
        return bool(options.get("fast_anneal")) or not options.get("auto_scale", True)

    @override
    def check_biases(
        self, sampler: dimod.Sampler, bqm: dimod.BinaryQuadraticModel, options: Mapping[str, Any]
    ) -> None:
        qpu_limits.check_biases(self._remote_sampler, sampler, bqm, options)

    @override
    def find_problem(
        self, problem_id: str | None, label: str, created_at: float | None
    ) -> Job[dimod.SampleSet] | None:
        config = self._remote_sampler.client.config
        return leap_problems.find_problem(config, problem_id, label, created_at)

    def _estimate_qpu_seconds(
        self, qubit_count: int, num_reads: int, options: Mapping[str, Any]
    ) -> float | None:
        qpu = self._remote_sampler
        qpu_limits.check_time_options(qpu, options)
        if not qpu.properties.get("problem_timing_data"):
            return None
        max_reads = qpu.properties["num_reads_range"][1]
        max_microseconds = qpu.properties["problem_run_duration_range"][1]
        microseconds = qpu.solver.estimate_qpu_access_time(
            qubit_count, num_reads=num_reads, **options
        )
        if num_reads > max_reads or microseconds > max_microseconds:
            raise TooLargeError(
                f"num_reads={num_reads:,} would take {microseconds / 1e6:.2g} s, and {self.name} "
                f"allows at most {max_reads:,} reads and {max_microseconds / 1e6:.2g} s per call. "
                "Lower num_reads or annealing_time."
            )
        return float(microseconds / 1e6)

    def _estimate_hybrid_seconds(self, variable_count: int, time_limit: float | None) -> float:
        """Return the run time of a hybrid solver, which always uses its whole time limit.

        If ``time_limit`` is None, the limit is the solver's minimum for ``variable_count``
        variables.
        """
        sizes, time_limits = np.transpose(self._remote_sampler.properties["minimum_time_limit"])
        min_time_limit = float(np.interp(variable_count, sizes, time_limits))
        if time_limit is None:
            return min_time_limit
        if time_limit < min_time_limit:
            raise ValueError(
                f"time_limit must be at least {min_time_limit:g} s on {self.name}, "
                f"not {time_limit!r}."
            )
        return float(time_limit)


class NamedLeapSolver(LeapSolver):
    """A solver on D-Wave's Leap service, selected by name, and connected for one fit only.

    It connects only when a problem must be submitted or fetched. A fit whose results are all cached
    on disk therefore works offline, and each fit uses the QPU's current working graph.

    Args:
        solver_name: The solver's name on Leap, or None for the account's default QPU.
    """

    def __init__(self, solver_name: str | None) -> None:
        self._solver_name = solver_name

    @cached_property
    def sampler(self) -> dimod.Sampler:
        try:
            return self._create_sampler()
        except ValueError as error:
            raise DeviceError(
                f"D-Wave's client is not configured ({error}). Run 'dwave setup', or set "
                "DWAVE_API_TOKEN."
            ) from error
        except SolverNotFoundError as error:
            raise DeviceError(
                f"Your Leap account has no such solver online: {self._solver_name or 'a QPU'}."
            ) from error
        except Exception as error:
            raise DeviceError(
                f"D-Wave's service could not be reached ({error}). Check your network and your "
                "token with 'dwave ping', and run again."
            ) from error

    @override
    def identity(self) -> object:
        """Return the value that identifies this solver in the name of a fit's cache directory.

        It holds the solver name that the user requested, and not the one that Leap selected, so
        that an interrupted fit resumes even if the account's default QPU has changed.
        """
        return f"dwave:{self._solver_name}" if self._solver_name else "dwave", []

    @override
    def close(self) -> None:
        # cached_property stores the sampler in vars(self) once it has connected.
        if "sampler" in vars(self):
            client = vars(self).pop("sampler").client
            # Closing joins the client's threads, which would delay a Ctrl-C during a long poll.
            threading.Thread(target=client.close, kwargs={"wait": False}, daemon=True).start()

    def _create_sampler(self) -> dimod.Sampler:
        # The client's disk cache could hold an outdated working graph.
        if self._solver_name is None:
            return DWaveSampler(cache_enabled=False)
        try:
            return DWaveSampler(solver=self._solver_name, cache_enabled=False)
        except SolverNotFoundError:
            return LeapHybridSampler(solver=self._solver_name)
