"""One-hot encoding of a data frame's text and categorical columns."""

import pandas as pd

from qlinreg.data.files.one_hot import MAX_LEVELS, is_probable_identifier


def encode_categorical_columns(frame: pd.DataFrame) -> pd.DataFrame:
    """Replace each text or categorical column with one indicator per level, such as ``sex=M``.

    Returns:
        A new frame with the columns in the same order, or ``frame`` itself if none is encoded.

    Raises:
        ValueError: If such a column has missing values or over ``MAX_LEVELS`` levels, or if a text
            column contains some numbers or is probably an identifier.
    """
    parts = [_encode_column(column) for _, column in frame.items()]
    if all(isinstance(part, pd.Series) for part in parts):
        return frame
    return pd.concat(parts, axis=1).rename(columns=str)


def _encode_column(column: pd.Series) -> pd.Series | pd.DataFrame:
    """Return the indicator columns of ``column``, or ``column`` itself if it is numeric."""
    is_categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if not (is_categorical or pd.api.types.is_string_dtype(column.dtype)):
        return column
    levels = column.dropna().unique()
    is_number = pd.notna(pd.to_numeric(levels.astype(object), errors="coerce"))
    if is_number.all() and not is_categorical:
        return column

    subject = f"Column {column.name!r}"
    if column.isna().any():
        raise ValueError(
            f"{subject} has missing values. Drop those rows, or keep them with fillna('none')."
        )
    if len(levels) > MAX_LEVELS:
        raise ValueError(
            f"{subject} has {len(levels):,} levels, above the maximum of {MAX_LEVELS}. Drop it, "
            "or merge its rare levels."
        )
    if not is_categorical:
        suggestion = "Correct it, drop it, or give it the dtype 'category' if it is categorical."
        if is_number.any():
            example = levels[~is_number][0]
            raise ValueError(f"{subject} mixes numbers with text such as {example!r}. {suggestion}")
        if is_probable_identifier(len(levels), len(column)):
            raise ValueError(
                f"{subject} has {len(levels)} levels in {len(column)} rows, so it looks like an "
                f"identifier. {suggestion}"
            )

    from sklearn.preprocessing import OneHotEncoder  # It imports scipy.stats, which is slow.

    encoder = OneHotEncoder(sparse_output=False)
    indicators = encoder.fit_transform(column.astype(str).to_numpy()[:, None])
    names = [f"{column.name}={level}" for level in encoder.categories_[0]]
    return pd.DataFrame(indicators, column.index, names)
