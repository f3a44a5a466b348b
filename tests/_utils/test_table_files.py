import csv
import io

import pandas as pd
import pytest

from qlinreg._utils.table_files import render_csv, render_latex
from qlinreg._utils.tables import Table


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("=1+1", "'=1+1"),
        (" +A1", "' +A1"),
        ("-2+3", "'-2+3"),
        ("@SUM(A1)", "'@SUM(A1)"),
        ("\t=1\n=2", r"\t=1\n=2"),
        ("a;=1", "a;'=1"),
        ('pseudo-inverse, "b"', 'pseudo-inverse, "b"'),
    ],
)
def test_render_csv_escapes_formulas_in_text_but_not_negative_numbers(text, expected):
    frame = pd.DataFrame({text: [text, None], "value": [-0.1, float("nan")]})
    rows = list(csv.reader(io.StringIO(render_csv(frame))))
    assert rows == [[expected, "value"], [expected, "-0.1"], ["", ""]]


def test_render_latex_typesets_numbers_and_escapes_text():
    rows = [
        ["[a]", "-1.2e-06 ± 3e-07", "x_1 & 5%"],
        ["*\u03b1--", "24,000", "~^#"],
        ["", "inf", ""],
    ]
    latex = render_latex(Table("$ in {}", ["", "<b>", "\\end"], rows), "name")
    assert r"\caption{\$ in \{\}}" in latex
    assert r"\begin{tabular}{lrl}" in latex
    assert r" & \textless{}b\textgreater{} & \textbackslash{}end \\" in latex
    assert r"{[}a{]} & $-1.2\times10^{-6} \pm 3\times10^{-7}$ & x\_1 \& 5\% \\" in latex
    assert r"{*}\ensuremath{\alpha}-{}- & $24{,}000$ & \textasciitilde{}" in latex
    assert r"$\infty$" in latex
