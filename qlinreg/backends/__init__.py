"""Backends, which validate measured circuits and run each with its own number of shots."""

from qlinreg.backends.base import Backend
from qlinreg.backends.experiment import CircuitResources, Experiment, Task
from qlinreg.backends.outcomes import Outcomes
from qlinreg.backends.resolve import BackendLike, resolve_backend
from qlinreg.runs import Session

__all__ = [
    "Backend",
    "BackendLike",
    "CircuitResources",
    "Experiment",
    "Outcomes",
    "Session",
    "Task",
    "resolve_backend",
]
