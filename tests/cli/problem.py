"""The data in the files of the fixture ``csv_files``, and its least-squares solution."""

from tests.problems import create_regression_data, solve_pseudoinverse

X, y = create_regression_data(0, 30, 2, condition=2)
COEF, INTERCEPT = solve_pseudoinverse(X, y)
