"""Find the columns that hold data, and infer whether each is numeric or categorical."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
import pyarrow as pa

from qlinreg.data.files.cells import (
    MISSING,
    NUMBER_LIKE,
    PLAIN_NUMBER,
    has_numeric_type,
    is_blank,
    parse_labels,
    parse_numbers,
)
from qlinreg.data.files.issues import Issue
from qlinreg.data.files.table import SAMPLE_ROWS, Table, format_list

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DATE = (
    rf"(?i:(\d{{1,4}}([-/.])\d\d?\2\d{{1,4}}|\d{{4}}-[01]\d|\d\d?:\d\d(:[\d.]+)?"
    rf"|(\d\d?[- ])?{_MONTH}[- ]\d[\d, ]*)([ T].*)?)"
)
_AMBIGUOUS_MARKS = "has decimal or thousands marks. Say which with --decimal ',' or --decimal '.'"
# Patterns of values that are present but cannot be parsed safely, with the reason.
_UNSUPPORTED_NOTATIONS = {
    _DATE: "is a date or a time",
    r"\(\d[\d.,]*\)|\d[\d.,]*-": "may be a negative number that lacks a leading minus sign",
    r"[-+\u2212]?\d+([.,'\s]\d+)+": _AMBIGUOUS_MARKS,
}
_NUMBER_WITH_UNIT = r"[-+]?\d[\d.,]*(\s+\S+|[^\W\d]{1,3})|[-+]?\d+[.,]\d+\D+"
_QUANTITY_LIKE = re.compile(f"{_DATE}|{_NUMBER_WITH_UNIT}|{NUMBER_LIKE.pattern}")
# Age bands, ordinals, and names such as 1Fam or 1.5Story.
_LABEL_WITH_DIGITS = re.compile(r"\d\d?-\d\d?|\d+\+|\d+(st|nd|rd|th)( \w+)?|[\d.]+[A-Z][a-z]{2,}")


@dataclass(frozen=True)
class Column:
    """Describe a feature, target or group column."""

    index: int
    name: str
    is_feature: bool = True
    # True if the user or the file format declared it categorical. Any label is then accepted.
    is_declared_categorical: bool = False
    is_categorical: bool = False
    is_float32: bool = False
    # A categorical feature's distinct labels, once the whole file has been read.
    levels: tuple[str, ...] = ()
    na_values: frozenset[str] = frozenset()
    issue: Issue | None = None  # Set if the column cannot be used.

    def format_option(self, flag: str) -> str:
        """Return ``flag`` with the column's name, quoted for a comma-separated list and a shell."""
        name = self.name
        if re.search('[,"\n]', name):
            name = '"' + name.replace('"', '""') + '"'
        return f"{flag} {shlex.quote(name)}"

    def make_issue(self, message: str, reason: str = "") -> Issue:
        """Return an error report for this column, with ``message`` and a suggested fix.

        The fix is ``--exclude`` for a feature, and otherwise choosing another column with
        ``--target``. Reports with the same ``reason`` are merged in the final error message.
        """
        if self.is_feature:
            return Issue(message, self.format_option("--exclude"), repr(self.name), reason)
        return Issue(f"{message} Correct it, or choose another column with --target.")

    def make_cell_issue(self, row_number: int, text: str, *, is_code: bool = False) -> Issue:
        """Return an error report that explains why the cell ``text`` in this column is invalid.

        ``is_code`` means that ``text`` is a number that stands for a missing value, such as -999.
        """
        hint = ""
        label_hint = ""
        if self.is_feature:
            label_hint = f" If it is a label, pass {self.format_option('--categorical')}."
        if not text:
            reason = "is empty"
        elif self.is_na_value(text):
            reason = "is listed in --na-values"
        elif is_code:
            reason = "looks like a missing-value code"
            hint = " If it is data, pass --keep-negatives, which keeps codes of either sign."
        elif MISSING.fullmatch(text):
            reason = "marks a missing value"
            hint = label_hint if self.is_categorical else ""
        else:
            reason = describe_notation(text) or "is not a plain number"
            hint = label_hint
        cell = f"row {row_number}, column {self.name!r}"
        if text:
            message = f"{cell} holds {text if is_code else repr(text)}, which {reason}.{hint}"
            location = f"{self.name!r} (row {row_number}: {text})"
        else:
            message = f"{cell} {reason}."
            location = f"{self.name!r} (row {row_number})"
        issue = Issue(message) if reason == _AMBIGUOUS_MARKS else self.make_issue(message)
        return replace(issue, location=location, reason=reason)

    def get_na_numbers(self, cell_type: pa.DataType) -> list[float]:
        """Return the user's numeric missing-value markers, at the precision of ``cell_type``."""
        numbers = [number for text in self.na_values if (number := _parse_float(text)) is not None]
        if numbers and cell_type == pa.float32():
            return np.array(numbers, np.float32).tolist()
        return numbers

    def is_na_value(self, text: str) -> bool:
        """Return whether ``text`` equals a user's missing-value marker, as text or as a number."""
        if not self.na_values:
            return False
        number = _parse_float(text)
        if number is None:
            return text in self.na_values
        return number in map(_parse_float, self.na_values)


def describe_notation(text: str) -> str | None:
    """Return why ``text`` cannot be read as a number, if it is a date or an ambiguous number.

    Examples are 2020-01-31, (12) and 1,234.5. Return None for any other text.
    """
    for pattern, reason in _UNSUPPORTED_NOTATIONS.items():
        if re.fullmatch(pattern, text):
            return reason
    return None


def find_data_columns(table: Table) -> list[int]:
    """Return the indices of the columns of ``table`` that are neither empty nor a row index."""
    indices = list(range(len(table.names)))
    empty_indices = indices
    for chunk in table.read_chunks(indices):
        empty_indices = [i for i in empty_indices if is_blank(chunk.cells[i]).all()]
        if not empty_indices:
            break
    if empty_indices == indices:
        raise table.make_error("there are no rows of data.")
    if empty_indices:
        empty_names = [table.names[i] for i in empty_indices]
        table.add_note(f"Ignored empty columns: {format_list(empty_names)}.")
    table.index_columns += [i for i in indices if re.match(r"Unnamed: 0\b", table.names[i])]
    return [i for i in indices if i not in empty_indices and i not in table.index_columns]


def infer_types(table: Table, columns: Sequence[Column]) -> list[Column]:
    """Return copies of ``columns`` marked as numeric or categorical, from their first values.

    If a column's type is unclear, or it has no values, its ``issue`` field holds an error report.
    """
    inferred = {
        column: replace(column, is_categorical=True) if column.is_declared_categorical else None
        for column in columns
    }
    for row_numbers, cells, _ in table.read_chunks([column.index for column in columns]):
        for start, column in product(range(0, len(row_numbers), SAMPLE_ROWS), columns):
            if inferred[column] is None:
                sample = cells[column.index][start : start + SAMPLE_ROWS]
                inferred[column] = _infer_type(table, column, row_numbers[start:], sample)
        if all(inferred.values()):
            break
    return [
        inferred[column]
        or replace(column, issue=column.make_issue(f"{column.name!r} has no values.", "no values"))
        for column in columns
    ]


def _infer_type(
    table: Table, column: Column, row_numbers: np.ndarray, cells: pa.Array
) -> Column | None:
    """Return ``column`` marked as numeric or categorical, according to the sample ``cells``.

    Return None if all of ``cells`` are missing. If the type is unclear, the result's ``issue``
    field holds an error report.
    """
    if has_numeric_type(cells) and not is_blank(cells).all():
        return replace(column, is_float32=cells.type == pa.float32())
    try:
        labels, label_indices = parse_labels(cells)
    except pa.ArrowException:
        reason = f"has the type {cells.type}"
        return replace(column, issue=column.make_issue(f"{column.name!r} {reason}.", reason))
    is_text = np.isnan(parse_numbers(pa.array(labels), table))
    is_present = np.ones(len(labels), dtype=bool)
    is_present[is_text] = [not MISSING.fullmatch(label) for label in labels[is_text]]
    if column.na_values:
        is_present &= [not column.is_na_value(label) for label in labels]
    if not is_present.any():
        return None
    is_word = is_present & is_text
    if 2 * is_word[label_indices].sum() <= is_present[label_indices].sum():
        if table.is_typed:
            table.add_note(
                f"Column {column.name!r} is stored as {cells.type} and was read as numbers."
            )
        return column
    words = list(labels[is_word])
    quantities = [
        word
        for word in words
        if _QUANTITY_LIKE.fullmatch(word) and not _LABEL_WITH_DIGITS.fullmatch(word)
    ]
    if len(words) == is_present.sum() and 2 * len(quantities) <= len(words):
        return replace(column, is_categorical=True)
    text = (quantities or words)[0]
    row_number = row_numbers[list(labels[label_indices]).index(text)]
    return replace(column, issue=column.make_cell_issue(row_number, text))


def _parse_float(text: str) -> float | None:
    """Return the value of ``text``, with either decimal mark, or None if it is not a number."""
    text = text.replace(",", ".")
    return float(text) if re.fullmatch(PLAIN_NUMBER, text) else None
