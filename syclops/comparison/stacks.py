"""Measuring many small pairs in few launches: those alike become the rows of one piece."""

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import Operand
from syclops.comparison.pairs import PIECE_BYTES, Pair, Piece
from syclops.comparison.tolerance import Tolerance

T = TypeVar("T")
MeasureRows = Callable[[Tolerance, Piece, Sequence[Shape]], Sequence[T]]
# Copying a longer pair takes more time than a launch of its own.
MOST_ELEMENTS = 1 << 15
_MOST_ROWS = 512  # each has a State and a table, up to 22 KiB in all


class _Row(NamedTuple):
    path: str
    pair: Pair
    actual: NDArray[Any]
    expected: NDArray[Any]


@in_default_mode
def measure_stacked(
    pairs: Mapping[str, tuple[Pair, Tolerance]],
    measure: MeasureRows[T],
    unreadable: tuple[type[Exception], ...],
) -> dict[str, T]:
    """What `measure` finds for each small pair on the host. The others are left out."""
    found: dict[str, T] = {}
    for asked, rows in _stacks(pairs, unreadable):
        paths, (pair, *_), actuals, expecteds = zip(*rows)
        operands = {
            name: Operand(np.concatenate(arrays, axis=None).reshape(len(rows), -1), dtype, False)
            for name, arrays, dtype in zip("xy", (actuals, expecteds), pair.dtypes)
        }
        piece = Piece.place(pair.choice, operands, (0, 0))
        shapes = [array.shape for array in actuals]
        found.update(zip(paths, measure(asked.for_dtypes(pair.deciding_dtypes), piece, shapes)))
    return found


def _stacks(
    pairs: Mapping[str, tuple[Pair, Tolerance]], unreadable: tuple[type[Exception], ...]
) -> Iterator[tuple[Tolerance, list[_Row]]]:
    stacks: dict[tuple[Any, ...], list[_Row]] = {}
    held, skipping = 0, contextlib.suppress(*unreadable)
    for path, (pair, tolerance) in pairs.items():
        arrays = None
        with skipping:  # it fails again when it is read alone
            arrays = pair.host_arrays(MOST_ELEMENTS)
        if arrays is None:
            continue
        actual, expected = arrays
        kind = tolerance, pair.dtypes, actual.size, pair.scalars
        stack = stacks.setdefault(kind, [])
        stack.append(_Row(path, pair, actual, expected))
        held += actual.nbytes + expected.nbytes
        if len(stack) == _MOST_ROWS or held > PIECE_BYTES:
            yield from ((kind[0], rows) for kind, rows in stacks.items())
            stacks, held = {}, 0
    yield from ((kind[0], rows) for kind, rows in stacks.items())
