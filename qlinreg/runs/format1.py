"""Run format 1, which qlinreg 0.1.0 wrote. No other module depends on its details.

Such a run continues in its own directory, and its files are never rewritten. It differs from the
current format in these ways:

- The directory's name has no prefix, and hashes settings that do not affect the results.
- A job's key includes metadata options, such as a D-Wave problem's label.
- A job's record has no token. An IBM job has one PUB for each circuit, in the request's order, and
  the context of a D-Wave job is only its list of chains.
- An estimate has no probe circuits, and has reference circuits only on a noisy device.
- A batch was never split by its size. This needs no code here, because a backend always prefers a
  stored job for a whole batch to new jobs for its parts.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

from qlinreg.runs.jobs import CalibrationVariant, Device, JobRecord, JobRequest
from qlinreg.runs.keys import encode_key_part, hash_bytes

_DIRECTORY_GLOB = "[0-9a-f]" * 20
_MAX_IBM_JOB_SECONDS = 3 * 3600
_TIME_LIMIT_PATTERN = re.compile(rb"(?<=max_execution_time=)\w+")
_TAGS_PATTERN = re.compile(rb"(?<=job_tags=\[)[^]]*")


@runtime_checkable
class _RuntimeBackend(Protocol):
    """An IBM backend, whose ``identity()`` is the device and the options that affect outcomes."""

    def get_runtime_options(self) -> object: ...


@runtime_checkable
class _AnnealingSolver(Protocol):
    """The solver behind a dimod sampler."""

    def describe_sampler(self) -> object: ...


def derive_former_identity(device: Device) -> object:
    """Return the description of ``device`` that qlinreg 0.1.0 hashed into a directory's name.

    That directory caches a fit's job results. This may connect to the device's service.
    """
    if isinstance(device, _RuntimeBackend):
        device_identity, _ = device.identity()
        return device_identity, device.get_runtime_options()
    if isinstance(device, _AnnealingSolver):
        return device.describe_sampler()
    return device.identity()


def find_directory(
    parent: Path, seed: object, device: Device, data: Sequence[object]
) -> Path | None:
    """Return the directory in ``parent`` where qlinreg 0.1.0 cached a fit's jobs, or None.

    Its name is a hash of the fit's ``seed``, ``device`` and training ``data``.
    """
    directories = {path.name: path for path in parent.glob(_DIRECTORY_GLOB)}
    # Return early, because describing the device may need a network connection.
    if not directories:
        return None
    # A custom backend may define former_identity(), to return the description of itself that
    # qlinreg 0.1.0 hashed.
    hook = getattr(device, "former_identity", None)
    identity = hook() if hook else derive_former_identity(device)
    encoded_seed = encode_key_part(seed)
    encoded_data = b"".join(map(encode_key_part, data))
    for encoded_identity in _enumerate_identities(encode_key_part(identity)):
        name = hash_bytes([encoded_seed, encoded_identity, encoded_data])
        if name in directories:
            return directories[name]
    return None


def select_key[T](directory: Path, request: JobRequest[T]) -> Iterable[object]:
    """Return the values that are hashed to name the files of the job ``request`` in ``directory``.

    In a directory that qlinreg 0.1.0 created, they include options that do not affect the result,
    such as a D-Wave problem's label.
    """
    if directory.match(_DIRECTORY_GLOB):
        return request.compute_key_with_metadata()
    return request.compute_key()


def upgrade_record(data: Mapping[str, Any]) -> JobRecord:
    """Convert the JSON that any qlinreg version stored about a submitted job to a ``JobRecord``."""
    if not data or "token" in data:
        return JobRecord.from_json(data)
    # qlinreg 0.1.0 wrote this record, which does not name its service. Setting both fields is safe:
    # only D-Wave jobs read `context` (the embedding), and only IBM jobs read `in_request_order`.
    layout = {"chains": data["context"]} if data.get("context") else {}
    context = {"layout": layout, "label": None}
    return replace(JobRecord.from_json(data), context=context, in_request_order=True)


def list_calibration_variants(directory: Path, *, noisy: bool) -> list[CalibrationVariant]:
    """Describe the calibration circuits that qlinreg 0.1.0 ran together with its predictions.

    It ran reference circuits, which measure signal attenuation, only on a ``noisy`` device, and no
    probe circuits, which validate the corrected predictions. Return [] if a later version created
    ``directory``.
    """
    if directory.match(_DIRECTORY_GLOB):
        return [CalibrationVariant(has_references=noisy, probe_count=0)]
    return []


def _enumerate_identities(identity: bytes) -> Iterator[bytes]:
    """Yield ``identity``, then its variants with fewer IBM job tags and every other time limit.

    ``identity`` is the encoded ``repr`` of a device and its options, which qlinreg 0.1.0 hashed to
    name the directory of a fit's cached jobs. That directory must still be found after the user has
    added a tag or changed ``max_execution_time``.
    """
    yield identity
    if not _TIME_LIMIT_PATTERN.search(identity):
        return
    tags_match = _TAGS_PATTERN.search(identity)
    tags = tags_match[0].split(b", ") if tags_match else []
    limits = [b"None", b"Unset", *(b"%d" % limit for limit in range(1, _MAX_IBM_JOB_SECONDS + 1))]
    for count in range(len(tags), -1, -1):
        variant = identity.replace(b"[%s]" % b", ".join(tags), b"[%s]" % b", ".join(tags[:count]))
        prefix, suffix = _TIME_LIMIT_PATTERN.split(variant, maxsplit=1)
        yield from (prefix + limit + suffix for limit in limits)
