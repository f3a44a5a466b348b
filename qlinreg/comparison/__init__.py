"""Compare regression methods: cross-validation, parameter sweeps, plots, exports and the report."""

from qlinreg.comparison.cross_validation import compare
from qlinreg.comparison.export import export_comparison, export_sweep
from qlinreg.comparison.methods import METHOD_NAMES, named_methods
from qlinreg.comparison.result import Comparison
from qlinreg.comparison.sweeps import sweep

__all__ = [
    "METHOD_NAMES",
    "Comparison",
    "compare",
    "export_comparison",
    "export_sweep",
    "named_methods",
    "sweep",
]
