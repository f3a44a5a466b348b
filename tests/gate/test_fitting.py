import pytest

from qlinreg import SchuldRegressor
from tests.gate.helpers import IRIS
from tests.problems import create_regression_data


def test_fit_with_max_rounds_of_one_uses_line_search():
    model = SchuldRegressor(shots=100, max_rounds=1, random_state=0)
    assert model.fit(IRIS[0][:, :1], IRIS[1]).error_ < 1e-12


def test_auto_backend_selects_spectral_if_aer_would_be_slow():
    backends = [
        SchuldRegressor().fit(*create_regression_data(0, 30, 5, condition=c)).backend_
        for c in (3, 1e3)
    ]
    assert backends == ["aer", "spectral"]


@pytest.mark.parametrize(
    "options",
    [
        {"evolution": "trotter"},
        {"inversion": "flag"},
        {"table": "best"},
        {"backend": "qpu"},
        {"backend": 3},
        {"state_preparation": "tree"},
        {"shots": 0},
        {"clock_qubits": 1},
        {"copies": 10},
    ],
)
def test_fit_rejects_invalid_option_by_name(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        SchuldRegressor(**options).fit(*IRIS)
