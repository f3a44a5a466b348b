"""Check a problem against the limits that a D-Wave QPU publishes, without submitting it."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import dimod
import numpy as np
from dimod.exceptions import BinaryQuadraticModelStructureError
from dwave.system import DWaveSampler
from dwave.system.coupling_groups import coupling_groups

from qlinreg.annealing.composites import copy_composites, iter_layers


class _SubmissionIntercepted(Exception):
    """Carries the physical model out of a stack of composites, in place of its submission."""


def check_time_options(qpu: DWaveSampler, options: Mapping[str, Any]) -> None:
    """Raise ValueError if a duration or the anneal schedule in ``options`` is out of range."""
    is_fast_anneal = options.get("fast_anneal")
    range_names = {
        "annealing_time": "fast_anneal_time_range" if is_fast_anneal else "annealing_time_range",
        "programming_thermalization": "programming_thermalization_range",
        "readout_thermalization": "readout_thermalization_range",
    }
    for name, range_name in range_names.items():
        lower, upper = qpu.properties.get(range_name, (0, np.inf))
        if options.get(name) is not None and not lower <= options[name] <= upper:
            raise ValueError(
                f"{name} must be from {lower:g} to {upper:g} microseconds on "
                f"dwave:{qpu.solver.name}, not {options[name]!r}."
            )
    if options.get("anneal_schedule") and not is_fast_anneal:
        qpu.validate_anneal_schedule(list(options["anneal_schedule"]))


def check_biases(
    qpu: DWaveSampler,
    sampler: dimod.Sampler,
    bqm: dimod.BinaryQuadraticModel,
    options: Mapping[str, Any],
) -> None:
    """Raise ValueError if ``qpu`` would reject the biases of ``sampler.sample(bqm, **options)``.

    Args:
        qpu: The sampler that holds the connection to Leap.
        sampler: ``qpu`` itself, or a stack of composites over it.
        bqm: The model as ``sampler`` takes it.
        options: The keyword arguments of ``sampler.sample``.
    """
    physical_bqm = _intercept_submission(qpu, sampler, bqm, options)
    if physical_bqm is None:
        return
    ising = physical_bqm.change_vartype(dimod.SPIN, inplace=False)
    if options.get("fast_anneal") and any(ising.linear.values()):
        raise ValueError(
            f"fast_anneal=True requires h = 0 on every qubit of dwave:{qpu.solver.name}, but the "
            f"embedded model has fields up to |h| = {max(map(abs, ising.linear.values())):.3g}. "
            "Remove fast_anneal from sample_kwargs."
        )
    if options.get("auto_scale", True):
        return
    coupler_range = "extended_j_range" if "extended_j_range" in qpu.properties else "j_range"
    _check_range(qpu, "h_range", "a field", ising.linear.values())
    _check_range(qpu, coupler_range, "a coupling", ising.quadratic.values())
    qubit_totals = (sum(ising.adj[qubit].values()) for qubit in ising.variables)
    _check_range(qpu, "per_qubit_coupling_range", "a total coupling", qubit_totals)
    if "per_group_coupling_range" in qpu.properties:
        group_totals = (
            sum(ising.quadratic.get(coupler, 0) for coupler in group)
            for group in coupling_groups(qpu.to_networkx_graph())
        )
        _check_range(qpu, "per_group_coupling_range", "a total coupling", group_totals)


def _check_range(
    qpu: DWaveSampler, range_name: str, description: str, values: Iterable[float]
) -> None:
    lower, upper = qpu.properties.get(range_name, (-np.inf, np.inf))
    if outliers := [value for value in values if not lower <= value <= upper]:
        raise ValueError(
            f"With auto_scale=False the embedded model has {description} of "
            f"{max(outliers, key=abs):.3g}, outside {range_name}=[{lower:g}, {upper:g}] of "
            f"dwave:{qpu.solver.name}. Remove auto_scale from sample_kwargs, or reduce "
            "chain_strength or the scale of the model."
        )


def _intercept_submission(
    qpu: DWaveSampler,
    sampler: dimod.Sampler,
    bqm: dimod.BinaryQuadraticModel,
    options: Mapping[str, Any],
) -> dimod.BinaryQuadraticModel | None:
    """Return the first model that ``sampler`` would submit to ``qpu``, or None if unknown.

    In D-Wave's Ocean SDK, ``sampler`` can be a chain of composites: wrappers that each transform
    ``bqm``, for example by embedding it on physical qubits, and pass it on towards the annealer
    ``qpu``. This runs a copy of the chain with a stub in place of ``qpu``, so nothing is submitted.
    A chain with a composite from outside Ocean is not run and gives None, because that composite
    could hold a reference to the real QPU that the copy does not replace.
    """
    if sampler is qpu:
        return bqm
    modules = {type(layer).__module__ for layer in iter_layers(sampler) if layer is not qpu}
    if not all(module.startswith(("dimod.", "dwave.")) for module in modules):
        return None

    def intercept_sample(physical_bqm: dimod.BinaryQuadraticModel, **_: object) -> NoReturn:
        # Ocean's AutoEmbeddingComposite first submits the model unchanged, and maps it to physical
        # qubits only if the sampler that it wraps raises this error. So raise it as a QPU would.
        if not qpu.solver.check_problem(physical_bqm.linear, physical_bqm.quadratic):
            raise BinaryQuadraticModelStructureError("The model does not fit the working graph.")
        raise _SubmissionIntercepted(physical_bqm)

    stub = copy.copy(qpu)
    stub.sample = intercept_sample
    probe = copy_composites(sampler, lambda _: stub)
    for layer in iter_layers(probe):
        _unshare_state(layer)
    try:
        probe.sample(bqm, **options)
    except _SubmissionIntercepted as intercepted:
        return intercepted.args[0]
    return None


def _unshare_state(layer: dimod.Sampler) -> None:
    """Replace the RNGs, lists and dicts of the shallow copy ``layer`` with copies.

    Sampling with ``layer`` then does not modify the sampler from which it was copied.
    """
    for name, value in vars(layer).items():
        if isinstance(value, np.random.Generator):
            vars(layer)[name] = copy.deepcopy(value)
        elif type(value) in (list, dict):
            vars(layer)[name] = value.copy()
