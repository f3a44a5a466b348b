"""Fits through Qiskit Runtime's real client, against the fake IBM service."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from qiskit.transpiler import InstructionProperties, generate_preset_pass_manager
from qiskit_aer import AerSimulator
from qiskit_ibm_runtime import QiskitRuntimeService, Sampler, Session
from qiskit_ibm_runtime.fake_provider import FakeManilaV2
from sklearn.base import clone

from qlinreg import (
    DeviceError,
    QuantumEnsembleClassifier,
    SchuldClassifier,
    SchuldRegressor,
    TooLargeError,
)
from qlinreg.backends import error_rates
from qlinreg.backends.ibm import batching
from qlinreg.backends.ibm.simulated_device import SimulatedDevice
from tests.compatibility.format1 import programs
from tests.fakes.ibm import decode_program, get_job_options, simulate_program
from tests.fakes.transport import drop_response
from tests.problems import load_workload
from tests.providers.models import X, create_gate_model, list_run_files, y

# The fake service returns random bits by default, and several tests resume a run.
pytestmark = pytest.mark.filterwarnings(
    "error::UserWarning", "ignore::qlinreg.NoSignalWarning", "ignore::qlinreg.ReplayWarning"
)


def get_device(name="ibm_manila", **options):
    return QiskitRuntimeService().backend(name, **options)


def test_fit_submits_new_jobs_only_for_options_that_affect_outcomes(ibm):
    create_gate_model(rounds=1).fit(X, y)
    metadata_options = {"max_execution_time": 99, "environment": {"job_tags": ["mine"]}}
    create_gate_model(Sampler(get_device(), metadata_options), rounds=2).fit(X, y)
    assert (len(ibm.submitted), ibm.submitted[1]["tags"][0]) == (2, "mine")
    sampler = Sampler(get_device(), {"dynamical_decoupling": {"enable": False}})
    create_gate_model(sampler, rounds=1).fit(X, y)
    assert not get_job_options(ibm.submitted[2])["dynamical_decoupling"]["enable"]
    assert sampler.options.twirling.enable_measure is None
    for layout in ([0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [4, 3, 2, 1, 0]):
        manager = generate_preset_pass_manager(1, FakeManilaV2(), initial_layout=layout)
        create_gate_model(rounds=1, pass_manager=manager).fit(X, y)
    assert len(ibm.submitted) == 5


def test_format1_run_replays_with_a_higher_time_limit_and_a_new_tag(ibm, monkeypatch):
    shutil.copytree(Path(programs.__file__).parent / "ibm_own_sampler/qlinreg-runs", "qlinreg-runs")
    extra_options = {"max_execution_time": 600, "environment": {"job_tags": ["again"]}}
    monkeypatch.setattr(
        programs, "Sampler", lambda mode, options: Sampler(mode, options | extra_options)
    )
    programs.ibm_own_sampler()
    assert not ibm.submitted


def test_estimate_resumes_after_a_failure_and_resamples_after_a_success(ibm):
    model = create_gate_model(rounds=1).fit(X, np.column_stack([y, X[:, 0]]))
    ibm.fail_once("POST", drop_response, after=1)
    with pytest.raises(DeviceError):
        model.estimate(X[:1])
    for job_count in (4, 6):
        model.estimate(X[:1])
        assert len(ibm.submitted) == job_count


def test_fit_with_more_rounds_keeps_its_plan_after_a_recalibration(ibm):
    model = SchuldRegressor(backend="ibm_lagos", rounds=3, tol=0.3, force=True)
    shots = model.set_params(tol=None).fit(X, y).resources().shots
    ibm.error_scale = 0.01
    model.set_params(rounds=4)
    assert model.set_params(run_dir=False).resources(X, y).shots != shots
    assert model.set_params(run_dir=None).fit(X, y).resources().shots == shots
    assert len(ibm.submitted) == 4


@pytest.mark.parametrize(
    "options", [{}, {"inversion": "moments", "clock_qubits": None, "tol": 0.2}]
)
def test_estimate_batches_rows_in_one_pub_and_separates_their_counts(ibm, options):
    ibm.execute = simulate_program
    model = create_gate_model(rounds=1, shots=2000, **options).fit(X, y)
    estimate = model.estimate(X[:3])
    exact = model.set_params(backend="aer").estimate(X[:3], shots=10**9).value
    assert np.all(np.abs(estimate.value - exact) < 5 * estimate.stderr)
    assert estimate.stderr.max() < np.ptp(exact) / 5
    assert len(decode_program(ibm.submitted[1]).items) == model.resources().terms


@pytest.mark.parametrize(
    ("limit", "value", "job_count"), [("MAX_EXECUTIONS", 400, 2), ("MAX_PAYLOAD_BYTES", 1, 6)]
)
def test_jobs_are_split_at_the_service_limits(ibm, monkeypatch, limit, value, job_count):
    monkeypatch.setattr(batching, limit, value)
    assert create_gate_model(rounds=1).resources(X, y).jobs == job_count
    create_gate_model(rounds=1).fit(X, y)
    assert len(ibm.submitted) == job_count


def test_forecast_uses_the_rep_delay_of_the_device(ibm):
    slow_sampler = Sampler(get_device(), {"execution": {"rep_delay": 5e-4}})
    noiseless_device = SimulatedDevice("fake_manila", noise=0)
    for backend, rep_delay in (
        ("ibm_miami", 4e-3),
        ("fake_miami", 4e-3),
        (slow_sampler, 5e-4),
        (noiseless_device, 25e-5),
    ):
        cost = create_gate_model(backend, shots=10_000, tile_count=1).resources(X, y)
        expected = 2 * cost.jobs + cost.total_shots * rep_delay
        assert expected < cost.device_seconds < 1.2 * expected


def test_signal_check_uses_the_submitted_circuit(ibm, monkeypatch):
    checked_circuits = []
    compute_signal = error_rates.compute_signal

    def record_circuit(*arguments):
        checked_circuits.append(arguments[1])
        return compute_signal(*arguments)

    monkeypatch.setattr(error_rates, "compute_signal", record_circuit)
    sampler = Sampler(get_device(), {"twirling": {"enable_gates": True}})
    create_gate_model(sampler, rounds=1, force=False).fit(X, y)
    submitted_circuit = decode_program(ibm.submitted[0]).items[0].circuit
    assert submitted_circuit.count_ops() == checked_circuits[-1].count_ops()


def test_fractional_gates_run_and_are_not_twirled(ibm):
    ibm.execute = simulate_program
    ibm.fractional = True
    device = get_device("ibm_manila", use_fractional_gates=True)
    assert create_gate_model(device, rounds=1, shots=999).fit(X, y).error_ < 0.3
    assert not get_job_options(ibm.submitted[0])["twirling"]["enable_gates"]
    for item in decode_program(ibm.submitted[0]).items[0].circuit.get_instructions("rzz"):
        assert 0 <= float(item.params[0]) <= np.pi / 2


def test_local_mode_stores_no_run():
    assert (
        create_gate_model(Sampler(AerSimulator()), shots=999, clock_qubits=4).fit(X, y).error_ < 0.2
    )
    assert not list_run_files("*")


def test_device_seconds_is_none_for_a_target_without_durations():
    snapshot = FakeManilaV2()
    for pair in list(snapshot.target["cx"]):
        snapshot.target.update_instruction_properties("cx", pair, InstructionProperties(error=0.01))
    assert create_gate_model(snapshot, rounds=1).fit(X, y).resources().device_seconds is None


def test_jobs_use_a_runtime_session_only_while_it_is_open(ibm):
    with Session(get_device()) as session:
        models = [
            create_gate_model(backend, rounds=1, run_dir=False).fit(X, y)
            for backend in ("ibm_manila", Sampler(session))
        ]
    for model in models:
        model.estimate(X[:1])
    assert [job.get("session_id") for job in ibm.submitted] == ["session1"] * 2 + [None] * 2


def test_fit_reports_unknown_backend_exhausted_quota_and_empty_result(ibm):
    with pytest.raises(DeviceError, match="no backend named"):
        create_gate_model("ibm_nowhere").fit(X, y)
    ibm.usage = {"usage_limit_reached": True}
    with pytest.raises(DeviceError, match="used up its time"):
        create_gate_model().fit(X, y)
    ibm.usage = {}
    ibm.fail_once("GET jobs/job0/results", lambda *_: (200, ""))
    with pytest.raises(DeviceError, match=r"job0.*empty result.*Run again"):
        create_gate_model().fit(X, y)


def test_fit_checks_the_device_limits_before_any_job(ibm):
    with pytest.raises(TooLargeError, match="ibm_lagos takes 7"):
        SchuldRegressor(backend="ibm_lagos").fit(*load_workload("diabetes"))
    infeasible_model = create_gate_model(
        "ibm_lagos", evolution="lmr", copies=100, rounds=1, force=False
    )
    with pytest.raises(DeviceError, match=r"without an error.*force=True"):
        infeasible_model.fit(X, y)
    with pytest.raises(TooLargeError, match="5,000,000"):
        infeasible_model.set_params(copies=10**6, force=True).fit(X, y)
    with pytest.raises(DeviceError, match="cannot reset"):
        create_gate_model("fake_miami", evolution="lmr", copies=3).fit(X, y)
    options = {"weight_bits": 1, "feature_bits": 2, "backend": "ibm_lagos", "force": True}
    ensemble = QuantumEnsembleClassifier(**options).fit(X[:, :1], np.arange(12) % 2)
    assert ensemble.resources(X[:5, :1]).device_seconds > 2 + 5 * 4096 * 250e-6
    assert not ibm.submitted


def test_error_suppression_defaults_depend_on_the_circuit(ibm):
    create_gate_model("ibm_kingston", rounds=1).fit(X, y)
    create_gate_model("ibm_lagos", evolution="lmr", copies=1, rounds=1).fit(X, y)
    without_resets, with_resets = map(get_job_options, ibm.submitted)
    twirling_flags = ("enable_gates", "enable_measure")
    assert without_resets["dynamical_decoupling"]["enable"]
    assert [without_resets["twirling"][name] for name in twirling_flags] == [False, True]
    assert [with_resets["twirling"][name] for name in twirling_flags] == [False, False]


def test_clone_shares_the_device_and_estimate_uses_the_current_backend(ibm):
    model = create_gate_model(get_device(), rounds=1)
    assert clone(model).backend is model.backend
    model.fit(X, y).set_params(backend="aer")
    assert (model.estimate(X[:1]).backend, len(ibm.submitted)) == ("aer", 1)


def test_classifier_forecasts_one_job_per_class(ibm):
    model = SchuldClassifier(backend="ibm_lagos", rounds=1, force=True)
    costs = model.resources(X, np.arange(12) % 3)
    assert [cost.jobs for cost in costs] == [1, 1, 1]
