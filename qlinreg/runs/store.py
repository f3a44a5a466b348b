"""The files of one run: small JSON documents, each of which is replaced atomically."""

import json
import os
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import BaseFileLock, FileLock

from qlinreg.errors import QlinregError

FORMAT_VERSION = 3


@dataclass(frozen=True)
class RunStore:
    """Reads and writes the named JSON files in the directory that caches one fit's device jobs.

    Attributes:
        path: The directory. The first write creates it, so a dry run creates nothing.
    """

    path: Path

    def get_path(self, name: str) -> Path:
        """Return the path of the file for ``name``."""
        return self.path / f"{name}.json"

    def read_data(self, name: str) -> Any:
        """Return the data stored under ``name``, or None if the file is missing or corrupt."""
        return self._read_document(name).get("data")

    def read_version(self, name: str) -> int | None:
        """Return the format version of the file for ``name``, or None if it is missing."""
        return self._read_document(name).get("version")

    def write_data(self, name: str, data: object) -> None:
        """Store the JSON values in ``data`` under ``name``, and flush them to the disk."""
        self.path.mkdir(parents=True, exist_ok=True)
        text = json.dumps({"format": "qlinreg-run", "version": FORMAT_VERSION, "data": data})
        with tempfile.NamedTemporaryFile("w", dir=self.path, suffix=".tmp", delete=False) as file:
            file.write(text)
            file.flush()
            os.fsync(file.fileno())
        Path(file.name).replace(self.get_path(name))

    def create_lock(self, name: str) -> BaseFileLock:
        """Return a lock across threads and processes, which is released if its holder dies."""
        self.path.mkdir(parents=True, exist_ok=True)
        return FileLock(self.path / f"{name}.lock")

    def _read_document(self, name: str) -> dict[str, Any]:
        path = self.get_path(name)
        try:
            document = json.loads(path.read_bytes())
        except FileNotFoundError, ValueError:  # Treat a corrupt file as missing.
            return {}
        version = document.get("version") if isinstance(document, dict) else None
        if version not in range(1, FORMAT_VERSION + 1):
            raise QlinregError(
                f"{path} has run format version {version}, and only versions 1 to "
                f"{FORMAT_VERSION} are supported: upgrade qlinreg, or pass another run_dir."
            )
        return document
