"""Fits through Ocean's real client, against the offline Leap service."""

import copy
import json
import signal
import threading
import time
from datetime import UTC, datetime, timedelta

import dimod
import homebase
import numpy as np
import pytest
from dwave.embedding.chain_breaks import MinimizeEnergy, discard, majority_vote
from dwave.preprocessing import ScaleComposite, SpinReversalTransformComposite
from dwave.samplers import SimulatedAnnealingSampler
from dwave.system import (
    AutoEmbeddingComposite,
    DWaveCliqueSampler,
    DWaveSampler,
    EmbeddingComposite,
    LeapHybridSampler,
)

from qlinreg import (
    AnnealingRegressor,
    BestSubsetRegressor,
    DeviceError,
    ReplayWarning,
    TooLargeError,
)
from tests.fakes.dwave import HYBRID_SECONDS, describe_qpu
from tests.fakes.transport import drop_request, drop_response
from tests.problems import create_regression_data
from tests.providers.models import X, create_annealing_model, list_run_files, y

TRANSFORM_COUNT = "num_spin_reversal_transforms"
# Ten variables, so that every embedding has chains of several qubits.
FIVE_FEATURES = create_regression_data(3, 30, 5, condition=1.3)
INITIAL_BITS = [1, 0, 0, 1, 1, 1, 0, 1, 0, 0]
REVERSE_ANNEAL = {
    "initial_state": dict(enumerate(INITIAL_BITS)),
    "anneal_schedule": [[0, 1], [5, 0.5], [10, 1]],
}
FROZEN_REVERSE_ANNEAL = REVERSE_ANNEAL | {"anneal_schedule": [[0, 1], [5, 0.95], [10, 1]]}


def add_embedding(child):
    return EmbeddingComposite(child, embedding_parameters={"random_seed": 0})


def add_reversal(child):
    return SpinReversalTransformComposite(child, seed=0)


SAMPLER_FACTORIES = {
    "qpu": DWaveSampler,
    "clique": DWaveCliqueSampler,
    "hybrid": LeapHybridSampler,
    "embedding": lambda: add_embedding(DWaveSampler()),
    "auto_embedding": lambda: AutoEmbeddingComposite(DWaveSampler()),
    "reversal": lambda: add_reversal(DWaveSampler()),
    "reversal_over_embedding": lambda: add_reversal(add_embedding(DWaveSampler())),
    "reversal_over_clique": lambda: add_reversal(DWaveCliqueSampler()),
    "embedding_over_reversal": lambda: add_embedding(add_reversal(DWaveSampler())),
    "nested_reversal": lambda: dimod.TrackingComposite(
        add_embedding(ScaleComposite(add_reversal(DWaveSampler())))
    ),
}


@pytest.fixture(autouse=True)
def local_clique_cache(monkeypatch):
    monkeypatch.setattr(homebase, "user_data_dir", lambda *_, **__: "clique-cache")


def create_model(sampler_name, **sample_kwargs):
    return create_annealing_model(
        SAMPLER_FACTORIES[sampler_name](), rounds=1, sample_kwargs=sample_kwargs
    )


def get_first_reads(model):
    """Return the first round's reads as lists of bits, in the order of the variables."""
    samples = model.history_[0].outcomes
    return [[int(read[index] > 0) for index in range(len(read))] for read in samples.samples()]


def delete_results():
    for path in list_run_files("*.result.json"):
        path.unlink()


def interrupt_submission(leap, fault, age=timedelta()):
    """Leave a job file with a token and no id, as a fit did that failed ``age`` ago.

    With ``age=None`` the file has no timestamp, like those that qlinreg 0.2.0 wrote.
    """
    leap.fail_once("POST", fault)
    with pytest.raises(DeviceError):
        create_annealing_model(rounds=1).fit(X, y)
    (path,) = list_run_files("*.job.json")
    record = json.loads(path.read_text())
    assert record["data"]["id"] is None
    context = record["data"]["context"]
    if age is None:
        del context["created_at"]
    else:
        context["created_at"] -= age.total_seconds()
        backdate_problems(leap, age)
    path.write_text(json.dumps(record))


def backdate_problems(leap, age):
    for job in leap.jobs.values():
        job["submitted_on"] = (datetime.now(UTC) - age).isoformat()


@pytest.mark.parametrize(("name", "graph_id"), [("Chip", "graph-2"), ("Other", "graph-1")])
def test_fit_resumes_after_working_graph_or_qpu_changes(leap, name, graph_id):
    leap.fail_once("POST", drop_response, after=1)
    with pytest.raises(DeviceError):
        create_annealing_model(rounds=12).fit(X, y)
    broken_qubit = int(next(iter(leap.decode_bqm(leap.submitted[0]).variables)))
    leap.solvers = [describe_qpu(name, graph_id, broken_qubits=(broken_qubit,))]
    with pytest.warns(ReplayWarning):
        model = create_annealing_model(rounds=12, num_reads=3).fit(X, y)
    assert model.error_ < 1e-4
    assert len(leap.submitted) == model.n_iter_
    assert broken_qubit not in leap.decode_bqm(leap.submitted[-1]).variables


def test_tiled_fit_continues_on_fewer_tiles_if_the_working_graph_shrinks(leap):
    first = create_annealing_model(rounds=2).fit(*FIVE_FEATURES)
    qubits = describe_qpu()["properties"]["qubits"]
    leap.solvers = [describe_qpu("Chip", "graph-2", broken_qubits=tuple(qubits[::5]))]
    for _ in range(2):
        with pytest.warns(ReplayWarning):
            model = create_annealing_model(rounds=4).fit(*FIVE_FEATURES)
        assert len(leap.submitted) == 4
    tile_counts = [record.cost["tile_count"] for record in model.history_]
    assert tile_counts[1] == first.tile_count_ > tile_counts[2]
    assert model.error_ < first.error_


@pytest.mark.parametrize(
    "model",
    [
        create_annealing_model(rounds=3, max_device_seconds=1),
        create_annealing_model(rounds=3, positive=True),
        BestSubsetRegressor(sampler="dwave", n_nonzero_coefs=2, num_reads=5),
    ],
    ids=["budget", "bounds", "best subset"],
)
def test_tiled_fit_is_recovered_from_the_service_and_then_replayed_offline(leap, model):
    expected = model.fit(*FIVE_FEATURES).coef_
    call_count = len(leap.submitted)
    assert model.history_[0].cost["tile_count"] > 1
    delete_results()
    with pytest.warns(ReplayWarning):
        np.testing.assert_allclose(model.fit(*FIVE_FEATURES).coef_, expected)
    leap.requests.clear()
    with pytest.warns(ReplayWarning):
        np.testing.assert_allclose(model.fit(*FIVE_FEATURES).coef_, expected)
    assert (len(leap.submitted), leap.requests) == (call_count, [])


def test_best_subset_fits_its_weights_on_fewer_tiles_than_its_search(leap):
    model = BestSubsetRegressor(
        sampler="dwave", n_nonzero_coefs=7, tile_count=4, bits_per_weight=3, num_reads=10
    )
    model.fit(*create_regression_data(0, 30, 8))
    assert model.history_[0].cost["tile_count"] == 4 > model.history_[-1].cost["tile_count"]


@pytest.mark.parametrize("sampler_name", ["clique", "embedding", "reversal", "hybrid"])
def test_best_subset_runs_on_every_kind_of_leap_sampler(leap, sampler_name):
    X, _ = FIVE_FEATURES
    model = BestSubsetRegressor(
        sampler=SAMPLER_FACTORIES[sampler_name](),
        n_nonzero_coefs=2,
        tile_count=2,
        search_rounds=3,
        tol=0.01,
    )
    model.fit(X, X[:, 1] - X[:, 3])
    assert model.coef_ == pytest.approx([0, 1, 0, -1, 0], abs=0.02)


@pytest.mark.parametrize(
    ("sampler_name", "options"),
    [
        ("embedding", {"label": "mine"}),
        ("clique", {"chain_strength": 9.0}),
        ("reversal", {TRANSFORM_COUNT: 2}),
        ("hybrid", {}),
        ("qpu", {"answer_mode": "raw"}),
        ("qpu", REVERSE_ANNEAL),
        ("embedding", REVERSE_ANNEAL),
        ("reversal", REVERSE_ANNEAL),
        ("qpu", {"chain_break_method": MinimizeEnergy, "chain_strength": 1e-3}),
        ("embedding", {"chain_break_method": MinimizeEnergy, "chain_strength": 1e-3}),
    ],
)
def test_recovered_problem_gives_same_fit_as_its_sampler(leap, sampler_name, options):
    original = create_model(sampler_name, **options).fit(*FIVE_FEATURES)
    delete_results()
    with pytest.warns(ReplayWarning):
        recovered = create_model(sampler_name, **options | {"label": "new"}).fit(*FIVE_FEATURES)
    assert recovered.coef_ == pytest.approx(original.coef_)
    assert recovered.history_[0].cost["replayed_reads"] == original.history_[0].cost["reads"]
    assert len(leap.submitted) == options.get(TRANSFORM_COUNT, 1)


@pytest.mark.parametrize(("age_days", "newer_count"), [(366, 0), (0, 1000)])
def test_expired_problem_id_raises_and_is_not_resent(leap, age_days, newer_count):
    create_annealing_model(rounds=1).fit(X, y)
    delete_results()
    backdate_problems(leap, timedelta(days=age_days))
    leap.add_unrelated_problems(newer_count)
    for _ in range(2):
        with pytest.raises(DeviceError, match=r"no longer has problem p0.*1,000.*delete"):
            create_annealing_model(rounds=1).fit(X, y)
    assert len(leap.submitted) == 1


@pytest.mark.parametrize(
    ("age", "newer_count"), [(timedelta(days=366), 0), (timedelta(days=2), 1000), (None, 1000)]
)
def test_inconclusive_label_search_raises_and_does_not_resend(leap, age, newer_count):
    interrupt_submission(leap, drop_response, age)
    leap.add_unrelated_problems(newer_count)
    with pytest.raises(DeviceError, match=r"may have run and expired.*delete"):
        create_annealing_model(rounds=1).fit(X, y)
    assert len(leap.submitted) == 1
    list_run_files("*.job.json")[0].unlink()
    create_annealing_model(rounds=1).fit(X, y)
    assert len(leap.submitted) == 2


@pytest.mark.parametrize(("older_count", "newer_count"), [(0, 0), (0, 999), (1500, 999)])
def test_conclusive_label_search_sends_problem_that_never_arrived(leap, older_count, newer_count):
    interrupt_submission(leap, drop_request, timedelta(days=300))
    leap.add_unrelated_problems(older_count, timedelta(days=301))
    leap.add_unrelated_problems(newer_count)
    create_annealing_model(rounds=1).fit(X, y)
    assert len(leap.submitted) == 1


def test_label_search_without_timestamp_recovers_retained_problem(leap):
    interrupt_submission(leap, drop_response, age=None)
    with pytest.warns(ReplayWarning):
        create_annealing_model(rounds=1).fit(X, y)
    assert len(leap.submitted) == 1


def test_spin_reversals_are_separate_calls_and_are_undone(leap):
    model = create_model("reversal", **{TRANSFORM_COUNT: 2}).set_params(rounds=4)
    forecast = model.resources(X, y)
    assert model.fit(X, y).error_ < 1e-2
    assert forecast.calls == model.resources().calls == len(leap.submitted) == 8
    assert leap.submitted[0]["data"] != leap.submitted[1]["data"]


def test_hybrid_solver_is_forecast_and_charged_after_deepcopy(leap):
    model = copy.deepcopy(create_annealing_model(LeapHybridSampler()))
    assert model.resources(X, y).device_seconds == 6
    assert model.fit(X, y).resources().device_seconds == 2 * HYBRID_SECONDS


def test_initial_state_is_copied_to_each_chain(leap):
    create_model("qpu", **REVERSE_ANNEAL).fit(*FIVE_FEATURES)
    physical_state = leap.submitted[0]["params"]["initial_state"]
    job_record = json.loads(list_run_files("*.job.json")[0].read_text())["data"]
    chains = job_record["context"]["layout"]["chains"]
    chain_spins = [{physical_state[qubit] for qubit in chain} for chain in chains]
    assert chain_spins == [{2 * bit - 1} for bit in INITIAL_BITS]


@pytest.mark.parametrize("transform_count", [None, 0, 3])
@pytest.mark.parametrize("sampler_name", [name for name in SAMPLER_FACTORIES if "reversal" in name])
def test_initial_state_is_flipped_with_each_spin_reversal(leap, sampler_name, transform_count):
    model = create_model(
        sampler_name, **FROZEN_REVERSE_ANNEAL, **{TRANSFORM_COUNT: transform_count}
    )
    problem_count = transform_count or 1
    assert get_first_reads(model.fit(*FIVE_FEATURES)) == [INITIAL_BITS] * 3 * problem_count
    states = {tuple(problem["params"]["initial_state"]) for problem in leap.submitted}
    assert len(states) == len(leap.submitted) == problem_count


def test_initial_states_of_local_sampler_are_flipped_with_each_spin_reversal():
    options = {"initial_states": [INITIAL_BITS] * 3, "num_sweeps": 0, TRANSFORM_COUNT: 2}
    model = create_annealing_model(
        add_reversal(SimulatedAnnealingSampler()), rounds=1, sample_kwargs=options
    )
    assert get_first_reads(model.fit(*FIVE_FEATURES)) == [INITIAL_BITS] * 6


@pytest.mark.parametrize(
    "method",
    [MinimizeEnergy, [MinimizeEnergy], MinimizeEnergy(dimod.BQM("SPIN"), {})],
    ids=["class", "list", "instance"],
)
@pytest.mark.parametrize(
    "sampler_name", ["qpu", "embedding", "reversal_over_embedding", "embedding_over_reversal"]
)
def test_minimize_energy_gives_lower_energies_than_majority_vote(leap, sampler_name, method):
    def get_mean_energy(chain_break_method):
        model = create_model(
            sampler_name, chain_break_method=chain_break_method, chain_strength=1e-3
        )
        record = model.set_params(num_reads=50).fit(*FIVE_FEATURES).history_[0].outcomes.record
        return np.average(record.energy, weights=record.num_occurrences)

    assert get_mean_energy(method) < get_mean_energy(majority_vote)


def test_discarding_every_read_raises_with_cause(leap):
    model = create_model("qpu", chain_break_method=discard, chain_strength=-10.0)
    with pytest.raises(DeviceError, match=r"discarded all 3 reads.*chain_strength"):
        model.fit(*FIVE_FEATURES)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fast_anneal": True, "annealing_time": 1}, "fast_anneal=True requires h = 0"),
        ({"auto_scale": False, "chain_strength": 2.5}, r"-2\.5.*extended_j_range=\[-2, 1\]"),
        ({"chain_break_method": "majority_vote"}, "chain_break_method must be"),
        (REVERSE_ANNEAL | {"initial_state": [1, 0]}, "initial_state must"),
        ({"annealing_time": 1e4}, "annealing_time must be"),
    ],
)
@pytest.mark.parametrize(
    "sampler_name", ["qpu", "embedding", "auto_embedding", "reversal_over_embedding"]
)
def test_invalid_option_is_rejected_before_submission(leap, sampler_name, options, message):
    model = create_model(sampler_name, **options)
    for run in (model.resources, model.fit):
        with pytest.raises(ValueError, match=message):
            run(*FIVE_FEATURES)
    assert not [request for request in leap.requests if request.startswith("POST")]


def test_dry_run_checks_fields_of_every_target(leap):
    model = create_model("qpu", auto_scale=False).set_params(precision=[-0.1, 0.1])
    assert model.resources(X, 1e-3 * y).calls == 1
    with pytest.raises(ValueError, match=r"h_range=\[-4, 4\]"):
        model.resources(X, np.column_stack([1e-3 * y, 1e4 * y]))


@pytest.mark.parametrize("name", ["per_qubit_coupling_range", "per_group_coupling_range"])
def test_dry_run_checks_total_coupling(leap, name):
    solver = copy.deepcopy(describe_qpu())
    solver["properties"].pop("per_qubit_coupling_range", None)
    solver["properties"][name] = [-0.5, 0.5]
    leap.solvers = [solver]
    with pytest.raises(ValueError, match=name):
        create_model("qpu", auto_scale=False, chain_strength=1.0).resources(*FIVE_FEATURES)


@pytest.mark.parametrize("sampler_name", ["reversal", "embedding_over_reversal"])
def test_dry_run_checks_chain_couplers_after_spin_reversal(leap, sampler_name):
    model = create_model(sampler_name, auto_scale=False, chain_strength=1.5)
    with pytest.raises(ValueError, match=r"of 1\.5.*extended_j_range"):
        model.resources(*FIVE_FEATURES)


@pytest.mark.parametrize(
    "sampler_name", ["qpu", "embedding", "reversal", "embedding_over_reversal"]
)
def test_dry_run_accepts_biases_in_range_and_does_not_change_fit(leap, sampler_name):
    options = {"auto_scale": False, "chain_strength": 0.9}
    create_model(sampler_name, **options).set_params(run_dir=False).fit(*FIVE_FEATURES)
    model = create_model(sampler_name, **options)
    assert model.resources(*FIVE_FEATURES).calls == 1
    model.fit(*FIVE_FEATURES)
    without_dry_run, after_dry_run = leap.submitted
    assert after_dry_run["data"] == without_dry_run["data"]


@pytest.mark.parametrize("sampler_name", ["clique", "reversal_over_clique", "nested_reversal"])
def test_dry_run_rejects_fast_anneal_under_nested_composites(leap, sampler_name):
    with pytest.raises(ValueError, match="requires h = 0"):
        create_model(sampler_name, fast_anneal=True, annealing_time=1).resources(X, y)
    assert not [request for request in leap.requests if request.startswith("POST")]


def test_fast_anneal_is_accepted_for_model_without_fields(leap):
    model = create_model("qpu", fast_anneal=True, annealing_time=1)
    model.set_params(precision=[-1, 1], fit_intercept=False)
    # A symmetric precision vector has no fields if the target is zero.
    model.fit([[1]], [0])
    (problem,) = leap.submitted
    assert not any(leap.decode_bqm(problem).linear.values())


def test_dry_run_never_runs_custom_composite(leap):
    class CustomComposite(dimod.TrackingComposite):
        def __init__(self, child):
            super().__init__(child)
            self.sample = child.sample

    sampler = CustomComposite(add_embedding(DWaveSampler()))
    model = create_annealing_model(sampler, sample_kwargs={"auto_scale": False})
    assert model.resources(X, y).calls == 2
    assert not leap.submitted


def test_dry_run_rejects_too_many_reads(leap):
    with pytest.raises(TooLargeError, match="10,000 reads"):
        create_annealing_model(num_reads=20_000).resources(X, y)


def test_dry_run_reports_missing_token(leap, monkeypatch):
    monkeypatch.delenv("DWAVE_API_TOKEN")
    with pytest.raises(DeviceError, match="DWAVE_API_TOKEN"):
        create_annealing_model().resources(X, y)


def test_keyboard_interrupt_does_not_wait_for_pending_problem(leap):
    def interrupt_during_poll(request_line, send_reply):
        time.sleep(0.2)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        poll_released.wait(5)
        return send_reply()

    poll_released = threading.Event()
    start_time = time.perf_counter()
    leap.fail_once("GET problems", interrupt_during_poll)
    with pytest.raises(KeyboardInterrupt):
        create_annealing_model().fit(X, y)
    assert time.perf_counter() - start_time < 4
    poll_released.set()
    with pytest.warns(ReplayWarning):
        create_annealing_model().fit(X, y)
    assert len(leap.submitted) == 2


def test_sampler_without_timing_model_reports_no_device_seconds():
    model = AnnealingRegressor(rounds=1).fit(X, y)
    assert "device_seconds" not in model.history_[0].cost
    assert model.resources().device_seconds is None
