"""Find and fetch a problem that an earlier process submitted to Leap."""

import time
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import dimod
from dwave.cloud.api import Problems
from dwave.cloud.api.exceptions import ResourceNotFoundError
from dwave.cloud.coders import decode_bq, decode_qp_numpy
from dwave.cloud.config.models import ClientConfig

from qlinreg.errors import DeviceError
from qlinreg.runs import Job, JobFailedError, JobLostError

_FAILED_STATUSES = ("FAILED", "CANCELLED")
_POLL_INTERVAL_SECONDS = 1.0
_MAX_RETAINED_PROBLEMS = 1000
_RETENTION_PERIOD = timedelta(days=365)
_MAX_CLOCK_SKEW = timedelta(hours=1)
_RETENTION_POLICY = (
    f"Leap stores only an account's latest {_MAX_RETAINED_PROBLEMS:,} problems, for up to "
    f"{_RETENTION_PERIOD.days} days"
)


def find_problem(
    config: ClientConfig, problem_id: str | None, label: str, created_at: float | None
) -> Job[dimod.SampleSet] | None:
    """Find a problem submitted to D-Wave's Leap service, by its id or else by its label.

    Args:
        config: The configuration of the account's client.
        problem_id: Leap's id, or None if the reply to the submission was lost.
        label: The problem's unique label.
        created_at: A POSIX time before the submission, or None if none was stored.

    Returns:
        A job that fetches the solver's answer, or None if the problem failed or never arrived.

    Raises:
        JobLostError: If the problem has expired, or may have.
    """
    with Problems.from_config(config) as problems:
        if problem_id:
            statuses = [_get_status(problems, problem_id)]
        else:
            statuses = problems.list_problems(label=label)
            statuses = [status for status in statuses if status.label == label]
            if not statuses:
                _check_retention(problems, label, created_at)
    for status in statuses:
        if status.status.value not in _FAILED_STATUSES:
            return Job(partial(_fetch_answer, config, status.id), status.id)
    return None


def _get_status(problems: Problems, problem_id: str) -> Any:
    """Return a problem's status record, or raise JobLostError if Leap does not have it."""
    try:
        statuses = problems.get_problem_statuses([problem_id])
    except ResourceNotFoundError:
        statuses = []
    if not statuses:
        raise JobLostError(
            f"the service no longer has problem {problem_id}, or it belongs to another account. "
            f"{_RETENTION_POLICY}"
        )
    return statuses[0]


def _check_retention(problems: Problems, label: str, created_at: float | None) -> None:
    """Raise JobLostError unless Leap still stores every problem submitted since ``created_at``.

    Only then does an empty search for ``label`` prove that the problem never arrived.
    """
    if created_at is None:
        reason = "the time of its submission was not stored"
    else:
        earliest_submission = datetime.fromtimestamp(created_at, UTC) - _MAX_CLOCK_SKEW
        if datetime.now(UTC) - earliest_submission >= _RETENTION_PERIOD:
            reason = f"it dates from {datetime.fromtimestamp(created_at, UTC):%Y-%m-%d}"
        else:
            retained = problems.list_problems(max_results=_MAX_RETAINED_PROBLEMS)
            newer_count = sum(status.submitted_on >= earliest_submission for status in retained)
            if newer_count < _MAX_RETAINED_PROBLEMS:
                return
            reason = f"the account has {newer_count:,} problems that may be newer"
    raise JobLostError(
        f"the service has no problem with label={label!r}, but it may have run and expired: "
        f"{reason}. {_RETENTION_POLICY}"
    )


def _fetch_answer(config: ClientConfig, problem_id: str) -> dimod.SampleSet:
    """Wait for a problem on D-Wave's Leap service to complete, and return its sample set.

    In Ocean's client, ``retrieve_answer`` fails once the QPU's set of working qubits has changed,
    and ``Problems.get_problem`` rejects results with ``answer_mode="raw"``. This function therefore
    requests and decodes the JSON itself.
    """
    with Problems.from_config(config) as problems:
        while (status := _get_status(problems, problem_id).status.value) != "COMPLETED":
            if status in _FAILED_STATUSES:
                raise JobFailedError(f"the problem's status is {status}")
            time.sleep(_POLL_INTERVAL_SECONDS)
        problems.session.set_accept(
            media_type="application/vnd.dwave.sapi.problem+json",
            accept_version="~=3.0",
            ask_version="3.0.0",
        )
        message = problems.session.get(problem_id).json()
    if not message.get("answer"):
        raise DeviceError("the service returned an empty result")
    if message["answer"].get("format") == "bq":
        return decode_bq(message)["sampleset"]
    answer = decode_qp_numpy(message)
    qubits = answer["active_variables"].tolist()
    return dimod.SampleSet.from_samples(
        (answer["solutions"][:, qubits], qubits),
        dimod.SPIN if message["type"] == "ising" else dimod.BINARY,
        answer["energies"],
        info={"timing": answer.get("timing", {})},
        # answer_mode="raw", the default of reverse anneals, has one row per read and no counts.
        num_occurrences=answer.get("num_occurrences"),
    )
