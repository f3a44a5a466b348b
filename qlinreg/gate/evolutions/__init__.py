"""Controlled evolutions under rho, and the resolution of the ``evolution`` option."""

from collections.abc import Callable
from dataclasses import dataclass

from qiskit.circuit import QuantumCircuit

from qlinreg._utils.validation import check_choice, check_count
from qlinreg.circuits.state_preparation import StatePreparation, prepare_state
from qlinreg.circuits.states import Data
from qlinreg.gate.evolutions.base import Evolution
from qlinreg.gate.evolutions.exact import ExactEvolution
from qlinreg.gate.evolutions.lmr import LMREvolution
from qlinreg.gate.evolutions.walk import WalkEvolution

__all__ = ["Evolution", "ExactEvolution", "LMREvolution", "WalkEvolution", "resolve_evolution"]

type EvolutionBuilder = Callable[[Data, float, int], QuantumCircuit]
"""A function ``(X, time, controls)`` that builds a circuit in which control ``j`` applies
``exp(+i rho time 2**j)``, where rho is the density matrix of ``X``."""


@dataclass(frozen=True)
class FunctionEvolution(Evolution):
    """Adapts a user's function ``(X, time, controls)`` to the ``Evolution`` interface."""

    build: EvolutionBuilder

    def circuit(self, X: Data, time: float, controls: int) -> QuantumCircuit:
        return self.build(X, time, controls)


def resolve_evolution(
    evolution: str | Evolution | EvolutionBuilder,
    state_preparation: StatePreparation | None = None,
    copies: int | None = None,
) -> Evolution:
    """Validate an estimator's ``evolution`` and ``copies``, and return the evolution.

    Args:
        evolution: ``"exact"``, ``"lmr"``, ``"walk"``, an instance, or a circuit builder.
        state_preparation: Prepares the data's state for ``"lmr"`` and ``"walk"``. None is the
            built-in preparation.
        copies: The copies of the density matrix per circuit. None keeps the evolution's value.

    Raises:
        ValueError: If an option is invalid, or ``copies`` is set for an evolution that uses none.
    """
    if callable(evolution) and not isinstance(evolution, type | Evolution):
        evolution = FunctionEvolution(evolution)
    if not isinstance(evolution, Evolution):
        preparation = state_preparation or prepare_state
        built_in = {
            "exact": ExactEvolution(),
            "lmr": LMREvolution(state_preparation=preparation),
            "walk": WalkEvolution(preparation),
        }
        alternatives = "an Evolution or a function (X, time, controls)"
        check_choice("evolution", evolution, built_in, alternatives)
        evolution = built_in[str(evolution)]
    if copies is not None and evolution.copies == 0:
        raise ValueError(
            f"copies={copies!r} needs evolution='lmr', the evolution that consumes copies of rho."
        )
    if copies is None:
        copies = evolution.copies or None
    return evolution.with_copies(check_count("copies", copies, 1, 10**100))
