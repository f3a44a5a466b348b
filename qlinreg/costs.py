"""The keys of ``Round.cost``, and the accounting of jobs replayed from a run directory."""

from collections.abc import Mapping, Sequence

COUNT_KEYS = ("circuits", "shots", "calls", "reads")
"""The counts of work that can be compared between fits."""

TIME_KEYS = ("device_seconds", "seconds")
"""The time that a device charges for, and the wall time."""

REPORTED_KEYS = (*COUNT_KEYS, "replayed", *TIME_KEYS)
"""The costs that a comparison's tables show, in the order of their columns."""

CALL_TIME_KEYS = ("preprocessing_seconds", "annealing_seconds", "network_seconds")
"""The three parts into which Date and Potok divide the time of an annealer call."""

JOB_REPLAY_KEYS = ("shots", "device_seconds")
"""The costs of a replayed circuit job that are reported under ``replayed_<key>``."""

CALL_REPLAY_KEYS = ("shots", "calls", "reads", "device_seconds")
"""The costs of a replayed annealer call that are reported under ``replayed_<key>``."""

# These count only the work that the current process submitted.
_NEW_WORK_KEYS = frozenset({"jobs", *JOB_REPLAY_KEYS, *CALL_REPLAY_KEYS, *CALL_TIME_KEYS})

SUMMED_KEYS = _NEW_WORK_KEYS.union(
    REPORTED_KEYS, (f"replayed_{key}" for key in (*JOB_REPLAY_KEYS, *CALL_REPLAY_KEYS))
)
"""The costs that add up over rounds and targets. The others describe one circuit or one QUBO."""


def mark_replayed(cost: Mapping[str, float], replay_keys: Sequence[str]) -> dict[str, float]:
    """Convert the original cost of some jobs to their cost when they are reused from the cache.

    Args:
        cost: What the jobs cost when they ran, with their number under ``jobs`` or ``calls``.
        replay_keys: The keys whose values are reported under ``replayed_<key>``.

    Returns:
        A copy of ``cost`` in which the entries that count newly submitted work, such as ``shots``
        and ``device_seconds``, are 0. It also has the ``replayed_<key>`` entries, and the number of
        jobs under ``replayed``.
    """
    marked = {key: 0 if key in _NEW_WORK_KEYS else value for key, value in cost.items()}
    marked["replayed"] = cost.get("jobs", 0) + cost.get("calls", 0)
    return marked | {f"replayed_{key}": cost.get(key, 0) for key in replay_keys}


def merge_costs(costs: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Merge the costs of several jobs into one mapping.

    Additive costs such as shots and seconds (``SUMMED_KEYS``) are summed. The others, such as a
    circuit's qubit count, take their maximum.
    """
    merged = {}
    for key in dict.fromkeys(key for cost in costs for key in cost):
        values = [cost.get(key, 0) for cost in costs]
        merged[key] = sum(values) if key in SUMMED_KEYS else max(values)
    return merged


def get_total_cost(cost: Mapping[str, float], key: str) -> float:
    """Return the cost ``key`` of newly submitted jobs plus that of jobs reused from the cache.

    The latter is stored under ``replayed_<key>``. A missing entry counts as 0.
    """
    return cost.get(key, 0) + cost.get(f"replayed_{key}", 0)
