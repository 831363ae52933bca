"""Reductions on Dask arrays. Partial results are exact, so the tree that merges them is free."""

import builtins
import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, ceil_div, normalise_axes, reduced_shape
from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import take_masked
from syclops._backend import memory
from syclops._skeletons.call import Call
from syclops._skeletons.reduce import merge_states, reduce_to_states
from syclops._skeletons.work import Work
from syclops.dask.chunks import (
    Lazy,
    aligned,
    check_device,
    each_chunk,
    lazy,
    rechunking,
    reduce_chunks,
)
from syclops.extrema import functions as extrema
from syclops.sums import functions as sums
from syclops.sums.operations import statistic
from syclops.typing import ArrayInput, Axes, DTypeInput

# The exact states of one chunk may take this much. Each is hundreds of bytes.
_STATES_BYTES = 8 << 20
Reduction = Callable[..., NDArray[Any]]  # one of the public functions for arrays in memory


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
    # Arrays of the same dtypes and shapes, but with no memory, meet the usual checks.
    stand_ins = [np.broadcast_to(np.empty((), array.dtype), array.shape) for array in arrays]
    take_masked(stand_ins[0], stand_ins[1] if where is not None else None)
    return aligned(*arrays)


def _masked(
    function: Reduction, x: NDArray[Any], where: NDArray[np.bool_] | None = None, **options: object
) -> NDArray[Any]:
    """Dask gives the chunks by position, and `where` is a keyword."""
    return function(x, where=where, **options)


def _extremum(
    function: Reduction,
    arrays: list[Lazy],
    axis: Axes,
    keepdims: bool,
    skip_nan: bool,
    device: str | None,
) -> Lazy:
    axes = normalise_axes(axis, arrays[0].ndim)
    of_chunk = functools.partial(_masked, function, axis=axes, skip_nan=skip_nan, device=device)
    parts = each_chunk(of_chunk, arrays, dtype_of(arrays[0].dtype).as_result.numpy, axes)
    merge = functools.partial(function, axis=axes, keepdims=True, device=device)
    whole = reduce_chunks(parts, merge, axes)
    return whole if keepdims else _without_axes(whole, axes)


def _without_axes(array: Lazy, axes: Shape) -> Lazy:
    squeezed: Lazy = array.squeeze(axes)
    return squeezed


class _Total(NamedTuple):
    """A sum in three steps. A State travels as one opaque element."""

    kind: str
    source: DType
    result: DType
    axes: Shape
    device: str | None
    correction: float

    @property
    def state(self) -> np.dtype[np.void]:
        return np.dtype((np.void, 8 * self._work(has_float64=True).operation.state.words))

    def start(self, x: NDArray[Any], where: NDArray[np.bool_] | None = None) -> NDArray[np.void]:
        call = Call(self.device)
        views = call.place_all(take_masked(x, where), x.shape)
        states = reduce_to_states(
            call.device, self._work(call.device.has_float64), views, self.axes
        )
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
        work = self._work(device.has_float64)
        return merge_states(device, work, {"x": self.source}, words, keep=keep)

    def _work(self, has_float64: bool) -> Work:
        """Its State is the same with and without float64, so workers may differ."""
        dtypes = (self.source,)
        return statistic(self.kind, dtypes, self.result.name, has_float64, True, self.correction)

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
    kind, correction = function.__name__, options.get("correction", 0)
    source, axes = dtype_of(arrays[0].dtype), normalise_axes(axis, arrays[0].ndim)
    result = statistic(kind, (source,), dtype, True, True, correction).operation.out
    total = _Total(kind, source, result, axes, device, correction)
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
        finish = functools.partial(_masked, function, **options)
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
