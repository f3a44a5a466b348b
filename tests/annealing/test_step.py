import pytest
from dwave.samplers import RandomSampler
from dwave.system.testing import MockDWaveSampler

from qlinreg import AnnealingRegressor, ConvergenceError
from tests.problems import compute_relative_error, create_regression_data, load_workload


@pytest.mark.parametrize(
    ("feature_count", "bits_per_weight", "max_calls"),
    [(10, None, 17), (100, None, 22), (10, 1, 40), (10, 8, 8), (30, 8, 9)],
)
def test_refinement_converges_within_the_expected_calls(feature_count, bits_per_weight, max_calls):
    X, y = create_regression_data(7, 300, feature_count, condition=100)
    model = AnnealingRegressor(bits_per_weight=bits_per_weight, tol=1e-10, random_state=0)
    assert compute_relative_error(model.fit(X, y), X, y) < 1e-10
    assert model.n_iter_ <= max_calls


def test_refinement_does_not_converge_on_random_reads():
    with pytest.raises(ConvergenceError) as error_info:
        AnnealingRegressor(sampler=RandomSampler(), random_state=0).fit(
            *create_regression_data(0, 200, 40)
        )
    assert len(error_info.value.history) == 100


def test_tiles_on_a_noisy_chip_halve_the_error_of_one_round():
    def get_error(tile_count):
        model = AnnealingRegressor(
            sampler="pegasus", tile_count=tile_count, num_reads=20, rounds=1, random_state=0
        )
        return model.fit(*load_workload("diabetes-4")).history_[0].searched_error

    assert get_error(None) < get_error(1) / 2


@pytest.mark.parametrize("tile_count", [None, 1])
def test_more_features_than_a_clique_holds_are_fitted_in_blocks(tile_count):
    chip = MockDWaveSampler(topology_type="zephyr", topology_shape=[2, 4])
    X, y = create_regression_data(0, 100, 30, condition=3)
    model = AnnealingRegressor(sampler=chip, tile_count=tile_count, tol=1e-8, random_state=0)
    assert compute_relative_error(model.fit(X, y), X, y) < 1e-8
    assert model.resources().variables <= 24
