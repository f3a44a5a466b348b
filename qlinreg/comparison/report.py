"""Write a comparison as one self-contained HTML page."""

import base64
import io
import os
import platform
import warnings
from collections.abc import Iterable, Sequence
from importlib import metadata, resources
from pathlib import Path
from typing import TYPE_CHECKING

from jinja2 import Template
from sklearn.base import BaseEstimator

from qlinreg._utils import tables as text_tables
from qlinreg._utils.filesystem import write_atomically
from qlinreg._utils.formatting import escape_control_characters
from qlinreg.comparison import figures
from qlinreg.comparison.plot_style import write_figure
from qlinreg.comparison.result import Comparison

if TYPE_CHECKING:
    from qlinreg.estimators.gate_base import GateRegressor

_REPORTED_PACKAGES = {
    *("qlinreg", "numpy", "scipy", "scikit-learn", "qiskit", "qiskit-aer", "qiskit-ibm-runtime"),
    *("dimod", "dwave-samplers", "dwave-system", "pennylane"),
}
_MAX_DRAWN_QUBITS = 48


def write_report(
    comparison: Comparison,
    path: str | os.PathLike[str],
    *,
    data_notes: Sequence[str],
    fit_notes: Sequence[str],
) -> None:
    """Render ``report.html`` for ``comparison``, and write it atomically.

    Args:
        comparison: The results to show.
        path: The output file.
        data_notes: Plain text to show under the title.
        fit_notes: Failure and warning messages to show under the tables.
    """
    gate_model = figures.find_gate_model(comparison)
    template_source = resources.files(__package__).joinpath("report.html").read_text("utf-8")
    page = Template(template_source, autoescape=True).render(
        target=escape_control_characters(comparison.target),
        data_notes=map(escape_control_characters, data_notes),
        tables=text_tables.render_html(comparison.build_tables().values(), fit_notes),
        reference=comparison.reference_label,
        has_subsets=bool(comparison.supports),
        has_errors=bool(comparison.approximate_methods),
        held_out_figures=_render_figures(figures.list_held_out_figures(comparison)),
        has_device_time=(comparison.held_out.device_seconds > 0).any(),
        figures=_render_figures(figures.list_fit_figures(comparison)),
        circuit=gate_model and _draw_circuit(gate_model),
        estimators={
            result.trial.method: _format_estimator(result.trial.estimator)
            for result in comparison.results
        },
        seed=comparison.seed,
        fit_seeds=comparison.fits.seed.dropna().astype(int).unique(),
        cv=comparison.cv,
        repeats=comparison.fits.repeat.max() + 1,
        versions={"Python": platform.python_version(), **_get_package_versions()},
    )
    with write_atomically(Path(path)) as file:
        file.write(page.encode())


def _draw_circuit(model: GateRegressor) -> str | None:
    """Draw a prediction circuit as text, or return None if it has too many qubits."""
    if model.resources().qubits > _MAX_DRAWN_QUBITS:
        return None
    # Ignore scikit-learn's warning that the dummy row of ones has no feature names.
    with warnings.catch_warnings(action="ignore"):
        circuit = model.terms([1.0] * model.n_features_in_)[0].circuit
    return str(circuit.draw("text", fold=-1))


def _render_figures(specs: Iterable[figures.FigureSpec]) -> list[tuple[str, str]]:
    """Draw each figure, and return its caption and its Base64-encoded SVG."""
    rendered = []
    for spec in specs:
        buffer = io.BytesIO()
        write_figure(figures.draw_figure(spec.plot), buffer, "svg")
        rendered.append((spec.caption, base64.b64encode(buffer.getvalue()).decode()))
    return rendered


def _format_estimator(estimator: BaseEstimator) -> str:
    return " ".join(estimator.__repr__(N_CHAR_MAX=5000).split())


def _get_package_versions() -> dict[str, str]:
    installed = {package.name: package.version for package in metadata.distributions()}
    return {name: installed[name] for name in sorted(_REPORTED_PACKAGES & set(installed))}
