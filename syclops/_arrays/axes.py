"""Shapes, strides and axes."""

import functools
import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, SupportsIndex

import numpy as np

Shape = tuple[int, ...]
Box = tuple[slice, ...]
MAX_AXES = 64  # as in NumPy


class Axis(NamedTuple):
    """One axis of a walk over several arrays: its length, and each array's step along it."""

    extent: int
    strides: tuple[int, ...]


def ceil_div(count: int, size: int) -> int:
    """How many groups of a size it takes to hold so many things."""
    return (count + size - 1) // size


def broadcast_shapes(*shapes: Shape) -> Shape:
    if shapes.count(shapes[0]) == len(shapes):
        return shapes[0]
    # numpy.broadcast_shapes stops at 32 axes, and arrays may have 64.
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + shape for shape in shapes]
    result = []
    for extents in zip(*padded):
        stretched_to = set(extents) - {1}
        if len(stretched_to) > 1:
            names = " and ".join(map(str, shapes))
            raise ValueError(f"shapes {names} cannot be broadcast together")
        result.append(stretched_to.pop() if stretched_to else 1)
    return tuple(result)


def normalise_axes(axis: int | Sequence[int] | None, rank: int) -> Shape:
    """The axis numbers that an `axis=` argument means, ascending. None means all."""
    if axis is None:
        return tuple(range(rank))
    return tuple(sorted(np.lib.array_utils.normalize_axis_tuple(axis, rank)))


def single_axis(axis: SupportsIndex, rank: int) -> int:
    return np.lib.array_utils.normalize_axis_index(operator.index(axis), rank)


def reduced_shape(shape: Shape, axes: Shape, keepdims: bool = False) -> Shape:
    if keepdims:
        return tuple([1 if axis in axes else extent for axis, extent in enumerate(shape)])
    return tuple([extent for axis, extent in enumerate(shape) if axis not in axes])


def broadcast_strides(shape: Shape, strides: Shape, target: Shape) -> Shape:
    if shape == target:
        return strides
    kept = (stride if extent != 1 else 0 for extent, stride in zip(shape, strides))
    return (0,) * (len(target) - len(shape)) + tuple(kept)


@functools.lru_cache(maxsize=1024)
def dense_strides(shape: Shape, itemsize: int, order: Shape | None = None) -> Shape:
    """Strides of a gapless array whose axes, slowest first, are `order` (C order by default)."""
    strides = [0] * len(shape)
    for axis in reversed(order or range(len(shape))):
        strides[axis] = itemsize
        itemsize *= max(shape[axis], 1)
    return tuple(strides)


@functools.lru_cache(maxsize=1024)
def memory_order(strides: Shape) -> Shape:
    """Axis numbers from the longest step in memory to the shortest."""
    return tuple(sorted(range(len(strides)), key=lambda axis: -abs(strides[axis])))


def merge_axes(axes: Iterable[Axis]) -> list[Axis]:
    """Drop axes of length one, and join neighbours that every array walks as one. Slowest first."""
    merged: list[Axis] = []
    for axis in axes:
        if axis.extent == 1:
            continue
        if merged and merged[-1].strides == tuple(s * axis.extent for s in axis.strides):
            axis = Axis(merged.pop().extent * axis.extent, axis.strides)
        merged.append(axis)
    return merged


def broadcasts_to(shape: Shape, target: Shape) -> bool:
    trailing = zip(shape[::-1], target[::-1])
    return len(shape) <= len(target) and all(extent in (1, wanted) for extent, wanted in trailing)


def byte_span(shape: Shape, strides: Shape, itemsize: int) -> tuple[int, int]:
    """The first byte that an array touches and the one after its last, from its first element."""
    if math.prod(shape) == 0:
        return 0, 0
    reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides)]
    return sum(r for r in reaches if r < 0), sum(r for r in reaches if r > 0) + itemsize


def boxes(shape: Shape, most: int) -> Iterator[Box]:
    """Cut an array into boxes of at most so many elements, each one run of the C order."""
    if math.prod(shape) <= most:
        yield whole_box(shape)
        return
    # A box has one index of each axis before the cut, and all of each axis after it.
    cut = next(axis for axis in range(len(shape)) if math.prod(shape[axis + 1 :]) <= most)
    step = most // math.prod(shape[cut + 1 :])
    whole = whole_box(shape[cut + 1 :])
    for outer in np.ndindex(shape[:cut]):
        for start in range(0, shape[cut], step):
            run = slice(start, min(start + step, shape[cut]))
            yield (*[slice(i, i + 1) for i in outer], run, *whole)


def whole_box(shape: Shape) -> Box:
    return tuple([slice(0, extent) for extent in shape])


def box_origin(box: Box) -> Shape:
    return tuple([run.start for run in box])


def box_shape(box: Box) -> Shape:
    return tuple([run.stop - run.start for run in box])


def unravel(position: int, shape: Shape) -> Shape:
    """The index of the element that is number `position` in C order."""
    index = []
    for extent in reversed(shape):
        position, rest = divmod(position, extent)
        index.append(rest)
    return tuple(reversed(index))


def format_index(index: Shape) -> str:
    return str(index[0]) if len(index) == 1 else str(index)
