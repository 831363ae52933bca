"""Reductions on Dask arrays. Partial results are exact, so the tree that merges them is free."""

import builtins
import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, broadcast_shapes, ceil_div, normalise_axes, reduced_shape
from syclops._arrays.dtypes import DType, dtype_of, parse_dtype
from syclops._arrays.operands import is_python_number, take, take_mask, take_masked
from syclops._backend import memory
from syclops._docstrings import arguments_of, described
from syclops._skeletons.call import Call
from syclops._skeletons.reduce import merge_states, reduce_to_states
from syclops._skeletons.work import Work
from syclops.abs_diff.function import take_pair
from syclops.dask.arguments import ON_DASK
from syclops.dask.chunks import (
    Lazy,
    aligned,
    check_device,
    each_chunk,
    lazy,
    rechunking,
    reduce_chunks,
)
from syclops.distances import function as distances
from syclops.distances.operations import distance_dtype, distance_work
from syclops.extrema import functions as extrema
from syclops.sums import functions as sums
from syclops.sums.operations import statistic
from syclops.typing import ArrayInput, Axes, DTypeInput

# The exact states of one chunk may take this much. Each is hundreds of bytes.
_STATES_BYTES = 8 << 20
Reduction = Callable[..., NDArray[Any]]  # one of the public functions for arrays in memory


@described(arguments_of(sums.sum), ON_DASK)
def sum(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    consistent: bool = True,
    device: str | None = None,
) -> Lazy:
    """Return `syclops.sum` as a lazy array. It is exact whatever `consistent` says."""
    return _total(sums.sum, _take(x, where, device), axis, keepdims, dtype, device)


@described(arguments_of(sums.mean), ON_DASK)
def mean(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    consistent: bool = True,
    device: str | None = None,
) -> Lazy:
    """Return `syclops.mean` as a lazy array. It is exact whatever `consistent` says."""
    return _total(sums.mean, _take(x, where, device), axis, keepdims, dtype, device)


@described(arguments_of(sums.var), ON_DASK)
def var(
    x: ArrayInput,
    axis: Axes = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    device: str | None = None,
) -> Lazy:
    """Return `syclops.var` as a lazy array."""
    return _total(
        sums.var, _take(x, where, device), axis, keepdims, dtype, device, correction=correction
    )


@described(arguments_of(sums.std), ON_DASK)
def std(
    x: ArrayInput,
    axis: Axes = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    device: str | None = None,
) -> Lazy:
    """Return `syclops.std` as a lazy array."""
    return _total(
        sums.std, _take(x, where, device), axis, keepdims, dtype, device, correction=correction
    )


@described(arguments_of(distances.distance), ON_DASK)
def distance(
    x: ArrayInput,
    y: ArrayInput,
    axis: Axes = None,
    *,
    ord: float = 1,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    device: str | None = None,
) -> Lazy:
    """Return `syclops.distance` as a lazy array."""
    check_device(device)
    given = [each if is_python_number(each) else lazy(each) for each in (x, y)]
    first, second, difference = take_pair(*map(_stand_in, given))
    # A Python number has now been given a dtype that keeps its value.
    arrays = [
        each if isinstance(each, Lazy) else lazy(own) for each, own in zip(given, (first, second))
    ]
    if where is not None:
        arrays.append(lazy(where))
        take_mask(_stand_in(arrays[-1]), broadcast_shapes(first.shape, second.shape))
    result = distance_dtype(ord, difference, dtype)
    work = functools.partial(distance_work, ord, first.dtype, second.dtype, result)
    sources = {"x": first.dtype, "y": second.dtype}
    return _by_states(
        work, sources, aligned(*arrays), axis, keepdims, device, distances.distance, ord=ord
    )


@described(arguments_of(extrema.min), ON_DASK)
def min(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: str | None = None,
) -> Lazy:
    """Return `syclops.min` as a lazy array."""
    return _extremum(extrema.min, _take(x, where, device), axis, keepdims, skip_nan, device)


@described(arguments_of(extrema.max), ON_DASK)
def max(
    x: ArrayInput,
    axis: Axes = None,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    skip_nan: bool = False,
    device: str | None = None,
) -> Lazy:
    """Return `syclops.max` as a lazy array."""
    return _extremum(extrema.max, _take(x, where, device), axis, keepdims, skip_nan, device)


def _take(x: ArrayInput, where: ArrayInput | None, device: str | None) -> list[Lazy]:
    check_device(device)
    arrays = [lazy(x)] if where is None else [lazy(x), lazy(where)]
    take_masked(_stand_in(arrays[0]), None if where is None else _stand_in(arrays[1]))
    return aligned(*arrays)


def _stand_in(value: Lazy | float) -> NDArray[Any] | float:
    """It has an array's dtype and shape but no memory, and meets the usual checks."""
    if not isinstance(value, Lazy):
        return value
    return np.broadcast_to(np.empty((), value.dtype), value.shape)


def _by_name(
    function: Reduction, operands: Sequence[str], *chunks: NDArray[Any], **options: object
) -> NDArray[Any]:
    """Dask gives the chunks by position. One after the operands is `where`."""
    return function(**dict(zip((*operands, "where"), chunks)), **options)


def _extremum(
    function: Reduction,
    arrays: list[Lazy],
    axis: Axes,
    keepdims: bool,
    skip_nan: bool,
    device: str | None,
) -> Lazy:
    axes = normalise_axes(axis, arrays[0].ndim)
    of_chunk = functools.partial(
        _by_name, function, ["x"], axis=axes, skip_nan=skip_nan, device=device
    )
    parts = each_chunk(of_chunk, arrays, dtype_of(arrays[0].dtype).as_result.numpy, axes)
    merge = functools.partial(function, axis=axes, keepdims=True, device=device)
    whole = reduce_chunks(parts, merge, axes)
    return whole if keepdims else _without_axes(whole, axes)


def _without_axes(array: Lazy, axes: Shape) -> Lazy:
    squeezed: Lazy = array.squeeze(axes)
    return squeezed


class _Total(NamedTuple):
    """A sum in three steps. A State travels as one opaque element."""

    # Of whether the device has float64. Its State is the same either way, so workers may differ.
    work: Callable[[bool], Work]
    sources: dict[str, DType]
    axes: Shape
    device: str | None

    @property
    def state(self) -> np.dtype[np.void]:
        return np.dtype((np.void, 8 * self.work(True).operation.state.words))

    def start(self, *chunks: NDArray[Any]) -> NDArray[np.void]:
        call = Call(self.device)
        inputs = dict(zip((*self.sources, "where"), map(take, chunks)))
        views = call.place_all(inputs, chunks[0].shape)
        states = reduce_to_states(call.device, self.work(call.device.has_float64), views, self.axes)
        return memory.fetch(call.device, states).view(self.state)

    def merge(self, states: NDArray[np.void]) -> NDArray[np.void]:
        merged = self._merge(self._words(states), keep=True)
        return merged.view(self.state).reshape(reduced_shape(states.shape, self.axes, True))

    def finish(self, states: NDArray[np.void], keepdims: bool) -> NDArray[Any]:
        shape = reduced_shape(states.shape, self.axes, keepdims)
        words = self._words(states).reshape(1, *shape, self.state.itemsize // 8)
        return self._merge(words, keep=False)

    def _merge(self, words: NDArray[np.int64], *, keep: bool) -> NDArray[Any]:
        device = Call(self.device).device
        return merge_states(device, self.work(device.has_float64), self.sources, words, keep=keep)

    def _words(self, states: NDArray[np.void]) -> NDArray[np.int64]:
        """With the shape (chunks, *results, words)."""
        kept = reduced_shape(states.shape, self.axes)
        chunks = math.prod(states.shape[axis] for axis in self.axes)
        moved = np.ascontiguousarray(np.moveaxis(states, self.axes, range(len(self.axes))))
        return moved.reshape(chunks, *kept, 1).view(np.int64)


def _total(
    function: Reduction,
    arrays: list[Lazy],
    axis: Axes,
    keepdims: bool,
    dtype: DTypeInput | None,
    device: str | None,
    **options: Any,
) -> Lazy:
    """`function` is the one for arrays in memory, and `options` are its own."""
    source = dtype_of(arrays[0].dtype)
    correction = options.get("correction", 0)
    asked = None if dtype is None else parse_dtype(dtype).name
    work = functools.partial(statistic, function.__name__, (source,), asked, correction=correction)
    return _by_states(work, {"x": source}, arrays, axis, keepdims, device, function, **options)


def _by_states(
    work: Callable[[bool], Work],
    sources: dict[str, DType],
    arrays: list[Lazy],
    axis: Axes,
    keepdims: bool,
    device: str | None,
    function: Reduction,
    **options: Any,
) -> Lazy:
    """Lines that lie within one chunk need no States, and go to `function`."""
    axes, result = normalise_axes(axis, arrays[0].ndim), work(True).operation.out
    total = _Total(work, sources, axes, device)
    if _cuts_lines(arrays[0], axes):
        arrays = _with_few_results(arrays, axes, _STATES_BYTES // total.state.itemsize)
    finish: Callable[..., object]
    if _cuts_lines(arrays[0], axes):
        states = each_chunk(total.start, arrays, total.state, axes)
        arrays = [reduce_chunks(states, total.merge, axes)]
        finish = functools.partial(total.finish, keepdims=keepdims)
    else:
        options |= {
            "axis": axes,
            "keepdims": keepdims,
            "dtype": result.name,
            "device": device,
        }
        finish = functools.partial(_by_name, function, list(sources), **options)
    dropped = () if keepdims else axes
    return _without_axes(each_chunk(finish, arrays, result.numpy, axes, hidden=dropped), dropped)


def _cuts_lines(array: Lazy, axes: Shape) -> bool:
    return any(array.numblocks[axis] > 1 for axis in axes)


def _with_few_results(arrays: list[Lazy], axes: Shape, most: int) -> list[Lazy]:
    """Trade the width of each chunk for length, until it has at most so many results."""
    sizes, shape = [int(size) for size in arrays[0].chunksize], arrays[0].shape
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    while math.prod(sizes[axis] for axis in kept) > most:
        widest = builtins.max(kept, key=lambda axis: sizes[axis])
        sizes[widest] = ceil_div(sizes[widest], 2)
        most_cut = builtins.max(axes, key=lambda axis: shape[axis] / sizes[axis])
        sizes[most_cut] = builtins.min(2 * sizes[most_cut], shape[most_cut])
    if tuple(sizes) == arrays[0].chunksize:
        return arrays
    with rechunking(*arrays):
        return [array.rechunk(tuple(sizes)) for array in arrays]
