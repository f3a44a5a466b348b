import pytest

from qlinreg import NoSignalWarning
from qlinreg.gate.calibration import is_significant
from tests.gate.helpers import IRIS, create_depolarizing_simulator, parametrize_regressors


@parametrize_regressors
def test_damping_correction_does_not_amplify_pure_noise(regressor):
    model = regressor(
        backend=create_depolarizing_simulator(0.9), rounds=1, shots=20_000, random_state=0
    )
    with pytest.warns(NoSignalWarning):
        assert abs(model.fit(*IRIS).score(*IRIS)) < 0.2


def test_is_significant_judges_the_damping_among_accepted_shots():
    assert is_significant(0.02, stderr=0.001, acceptance=0.04)
    assert not is_significant(0.02, stderr=0.001, acceptance=1)
    assert not is_significant(0.02, stderr=0.011, acceptance=0.04)
