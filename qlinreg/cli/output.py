"""Write results to standard output or a file, and notes to standard error."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from qlinreg._utils.filesystem import is_special_file, write_atomically
from qlinreg._utils.formatting import escape_control_characters

if TYPE_CHECKING:
    from qlinreg._utils.tables import Table

EXIT_FAILURE = 1
EXIT_USAGE_ERROR = 2
_IMAGE_SUFFIXES = (".png", ".svg", ".pdf")
_STDIN_DESCRIPTOR = 0


def print_notes(notes: Iterable[str]) -> None:
    """Print each note to standard error."""
    for note in notes:
        print(f"Note: {escape_control_characters(note)}", file=sys.stderr)


def print_tables(tables: Iterable[Table], footnotes: Sequence[str]) -> None:
    """Print ``tables`` to standard output, followed by ``footnotes``."""
    from rich.console import Console

    from qlinreg._utils.tables import build_renderable

    # A pipe has no width. Use a large one, so that tables are not split.
    console = Console(width=None if sys.stdout.isatty() else 200)
    console.print(build_renderable(tables, footnotes))


def check_output_path(path: Path | None, *sources: str) -> None:
    """Validate an output path. Call this before fitting, so that no computation is wasted.

    Args:
        path: The output file, or None for standard output.
        sources: The command's input arguments, which ``path`` must not overwrite.

    Raises:
        ValueError: If ``path`` has an unsupported suffix, is not writable, or is an input.
    """
    if path is None:
        return
    if path.suffix.lower() in (".xlsx", ".xls", ".parquet", *_IMAGE_SUFFIXES):
        raise ValueError(
            f"Cannot write {path}: this command does not write {path.suffix} files. See --help."
        )
    _check_writable(path, sources)


def check_image_path(path: Path | None, *sources: str) -> None:
    """Raise ``ValueError`` unless ``path`` is None, or a writable path with an image suffix.

    ``sources`` are the command's input files, which ``path`` must not overwrite.
    """
    if path is None:
        return
    if path.suffix.lower() not in _IMAGE_SUFFIXES:
        raise ValueError(f"--plot must end in one of {', '.join(_IMAGE_SUFFIXES)}, not {path}.")
    _check_writable(path, sources)


def check_export_directory(directory: Path | None, prefix: str, *sources: str) -> None:
    """Raise ``ValueError`` unless ``directory`` is None, or can receive exported files.

    Their names start with ``prefix``. They must not overwrite ``sources``, the command's inputs.
    """
    if directory is None:
        return
    existing = next(path for path in (directory, *directory.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise ValueError(f"Cannot export to {directory}: {existing} is not a writable directory.")
    for path in directory.glob(f"{prefix}*"):
        _check_writable(path, sources)


def open_output(path: Path | None) -> AbstractContextManager[BinaryIO]:
    """Open ``path`` for an atomic write, or standard output if it is None."""
    return nullcontext(sys.stdout.buffer) if path is None else write_atomically(path)


def _check_writable(path: Path, sources: Iterable[str]) -> None:
    if path.is_dir():
        raise ValueError(f"Cannot write {path}: it is a directory.")
    if path.exists() and not os.access(path, os.W_OK):
        raise ValueError(f"Cannot write {path}: it is read-only.")
    if is_special_file(path):
        return
    if not os.access(path.resolve().parent, os.W_OK):
        raise ValueError(f"Cannot write {path}: its directory is missing or not writable.")
    if path.exists() and any(_is_same_file(source, path) for source in sources):
        raise ValueError(f"{path} is also an input, and would be overwritten.")


def _is_same_file(source: str, path: Path) -> bool:
    """Return whether the input argument ``source`` refers to the existing file ``path``."""
    if source == "-":
        return os.path.samestat(path.stat(), os.fstat(_STDIN_DESCRIPTOR))
    return Path(source).exists() and path.samefile(source)
