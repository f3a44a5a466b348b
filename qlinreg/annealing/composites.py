"""Inspect and copy a stack of dimod composites, and correct the options that they mishandle."""

import copy
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import dimod
import numpy as np

from qlinreg._utils.imports import is_from_module
from qlinreg.annealing.chain_breaks import bind_chain_break_method

TRANSFORM_COUNT_OPTION = "num_spin_reversal_transforms"
STATE_OPTIONS = frozenset({"initial_state", "initial_states"})
# ReverseAdvanceComposite takes anneal_schedules, and passes an initial_state to its child.
_MISHANDLED_OPTIONS = STATE_OPTIONS | {"anneal_schedules", "chain_break_method"}


def iter_layers(sampler: dimod.Sampler) -> Iterator[dimod.Sampler]:
    """Yield ``sampler`` and, if it is a composite, every sampler below it, depth first."""
    yield sampler
    for child in _get_children(sampler):
        yield from iter_layers(child)


def is_spin_reversal_composite(sampler: dimod.Sampler) -> bool:
    return is_from_module(sampler, "dwave.preprocessing.composites.spin_reversal_transform")


def patch_composites(sampler: dimod.Sampler, options: Mapping[str, Any]) -> dimod.Sampler:
    """Return ``sampler``, or a corrected copy if its composites would mishandle ``options``."""
    return copy_composites(sampler) if _MISHANDLED_OPTIONS & options.keys() else sampler


def copy_composites(
    sampler: dimod.Sampler,
    replace_leaf: Callable[[dimod.Sampler], dimod.Sampler] = lambda leaf: leaf,
) -> dimod.Sampler:
    """Copy a dimod sampler's nested composites shallowly, and patch the copies' ``sample``.

    A copied spin-reversal composite flips ``initial_state`` together with the model. A copied
    embedding composite constructs a ``MinimizeEnergy`` chain-break method for each model that it
    receives.

    Args:
        sampler: The outermost sampler, which is not modified.
        replace_leaf: Maps each sampler with no children to the one that the copy uses.

    Returns:
        The copy of the outermost sampler.
    """
    children = {id(child): copy_composites(child, replace_leaf) for child in _get_children(sampler)}
    if not children:
        return replace_leaf(sampler)
    composite = copy.copy(sampler)
    # dimod has no setter for children, and composites store them under various attribute names.
    for name, value in vars(sampler).items():
        if id(value) in children:
            vars(composite)[name] = children[id(value)]
        elif isinstance(value, list | tuple) and children.keys() & map(id, value):
            vars(composite)[name] = [children.get(id(element), element) for element in value]
    if is_spin_reversal_composite(composite):
        composite.sample = partial(_sample_with_flipped_state, composite, composite.sample)
    elif is_from_module(composite, "dwave.system.composites.embedding"):
        composite.sample = partial(_sample_with_bound_method, composite.sample)
    return composite


def _get_children(sampler: dimod.Sampler) -> list[dimod.Sampler]:
    # DWaveCliqueSampler has a child but no children attribute.
    children = getattr(sampler, "children", None) or [getattr(sampler, "child", None)]
    return [child for child in children if child is not None]


def _sample_with_flipped_state(
    composite: Any,
    sample: Callable[..., dimod.SampleSet],
    bqm: dimod.BinaryQuadraticModel,
    **options: Any,
) -> dimod.SampleSet:
    """Call a spin-reversal composite's ``sample`` once per transform, flipping initial states.

    Ocean's composite flips variables of the model, but passes ``initial_state`` to its child
    unchanged. This flips the same variables in ``initial_state`` and ``initial_states``.
    """
    if STATE_OPTIONS.isdisjoint(options) or options.get(TRANSFORM_COUNT_OPTION) == 0:
        return sample(bqm, **options)
    transform_count = options.pop(TRANSFORM_COUNT_OPTION, None) or 1
    flip_masks = options.pop("srts", None)
    if flip_masks is None:
        flip_masks = composite.rng.random((transform_count, bqm.num_variables)) > 0.5
    sample_sets = []
    for flip_mask in flip_masks:
        flipped_options = dict(options)
        if options.get("initial_state") is not None:
            values, labels = _flip_states(options["initial_state"], bqm, flip_mask)
            flipped_options["initial_state"] = dict(zip(labels, values[0].tolist(), strict=True))
        if options.get("initial_states") is not None:
            flipped_options["initial_states"] = _flip_states(
                options["initial_states"], bqm, flip_mask
            )
        sample_sets.append(sample(bqm, srts=flip_mask[None], **flipped_options))
    return _concatenate_lazily(sample_sets)


def _flip_states(
    states: dimod.typing.SamplesLike, bqm: dimod.BinaryQuadraticModel, flip_mask: np.ndarray
) -> tuple[np.ndarray, list[Any]]:
    """Return ``states`` in ``bqm.vartype`` with the masked variables flipped, and their labels."""
    values, labels = dimod.as_samples(states)
    is_flipped = flip_mask[[bqm.variables.index(label) for label in labels]]
    flipped_values = np.where((values > 0) != is_flipped, 1, min(bqm.vartype.value))
    return flipped_values.astype(np.int8), list(labels)


def _concatenate_lazily(sample_sets: Sequence[dimod.SampleSet]) -> dimod.SampleSet:
    """Concatenate pending sample sets without waiting for them."""
    if len(sample_sets) == 1:
        return sample_sets[0]
    return dimod.SampleSet.from_future(sample_sets[-1], lambda _: dimod.concatenate(sample_sets))


def _sample_with_bound_method(
    sample: Callable[..., dimod.SampleSet], bqm: dimod.BinaryQuadraticModel, **options: Any
) -> dimod.SampleSet:
    """Call an embedding composite's ``sample``, with ``chain_break_method`` set up for ``bqm``.

    Ocean's ``MinimizeEnergy`` method must be constructed from the model that is being sampled.
    """
    if "chain_break_method" in options:
        # An enclosing spin-reversal composite modifies bqm in place before the reads are
        # unembedded.
        bqm = bqm.copy()
        options["chain_break_method"] = bind_chain_break_method(options["chain_break_method"], bqm)
    return sample(bqm, **options)
