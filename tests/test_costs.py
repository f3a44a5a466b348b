"""The accounting of replayed jobs."""

from qlinreg.costs import (
    CALL_REPLAY_KEYS,
    JOB_REPLAY_KEYS,
    get_total_cost,
    mark_replayed,
    merge_costs,
)


def test_mark_replayed_moves_the_work_of_a_call_and_keeps_its_chain_metrics():
    cost = {"calls": 1, "reads": 8, "device_seconds": 0.5, "network_seconds": 2, "longest_chain": 3}
    assert mark_replayed(cost, CALL_REPLAY_KEYS) == {
        "calls": 0,
        "reads": 0,
        "device_seconds": 0,
        "network_seconds": 0,
        "longest_chain": 3,
        "replayed": 1,
        "replayed_shots": 0,
        "replayed_calls": 1,
        "replayed_reads": 8,
        "replayed_device_seconds": 0.5,
    }


def test_merge_costs_keeps_new_and_replayed_jobs_separate():
    replayed = mark_replayed({"jobs": 2, "shots": 300}, JOB_REPLAY_KEYS)
    cost = merge_costs([{"jobs": 1, "shots": 100}, replayed])
    assert cost == {
        "jobs": 1,
        "shots": 100,
        "replayed": 2,
        "replayed_shots": 300,
        "replayed_device_seconds": 0,
    }
    assert get_total_cost(cost, "shots") == 400
