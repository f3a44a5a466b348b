"""The run directory, which stores every job so that none is paid for twice."""

from qlinreg.runs.format1 import derive_former_identity
from qlinreg.runs.jobs import (
    CalibrationVariant,
    Job,
    JobFailedError,
    JobLostError,
    JobRecord,
    JobRejectedError,
    JobRequest,
    JobTimeoutError,
    JobTooLongError,
    JobUsage,
)
from qlinreg.runs.journal import Journal, ReplayWarning, journal_transaction, may_continue_runs
from qlinreg.runs.keys import compute_digest
from qlinreg.runs.session import RunDir, Seed, Session, create_generator, open_session
from qlinreg.runs.store import RunStore

__all__ = [
    "CalibrationVariant",
    "Job",
    "JobFailedError",
    "JobLostError",
    "JobRecord",
    "JobRejectedError",
    "JobRequest",
    "JobTimeoutError",
    "JobTooLongError",
    "JobUsage",
    "Journal",
    "ReplayWarning",
    "RunDir",
    "RunStore",
    "Seed",
    "Session",
    "compute_digest",
    "create_generator",
    "derive_former_identity",
    "journal_transaction",
    "may_continue_runs",
    "open_session",
]
