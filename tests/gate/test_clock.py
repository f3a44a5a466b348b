import numpy as np
import pytest

from qlinreg.gate import Clock


def test_clock_from_bounds_converts_outcomes_to_eigenvalues():
    clock = Clock.for_bounds(0.1, 0.8, controls=2)
    assert clock.eigenvalue(clock.distribution(np.array([0.4 * clock.time])).argmax()) == 0.4
    np.testing.assert_allclose(clock.eigenvalue([0, 4, 7]), [0, 0.8, -0.2])
    with pytest.raises(ValueError, match="below 8"):
        clock.eigenvalue(8)
