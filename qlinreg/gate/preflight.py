"""The circuits that a planned fit or a prediction would send to a device. Nothing is sent."""

from dataclasses import dataclass

from qiskit.circuit import QuantumCircuit

from qlinreg.gate.execution import create_tasks
from qlinreg.gate.fitting import FitSetup, create_first_batch
from qlinreg.gate.resources import Resources
from qlinreg.gate.terms import Term


@dataclass(frozen=True)
class TranspiledPrediction:
    """The circuits that predict one row on a device.

    Attributes:
        terms: The circuits before transpilation, with the score of each outcome.
        circuits: The ISA circuit of each term. With tiles, it has a classical register for each,
            and each register's bits are one shot of the term.
        resources: The forecast of the fit that these circuits were planned for.
    """

    terms: list[Term]
    circuits: list[QuantumCircuit]
    resources: Resources


def transpile_first_round(setup: FitSetup) -> list[QuantumCircuit]:
    """Return the ISA circuits of one target's first round, or none if its weights are zero."""
    if not setup.problem.target.any():
        return []
    return setup.backend.transpile_tasks(create_tasks(create_first_batch(setup), setup.plan.shots))
