from pathlib import Path

from qlinreg import QSVTRegressor
from qlinreg.backends import resolve_backend
from tests.gate.helpers import IRIS


def test_stored_polynomial_is_reused_after_recalibration(monkeypatch):
    def fit_model():
        model = QSVTRegressor(backend=resolve_backend("fake_manila"), shots=500, rounds=2)
        return model.set_params(run_dir="runs").fit(*IRIS)

    first = fit_model()
    monkeypatch.setattr("qlinreg.backends.error_rates.estimate_signal", lambda *_: 0.999)
    assert list(fit_model().coef_) == list(first.coef_)
    assert len(list(Path("runs").glob("*/*.result.json"))) == 2
