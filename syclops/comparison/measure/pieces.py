"""A pair as pieces that fit the device, and folding their measurements into one."""

import functools
import itertools
import math
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple, Protocol, TypeVar

from syclops._arrays.axes import Box, Shape, box_origin, box_shape, boxes, memory_order
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand
from syclops._backend import memory
from syclops._backend.devices import Device
from syclops._backend.memory import View
from syclops._kernel.declarations import widest_real
from syclops._skeletons import pieces
from syclops._skeletons.call import Call
from syclops.comparison.pairing.pairs import Pair, Roles
from syclops.comparison.pairing.sides import Storage
from syclops.typing import DeviceChoice

T = TypeVar("T")
# Data that must be copied before a kernel can read it goes in pieces of this size.
PIECE_BYTES = 16 << 20
_WORTH_A_THREAD = 1 << 18  # elements


class Piece(NamedTuple):
    """One box of the arrays, on a device. `origin` is the index of its first element."""

    device: Device
    views: Roles[View]
    origin: Shape

    @classmethod
    def place(cls, device: DeviceChoice, operands: Roles[Operand], origin: Shape) -> "Piece":
        call, shape = Call(device, *operands), operands.actual.shape
        views = operands.map(lambda operand: call.place(operand).broadcast_to(shape))
        return cls(call.device, views, origin)

    @property
    def shape(self) -> Shape:
        return self.views.actual.shape

    @property
    def dtypes(self) -> tuple[DType, DType]:
        return self.views.actual.dtype, self.views.expected.dtype

    @property
    def real(self) -> DType:
        return widest_real(self.device.has_float64)

    def operands(self, **others: View | None) -> dict[str, View]:
        """By the kernels' names: actual as "x", expected as "y" and any mask as "where"."""
        views = self.views
        named = {"x": views.actual, "y": views.expected, "where": views.mask, **others}
        return {name: view for name, view in named.items() if view is not None}

    def expected_operands(self) -> dict[str, View]:
        return self.operands(x=None)

    def part(self, box: Box) -> "Piece":
        origin = tuple([start + run.start for start, run in zip(self.origin, box)])
        return Piece(self.device, self.views.map(lambda view: view.part(box)), origin)


class Cut(NamedTuple):
    """What a fold must respect as it cuts a pair into pieces."""

    window: Box | None = None  # the only part to be measured; positions stay those of the whole
    whole_axes: Shape = ()  # every piece must hold all of each


ANY_CUT = Cut()


class Fold(Protocol):
    """Measures each piece of a pair, and merges the measurements in any order."""

    def __call__(
        self,
        pair: Pair,
        measure: Callable[[Piece], T],
        merge: Callable[[T, T], T],
        cut: Cut = ANY_CUT,
    ) -> T: ...


def fold_here(
    pair: Pair, measure: Callable[[Piece], T], merge: Callable[[T, T], T], cut: Cut = ANY_CUT
) -> T:
    """The fold on this machine. It holds one piece at a time."""
    measurements = (
        measure(Piece.place(pair.device, _read(pair, box), box_origin(box)))
        for box in cut_into_boxes(pair, cut)
    )
    return functools.reduce(merge, measurements)


def with_progress(fold: Fold, on_progress: Callable[[float], None]) -> Fold:
    """A fold that also tells what share of each pass is done."""

    def fold_and_tell(
        pair: Pair, measure: Callable[[Piece], T], merge: Callable[[T, T], T], cut: Cut = ANY_CUT
    ) -> T:
        done = 0

        def measure_and_tell(piece: Piece) -> T:
            nonlocal done
            measurement = measure(piece)
            done += math.prod(piece.shape)
            on_progress(done / max(1, pair.size))
            return measurement

        return fold(pair, measure_and_tell, merge, cut)

    return fold_and_tell


def piece_size(pair: Pair) -> int:
    """In elements. Arrays that the device can read where they lie need no small pieces."""
    sides = pair.sides.present()
    most_copied = PIECE_BYTES // max([side.dtype.size for side in sides])
    if pair.size <= most_copied or any(side.storage is not Storage.MEMORY for side in sides):
        return most_copied
    arrays = [side.whole() for side in sides if side.shape]
    device = Call(pair.device, *arrays).device
    if not all(memory.is_reachable(device, array) for array in arrays):
        return most_copied
    return pieces.PIECE_ELEMENTS if pieces.is_cut(device, pair.shape) else pair.size


def cut_into_boxes(pair: Pair, cut: Cut = ANY_CUT) -> Iterator[Box]:
    shape, most = pair.shape, piece_size(pair)
    if cut.window is not None:
        return _boxes_within(cut.window, most)
    if pair.size <= most:
        return boxes(shape, most)
    if not cut.whole_axes and pair.sides.actual.is_fortran != pair.sides.expected.is_fortran:
        return _tiles(shape, most)
    return boxes_of_whole_lines(shape, _slowest_axis_first(pair), cut.whole_axes, most)


def _slowest_axis_first(pair: Pair) -> Shape:
    actual, expected = pair.sides.actual, pair.sides.expected
    if actual.storage is Storage.MEMORY:
        return memory_order(actual.whole().array.strides)
    axes = tuple(range(len(pair.shape)))
    return axes[::-1] if actual.is_fortran and expected.is_fortran else axes


def boxes_of_whole_lines(
    shape: Shape, slowest_first: Shape, whole_axes: Shape, most: int
) -> Iterator[Box]:
    """Boxes of up to so many elements, or else of one line, that follow the order in memory."""
    order = sorted(slowest_first, key=lambda axis: axis in whole_axes)
    line = math.prod(shape[axis] for axis in whole_axes)
    for runs in boxes(tuple([shape[axis] for axis in order]), max(most, line)):
        run_by_axis = dict(zip(order, runs))
        yield tuple([run_by_axis[axis] for axis in range(len(shape))])


def _boxes_within(window: Box, most: int) -> Iterator[Box]:
    origin = box_origin(window)
    for box in boxes(box_shape(window), most):
        yield tuple([slice(at + run.start, at + run.stop) for at, run in zip(origin, box)])


def _tiles(shape: Shape, most: int) -> Iterator[Box]:
    """Boxes that are long in the first axes and in the last, to suit C and Fortran order alike."""
    tile = [1] * len(shape)
    from_the_front, from_the_back = range(len(shape)), range(len(shape))[::-1]
    for axes in itertools.cycle([from_the_front, from_the_back]):
        growing = next((axis for axis in axes if tile[axis] < shape[axis]), None)
        if growing is None or 2 * math.prod(tile) > most:
            break
        tile[growing] = min(2 * tile[growing], shape[growing])
    runs_by_axis = [
        [slice(at, min(at + step, extent)) for at in range(0, extent, step)]
        for extent, step in zip(shape, tile)
    ]
    return itertools.product(*runs_by_axis)


def _read(pair: Pair, box: Box) -> Roles[Operand]:
    sides = pair.sides
    if sides.actual.storage is not Storage.FILE or math.prod(box_shape(box)) < _WORTH_A_THREAD:
        return sides.map(lambda side: side.read(box))
    # Reading and inflating release the GIL, so two files are read in the time of one.
    with ThreadPoolExecutor(2) as threads:
        reads = sides.map(lambda side: threads.submit(side.read, box))
        return reads.map(lambda read: read.result())
