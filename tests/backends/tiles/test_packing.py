"""The selection of tiles from candidate layouts."""

import numpy as np
import pytest

from qlinreg.backends.tiles.candidates import TileCandidates
from qlinreg.backends.tiles.packing import TilePacker


def pack_pairs_on_line(signals, max_count=99, fill=False, acceptances=None):
    """Return the first qubit of each tile. ``signals[i]`` is that of the pair ``(i, i + 1)``."""
    layouts = np.arange(len(signals))[:, None] + [0, 1]
    adjacency = np.eye(len(signals) + 1, k=1, dtype=bool)
    candidates = TileCandidates(
        layouts, np.array(signals), np.array(acceptances or [1] * len(signals))
    )
    packer = TilePacker(candidates, adjacency | adjacency.T)
    return packer.select_tiles(max_count, fill=fill).tolist()


def test_packer_omits_the_best_layout_if_it_blocks_two_others():
    assert pack_pairs_on_line([0.8, 1.0, 0.1, 0.9]) == [3, 0]


@pytest.mark.parametrize(("signal", "expected"), [(0.42, [0, 3]), (0.41, [0])])
def test_packer_keeps_a_tile_only_if_it_raises_the_signal_to_noise_ratio(signal, expected):
    # (1 + signal)**2 / 2 exceeds 1 above sqrt(2) - 1.
    assert pack_pairs_on_line([1.0, 0.01, 0.01, signal]) == expected


def test_packer_keeps_a_weak_tile_whose_errors_are_detected():
    signals = [1.0, 0.01, 0.01, 0.1]
    assert pack_pairs_on_line(signals, acceptances=[1.0, 1.0, 1.0, 0.15]) == [0, 3]


def test_packer_fills_a_requested_count_with_the_best_tiles():
    signals = [1.0, 0.01, 0.01, 0.1, 0.01, 0.01, 0.2]
    assert pack_pairs_on_line(signals, max_count=2, fill=True) == [0, 6]
    assert pack_pairs_on_line(signals, fill=True) == [0, 6, 3]
