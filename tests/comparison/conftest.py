import pytest
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from qlinreg import AnnealingRegressor, SchuldRegressor, compare
from tests.problems import load_workload


@pytest.fixture(scope="session")
def comparison():
    """Three methods on iris-2, with three folds and three repeats."""
    methods = {
        "gate": SchuldRegressor(shots=3000),
        "annealing": AnnealingRegressor(),
        "ridge": Ridge(50),
    }
    cv = KFold(3, shuffle=True, random_state=1)
    return compare(*load_workload("iris-2"), methods=methods, cv=cv, repeats=3)
