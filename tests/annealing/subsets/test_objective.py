from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from qlinreg.annealing.qubo import build_bqm
from qlinreg.annealing.subsets.objective import SubsetObjective
from qlinreg.annealing.subsets.swap_qubo import SwapQubo
from qlinreg.data import Problem
from tests.problems import create_regression_data, seeds


def create_objective(seed, size, penalty):
    problem = Problem.from_data(*create_regression_data(seed, 20, 6, condition=30))
    return SubsetObjective(problem, size, penalty)


@given(seed=seeds, support=st.sets(st.integers(0, 5)))
def test_swap_table_has_the_exact_change_of_every_swap_addition_and_removal(seed, support):
    objective = create_objective(seed, None, 0.01)
    support = tuple(sorted(support))
    table = objective.build_swap_table(support)
    for row, column in np.argwhere(np.isfinite(table.loss_changes))[:, :, None]:
        change = objective.compute_loss(table.apply_swaps(row, column))
        change -= objective.compute_loss(support)
        assert table.loss_changes[row, column] == pytest.approx(change, abs=1e-10)
    assert np.isinf(table.loss_changes).sum() == 1


@given(seed=seeds)
def test_every_read_decodes_to_the_fixed_size_and_a_conflict_never_lowers_the_energy(seed):
    table = create_objective(seed, 2, 0.0).build_swap_table((1, 4))
    model = SwapQubo.from_table(table, 8, np.random.RandomState(0))
    states = np.array(list(product([False, True], repeat=8)))
    assert {len(support) for support in model.decode_reads(states)} == {2}
    best = states[build_bqm([model.build_qubo()]).energies((states.astype(int), range(8))).argmin()]
    assert len(set(model.rows[best])) == len(set(model.columns[best])) == best.sum()
