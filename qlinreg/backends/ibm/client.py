"""Calls to IBM's Runtime client. No other module may use the client's private attributes."""

import copy
import math
import time
from collections.abc import Sequence
from contextvars import Context

from qiskit.primitives import BaseSamplerV2
from qiskit.providers import BackendV2, QiskitBackendNotFoundError
from qiskit_ibm_runtime import (
    IBMBackend,
    QiskitRuntimeService,
    RuntimeJobV2,
    Sampler,
    Session,
    fake_provider,
)
from qiskit_ibm_runtime.accounts import AccountNotFoundError
from qiskit_ibm_runtime.exceptions import IBMRuntimeError, RuntimeJobNotFound
from qiskit_ibm_runtime.options_models.sampler import SamplerOptions
from qiskit_ibm_runtime.utils.default_session import get_cm_session

from qlinreg.errors import DeviceError
from qlinreg.runs import JobFailedError, JobLostError, JobRecord, JobRejectedError, JobTimeoutError

# The service accepts five jobs a minute. These delays add up to more than two minutes.
_RATE_LIMIT_DELAYS_SECONDS = (12, 12, 12, 12, 15, 30, 60)
_TIME_LIMIT_CODE = 1305
_FIRST_INTERNAL_ERROR_CODE = 9000


def load_device(name: str) -> IBMBackend:
    """Return the device ``name`` from an open Runtime session, or else from the saved account.

    Raises:
        DeviceError: If there is no saved account, the account has no such device, or the service
            cannot be reached.
    """
    if session := _find_open_session(name):
        return session._backend
    try:
        service = QiskitRuntimeService()
        try:
            return service.backend(name)
        except QiskitBackendNotFoundError:
            # qiskit-ibm-runtime also raises this after a network error. List the devices to tell
            # the two apart: that call raises the network error itself.
            if name in (device["name"] for device in service._active_api_client.list_backends()):
                raise
    except AccountNotFoundError as error:
        raise DeviceError(
            f"{name} needs an IBM Quantum account, and none is saved. Run once: "
            "QiskitRuntimeService.save_account(token=..., instance=...)"
        ) from error
    except Exception as error:
        raise create_connection_error(name, error) from error
    raise DeviceError(f"Your IBM Quantum account has no backend named {name!r}.")


def load_snapshot(name: str) -> BackendV2:
    """Return IBM's fake backend ``name``, such as ``"fake_manila"``, without loading the others."""
    snapshots = {
        snapshot.backend_name: snapshot
        for snapshot in vars(fake_provider).values()
        if getattr(snapshot, "backend_name", None)
    }
    if name not in snapshots:
        raise ValueError(
            f"Unknown backend {name!r}. IBM's snapshots: {', '.join(sorted(snapshots))}."
        )
    return snapshots[name]()


def create_sampler(device: IBMBackend) -> Sampler:
    """Return a sampler for ``device`` that belongs to no Runtime session."""
    # Inside `with Session(...)`, qiskit-ibm-runtime rejects every backend object but the session's
    # own. An empty contextvars.Context hides the session. Each job is attached to the open session
    # later, when it is submitted.
    return Context().run(Sampler, device)


def create_connection_error(device_name: str, cause: Exception) -> DeviceError:
    """Return the error to raise when a request about the device fails with ``cause``."""
    return DeviceError(
        f"{device_name} could not be reached ({cause}). Check your network and the token of your "
        "saved account, and run again."
    )


def check_quota(device: IBMBackend, device_seconds: float) -> None:
    """Raise ``DeviceError`` if the IBM Quantum instance has under ``device_seconds`` of quota."""
    try:
        usage = device.service.usage()
    except Exception as error:
        raise create_connection_error(device.name, error) from error
    # At the usage limit qiskit-ibm-runtime only warns, and a submitted job would stay queued until
    # the quota is renewed.
    if usage.get("usage_limit_reached"):
        raise DeviceError(
            "The IBM Quantum instance has used up its time. Raise its usage limit, or use another "
            "instance."
        )
    remaining_seconds = usage.get("usage_remaining_seconds", math.inf)
    if device_seconds > remaining_seconds:
        raise DeviceError(
            f"This needs about {device_seconds:,.0f} s on {device.name}, and the instance has "
            f"{remaining_seconds:,.0f} s left. Use fewer shots, rounds or rows, or raise the "
            "instance's usage limit."
        )


def submit_pubs(
    sampler: BaseSamplerV2, pubs: Sequence[object], options: SamplerOptions
) -> RuntimeJobV2:
    """Submit ``pubs`` with ``options`` on a copy of ``sampler``, and wait out any rate limit.

    The job joins the sampler's Runtime session if that is still open, or else the enclosing
    ``with Session(...)`` on the same device, if any.
    """
    sampler = copy.copy(sampler)
    # The deprecated SamplerV2 has a read-only options property.
    setattr(sampler, "options" if isinstance(sampler, Sampler) else "_options", options)
    if sampler.mode is None or not sampler.mode._active:
        sampler._mode = _find_open_session(sampler.backend().name)
    # Run in an empty contextvars.Context, so that qiskit-ibm-runtime sees no other open session.
    for delay_seconds in _RATE_LIMIT_DELAYS_SECONDS:
        try:
            return Context().run(sampler.run, pubs)
        except IBMRuntimeError as error:
            # HTTP 429 means that the service accepted no job, so a retry cannot duplicate one.
            if getattr(error.__context__, "status_code", None) != 429:
                raise
        time.sleep(delay_seconds)
    return Context().run(sampler.run, pubs)


def find_job(device: IBMBackend, record: JobRecord) -> RuntimeJobV2 | None:
    """Fetch the IBM job that ``record`` describes, by its id if that is known.

    Otherwise search for ``record.token``, the random tag that was attached to the job on
    submission, and return None if no job has that tag.

    Raises:
        JobLostError: If the record has an id that the service does not know.
    """
    if not record.id:
        jobs = device.service.jobs(job_tags=[record.token], instance=device._instance)
        return jobs[0] if jobs else None
    try:
        return device.service.job(record.id)
    except RuntimeJobNotFound as error:
        raise JobLostError(
            "the service no longer has it, so it was deleted, has expired, or belongs to another "
            "account"
        ) from error


def classify_failure(job: RuntimeJobV2) -> JobFailedError | None:
    """Return the error that describes why ``job`` failed, or None if it has not failed."""
    status = job.status()
    if status not in ("ERROR", "CANCELLED"):
        return None
    # RuntimeJobV2 has no public accessor for the reason that a job ended, or for its error code.
    reason = job._reason or f"its status is {status}"
    if job._reason_code == _TIME_LIMIT_CODE:
        return JobTimeoutError(reason)
    if status == "ERROR" and 0 < (job._reason_code or 0) < _FIRST_INTERNAL_ERROR_CODE:
        return JobRejectedError(reason)
    return JobFailedError(reason)


def fetch_charged_seconds(job: RuntimeJobV2) -> float | None:
    """Return the device time that was charged for a finished job, or None if it is unknown."""
    try:
        return job.usage() or None  # The usage is 0 until the service has computed it.
    except Exception:
        # Do not fail a job whose result has arrived: the caller can estimate its device time.
        return None


def _find_open_session(device_name: str) -> Session | None:
    """Return the enclosing ``with Session(...)`` if it is open on this device, or else None."""
    session = get_cm_session()
    return session if session and session._active and session.backend() == device_name else None
