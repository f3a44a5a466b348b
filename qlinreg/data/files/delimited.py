"""Stream delimited or space-aligned text through Arrow's CSV parser."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import accumulate, chain, groupby, islice
from pathlib import Path

import charset_normalizer
import numpy as np
import pyarrow as pa
from pyarrow import csv

from qlinreg.data.files.cells import detect_decimal_mark
from qlinreg.data.files.layout import Rows, build_chunk, detect_layout
from qlinreg.data.files.table import SAMPLE_ROWS, Chunk, Table, get_chunk_size

_SPACES = " "  # The separator that stands for any run of white space.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # Those that Excel writes, in order of preference.
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": _SPACES, "comma": ",", "semicolon": ";"}
_NUMBER = re.compile(r"[+-]?\d*[.,]?\d+([eE][+-]?\d+)?")


def read_delimited(table: Table, path: Path) -> None:
    """Set the columns and the chunk reader of ``table`` from the text file at ``path``."""
    options = table.options
    encoding = options.encoding or _detect_encoding(table, path)

    def read_batches(skip_count: int, batch_size: int) -> Iterator[tuple[int, list[str]]]:
        """Yield the number of the first line, and the lines, of each batch of the file.

        A batch has ``batch_size`` lines, or more if it would otherwise end inside a quoted field.
        """
        with (
            table.wrap_errors(f"text in --encoding {encoding}"),
            path.open(encoding=encoding) as file,
        ):
            line_number = 1 + sum(1 for _ in islice(file, skip_count))
            while lines := list(islice(file, batch_size)):
                text = "".join(lines)
                if '"' in text and text.count('"') % 2:
                    for line in islice(file, SAMPLE_ROWS):
                        lines.append(line)
                        if line.count('"') % 2:
                            break
                yield line_number, lines
                line_number += len(lines)

    def read_chunks(indices: Sequence[int]) -> Iterator[Chunk]:
        width = len(table.names)
        for line_number, lines in read_batches(leading_row_count, get_chunk_size(width)):
            row_numbers, records = _join_records(lines, separator, line_number)
            parsed, ragged_widths = _parse_records(records, separator, width)
            if not ragged_widths and len(parsed) == len(records) + 1:
                cells = {i: column.chunk(0)[:-1] for i, column in enumerate(parsed.columns)}
                yield Chunk(row_numbers, cells)
            else:
                rows = _split_lines(table, lines, separator, line_number)
                # A short row of space-aligned text does not show which field is absent.
                yield build_chunk(rows, width, pad_short_rows=separator != _SPACES)

    first_line_number, sample_lines = next(
        read_batches(options.skip_rows or 0, SAMPLE_ROWS), (1, ["\n"])
    )
    if "\0" in sample_lines[0]:
        raise table.make_error(
            f"the file is not {encoding} text. Decompress it, or pass --encoding."
        )
    _, first_lines = next(read_batches(first_line_number - 1, 100), (1, sample_lines))
    separator = options.separator or _detect_separator(table, first_lines)
    separator = _SEPARATOR_NAMES.get(separator.lower(), separator)
    if len(separator) != 1 or not separator.isascii() or separator in '"\r\n':
        raise table.make_error(
            f"--separator must be a character, 'tab' or 'space', not {separator!r}."
        )
    sample = _split_lines(table, sample_lines, separator, first_line_number)
    leading_row_count = detect_layout(table, sample, sample_lines)
    table.read_chunks = read_chunks
    body = (cell for number, row in sample.items() if number > leading_row_count for cell in row)
    expects_comma = separator == ";" or table.decimal == ","
    table.decimal = options.decimal or detect_decimal_mark(body, expects_comma=expects_comma)


def _detect_encoding(table: Table, path: Path) -> str:
    """Return the first of ``_ENCODINGS`` that decodes the file's first non-ASCII block."""
    with path.open("rb") as file:
        blocks = iter(lambda: file.read(1 << 16) + file.readline(1 << 20), b"")
        sample = next((block for block in blocks if not block.isascii()), b"")
    if len(sample) % 2:  # In UTF-16, readline stops in the middle of the two-byte line feed.
        sample += b"\0"
    # Ignore charset_normalizer's ranking of the matches, which mistakes a degree sign for Chinese,
    # and UTF-8 for cp1252.
    matches = charset_normalizer.from_bytes(sample, cp_isolation=_ENCODINGS, threshold=100)
    name = min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")
    if name != "utf_8":
        table.add_note(f"The text was read as {name}. --encoding names another encoding.")
    return name.replace("utf_8", "utf-8-sig")


def _detect_separator(table: Table, lines: list[str]) -> str:
    """Return the separator that splits most ``lines`` and yields the most numeric fields."""
    if len(table.expected_features) == 1:
        # A single column must not be split at a space in a label or at a decimal comma.
        cells = [line.strip().strip('"').casefold() for line in lines if line.strip()]
        has_header = cells[:1] == [table.expected_features[0].strip().casefold()]
        if has_header or (table.decimal == "," and all(map(_NUMBER.fullmatch, cells))):
            return "\t"
    number_counts = {}
    number_fractions = {}
    is_rectangular = {}
    for separator in ("\t", ";", ",", "|", _SPACES):
        with suppress(ValueError):  # Valid quotes can be invalid under the wrong separator.
            all_rows = _split_lines(table, lines, separator, 1).values()
            rows = [row for row in all_rows if any(row) and not row[0].startswith("#")]
            if 2 * sum(len(row) > 1 for row in rows) > len(rows):
                number_count = sum(bool(_NUMBER.fullmatch(cell)) for cell in chain(*rows))
                number_counts[separator] = number_count
                number_fractions[separator] = number_count / sum(map(len, rows))
                is_rectangular[separator] = len(set(map(len, rows))) == 1
    if is_rectangular.get("\t") and is_rectangular.get(_SPACES) is False:
        number_counts.pop(_SPACES)  # The spaces are inside tab-separated cells, as in "1 030".
    # Spaces also occur inside dates and addresses, so choose them only if they give both a higher
    # count and a higher fraction of numeric fields than the best other separator.
    delimiters = (separator for separator in number_counts if separator != _SPACES)
    delimiter = max(delimiters, key=number_counts.__getitem__, default=",")
    is_aligned = all(
        scores.get(_SPACES, -1) > scores.get(delimiter, -1)
        for scores in (number_counts, number_fractions)
    )
    return _SPACES if is_aligned else delimiter


def _join_records(
    lines: list[str], separator: str, first_line_number: int
) -> tuple[np.ndarray, list[str]]:
    """Group ``lines`` into CSV records, and return each one's first line number and its text.

    A quoted field may span lines, and Arrow does not report line numbers. Spaces around quoted
    fields are removed and, in space-aligned text, each run of white space becomes one space.
    """
    if separator == _SPACES:
        # Join "#" to the first word of a comment, so that it does not count as a field.
        lines = ["#" + line[1:].lstrip() if line.startswith("#") else line for line in lines]
        lines = [" ".join(line.split()) + "\n" for line in lines]
    text = "".join(lines)
    if '"' not in text or not any(
        line.count('"') % 2 or f'{separator} "' in line for line in lines
    ):
        return np.arange(first_line_number, first_line_number + len(lines)), lines
    field_character = rf"[^{re.escape(separator)}\n]"
    quoted_field = rf'(?<!{field_character}) *("(?:[^"]|"")*+") *?(?!{field_character})'
    # Universal newlines removed every "\r", so it can stand for a line break inside quotes.
    text = re.sub(quoted_field, lambda field: field[1].replace("\n", "\r"), text)
    records = [line.replace("\r", "\n") + "\n" for line in text.removesuffix("\n").split("\n")]
    line_counts = (record.count("\n") for record in records[:-1])
    return np.array([*accumulate(line_counts, initial=first_line_number)]), records


def _split_lines(table: Table, lines: list[str], separator: str, first_line_number: int) -> Rows:
    """Split ``lines`` into trimmed fields, and return each row's fields by its line number.

    Arrow's CSV parser needs a fixed field count, so rows are parsed in groups of equal count.
    """
    row_numbers, records = _join_records(lines, separator, first_line_number)
    parsed, ragged_widths = _parse_records(records, separator, 1)
    if len(parsed) + len(ragged_widths) != len(records) + 1:
        pairs = zip(row_numbers, records, strict=True)
        unbalanced_rows = (number for number, record in pairs if record.count('"') % 2)
        raise table.make_error(
            f"row {next(unbalanced_rows, first_line_number)} cannot be split. Check its quotation "
            "marks and --separator."
        )
    widths = [ragged_widths.get(i, 1) for i in range(len(records))]
    table.check_column_count(max(widths))
    rows = {}
    for width, group in groupby(np.argsort(widths), widths.__getitem__):
        indices = sorted(group)
        parsed, _ = _parse_records([records[i] for i in indices], separator, width)
        for i, *cells in zip(indices, *parsed.to_pydict().values(), strict=False):
            rows[int(row_numbers[i])] = [cell.strip() for cell in cells]
    return dict(sorted(rows.items()))


def _parse_records(
    records: list[str], separator: str, width: int
) -> tuple[pa.Table, dict[int, int]]:
    """Parse CSV ``records`` into an Arrow table of those that have exactly ``width`` fields.

    Also return the field count of every other record, by its index in ``records``. The table ends
    with one extra empty row, which is absent if a quote is never closed.
    """
    ragged_rows: dict[csv.InvalidRow, str] = {}
    parse_options = csv.ParseOptions(delimiter=separator, ignore_empty_lines=False)
    parse_options.invalid_row_handler = lambda row: ragged_rows.setdefault(row, "skip")
    data = "".join([*records, "\n" if records[-1].endswith("\n") else "\n\n"]).encode()
    types = {str(i): pa.string() for i in range(width)}
    read_options = csv.ReadOptions(
        column_names=list(types), block_size=len(data) + 1, use_threads=False
    )
    convert_options = csv.ConvertOptions(column_types=types)
    parsed = csv.read_csv(pa.py_buffer(data), read_options, parse_options, convert_options)
    return parsed, {row.number - 1: row.actual_columns for row in ragged_rows}
