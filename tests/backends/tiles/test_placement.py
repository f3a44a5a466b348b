"""Tiled fits on snapshots."""

from functools import cache

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.transpiler import PassManager
from qiskit_ibm_runtime.utils.validations import validate_isa_circuits

from qlinreg import PseudoinverseRegressor, QSVTRegressor, TooLargeError
from qlinreg.backends import Experiment, resolve_backend
from qlinreg.backends.tiles import placement
from tests.backends.helpers import IRIS, list_measured_qubits, run_circuit
from tests.problems import load_workload

get_backend = cache(resolve_backend)


def create_model(backend="fake_kingston", **options):
    defaults = {"block_encoding": "binary", "degree": 9, "rounds": 1, "shots": 32_768}
    return QSVTRegressor(backend=get_backend(backend), random_state=0, **defaults | options)


@pytest.mark.parametrize(
    ("encoding", "name", "min_count"), [("binary", "iris-2", 25), ("unary", "diabetes-4", 10)]
)
def test_planned_tiles_are_separated_and_shared_with_the_references(encoding, name, min_count):
    model = create_model(block_encoding=encoding, degree=3).fit(*load_workload(name))
    target = model.backend.target
    circuits = [outcomes.compiled for outcomes in model.history_[0].outcomes]
    validate_isa_circuits(circuits[:1], target)
    tiles = list_measured_qubits(circuits[0])
    assert all(list_measured_qubits(circuit) == tiles for circuit in circuits[1:])
    resources = model.resources()
    assert len(tiles) == resources.tile_count == model.history_[0].cost["tile_count"] >= min_count
    assert circuits[0].count_ops()["cz"] == len(tiles) * resources.two_qubit_gates
    owners = np.repeat(np.arange(len(tiles)), resources.qubits)
    distances = target.build_coupling_map().distance_matrix[np.ix_(*[np.ravel(tiles)] * 2)]
    assert distances[owners[:, None] != owners].min() == 2
    assert model.raw_error_ < 0.3


def test_unary_prediction_has_the_tiles_of_its_fit():
    model = create_model(block_encoding="unary", degree=3, correct_damping=False).fit(*IRIS)
    fitted = model.history_[0].outcomes[0].compiled
    predicted = model.estimate(IRIS[0][:1]).outcomes[0].compiled
    assert fitted is not predicted
    assert list_measured_qubits(fitted) == list_measured_qubits(predicted)


def test_unary_tiles_on_directed_couplers_are_valid_isa():
    model = create_model("fake_sherbrooke", block_encoding="unary", degree=3).fit(*IRIS)
    assert model.resources().tile_count > 1
    validate_isa_circuits([model.history_[0].outcomes[0].compiled], model.backend.target)


@pytest.mark.parametrize(("name", "factor"), [("iris-2", 10), ("diabetes-4", 6)])
def test_tiles_give_the_standard_error_of_one_tile_with_fewer_executions(name, factor):
    X, y = load_workload(name)
    expected = PseudoinverseRegressor().fit(X, y).predict(X[:1])

    def measure_stderr(tile_count, executions):
        model = create_model(tile_count=tile_count).fit(X, y)
        estimate = model.estimate(X[:1], shots=executions * model.resources().tile_count)
        assert estimate.value == pytest.approx(expected, abs=4 * estimate.stderr[0])
        return estimate.stderr[0]

    assert measure_stderr(None, 100) <= measure_stderr(1, 100 * factor)


def test_tiles_divide_the_device_time_and_raise_the_limit_of_planned_shots():
    single, tiled = (create_model(tile_count=count).resources(*IRIS) for count in (1, 8))
    assert (single.total_shots, single.tile_count) == (tiled.total_shots, 1)
    assert (single.device_seconds - 2) / (tiled.device_seconds - 2) == pytest.approx(8, rel=0.01)
    with pytest.warns(match="not tol"):
        precise = create_model(tile_count=8, shots=None, degree=None, tol=1e-4).resources(*IRIS)
    assert precise.shots == 8 * 100_000


def test_forecast_signal_is_the_mean_over_the_tiles():
    circuit = QuantumCircuit(2)
    circuit.x(0)
    circuit.cx(0, 1)
    circuit.measure_all()
    single = get_backend("fake_guadalupe")
    backends = [single, single.with_tiles(4)]
    forecasts = [backend.signal(Experiment.of(circuit)) for backend in backends]
    measurements = [run_circuit(backend, circuit, 10**8).dense()[0b11] for backend in backends]
    np.testing.assert_allclose(np.diff(forecasts), np.diff(measurements), rtol=0.3)
    assert measurements[1] < measurements[0] - 0.005


def test_interval_covers_prediction_with_unequal_tiles():
    X, y = IRIS
    # Five tiles fill the device, so they include its worst qubits.
    model = create_model("fake_toronto", tile_count=5, shots=200_000).fit(X, y)
    lower, upper = model.estimate(X[::5]).interval()
    expected = PseudoinverseRegressor().fit(X, y).predict(X[::5])
    assert np.mean((lower <= expected) & (expected <= upper)) >= 0.93
    errors = np.abs((lower + upper) / 2 - expected)
    assert np.median(upper - lower) / 2 <= 3 * np.quantile(errors, 0.95)
    single = create_model("fake_toronto", tile_count=1).fit(X, y)
    assert model.history_[0].cost["damping"] < 0.8 * single.history_[0].cost["damping"]


def test_estimate_uses_the_tiles_of_the_fit_unless_tile_count_changes():
    model = create_model(tile_count=4).fit(*IRIS)
    for tile_count, expected in ((None, 4), (2, 2)):
        model.set_params(tile_count=tile_count)
        assert model.estimate_resources(1).tile_count == expected
        assert len(model.estimate(IRIS[0][:1]).outcomes[0].circuit.cregs) == expected
    with pytest.raises(TooLargeError, match="tile_count=99 exceeds"):
        model.set_params(tile_count=99).estimate(IRIS[0][:1])


def test_impossible_tile_count_is_rejected_with_a_maximum_that_fits(monkeypatch):
    with pytest.raises(TooLargeError, match="tile_count=9 exceeds the maximum of 3 "):
        create_model("fake_guadalupe", tile_count=9).resources(*IRIS)
    assert create_model("fake_guadalupe", tile_count=3).resources(*IRIS).tile_count == 3
    monkeypatch.setattr(placement, "MAX_TILED_GATES", 1)
    assert QSVTRegressor(backend="fake_guadalupe").resources(*IRIS).tile_count == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"tile_count": 0}, "tile_count must be an integer of at least 1"),
        ({"tile_count": 2}, "maximum of 1 on spectral"),
        (
            {"tile_count": 2, "backend": "fake_guadalupe", "pass_manager": PassManager()},
            "no pass_manager",
        ),
    ],
)
def test_invalid_tile_count_is_rejected(options, message):
    with pytest.raises(ValueError, match=message):
        QSVTRegressor(**options).fit(*IRIS)
