"""Qiskit circuit builders for the algorithm of Schuld et al., QSVT and quantum ensembles."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from qlinreg.circuits.block_encoding import block_encoding
from qlinreg.circuits.circuit_encoding import BlockEncoding
from qlinreg.circuits.counting import count_gates
from qlinreg.circuits.ensemble import (
    accuracy_rotation,
    ensemble_circuit,
    ensemble_vote,
    linear_classifier,
    model_superposition,
)
from qlinreg.circuits.evolution import controlled_powers
from qlinreg.circuits.exact import exact_evolution
from qlinreg.circuits.inversion import eigenvalue_inversion
from qlinreg.circuits.lmr import lmr_evolution, partial_swap
from qlinreg.circuits.lowering import lower
from qlinreg.circuits.phase_estimation import phase_estimation
from qlinreg.circuits.prediction import inverted_state, prediction_circuit
from qlinreg.circuits.qsvt import qsvt
from qlinreg.circuits.readout import interference_readout, readout_scores
from qlinreg.circuits.schmidt import prepare_schmidt_state
from qlinreg.circuits.state_preparation import (
    data_state,
    density_matrix,
    prediction_state,
    prepare_state,
)
from qlinreg.circuits.states import DataState
from qlinreg.circuits.t_count import count_t_gates
from qlinreg.circuits.unary_encoding import build_unary_encoding
from qlinreg.circuits.walk import walk_evolution

if TYPE_CHECKING:
    from qlinreg.circuits.solution.builder import build_solution_circuit

__all__ = [
    "BlockEncoding",
    "DataState",
    "accuracy_rotation",
    "block_encoding",
    "build_solution_circuit",
    "build_unary_encoding",
    "controlled_powers",
    "count_gates",
    "count_t_gates",
    "data_state",
    "density_matrix",
    "eigenvalue_inversion",
    "ensemble_circuit",
    "ensemble_vote",
    "exact_evolution",
    "interference_readout",
    "inverted_state",
    "linear_classifier",
    "lmr_evolution",
    "lower",
    "model_superposition",
    "partial_swap",
    "phase_estimation",
    "prediction_circuit",
    "prediction_state",
    "prepare_schmidt_state",
    "prepare_state",
    "qsvt",
    "readout_scores",
    "walk_evolution",
]


def __getattr__(name: str) -> Any:
    # This builder validates arrays with the data layer, which is slow to import.
    if name == "build_solution_circuit":
        return import_module("qlinreg.circuits.solution.builder").build_solution_circuit
    raise AttributeError(f"module 'qlinreg.circuits' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
