"""Embed fully connected models in a chip's graph, with a chain of qubits for each variable."""

from collections.abc import Callable

import dimod
import numpy as np
from dwave.embedding import EmbeddedStructure, unembed_sampleset
from networkx import Graph

from qlinreg.annealing.chain_breaks import ChainBreakMethod, bind_chain_break_method
from qlinreg.annealing.qubo import get_dense_biases
from qlinreg.errors import DeviceError


class CliqueEmbedding:
    """One embedding for all models of a fit, which differ only in their biases.

    Args:
        graph: The chip's working graph.
        chains: The qubits of each variable.
        tile_count: The number of independent, equally large cliques that the variables form.
        chain_strength: Ocean's option. None selects :func:`compute_chain_strengths`.
        chain_break_method: Ocean's option. None selects a majority vote.
    """

    def __init__(
        self,
        graph: Graph,
        chains: list[list[int]],
        tile_count: int,
        *,
        chain_strength: float | Callable[..., float] | None,
        chain_break_method: ChainBreakMethod,
    ) -> None:
        subgraph = graph.subgraph(qubit for chain in chains for qubit in chain)
        self._structure = EmbeddedStructure(subgraph.edges, dict(enumerate(chains)))
        self._chain_strength = chain_strength
        self._tile_count = tile_count
        self._chain_break_method = chain_break_method

    def embed_model(self, bqm: dimod.BinaryQuadraticModel) -> dimod.BinaryQuadraticModel:
        """Return ``bqm`` as an Ising model on physical qubits."""
        ising = bqm.change_vartype(dimod.SPIN, inplace=False)
        if self._chain_strength is not None:
            return self._structure.embed_bqm(ising, chain_strength=self._chain_strength)
        scaled_ising, chain_strengths = _equalize_tiles(ising, self._tile_count)
        return self._structure.embed_bqm(scaled_ising, chain_strength=chain_strengths)

    def unembed_samples(
        self, samples: dimod.SampleSet, bqm: dimod.BinaryQuadraticModel, chains: list[list[int]]
    ) -> tuple[dimod.SampleSet, dict[str, float]]:
        """Convert reads of physical qubits to reads of logical variables.

        Args:
            samples: The chip's reads.
            bqm: The binary model that was embedded.
            chains: The qubits of each variable when the model was submitted. For a job that an
                earlier process submitted, they may differ from the current embedding.

        Returns:
            The reads of the variables of ``bqm``, and a dict of the number of physical qubits, the
            mean and maximum chain lengths, and the fraction of broken chains.

        Raises:
            DeviceError: If ``chain_break_method`` discards every read.
        """
        logical_samples = unembed_sampleset(
            samples.change_vartype(dimod.BINARY, inplace=False),
            dict(enumerate(chains)),
            bqm,
            chain_break_method=bind_chain_break_method(self._chain_break_method, bqm),
            chain_break_fraction=True,
        )
        if not len(logical_samples):
            raise DeviceError(
                f"chain_break_method discarded all {samples.record.num_occurrences.sum()} reads. "
                "Raise chain_strength, or use a method that repairs broken chains."
            )
        record = logical_samples.record
        broken_fraction = np.average(record.chain_break_fraction, weights=record.num_occurrences)
        chain_lengths = [len(chain) for chain in chains]
        return logical_samples, {
            "physical_qubits": sum(chain_lengths),
            "mean_chain": float(np.mean(chain_lengths)),
            "longest_chain": max(chain_lengths),
            "broken_chains": float(broken_fraction),
        }


def compute_chain_strengths(couplings: np.ndarray) -> np.ndarray:
    """Compute a strength for each chain, proportional to the norm of its variable's couplings.

    The strongest chain gets the coupling matrix's spectral norm divided by sqrt(2). Ocean's default
    strength is too weak for regression: the couplings of correlated features add up instead of
    cancelling, and break a third of those features' chains. The other chains get less than the
    maximum, because a chain that is too strong freezes early in the anneal.

    Args:
        couplings: The symmetric couplings of a spin model, of shape (variables, variables).

    Returns:
        The chain strength of each variable.
    """
    row_norms = np.linalg.norm(couplings, axis=1)
    if not row_norms.any():
        return np.ones(len(row_norms))
    max_strength = np.abs(np.linalg.eigvalsh(couplings)).max() / np.sqrt(2)
    return max_strength * row_norms / row_norms.max()


def _equalize_tiles(
    ising: dimod.BinaryQuadraticModel, tile_count: int
) -> tuple[dimod.BinaryQuadraticModel, dict[int, float]]:
    """Scale each independent part of a spin model until their strongest chains are equal.

    A QPU scales the whole problem by its largest bias, so a part with small biases would otherwise
    be lost in noise. ``ising`` consists of ``tile_count`` parts of consecutive variables.

    Returns:
        The scaled model, without its offset, and the chain strength of each variable.
    """
    fields, couplings = get_dense_biases(ising)
    tiles = np.arange(len(fields)).reshape(tile_count, -1)
    strengths = np.array([compute_chain_strengths(couplings[np.ix_(tile, tile)]) for tile in tiles])
    factors = np.repeat(strengths.max() / strengths.max(axis=1), tiles.shape[1])
    scaled_ising = dimod.BinaryQuadraticModel(
        fields * factors, np.triu(couplings * factors), 0.0, dimod.SPIN
    )
    return scaled_ising, dict(enumerate((strengths.ravel() * factors).tolist()))
