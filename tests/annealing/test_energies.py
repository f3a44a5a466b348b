import math

import dimod
import numpy as np
import pytest

from qlinreg import AnnealingRegressor, ReplayWarning
from qlinreg.annealing.energies import compute_energy_metrics, compute_time_to_solution
from qlinreg.annealing.qubo import Qubo, build_bqm
from tests.problems import load_workload

# The optimum is [1, 0], at energy -1. The other states have the energies 0, 2 and 2.
QUBO = Qubo(np.array([[0, 0.5], [0.5, 0]]), np.array([-1.0, 2.0]), 0.0, np.ones(1))


def test_metrics_weight_reads_by_occurrences_and_average_the_tiles():
    assert dimod.ExactSolver().sample(build_bqm([QUBO])).first.energy == -1
    mixed = np.array([[1, 0], [0, 0]], dtype=bool)
    suboptimal = np.array([[0, 0], [0, 0]], dtype=bool)
    metrics = compute_energy_metrics([QUBO, QUBO], [mixed, suboptimal], np.array([3, 1]), 0.5)
    assert metrics == pytest.approx(
        {
            "excess_energy": (0.25 / 1.75 + 1 / 1.75) / 2,
            "success_probability": 0.375,
            "time_to_solution": 0.5 * math.log(0.01) / math.log(0.625),
        }
    )


@pytest.mark.parametrize(("probability", "expected"), [(0, math.inf), (0.9, 4.0), (1, 2.0)])
def test_time_to_solution_is_at_least_one_read(probability, expected):
    assert compute_time_to_solution(probability, 2.0) == pytest.approx(expected)


def test_replayed_round_has_the_original_time_to_solution():
    model = AnnealingRegressor(rounds=1, run_dir="runs", random_state=0)
    original = model.fit(*load_workload("iris-2")).history_[0].cost
    with pytest.warns(ReplayWarning):
        replayed = model.fit(*load_workload("iris-2")).history_[0].cost
    assert 0 < replayed["time_to_solution"] == original["time_to_solution"] < math.inf
