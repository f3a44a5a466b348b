"""Formatting of text and numbers for display."""

import math
import re
from collections.abc import Iterable
from itertools import groupby

_LATEX_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "#$%&_{}"},
        # After a line break, these would be parsed as its arguments.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
    }
)
# Spreadsheets also accept the full-width forms of =, +, - and @.
_FORMULA_START = re.compile(r'(?:^|(?<=;))(?=[ "]*[=+\-@\uff1d\uff0b\uff0d\uff20])')


def escape_control_characters(text: object) -> str:
    """Return ``str(text)`` with unprintable characters escaped, so a terminal only shows them."""
    return "".join(
        character if character.isprintable() else character.encode("unicode_escape").decode()
        for character in str(text)
    )


def format_number(value: object, digits: int = 3) -> str:
    """Format ``value`` as a table cell.

    None and NaN give an empty string. Integers below 1e7 are written in full, other numbers with
    ``digits`` significant digits, and any other value as escaped text.
    """
    if not isinstance(value, int | float):
        return "" if value is None else escape_control_characters(value)
    if value != value:  # NaN. math.isnan would overflow on a very large integer.
        return ""
    if abs(value) < 1e7 and value == round(value):
        return f"{round(value):,}"
    return f"{value:.{digits}g}"


def format_ranges(integers: Iterable[int]) -> str:
    """Format distinct ``integers`` in ascending order, with runs abbreviated as in ``1-3, 7``."""
    ranges = []
    for _, pairs in groupby(enumerate(sorted(integers)), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (integer for _, integer in pairs)
        ranges.append(f"{first}-{rest[-1]}" if rest else str(first))
    return ", ".join(ranges)


def round_up(value: float) -> int:
    """Round ``value`` up to an integer with at most three significant digits."""
    unit = 10 ** max(0, math.floor(math.log10(max(value, 1))) - 2)
    return math.ceil(value / unit) * unit


def escape_latex(text: str) -> str:
    """Escape ``text`` so that LaTeX typesets it literally, and runs no command in it.

    Greek letters become math symbols. Other non-ASCII characters are unchanged, so a script that
    pdfLaTeX lacks needs LuaLaTeX or XeLaTeX.
    """
    from pylatexenc.latexencode import unicode_to_latex

    escaped = text.translate(_LATEX_ESCAPES)
    escaped = re.sub(r"-(?=-)", "-{}", escaped)  # Two hyphens would form a dash.
    return re.sub(r"[\u0391-\u03c9]", lambda letter: unicode_to_latex(letter[0]), escaped)


def escape_spreadsheet_formula(text: str) -> str:
    """Insert an apostrophe wherever a spreadsheet would read the CSV cell ``text`` as a formula.

    That is at the start and, since some locales split CSV files there, after a semicolon.
    """
    return _FORMULA_START.sub("'", escape_control_characters(text))
