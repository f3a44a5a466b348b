"""Classical preprocessing: reduce arrays, chunks and files to a :class:`Problem`."""

from qlinreg.data.problem import Problem
from qlinreg.data.reduction import Reduction, reduce_rows
from qlinreg.data.sources import reduce_data

__all__ = ["Problem", "Reduction", "reduce_data", "reduce_rows"]
