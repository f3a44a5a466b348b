"""The choice of QSVT's block encoding on a paid device, and its storage with the run."""

import pytest

from qlinreg import DeviceError, QSVTRegressor, ReplayWarning
from qlinreg.backends import resolve_backend
from qlinreg.circuits import prepare_state
from tests.compatibility.format2 import programs
from tests.fakes.ibm import simulate_program
from tests.problems import compute_relative_error, load_workload
from tests.providers.test_stored_plans import copy_fixture

DIABETES_4 = load_workload("diabetes-4")


def create_model(**options):
    defaults = {"backend": "ibm_kingston", "rounds": 1, "shots": 256, "correct_damping": False}
    return QSVTRegressor(**defaults | options)


def test_stored_run_keeps_its_encoding_and_explicit_names_share_its_jobs(ibm):
    first = create_model(force=True).fit(*DIABETES_4)
    assert first.block_encoding_ == "unary"
    ibm.error_scale = 0.01
    for name in ("auto", "unary"):
        with pytest.warns(ReplayWarning):
            replayed = create_model(block_encoding=name).fit(*DIABETES_4)
        assert (replayed.block_encoding_, *replayed.coef_) == ("unary", *first.coef_)
    assert len(ibm.submitted) == 1
    assert create_model(block_encoding="binary").fit(*DIABETES_4).block_encoding_ == "binary"
    custom_model = create_model(state_preparation=prepare_state)
    assert custom_model.fit(*DIABETES_4).block_encoding_ == "binary"
    job_count = len(ibm.submitted)
    with pytest.warns(ReplayWarning):
        assert create_model().fit(*DIABETES_4).block_encoding_ == "unary"
    assert len(ibm.submitted) == job_count


def test_explicit_binary_encoding_resumes_a_format2_run(ibm, monkeypatch):
    copy_fixture("ibm_qsvt")
    ibm.error_scale = 0.5
    monkeypatch.setattr(
        programs,
        "QSVTRegressor",
        lambda **options: QSVTRegressor(block_encoding="binary", **options),
    )
    with pytest.warns(ReplayWarning):
        programs.ibm_qsvt()
    assert not ibm.submitted


def test_paid_check_accepts_a_low_damping_if_errors_are_detected():
    X, y = load_workload("diabetes")
    backend = resolve_backend("fake_boston")
    backend.paid = True
    model = QSVTRegressor(backend=backend, shots=100_000, degree=19, rounds=1, run_dir=False)
    assert model.resources(X, y).block_encoding == "unary"
    with pytest.raises(DeviceError, match="signal-to-noise ratio"):
        model.set_params(shots=100).resources(X, y)


def test_unary_fit_through_the_client_gives_the_weights(ibm):
    ibm.execute = simulate_program
    X, y = load_workload("iris-2")
    model = QSVTRegressor(backend="ibm_manila", block_encoding="unary", rounds=1, degree=11)
    model.set_params(shots=8192).fit(X, y)
    assert model.history_[0].cost["acceptance"] == pytest.approx(1)
    assert compute_relative_error(model, X, y) < 0.2
