"""Date and Potok's method as published: the best read of one QUBO on a fixed grid of weights."""

from collections.abc import Sequence
from functools import cached_property
from time import perf_counter
from typing import override

import numpy as np

from qlinreg._utils.warning import warn_user
from qlinreg.annealing.adapters import CallShape
from qlinreg.annealing.encoding import decode_bits
from qlinreg.annealing.grid import Grid, GridWarning
from qlinreg.annealing.qubo import Qubo
from qlinreg.annealing.sampler import QuboSampler
from qlinreg.annealing.tasks import FitContext, SamplingTask
from qlinreg.data.reference import solve_problems
from qlinreg.history import Round
from qlinreg.refinement import Stopping
from qlinreg.runs import Session

_DEFAULT_READS = 1000


class SingleQuboTask(SamplingTask):
    """One sampler call, whose lowest-energy read gives the weights. Tiles are copies of its QUBO.

    Args:
        grid: The regression problem, and the weights that the bits can represent.
        context: The solver and the user's sampling parameters.
        session: The target's random generator and on-disk cache of results.
    """

    def __init__(self, grid: Grid, context: FitContext, session: Session) -> None:
        self.problem = grid.problem
        self.grid = grid
        self._context = context
        self._session = session

    @cached_property
    @override
    def sampler(self) -> QuboSampler:
        request = self._context.request
        shape = CallShape(
            self.grid.variable_count, request.tile_count or 1, request.num_reads or _DEFAULT_READS
        )
        return self._context.get_sampler(shape)

    @property
    @override
    def bits_per_weight(self) -> int:
        return len(self.grid.precision)

    @override
    def build_first_qubos(self) -> Sequence[Qubo]:
        return [self.grid.build_qubo()] * self.sampler.shape.tile_count

    @override
    def count_max_rounds(self, stopping: Stopping) -> int:
        return 1

    @override
    def run(self, stopping: Stopping) -> list[Round]:
        start_time = perf_counter()
        qubos = self.build_first_qubos()
        build_seconds = perf_counter() - start_time
        if not self.sampler.has_sent(qubos, self._session):
            self.sampler.check_qubos(qubos)
        result = self.sampler.sample(qubos, self._session)
        result.cost["preprocessing_seconds"] += build_seconds
        reads = decode_bits(np.vstack(result.bits), self.grid.precision)
        energies = np.vecdot(reads, reads @ qubos[0].quadratic + qubos[0].linear)
        coef, intercept = self.grid.to_data_units(reads[energies.argmin()])
        _warn_if_clipped(self.grid, coef, intercept)
        error = self.grid.problem.distance(coef, intercept)
        cost = result.cost | {"seconds": perf_counter() - start_time}
        return [Round(coef, intercept, error, error, cost, result.samples, error, result.build_bqm)]


def _warn_if_clipped(grid: Grid, coef: np.ndarray, intercept: float) -> None:
    """Warn if a fitted weight was limited by the range that its bits can represent.

    That is so if it is at an end of the range of ``grid``, and the exact least-squares weight is
    beyond that end.
    """
    # The classical solution only decides whether to warn. It never changes the result.
    problem = grid.problem
    optimum = grid.to_grid_units(*problem.restore(solve_problems([problem])[0]))
    clipped_names = [
        "the intercept" if index == problem.features else f"weight {index}"
        for index in grid.find_clipped_weights(grid.to_grid_units(coef, intercept), optimum)
    ]
    if not clipped_names:
        return
    suggestion = "Add larger values to the precision vector"
    if not grid.standardize:
        suggestion += ", set standardize=True,"
    warn_user(
        f"The optimum is outside the range of precision={grid.precision.tolist()} for "
        f"{', '.join(clipped_names)}. {suggestion} or set precision=None to use iterative "
        "refinement.",
        GridWarning,
    )
