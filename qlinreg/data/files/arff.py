"""Read Weka's ARFF format, with dense or sparse instances."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from qlinreg.data.files.table import Chunk, Table

_QUOTED = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\""""
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\S.*)")
_FIELD = re.compile(rf",\s*({_QUOTED}|[^,]*?)\s*(?=,|$)")
_WORD = re.compile(rf"{_QUOTED}|\S+")
_SPARSE_ENTRY = re.compile(rf"\s*(\d+)\s+({_QUOTED}|[^,]*?)\s*(?:,|$)")
_WEIGHT = re.compile(r"(.+?)[,\s]*\{\s*([\d.eE+-]+)\s*\}")
_NUMERIC_TYPES = ("numeric", "real", "integer")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


class _Attribute(NamedTuple):
    name: str
    type: str
    labels: tuple[str, ...] = ()  # The values that a nominal attribute declares.


def read_arff(table: Table, path: Path) -> None:
    """Set the columns and the chunk reader of ``table`` from the ARFF file at ``path``."""
    with path.open(encoding=table.options.encoding or "utf-8-sig") as file:
        lines = filter(None, map(_strip_comment, file))
        attributes = _parse_header(lines)
        records = list(_parse_instances(table, lines, attributes))
    width = len(attributes)
    misaligned = [row for row, record in enumerate(records, 1) if len(record) != width]
    records = [record if len(record) == width else [""] * width for record in records]
    cells = {}
    for index, attribute in enumerate(attributes):
        values = [record[index] for record in records]
        cells[index] = _convert_values(table, attribute, values)
        if attribute.type == "nominal":
            table.categorical_columns.append(index)
        elif attribute.type == "string" and len(set(values)) == len(values):
            table.index_columns.append(index)
    chunk = Chunk(np.arange(len(records)) + 1, cells, misaligned)
    table.names = [attribute.name for attribute in attributes]
    table.read_chunks = lambda _: iter([chunk])


def _parse_header(lines: Iterator[str]) -> list[_Attribute]:
    """Consume ``lines`` through ``@data``, and return the declared attributes."""
    attributes: list[_Attribute] = []
    for line in lines:
        if line.lower().startswith("@data"):
            return attributes
        if not line.lower().startswith("@attribute"):
            continue
        if not (match := _ATTRIBUTE.fullmatch(line)):
            raise ValueError(f"{line!r} needs a name and a type")
        name = _unquote_value(match[1])
        type_name = match[2].split()[0].lower()
        if type_name.startswith("{"):
            attributes.append(_Attribute(name, "nominal", tuple(_split_fields(match[2][1:-1]))))
        elif type_name in (*_NUMERIC_TYPES, "string", "date"):
            attributes.append(_Attribute(name, type_name))
        else:
            raise ValueError(f"attribute {name!r} has the unsupported type {type_name!r}")
    raise ValueError("there is no @data line")


def _parse_instances(
    table: Table, lines: Iterator[str], attributes: list[_Attribute]
) -> Iterator[list[str]]:
    """Yield the fields of each ARFF data row, and raise if the rows' weights are not all equal."""
    # A row in ARFF's sparse format omits each value that is 0 or, for a nominal attribute, its
    # first declared label.
    defaults = [attribute.labels[0] if attribute.labels else "0" for attribute in attributes]
    first_weight = 1.0
    for row, line in enumerate(lines, 1):
        match = _WEIGHT.fullmatch(line) if line.endswith("}") else None
        weight = float(match[2]) if match else 1.0
        if row == 1:
            first_weight = weight
        if weight != first_weight:
            raise table.make_error(
                f"row {row} has the instance weight {weight:g} and row 1 has {first_weight:g}, "
                "but weights are not read from files. Remove them, and pass them to fit() as "
                "sample_weight."
            )
        instance = match[1] if match else line
        if instance.startswith("{"):
            yield _expand_sparse_instance(instance, defaults)
        else:
            fields = _split_fields(instance)
            yield fields[:-1] if instance.endswith(",") and len(fields) > len(defaults) else fields


def _expand_sparse_instance(instance: str, defaults: list[str]) -> list[str]:
    """Return all fields of the sparse ARFF row ``{index value, ...}``, or [] if it is invalid.

    A field that the row omits takes its value from ``defaults``.
    """
    entries = instance[1:-1].strip()
    values = {int(index): _unquote_value(text) for index, text in _SPARSE_ENTRY.findall(entries)}
    is_malformed = not instance.endswith("}") or _SPARSE_ENTRY.sub("", entries)
    if is_malformed or max(values, default=0) >= len(defaults):
        return []
    return [values.get(index, default) for index, default in enumerate(defaults)]


def _convert_values(table: Table, attribute: _Attribute, values: list[str]) -> pa.Array:
    """Check ``values`` against the type of ``attribute``, and return them as a column."""
    is_numeric = attribute.type in _NUMERIC_TYPES
    valid_labels = {"", *attribute.labels}
    numbers = []
    for row, value in enumerate(values, 1):
        try:
            if is_numeric:
                numbers.append(float(value or "nan"))
            elif attribute.labels and value not in valid_labels:
                raise ValueError(value)
        except ValueError:
            raise table.make_error(
                f"row {row}, column {attribute.name!r} holds {value!r}, which its {attribute.type} "
                "@attribute does not allow."
            ) from None
    if is_numeric:
        return pa.array(numbers, pa.float64())
    if attribute.type == "date":  # Mark a date such as 19990131, or it would parse as a number.
        values = [f"{value} (date)" if value.isdecimal() else value for value in values]
    return pa.array(values, pa.string())


def _split_fields(text: str) -> list[str]:
    """Split ``text`` at the commas outside quotes, or at white space if there are none."""
    words = _WORD.findall(text)
    has_commas = any("," in word and word[0] not in "'\"" for word in words)
    return [
        _unquote_value(field) for field in (_FIELD.findall("," + text) if has_commas else words)
    ]


def _unquote_value(text: str) -> str:
    """Remove quotes and escapes from ``text``. The missing value ``?`` becomes ``""``."""
    if len(text) > 1 and text[0] in "'\"" and text[-1] == text[0]:
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text[1:-1])
    return "" if text == "?" else text


def _strip_comment(line: str) -> str:
    match = _BEFORE_COMMENT.match(line) if "%" in line else None
    return (match[0] if match else line).strip()
