import dimod
import pytest

from qlinreg import AnnealingRegressor
from qlinreg.annealing import SimulatedChip
from tests.problems import load_workload


def test_noise_increases_mean_energy():
    def get_mean_energy(noise):
        model = AnnealingRegressor(
            sampler=SimulatedChip(noise=noise), tile_count=1, rounds=1, random_state=0
        )
        return model.fit(*load_workload("diabetes")).history_[0].outcomes.record.energy.mean()

    assert get_mean_energy(noise=3) > 1.5 * get_mean_energy(noise=0)


def test_sample_rejects_coupler_outside_topology():
    with pytest.raises(ValueError, match=r"not an edge of topology='chimera'"):
        SimulatedChip("chimera").sample(dimod.BQM({}, {(0, 1): 1.0}, 0, "SPIN"))


def test_longer_annealing_time_lowers_the_energy_and_is_charged():
    def get_cost(annealing_time):
        options = {"annealing_time": annealing_time}
        model = AnnealingRegressor(
            sampler="pegasus", tile_count=2, rounds=1, sample_kwargs=options, random_state=0
        )
        data = load_workload("diabetes")
        cost = model.fit(*data).history_[0].cost
        assert model.resources(*data).device_seconds == pytest.approx(cost["device_seconds"])
        return cost

    short, long = get_cost(0.5), get_cost(40.5)
    assert long["excess_energy"] < 0.8 * short["excess_energy"]
    extra_seconds = long["device_seconds"] - short["device_seconds"]
    assert extra_seconds == pytest.approx(long["reads"] * 40e-6)


@pytest.mark.parametrize("annealing_time", [0.1, 5000, "long"])
def test_annealing_time_out_of_range_is_rejected_by_a_dry_run(annealing_time):
    model = AnnealingRegressor(sampler="pegasus", sample_kwargs={"annealing_time": annealing_time})
    with pytest.raises(ValueError, match="annealing_time must be"):
        model.resources(*load_workload("iris-2"))
