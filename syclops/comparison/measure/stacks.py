"""Many small pairs in few launches: those that are alike become the rows of one piece.

A launch costs as much as some ten thousand elements, and a model has thousands of small tensors.
"""

import math
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.operands import take
from syclops.comparison.measure.pieces import PIECE_BYTES, Piece
from syclops.comparison.pairing.pairs import Pair, Roles
from syclops.comparison.rules.tolerance import Tolerance

# Copying a longer pair takes more time than a launch of its own.
MOST_ELEMENTS = 1 << 15
_MOST_ROWS = 512  # each has a State and a table, up to 22 KiB in all


class Row(NamedTuple):
    """A small pair, read into the host's memory."""

    name: str
    pair: Pair
    tolerance: Tolerance
    actual: NDArray[Any]
    expected: NDArray[Any]


class Stack(NamedTuple):
    names: list[str]
    shapes: list[Shape]
    tolerance: Tolerance
    piece: Piece


def as_row(name: str, pair: Pair, tolerance: Tolerance) -> Row | None:
    """None unless the two arrays are small, lie on the host, and come with no others."""
    sides, shape = pair.sides, pair.shape
    if len(sides.present()) > 2 or sides.expected.shape != shape:
        return None
    if not 0 < math.prod(shape) <= MOST_ELEMENTS:
        return None
    actual, expected = sides.actual.whole().array, sides.expected.whole().array
    if not (isinstance(actual, np.ndarray) and isinstance(expected, np.ndarray)):
        return None
    return Row(name, pair, tolerance.for_dtypes(pair.deciding_dtypes), actual, expected)


def stack_rows(rows: Iterable[Row]) -> Iterator[Stack]:
    """Rows may come from files, so no more than one piece's worth is held at a time."""
    alike: dict[object, list[Row]] = {}
    held_bytes = 0
    for row in rows:
        kind = row.tolerance, row.actual.dtype, row.expected.dtype, row.actual.size
        group = alike.setdefault(kind, [])
        group.append(row)
        held_bytes += row.actual.nbytes + row.expected.nbytes
        if len(group) == _MOST_ROWS or held_bytes > PIECE_BYTES:
            yield from map(_stack, alike.values())
            alike, held_bytes = {}, 0
    yield from map(_stack, alike.values())


def _stack(rows: list[Row]) -> Stack:
    arrays = Roles([row.actual for row in rows], [row.expected for row in rows])
    operands = arrays.map(lambda each: take(np.concatenate(each, axis=None).reshape(len(rows), -1)))
    return Stack(
        names=[row.name for row in rows],
        shapes=[row.actual.shape for row in rows],
        tolerance=rows[0].tolerance,
        piece=Piece.place(rows[0].pair.device, operands, origin=(0, 0)),
    )
