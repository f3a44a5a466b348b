"""Read the formats that store column names and types, and the built-in data sets."""

import re
from base64 import b64decode
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from qlinreg.data.files.cells import NUMBER_LIKE
from qlinreg.data.files.table import Chunk, Table, get_chunk_size

# The column indices of each built-in data set's features in scikit-learn's data.
BUILT_IN_FEATURES = {
    "diabetes": range(10),
    "diabetes-4": range(4),
    "iris": range(3),
    "iris-2": (0, 2),
}


def read_parquet(table: Table, path: Path) -> None:
    """Set the columns and the chunk reader of ``table`` from the Parquet file at ``path``."""

    def read_chunks(indices: Sequence[int]) -> Iterator[Chunk]:
        names = {i: table.names[i] for i in indices}
        row_number = 1
        with table.wrap_errors("Parquet"):
            # By default Arrow buffers whole row groups, and one group can be the whole file.
            file = pq.ParquetFile(path, pre_buffer=False, buffer_size=1 << 16)
            batches = file.iter_batches(
                get_chunk_size(len(indices)), columns=list(names.values()), use_threads=False
            )
            for batch in batches:
                cells = {i: batch[name] for i, name in names.items()}
                for i, column in cells.items():
                    if column.type == "string_view":  # Arrow cannot filter or trim this type.
                        cells[i] = column.cast("string")
                yield Chunk(np.arange(row_number, row_number + len(batch)), cells)
                row_number += len(batch)

    schema = pq.read_schema(path)
    if duplicates := [name for name, count in Counter(schema.names).items() if count > 1]:
        raise table.make_error(f"two columns are named {duplicates[0]!r}. Rename one.")
    index_names = (schema.pandas_metadata or {}).get("index_columns", [])
    table.index_columns = [i for i, name in enumerate(schema.names) if name in index_names]
    table.names = schema.names
    table.read_chunks = read_chunks
    table.categorical_columns = _find_parquet_categories(path, schema)


def _find_parquet_categories(path: Path, schema: pa.Schema) -> list[int]:
    """Return the indices of the columns that were categorical when the file was written."""
    # Arrow restores a dictionary type only for strings, so consult the writer's metadata.
    pandas_columns = (schema.pandas_metadata or {}).get("columns", [])
    names = {
        column.get("field_name")
        for column in pandas_columns
        if column["pandas_type"] == "categorical"
    }
    if encoded := (pq.read_metadata(path).metadata or {}).get(b"ARROW:schema"):
        stored_schema = pa.ipc.read_schema(pa.py_buffer(b64decode(encoded)))
        names |= {field.name for field in stored_schema if pa.types.is_dictionary(field.type)}
    return [index for index, name in enumerate(schema.names) if name in names]


def read_libsvm(table: Table, path: Path) -> None:
    """Set the columns and the chunk reader of ``table`` from the LIBSVM file at ``path``."""
    from sklearn.datasets import load_svmlight_file  # It imports scipy.stats, which is slow.

    def read_chunks(indices: Sequence[int]) -> Iterator[Chunk]:
        chunk_count = 1 + len(y) // get_chunk_size(X.shape[1])
        for rows in np.array_split(np.arange(len(y)), chunk_count):
            columns = [*X[rows, first_index:].T.toarray("C"), y[rows]]
            yield Chunk(rows + 1, {i: pa.array(columns[i]) for i in indices})

    # Never shift the indices, so that the entry "3:value" is the column x3 in every file.
    X, y = load_svmlight_file(path, zero_based=True)
    # The format omits zeros, so rows to predict may lack the last features of the training file.
    expected_indices = [
        int(name[1:]) for name in table.expected_features if re.fullmatch(r"x\d+", name)
    ]
    X.resize(len(y), 1 + max([X.shape[1] - 1, *expected_indices]))
    table.check_column_count(X.shape[1])
    first_index = 0 if 0 in X.indices or 0 in expected_indices else 1
    table.names = [*(f"x{i}" for i in range(first_index, X.shape[1])), "y"]
    table.read_chunks = read_chunks


def read_stata(table: Table, path: Path) -> None:
    """Set the columns and the chunk reader of ``table`` from the Stata file at ``path``."""
    with pd.read_stata(path, iterator=True) as reader:
        # Stata lets values share a label, but pandas needs distinct ones: append the value.
        for labels in reader.value_labels().values():
            counts = Counter(labels.values())
            labels |= {
                value: f"{label} ({value})" for value, label in labels.items() if counts[label] > 1
            }
        frame = reader.read()
    for index, name in enumerate(frame):
        if frame[name].dtype == "category":
            # In Stata, a numeric column may label only its missing-value codes, as in 999 =
            # "refused". Do not declare such a column categorical, so that its labels are invalid
            # cells among numbers, unless a label could be mistaken for a number.
            levels = frame[name].cat.categories
            texts = [level for level in levels if isinstance(level, str)]
            if len(texts) == len(levels) or any(map(NUMBER_LIKE.fullmatch, texts)):
                table.categorical_columns.append(index)
            frame[name] = frame[name].astype("string")
    _read_frame(table, frame)


def read_built_in(table: Table) -> Table:
    """Load the built-in data set that ``table.source`` names into ``table``, and return it."""
    from sklearn.datasets import load_diabetes, load_iris

    if table.source.startswith("iris"):
        frame = load_iris(as_frame=True).data.rename(
            columns=lambda name: "_".join(name.split()[:2])
        )
    else:
        frame = load_diabetes(as_frame=True).frame.rename(columns={"target": "progression"})
    _read_frame(table, frame.iloc[:, [*BUILT_IN_FEATURES[table.source], -1]])
    return table


def _read_frame(table: Table, frame: pd.DataFrame) -> None:
    cells = {i: pa.array(frame[name]) for i, name in enumerate(frame)}
    chunk = Chunk(np.arange(len(frame)) + 1, cells)
    table.names = list(frame)
    table.read_chunks = lambda _: iter([chunk])
