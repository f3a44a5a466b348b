import numpy as np
import pandas as pd
import pytest

from tests.data.fitting import fit_model
from tests.problems import create_regression_data


def test_validation_accepts_an_empty_mask_and_rejects_masked_cells():
    model = fit_model(np.ma.array([[0], [1]], mask=False), [1, 3])
    with pytest.raises(ValueError, match="masked cells, the first in row 1"):
        model.predict(np.ma.masked_equal([[2], [-999]], -999))


@pytest.mark.parametrize("rows", [10, 50_000])
@pytest.mark.parametrize(("value", "name"), [(np.nan, "NaN"), (-np.inf, "infinity")])
def test_fit_reports_the_location_of_non_finite_values(rows, value, name):
    X, y = create_regression_data(0, rows, 3)
    y[-1] = value
    with pytest.raises(ValueError, match=f"y contains {name} in row {rows - 1}"):
        fit_model(X, y)
    X[7, 2] = value
    with pytest.raises(ValueError, match=f"X contains {name} in row 7, column 2"):
        fit_model(X, y, np.arange(rows) != 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": [1, 2]}, "inconsistent numbers of samples"),
        ({"y": np.ones((3, 2, 2))}, "dim 3"),
        ({"X": np.ma.masked_equal(np.eye(3) - 1, 0)}, r"X has masked cells.*row 0.*X\.filled"),
        ({"y": np.ma.masked_equal([1, -999, 3], -999)}, "y has masked cells, the first in row 1"),
        ({"sample_weight": np.ma.masked_equal([1, 1, 2], 2)}, "sample_weight has masked"),
        ({"X": np.ones(3)}, "2D array"),
        ({"X": np.ones((3, 1), "datetime64[s]")}, "dates"),
        ({"X": pd.DataFrame({"a": [1, 2, 3], "b": np.ones(3, "datetime64[s]")})}, "dates"),
        ({"sample_weight": [1, -1, 1]}, "negative in row 1"),
        ({"sample_weight": [0, 0, 0]}, "sample_weight is zero"),
        ({"sample_weight": [1, 1]}, "sample_weight has shape"),
        ({"alpha": -1}, "alpha"),
        ({"rcond": 2}, "rcond"),
        ({"fit_intercept": "no"}, "fit_intercept"),
    ],
)
def test_fit_reports_the_cause_of_invalid_input(arguments, message):
    with pytest.raises(ValueError, match=message):
        fit_model(**{"X": np.eye(3), "y": [1, 2, 3], **arguments})
