"""One-hot encode the categorical features, and assemble the feature matrix."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from qlinreg.data.files.cells import PLAIN_NUMBER
from qlinreg.data.files.columns import Column
from qlinreg.data.files.issues import Issue
from qlinreg.data.files.rows import Block, RowReader
from qlinreg.data.files.table import Table, format_list, get_chunk_size

MAX_LEVELS = 256


def is_probable_identifier(level_count: int, row_count: int) -> bool:
    """Return whether a text column has a distinct value in nearly every row."""
    return level_count > max(2, 0.9 * row_count)


def find_levels(reader: RowReader, features: Sequence[Column]) -> list[Column]:
    """Return ``features`` with the ``levels`` of each categorical one set to its distinct labels.

    Only the rows that ``reader`` accepts as valid count.
    """
    levels_by_column: dict[Column, set[str]] = {
        column: set() for column in features if column.is_categorical
    }
    if not levels_by_column and not reader.column_issues:
        return list(features)
    initial_pass_count = reader.pass_count
    for block in reader.scan_blocks():
        for column, levels in levels_by_column.items():
            labels, label_indices = block.labels[column.index]
            if len(levels) <= MAX_LEVELS:
                levels.update(labels[np.bincount(label_indices).nonzero()])
    # If the reader read the file more than once, it found more invalid rows after yielding them.
    # Start again, so that labels that occur only in those rows are not levels.
    if reader.pass_count > initial_pass_count + 1:
        return find_levels(reader, features)
    for column, levels in levels_by_column.items():
        if issue := _find_level_issue(column, sorted(levels), reader.valid_row_count):
            reader.column_issues[column.index] = issue
        note = f"Column {column.name!r} is one-hot encoded. Its levels are "
        note += f"{format_list(sorted(levels))}."
        if "NA" in levels:
            note += " 'NA' is a level, not a missing value."
        reader.table.add_note(note)
    reader.report_issues()
    return [
        replace(column, levels=tuple(sorted(levels_by_column.get(column, ()))))
        for column in features
    ]


def iterate_matrices(
    reader: RowReader, features: Sequence[Column]
) -> Iterator[tuple[Block, np.ndarray]]:
    """Yield each block of parsed rows from ``reader``, together with its feature matrix.

    The matrix has shape (rows, encoded features): categorical features are one-hot encoded.
    """
    dtype = np.float32 if all(column.is_float32 for column in features) else np.float64
    # One-hot encoding adds columns, so split the reader's blocks of rows to bound the memory.
    block_size = 2 * get_chunk_size(sum(len(column.levels) or 1 for column in features))
    for full_block in reader:
        for start in range(0, len(full_block.row_numbers), block_size):
            block = full_block.select_rows(slice(start, start + block_size))
            numeric_columns = iter(block.numbers)
            parts = [
                _encode_column(reader.table, column, block)
                if column.levels
                else next(numeric_columns)
                for column in features
            ]
            X = np.vstack(parts) if block.labels else block.numbers[: len(parts)]  # Avoid a copy.
            yield block, X.T.astype(dtype, copy=False)


def _encode_column(table: Table, column: Column, block: Block) -> np.ndarray:
    """One-hot encode the categorical ``column`` for the rows in ``block``.

    The result has shape (levels, rows). Raise ``DataFileError`` for a label that is not in
    ``column.levels``.
    """
    from sklearn.preprocessing import OneHotEncoder  # It imports scipy.stats, which is slow.

    labels, label_indices = block.labels[column.index]
    levels_by_key = {_normalize_label(level): level for level in column.levels}
    matched_levels = [
        [label if label in column.levels else levels_by_key.get(_normalize_label(label), label)]
        for label in labels
    ]
    encoder = OneHotEncoder(categories=[list(column.levels)], handle_unknown="ignore", dtype=bool)
    indicators = encoder.fit_transform(np.array(matched_levels, dtype=object)).toarray()
    unknown_offsets = np.flatnonzero(~indicators.any(axis=1)[label_indices])
    if unknown_offsets.size:
        offset = unknown_offsets[0]
        raise table.make_error(
            f"row {block.row_numbers[offset]}, column {column.name!r} holds "
            f"{labels[label_indices[offset]]!r}, but the training rows have only "
            f"{format_list(column.levels)}."
        )
    return indicators[label_indices].T


def _normalize_label(label: str) -> str | float:
    """Return a key that is equal for two spellings of a label, like true and TRUE, or 1 and 1.0."""
    if re.fullmatch(PLAIN_NUMBER, label):
        return float(label)
    return label.lower() if label.lower() in ("true", "false") else label


def _find_level_issue(column: Column, levels: list[str], row_count: int) -> Issue | None:
    """Return an error report if the categorical ``column`` should not be one-hot encoded.

    That is so if its distinct labels, ``levels``, are too many, are nearly unique among the
    ``row_count`` rows, or are spelled inconsistently. Otherwise return None.
    """
    subject = f"column {column.name!r}"
    if len(levels) > MAX_LEVELS:
        message = f"{subject} has more than {MAX_LEVELS} levels, the maximum."
        return column.make_issue(message, "levels")
    if column.is_declared_categorical:
        return None
    option = column.format_option("--categorical")
    if is_probable_identifier(len(levels), row_count):
        message = (
            f"{subject} has {len(levels)} levels in {row_count} rows, so it looks like an "
            f"identifier. If it is not, pass {option}."
        )
        return column.make_issue(message, "identifier")
    levels_by_key: dict[str, str] = {}
    for level in levels:
        key = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".")
        other = levels_by_key.setdefault(key, level)
        if other != level:
            message = (
                f"{subject} has both {other!r} and {level!r}. If they are the same level, spell "
                "them identically."
            )
            return Issue(message, option, repr(column.name), "spelling")
    return None
