"""Detection of pandas and Dask inputs whose labels contradict their pairing by position.

Only the same labels in a different order are an error. Other labels, such as those of a lagged
series or a reset index, say nothing about the pairing.
"""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from qlinreg._utils.circuit_inputs import check_not_circuit

_MODULUS = 2**64


@dataclass(frozen=True)
class IndexChecksum:
    """Checksums of an index, modulo 2**64. Those of consecutive partitions can be concatenated.

    Attributes:
        length: The number of labels.
        unordered: The sum of the labels' hashes, which no permutation changes.
        ordered: The sum of each label's hash times its position.
    """

    length: int = 0
    unordered: int = 0
    ordered: int = 0

    @classmethod
    def from_pandas(cls, values: pd.DataFrame | pd.Series) -> IndexChecksum:
        index = values.index
        if index.dtype == object:  # pandas cannot hash every mix of Python objects.
            index = pd.Index([str(label) for label in index], dtype=object)
        hashes = pd.util.hash_pandas_object(index, categorize=False).to_numpy()
        positions = np.arange(len(hashes), dtype=np.uint64)
        return cls(len(hashes), int(hashes.sum()), int(hashes @ positions))

    @classmethod
    def from_partitions(cls, partitions: Iterable[IndexChecksum]) -> IndexChecksum:
        total = cls()
        for partition in partitions:
            total = cls(
                total.length + partition.length,
                (total.unordered + partition.unordered) % _MODULUS,
                (total.ordered + partition.ordered + total.length * partition.unordered) % _MODULUS,
            )
        return total

    def is_reordering_of(self, other: IndexChecksum) -> bool:
        has_same_labels = (self.length, self.unordered) == (other.length, other.unordered)
        return has_same_labels and self.ordered != other.ordered


def check_row_alignment(**inputs: Any) -> None:
    """Raise ``ValueError`` if two inputs have the same index labels in a different order.

    Inputs without an index are ignored, but a circuit, which has no rows to pair, also raises. A
    Dask input is computed.
    """
    check_not_circuit(**inputs)
    indexed = {name: values for name, values in inputs.items() if _has_index(values)}
    if all(
        isinstance(first.index, pd.Index) and first.index.equals(second.index)
        for first, second in combinations(indexed.values(), 2)
    ):
        return
    checksums = build_index_checksums(indexed)
    if any(map(_is_dask_frame, indexed.values())):
        from dask import compute

        (checksums,) = compute(checksums)
    check_index_checksums(checksums)


def build_index_checksums(inputs: Mapping[str, Any]) -> dict[str, Any]:
    """Return checksums of the row labels of each pandas or Dask frame or series in ``inputs``.

    The result has the same keys, less the inputs that have no index. The checksum of a Dask input
    is a ``dask.delayed`` object, which is not yet computed.
    """
    checksums = {}
    for name, values in inputs.items():
        if _is_dask_frame(values):
            from dask import delayed

            partitions = map(delayed(IndexChecksum.from_pandas), values.to_delayed())
            checksums[name] = delayed(IndexChecksum.from_partitions)(list(partitions))
        elif _has_index(values):
            checksums[name] = IndexChecksum.from_pandas(values)
    return checksums


def check_index_checksums(checksums: Mapping[str, IndexChecksum]) -> None:
    """Raise ``ValueError`` if two inputs have the same index labels in a different order.

    ``checksums`` maps each input's name to the checksums of its pandas index.
    """
    for first, second in combinations(checksums, 2):
        if checksums[first].is_reordering_of(checksums[second]):
            raise ValueError(
                f"{first} and {second} have the same index labels in a different order, and rows "
                f"are paired by position. Pass {second}.loc[{first}.index] to pair them by label, "
                f"or {second}.values if the positions are correct."
            )


def get_column_labels(values: object) -> tuple[Hashable, ...] | None:
    """Return a data frame's column labels, or None for any other input."""
    return tuple(values.columns) if hasattr(values, "columns") else None


def check_label_order(
    description: str, first: Sequence[Hashable] | None, second: Sequence[Hashable] | None
) -> None:
    """Raise ``ValueError`` if ``first`` and ``second`` are the same labels in a different order."""
    if first and second and set(first) == set(second) and list(first) != list(second):
        raise ValueError(
            f"{description} have the same labels in a different order, {list(first)} and "
            f"{list(second)}, and are paired by position. Put them in the same order."
        )


def _has_index(values: object) -> bool:
    return isinstance(values, pd.DataFrame | pd.Series) or _is_dask_frame(values)


def _is_dask_frame(values: object) -> bool:
    return hasattr(type(values), "divisions")
