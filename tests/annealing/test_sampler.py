import dimod
import pytest
from dwave.samplers import SteepestDescentSolver
from dwave.system import EmbeddingComposite
from dwave.system.testing import MockDWaveSampler
from sklearn.model_selection import cross_val_score

from qlinreg import AnnealingRegressor
from tests.problems import compute_relative_error, load_workload


class ReversedColumnSampler(SteepestDescentSolver):
    """Returns aggregated reads, as spins, with the columns in reverse order."""

    def sample(self, bqm, **options):
        samples = super().sample(bqm, **options).aggregate().change_vartype("SPIN")
        record = samples.record.copy()
        record.sample = record.sample[:, ::-1]
        return dimod.SampleSet(record, list(samples.variables)[::-1], {}, "SPIN")


@pytest.mark.parametrize(
    "sampler",
    [
        "simulated",
        "pegasus",
        "zephyr",
        "chimera",
        dimod.ExactSolver(),
        ReversedColumnSampler(),
        MockDWaveSampler(topology_type="pegasus"),
        EmbeddingComposite(MockDWaveSampler()),
    ],
)
def test_fit_converges_and_reports_cost_on_every_sampler(sampler):
    X, y = load_workload("diabetes-4")
    model = AnnealingRegressor(
        sampler=sampler, tile_count=1, num_reads=16, tol=1e-9, random_state=0
    )
    model.fit(X, y)
    assert compute_relative_error(model, X, y) < 1e-8
    first_round = model.history_[0]
    assert first_round.error < 0.8
    assert set(first_round.outcomes.variables) == set(range(4 * model.bits_per_weight_))
    assert {"preprocessing_seconds", "annealing_seconds", "network_seconds"} < set(first_round.cost)
    assert cross_val_score(model.set_params(tol=1e-3), X, y, cv=2).min() > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [({"num_reads": 0}, "num_reads"), ({"precision": [1], "rounds": 3}, "single QUBO")],
)
def test_fit_names_invalid_sampling_option(options, message):
    with pytest.raises(ValueError, match=message):
        AnnealingRegressor(**options).fit([[1, 0], [0, 1]], [1, 2])
