import numpy as np
import pytest

from qlinreg import QSVTRegressor, SchuldRegressor, TooLargeError
from tests.gate.helpers import DIABETES, DIABETES_4, IRIS
from tests.problems import create_regression_data


def test_dry_run_matches_resources_of_fit():
    model = SchuldRegressor(evolution="lmr", copies=10**12, shots=10**6, random_state=0)
    forecast = model.resources(*DIABETES)
    assert not hasattr(model, "coef_")
    actual = model.fit(*DIABETES).resources()
    assert (forecast.qubits, forecast.two_qubit_gates) == (actual.qubits, actual.two_qubit_gates)
    assert forecast.rounds == pytest.approx(actual.rounds, rel=0.5)
    assert actual.total_shots == sum(record.cost["shots"] for record in model.history_)


def test_resources_do_not_overflow_numpy_integer_options():
    sizes = {"shots": np.int32(2**30), "copies": np.int32(2**30), "clock_qubits": np.int8(9)}
    model = SchuldRegressor(evolution="lmr", rounds=np.int8(1), run_dir="runs", **sizes)
    assert model.fit(*IRIS).resources().total_shots == 2**31


@pytest.mark.parametrize("backend", ["aer", "fake_manila"])
def test_estimate_resources_match_submitted_jobs_and_shots(backend):
    X = IRIS[0]
    y = np.column_stack([IRIS[1], IRIS[0][:, 0]])
    model = QSVTRegressor(backend=backend, shots=500, rounds=1, random_state=0)
    forecast = model.estimate_resources(3, X, y)
    assert forecast.total_shots == model.fit(X, y).estimate_resources(3).total_shots
    usage_lists = [target.connection.session.receipts for target in model.fitted_targets_]
    previous_job_counts = [len(records) for records in usage_lists]
    model.estimate(X[:3])
    job_shots = [
        shots
        for records, start in zip(usage_lists, previous_job_counts, strict=True)
        for _, shots in records[start:]
    ]
    assert (forecast.jobs, forecast.total_shots) == (len(job_shots), sum(job_shots))


def test_resources_count_routed_gates():
    model = QSVTRegressor(backend="fake_kingston", degree=9, rounds=1, tile_count=1)
    forecast = model.resources(*DIABETES_4).two_qubit_gates
    executed = model.fit(*DIABETES_4).history_[0].outcomes[0].circuit.count_ops()["cz"]
    unrouted = QSVTRegressor(degree=9, rounds=1).resources(*DIABETES_4).two_qubit_gates
    assert forecast == model.resources().two_qubit_gates == executed > 1.2 * unrouted


def test_dry_run_ignores_simulation_time_limit():
    data = create_regression_data(0, 100, 40, condition=1.2)
    model = QSVTRegressor(backend="fake_kingston", degree=3, rounds=3000, correct_damping=False)
    with pytest.raises(TooLargeError, match="hours"):
        model.fit(*data)
    assert model.resources(*data).simulation_seconds > 3600
    assert model.estimate_resources(3000, *data).simulation_seconds > 3600
