import pytest

from qlinreg import SchuldRegressor
from tests.gate.helpers import IRIS


def test_success_probability_matches_flag_outcomes():
    X, y = IRIS
    model = SchuldRegressor(table="textbook", inversion="rotation", rounds=1, clock_qubits=9)
    flag_probability = model.fit(X, y).estimate(X[:1]).outcomes[0].dense()[2:].sum()
    assert model.resources().success_probability == pytest.approx(2 * flag_probability - 1)


def test_spectrum_raises_for_rotation_inversion():
    with pytest.raises(ValueError, match="does not measure the clock"):
        SchuldRegressor(inversion="rotation").fit(*IRIS).spectrum()
