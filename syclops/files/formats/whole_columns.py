"""Finding the columns of integers in a table that has floats too, such as steps or ids.

In a table that is wider than it is long, a row may be such a series too. A lone number without a
point says nothing, since "%g" writes any float so that happens to be whole.
"""

import itertools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops.files.formats.text_tables import Table, cells_of


def cells_of_integers(table: Table, values: NDArray[Any]) -> NDArray[np.bool_]:
    """The whole numbers in each series that has mostly such, and writes them without points."""
    if values.dtype.kind != "f":
        return np.zeros(values.shape, bool)
    is_finite = np.isfinite(values)
    is_whole = is_finite & (values == np.rint(values))
    is_telling = is_finite & (values != 0)  # floats are often zero
    is_telling_whole = is_telling & is_whole
    in_a_series = np.zeros(values.shape, bool)
    length, width = values.shape
    for axis in (0, 1) if width > length else (0,):
        are_mostly_whole = 2 * is_telling_whole.sum(axis) > is_telling.sum(axis)
        series = np.flatnonzero(are_mostly_whole)
        firsts = is_telling_whole.take(series, 1 - axis).argmax(axis)
        rows, columns = (series, firsts) if axis else (firsts, series)
        np.moveaxis(in_a_series, axis, 0)[:, series[_lack_points(table, rows, columns)]] = True
    return np.asarray(in_a_series & is_whole)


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
