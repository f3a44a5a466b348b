"""Stored keys do not depend on the modules or names of the built-in classes."""

import json
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from qlinreg import QSVTRegressor, SchuldRegressor
from qlinreg.circuits import exact_evolution
from qlinreg.gate import ExactEvolution
from qlinreg.gate.evolutions import resolve_evolution
from qlinreg.gate.storage_keys import get_evolution_key
from tests.gate.helpers import IRIS

parametrize_class_attributes = pytest.mark.parametrize("attribute", ["__module__", "__qualname__"])


@contextmanager
def rename_gate_classes(attribute):
    """Change ``attribute`` on every class that ``qlinreg.gate`` and its submodules define."""
    classes = [
        value
        for name, module in list(sys.modules.items())
        if name.startswith("qlinreg.gate")
        for value in vars(module).values()
        if isinstance(value, type) and value.__module__ == name
    ]
    assert ExactEvolution in classes
    # monkeypatch cannot restore __qualname__, which is not in a class's __dict__.
    originals = {cls: getattr(cls, attribute) for cls in classes}
    try:
        for cls, original in originals.items():
            setattr(cls, attribute, f"renamed.{original}")
        yield
    finally:
        for cls, original in originals.items():
            setattr(cls, attribute, original)


def load_plans(run_directory):
    """Return the contents of each stored plan, by its path relative to ``run_directory``."""
    return {
        path.relative_to(run_directory): json.loads(path.read_text())
        for path in Path(run_directory).rglob("plan-*")
    }


@parametrize_class_attributes
@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ("exact", "<class 'qlinreg.gate.evolutions.exact.ExactEvolution'>"),
        ("lmr", "<class 'qlinreg.gate.evolutions.lmr.LMREvolution'>"),
        ("walk", "<class 'qlinreg.gate.evolutions.walk.WalkEvolution'>"),
        (exact_evolution, "<class 'qlinreg.gate.evolutions._FromFunction'>"),
    ],
    ids=["exact", "lmr", "walk", "function"],
)
def test_built_in_evolution_key_is_unchanged_by_renaming(option, expected, attribute):
    evolution = resolve_evolution(option)
    assert repr(get_evolution_key(evolution)) == expected
    with rename_gate_classes(attribute):
        assert "renamed." in repr(type(evolution))
        assert repr(get_evolution_key(evolution)) == expected


def test_subclass_key_differs_from_key_of_built_in_base():
    class CustomEvolution(ExactEvolution):
        pass

    assert get_evolution_key(CustomEvolution()) == repr(CustomEvolution)
    assert get_evolution_key(CustomEvolution()) != get_evolution_key(ExactEvolution())


@parametrize_class_attributes
@pytest.mark.parametrize(
    ("regressor", "options"),
    [
        (SchuldRegressor, {"evolution": "exact"}),
        (SchuldRegressor, {"evolution": "lmr"}),
        (SchuldRegressor, {"evolution": "walk", "inversion": "rotation"}),
        (SchuldRegressor, {"evolution": exact_evolution, "backend": "aer"}),
        (SchuldRegressor, {"evolution": "lmr", "inversion": "moments"}),
        (QSVTRegressor, {}),
    ],
    ids=["exact", "lmr", "walk", "function", "moments", "qsvt"],
)
def test_stored_plan_is_unchanged_by_renaming(regressor, options, attribute):
    defaults = {"backend": "spectral", "rounds": 1, "tol": 0.1, "shots": 1000, "random_state": 0}
    regressor(run_dir="before", **defaults | options).fit(*IRIS)
    expected = load_plans("before")
    assert expected
    with rename_gate_classes(attribute):
        regressor(run_dir="after", **defaults | options).fit(*IRIS)
    assert load_plans("after") == expected
