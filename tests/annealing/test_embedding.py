import dimod
import numpy as np
import pytest

from qlinreg import AnnealingRegressor
from qlinreg.annealing import SimulatedChip
from qlinreg.annealing.cliques import get_packer
from qlinreg.annealing.embedding import CliqueEmbedding
from tests.problems import compute_relative_error, create_regression_data, load_workload


def test_correlated_features_converge_on_pegasus_with_few_broken_chains():
    X, y = create_regression_data(0, 200, 32)
    X += X[:, :1]
    model = AnnealingRegressor(
        sampler="pegasus", tile_count=1, num_reads=32, tol=1e-8, random_state=0
    ).fit(X, y)
    assert compute_relative_error(model, X, y) < 1e-8
    assert model.n_iter_ <= 25
    cost = model.history_[0].cost
    assert cost["physical_qubits"] == model.resources().physical_qubits == 64 * cost["mean_chain"]
    assert cost["broken_chains"] < 0.05


def test_tiles_of_different_scales_are_embedded_with_equal_biases():
    packer = get_packer(SimulatedChip().to_networkx_graph(), "chip")
    first, second = packer.pack_cliques(6, 2)
    tile = np.random.default_rng(0).normal(size=(6, 6))
    bqm = dimod.BQM(np.kron(np.diag([1.0, 1e3]), tile), "BINARY")
    embedding = CliqueEmbedding(
        packer.graph, first + second, 2, chain_strength=None, chain_break_method=None
    )
    fields = embedding.embed_model(bqm).linear
    totals = [sum(fields[qubit] for qubit in chain) for chain in first + second]
    assert totals[:6] == pytest.approx(totals[6:])


def test_low_chain_strength_breaks_chains():
    model = AnnealingRegressor(
        sampler="pegasus",
        tile_count=1,
        sample_kwargs={"chain_strength": 1e-3},
        rounds=1,
        random_state=0,
    )
    assert model.fit(*load_workload("diabetes")).history_[0].cost["broken_chains"] > 0.3
