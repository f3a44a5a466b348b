"""Open a path, standard input or a built-in name, decompress it, and call its format's reader."""

import re
import sys
import tempfile
import weakref
from collections.abc import Callable
from gzip import GzipFile
from math import inf
from pathlib import Path
from typing import IO, NamedTuple
from zipfile import ZipFile

from qlinreg.data.files.arff import read_arff
from qlinreg.data.files.delimited import read_delimited
from qlinreg.data.files.table import Table, format_list
from qlinreg.data.files.typed_formats import (
    BUILT_IN_FEATURES,
    read_built_in,
    read_libsvm,
    read_parquet,
    read_stata,
)
from qlinreg.data.files.workbook import read_workbook


class _Format(NamedTuple):
    """Describe a format. A file has it if either ``suffix`` or ``signature`` matches."""

    name: str
    reader: Callable[[Table, Path], None]
    suffix: str
    signature: bytes  # A regular expression for the first bytes.


_FORMATS = [
    _Format("a workbook", read_workbook, ".xlsx", rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
    _Format("Parquet", read_parquet, ".parquet", rb"PAR1"),
    _Format("Stata", read_stata, ".dta", rb"<stata_dta>"),
    _Format("ARFF", read_arff, ".arff", rb"(?i)(\s|%.*)*+@relation\s"),
    _Format("LIBSVM", read_libsvm, ".libsvm", rb"(#.*\n)*+[-+.\deE:\s]*?\d\s(1|\d+:\S+ \d+):"),
    _Format("text", read_delimited, ".txt", rb""),
]


def open_table(table: Table) -> Table:
    """Set the columns and the chunk reader of ``table`` from ``table.source``, and return it."""
    path = Path(table.source).absolute()
    options = table.options
    if table.source in BUILT_IN_FEATURES and not path.is_file():
        return read_built_in(table)
    with table.wrap_errors("a workbook or other file"):
        if table.source == "-":
            path = _copy_stream(table, sys.stdin.buffer)
            table.source = "standard input"
        elif not path.exists():
            raise table.make_error(
                f"there is no such file. The built-in data sets are {', '.join(BUILT_IN_FEATURES)}."
            )
        elif not path.is_file():  # A pipe can be read only once.
            with path.open("rb") as pipe:
                path = _copy_stream(table, pipe)
        path = _decompress_file(table, path)
        prefix = _read_prefix(path)
    file_format = next(
        candidate
        for candidate in _FORMATS
        if path.suffix.lower() == candidate.suffix or re.match(candidate.signature, prefix)
    )
    if options.sheet is not None and file_format.reader is not read_workbook:
        raise table.make_error(
            f"--sheet {options.sheet} applies only to workbooks, and this is {file_format.name}."
        )
    with table.wrap_errors(file_format.name):
        file_format.reader(table, path)
    if table.is_typed and (options.separator or options.skip_rows or options.header is False):
        table.add_note(
            f"{table.source} stores its column names, so --separator, --skip-rows and "
            "--no-header do not apply."
        )
    table.decimal = options.decimal or ("." if table.is_typed else table.decimal)
    if table.decimal == ",":
        table.add_note("Commas in numbers were read as decimal commas.")
    return table


def _decompress_file(table: Table, path: Path) -> Path:
    """Return a temporary copy of the content of a gzip or zip file, or ``path`` for other files."""
    max_bytes = max(1 << 24, 200 * path.stat().st_size)  # Tables rarely compress beyond 20:1.
    prefix = _read_prefix(path)
    if prefix.startswith(b"\x1f\x8b"):
        with GzipFile(path) as stream:
            return _copy_stream(table, stream, path.stem, max_bytes)
    if not prefix.startswith(b"PK\x03\x04"):
        return path
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX|\.DS_", name)]
        if {"[Content_Types].xml", "mimetype"} & set(names):  # Workbooks are zip files too.
            if sum(member.file_size for member in archive.infolist()) > max_bytes:
                raise table.make_error(
                    f"the workbook unpacks to over {max_bytes >> 20} MB. Save its table as CSV."
                )
            return path
        if len(names) != 1:
            raise table.make_error(
                f"the archive holds {len(names)} files ({format_list(names)}). Extract the one "
                "to read."
            )
        return _copy_stream(table, archive.open(names[0]), names[0], max_bytes)


def _copy_stream(
    table: Table, stream: IO[bytes] | GzipFile, name: str = "", max_bytes: float = inf
) -> Path:
    """Copy ``stream`` to a temporary file with the suffix of ``name``, and return its path.

    The file is deleted when ``table`` is garbage-collected.
    """
    with tempfile.NamedTemporaryFile(suffix=Path(name).suffix, delete=False) as file:
        weakref.finalize(table, Path(file.name).unlink, missing_ok=True)
        while file.write(stream.read(1 << 20)):
            if file.tell() > max_bytes:
                raise table.make_error(
                    f"the file unpacks to over {max_bytes // 2**20} MB. Extract it, and read the "
                    "result."
                )
    return Path(file.name)


def _read_prefix(path: Path) -> bytes:
    with path.open("rb") as file:
        return file.read(1 << 16)
