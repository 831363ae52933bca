"""The typical sizes of the expected values: of the array, of each row and of each column."""

import operator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import DType
from syclops._backend import memory
from syclops._backend.devices import Device, select_device
from syclops._backend.memory import View
from syclops._kernel.declarations import real_type
from syclops._skeletons.reduce import reduce_all
from syclops._skeletons.work import Work
from syclops.comparison.measure.local import lines, operations
from syclops.comparison.measure.local.lines import Matrix, States
from syclops.comparison.measure.local.operations import FRACTION_BITS, SHORTEST_SIZED
from syclops.comparison.measure.pieces import Fold, Piece
from syclops.comparison.pairing.pairs import Pair, Roles

# Values beyond a gap of so many binades are fills, such as -1e9, or outliers. They say nothing of
# the others. But a gap counts only above a hundredth of the values, and above this many.
_GAP = 4
_FEWEST_ORDINARY = 4
_NO_SIZE = np.zeros((), np.uint32)


class TypicalSizes(NamedTuple):
    """Sizes are the keys of keys.cl, and exponents are biased as theirs are."""

    matrix: Matrix
    highest_ordinary: int  # the exponent
    of_array: int
    of_few: NDArray[np.uint32]  # it broadcasts to any piece

    @classmethod
    def measure(cls, pair: Pair, fold: Fold) -> "TypicalSizes":
        """It takes two passes over the expected values."""
        matrix, alone = Matrix.of(pair), _expected_alone(pair)
        counts = fold(alone, _count_binades, operator.add)
        highest, median = _ordinary_exponents(counts)
        # The middle of that binade, as in line_sizes.cl.
        of_array = (2 * median + 1) << (FRACTION_BITS - 1) if median else 0
        sizes = cls(matrix, highest, of_array, _NO_SIZE)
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


def _expected_alone(pair: Pair) -> Pair:
    """Without the arrays that are not needed, so that their files are not read."""
    sides = pair.sides
    shaped = sides.actual if sides.expected.shape != pair.shape else sides.expected
    return Pair(Roles(shaped, sides.expected, sides.mask), pair.device)


def _count_binades(piece: Piece) -> NDArray[np.int64]:
    dtype = piece.views.expected.dtype
    operation = operations.binades(dtype, real_type(piece.device.has_float64, dtype))
    return reduce_all(piece.device, Work(operation), piece.expected_operands()).table


def _ordinary_exponents(counts: NDArray[np.int64]) -> tuple[int, int]:
    """The highest and the median one, of the values below the first gap. Zero if there are none."""
    [present] = counts.nonzero()
    histogram = dict(zip(present.tolist(), counts[present].tolist()))
    enough = max(sum(histogram.values()) / 100, _FEWEST_ORDINARY)
    highest = ordinary = 0
    for exponent, count in histogram.items():
        if exponent - highest > _GAP and ordinary >= enough:
            break
        highest = exponent
        ordinary += count
    below = 0
    for exponent, count in histogram.items():
        below += count
        if below > ordinary // 2:
            return highest, exponent
    return 0, 0
