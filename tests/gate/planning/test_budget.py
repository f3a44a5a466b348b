import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from qlinreg import BudgetError, QSVTRegressor, SchuldRegressor
from qlinreg.backends.transpilation import CircuitTranspiler
from tests.problems import compute_relative_error, load_workload

X, y = load_workload("iris-2")


def create_model(**options):
    return QSVTRegressor(**{"backend": "fake_manila", "random_state": 0} | options)


@pytest.mark.parametrize("model", [create_model(), SchuldRegressor(backend="fake_kingston")])
def test_fit_without_tol_spends_its_budget_and_keeps_its_weights(model):
    with pytest.warns(ConvergenceWarning, match="of max_device_seconds=12 used"):
        model.set_params(max_device_seconds=12, random_state=0).fit(X, y)
    assert 9 < model.resources().device_seconds <= 12
    assert compute_relative_error(model, X, y) == pytest.approx(model.error_)
    assert model.error_ < model.raw_error_ / 5


def test_plan_has_less_error_than_other_shots_in_the_same_budget():
    planned = create_model(max_device_seconds=20).resources(X, y)
    for shots in (planned.shots // 20, planned.shots * 5):
        fixed = create_model(max_device_seconds=20, shots=shots, degree=5).resources(X, y)
        assert (fixed.shots, fixed.degree) == (shots, 5)
        assert fixed.device_seconds <= 20
        assert fixed.error > 2 * planned.error


@pytest.mark.filterwarnings("error::sklearn.exceptions.ConvergenceWarning")
def test_fit_with_tol_spends_only_what_it_needs():
    model = create_model(max_device_seconds=600, tol=1e-3).fit(X, y)
    assert model.error_ <= 1e-3
    assert model.resources().device_seconds < 30


def test_fixed_rounds_get_the_whole_budget_with_one_transpilation(monkeypatch):
    circuits = []
    transpile_circuit = CircuitTranspiler.transpile_circuit

    def record_circuit(transpiler, circuit):
        circuits.append(circuit)
        return transpile_circuit(transpiler, circuit)

    monkeypatch.setattr(CircuitTranspiler, "transpile_circuit", record_circuit)
    resources = create_model(max_device_seconds=600, rounds=2, block_encoding="binary").resources(
        X, y
    )
    assert resources.rounds == 2
    assert 570 < resources.device_seconds <= 600
    assert resources.shots > 100_000  # The limit with no budget.
    assert len(circuits) == 1


def test_dry_run_warns_if_the_budget_misses_tol():
    with pytest.warns(ConvergenceWarning, match="max_device_seconds=6 .* above tol=1e-09"):
        create_model(max_device_seconds=6, tol=1e-9).resources(X, y)


def test_targets_with_different_penalties_share_one_budget():
    targets = np.column_stack([y, X[:, 0] * X[:, 1], np.ones(len(y))])
    model = create_model(max_device_seconds=16, alpha=[0, 1, 0], degree=3)
    with pytest.warns(ConvergenceWarning, match="Target [01] stopped"):
        model.fit(X, targets)
    assert 12 < model.resources().device_seconds <= 16
    assert [estimator.n_iter_ > 1 for estimator in model.estimators_] == [True, True, False]


def test_budget_below_one_round_suggests_a_sufficient_one():
    with pytest.raises(BudgetError, match="=1 does not cover one round") as failure:
        create_model(max_device_seconds=1, shots=5000, degree=3).fit(X, y)
    seconds = float(str(failure.value).split("Set max_device_seconds=")[1].split()[0])
    model = create_model(max_device_seconds=seconds, shots=5000, degree=3)
    assert model.resources(X, y).rounds == 1


@pytest.mark.parametrize("backend", ["auto", "aer", "spectral"])
def test_budget_rejects_a_backend_without_timings(backend):
    with pytest.raises(BudgetError, match="needs a device with gate durations"):
        create_model(backend=backend, max_device_seconds=60).fit(X, y)
