"""The selection of disjoint, non-adjacent layouts (tiles) for parallel instances of a circuit.

This is weighted set packing, which is NP-hard. A seeded large-neighbourhood search solves it
approximately, so that equal calibration data always give equal tiles.
"""

import numpy as np

from qlinreg.backends.tiles.candidates import TileCandidates

_SEARCH_STEPS = 600
# Each search step removes the selected layouts within this many couplings of a random qubit, and
# selects new ones for the freed qubits.
_MAX_REMOVAL_DISTANCE = 6
# Each search step multiplies the layouts' priorities by random per-qubit weights. This is the
# standard deviation of the weights' logarithms.
_WEIGHT_SPREAD = 0.5
# To escape a local maximum, the search accepts a score below the best by up to this fraction of one
# layout's mean contribution.
_SCORE_TOLERANCE = 0.2


class TilePacker:
    """Selects layouts for parallel circuit instances (tiles), with no shared or coupled qubits.

    It maximises the gain, which is the squared signal-to-noise ratio of one execution. The tiles'
    expectation values (``signals``) add, and so do their variances, which are proportional to their
    fractions of shots with no detected error (``acceptances``). So the gain is
    ``sum(signals)**2 / sum(acceptances)``.

    Args:
        candidates: The layouts.
        adjacency: Whether two physical qubits are coupled, a symmetric Boolean matrix.
    """

    def __init__(self, candidates: TileCandidates, adjacency: np.ndarray) -> None:
        order = np.argsort(-candidates.signals, kind="stable")
        # Of the layouts on one set of qubits, keep the best.
        qubit_sets = np.sort(candidates.layouts[order], axis=1)
        _, first_indices = np.unique(qubit_sets, axis=0, return_index=True)
        self._indices = order[np.sort(first_indices)]
        self._layouts, self._signals, self._acceptances = (
            array[self._indices] for array in candidates
        )
        self._neighbourhoods = adjacency | np.eye(len(adjacency), dtype=bool)
        self._occupancy = np.zeros((len(adjacency), len(self._layouts)), dtype=bool)
        self._occupancy[self._layouts.T, np.arange(len(self._layouts))] = True
        # A qubit's neighbours are unusable too, so a layout with few of them leaves more space.
        blocked = [self._occupancy[row].any(axis=0) for row in self._neighbourhoods]
        self._footprints = np.sum(blocked, axis=0)
        self._conflicts: dict[int, np.ndarray] = {}

    def select_tiles(self, max_count: int, *, fill: bool) -> np.ndarray:
        """Select non-adjacent qubit layouts (tiles) on which to run a circuit in parallel.

        A randomised local search maximises the gain: the squared signal-to-noise ratio of the
        tiles' pooled shots.

        Args:
            max_count: The maximum number of tiles.
            fill: Whether to select as many tiles as fit, including those that lower the gain.

        Returns:
            The indices of the selected candidate layouts, from the least noisy to the noisiest.
        """
        rng = np.random.default_rng(0)
        qubit_count = len(self._neighbourhoods)
        best = self._add_tiles([], self._signals, np.zeros(qubit_count), max_count, fill)
        best_score = self._compute_score(best, fill)
        current = best
        densities = self._signals / self._footprints
        # With fill, every other step ranks layouts by how few qubits they block, and ignores their
        # noise, so that more of them fit.
        priority_choices = (densities, 1 / self._footprints if fill else densities)
        for step in range(_SEARCH_STEPS):
            remaining = self._remove_tiles(current, rng)
            log_weights = rng.normal(0, _WEIGHT_SPREAD, qubit_count)
            priorities = priority_choices[step % 2]
            trial = self._add_tiles(remaining, priorities, log_weights, max_count, fill)
            score = self._compute_score(trial, fill)
            if score > best_score:
                best = trial
                best_score = score
            if score >= (best_score[0], best_score[1] * (1 - _SCORE_TOLERANCE / len(best))):
                current = trial
        return self._indices[best]

    def _compute_score(self, tiles: list[int], fill: bool) -> tuple[int, float]:
        """Return a sort key for the selected layouts ``tiles``, where higher is better.

        It ranks by the squared signal-to-noise ratio of their pooled shots. With ``fill``, it ranks
        by the number of layouts first.
        """
        return len(tiles) if fill else 0, float(self._accumulate_gains(tiles)[-1])

    def _accumulate_gains(self, tiles: list[int]) -> np.ndarray:
        """Return the pooled squared signal-to-noise ratio of each prefix of layouts ``tiles``."""
        return np.cumsum(self._signals[tiles]) ** 2 / np.cumsum(self._acceptances[tiles])

    def _remove_tiles(self, tiles: list[int], rng: np.random.Generator) -> list[int]:
        """Return the layout indices ``tiles``, without the layouts near a random qubit."""
        region = self._neighbourhoods[rng.integers(len(self._neighbourhoods))]
        for _ in range(rng.integers(_MAX_REMOVAL_DISTANCE)):
            region = self._neighbourhoods[region].any(axis=0)
        is_removed = region[self._layouts[tiles]].any(axis=1)
        return np.array(tiles)[~is_removed].tolist()

    def _add_tiles(
        self,
        tiles: list[int],
        priorities: np.ndarray,
        log_weights: np.ndarray,
        max_count: int,
        fill: bool,
    ) -> list[int]:
        """Greedily extend the layout indices ``tiles`` with layouts that do not conflict.

        Layouts are added by ``priorities``, perturbed by the per-qubit ``log_weights``, and the
        indices are returned sorted. Unless ``fill``, only the prefix with the highest pooled
        signal-to-noise ratio is kept.
        """
        is_blocked = np.zeros(len(self._layouts), dtype=bool)
        for tile in tiles:
            is_blocked |= self._get_conflicts(tile)
        free = np.flatnonzero(~is_blocked)
        weighted = priorities[free] * np.exp(log_weights[self._layouts[free]].mean(axis=1))
        selected = list(tiles)
        while len(selected) < max_count and len(free):
            selected.append(int(free[weighted.argmax()]))
            is_free = ~self._get_conflicts(selected[-1])[free]
            free = free[is_free]
            weighted = weighted[is_free]
        selected.sort()  # A lower index is a less noisy layout.
        return selected if fill else selected[: int(self._accumulate_gains(selected).argmax()) + 1]

    def _get_conflicts(self, tile: int) -> np.ndarray:
        """Return whether each layout overlaps or touches layout ``tile``."""
        if tile not in self._conflicts:
            blocked_qubits = self._neighbourhoods[self._layouts[tile]].any(axis=0)
            self._conflicts[tile] = self._occupancy[blocked_qubits].any(axis=0)
        return self._conflicts[tile]
