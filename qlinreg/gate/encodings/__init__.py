"""Encodings: the states that a prediction's circuit prepares from the data and the query."""

from qlinreg.gate.encodings.arrays import ArrayEncoding
from qlinreg.gate.encodings.base import Encoding, Query

__all__ = ["ArrayEncoding", "Encoding", "Query"]
