import pandas as pd
import pytest

from qlinreg.data.frames import encode_categorical_columns


def test_encode_categorical_columns_accepts_at_most_90_percent_distinct_text():
    frame = pd.DataFrame({"c": list("abcdefghia")})
    assert list(encode_categorical_columns(frame)) == [f"c={level}" for level in "abcdefghi"]
    with pytest.raises(ValueError, match="10 levels in 10 rows, so it looks like an identifier"):
        encode_categorical_columns(pd.DataFrame({"c": list("abcdefghij")}))


def test_encode_categorical_columns_rejects_too_many_declared_levels():
    with pytest.raises(ValueError, match="257 levels, above the maximum of 256"):
        encode_categorical_columns(pd.DataFrame({"c": pd.Categorical(range(257))}))
