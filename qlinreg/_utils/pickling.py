"""Pickling of objects that cache large arrays and circuits."""

from functools import cached_property


def get_state_without_caches(instance: object) -> dict[str, object]:
    """Return the attributes of ``instance`` except cached properties, for ``__getstate__``."""
    return {
        name: value
        for name, value in vars(instance).items()
        if not isinstance(getattr(type(instance), name, None), cached_property)
    }
