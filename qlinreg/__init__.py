"""Linear regression on gate-model quantum computers and quantum annealers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qlinreg.errors import (
    BudgetError,
    ConvergenceError,
    DataFileError,
    DeviceError,
    MissingExtraError,
    NoSignalWarning,
    QlinregError,
    TooLargeError,
)

if TYPE_CHECKING:
    from qlinreg import circuits
    from qlinreg.annealing import decode_weights, regression_bqm
    from qlinreg.backends.ibm.simulated_device import SimulatedDevice
    from qlinreg.backends.pennylane import to_pennylane
    from qlinreg.comparison import compare, sweep
    from qlinreg.estimators.annealing import AnnealingRegressor
    from qlinreg.estimators.best_subset import BestSubsetRegressor
    from qlinreg.estimators.classifier import SchuldClassifier
    from qlinreg.estimators.ensemble import QuantumEnsembleClassifier
    from qlinreg.estimators.forward_selection import ForwardSelectionRegressor
    from qlinreg.estimators.from_states import predict_from_block_encoding, predict_from_states
    from qlinreg.estimators.linear_system import solve_linear_system
    from qlinreg.estimators.pseudoinverse import PseudoinverseRegressor
    from qlinreg.estimators.qsvt import QSVTRegressor
    from qlinreg.estimators.schuld import SchuldRegressor
    from qlinreg.gate.logical import estimate_logical_resources
    from qlinreg.runs import ReplayWarning

__version__ = "0.3.0"

__all__ = [
    "AnnealingRegressor",
    "BestSubsetRegressor",
    "BudgetError",
    "ConvergenceError",
    "DataFileError",
    "DeviceError",
    "ForwardSelectionRegressor",
    "MissingExtraError",
    "NoSignalWarning",
    "PseudoinverseRegressor",
    "QSVTRegressor",
    "QlinregError",
    "QuantumEnsembleClassifier",
    "ReplayWarning",
    "SchuldClassifier",
    "SchuldRegressor",
    "SimulatedDevice",
    "TooLargeError",
    "circuits",
    "compare",
    "decode_weights",
    "estimate_logical_resources",
    "predict_from_block_encoding",
    "predict_from_states",
    "regression_bqm",
    "solve_linear_system",
    "sweep",
    "to_pennylane",
]

# Import these on first access, so that annealing never loads Qiskit and gate-model code never
# loads D-Wave's libraries.
_MODULE_BY_NAME = {
    "AnnealingRegressor": "estimators.annealing",
    "BestSubsetRegressor": "estimators.best_subset",
    "ForwardSelectionRegressor": "estimators.forward_selection",
    "PseudoinverseRegressor": "estimators.pseudoinverse",
    "QSVTRegressor": "estimators.qsvt",
    "QuantumEnsembleClassifier": "estimators.ensemble",
    "ReplayWarning": "runs",
    "SchuldClassifier": "estimators.classifier",
    "SchuldRegressor": "estimators.schuld",
    "SimulatedDevice": "backends.ibm.simulated_device",
    "compare": "comparison",
    "decode_weights": "annealing",
    "estimate_logical_resources": "gate.logical",
    "predict_from_block_encoding": "estimators.from_states",
    "predict_from_states": "estimators.from_states",
    "regression_bqm": "annealing",
    "solve_linear_system": "estimators.linear_system",
    "sweep": "comparison",
    "to_pennylane": "backends.pennylane",
}


def __getattr__(name: str) -> Any:
    if name in _MODULE_BY_NAME:
        return getattr(import_module(f"qlinreg.{_MODULE_BY_NAME[name]}"), name)
    if name in ("annealing", "circuits", "gate"):
        return import_module(f"qlinreg.{name}")
    raise AttributeError(f"module 'qlinreg' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
