"""Reductions on Dask arrays. Partial results are exact, so the tree that merges them is free."""

import builtins
import functools
import math
from typing import Any, NamedTuple

import numpy as np

import syclops
from syclops._arrays.axes import Shape, normalise_axes, reduced_shape
from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import take_masked
from syclops._backend import memory
from syclops._skeletons.call import Call
from syclops._skeletons.reduce import merge_states, reduce_to_states
from syclops._skeletons.work import Work
from syclops.dask.chunks import aligned, check_device, da, each_chunk, lazy, rechunking
from syclops.sums.operations import statistic

# The exact states of one chunk may take this much. Each is hundreds of bytes.
_STATES_BYTES = 8 << 20


def sum(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
    consistent: bool = True,
    device: str | None = None,
) -> Any:
    """Return `syclops.sum` as a lazy array. It is exact whatever `consistent` says."""
    return _total("sum", _take(x, where, device), axis, keepdims, dtype, device)


def mean(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
    consistent: bool = True,
    device: str | None = None,
) -> Any:
    """Return `syclops.mean` as a lazy array. It is exact whatever `consistent` says."""
    return _total("mean", _take(x, where, device), axis, keepdims, dtype, device)


def var(
    x: Any,
    axis: Any = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
    device: str | None = None,
) -> Any:
    """Return `syclops.var` as a lazy array."""
    return _total(
        "var", _take(x, where, device), axis, keepdims, dtype, device, correction=correction
    )


def std(
    x: Any,
    axis: Any = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
    device: str | None = None,
) -> Any:
    """Return `syclops.std` as a lazy array."""
    return _total(
        "std", _take(x, where, device), axis, keepdims, dtype, device, correction=correction
    )


def min(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    skip_nan: bool = False,
    device: str | None = None,
) -> Any:
    """Return `syclops.min` as a lazy array."""
    return _extremum(syclops.min, _take(x, where, device), axis, keepdims, skip_nan, device)


def max(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    skip_nan: bool = False,
    device: str | None = None,
) -> Any:
    """Return `syclops.max` as a lazy array."""
    return _extremum(syclops.max, _take(x, where, device), axis, keepdims, skip_nan, device)


def _take(x: Any, where: Any, device: Any) -> list[Any]:
    check_device(device)
    arrays = [lazy(x)] if where is None else [lazy(x), lazy(where)]
    # Arrays of the same dtypes and shapes, but with no memory, meet the usual checks.
    stand_ins = [np.broadcast_to(np.empty((), array.dtype), array.shape) for array in arrays]
    take_masked(stand_ins[0], stand_ins[1] if where is not None else None)
    return aligned(*arrays)


def _masked(function: Any, x: Any, where: Any = None, **options: Any) -> Any:
    return function(x, where=where, **options)


def _merge_in_tree(parts: Any, merge: Any, axes: Shape) -> Any:
    if not axes:
        return parts
    return da.reduction(parts, _unchanged, merge, axes, True, parts.dtype, meta=parts._meta)


def _unchanged(block: Any, axis: Shape, keepdims: bool) -> Any:
    return block


def _extremum(
    function: Any, arrays: list[Any], axis: Any, keepdims: bool, skip_nan: bool, device: Any
) -> Any:
    axes, result = normalise_axes(axis, arrays[0].ndim), dtype_of(arrays[0].dtype).as_result
    first = functools.partial(_masked, function, axis=axes, skip_nan=skip_nan, device=device)
    parts = each_chunk(first, arrays, result.numpy, axes)
    whole = _merge_in_tree(parts, functools.partial(_merge_extrema, function, device), axes)
    return whole if keepdims else whole.squeeze(axes)


def _merge_extrema(
    function: Any,
    device: Any,
    parts: Any,
    axis: Shape,
    keepdims: bool,
    computing_meta: bool = False,
) -> Any:
    return parts if computing_meta else function(parts, axis, keepdims=True, device=device)


class _Total(NamedTuple):
    """A sum in three steps. A State travels as one opaque element."""

    kind: str
    source: DType
    result: DType
    axes: Shape
    device: str | None
    correction: float

    @property
    def state(self) -> np.dtype[Any]:
        return np.dtype((np.void, 8 * self._work(True).operation.state.words))

    def start(self, x: Any, where: Any = None) -> Any:
        inputs, (call, work) = take_masked(x, where), self._prepare()
        states = reduce_to_states(call.device, work, call.place_all(inputs, x.shape), self.axes)
        return memory.fetch(call.device, states).view(self.state)

    def merge(self, states: Any, axis: Shape, keepdims: bool, computing_meta: bool = False) -> Any:
        if computing_meta:
            return states
        merged = self._merge(self._words(states), keep=True)
        return merged.view(self.state).reshape(reduced_shape(states.shape, self.axes, True))

    def finish(self, states: Any, keepdims: bool) -> Any:
        words = self._words(states).reshape(
            1, *reduced_shape(states.shape, self.axes, keepdims), self.state.itemsize // 8
        )
        return self._merge(words, keep=False)

    def _merge(self, words: Any, *, keep: bool) -> Any:
        call, work = self._prepare()
        return merge_states(call.device, work, {"x": self.source}, words, keep=keep)

    def _prepare(self) -> tuple[Call, Work]:
        call = Call(self.device)
        return call, self._work(call.device.has_float64)

    def _work(self, has_float64: bool) -> Work:
        """Its State is the same with and without float64, so workers may differ."""
        return statistic(
            self.kind, (self.source,), self.result.name, has_float64, True, self.correction
        )

    def _words(self, states: Any) -> Any:
        """With the shape (chunks, *results, words)."""
        kept = reduced_shape(states.shape, self.axes)
        chunks = math.prod(states.shape[a] for a in self.axes)
        moved = np.ascontiguousarray(np.moveaxis(states, self.axes, range(len(self.axes))))
        return moved.reshape(chunks, *kept, 1).view(np.int64)


def _total(
    kind: str, arrays: list[Any], axis: Any, keepdims: bool, dtype: Any, device: Any, **extra: float
) -> Any:
    source, axes = dtype_of(arrays[0].dtype), normalise_axes(axis, arrays[0].ndim)
    correction = extra.get("correction", 0)
    result = statistic(kind, (source,), dtype, True, True, correction).operation.out
    total, hidden = _Total(kind, source, result, axes, device, correction), () if keepdims else axes
    if any(arrays[0].numblocks[axis] > 1 for axis in axes):
        arrays = _with_few_results(arrays, axes, _STATES_BYTES // total.state.itemsize)
    if all(arrays[0].numblocks[axis] == 1 for axis in axes):
        options = {"axis": axes, "keepdims": keepdims, "dtype": result.name, "device": device}
        function = functools.partial(_masked, getattr(syclops, kind), **options, **extra)
    else:
        function = functools.partial(total.finish, keepdims=keepdims)
        arrays = [
            _merge_in_tree(each_chunk(total.start, arrays, total.state, axes), total.merge, axes)
        ]
    return each_chunk(function, arrays, result.numpy, axes, hidden).squeeze(hidden)


def _with_few_results(arrays: list[Any], axes: Shape, most: int) -> list[Any]:
    """Trade the width of each chunk for length, until it has at most so many results."""
    sizes, shape = list(arrays[0].chunksize), arrays[0].shape
    kept = [axis for axis in range(len(shape)) if axis not in axes]
    while math.prod(sizes[axis] for axis in kept) > most:
        widest = builtins.max(kept, key=sizes.__getitem__)
        sizes[widest] = (sizes[widest] + 1) // 2
        cut = builtins.max(axes, key=lambda axis: shape[axis] / sizes[axis])
        sizes[cut] = builtins.min(2 * sizes[cut], shape[cut])
    if tuple(sizes) == arrays[0].chunksize:
        return arrays
    with rechunking(*arrays):
        return [array.rechunk(tuple(sizes)) for array in arrays]
