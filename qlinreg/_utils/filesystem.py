"""Atomic replacement of output files."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO


def is_special_file(path: Path) -> bool:
    """Return whether ``path`` exists and is not a regular file, such as a device or a pipe."""
    return path.exists() and not path.is_file()


@contextmanager
def write_atomically(path: Path) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces ``path`` if the block raises no exception.

    An existing file keeps its permissions, and a symbolic link is followed. A device or a pipe
    cannot be replaced, so it is written directly.

    Raises:
        OSError: If ``path`` is read-only, or its directory is not writable.
    """
    if is_special_file(path):
        with path.open("wb") as file:
            yield file
        return
    path = path.resolve()
    exists = path.exists()
    if exists and not os.access(path, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
    # Truncate the name, which may already have the file system's maximum length.
    temporary_path = path.with_name(f".{path.name[:32]}.{secrets.token_hex(8)}.partial")
    opener = partial(os.open, mode=0o600 if exists else 0o666)
    try:
        with open(temporary_path, "xb", opener=opener) as file:
            if exists:
                _copy_permissions(path, temporary_path)
            yield file
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the mode, the access control list and, where permitted, the group and the owner."""
    expected = source.stat()
    initial = destination.stat()
    if (initial.st_uid, initial.st_gid) != (expected.st_uid, expected.st_gid):
        with suppress(PermissionError):
            os.chown(destination, -1, expected.st_gid)
            os.chown(destination, expected.st_uid, -1)
    shutil.copystat(source, destination)
    os.utime(destination)
    if destination.stat().st_gid != expected.st_gid:
        # Do not grant the source group's permissions to a different group.
        destination.chmod(stat.S_IMODE(expected.st_mode) & ~stat.S_IRWXG)
