"""Exceptions and warnings. Invalid arrays and parameters raise a plain ``ValueError``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from qlinreg.history import Round


class QlinregError(Exception):
    """Base class of qlinreg's exceptions."""


class ConvergenceError(QlinregError):
    """A fit did not reach ``tol``, or was not started because it is forecast not to.

    Attributes:
        history: The completed rounds, with their weights. Empty if the fit was not started.
    """

    def __init__(self, message: str, history: Sequence[Round] = ()) -> None:
        super().__init__(message)
        self.history = list(history)


class TooLargeError(QlinregError):
    """A problem exceeds a size limit. The message gives the size and how to reduce it."""


class DeviceError(QlinregError):
    """A device cannot be reached, cannot run the problem, or failed a job."""


class BudgetError(QlinregError, ValueError):
    """``max_device_seconds`` does not cover one round, or the backend has no timings."""


class MissingExtraError(QlinregError, ImportError):
    """An optional dependency is not installed."""


class DataFileError(QlinregError, ValueError):
    """A file is malformed, or has no unambiguous interpretation as a numeric table."""


class NoSignalWarning(UserWarning):
    """Device errors erased a calibration circuit's signal, so the measured results are noise."""


# Errors that the user can fix by changing the command, the data or the installation.
USAGE_ERRORS = (ValueError, OSError, ImportError)
