"""The sampler adapters that minor-embed a model on a chip, and the choice of an adapter."""

import copy
from collections.abc import Iterable, Mapping
from itertools import batched, combinations
from typing import Any, override

import dimod
import numpy as np

from qlinreg._utils.validation import check_count
from qlinreg.annealing.adapters import CallShape, DecodedSamples, Layout, SamplerAdapter
from qlinreg.annealing.chain_breaks import Chains, bind_chain_break_method
from qlinreg.annealing.composites import (
    TRANSFORM_COUNT_OPTION,
)
from qlinreg.annealing.solvers import SolverAdapter, is_chip
from qlinreg.errors import TooLargeError

_MAX_ENUMERATED_VARIABLES = 22
_OCEAN_EMBEDDING_MODULES = ("dwave.system.composites.embedding", "dwave.system.samplers.clique")


class ChipAdapter(SamplerAdapter):
    """Minor-embeds fully connected models in the graph of a real or simulated D-Wave QPU.

    If the QPU is wrapped in a spin-reversal composite, this class applies that composite's
    transforms itself, one per call, so that each submitted problem can be stored and fetched again.
    """

    chains: Chains

    def __init__(self, solver: SolverAdapter, shape: CallShape, options: Mapping[str, Any]) -> None:
        from qlinreg.annealing.embedding import CliqueEmbedding

        super().__init__(solver, shape, options)
        self._reversal_rng: np.random.Generator | None = None
        if not is_chip(self.sampler):
            requested_count = self.options.pop(TRANSFORM_COUNT_OPTION, None)
            transform_count = check_count(TRANSFORM_COUNT_OPTION, requested_count, 0)
            if transform_count != 0:
                self._reversal_rng = self.sampler.rng
            self.calls_per_model = transform_count or 1
            self.sampler = self.sampler.child
        packer = solver.clique_packer
        assert packer is not None
        cliques = packer.pack_cliques(shape.variable_count, shape.tile_count)
        if len(cliques) < shape.tile_count:
            raise TooLargeError(
                f"tile_count={shape.tile_count} exceeds the {len(cliques)} QUBO(s) of "
                f"{shape.variable_count} variables that fit on {solver.name}. Lower it, or set "
                "tile_count=None."
            )
        self.chains = [chain for clique in cliques for chain in clique]
        self._embedding = CliqueEmbedding(
            packer.graph,
            self.chains,
            shape.tile_count,
            chain_strength=self.options.pop("chain_strength", None),
            chain_break_method=self.options.pop("chain_break_method", None),
        )

    @override
    def create_layout(self) -> Layout:
        return self._draw_layout(self._reversal_rng)

    @override
    def encode_model(
        self, bqm: dimod.BinaryQuadraticModel, layout: Layout
    ) -> tuple[dimod.BinaryQuadraticModel, dict[str, Any]]:
        physical_bqm = self._embedding.embed_model(bqm)
        for qubit in layout["flipped"]:
            physical_bqm.flip_variable(qubit)
        options = dict(self.options)
        if "initial_state" in options:
            options["initial_state"] = {
                qubit: -spin if qubit in layout["flipped"] else spin
                for variable, spin in options["initial_state"].items()
                for qubit in layout["chains"][variable]
            }
        return physical_bqm, options

    @override
    def decode_samples(
        self, samples: dimod.SampleSet, bqm: dimod.BinaryQuadraticModel, layout: Layout
    ) -> DecodedSamples:
        spins = samples.change_vartype(dimod.SPIN, inplace=False)
        flipped_columns = [spins.variables.index(qubit) for qubit in layout.get("flipped", [])]
        spins.record.sample[:, flipped_columns] *= -1
        return self._embedding.unembed_samples(spins, bqm, layout["chains"])

    @override
    def decode_answer(
        self, answer: dimod.SampleSet, bqm: dimod.BinaryQuadraticModel, layout: Layout
    ) -> DecodedSamples:
        return self.decode_samples(answer, bqm, layout)

    @override
    def _preview_layout(self) -> Layout:
        return self._draw_layout(copy.deepcopy(self._reversal_rng))

    @override
    def _get_supported_options(self) -> set[str]:
        # Exclude srts, the option that gives explicit spin-reversal transforms to Ocean's
        # composite, because this class draws its own transforms.
        inherited = super()._get_supported_options() - {"srts"}
        return inherited | {"chain_strength", "chain_break_method"}

    def _draw_layout(self, rng: np.random.Generator | None) -> Layout:
        """Return each variable's chain of qubits, and the qubits that a spin reversal negates.

        Each qubit is negated with probability 1/2. None is negated if ``rng`` is None.
        """
        qubits = [qubit for chain in self.chains for qubit in chain]
        flipped = [] if rng is None else [qubit for qubit in qubits if rng.random() > 0.5]
        return {"chains": self.chains, "flipped": flipped}


class OceanEmbeddingAdapter(SamplerAdapter):
    """Uses one of Ocean's embedding samplers, with its embedding fixed before the first call.

    The embedding can then be stored with each job, which makes the job's answer recoverable.
    """

    chains: Chains

    def __init__(self, solver: SolverAdapter, shape: CallShape, options: Mapping[str, Any]) -> None:
        from dwave.system import DWaveCliqueSampler, FixedEmbeddingComposite

        super().__init__(solver, shape, options)
        variables = range(self._variable_count)
        if isinstance(self.sampler, DWaveCliqueSampler):
            self.chains = self._convert_embedding(self.sampler.clique(list(variables)))
            return
        composite = self.sampler
        overrides = self.options.pop("embedding_parameters", None) or {}
        tiles = batched(variables, shape.variable_count, strict=True)
        edges = [edge for tile in tiles for edge in combinations(tile, 2)]
        # The self-loops make the search embed a model of one variable too.
        edges += [(variable, variable) for variable in variables]
        embedding = composite.find_embedding(
            edges, composite.target_structure.edgelist, **composite.embedding_parameters | overrides
        )
        self.chains = self._convert_embedding(embedding)
        self.sampler = FixedEmbeddingComposite(
            composite.child, dict(enumerate(self.chains)), scale_aware=composite.scale_aware
        )

    @override
    def decode_answer(
        self, answer: dimod.SampleSet, bqm: dimod.BinaryQuadraticModel, layout: Layout
    ) -> DecodedSamples:
        from dwave.embedding import unembed_sampleset

        if "chains" not in layout:
            return super().decode_answer(answer, bqm, layout)
        logical_samples = unembed_sampleset(
            answer.change_vartype(bqm.vartype, inplace=False),
            dict(enumerate(layout["chains"])),
            bqm,
            chain_break_method=bind_chain_break_method(self.options.get("chain_break_method"), bqm),
            chain_break_fraction=self.options.get("chain_break_fraction", True),
        )
        return logical_samples, {}

    def _convert_embedding(self, embedding: Mapping[int, Iterable[int]]) -> Chains:
        """Return ``embedding`` as lists, or raise TooLargeError if a variable has no chain."""
        variables = range(self._variable_count)
        if not all(variable in embedding for variable in variables):
            raise TooLargeError(
                f"{type(self.sampler).__name__} has no embedding of {len(variables)} fully "
                f"connected variables on {self._solver.name}. Use fewer features, bits or tiles."
            )
        return [[int(qubit) for qubit in embedding[variable]] for variable in variables]


def create_adapter(
    solver: SolverAdapter, shape: CallShape, options: Mapping[str, Any]
) -> SamplerAdapter:
    """Create the object that submits models to ``solver.sampler``, and embeds them if needed.

    Every call has the size ``shape``, and the keyword arguments ``options``.

    Raises:
        ValueError: If an option is unknown or invalid.
        TooLargeError: If the sampler cannot take a model of that size.
    """
    sampler = solver.sampler
    variable_count = shape.total_variable_count
    if solver.is_exhaustive and variable_count > _MAX_ENUMERATED_VARIABLES:
        raise TooLargeError(
            f"ExactSolver would enumerate all states of {variable_count} variables, and the limit "
            f"is {_MAX_ENUMERATED_VARIABLES}. Use sampler='simulated'."
        )
    wraps_chip = is_chip(getattr(sampler, "child", None))
    # Match Ocean's own classes only: a subclass may override how they sample.
    is_ocean_embedding = type(sampler).__module__ in _OCEAN_EMBEDDING_MODULES
    adapter_class = SamplerAdapter
    if solver.needs_embedding:
        adapter_class = ChipAdapter
    elif wraps_chip and is_ocean_embedding and solver.paid:
        adapter_class = OceanEmbeddingAdapter
    return adapter_class(solver, shape, options)
