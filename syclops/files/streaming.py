"""Walking two stored tensors a box at a time, in the order that suits both."""

import itertools
import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from syclops._arrays.axes import Box, Shape, box_shape
from syclops._arrays.operands import Operand
from syclops.comparison.pairs import Pair
from syclops.files.tensors import Tensor

_WORTH_A_THREAD = 1 << 18


class StoredPair(Pair):
    def piece_size(self) -> int:
        return self._most_copied()

    def boxes(self) -> Iterator[Box]:
        shape, is_mixed = self.actual.shape, len(set(self._are_fortran())) > 1
        if is_mixed and self._window is None and self._whole_axis is None and 0 not in shape:
            return _tiles(shape, self.piece_size())
        return super().boxes()

    def read(self, box: Box) -> dict[str, Operand]:
        if math.prod(box_shape(box)) < _WORTH_A_THREAD:
            return super().read(box)
        with ThreadPoolExecutor(1) as other:
            actual = other.submit(self.actual.read, box)
            rest = {name: side.read(box) for name, side in self.sides.items() if name != "x"}
            return {"x": actual.result(), **rest}

    def _are_fortran(self) -> list[bool]:
        return [isinstance(side, Tensor) and side.fortran for side in (self.actual, self.expected)]

    def _order(self) -> Shape:
        return tuple(range(len(self.actual.shape)))[:: -1 if all(self._are_fortran()) else 1]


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
