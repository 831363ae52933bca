"""The columns of integers in a table that has floats too, such as steps, ids or timestamps.

The table is one float tensor, whose tolerance was not meant for them.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops.files.facts import Fact
from syclops.files.formats.text_tables import Table, cells_of


class _Columns(NamedTuple):
    numbers: NDArray[np.intp]
    values: NDArray[Any]
    lack_points: NDArray[np.bool_]  # whether each one's first finite number is written without one


def whole_columns(table: Table, values: NDArray[Any]) -> list[Fact]:
    """Their finite numbers are whole, and at least one side must write them as integers."""
    if values.dtype.kind != "f":
        return []
    is_finite = np.isfinite(values)
    is_whole = ((values == np.rint(values)) | ~is_finite).all(axis=0) & is_finite.any(axis=0)
    if not is_whole.any():
        return []
    numbers = np.flatnonzero(is_whole)
    lack_points = _lack_points(table, is_finite[:, numbers].argmax(axis=0), numbers)
    columns = _Columns(numbers, values[:, numbers], lack_points)
    reason = "a column of integers"
    return [Fact("integers", reason, columns, agree=_agree, is_listed=False, describe=_difference)]


def _lack_points(
    table: Table, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Whether the cell in each row and column is written as an integer."""
    wanted = set(rows.tolist())
    lines = enumerate(itertools.islice(table.lines(), max(wanted) + 1))
    cells = {row: cells_of(line, table.delimiter) for row, (_, line) in lines if row in wanted}
    texts = (cells[row][column] for row, column in zip(rows, columns, strict=True))
    return np.array([text.lstrip("+-").isdecimal() for text in texts])


def _agree(actual: _Columns, expected: _Columns) -> bool:
    return not _difference(actual, expected)


def _difference(actual: _Columns, expected: _Columns) -> str:
    """Empty if there is none, in the columns that are whole on both sides."""
    if len(actual.values) != len(expected.values):
        return ""  # the tensors fail for that
    shared, in_actual, in_expected = np.intersect1d(
        actual.numbers, expected.numbers, return_indices=True
    )
    first, second = actual.values[:, in_actual], expected.values[:, in_expected]
    are_integers = actual.lack_points[in_actual] | expected.lack_points[in_expected]
    # A NaN or an infinity is judged with the tensor, whose options say whether NaNs are equal.
    differs = (first != second) & are_integers & np.isfinite(first) & np.isfinite(second)
    if not differs.any():
        return ""
    row, at = np.unravel_index(differs.argmax(), differs.shape)
    return (
        f"at ({row}, {shared[at]}), actual is {first[row, at]:.0f}, "
        f"expected is {second[row, at]:.0f}"
    )
