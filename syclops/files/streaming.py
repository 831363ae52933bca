"""Walking two stored tensors a box at a time, in the order that suits both."""

import itertools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from syclops._arrays.axes import Box, Shape, box_shape, boxes
from syclops._arrays.operands import Operand
from syclops.comparison.pairs import Pair
from syclops.files.tensors import Tensor

_PIECE_BYTES = 16 << 20
_WORTH_A_THREAD = 1 << 18


class StoredPair(Pair):
    actual: Tensor
    expected: Tensor

    def boxes(self) -> Iterator[Box]:
        shape, orders = self.actual.shape, {self.actual.fortran, self.expected.fortran}
        most = _PIECE_BYTES // max(self.actual.dtype.size, self.expected.dtype.size)
        if orders == {True}:
            return (box[::-1] for box in boxes(shape[::-1], most))
        return boxes(shape, most) if orders == {False} or 0 in shape else _tiles(shape, most)

    def read(self, box: Box) -> tuple[Operand, Operand]:
        if math.prod(box_shape(box)) < _WORTH_A_THREAD:
            return super().read(box)
        with ThreadPoolExecutor(1) as other:
            actual = other.submit(self.actual.read, box)
            expected = self.expected.read(box)
            return actual.result(), expected


def _tiles(shape: Shape, most: int) -> Iterator[Box]:
    """Boxes that are long in the first axes and in the last, to suit C and Fortran order alike."""
    tile, ends = [1] * len(shape), [range(len(shape)), range(len(shape) - 1, -1, -1)]
    for axes in itertools.cycle(ends):
        growing = next((axis for axis in axes if tile[axis] < shape[axis]), None)
        if growing is None or 2 * math.prod(tile) > most:
            break
        tile[growing] = min(2 * tile[growing], shape[growing])
    runs = (
        [slice(at, min(at + step, extent)) for at in range(0, extent, step)]
        for extent, step in zip(shape, tile)
    )
    return itertools.product(*runs)
