"""The submission of one job, which stores its token, its id and its result as each is known.

A job named ``name`` has a ``JobRecord`` under ``{name}.job`` and a result under ``{name}.result``.
"""

import secrets
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from qlinreg.errors import DeviceError
from qlinreg.runs import format1
from qlinreg.runs.jobs import (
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
from qlinreg.runs.store import RunStore

_MAX_FAILURES = 2


def run_unstored_job[T](request: JobRequest[T]) -> tuple[T, JobUsage]:
    """Submit ``request`` with no on-disk caching, and return its result and charged device time."""
    record = JobRecord(context=request.create_context())
    with _wrap_service_errors(request, "Submitting a job failed", _explain_unstored_retry):
        job = request.submit_job(record)
    summary = f"Job {job.id or '(no id)'} gave no result"
    with _wrap_service_errors(request, summary, _explain_unstored_retry):
        return job.result(), JobUsage(replayed=False, seconds=job.charged())


def run_stored_job[T](request: JobRequest[T], store: RunStore, name: str) -> tuple[T, JobUsage]:
    """Return the result of the job ``request``, and the device time that was charged for it.

    Load the result if ``store`` has it under ``name``. Otherwise fetch the job from the remote
    service if it was already submitted, or else submit it.
    """
    data = store.read_data(f"{name}.result")
    if data is None:
        with store.create_lock(name):
            # Another fit may have stored the result while it held the lock.
            data = store.read_data(f"{name}.result")
            if data is None:
                return _fetch_or_submit_job(request, store, name)
    charged_seconds = _read_record(store, name).charged_seconds
    return request.decode_result(data), JobUsage(replayed=True, seconds=charged_seconds)


def is_submitted(store: RunStore, name: str) -> bool:
    """Return whether the job ``name`` may have reached its service, or has a stored result."""
    if _read_record(store, name).may_be_submitted:
        return True
    return store.read_data(f"{name}.result") is not None


def _fetch_or_submit_job[T](
    request: JobRequest[T], store: RunStore, name: str
) -> tuple[T, JobUsage]:
    handle_error = partial(_record_error, store, name)
    job = _find_submitted_job(request, store, name)
    replayed = job is not None
    if job is None:
        record = _create_record(request, store, name)
        with _defer_interrupt():
            with _wrap_service_errors(request, f"Submitting {record.token} failed", handle_error):
                job = request.submit_job(record)
            _write_record(store, name, replace(record, id=job.id))
    with _wrap_service_errors(request, f"Job {job.id or '(no id)'} gave no result", handle_error):
        result = job.result()
    store.write_data(f"{name}.result", request.encode_result(result))
    charged_seconds = job.charged()
    if charged_seconds is not None:
        # Edit the JSON directly: converting a record that qlinreg 0.1.0 wrote to a JobRecord and
        # back would lose information.
        record_data = store.read_data(f"{name}.job") or {}
        store.write_data(f"{name}.job", record_data | {"charged_seconds": charged_seconds})
    return result, JobUsage(replayed, charged_seconds)


def _find_submitted_job[T](request: JobRequest[T], store: RunStore, name: str) -> Job[T] | None:
    """Return the job that an earlier run submitted. If it failed, record that and return None."""
    record = _read_record(store, name)
    if request.service is None or not record.may_be_submitted:
        return None
    handle_error = partial(_record_error, store, name)
    summary = f"Job {record.id or record.token} could not be fetched"
    with _wrap_service_errors(request, summary, handle_error):
        try:
            job = request.find_job(record)
        except JobRejectedError:
            raise
        except JobFailedError as error:
            handle_error(error)
            return None
    if job is None and record.id:
        handle_error(JobFailedError())
    return job


def _create_record[T](request: JobRequest[T], store: RunStore, name: str) -> JobRecord:
    """Store and return the record of a job that is about to be submitted, with a new random tag.

    Raise ``JobTooLongError`` if the job exceeds the service's time limit and must be split, or
    ``DeviceError`` if its earlier failures rule out another attempt.
    """
    previous = _read_record(store, name)
    if previous.bisected:
        raise JobTooLongError
    if previous.failure_count >= _MAX_FAILURES:
        raise DeviceError(
            f"This job already failed on {request.service}. {_explain_no_retry(store, name)}"
        )
    try:
        context = request.create_context()
    except JobTooLongError:
        # Store the decision to split the job, so that a resumed run splits it too, even if newer
        # calibration data of the device forecasts a shorter duration.
        _write_record(store, name, JobRecord(bisected=True))
        raise
    token = f"qlinreg-{secrets.token_hex(8)}"
    record = JobRecord(token, context=context, failure_count=previous.failure_count)
    _write_record(store, name, record)
    return record


def _read_record(store: RunStore, name: str) -> JobRecord:
    return format1.upgrade_record(store.read_data(f"{name}.job") or {})


def _write_record(store: RunStore, name: str, record: JobRecord) -> None:
    store.write_data(f"{name}.job", record.to_json())


def _record_error(store: RunStore, name: str, error: Exception) -> str:
    """Update the job's record after ``error``, and return a sentence on what a rerun will do."""
    path = store.get_path(f"{name}.job")
    if isinstance(error, JobTimeoutError):
        _write_record(store, name, JobRecord(bisected=True))
        return "Running again submits its work as two shorter jobs, and reuses the earlier jobs."
    if isinstance(error, JobFailedError):
        failure_count = _read_record(store, name).failure_count + 1
        if isinstance(error, JobRejectedError):
            failure_count = _MAX_FAILURES
        _write_record(store, name, JobRecord(failure_count=failure_count))
        if failure_count >= _MAX_FAILURES:
            return _explain_no_retry(store, name)
        return "Running again resubmits this job, and reuses the earlier jobs."
    if isinstance(error, JobLostError):
        return f"The job is not sent again. To pay for it a second time, delete {path}."
    return (
        "Run again to resume: a job that reached the service is fetched, not submitted twice. "
        f"To abandon this job and resubmit it, delete {path}."
    )


def _explain_no_retry(store: RunStore, name: str) -> str:
    return (
        "The same job would fail again, so it is not resent. Change the options that caused the "
        f"failure or, to send it anyway, delete {store.get_path(f'{name}.job')}."
    )


def _explain_unstored_retry(error: Exception) -> str:
    return "With run_dir=False no job was stored, so running again submits every job again."


@contextmanager
def _wrap_service_errors[T](
    request: JobRequest[T], summary: str, handle_error: Callable[[Exception], str]
) -> Iterator[None]:
    """Re-raise any error from a paid service's client as a ``DeviceError``.

    The message has ``summary``, the original error, and the text that ``handle_error`` returns.
    """
    try:
        yield
    except Exception as error:
        if request.service is None:
            raise
        cause = str(error).rstrip(".") or type(error).__name__
        suggestion = handle_error(error)
        raise DeviceError(f"{summary} ({request.service}): {cause}. {suggestion}") from error


@contextmanager
def _defer_interrupt() -> Iterator[None]:
    """Defer the first Ctrl-C to the end of the block, so that a paid job's id is stored first."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    interrupted = False

    def handle_interrupt(*_: object) -> None:
        nonlocal interrupted
        if interrupted:
            raise KeyboardInterrupt
        interrupted = True

    previous_handler = signal.signal(signal.SIGINT, handle_interrupt)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, previous_handler)
    if interrupted:
        signal.raise_signal(signal.SIGINT)
