from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from qlinreg import compare, sweep
from qlinreg.comparison import export_comparison, export_sweep
from tests.problems import create_regression_data

X, y = create_regression_data(0, 30, 2)


def test_export_comparison_writes_escaped_tables_and_figures():
    result = compare(X, y, methods={"@ridge": Ridge()}, features=["=1+1", r"$\input{a}"])
    paths = export_comparison(result, "paper/results", ["svg", "csv", "tex"])
    assert sorted(paths) == sorted(Path("paper/results").iterdir())
    weights = pd.read_csv("paper/results/comparison_weights.csv", float_precision="round_trip")
    assert weights.feature[0] == "'=1+1"
    assert weights["'@ridge"].tolist() == result.weights["@ridge"].tolist()
    latex = Path("paper/results/comparison_weights.tex").read_text()
    assert r"\$\textbackslash{}input\{a\} & $" in latex
    assert ElementTree.parse("paper/results/comparison_weights.svg").getroot().tag.endswith("svg")


def test_export_sweep_writes_a_figure_per_metric():
    frame = sweep(X, y, "solver", ["svd", "lsqr"], estimator=Ridge(), cv=2)
    names = [path.name for path in export_sweep(frame, ".", ["csv", "pdf"])]
    assert names == ["sweep_fits.csv", "sweep_error.pdf", "sweep_rmse.pdf"]
    assert pd.read_csv("sweep_fits.csv").solver.tolist() == ["svd", "lsqr"]


def test_export_rejects_an_unknown_format_before_writing(comparison):
    with pytest.raises(ValueError, match="Unknown export format 'xlsx'"):
        export_comparison(comparison, "out", ["csv", "xlsx"])
    assert not Path("out").exists()
