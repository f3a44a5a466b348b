"""Convert the estimator's ``sampler`` parameter to a solver adapter."""

from collections.abc import Mapping
from types import ModuleType

import dimod

from qlinreg._utils.imports import import_extra
from qlinreg._utils.validation import check_choice
from qlinreg.annealing.simulated_chip import TOPOLOGIES, SimulatedChip
from qlinreg.annealing.solvers import SimulatedAnnealingSolver, SolverAdapter, find_remote_sampler


def resolve_sampler(sampler: str | dimod.Sampler) -> SolverAdapter:
    """Wrap a dimod sampler, or the one that a string names, without connecting to a service.

    The wrapper provides the solver's name, its timing and its limits.

    Raises:
        ValueError: If ``sampler`` is neither a known name nor a dimod sampler.
        MissingExtraError: If it needs the ``dwave`` extra, which is not installed.
    """
    if isinstance(sampler, str) and sampler.startswith("dwave:"):
        return _import_leap_solvers().NamedLeapSolver(sampler.removeprefix("dwave:"))
    has_parameters = isinstance(getattr(sampler, "parameters", None), Mapping)
    if not (hasattr(sampler, "sample") and has_parameters):
        check_choice("sampler", sampler, ["simulated", *TOPOLOGIES, "dwave"], "a dimod sampler")
    if sampler == "simulated":
        return SimulatedAnnealingSolver()
    if sampler == "dwave":
        return _import_leap_solvers().NamedLeapSolver(None)
    if isinstance(sampler, str):
        import_extra("dwave.system", "dwave")
        sampler = SimulatedChip(sampler)
    if find_remote_sampler(sampler) is not None:
        return _import_leap_solvers().LeapSolver(sampler)
    return SolverAdapter(sampler, getattr(sampler, "name", type(sampler).__name__))


def get_leap_sampler_name(sampler: str | dimod.Sampler) -> str | None:
    """Return ``"dwave:<solver>"`` for a sampler object that is connected to Leap, or else None."""
    remote_sampler = None if isinstance(sampler, str) else find_remote_sampler(sampler)
    return None if remote_sampler is None else f"dwave:{remote_sampler.solver.name}"


def _import_leap_solvers() -> ModuleType:
    import_extra("dwave.system", "dwave")
    import qlinreg.annealing.leap_solvers

    return qlinreg.annealing.leap_solvers
