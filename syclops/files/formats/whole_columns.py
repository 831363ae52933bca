"""The columns of integers in a table that has floats too, such as steps, ids or timestamps.

The table is one float tensor, whose tolerance was not meant for them.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops.files.facts import Fact
from syclops.files.formats.text_tables import Table, cells_of


class _Columns(NamedTuple):
    numbers: NDArray[np.intp]
    values: NDArray[Any]
    lack_points: NDArray[np.bool_]  # whether each one's first number is written without one


def whole_columns(table: Table, values: NDArray[Any]) -> list[Fact]:
    """They have only whole numbers, which at least one side must write as integers."""
    if values.dtype.kind != "f":
        return []
    is_whole = ((values == np.rint(values)) & np.isfinite(values)).all(axis=0)
    if not is_whole.any():
        return []
    _, first_line = next(table.lines())
    cells = cells_of(first_line, table.delimiter)
    lack_points = np.array([cell.lstrip("+-").isdecimal() for cell in cells])
    columns = _Columns(np.flatnonzero(is_whole), values[:, is_whole], lack_points[is_whole])
    reason = "a column of integers"
    return [Fact("integers", reason, columns, agree=_agree, is_listed=False, describe=_difference)]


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
    differs = (first != second) & are_integers
    if not differs.any():
        return ""
    row, at = np.unravel_index(differs.argmax(), differs.shape)
    return (
        f"at ({row}, {shared[at]}), actual is {first[row, at]:.0f}, "
        f"expected is {second[row, at]:.0f}"
    )
