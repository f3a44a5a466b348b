"""Fits on third-party Qiskit backends and on PennyLane devices."""

import pennylane as qml
import pytest
from qiskit.providers.fake_provider import GenericBackendV2

from qlinreg import DeviceError, PseudoinverseRegressor
from tests.providers.models import X, create_gate_model, list_run_files, y

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "ignore::qlinreg.ReplayWarning")


class RemoteBackend(GenericBackendV2):
    def __init__(self):
        super().__init__(5, seed=0)
        self.jobs = {}

    def run(self, circuits, **options):
        job = super().run(circuits, **options)
        return self.jobs.setdefault(job.job_id(), job)

    def retrieve_job(self, job_id):
        return self.jobs[job_id]


def test_third_party_job_is_retrieved_by_its_id():
    device = RemoteBackend()
    first = create_gate_model(device, rounds=1).fit(X, y)
    assert next(iter(device.jobs)) in list_run_files("*.job.json")[0].read_text()
    list_run_files("*.result.json")[0].unlink()
    assert list(create_gate_model(device, rounds=1).fit(X, y).coef_) == list(first.coef_)
    assert len(device.jobs) == 1


def test_remote_pennylane_job_is_never_resubmitted():
    class RemoteDevice(qml.devices.DefaultQubit):
        name = "cloud.qpu"

    device = RemoteDevice()
    with qml.Tracker(device) as tracker:
        for _ in range(2):
            create_gate_model(device, rounds=1).fit(X, y)
        list_run_files("*.result.json")[0].unlink()
        with pytest.raises(DeviceError, match="no way to look it up"):
            create_gate_model(device, rounds=1).fit(X, y)
    assert tracker.totals["executions"] == len(list_run_files("*.job.json"))


def test_estimate_calibrates_a_paid_device_without_error_rates():
    class NoisyRemoteDevice(qml.devices.DefaultQubit):
        name = "cloud.noisy"

        def execute(self, circuits, **config):
            """Mix each distribution equally with the uniform one."""
            results = super().execute(circuits, **config)
            return [probabilities / 2 + 0.5 / len(probabilities) for probabilities in results]

    estimate = (
        create_gate_model(NoisyRemoteDevice(seed=0), rounds=1, shots=20_000)
        .fit(X, y)
        .estimate(X[:2])
    )
    lower, upper = estimate.interval()
    expected = PseudoinverseRegressor().fit(X, y).predict(X[:2])
    assert estimate.damping == pytest.approx(0.5, abs=0.1)
    assert all(lower < expected)
    assert all(expected < upper)


def test_local_simulators_store_no_run():
    for device in (GenericBackendV2(5, seed=0), qml.device("default.qubit")):
        create_gate_model(device, rounds=1).fit(X, y)
    assert not list_run_files("*")
