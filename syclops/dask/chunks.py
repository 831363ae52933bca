"""Taking operands in as Dask arrays, and calling a function on each chunk."""

import contextlib
import functools
import math
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, broadcast_shapes, reduced_shape
from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import take
from syclops._backend.memory import to_host
from syclops._skeletons import faults

try:
    import dask
    import dask.array as da
    from dask.graph_manipulation import bind
except ImportError as error:
    raise ImportError("syclops.dask needs Dask: pip install 'dask[array,distributed]'") from error

__all__ = ["da"]

Lazy: TypeAlias = da.Array
# What Dask tells a function of its chunks: of each argument by number, and of the result by None.
ChunkFacts = Mapping[str, Any]
ChunkInfo = Mapping[int | None, ChunkFacts]


def check_device(device: object) -> None:
    if not isinstance(device, str | None):
        raise TypeError("device must be a filter string here, since each worker selects its own")


def rechunking(*arrays: Lazy) -> contextlib.AbstractContextManager[object]:
    """Wraps any step that may rechunk these arrays.

    On a cluster Dask may choose its peer-to-peer method, which cannot carry bfloat16 or float8.
    """
    if any(dtype_of(array.dtype).host_only for array in arrays):
        return dask.config.set({"array.rechunk.method": "tasks"})
    return contextlib.nullcontext()


def lazy(value: object) -> Lazy:
    """A Dask array with no empty chunks, unless it is empty."""
    array: Lazy
    if not isinstance(value, da.Array):
        array = da.from_array(to_host(take(value)), name=False)
        return array
    if any(map(math.isnan, value.shape)):
        raise ValueError("the chunk sizes are unknown; call compute_chunk_sizes() first")
    meta = np.empty((0,) * value.ndim, value.dtype)
    array = da.map_blocks(_as_declared, value, declared=dtype_of(value.dtype), meta=meta)
    has_empty_chunks = any(0 in sizes for sizes in array.chunks)
    return _without_empty_chunks(array) if has_empty_chunks else array


def _without_empty_chunks(array: Lazy) -> Lazy:
    if array.size:
        with rechunking(array):
            kept = array.rechunk(tuple(tuple(filter(None, sizes)) for sizes in array.chunks))
    else:
        kept = da.from_array(np.empty(array.shape, array.dtype), chunks=-1)
    # A chunk that is declared empty is computed all the same, to see that it is.
    dropped = []
    for axis, sizes in enumerate(array.chunks):
        if empty := [number for number, size in enumerate(sizes) if not size]:
            dropped.append(array.blocks[(*[slice(None)] * axis, empty)])
    bound: Lazy = bind(kept, dropped, omit=array)
    return bound


def _as_declared(chunk: object, declared: DType, block_info: ChunkInfo) -> NDArray[Any]:
    """Dask takes a graph's word for the dtypes and shapes of its chunks."""
    array, facts = to_host(take(chunk)), block_info[None]
    subject = f"chunk {facts['chunk-location']} of a Dask array"
    if dtype_of(array.dtype) is not declared:
        raise TypeError(f"{subject} has dtype {array.dtype}, but the array declares {declared}")
    if array.shape != facts["chunk-shape"]:
        raise ValueError(
            f"{subject} has shape {array.shape}, but the array declares {facts['chunk-shape']}"
        )
    return array.astype(declared.numpy, copy=False)


def aligned(*arrays: Lazy) -> list[Lazy]:
    """Broadcast together, and cut at the same places."""
    shape = broadcast_shapes(*[array.shape for array in arrays])
    if 0 in shape:
        empty = (da.from_array(np.empty(shape, array.dtype), chunks=-1) for array in arrays)
        return [bind(stand_in, array) for stand_in, array in zip(empty, arrays)]
    with rechunking(*arrays):
        return list(da.broadcast_arrays(*arrays))


def origin_of(facts: ChunkFacts) -> Shape:
    """The index, in the whole array, of a chunk's first element."""
    return tuple([start for start, _ in facts["array-location"]])


def each_chunk(
    function: Callable[..., object],
    arrays: list[Lazy],
    dtype: np.dtype[Any],
    ones_along: Shape = (),
    hidden: Shape = (),
) -> Lazy:
    """Results have one element `ones_along` these axes. Errors leave the `hidden` axes unnamed."""
    chunks = [
        (1,) * len(sizes) if axis in ones_along else sizes
        for axis, sizes in enumerate(arrays[0].chunks)
    ]
    meta = np.empty((0,) * len(chunks), dtype)
    results: Lazy = da.map_blocks(
        _call_on_chunks, *arrays, function=function, hidden=hidden, chunks=tuple(chunks), meta=meta
    )
    return results


def _call_on_chunks(
    *chunks: NDArray[Any], function: Callable[..., object], hidden: Shape, block_info: ChunkInfo
) -> NDArray[Any]:
    facts = block_info[None]
    with faults.inside_chunk(reduced_shape(origin_of(facts), hidden)):
        return np.asarray(function(*chunks)).reshape(facts["chunk-shape"])


Merge = Callable[[NDArray[Any]], NDArray[Any]]


def reduce_chunks(parts: Lazy, merge: Merge, axes: Shape) -> Lazy:
    """Merge partial results in a tree. `merge` leaves one element along each of the axes."""
    if not axes:
        return parts
    merge_some = functools.partial(_merge_some, merge)
    whole: Lazy = da.reduction(
        parts, _unchanged, merge_some, axes, keepdims=True, dtype=parts.dtype, meta=parts._meta
    )
    return whole


def _unchanged(chunk: NDArray[Any], axis: Shape, keepdims: bool) -> NDArray[Any]:
    return chunk


def _merge_some(
    merge: Merge, parts: NDArray[Any], axis: Shape, keepdims: bool, computing_meta: bool = False
) -> NDArray[Any]:
    """Dask first calls this with an empty array, to learn the result's type."""
    return parts if computing_meta else merge(parts)
