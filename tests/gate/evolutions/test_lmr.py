import pytest

from qlinreg import SchuldRegressor
from qlinreg.gate import LMREvolution
from tests.gate.helpers import IRIS
from tests.problems import compute_relative_error


def test_lmr_fit_on_aer_meets_tolerance_with_and_without_refinement():
    unrefined = SchuldRegressor(evolution="lmr", rounds=1, tol=1e-2, backend="aer").fit(*IRIS)
    assert compute_relative_error(unrefined, *IRIS) < 1e-2
    assert unrefined.resources().copies <= 500_000
    budget = unrefined.error_budget()
    assert budget.shots == 0 < budget.phase_estimation < budget.copies
    refined = SchuldRegressor(evolution="lmr", copies=2000, tol=1e-6, backend="aer").fit(*IRIS)
    assert compute_relative_error(refined, *IRIS) < 1e-6 < 0.05 < refined.raw_error_


def test_lmr_circuit_raises_without_copies():
    with pytest.raises(ValueError, match="needs a number of copies"):
        LMREvolution().circuit(IRIS[0], 1.0, 2)
