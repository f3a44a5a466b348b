import numpy as np
import pytest

from qlinreg import SchuldRegressor
from tests.gate.helpers import IRIS


@pytest.mark.parametrize("options", [{}, {"alpha": 30.0}, {"rounds": None, "tol": 1e-9}])
def test_textbook_regressor_encodes_unreduced_rows(options):
    model = SchuldRegressor.textbook(**options).fit(*IRIS)
    expected = SchuldRegressor(alpha=model.alpha).fit(*IRIS).predict(IRIS[0])
    assert np.std(model.predict(IRIS[0]) - expected) < 1.1 * model.tol * np.std(expected)
    registers = {register.name: register.size for register in model.circuit([1, 1]).qregs}
    assert (registers["row"], registers["flag"]) == (8, 1)
    assert (model.backend_, model.executed_) == ("spectral", False)
