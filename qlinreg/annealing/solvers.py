"""The solver behind a dimod sampler: its identity, its timing, its limits and its stored jobs."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, override

import dimod

from qlinreg._utils.imports import is_from_module
from qlinreg._utils.validation import check_count
from qlinreg.annealing.composites import is_spin_reversal_composite, iter_layers
from qlinreg.annealing.dense_annealing import DenseAnnealingSampler
from qlinreg.annealing.simulated_chip import SimulatedChip
from qlinreg.errors import DeviceError
from qlinreg.runs import Job

if TYPE_CHECKING:
    from dwave.system import DWaveSampler, LeapHybridSampler

    from qlinreg.annealing.cliques import CliquePacker

# These strings are hashed into the names of run directories, so they must survive a class rename.
_CLASS_KEYS: dict[type, str] = {
    SimulatedChip: "SimulatedChip",
    DenseAnnealingSampler: "SimulatedAnnealingSampler",
}


class Schedule(NamedTuple):
    """The temperatures of simulated annealing.

    Attributes:
        sweep_count: The number of sweeps over all variables in each read.
        beta_range: The first and the last inverse temperature.
    """

    sweep_count: int
    beta_range: tuple[float, float]


class SolverAdapter:
    """Describes the solver behind a dimod sampler: its name, its timing and its limits.

    This class is for a free solver, such as a local one. Subclasses add what a paid service needs.

    Attributes:
        sampler: The user's dimod sampler, with any composites.
        name: The solver's name in results and error messages.
        paid: Whether its calls cost money.
        outage: The error that prevented a connection, if any.
    """

    sampler: Any  # Ocean's samplers have many attributes that dimod.Sampler does not declare.
    paid = False
    outage: DeviceError | None = None

    def __init__(self, sampler: dimod.Sampler, name: str) -> None:
        self.sampler = sampler
        self.name = name

    def identity(self) -> object:
        """Return the solver's properties that could change its samples.

        They are hashed into the name of the directory that caches a fit's results.
        """
        return self.describe_sampler()

    def describe_sampler(self) -> tuple[str, list[str]]:
        """Return the solver's name, and the class names of the sampler and of those nested in it.

        Reading the name of a remote solver may connect to its service.
        """
        return self.name, [_get_class_key(layer) for layer in iter_layers(self.sampler)]

    @cached_property
    def clique_packer(self) -> CliquePacker | None:
        """Finds embeddings on the chip under the sampler, or is None if there is no chip."""
        chip: Any = next(filter(is_chip, iter_layers(self.sampler)), None)
        if chip is None:
            return None
        from qlinreg.annealing.cliques import get_packer

        return get_packer(chip.to_networkx_graph(), self.name)

    @property
    def needs_embedding(self) -> bool:
        """Whether the sampler takes only models on a chip's qubits, so qlinreg must embed them."""
        if is_spin_reversal_composite(self.sampler):
            return is_chip(self.sampler.child)
        return is_chip(self.sampler)

    @property
    def is_exhaustive(self) -> bool:
        """Whether the sampler enumerates every state of a model."""
        return any(isinstance(layer, dimod.ExactSolver) for layer in iter_layers(self.sampler))

    def count_tiles(self, variable_count: int, max_count: int) -> int:
        """Return how many cliques of ``variable_count`` variables fit, up to ``max_count``."""
        if self.needs_embedding and self.clique_packer:
            return len(self.clique_packer.pack_cliques(variable_count, max_count))
        return max_count

    def add_schedule(self, options: Mapping[str, Any], schedule: Schedule) -> Mapping[str, Any]:
        """Return the user's sampler ``options`` with a planned temperature schedule as defaults.

        Only ``sampler="simulated"`` takes a schedule, so this returns ``options`` unchanged.
        """
        return options

    def estimate_seconds(
        self, qubit_count: int, num_reads: int, options: Mapping[str, Any]
    ) -> float | None:
        """Estimate the device time of one problem.

        Args:
            qubit_count: The annealer's physical qubits that the problem uses or, if it is not
                mapped to a chip, its number of binary variables.
            num_reads: The number of anneals, each of which returns one sample.
            options: The other keyword arguments of the sampler's ``sample``.

        Returns:
            The time in seconds, or None if the solver has no timing model.

        Raises:
            ValueError: If the solver would reject an option.
            TooLargeError: If the problem exceeds the solver's limit on reads or time.
        """
        timing_options = {name: options[name] for name in options.keys() & {"annealing_time"}}
        for layer in iter_layers(self.sampler):
            if hasattr(layer, "access_seconds"):  # SimulatedChip has this method.
                return layer.access_seconds(qubit_count, num_reads, **timing_options)
        return None

    def restricts_biases(self, options: Mapping[str, Any]) -> bool:
        """Return whether the sampler ``options`` restrict a model's linear or quadratic biases.

        For example, ``auto_scale=False`` on a QPU limits their range. A local solver has no limits.
        """
        return False

    def check_biases(
        self, sampler: dimod.Sampler, bqm: dimod.BinaryQuadraticModel, options: Mapping[str, Any]
    ) -> None:
        """Raise ValueError if the solver would reject ``sampler.sample(bqm, **options)``."""

    def find_problem(
        self, problem_id: str | None, label: str, created_at: float | None
    ) -> Job[dimod.SampleSet] | None:
        """Find a problem that was submitted earlier.

        Args:
            problem_id: The service's id, or None if the reply to the submission was lost.
            label: The problem's unique label.
            created_at: A POSIX time before the submission, or None if none was stored.

        Returns:
            A job that fetches the solver's answer, or None if the problem can be submitted again.
        """
        return None

    def close(self) -> None:
        """Close any connection that this adapter opened."""


class SimulatedAnnealingSolver(SolverAdapter):
    """Simulated annealing, with the temperature schedule that qlinreg plans."""

    def __init__(self) -> None:
        super().__init__(DenseAnnealingSampler(), "simulated annealing")

    @override
    def add_schedule(self, options: Mapping[str, Any], schedule: Schedule) -> Mapping[str, Any]:
        if "beta_schedule" in options:
            return options
        # Ocean requires a whole number of temperatures.
        multiple = check_count("num_sweeps_per_beta", options.get("num_sweeps_per_beta")) or 1
        sweep_count = multiple * math.ceil(schedule.sweep_count / multiple)
        return {"num_sweeps": sweep_count, "beta_range": schedule.beta_range, **options}


def _get_class_key(sampler: dimod.Sampler) -> str:
    return _CLASS_KEYS.get(type(sampler), type(sampler).__name__)


def is_chip(sampler: dimod.Sampler | None) -> bool:
    """Return whether ``sampler`` has a D-Wave topology, in which a model must be embedded."""
    has_graph = hasattr(sampler, "to_networkx_graph")
    return has_graph and "topology" in getattr(sampler, "properties", ())


def find_remote_sampler(sampler: dimod.Sampler) -> DWaveSampler | LeapHybridSampler | None:
    """Return ``sampler``, or one nested in it, that is connected to D-Wave's Leap, or else None."""
    for layer in iter_layers(sampler):
        if is_from_module(layer, "dwave.system.samplers") and hasattr(layer, "solver"):
            return layer
    return None
