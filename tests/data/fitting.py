"""A classical fit, which exercises the data layer and no quantum step."""

from qlinreg import PseudoinverseRegressor


def fit_model(X, y=None, sample_weight=None, **options):
    return PseudoinverseRegressor(**options).fit(X, y, sample_weight)
