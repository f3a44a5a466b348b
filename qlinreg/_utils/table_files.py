"""Render tables as CSV and LaTeX. Text is never left as a spreadsheet formula or a TeX command."""

import re

import pandas as pd

from qlinreg._utils.formatting import escape_latex, escape_spreadsheet_formula
from qlinreg._utils.tables import Table

_NUMBER = r"-?(?:inf|\d[\d,]*(?:\.\d+)?(?:e[-+]\d+)?)"
_NUMERIC_CELL = re.compile(rf"{_NUMBER}(?: ± {_NUMBER})?", re.ASCII)
# A text column with a longer cell wraps.
_MAX_UNWRAPPED_LENGTH = 40
_LATEX_TEMPLATE = r"""%% Requires \usepackage{booktabs,graphicx}
\begin{table}
\centering
\caption{%(caption)s}
\label{tab:%(label)s}
\smallskip
\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%%
\begin{tabular}{%(alignments)s}
\toprule
%(header)s
\midrule
%(rows)s
\bottomrule
\end{tabular}}
\end{table}
"""


def render_csv(frame: pd.DataFrame) -> str:
    """Render the columns of ``frame`` as CSV, with numbers at full precision and text escaped."""
    escaped = frame.astype(object).map(_escape_csv_cell).rename(columns=_escape_csv_cell)
    return escaped.to_csv(index=False, lineterminator="\n")


def render_latex(table: Table, label: str) -> str:
    r"""Render ``table`` as a LaTeX float, which shrinks to the line width if it is wider.

    ``\ref{tab:<label>}`` refers to it. ``label`` is not escaped.
    """
    _, *value_columns = zip(table.header, *table.rows, strict=True)
    alignments = ["l", *(_get_latex_alignment(column[1:]) for column in value_columns)]
    rows = [[escape_latex(name), *map(_format_latex_cell, cells)] for name, *cells in table.rows]
    return _LATEX_TEMPLATE % {
        "caption": escape_latex(table.title),
        "label": label,
        "alignments": "".join(alignments),
        "header": _join_latex_cells([escape_latex(heading) for heading in table.header]),
        "rows": "\n".join(map(_join_latex_cells, rows)),
    }


def _escape_csv_cell(value: object) -> object:
    if pd.api.types.is_number(value) or value is None:
        return value
    return escape_spreadsheet_formula(str(value))


def _get_latex_alignment(cells: tuple[str, ...]) -> str:
    if all(_NUMERIC_CELL.fullmatch(cell) for cell in cells if cell):
        return "r"
    return "l" if max(map(len, cells)) <= _MAX_UNWRAPPED_LENGTH else r"p{0.45\linewidth}"


def _format_latex_cell(cell: str) -> str:
    """Typeset a number, or a number with its interval, in math mode. Escape any other text."""
    if not _NUMERIC_CELL.fullmatch(cell):
        return escape_latex(cell)
    formula = re.sub(r"e([-+]\d+)", lambda match: rf"\times10^{{{int(match[1])}}}", cell)
    formula = formula.replace(",", "{,}").replace("±", r"\pm").replace("inf", r"\infty")
    return f"${formula}$"


def _join_latex_cells(cells: list[str]) -> str:
    return " & ".join(cells) + r" \\"
