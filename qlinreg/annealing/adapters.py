"""Pass a model to a dimod sampler with validated options, and return its reads."""

import inspect
from annotationlib import Format
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, TypedDict

import dimod

from qlinreg.annealing.chain_breaks import Chains, check_chain_break_method
from qlinreg.annealing.composites import (
    TRANSFORM_COUNT_OPTION,
    iter_layers,
    patch_composites,
)
from qlinreg.annealing.solvers import SolverAdapter, is_chip
from qlinreg.errors import DeviceError

type DecodedSamples = tuple[dimod.SampleSet, dict[str, float]]
"""Reads of the logical variables, and metrics of their chains."""


class CallShape(NamedTuple):
    """The size of one sampler call, whose model consists of independent, fully connected tiles.

    Attributes:
        variable_count: The number of binary variables in each tile.
        tile_count: The number of tiles. Their variables are numbered consecutively.
        num_reads: The number of reads, each of which samples every tile.
    """

    variable_count: int
    tile_count: int
    num_reads: int

    @property
    def total_variable_count(self) -> int:
        return self.variable_count * self.tile_count


class Layout(TypedDict, total=False):
    """One call's mapping to physical qubits. It is stored as JSON with the job.

    Attributes:
        chains: The qubits of each variable.
        flipped: The qubits that a spin-reversal transform negates.
    """

    chains: Chains
    flipped: list[int]


class SamplerAdapter:
    """Passes binary quadratic models unchanged to a dimod sampler.

    Subclasses first minor-embed them, mapping each variable to a chain of physical qubits.

    Args:
        solver: Holds the user's dimod sampler, and knows its timing and its limits.
        shape: The size of every call.
        options: The user's ``sample_kwargs``.

    Attributes:
        sampler: The dimod sampler that receives the encoded models.
        options: The options that are passed on to ``sampler``.
        chains: The embedding, if it is known before a call.
        calls_per_model: The number of calls that sample one model.

    Raises:
        ValueError: If an option is unknown or invalid.
    """

    chains: Chains | None = None
    calls_per_model = 1

    def __init__(self, solver: SolverAdapter, shape: CallShape, options: Mapping[str, Any]) -> None:
        self._solver = solver
        self._variable_count = shape.total_variable_count
        self._num_reads = shape.num_reads
        self.sampler = solver.sampler
        self.options = dict(options)
        # Local samplers silently ignore a misspelt option.
        supported = self._get_supported_options() - {"num_reads"}
        if unknown := sorted(options.keys() - supported):
            raise ValueError(
                f"Unknown sample_kwargs {unknown}: {solver.name} takes {sorted(supported)}. "
                "Pass num_reads as a parameter of the estimator."
            )
        check_chain_break_method(options.get("chain_break_method"))
        if "initial_state" in options and any(map(is_chip, iter_layers(self.sampler))):
            self.options["initial_state"] = _parse_state(
                options["initial_state"], self._variable_count
            )

    @cached_property
    def call_seconds(self) -> float | None:
        """The estimated device time of one sampler call, or None if there is no timing model.

        Computing it raises an error if the solver would reject ``num_reads`` or an option.
        """
        qubit_count = sum(map(len, self.chains)) if self.chains else self._variable_count
        seconds = self._solver.estimate_seconds(qubit_count, self._num_reads, self.options)
        # A spin-reversal composite submits one problem per transform.
        problem_count = self.options.get(TRANSFORM_COUNT_OPTION) or 1
        return None if seconds is None else seconds * problem_count

    @cached_property
    def _patched_sampler(self) -> dimod.Sampler:
        return patch_composites(self.sampler, self.options)

    def check_models(self, bqms: Iterable[dimod.BinaryQuadraticModel]) -> None:
        """Raise if the solver would reject the options, or the biases of one of ``bqms``.

        ``bqms`` is consumed only if the options restrict the biases.
        """
        _ = self.call_seconds  # Estimating the time also validates num_reads and the options.
        if self._solver.restricts_biases(self.options):
            for bqm in bqms:
                encoded_bqm, options = self.encode_model(bqm, self._preview_layout())
                self._solver.check_biases(self.sampler, encoded_bqm, options)

    def create_layout(self) -> Layout:
        """Return how the next sampler call maps variables to physical qubits.

        ``"chains"`` lists the qubits of each variable. The result is empty without an embedding.
        """
        return {} if self.chains is None else {"chains": self.chains}

    def encode_model(
        self, bqm: dimod.BinaryQuadraticModel, layout: Layout
    ) -> tuple[dimod.BinaryQuadraticModel, dict[str, Any]]:
        """Return the model and a copy of the keyword arguments to pass to the sampler.

        ``layout`` maps variables to physical qubits. Only subclasses that embed ``bqm`` use it.
        """
        return bqm, dict(self.options)

    def submit_model(
        self, encoded_bqm: dimod.BinaryQuadraticModel, options: Mapping[str, Any], seed: int
    ) -> dimod.SampleSet:
        """Pass ``encoded_bqm`` to the dimod sampler, and return the possibly pending sample set.

        The read count and ``seed`` are added to ``options`` if the sampler accepts them.
        """
        # A QPU rejects parameters that it does not list, such as seed.
        defaults = {
            name: value
            for name, value in [("num_reads", self._num_reads), ("seed", seed)]
            if name in self.sampler.parameters
        }
        return self._patched_sampler.sample(encoded_bqm, **{**defaults, **options})

    def decode_samples(
        self, samples: dimod.SampleSet, bqm: dimod.BinaryQuadraticModel, layout: Layout
    ) -> DecodedSamples:
        """Return ``samples`` in terms of the variables of ``bqm``, and statistics of the embedding.

        This class embeds nothing, so it returns ``samples`` unchanged and no statistics.
        """
        return samples, {}

    def decode_answer(
        self, answer: dimod.SampleSet, bqm: dimod.BinaryQuadraticModel, layout: Layout
    ) -> DecodedSamples:
        """Convert a raw sample set, fetched from D-Wave's service, to samples of ``bqm``.

        Also return statistics of the embedding, which are empty here. ``answer`` has bypassed any
        dimod composites around the sampler, so raise ``DeviceError`` if there are some.
        """
        if len(list(iter_layers(self.sampler))) > 1:
            raise DeviceError(
                f"the problem ran, but only the {type(self.sampler).__name__} call that "
                "submitted it could decode its answer"
            )
        return answer, {}

    def _preview_layout(self) -> Layout:
        """Return the mapping of variables to qubits that ``create_layout`` would return next.

        Unlike that method, it must not advance any random number generator.
        """
        return self.create_layout()

    def _get_supported_options(self) -> set[str]:
        """Return the names of the keyword arguments that the sampler accepts.

        These are ``sampler.parameters`` and the optional arguments of each nested ``sample``
        method, since dimod composites omit some of theirs from ``parameters``.
        """
        supported = set(self.sampler.parameters)
        for layer in iter_layers(self.sampler):
            # Evaluating the annotations would fail on names imported only for type checking.
            signature = inspect.signature(layer.sample, annotation_format=Format.STRING)
            parameters = list(signature.parameters.values())[1:]
            supported |= {
                parameter.name
                for parameter in parameters
                if parameter.default is not parameter.empty
            }
        return supported


def _parse_state(state: Mapping[int, int] | Iterable[int], variable_count: int) -> dict[int, int]:
    """Convert a mapping or a sequence of bits or spins to a spin for each variable."""
    values = dict(state) if isinstance(state, Mapping) else dict(enumerate(state))
    if set(values) != set(range(variable_count)) or not set(values.values()) <= {-1, 0, 1}:
        raise ValueError(
            f"initial_state must have a bit or a spin for each of the model's {variable_count} "
            f"variables, which are numbered from 0, not {state!r}."
        )
    return {variable: 1 if values[variable] > 0 else -1 for variable in range(variable_count)}
