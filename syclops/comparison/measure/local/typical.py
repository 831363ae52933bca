"""The typical sizes of the expected values: of the array, of each row and of each column."""

import bisect
import itertools
import operator
from fractions import Fraction
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import DType
from syclops._arrays.rounding import floor_log2
from syclops._backend import memory
from syclops._backend.devices import Device, select_device
from syclops._backend.memory import View
from syclops._kernel.declarations import real_type
from syclops._skeletons.reduce import reduce_all
from syclops._skeletons.work import Work
from syclops.comparison.measure.local import lines, operations
from syclops.comparison.measure.local.lines import Matrix, States
from syclops.comparison.measure.local.operations import FRACTION_BITS, SHORTEST_SIZED
from syclops.comparison.measure.operations import KEY_BIAS
from syclops.comparison.measure.pieces import Fold, Piece
from syclops.comparison.pairing.pairs import Pair, Roles

# Values beyond a gap of so many binades are fills, such as -1e9, or outliers. They say nothing of
# the others. But a gap counts only above a hundredth of the values, and above this many.
_GAP = 4
_FEWEST_ORDINARY = 4
# A fill may be nearly all of an array, or have no gap below it. So it is also known as a spike: a
# binade from 2**13 up that has a sixteenth of the values, and sixteen times the count below it.
LEAST_FILL = 2**13
_EXPONENT_OF_A_FILL = KEY_BIAS + floor_log2(LEAST_FILL)
_SPIKE = 16
_USUAL_FILL = 10_000
_FEWEST_FILLS = 4  # fewer may be a model's outliers
_NO_SIZE = np.zeros((), np.uint32)


class TypicalSizes(NamedTuple):
    """Sizes are the keys of keys.cl, and exponents are biased as theirs are."""

    matrix: Matrix
    highest_ordinary: int  # the exponent
    of_array: int
    of_few: NDArray[np.uint32]  # it broadcasts to any piece

    @classmethod
    def measure(cls, pair: Pair, fold: Fold, *, is_coarse: bool) -> "TypicalSizes":
        """It takes two passes. The array's is a median, or a root mean square if it is coarse."""
        matrix, alone = Matrix.of(pair), _expected_alone(pair)
        counts = fold(alone, _count_binades, operator.add)
        ordinary = _below_the_first_gap(_without_fills(counts))
        if not ordinary:
            return cls(matrix, highest_ordinary=0, of_array=0, of_few=_NO_SIZE)
        exponent = _root_mean_square(ordinary) if is_coarse else _median(ordinary)
        # The middle of that binade, as in line_sizes.cl.
        sizes = cls(matrix, max(ordinary), (2 * exponent + 1) << (FRACTION_BITS - 1), _NO_SIZE)
        if matrix.few.length < SHORTEST_SIZED:
            return sizes
        states = fold(alone, sizes._states_of_few, operator.add, matrix.cut)
        dtype = pair.sides.expected.dtype
        work = sizes._work(select_device(pair.device), dtype)
        return sizes._replace(of_few=lines.finish(pair.device, work, {"y": dtype}, states))

    def operands(self, part: Piece) -> dict[str, View]:
        """The sizes of each element's two lines."""
        device, many = part.device, self.matrix.many
        if many.length < SHORTEST_SIZED:
            of_many = memory.send(device, _NO_SIZE)
        else:
            work = self._work(device, part.views.expected.dtype)
            of_many = many.results(part, work, part.expected_operands())
        views = {"few": memory.send(device, self.of_few), "many": of_many}
        return {name: view.broadcast_to(part.shape) for name, view in views.items()}

    def _states_of_few(self, piece: Piece) -> States:
        work = self._work(piece.device, piece.views.expected.dtype)
        return self.matrix.few.states(piece, work, piece.expected_operands())

    def _work(self, device: Device, dtype: DType) -> Work:
        operation = operations.line_sizes(dtype, real_type(device.has_float64, dtype))
        return Work(operation, operations.ORDINARY.pack(highest_ordinary=self.highest_ordinary))


def has_a_block_of_fills(pair: Pair, fold: Fold, peak: Fraction) -> bool:
    """Whether enough expected values are of a fill's size, with a gap down to the rest."""
    counts = fold(_expected_alone(pair), _count_binades, operator.add)
    is_the_usual_fill = abs(peak - _USUAL_FILL) * 2**8 <= _USUAL_FILL
    fewest = 1 if is_the_usual_fill else max(counts.sum() / 100, _FEWEST_FILLS)
    return any(
        counts[above:].sum() >= fewest
        for below, above in itertools.pairwise(np.flatnonzero(counts).tolist())
        if above >= _EXPONENT_OF_A_FILL and above - below > _GAP
    )


def _expected_alone(pair: Pair) -> Pair:
    """Without the arrays that are not needed, so that their files are not read."""
    sides = pair.sides
    shaped = sides.actual if sides.expected.shape != pair.shape else sides.expected
    return Pair(Roles(shaped, sides.expected, sides.mask), pair.device)


def _count_binades(piece: Piece) -> NDArray[np.int64]:
    dtype = piece.views.expected.dtype
    operation = operations.binades(dtype, real_type(piece.device.has_float64, dtype))
    return reduce_all(piece.device, Work(operation), piece.expected_operands()).table


def _without_fills(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    total = counts.sum()
    for exponent in np.flatnonzero(counts)[1:].tolist():
        count = counts[exponent]
        is_spike = count >= _SPIKE * counts[exponent - 1] and count * _SPIKE >= total
        if exponent >= _EXPONENT_OF_A_FILL and is_spike:
            return counts[:exponent]
    return counts


def _below_the_first_gap(counts: NDArray[np.int64]) -> dict[int, int]:
    """How many ordinary values have each exponent, from the lowest up."""
    enough = max(int(counts.sum()) / 100, _FEWEST_ORDINARY)
    ordinary: dict[int, int] = {}
    previous = total = 0
    for exponent in np.flatnonzero(counts).tolist():
        if exponent - previous > _GAP and total >= enough:
            break
        ordinary[exponent] = int(counts[exponent])
        previous = exponent
        total += ordinary[exponent]
    return ordinary


def _median(counts: dict[int, int]) -> int:
    running = list(itertools.accumulate(counts.values()))
    return list(counts)[bisect.bisect_right(running, running[-1] // 2)]


def _root_mean_square(counts: dict[int, int]) -> int:
    squares = sum(count * 4**exponent for exponent, count in counts.items())
    return (floor_log2(Fraction(squares, sum(counts.values()))) + 1) // 2
