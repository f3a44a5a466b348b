"""Define the format-independent table: named columns whose cells are read in chunks."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qlinreg.errors import DataFileError

MAX_COLUMNS = 100_000  # Arrow needs about 10 kB per column.
SAMPLE_ROWS = 1000  # The number of rows from which the layout and column types are inferred.

type NaValues = str | float | Collection[str | float]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """Configure how a file is read. An option that is ``None`` is detected from the file.

    Attributes:
        separator: One character, ``"tab"``, or ``"space"`` for any run of white space.
        decimal: ``"."`` or ``","``. Setting it also allows thousands separators.
        skip_rows: The number of rows above the table, empty ones included.
        header: Whether the table's first row names the columns.
        sheet: A workbook's sheet, by name or by number from 1.
        encoding: The encoding of a text file.
        drop_bad_rows: Drop the rows that would otherwise raise ``DataFileError``.
        keep_totals: Read rows that look like totals or averages as data.
        keep_negatives: Read values that look like missing-value codes, of either sign, as data.
        categorical: Columns to one-hot encode regardless of their content.
        na_values: Additional words or numbers that mean "missing", or a mapping from columns to
            such values. A row that holds one is an error, unless ``drop_bad_rows`` is set.
    """

    separator: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    sheet: str | None = None
    encoding: str | None = None
    drop_bad_rows: bool = False
    keep_totals: bool = False
    keep_negatives: bool = False
    categorical: Sequence[str] = ()
    na_values: NaValues | Mapping[str, NaValues] | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise DataFileError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        if self.skip_rows is not None and self.skip_rows < 0:
            raise DataFileError(f"--skip-rows must be 0 or more, not {self.skip_rows}.")


class Chunk(NamedTuple):
    """Hold the unparsed cells of consecutive rows."""

    row_numbers: np.ndarray  # From 1, as error messages show them.
    cells: dict[int, pa.Array]  # By column index.
    misaligned_rows: Sequence[int] = ()  # The numbers of the rows with a wrong field count.


@dataclass
class Table:
    """Describe an open data file: its columns, its read options and a function to read its rows.

    The reader for the file's format sets ``names`` and all the fields that follow it.
    """

    source: str
    options: ReadOptions
    decimal: str = "."  # For rows to predict, the initial value is the training file's.
    expected_features: Sequence[str] = ()  # For rows to predict, the training file's features.
    names: list[str] = field(default_factory=list)
    # Start a new pass over the file. The chunks hold at least the requested column indices.
    read_chunks: Callable[[Sequence[int]], Iterator[Chunk]] = field(init=False)
    has_header: bool = True
    is_typed: bool = True  # The format stores the names and types of its columns.
    index_columns: list[int] = field(default_factory=list)  # Row identifiers, not features.
    categorical_columns: list[int] = field(default_factory=list)  # As the format declares.
    has_stored_fractions: bool = False  # Numeric cells prove that a point is the decimal mark.
    notes: list[str] = field(default_factory=list)

    def add_note(self, note: str) -> None:
        """Append ``note`` to the user's messages about this file, unless it is already there."""
        if note not in self.notes:
            self.notes.append(note)

    def make_error(self, message: str) -> DataFileError:
        """Return a ``DataFileError`` whose ``message`` is prefixed with the data file's name."""
        return DataFileError(f"{self.source}: {message}")

    @contextmanager
    def wrap_errors(self, format_name: str) -> Iterator[None]:
        """Convert any exception in the block to a ``DataFileError`` that names ``format_name``."""
        try:
            yield
        except DataFileError:
            raise
        except Exception as error:  # On a corrupt file, parsers raise errors of many types.
            raise self.make_error(f"cannot be read as {format_name} ({error}).") from error

    def get_na_values(self, index: int) -> frozenset[str]:
        """Return, as strings, the user's missing-value markers for the column at ``index``."""
        values = self.options.na_values
        if isinstance(values, Mapping):
            keys = (self.names[index].strip().casefold(), str(index + 1))
            values = next((values[key] for key in values if str(key).casefold() in keys), None)
        if values is None:
            return frozenset()
        if isinstance(values, str) or not isinstance(values, Collection):
            values = [values]
        return frozenset(str(value).strip() for value in values)

    def find_index(self, key: str, names: Sequence[str], noun: str = "column") -> int:
        """Return the index of ``key`` in ``names``: by exact name, ignoring case, or by number.

        Numbers count from 1. ``noun``, such as "column" or "sheet", names the items in the error
        that is raised if ``key`` is unknown or ambiguous.
        """
        key = str(key).strip()
        matches = [i for i, name in enumerate(names) if name.strip().casefold() == key.casefold()]
        matches = [i for i in matches if names[i].strip() == key] or matches
        if len(matches) > 1:
            numbers = format_list([i + 1 for i in matches])
            raise self.make_error(f"{key!r} names {noun}s {numbers}. Give one by its number.")
        if matches:
            return matches[0]
        if key.isdecimal() and 1 <= int(key) <= len(names):
            return int(key) - 1
        raise self.make_error(
            f"there is no {noun} {key!r}. The {noun}s are {format_list(names, 50)}."
        )

    def check_column_count(self, column_count: int) -> None:
        """Raise ``DataFileError`` if ``column_count`` exceeds ``MAX_COLUMNS``."""
        if column_count > MAX_COLUMNS:
            raise self.make_error(
                f"the file has {column_count:,} columns, and the maximum is {MAX_COLUMNS:,}."
            )


def get_chunk_size(column_count: int) -> int:
    """Return the number of rows in a chunk of about a million cells."""
    return max(100, 1_000_000 // max(8, column_count))


def format_list(
    items: Sequence[object],
    limit: int = 10,
    total_count: int | None = None,
    format_item: Callable[[object], str] = repr,
) -> str:
    """Join the first ``limit`` of ``items``, and say how many of ``total_count`` are omitted."""
    text = ", ".join(map(format_item, items[:limit]))
    omitted_count = (total_count or len(items)) - limit
    if omitted_count > 0:
        text += f" and {omitted_count:,} more"
    return text
