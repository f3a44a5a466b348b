"""Every name on a released API page can still be imported or accessed.

``released_names.txt`` lists one dotted name per line. Never remove a line.
"""

import dataclasses
import pkgutil
from pathlib import Path

import pytest

RELEASED_NAMES = Path(__file__).with_name("released_names.txt").read_text().split()


def list_field_names(owner):
    """List a dataclass's fields. One without a default is not an attribute of the class."""
    if not dataclasses.is_dataclass(owner):
        return []
    return [field.name for field in dataclasses.fields(owner)]


@pytest.mark.parametrize("name", RELEASED_NAMES)
def test_released_name_resolves(name):
    owner_name, _, attribute = name.rpartition(".")
    owner = pkgutil.resolve_name(owner_name)
    assert hasattr(owner, attribute) or attribute in list_field_names(owner)
