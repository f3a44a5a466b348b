"""The types through which a journal submits, finds and stores jobs on any device."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, Self

from qlinreg.errors import DeviceError


class JobFailedError(DeviceError):
    """The job ended with no result, for a cause that may not recur."""


class JobTimeoutError(JobFailedError):
    """The service cancelled the job at its time limit, and would cancel an identical job."""


class JobRejectedError(JobFailedError):
    """The job failed because of its content, so an identical job would also fail."""


class JobTooLongError(Exception):
    """Raised before submitting a job that would exceed its time limit. The caller bisects it."""


class JobLostError(DeviceError):
    """The job may have been paid for, and the service no longer has it."""


class Device(Protocol):
    """The part of a gate-model backend or an annealing solver that selects its run directory.

    Attributes:
        paid: Whether its jobs cost money.
        outage: The error that prevented a connection to its service, if any.
    """

    paid: bool
    outage: DeviceError | None

    def identity(self) -> Any:
        """Return the properties of the device that could change a job's result."""


@dataclass(frozen=True)
class JobRecord:
    """The stored state of a job, from which a later process can find it on its service.

    Attributes:
        token: A random string that is stored before submission, and sent as the job's tag or
            label. It identifies a job whose id never arrived. None if the job has no such tag.
        id: The service's id of the job, once that is known.
        context: The JSON values that are needed to decode the result.
        failure_count: The number of earlier submissions of the same job that failed.
        bisected: Whether the job is too long for its service, and two halves replace it.
        charged_seconds: The device time that the service charged, once it has reported that.
        in_request_order: Whether the job is known to hold its circuits in the order of the
            request, even on a backend that reorders them. It is derived on loading, not stored.
    """

    token: str | None = None
    id: str | None = None
    context: Any = None
    failure_count: int = 0
    bisected: bool = False
    charged_seconds: float | None = None
    in_request_order: bool = False

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> Self:
        """Create a job's record from its stored JSON fields. Missing keys take their defaults."""
        return cls(
            token=data.get("token"),
            id=data.get("id"),
            context=data.get("context"),
            failure_count=data.get("failure_count", 0),
            bisected=data.get("bisected", False),
            charged_seconds=data.get("charged_seconds"),
        )

    def to_json(self) -> dict[str, Any]:
        """Return the fields to store as JSON. Existing files use these keys: never rename them."""
        return {
            "token": self.token,
            "id": self.id,
            "context": self.context,
            "failure_count": self.failure_count,
            "bisected": self.bisected,
            "charged_seconds": self.charged_seconds,
        }

    @property
    def may_be_submitted(self) -> bool:
        """Whether the job may have reached the remote service.

        It has if ``id`` is set. It may have if only ``token``, a tag stored just before submission,
        is set.
        """
        return bool(self.id or self.token)


def _report_unknown_charge() -> None:
    """Return None, which means that the device time charged for a job is unknown."""


@dataclass(frozen=True)
class Job[T]:
    """A submitted job.

    Attributes:
        result: Waits for the job, and returns its result.
        id: The service's id of the job, if it has one.
        charged: After ``result``, returns the seconds that the service charged, or None if the
            service does not report them.
    """

    result: Callable[[], T]
    id: str | None = None
    charged: Callable[[], float | None] = _report_unknown_charge


@dataclass(frozen=True)
class JobUsage:
    """The cost of one job in the current process.

    Attributes:
        replayed: Whether an earlier run submitted the job, so that it cost nothing now.
        seconds: The device time that the service charged when the job ran, or None if it reported
            none.
    """

    replayed: bool
    seconds: float | None = None


@dataclass(frozen=True)
class CalibrationVariant:
    """The circuits with known results that accompany the predictions of one ``estimate`` call.

    Attributes:
        has_references: Whether there are reference circuits, which measure signal attenuation.
        probe_count: The number of probe circuits, which validate the corrected predictions.
    """

    has_references: bool
    probe_count: int


class JobRequest[T](ABC):
    """The work of one job, with the means to submit it, find it again and serialise its result."""

    @property
    @abstractmethod
    def service(self) -> str | None:
        """The name of the paid service that runs the job, or None if the job is free."""

    @abstractmethod
    def compute_key(self) -> Iterable[object]:
        """Return every value that determines the job's result, apart from the device.

        The values are hashed to name the job's files in the on-disk cache of results.
        """

    def compute_key_with_metadata(self) -> Iterable[object]:
        """Return the values that determine the job's result, plus options such as its label.

        qlinreg 0.1.0 hashed all of these to name a job's cached files. By default there are no such
        options.
        """
        return self.compute_key()

    @abstractmethod
    def create_context(self) -> object:
        """Validate the job without submitting it, and return JSON data to store with the job.

        The data is whatever a later process needs to find the job and decode its result, such as an
        annealer's embedding. It is None if nothing is needed.
        """

    @abstractmethod
    def submit_job(self, record: JobRecord) -> Job[T]:
        """Submit the job, tagged with ``record.token`` so that a later process can find it.

        ``record.context`` holds any data that was prepared for the job, such as an annealer's
        embedding.
        """

    @abstractmethod
    def find_job(self, record: JobRecord) -> Job[T] | None:
        """Fetch the submitted job that ``record`` describes, or None if it failed or never arrived.

        None makes the caller submit the job again, so raise an error if the job's state is unknown.
        A failure may also be raised as a ``JobFailedError``, whose subclass decides whether the job
        is resubmitted.
        """

    @abstractmethod
    def encode_result(self, result: T) -> object:
        """Convert ``result`` to JSON values."""

    @abstractmethod
    def decode_result(self, data: Any) -> T:
        """Rebuild a job's result from ``data``, the JSON values that were stored for it."""
