"""Eigenvalue inversion: by phase estimation, by moments, by QSVT, or by a user's own class."""

from qlinreg.gate.inversions.base import Inversion

__all__ = ["Inversion"]
