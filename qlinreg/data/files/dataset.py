"""Select a table's target and features, and match a second file's columns to them."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from qlinreg.data.files.columns import Column, find_data_columns, infer_types
from qlinreg.data.files.loader import open_table
from qlinreg.data.files.one_hot import find_levels, iterate_matrices
from qlinreg.data.files.rows import RowReader
from qlinreg.data.files.table import ReadOptions, Table, format_list

Source = str | os.PathLike[str]


class NewRows:
    """Stream rows to predict. Every iteration yields chunks of ``(row numbers, X)``.

    Attributes:
        notes: What was ignored or dropped. Complete once the rows have been read.
    """

    def __init__(self, table: Table, features: Sequence[Column]) -> None:
        self._reader = RowReader(table, features)
        self._features = features
        self.notes = table.notes

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for block, X in iterate_matrices(self._reader, self._features):
            yield block.row_numbers, X


class Dataset:
    """Stream a regression problem from a file. Every iteration yields chunks of ``(X, y)``.

    Attributes:
        features: The names of the columns of ``X``, such as ``"sex=M"`` for a category's level.
        target: The name of ``y``.
        notes: What was ignored, dropped or encoded. Complete once the rows have been read.
    """

    def __init__(self, table: Table, columns: list[Column], data_indices: list[int]) -> None:
        self._reader = RowReader(table, columns)
        self._data_indices = data_indices
        self._target, *self._groups = (column for column in columns if not column.is_feature)
        self._features = find_levels(
            self._reader, [column for column in columns if column.is_feature]
        )
        self.features: list[str] = []
        for column in self._features:
            self.features += [f"{column.name}={level}" for level in column.levels] or [column.name]
        self.target = self._target.name
        self.notes = table.notes

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for block, X in iterate_matrices(self._reader, self._features):
            yield X, block.numbers[-1].copy()

    def load(self) -> tuple[np.ndarray, np.ndarray]:
        """Return all of ``X``, of shape (rows, features), and ``y``, of shape (rows,)."""
        X_chunks, y_chunks = zip(*self, strict=True)
        return np.concatenate(X_chunks), np.concatenate(y_chunks)

    def load_groups(self) -> np.ndarray | None:
        """Return each row's value in the column that assigns cross-validation groups.

        The values are strings, of shape (rows,). Return None if no such column was selected.
        """
        if not self._groups:
            return None
        chunks = [block.labels[self._groups[0].index] for block in self._reader]
        return np.concatenate([labels[indices] for labels, indices in chunks]).astype(str)

    def new_rows(self, source: Source, options: ReadOptions | None = None) -> NewRows:
        """Open a second file, and match its columns to this data set's features.

        Args:
            source: A path, or ``"-"`` for standard input.
            options: How to read that file. This data set's options are not inherited.

        Returns:
            Its rows, encoded as this data set's features.

        Raises:
            DataFileError: If it lacks a feature, or is ambiguous.
        """
        names = [column.name for column in self._features]
        decimal = self._reader.table.decimal
        table = open_table(Table(os.fspath(source), options or ReadOptions(), decimal, names))
        data_indices = find_data_columns(table)
        if table.has_header:
            indices = _match_by_name(table, names)
        else:
            indices = self._match_by_order(table, data_indices)
        if len(set(indices)) < len(indices):
            raise table.make_error(
                "two features match one column. Spell them as in the training file."
            )
        if unused_names := [name for i, name in enumerate(table.names) if i not in indices]:
            table.add_note(f"Ignored columns that are not features: {format_list(unused_names)}.")
        features = [
            replace(
                column,
                index=index,
                name=table.names[index],
                is_float32=False,
                na_values=table.get_na_values(index),
            )
            for column, index in zip(self._features, indices, strict=True)
        ]
        return NewRows(table, features)

    def _match_by_order(self, table: Table, data_indices: list[int]) -> list[int]:
        """Return the index of each feature in ``table``, which has no header."""
        training_table = self._reader.table
        names = format_list(table.expected_features)
        if training_table.has_header:
            raise table.make_error(f"there is no header. Add one that names the features: {names}.")
        feature_indices = [column.index for column in self._features]
        without_target = [i for i in self._data_indices if i != self._target.index]
        for order in (self._data_indices, without_target, sorted(feature_indices)):
            if len(order) == len(data_indices):
                matched_names = format_list([training_table.names[i] for i in order])
                table.add_note(f"The columns were matched to the training file's {matched_names}.")
                return [data_indices[order.index(i)] for i in feature_indices]
        raise table.make_error(
            f"the file's {len(data_indices)} columns cannot be matched to the features {names}."
        )


def open_dataset(
    source: Source,
    *,
    target: str | None = None,
    features: Sequence[str] | None = None,
    exclude: Sequence[str] = (),
    groups: str | None = None,
    options: ReadOptions | None = None,
) -> Dataset:
    """Open a data set. Columns are given by name in any letter case, or by number from 1.

    Args:
        source: A path, ``"-"`` for standard input, or the name of a built-in data set.
        target: The column to predict. By default, the last that is not excluded.
        features: The columns to predict it from. By default, all others except a row index.
        exclude: Columns that are not features.
        groups: A column of cross-validation group labels, which is then not a feature.
            ``Dataset.load_groups`` returns its values.
        options: How to read the file.

    Returns:
        The data set, whose rows are read by ``load`` or in chunks.

    Raises:
        DataFileError: If the file is invalid or ambiguous. Reading rows may raise it too.

    Example:
        >>> open_dataset("iris-2").features
        ['sepal_length', 'petal_length']
    """
    table = open_table(Table(os.fspath(source), options or ReadOptions()))
    data_indices = find_data_columns(table)

    def find_indices(keys: Sequence[str]) -> list[int]:
        keys = [keys] if isinstance(keys, str) else keys
        return [table.find_index(key, table.names) for key in keys]

    excluded_indices = find_indices(exclude)
    categorical_indices = find_indices(table.options.categorical) + table.categorical_columns
    if isinstance(table.options.na_values, Mapping):
        find_indices(list(table.options.na_values))  # Raises if a key is not a column.
    group_indices = [] if groups is None else find_indices(groups)
    available_indices = [i for i in data_indices if i not in group_indices + excluded_indices]
    target_indices = available_indices[-1:] if target is None else find_indices(target)
    if features is None:
        feature_indices = [i for i in available_indices if i not in target_indices]
    else:
        feature_indices = [i for i in find_indices(features) if i not in excluded_indices]
    if not feature_indices or not target_indices:
        raise table.make_error("a target and at least one feature are needed. Check --separator.")
    selected_indices = feature_indices + target_indices + group_indices
    _check_unique_names(table, selected_indices)
    for i in sorted(set(table.index_columns) - set(selected_indices)):
        table.add_note(f"Column {i + 1} ({table.names[i]!r}) is an index, so it is not a feature.")
    if target is None:
        table.add_note(f"The target is the last column, {table.names[target_indices[0]]!r}.")

    columns = [
        Column(
            i,
            table.names[i],
            is_feature=i in feature_indices,
            is_declared_categorical=i in categorical_indices,
            na_values=table.get_na_values(i),
        )
        for i in selected_indices
    ]
    group_start = len(feature_indices) + 1
    *feature_columns, target_column = infer_types(table, columns[:group_start])
    if target_column.is_categorical:
        issue = target_column.make_issue(f"the target {target_column.name!r} holds labels.")
        target_column = replace(target_column, issue=issue)
    if 0 < sum(column.is_float32 for column in feature_columns) < len(feature_columns):
        table.add_note("The float32 features were widened to float64, to match the others.")
    group_columns = [replace(column, is_categorical=True) for column in columns[group_start:]]
    return Dataset(table, [*feature_columns, target_column, *group_columns], data_indices)


def _match_by_name(table: Table, names: list[str]) -> list[int]:
    """Return the index in ``table`` of each of ``names``, ignoring case."""
    available_names = {name.strip().casefold() for name in table.names}
    if missing_names := [name for name in names if name.strip().casefold() not in available_names]:
        raise table.make_error(
            f"the feature {format_list(missing_names)} is missing from "
            f"{format_list(table.names, 50)}."
        )
    return [table.find_index(name, table.names) for name in names]


def _check_unique_names(table: Table, indices: list[int]) -> None:
    """Raise ``DataFileError`` if ``indices`` repeats a column or a column name."""
    name, count = Counter(table.names[i] for i in indices).most_common(1)[0]
    column_numbers = sorted({i + 1 for i in indices if table.names[i] == name})
    if len(column_numbers) > 1:
        raise table.make_error(
            f"columns {format_list(column_numbers)} are all named {name!r}. Rename all but one."
        )
    if count > 1:
        raise table.make_error(f"column {name!r} is used twice. Check --features and --target.")
