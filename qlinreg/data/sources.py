"""Reduction of arrays, iterables of chunks and Dask collections."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import batched, chain
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike

from qlinreg._utils.progress import track_progress
from qlinreg.data.alignment import build_index_checksums, check_index_checksums, get_column_labels
from qlinreg.data.arrays import Rows
from qlinreg.data.reduction import Reduction, reduce_rows

type Chunk = tuple[Rows, ArrayLike] | tuple[Rows, ArrayLike, ArrayLike]
"""A tuple ``(X, y)`` or ``(X, y, sample_weight)`` for a subset of the rows."""

type DaskRows = Any
"""A Dask array, frame or series. Dask is optional, so its types cannot be imported."""

type TrainingRows = Rows | Reduction | Iterable[Chunk]
"""Rows in memory or in Dask, a reduction, or an iterable of chunks that include their targets."""

MAX_IN_MEMORY_VALUES = 2**23
_MERGE_BATCH_SIZE = 8


def reduce_data(
    X: TrainingRows, y: ArrayLike | None = None, sample_weight: ArrayLike | None = None
) -> Reduction:
    """Reduce training data of any supported type to the sufficient statistics of least squares.

    Args:
        X: An array, memory map, data frame or sparse matrix; a Dask array or frame; a
            :class:`Reduction`; or, with ``y=None``, an iterable of ``(X, y)`` or
            ``(X, y, sample_weight)`` chunks.
        y: The targets, of shape (rows,) or (rows, targets).
        sample_weight: A weight for each row.

    Returns:
        The column means of ``[X, y]`` and a triangular factor of its scatter matrix. Any qlinreg
        regressor's ``fit`` takes this object as ``X``.

    Raises:
        ValueError: If there are no rows, the shapes do not match, a value is not finite, or
            pandas inputs have the same labels in a different order.
        TooLargeError: If the rank could be above 8,192.
    """
    if is_dask(X):
        reduction = _reduce_on_cluster(X, y, sample_weight)
    elif not _includes_targets(X, y):
        reduction = reduce_rows(X, y, sample_weight)
    elif sample_weight is not None:
        raise ValueError("With chunks, pass sample_weight as the third item of each chunk.")
    elif isinstance(X, Reduction):
        reduction = X
    else:
        reduction = _merge_reductions(_reduce_chunks(cast(Iterable[Chunk], X)))
    if reduction is None:
        raise ValueError("X has no rows. If it is an iterator, it may already be exhausted.")
    if not reduction.rows:
        raise ValueError("Every sample_weight is zero: at least one weight must be positive.")
    return reduction


def load_or_reduce(
    chunks: Iterable[tuple[np.ndarray, np.ndarray]],
) -> tuple[np.ndarray, np.ndarray] | tuple[Reduction, None]:
    """Concatenate ``(X, y)`` chunks into one pair of arrays, if they are small enough.

    If ``X`` has more than ``MAX_IN_MEMORY_VALUES`` elements, return ``(reduction, None)`` instead,
    where ``reduction`` holds the data's sufficient statistics for least squares.
    """
    remaining = iter(chunks)
    loaded = []
    value_count = 0
    for chunk in remaining:
        loaded.append(chunk)
        value_count += chunk[0].size
        if value_count > MAX_IN_MEMORY_VALUES:
            return reduce_data(chain(loaded, remaining)), None
    X, y = zip(*loaded, strict=True)
    return np.concatenate(X), np.concatenate(y)


def is_chunked(X: TrainingRows, y: ArrayLike | None) -> bool:
    """Return whether ``X`` is anything other than an in-memory array of rows.

    That is a Dask collection, an iterable of ``(X, y)`` chunks, or precomputed statistics of the
    data (a :class:`Reduction`). None of these can be indexed by row.
    """
    return is_dask(X) or _includes_targets(X, y)


def is_dask(X: TrainingRows) -> bool:
    """Return whether ``X`` is a Dask collection, without importing Dask."""
    return hasattr(X, "__dask_graph__")


def _includes_targets(X: TrainingRows, y: ArrayLike | None) -> bool:
    """Return whether ``y`` is None because ``X`` also holds the targets.

    ``X`` is then an iterable of ``(X, y)`` chunks, or precomputed statistics (a ``Reduction``).
    """
    if y is not None or hasattr(X, "shape") or hasattr(X, "__array__"):
        return False
    if isinstance(X, list | tuple):
        return bool(X) and isinstance(X[0], tuple) and hasattr(X[0][0], "__len__")
    return isinstance(X, Reduction | Iterable) and not isinstance(X, str)


def _reduce_chunks(chunks: Iterable[Chunk]) -> Iterator[Reduction | None]:
    row_count = 0
    with track_progress("Reading") as advance:
        for chunk in chunks:
            part = _reduce_chunk(chunk)
            yield part
            row_count += part.rows if part else 0
            advance(f"{row_count:,} rows")


def _reduce_chunk(chunk: Chunk) -> Reduction | None:
    """Return the least-squares statistics of the rows in ``chunk``, or None if it has no rows."""
    if not isinstance(chunk, tuple | list) or len(chunk) not in (2, 3):
        raise ValueError("Each chunk must be a tuple (X, y) or (X, y, sample_weight).")
    return reduce_rows(*chunk) if np.size(chunk[1]) or np.shape(chunk[0])[0] else None


def _merge_reductions(parts: Iterable[Reduction | None]) -> Reduction | None:
    total = None
    for part in parts:
        if part is not None:
            total = part if total is None else total.merge(part)
    return total


def _reduce_on_cluster(X: DaskRows, y: DaskRows, sample_weight: DaskRows) -> Reduction | None:
    """Compute least-squares statistics for each partition of a Dask ``X``, and merge them.

    Each partition is one Dask task, and the results are merged in a tree.
    """
    from dask import compute, delayed

    if y is None:
        raise ValueError("Fitting requires y to be passed, but the target y is None.")
    checksums = build_index_checksums({"X": X, "y": y, "sample_weight": sample_weight})
    target_labels = get_column_labels(y)
    columns = [y] if sample_weight is None else [y, sample_weight]
    if hasattr(X, "divisions") and not all(_has_same_partitions(X, column) for column in columns):
        X = X.to_dask_array(lengths=True)
    if not hasattr(X, "divisions"):
        if X.ndim != 2:
            raise ValueError(f"X must have 2 dimensions, not {X.ndim}.")
        X, *columns = (_convert_to_dask_array(part) for part in (X, *columns))
        if any(len(column) != len(X) for column in columns):
            lengths = [len(part) for part in (X, *columns)]
            raise ValueError(f"Found inputs with inconsistent numbers of samples: {lengths}.")
        X = X.rechunk({1: -1})
        columns = [column.rechunk((X.chunks[0], -1)[: column.ndim]) for column in columns]
    blocks = [part.to_delayed() for part in (X, *columns)]
    chunks = zip(*(getattr(block, "flat", block) for block in blocks), strict=True)
    parts = [delayed(_reduce_chunk)(chunk) for chunk in chunks]
    while len(parts) > 1:
        parts = [
            delayed(_merge_reductions)(batch)
            for batch in batched(parts, _MERGE_BATCH_SIZE, strict=False)
        ]
    # Compute the statistics and the checksums of the row labels together, so that each partition is
    # loaded once. Skip a single checksum, since there is no other to compare it with.
    reduction, checksums = compute(parts[0], checksums if len(checksums) > 1 else {})
    check_index_checksums(checksums)
    return reduction and replace(reduction, target_labels=target_labels)


def _has_same_partitions(frame: DaskRows, column: DaskRows) -> bool:
    return getattr(column, "divisions", None) == frame.divisions


def _convert_to_dask_array(values: DaskRows) -> DaskRows:
    """Convert ``values`` to a Dask array with known chunk sizes."""
    import dask.array as da

    if hasattr(values, "to_dask_array"):
        return values.to_dask_array(lengths=True)
    array = da.asarray(values)
    has_unknown_size = np.isnan(array.shape).any()  # Dask marks unknown sizes with NaN.
    return array.copy().compute_chunk_sizes() if has_unknown_size else array
