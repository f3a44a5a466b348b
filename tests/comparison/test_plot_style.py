from pathlib import Path

import pytest
from matplotlib import rc_context
from matplotlib.figure import Figure

from qlinreg import plots
from qlinreg.comparison.plot_style import add_legend, format_label


@pytest.mark.parametrize("text", [r"$\undefined{$", r"\$a$ and $b", "_private"])
def test_format_label_is_shown_literally_in_a_legend(text):
    ax = Figure().subplots()
    ax.plot([0, 1], label=format_label(text))
    add_legend(ax)
    with rc_context({"svg.fonttype": "none"}):
        plots.save_figure(ax, "figure.svg")
    assert f"{text}</text>" in Path("figure.svg").read_text()


def test_format_label_escapes_commands_for_tex():
    with rc_context({"text.usetex": True}):
        assert format_label(r"\input{a_b}") == r"\textbackslash{}input\{a\_b\}"


def test_format_label_keeps_both_ends_of_a_long_name():
    assert format_label(f"start{'-' * 99}end", 15, line_count=1) == "start-...---end"


def test_legend_is_below_the_axis_label_and_inside_a_constrained_figure(comparison):
    figure = Figure(figsize=(5, 4), layout="constrained")
    ax = plots.plot_held_out(comparison, figure.subplots(), cost="round")
    figure.draw_without_rendering()
    legend_box = ax.get_legend().get_window_extent()
    assert legend_box.y1 < ax.xaxis.label.get_window_extent().y0
    assert all(figure.bbox.contains(*corner) for corner in legend_box.corners())


def test_save_figure_writes_a_reproducible_pdf_without_type_3_fonts():
    ax = Figure().subplots()
    plots.save_figure(ax, "figure.PDF")
    content = Path("figure.PDF").read_bytes()
    assert b"/FontFile2" in content
    assert b"/Type3" not in content
    assert b"/CreationDate" not in content


def test_save_figure_rejects_an_unknown_suffix():
    with pytest.raises(ValueError, match="Unknown figure format 'doc'"):
        plots.save_figure(Figure(), "figure.doc")
