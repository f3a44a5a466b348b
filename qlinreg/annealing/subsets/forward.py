"""Forward selection with swaps, the classical baseline of best-subset regression."""

import numpy as np

from qlinreg.annealing.subsets.objective import SubsetObjective, Support


def select_forward(objective: SubsetObjective) -> Support:
    """Add the best feature until the size or the penalty stops that, and then descend by swaps."""
    support: Support = ()
    while len(support) < (objective.size or objective.problem.features):
        table = objective.build_swap_table(support)
        column = table.loss_changes[-1].argmin(keepdims=True)
        if objective.size is None and table.loss_changes[-1, column] >= 0:
            break
        support = table.apply_swaps(np.array([-1]), column)
    return descend_by_swaps(objective, support)[0]


def descend_by_swaps(objective: SubsetObjective, support: Support) -> tuple[Support, int]:
    """Apply the best single swap to ``support`` until none lowers the loss.

    Returns:
        The final support, and the number of swap tables that were computed.
    """
    loss = objective.compute_loss(support)
    table_count = 0
    while True:
        table = objective.build_swap_table(support)
        table_count += 1
        row, column = np.unravel_index([table.loss_changes.argmin()], table.loss_changes.shape)
        if table.loss_changes[row, column] >= 0:
            return support, table_count
        candidate = table.apply_swaps(row, column)
        candidate_loss = objective.compute_loss(candidate)
        # Rounding can make a swap of two equivalent features appear to lower the loss.
        if candidate_loss >= loss:
            return support, table_count
        support = candidate
        loss = candidate_loss
