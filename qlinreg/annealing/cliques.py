"""Find minor embeddings of complete graphs on disjoint qubits of an annealer's working graph."""

from bisect import bisect_left
from functools import cached_property, lru_cache

from minorminer.busclique import find_clique_embedding
from networkx import Graph

from qlinreg.annealing.chain_breaks import Chains
from qlinreg.errors import TooLargeError

# No D-Wave lattice holds a clique of this size.
_CLIQUE_SIZE_BOUND = 512
# All tiles share the QPU's bias range and noise, so one with much longer chains gives poor reads.
_MAX_CHAIN_LENGTH_RATIO = 1.5


class CliquePacker:
    """Packs cliques into one working graph, and caches the results.

    Args:
        graph: The chip's working graph.
        solver_name: The chip's name, for error messages.
    """

    def __init__(self, graph: Graph, solver_name: str) -> None:
        self.graph = graph
        self._solver_name = solver_name
        self._packings: dict[tuple[int, int], list[Chains]] = {}

    @cached_property
    def max_clique_size(self) -> int:
        """The number of variables in the largest fully connected model that the graph holds."""
        sizes = range(1, min(len(self.graph), _CLIQUE_SIZE_BOUND) + 1)
        return bisect_left(sizes, True, key=lambda size: not _search_clique(self.graph, size))

    def pack_cliques(self, variable_count: int, max_count: int) -> list[Chains]:
        """Embed up to ``max_count`` cliques of ``variable_count`` variables on disjoint qubits.

        Returns:
            For each clique, the chain of qubits of each variable.

        Raises:
            TooLargeError: If the graph holds no clique of that size.
        """
        for (size, count), cliques in list(self._packings.items()):
            if size == variable_count and count >= max_count:
                return cliques[:max_count]
        cliques = self._search_cliques(variable_count, max_count)
        if not cliques:
            raise TooLargeError(
                f"The model has {variable_count} fully connected variables, and "
                f"{self._solver_name} fits at most {self.max_clique_size}. Use fewer features or "
                "bits, or set precision=None, which divides the features into blocks."
            )
        self._packings[variable_count, max_count] = cliques
        return cliques

    def _search_cliques(self, variable_count: int, max_count: int) -> list[Chains]:
        free_graph = self.graph.copy() if max_count > 1 else self.graph
        cliques: list[Chains] = []
        while chains := _search_clique(free_graph, variable_count):
            chain_length = max(map(len, chains))
            if cliques and chain_length > _MAX_CHAIN_LENGTH_RATIO * max(map(len, cliques[0])) + 1:
                break
            cliques.append(chains)
            if len(cliques) == max_count:
                break
            free_graph.remove_nodes_from(qubit for chain in chains for qubit in chain)
        return cliques


@lru_cache(maxsize=4)
def get_packer(graph: Graph, solver_name: str) -> CliquePacker:
    """Return the packer of ``graph``. Fits on the same graph object share it, and its results."""
    return CliquePacker(graph, solver_name)


def _search_clique(graph: Graph, variable_count: int) -> Chains:
    """Return the chains of a clique of ``variable_count`` variables, or [] if none fits."""
    if len(graph) < variable_count:
        return []
    # minorminer 0.2.22 exhausts memory on a clique that fits one unit cell: request a larger one.
    cell_size = {"chimera": 1, "zephyr": 2}.get(graph.graph["family"], 0) * graph.graph["tile"]
    clique_size = cell_size + 1 if 2 < variable_count <= cell_size else variable_count
    # minorminer's cache would write inside the user's Python environment.
    embedding = find_clique_embedding(clique_size, graph, use_cache=False, seed=0)
    if len(embedding) < variable_count:
        return []
    return [[int(qubit) for qubit in embedding[variable]] for variable in range(variable_count)]
