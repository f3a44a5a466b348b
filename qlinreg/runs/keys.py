"""The hashes that name run directories and job files."""

import hashlib
import re
from collections.abc import Iterable

import numpy as np


def compute_digest(parts: Iterable[object]) -> str:
    """Hash ``parts`` to 20 hexadecimal digits, which are the same in every process.

    Arrays are rounded to 9 decimals first. Any other part is hashed by its ``repr``, so it must
    not be an instance of a qlinreg class: renaming the class would change the hash.
    """
    return hash_bytes(map(encode_key_part, parts))


def hash_bytes(parts: Iterable[bytes]) -> str:
    """Return the first 20 hexadecimal digits of the SHA-256 of the concatenated ``parts``."""
    sha256 = hashlib.sha256()
    for part in parts:
        sha256.update(part)
    return sha256.hexdigest()[:20]


def encode_key_part(part: object) -> bytes:
    """Convert ``part`` to bytes for hashing, which are the same in every process.

    An array gives its shape and its values rounded to 9 decimals. Any other object gives its
    ``repr``, with memory addresses removed.
    """
    if isinstance(part, np.ndarray):
        # Adding 0.0 converts -0.0 to 0.0.
        return repr(part.shape).encode() + (np.round(part, 9) + 0.0).tobytes()
    text = repr(part.item() if isinstance(part, np.generic) else part)
    return re.sub(r" at 0x[0-9a-fA-F]+", "", text).encode() + b"\0"
