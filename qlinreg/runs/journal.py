"""The journal of a run, which replays each job that is already stored."""

import contextlib
from collections import Counter
from collections.abc import Iterator
from contextvars import ContextVar
from typing import Any

from qlinreg._utils.warning import warn_user
from qlinreg.runs import format1
from qlinreg.runs.jobs import CalibrationVariant, JobRequest, JobTooLongError, JobUsage
from qlinreg.runs.keys import compute_digest
from qlinreg.runs.store import RunStore
from qlinreg.runs.submission import is_submitted, run_stored_job, run_unstored_job

_PLANLESS_VERSIONS = (1, 2)

may_continue_runs = ContextVar("may_continue_runs", default=True)
"""Whether a fit with a new ``tol`` or more ``rounds`` may reuse the plan of a stored run.
A sweep sets it to False, because each of its fits must be planned for its own parameters."""


class ReplayWarning(UserWarning):
    """Some outcomes were loaded from the run directory, so they are not a new sample."""


class Journal:
    """Runs each job once, and replays it from the run directory afterwards.

    A job's files are named by a hash of its request, so no other request can receive its result.

    Attributes:
        store: The run's files, or None to store nothing.
        request_counts: The number of completed requests for each job key. A repeated request is
            a new job, whose files have the next index.
        replayed_count: The number of jobs whose results came from an earlier run.
    """

    def __init__(self, store: RunStore | None = None) -> None:
        self.store = store
        self.request_counts: Counter[str] = Counter()
        self.replayed_count = 0

    def run_job[T](self, request: JobRequest[T]) -> tuple[T, JobUsage]:
        """Return the result of the job ``request``, and submit it only if no earlier run did.

        A result that is cached on disk is loaded. A job that was submitted but has no cached result
        is fetched from the remote service.

        Returns:
            The result, and its usage: whether it was reused, and the device time charged for it.

        Raises:
            JobTooLongError: If the job exceeds the service's time limit, so that the caller must
                split it in two. Nothing was submitted.
            DeviceError: If a paid service failed the job, or could not be reached.
        """
        if self.store is None:
            return run_unstored_job(request)
        key, name = self._compute_key_and_name(self.store, request)
        try:
            result, usage = run_stored_job(request, self.store, name)
        except JobTooLongError:
            self.request_counts[key] += 1
            raise
        self.request_counts[key] += 1
        self.replayed_count += usage.replayed
        return result, usage

    def has_sent[T](self, request: JobRequest[T]) -> bool:
        """Return whether an earlier run may have submitted the job that ``request`` would run."""
        if self.store is None:
            return False
        _, name = self._compute_key_and_name(self.store, request)
        return is_submitted(self.store, name)

    def list_job_keys(self) -> set[str]:
        """Return the hash of each job request that has a file in the on-disk cache of jobs."""
        return {name.partition("-")[0] for name in self._list_job_file_names()}

    def list_planless_job_keys(self) -> set[str]:
        """Return the request hashes of the cached jobs whose files have format version 1 or 2.

        In those versions only the regressors stored their plan (the chosen circuit parameters and
        shots), so other callers must infer the parameters with which these jobs ran.
        """
        return {
            name.partition("-")[0]
            for name in self._list_job_file_names()
            if self.store and self.store.read_version(name) in _PLANLESS_VERSIONS
        }

    def list_calibration_variants(self, *, noisy: bool) -> list[CalibrationVariant]:
        """List the sets of calibration circuits that an older qlinreg may have cached in this run.

        Calibration circuits have known results, and run together with predictions to measure the
        device's errors. qlinreg 0.1.0 used a different set from the current default.

        Args:
            noisy: Whether the backend is known to have errors.

        Returns:
            A description of each set, usually none. If predictions were already submitted with one
            of them, the caller must use the same set, or it would pay for the predictions again.
        """
        if self.store is None:
            return []
        return format1.list_calibration_variants(self.store.path, noisy=noisy)

    def load_data(self, name: str) -> Any:
        """Return the JSON values stored under ``name`` in the run's cache directory, or None."""
        return None if self.store is None else self.store.read_data(name)

    def save_data(self, name: str, data: object) -> None:
        """Store the JSON values in ``data`` under ``name`` in the run's cache directory, if any."""
        if self.store is not None:
            self.store.write_data(name, data)

    def _list_job_file_names(self) -> list[str]:
        if self.store is None:
            return []
        return [path.stem for path in self.store.path.glob("*-*.*.json")]

    def _compute_key_and_name[T](self, store: RunStore, request: JobRequest[T]) -> tuple[str, str]:
        """Return the hash of ``request``, and the file name stem under which to cache its job.

        The stem ends in the number of identical earlier requests, since each repetition is a new
        job.
        """
        key = compute_digest(format1.select_key(store.path, request))
        return key, f"{key}-{self.request_counts[key]}"


@contextlib.contextmanager
def journal_transaction(*journals: Journal) -> Iterator[None]:
    """Group the jobs of one public call, such as ``fit`` or ``estimate``.

    Each of ``journals`` is an on-disk cache of jobs, which counts identical requests and treats
    each repetition as a new job. If the block raises, those counts are rolled back, so that a retry
    reuses the cached jobs. If it succeeds and reused any job of an earlier run, emit a
    ``ReplayWarning``.
    """
    snapshots = [(journal.request_counts.copy(), journal.replayed_count) for journal in journals]
    try:
        yield
    except BaseException:
        for journal, (request_counts, replayed_count) in zip(journals, snapshots, strict=True):
            journal.request_counts = request_counts
            journal.replayed_count = replayed_count
        raise
    initial_count = sum(count for _, count in snapshots)
    if replayed_count := sum(journal.replayed_count for journal in journals) - initial_count:
        warn_user(
            f"{replayed_count} job(s) came from the run directory and were not run again, so their "
            "outcomes are those of the earlier run. For new outcomes, change random_state "
            "or pass run_dir=False.",
            ReplayWarning,
        )
