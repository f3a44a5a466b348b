"""Parse cells as numbers or labels."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from qlinreg.data.files.table import Table

# Case-sensitive, because "Na" is sodium. "None" is omitted, because it is a common level.
MISSING = re.compile(r"|NA|N/A|n/a|NaN|nan|NULL|null|<NA>|[?.]|#N/A|#NAME\?|#[A-Z/0]+!")
# Digits and punctuation: a value and not a name, even if it cannot be parsed.
NUMBER_LIKE = re.compile(r"[-+\u2212($€£]*[.,]?\d[-+\d.,eE\s%)/:']*")
FRACTION = re.compile(r"[+-]?\d*([.,])\d+([eE][+-]?\d+)?")
PLAIN_NUMBER = r"^[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?$"


def has_numeric_type(cells: pa.Array) -> bool:
    """Return whether ``cells`` has an integer or floating-point type."""
    return bool(pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type))


def parse_numbers(cells: pa.Array, table: Table) -> np.ndarray:
    """Parse ``cells`` as float64 with the decimal mark ``table.decimal``, or NaN if invalid."""
    if has_numeric_type(cells):
        return cells.to_numpy(zero_copy_only=False).astype(float, copy=False)
    text = cells.cast(pa.string())
    decimal = table.decimal
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # Fast path: every cell is a plain number.
            return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    text = pc.replace_substring(pc.utf8_trim_whitespace(text), "\u2212", "-")
    # Accept thousands separators only if the user has specified the decimal mark.
    if table.options.decimal:
        separator = "[., '\u00a0\u202f]".replace(decimal, "")
        pattern = rf"^[+-]?[1-9]\d{{0,2}}({separator}\d{{3}})+([{decimal}]\d*)?$"
        ungrouped = pc.replace_substring_regex(text, separator, "")
        text = pc.if_else(pc.match_substring_regex(text, pattern), ungrouped, text)
    # Make cells with a "." invalid, so that "1.234", which may mean 1234, is not read as 1.234.
    if decimal == ",":
        text = pc.replace_substring(pc.replace_substring(text, ".", "_"), ",", ".")
    text = pc.if_else(pc.match_substring_regex(text, PLAIN_NUMBER), text, None)
    return text.cast(pa.float64()).to_numpy(zero_copy_only=False)


def parse_labels(cells: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Return ``labels, indices`` such that ``labels[indices]`` is the trimmed text of ``cells``."""
    if pa.types.is_floating(cells.type):
        cells = pc.if_else(pc.is_nan(cells), None, cells)
    encoded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    texts = encoded.dictionary.to_pylist()
    labels = [unicodedata.normalize("NFC", text.rstrip("\0").strip()) for text in texts]
    return np.array(labels, dtype=object), encoded.indices.to_numpy()


def is_blank(cells: pa.Array) -> np.ndarray:
    """Return a Boolean mask of the ``cells`` that are null, NaN or white space."""
    if cells.type in (pa.string(), pa.large_string()):
        return np.asarray(pc.equal(pc.utf8_trim_whitespace(cells), "").fill_null(True))
    return np.asarray(cells.is_null(nan_is_null=True))


def detect_decimal_mark(cells: Iterable[str], *, expects_comma: bool = False) -> str:
    """Return "," if ``cells`` has a value such as 12,5 and none such as 12.5, and otherwise ".".

    With ``expects_comma``, a value such as 1.234, whose point may be a thousands separator, also
    selects the comma. The parser then rejects that value as ambiguous, instead of reading 1234 as a
    number 1,000 times smaller.
    """
    mark = "."
    for cell in cells:
        if re.fullmatch(r"[+-]?[1-9]\d{0,2}[.,]\d{3}", cell):
            if expects_comma and "." in cell:
                mark = ","
        elif fraction := FRACTION.fullmatch(cell):
            mark = fraction[1]
            if mark == ".":
                break
    return mark
