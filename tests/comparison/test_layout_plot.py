import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure

from qlinreg import PseudoinverseRegressor, QSVTRegressor, plots
from tests.backends.helpers import IRIS, list_measured_qubits


def list_drawn_tiles(ax):
    """List the qubit labels at the markers of each tile."""
    qubits = {text.get_position(): int(text.get_text()) for text in ax.texts}
    markers, _ = ax.get_legend_handles_labels()
    return [[qubits[tuple(point)] for point in marker.get_offsets()] for marker in markers]


@pytest.mark.parametrize(("tile_count", "title"), [(1, "1 tile of 3"), (3, "3 tiles of 3")])
def test_plot_layout_shows_the_executed_qubits_before_and_after_a_fit(tile_count, title):
    model = QSVTRegressor(
        backend="fake_guadalupe", block_encoding="binary", degree=3, rounds=1, tile_count=tile_count
    )
    before, after = Figure().subplots(2)
    assert plots.plot_layout(model, *IRIS, ax=before) is before
    plots.plot_layout(pickle.loads(pickle.dumps(model.fit(*IRIS))), ax=after)
    expected = list(map(sorted, list_measured_qubits(model.history_[0].outcomes[0].circuit)))
    assert list_drawn_tiles(before) == list_drawn_tiles(after) == expected
    assert after.get_title() == f"fake_guadalupe: {title} qubits"
    lengths = np.linalg.norm(np.diff(after.collections[0].get_segments(), axis=1), axis=2)
    np.testing.assert_allclose(lengths, np.ones((16, 1)), atol=0.25)


@pytest.mark.parametrize(
    ("model", "message"),
    [(QSVTRegressor(), "no layout on"), (PseudoinverseRegressor(), "not PseudoinverseRegressor")],
)
def test_plot_layout_rejects_a_model_without_a_device(model, message):
    with pytest.raises(ValueError, match=message):
        plots.plot_layout(model, *IRIS)
