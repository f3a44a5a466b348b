"""Gate-model regression: encodings, evolutions and inversions, with planning and execution."""

from qlinreg.circuits.polynomials import Polynomial, inverse_polynomial
from qlinreg.gate.clock import Clock
from qlinreg.gate.encodings import Encoding, Query
from qlinreg.gate.estimates import Estimate
from qlinreg.gate.evolutions import Evolution, ExactEvolution, LMREvolution, WalkEvolution
from qlinreg.gate.inversions import Inversion
from qlinreg.gate.inversions.base import MeasuredSpectrum
from qlinreg.gate.planning.forecast import ErrorBudget
from qlinreg.gate.resources import Resources
from qlinreg.gate.tables import calibrated_table, textbook_table
from qlinreg.gate.terms import SparseScores, Term

__all__ = [
    "Clock",
    "Encoding",
    "ErrorBudget",
    "Estimate",
    "Evolution",
    "ExactEvolution",
    "Inversion",
    "LMREvolution",
    "MeasuredSpectrum",
    "Polynomial",
    "Query",
    "Resources",
    "SparseScores",
    "Term",
    "WalkEvolution",
    "calibrated_table",
    "inverse_polynomial",
    "textbook_table",
]
