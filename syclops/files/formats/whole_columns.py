"""The columns of integers in a table that has floats too, such as steps, ids or timestamps.

The table is one float tensor, whose tolerance was not meant for them. In a table that is wider than
it is long, each row may be such a series too.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops.files.facts import Fact
from syclops.files.formats.text_tables import Table, cells_of


class _Series(NamedTuple):
    """Those columns, or those rows, whose finite numbers are whole."""

    numbers: NDArray[np.intp]
    values: NDArray[Any]  # with a column for each
    lack_points: NDArray[np.bool_]  # whether each one's first finite number is written without one


class _Integers(NamedTuple):
    values: NDArray[Any]  # of the whole table
    columns: _Series
    rows: _Series | None

    @property
    def are_all(self) -> bool:
        return len(self.columns.numbers) == len(self.values[0])

    def beside(self, other: "_Integers") -> "_Integers":
        """Without its first row, if that is pandas' header and the other table has none."""
        length, width = self.values.shape
        if length != len(other.values) + 1 or (self.values[0] != np.arange(width)).any():
            return self
        columns = self.columns._replace(values=self.columns.values[1:])
        rows = self.rows._replace(numbers=self.rows.numbers - 1) if self.rows else None
        return _Integers(self.values[1:], columns, rows)


def whole_columns(table: Table, values: NDArray[Any]) -> list[Fact]:
    """At least one side must write them as integers."""
    length, width = values.shape
    rows = _whole_series(table, values, are_rows=True) if width > length else None
    integers = _Integers(values, _whole_series(table, values, are_rows=False), rows)
    if not (integers.columns.numbers.size or (rows and rows.numbers.size)):
        return []
    reason = "integers beside floats"
    return [Fact("integers", reason, integers, agree=_agree, is_listed=False, describe=_difference)]


def _whole_series(table: Table, values: NDArray[Any], *, are_rows: bool) -> _Series:
    values = values.T if are_rows else values
    if values.dtype.kind != "f":
        return _Series(np.arange(values.shape[1]), values, np.ones(values.shape[1], bool))
    is_finite = np.isfinite(values)
    is_whole = ((values == np.rint(values)) | ~is_finite).all(axis=0) & is_finite.any(axis=0)
    numbers = np.flatnonzero(is_whole)
    firsts = is_finite[:, numbers].argmax(axis=0)
    cells = (numbers, firsts) if are_rows else (firsts, numbers)
    return _Series(numbers, values[:, numbers], _lack_points(table, *cells))


def _lack_points(
    table: Table, rows: NDArray[np.intp], columns: NDArray[np.intp]
) -> NDArray[np.bool_]:
    """Whether the cell in each row and column is written as an integer."""
    wanted: dict[int, list[int]] = {}
    for position, row in enumerate(rows.tolist()):
        wanted.setdefault(row, []).append(position)
    lack_points = np.zeros(len(rows), bool)
    for row, (_, line) in enumerate(itertools.islice(table.lines(), max(wanted, default=-1) + 1)):
        if positions := wanted.get(row):
            cells = cells_of(line, table.delimiter)
            texts = (cells[column] for column in columns[positions])
            lack_points[positions] = [text.lstrip("+-").isdecimal() for text in texts]
    return lack_points


def _agree(actual: _Integers, expected: _Integers) -> bool:
    return not _difference(actual, expected)


def _difference(actual: _Integers, expected: _Integers) -> str:
    """Empty if there is none."""
    actual, expected = actual.beside(expected), expected.beside(actual)
    if actual.values.shape != expected.values.shape:
        return ""  # the tensors fail for that
    has_table_of_integers = any(each.values.dtype.kind != "f" for each in (actual, expected))
    if has_table_of_integers and actual.are_all and expected.are_all:
        return ""  # there is nothing else that a tolerance could be meant for
    place = _first_difference(actual.columns, expected.columns)
    if not place and actual.rows and expected.rows:
        place = _first_difference(actual.rows, expected.rows)[::-1]
    if not place:
        return ""
    first, second = actual.values[place], expected.values[place]
    return f"at {place}, actual is {int(first)}, expected is {int(second)}"


def _first_difference(actual: _Series, expected: _Series) -> tuple[int, ...]:
    """Its position in a series that is whole on both sides, and that one's number; or nothing."""
    shared, in_actual, in_expected = np.intersect1d(
        actual.numbers, expected.numbers, return_indices=True
    )
    first, second = actual.values[:, in_actual], expected.values[:, in_expected]
    are_integers = actual.lack_points[in_actual] | expected.lack_points[in_expected]
    # A NaN or an infinity is judged with the tensor, whose options say whether NaNs are equal.
    differs = (first != second) & are_integers & np.isfinite(first) & np.isfinite(second)
    if not differs.any():
        return ()
    position, at = np.unravel_index(differs.argmax(), differs.shape)
    return int(position), int(shared[at])
