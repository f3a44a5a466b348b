from itertools import combinations

import numpy as np
import pytest
from dwave.embedding import is_valid_embedding
from dwave.graphs import pegasus_graph
from networkx import Graph

from qlinreg import AnnealingRegressor, TooLargeError
from qlinreg.annealing.cliques import CliquePacker
from tests.problems import create_regression_data


def test_pack_cliques_returns_disjoint_valid_embeddings_that_avoid_dead_qubits():
    graph = pegasus_graph(6)
    graph.remove_nodes_from(list(graph)[::29])
    cliques = CliquePacker(graph, "chip").pack_cliques(12, 100)
    assert 4 <= len(cliques) < 100
    chains = [chain for clique in cliques for chain in clique]
    source = Graph(
        (12 * tile + first, 12 * tile + second)
        for tile in range(len(cliques))
        for first, second in combinations(range(12), 2)
    )
    assert is_valid_embedding(dict(enumerate(chains)), source, graph)


@pytest.mark.parametrize("topology", ["chimera", "pegasus", "zephyr"])
def test_clique_search_embeds_every_small_model(topology):
    for variable_count in range(1, 11):
        precision = np.ones(variable_count)
        model = AnnealingRegressor(sampler=topology, precision=precision, fit_intercept=False)
        assert variable_count <= model.resources([[1]], [1]).physical_qubits <= 4 * variable_count


def test_single_qubo_that_does_not_fit_is_rejected_with_the_max_size():
    with pytest.raises(TooLargeError, match=r"66 fully connected.*at most 64"):
        AnnealingRegressor(sampler="chimera", precision=[-1, 1]).fit(
            *create_regression_data(0, 50, 32)
        )


@pytest.mark.parametrize("options", [{"bits_per_weight": 4}, {"precision": [-2, -1, 1, 2]}])
def test_too_many_tiles_are_rejected_with_the_number_that_fits(options):
    model = AnnealingRegressor(sampler="chimera", tile_count=2, fit_intercept=False, **options)
    for run in (model.resources, model.fit):
        with pytest.raises(TooLargeError, match="tile_count=2 exceeds the 1 QUBO"):
            run(*create_regression_data(0, 50, 16))
