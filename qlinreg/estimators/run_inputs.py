"""The seed and the data that identify each target's run in a run directory."""

from numbers import Integral

import numpy as np

from qlinreg.data import Problem
from qlinreg.runs import Seed, create_generator


def derive_target_seeds(random_state: Seed, target_count: int) -> list[Seed]:
    """Validate ``random_state``, and return a seed for each target.

    An integer gives distinct seeds, because targets with equal seeds would have correlated
    sampling noise. None or a generator is shared by all targets.
    """
    create_generator(random_state)  # Raises ValueError if it is invalid.
    if not isinstance(random_state, Integral):
        return [random_state] * target_count
    return [int(random_state) * target_count + index for index in range(target_count)]


def list_run_data(problem: Problem) -> list[object]:
    """List the values that identify the training data of ``problem`` in the cache of device jobs.

    They are hashed into the cache directory's name. The hash rounds arrays to fixed decimals, so
    the column norms, ``problem.scale``, enter as logarithms: their relative precision is then the
    same in any units.
    """
    return [problem.matrix, problem.target, np.log(problem.scale), problem.data.rows]
