"""Read text, workbooks, Parquet, LIBSVM, ARFF and Stata files as chunks of ``(X, y)``."""

from qlinreg.data.files.dataset import Dataset, NewRows, open_dataset
from qlinreg.data.files.table import ReadOptions

__all__ = ["Dataset", "NewRows", "ReadOptions", "open_dataset"]
