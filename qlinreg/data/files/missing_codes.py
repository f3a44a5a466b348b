"""Detect missing-value codes: conventional numbers, such as -999, detached from the data."""

import re

import numpy as np

_MAX_CODES = 4  # At one end of one column.
_TAIL_SIZE = 5  # The number of distinct values next to a gap that measure the tail's width.
_EXTREME_COUNT = 2 * _MAX_CODES + _TAIL_SIZE
_EXTREME_INDICES = np.r_[:_EXTREME_COUNT, -_EXTREME_COUNT:0]
_MIN_DATA_ROWS = 5
# 99, 999.9, 998, 888, -999.25, and powers of ten from 1e20.
_SENTINEL = re.compile(r"99+(\.9+)?|99+[6-8]|999+\.(25|5)|888+|777+|1e\+([2-9]\d|\d{3})")
# The limits of integer and floating-point types, and netCDF's default fill value.
_INTEGER_LIMITS = {2.0**bits - offset for bits in (15, 16, 31, 32, 63, 64) for offset in (0, 1)}
_FLOAT_LIMITS = {"3.4e+38", "1.7e+38", "9.97e+36", "1.8e+308"}
# Surveys use these beside another code. Alone, they are too common in real data.
_SECONDARY_CODES = {*range(-9, 0), -98, -97, -88, -77, 77, 88, 97, 98}


class MissingCodeDetector:
    """Detect numbers that stand for missing values, such as -999, among each column's extremes.

    Call ``add_values`` on every chunk of rows, and then ``find_codes``.
    """

    def __init__(self, column_count: int) -> None:
        # For each column, its smallest and largest distinct values in ascending order.
        self._extremes = [np.empty(0)] * column_count
        self._counts = [np.empty(0)] * column_count
        # A value strictly between these bounds cannot be one of its column's extremes.
        self._lower_bounds = np.full((column_count, 1), np.inf)
        self._upper_bounds = np.full((column_count, 1), -np.inf)

    def add_values(self, numbers: np.ndarray) -> None:
        """Update each column's smallest and largest distinct values, and their counts.

        ``numbers`` has shape (columns, rows). NaN is ignored.
        """
        is_extreme = (numbers <= self._lower_bounds) | (numbers >= self._upper_bounds)
        for i in np.flatnonzero(is_extreme.any(axis=1)):
            candidates = numbers[i] if is_extreme[i].all() else numbers[i][is_extreme[i]]
            values, counts = _trim_to_extremes(*np.unique(candidates, return_counts=True))
            values, inverse = np.unique(np.append(self._extremes[i], values), return_inverse=True)
            counts = np.bincount(inverse, np.append(self._counts[i], counts))
            self._extremes[i], self._counts[i] = _trim_to_extremes(values, counts)
            if len(values) >= 2 * _EXTREME_COUNT:
                self._lower_bounds[i] = values[_EXTREME_COUNT - 1]
                self._upper_bounds[i] = values[-_EXTREME_COUNT]

    @np.errstate(all="ignore")
    def find_codes(self) -> list[list[float]]:
        """Return, for each column, the numbers that stand for a missing value, such as -999.

        A column's list has those detected in that column, and those detected in other columns that
        are implausible as data in it.
        """
        columns = zip(self._extremes, self._counts, strict=True)
        detected = [_find_column_codes(values, counts) for values, counts in columns]
        all_codes = {code for codes in detected for code in codes}
        result = []
        for values, codes in zip(self._extremes, detected, strict=True):
            data = values[~np.isin(values, list(all_codes))] if all_codes else values
            result.append([code for code in all_codes if code in codes or _applies_to(code, data)])
        return result


def _trim_to_extremes(values: np.ndarray, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Keep ``_EXTREME_COUNT`` entries at each end of the sorted ``values`` and their ``counts``."""
    if len(values) <= 2 * _EXTREME_COUNT:
        return values, counts
    return values[_EXTREME_INDICES], counts[_EXTREME_INDICES]


def _find_column_codes(values: np.ndarray, counts: np.ndarray) -> list[float]:
    """Return the missing-value codes, such as -999, at either end of a column's ``values``.

    ``values`` is sorted and distinct, and ``counts`` holds the number of rows with each value.
    """
    # Each pair (low, high) is a hypothesis that the `low` smallest and the `high` largest values
    # are missing-value codes. A code at one end inflates the range that the other end is compared
    # with, so test both ends together too. The hypothesis with the most codes is preferred.
    splits = [
        (low, high)
        for low in range(1 + _count_candidates(values))
        for high in range(1 + _count_candidates(values[::-1]))
        if 0 < low + high <= len(values)
    ]
    for low, high in sorted(splits, key=sum, reverse=True):
        stop = len(values) - high
        data = values[low:stop]
        row_count = counts[low:stop].sum()
        ends = [
            (values[:low][::-1], counts[:low].max(initial=0), data),
            (values[stop:], counts[stop:].max(initial=0), data[::-1]),
        ]
        if all(_is_detached(*end, row_count) for end in ends if len(end[0])):
            return [*values[:low].tolist(), *values[stop:].tolist()]
    return []


def _count_candidates(values: np.ndarray) -> int:
    """Count the leading ``values`` that could stand for a missing value.

    These are any conventional codes, such as -999 or -1, and at most one other nonzero integer
    after them. The count is at most ``_MAX_CODES``.
    """
    for index, value in enumerate(values[:_MAX_CODES].tolist()):
        if not (_is_sentinel(value) or value in _SECONDARY_CODES):
            return index + (value.is_integer() and value != 0)
    return min(len(values), _MAX_CODES)


def _is_detached(codes: np.ndarray, code_count: int, data: np.ndarray, row_count: int) -> bool:
    """Return whether suspected missing-value ``codes`` are too far from ``data`` to be data.

    Args:
        codes: The distinct suspected values, such as -999, at one end of a column's range. The one
            nearest to ``data`` is first.
        code_count: The number of rows that hold the most frequent of ``codes``.
        data: The column's other smallest and largest values. The one nearest to ``codes`` is first.
        row_count: The number of rows that hold one of ``data``.
    """
    nearest = float(codes[0])
    if not len(data):  # A column may hold nothing but -999, as in a short file of rows to predict.
        return all(code < 0 and _is_sentinel(code) for code in codes)
    if abs(nearest) == 1 and abs(data).max() <= 1:  # The column is scaled to [-1, 1].
        return False
    tail = data[:_TAIL_SIZE]
    is_sentinel = _is_sentinel(nearest) or (
        nearest in _SECONDARY_CODES and any(map(_is_sentinel, codes))
    )
    has_opposite_sign = (data >= 0).all() if nearest < 0 else (data < 0).all()
    if has_opposite_sign and _is_sentinel(nearest):
        return True
    tail_width = abs(tail[-1] - tail[0])
    data_range = abs(data[-1] - data[0])
    is_repeated = code_count >= 3 and len(tail) == _TAIL_SIZE
    # The more `nearest` resembles a missing-value code, the smaller the distance from the data that
    # is required to classify it as one.
    if has_opposite_sign and is_repeated:
        min_gap = tail_width
    elif is_sentinel and not _is_price_point(nearest, tail):
        min_gap = data_range + 2 * tail_width  # The tail of a skewed column is wide.
    elif has_opposite_sign or (is_repeated and nearest < 0):
        min_gap = 3 * data_range
    else:
        return False
    return bool(row_count >= _MIN_DATA_ROWS and abs(nearest - data[0]) > min_gap > 0)


def _applies_to(code: float, data: np.ndarray) -> bool:
    """Return whether a missing-value ``code`` found in another column also applies to this one.

    ``data`` holds this column's sorted smallest and largest values, without any detected codes.
    """
    if not len(data):
        return abs(code) >= 100
    if _is_price_point(code, data[-_TAIL_SIZE:]):
        return False
    if abs(code) >= 100:
        return True
    # A code of one or two digits, such as -1 or 99, is often real data. Accept it only if it is
    # outside the column's range by over twice the mean spacing of the nearest values.
    tail = data[:_TAIL_SIZE] if code < data[0] else data[-_TAIL_SIZE:]
    gap = max(data[0] - code, code - data[-1])
    return bool(len(tail) > 1 and gap > 2 * np.diff(tail).mean())


def _is_sentinel(value: float) -> bool:
    """Return whether ``value`` is a conventional marker of missing data, such as -999 or 65535."""
    magnitude = abs(value)
    return (
        _SENTINEL.fullmatch(_format_digits(magnitude)) is not None
        or magnitude in _INTEGER_LIMITS
        or f"{magnitude:.3g}" in _FLOAT_LIMITS
    )


def _is_price_point(value: float, neighbors: np.ndarray) -> bool:
    """Return whether ``value`` and most ``neighbors`` end in 9, as in 299, 499 and 999."""
    nine_count = sum(_format_digits(neighbor).endswith("9") for neighbor in neighbors)
    return 0 < value < 1e6 and _format_digits(value)[-1] == "9" and 2 * nine_count > len(neighbors)


def _format_digits(value: float) -> str:
    """Format an integer in full, and other values to 7 digits to hide float32 rounding."""
    return f"{value:.0f}" if abs(value) < 1e16 and value == int(value) else f"{value:.7g}"
