"""The text by which stored plans identify our evolutions.

Run directories hold hashes of this text, so it must not follow a renamed class or module.
"""

from qlinreg.gate.evolutions import (
    Evolution,
    ExactEvolution,
    FunctionEvolution,
    LMREvolution,
    WalkEvolution,
)


class VerbatimText(str):
    """A string whose ``repr`` has no quotes, so that a storage key hashes the exact text."""

    __repr__ = str.__str__


_EVOLUTION_KEYS: dict[type[Evolution], str] = {
    ExactEvolution: "<class 'qlinreg.gate.evolutions.exact.ExactEvolution'>",
    LMREvolution: "<class 'qlinreg.gate.evolutions.lmr.LMREvolution'>",
    WalkEvolution: "<class 'qlinreg.gate.evolutions.walk.WalkEvolution'>",
    FunctionEvolution: "<class 'qlinreg.gate.evolutions._FromFunction'>",
}


def get_evolution_key(evolution: Evolution) -> VerbatimText:
    """Return the text that identifies the class of ``evolution`` in the keys of stored runs.

    It is fixed for a built-in class, and is the ``repr`` of the class for a user's subclass.
    """
    return VerbatimText(_EVOLUTION_KEYS.get(type(evolution), repr(type(evolution))))
