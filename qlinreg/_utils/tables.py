"""Tables of strings, rendered for a terminal or as HTML. Cells are never parsed as markup."""

import html
import io
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console, ConsoleOptions, Group, RenderableType, RenderResult
from rich.table import Column
from rich.table import Table as RichTable
from rich.text import Text

from qlinreg._utils.formatting import escape_control_characters, format_number


@dataclass(frozen=True)
class Table:
    """A titled table of formatted cells, whose first column holds the row labels."""

    title: str
    header: list[str]
    rows: list[list[str]]

    @classmethod
    def from_frame(cls, title: str, frame: pd.DataFrame, digits: int = 3) -> Table:
        """Format ``frame`` to ``digits`` significant digits, and omit its empty columns."""
        frame = frame.dropna(axis=1, how="all").astype(object)
        rows = [
            [escape_control_characters(label), *(format_number(value, digits) for value in row)]
            for label, *row in frame.itertuples()
        ]
        header = ["", *map(escape_control_characters, frame.columns)]
        return cls(escape_control_characters(title), header, rows)

    def __rich_console__(self, console: Console, options: ConsoleOptions) -> RenderResult:
        """Split the columns into sub-tables that fit the terminal, so that no number wraps."""
        labels, *columns = zip(self.header, *self.rows, strict=True)
        label_width = min(max(map(cell_len, labels)), options.max_width // 2)
        column_groups: list[list[tuple[str, ...]]] = []
        remaining_width = 0
        for column in columns:
            width = max(map(cell_len, column)) + 2
            if width > remaining_width:
                column_groups.append([])
                remaining_width = options.max_width - label_width
            column_groups[-1].append(column)
            remaining_width -= width
        yield Text(self.title, style="bold")
        for group in column_groups:
            subtable = RichTable(
                Column(width=label_width, overflow="fold"),
                *(Column(Text(column[0]), justify="right", overflow="fold") for column in group),
                box=box.SIMPLE_HEAD,
                show_edge=False,
                padding=(0, 0, 0, 1),
                pad_edge=False,
            )
            for row in list(zip(labels, *group, strict=True))[1:]:
                subtable.add_row(*map(Text, row))
            yield from (subtable, Text())


def build_renderable(tables: Iterable[Table], notes: Sequence[str] = ()) -> Group:
    """Return a Rich renderable of ``tables``, followed by one line per note."""
    return Group(*tables, *(Text(escape_control_characters(note)) for note in notes))


def render_text(renderable: RenderableType) -> str:
    """Render a Rich renderable as plain text, 120 characters wide."""
    text = io.StringIO()
    Console(file=text, width=120, color_system=None, force_jupyter=False).print(renderable)
    return text.getvalue()


def render_html(tables: Iterable[Table], notes: Sequence[str] = ()) -> str:
    """Render ``tables`` as an HTML fragment, followed by one paragraph per note."""
    blocks = [
        f"<h3>{html.escape(table.title)}</h3>"
        f"<table><thead>{_render_html_row(table.header, 'th')}</thead>"
        f"<tbody>{''.join(_render_html_row(cells, 'td') for cells in table.rows)}</tbody></table>"
        for table in tables
    ]
    blocks += [f"<p>{html.escape(escape_control_characters(note))}</p>" for note in notes]
    # These classes stop a notebook's MathJax from typesetting text between two dollar signs.
    return '<div class="tex2jax_ignore mathjax_ignore">' + "\n".join(blocks) + "</div>"


def _render_html_row(cells: list[str], tag: str) -> str:
    return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>"
