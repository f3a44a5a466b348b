import dimod
import numpy as np
import pytest
from dwave.samplers import SimulatedAnnealingSampler

from qlinreg import AnnealingRegressor
from qlinreg.annealing.dense_annealing import sample_dense_model
from tests.problems import create_regression_data


@pytest.mark.parametrize("beta_range", [(0.02, 0.1), (0.1, 2.0)])
def test_reads_have_the_energy_distribution_of_oceans_sampler(beta_range):
    bqm = dimod.BQM(np.random.default_rng(0).normal(size=(80, 80)), "BINARY")
    bqm.offset = 3
    options = {"num_reads": 1000, "num_sweeps": 4, "beta_range": beta_range, "seed": 0}
    samples = sample_dense_model(bqm, **options)
    energies = samples.record.energy
    expected = SimulatedAnnealingSampler().sample(bqm, **options).record.energy
    np.testing.assert_allclose(energies, bqm.energies(samples))
    assert energies.mean() == pytest.approx(expected.mean(), abs=0.15 * expected.std())
    assert energies.std() == pytest.approx(expected.std(), rel=0.15)


def test_large_model_honours_options_beyond_the_schedule():
    options = {"initial_states": [[1] * 160], "num_sweeps": 0}
    model = AnnealingRegressor(rounds=1, num_reads=1, sample_kwargs=options)
    assert model.fit(*create_regression_data(0, 100, 80)).history_[0].outcomes.record.sample.all()
