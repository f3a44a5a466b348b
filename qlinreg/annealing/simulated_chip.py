"""An offline model of a D-Wave QPU: its topology, its bias ranges and its control errors."""

from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import dimod
import numpy as np
from dwave.samplers import SimulatedAnnealingSampler

from qlinreg._utils.imports import import_extra
from qlinreg._utils.validation import check_choice, check_range

if TYPE_CHECKING:
    from dwave.cloud.solver import StructuredSolver
    from networkx import Graph

TOPOLOGIES = ("pegasus", "zephyr", "chimera")
_LATTICE_SIZES = {"chimera": 16, "pegasus": 16, "zephyr": 12}
_MAX_FIELDS = {"chimera": 2.0, "pegasus": 4.0, "zephyr": 4.0}
_COUPLER_RANGE = (-2.0, 1.0)
# Chains freeze at temperatures near their strength, which determines the read. A schedule that is
# linear in temperature spends most sweeps there, and ends cold enough to resolve weak couplings.
_INITIAL_TEMPERATURE = 1.0
_FINAL_TEMPERATURE = 0.05
# The anneal's duration in microseconds, with the default and the range of an Advantage QPU.
_DEFAULT_ANNEALING_TIME = 20.0
_ANNEALING_TIME_RANGE = (0.5, 2000.0)
_SWEEPS_PER_MICROSECOND = 50
# Ocean ships timing data for these two QPUs, and none for a Zephyr QPU.
_TIMING_MODELS = {"chimera": "2000q", "pegasus": "advantage", "zephyr": "advantage"}


class SimulatedChip(dimod.Sampler):
    """Simulated annealing of the physical problem. It models chains and noise, not tunnelling.

    As on a QPU, the problem is first scaled until a field or coupler reaches the end of its range.

    Args:
        topology: ``"pegasus"``, ``"zephyr"`` or ``"chimera"``.
        noise: The standard deviation of the error on each field and coupler, drawn anew for each
            call, as a fraction of the largest positive coupler, ``J = 1``.

    Raises:
        ValueError: If the topology is unknown, or ``noise`` is negative.
    """

    parameters: ClassVar[dict[str, list[str]]] = {
        "num_reads": [],
        "annealing_time": [],
        "num_sweeps": [],
        "seed": [],
    }

    def __init__(self, topology: str = "pegasus", *, noise: float = 0.03) -> None:
        check_choice("topology", topology, TOPOLOGIES)
        check_range("noise", noise, 0, optional=False)
        self.topology = topology
        self.noise = noise

    def __repr__(self) -> str:
        return f"SimulatedChip({self.topology!r}, noise={self.noise:g})"

    @property
    def name(self) -> str:
        return f"simulated {self.topology} with {self.noise * 100:g}% noise"

    @property
    def properties(self) -> dict[str, Any]:
        return {"topology": {"type": self.topology, "shape": [_LATTICE_SIZES[self.topology]]}}

    def to_networkx_graph(self) -> Graph:
        """Return the lattice, with every qubit and coupler working."""
        return _create_lattice(self.topology)

    def access_seconds(self, qubits: int, reads: int, annealing_time: float | None = None) -> float:
        """Estimate the QPU access time of one call, by Ocean's timing model.

        Args:
            qubits: The number of physical qubits in use.
            reads: The number of anneals.
            annealing_time: The duration of each anneal in microseconds. The default is 20.

        Returns:
            The seconds of programming, annealing and readout.
        """
        solver = _create_timing_solver(_TIMING_MODELS[self.topology])
        microseconds = solver.estimate_qpu_access_time(
            qubits, num_reads=reads, annealing_time=_check_annealing_time(annealing_time)
        )
        return float(microseconds) / 1e6

    def sample(
        self,
        bqm: dimod.BinaryQuadraticModel,
        num_reads: int = 1,
        num_sweeps: int | None = None,
        seed: int | None = None,
        annealing_time: float | None = None,
    ) -> dimod.SampleSet:
        """Anneal a model that is already embedded.

        Args:
            bqm: A model on the lattice's qubits and couplers.
            num_reads: The number of anneals.
            num_sweeps: The number of sweeps per anneal. It does not change the QPU time. The
                default is 50 for each microsecond of ``annealing_time``.
            seed: Seeds the noise and the anneals.
            annealing_time: The duration of each anneal in microseconds, from 0.5 to 2,000. The
                default is 20.

        Returns:
            The reads, with their energies free of noise. As on a QPU,
            ``info["timing"]["qpu_access_time"]`` is in microseconds.

        Raises:
            ValueError: If the model has a coupling that the lattice lacks, or ``annealing_time`` is
                out of range.
        """
        annealing_time = _check_annealing_time(annealing_time)
        if num_sweeps is None:
            num_sweeps = round(_SWEEPS_PER_MICROSECOND * annealing_time)
        lattice = self.to_networkx_graph()
        for coupler in bqm.quadratic:
            if not lattice.has_edge(*coupler):
                raise ValueError(
                    f"bqm couples {coupler}, which is not an edge of topology={self.topology!r}. "
                    "Embed the model first."
                )
        labels = list(bqm.variables)
        ising = bqm.change_vartype(dimod.SPIN, inplace=False)
        fields, (rows, columns, couplers), *_ = ising.to_numpy_vectors(labels)
        scale = max(
            np.abs(fields).max() / _MAX_FIELDS[self.topology],
            *(np.max(couplers / bound, initial=0.0) for bound in _COUPLER_RANGE),
        )
        rng = np.random.default_rng(seed)
        fields = fields / (scale or 1.0) + self.noise * rng.normal(size=len(fields))
        couplers = couplers / (scale or 1.0) + self.noise * rng.normal(size=len(couplers))
        noisy_bqm = dimod.BinaryQuadraticModel.from_numpy_vectors(
            fields, (rows, columns, couplers), 0.0, dimod.SPIN, variable_order=labels
        )
        samples = SimulatedAnnealingSampler().sample(
            noisy_bqm,
            num_reads=num_reads,
            beta_schedule_type="custom",
            beta_schedule=1 / np.linspace(_INITIAL_TEMPERATURE, _FINAL_TEMPERATURE, num_sweeps),
            seed=int(rng.integers(2**31)),
        )
        seconds = self.access_seconds(len(labels), num_reads, annealing_time)
        return dimod.SampleSet.from_samples_bqm(
            samples.change_vartype(bqm.vartype),
            bqm,
            info={"timing": {"qpu_access_time": 1e6 * seconds}},
        )


def _check_annealing_time(annealing_time: float | None) -> float:
    """Return ``annealing_time`` or its default. Raise ValueError if a QPU would reject it."""
    if annealing_time is None:
        return _DEFAULT_ANNEALING_TIME
    check_range("annealing_time", annealing_time, 0)
    lower, upper = _ANNEALING_TIME_RANGE
    if not lower <= annealing_time <= upper:
        raise ValueError(
            f"annealing_time must be from {lower:g} to {upper:g} microseconds, "
            f"not {annealing_time!r}."
        )
    return float(annealing_time)


@cache
def _create_timing_solver(qpu: str) -> StructuredSolver:
    """Create an unconnected Ocean solver with the recorded timing data of ``qpu``."""
    mocks = import_extra("dwave.cloud.testing.mocks", "dwave")
    timings = mocks.qpu_problem_timing_data(qpu)
    description = mocks.qpu_clique_solver_data(2, problem_timing_data=timings)
    return import_extra("dwave.cloud.solver", "dwave").StructuredSolver(None, description)


@cache
def _create_lattice(topology: str) -> Graph:
    graphs = import_extra("dwave.graphs", "dwave")
    return getattr(graphs, f"{topology}_graph")(_LATTICE_SIZES[topology])
