"""Date and Potok's QUBO, and its refinement on any dimod sampler. Nothing here imports Qiskit."""

from qlinreg.annealing.encoding import decode_weights
from qlinreg.annealing.grid import GridWarning
from qlinreg.annealing.qubo import regression_bqm
from qlinreg.annealing.resources import AnnealingResources
from qlinreg.annealing.simulated_chip import SimulatedChip

__all__ = ["AnnealingResources", "GridWarning", "SimulatedChip", "decode_weights", "regression_bqm"]
