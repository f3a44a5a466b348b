"""The parameters that the gate-model estimators share, with their defaults.

:class:`~qlinreg.SchuldRegressor` documents each one.
"""

from dataclasses import dataclass

from numpy.typing import ArrayLike
from qiskit.transpiler import PassManager

from qlinreg.backends import BackendLike
from qlinreg.backends.resolve import get_account_backend_name
from qlinreg.circuits.state_preparation import StatePreparation
from qlinreg.estimators import serialization
from qlinreg.gate import Evolution, Inversion
from qlinreg.gate.evolutions import EvolutionBuilder
from qlinreg.gate.inversions.error_target import Shots
from qlinreg.gate.tables import EigenvalueFunction
from qlinreg.runs import RunDir, Seed


@dataclass(kw_only=True, repr=False, eq=False)
class GateParameters:
    """The parameters of every gate-model fit.

    List it before ``BaseEstimator`` among a class's bases, since it overrides cloning and pickling.
    """

    state_preparation: StatePreparation | None = None
    reduce_rows: bool = True
    backend: BackendLike = "auto"
    pass_manager: PassManager | None = None
    shots: Shots = None
    tile_count: int | None = None
    correct_damping: bool = True
    rounds: int | None = None
    tol: float | None = None
    max_rounds: int | None = None
    max_device_seconds: float | None = None
    alpha: ArrayLike = 0.0
    rcond: float | None = None
    fit_intercept: bool = True
    random_state: Seed = None
    run_dir: RunDir = None
    force: bool = False

    __sklearn_clone__ = serialization.clone_sharing_devices

    def __getstate__(self) -> dict[str, object]:
        return serialization.get_state_without_token(self, "backend", get_account_backend_name)


@dataclass(kw_only=True, repr=False, eq=False)
class SchuldParameters(GateParameters):
    """Adds the components and circuit sizes of Schuld et al.'s algorithm."""

    evolution: str | Evolution | EvolutionBuilder = "exact"
    inversion: str | Inversion = "measured"
    table: str | EigenvalueFunction = "calibrated"
    clock_qubits: int | None = None
    copies: int | None = None
