"""Taking operands in as Dask arrays, and calling a function on each chunk."""

import contextlib
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from syclops._arrays.axes import Shape, broadcast_shapes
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

__all__ = ["aligned", "check_device", "da", "each_chunk", "lazy", "rechunking"]


def check_device(device: Any) -> None:
    if not isinstance(device, str | None):
        raise TypeError("device must be a filter string here, since each worker selects its own")


def rechunking(*arrays: Any) -> contextlib.AbstractContextManager[object]:
    """Wraps any step that may rechunk these arrays.

    On a cluster Dask may choose its peer-to-peer method, which cannot carry bfloat16 or float8.
    """
    if any(dtype_of(array.dtype).host_only for array in arrays):
        return dask.config.set({"array.rechunk.method": "tasks"})
    return contextlib.nullcontext()


def lazy(value: Any) -> Any:
    """A Dask array with no empty chunks, unless it is empty."""
    if not isinstance(value, da.Array):
        return da.from_array(to_host(take(value)), name=False)
    if any(map(math.isnan, value.shape)):
        raise ValueError("the chunk sizes are unknown; call compute_chunk_sizes() first")
    meta = np.empty((0,) * value.ndim, value.dtype)
    checked = da.map_blocks(_as_declared, value, declared=dtype_of(value.dtype), meta=meta)
    if all(map(all, value.chunks)):
        return checked
    if value.size:
        with rechunking(checked):
            kept = checked.rechunk(tuple(tuple(filter(None, sizes)) for sizes in value.chunks))
    else:
        kept = da.from_array(np.empty(value.shape, value.dtype), chunks=-1)
    # A chunk that is declared empty is computed all the same, to see that it is.
    dropped = [
        checked.blocks[(*[slice(None)] * axis, [i for i, size in enumerate(sizes) if not size])]
        for axis, sizes in enumerate(value.chunks)
        if not all(sizes)
    ]
    return bind(kept, dropped, omit=checked)


def _as_declared(block: Any, declared: DType, block_info: Any = None) -> Any:
    """Dask takes a graph's word for the dtypes and shapes of its chunks."""
    array, info = to_host(take(block)), block_info[None]
    chunk = f"chunk {info['chunk-location']} of a Dask array"
    if dtype_of(array.dtype) is not declared:
        raise TypeError(f"{chunk} has dtype {array.dtype}, but the array declares {declared}")
    if array.shape != info["chunk-shape"]:
        raise ValueError(
            f"{chunk} has shape {array.shape}, but the array declares {info['chunk-shape']}"
        )
    return array.astype(declared.numpy, copy=False)


def aligned(*arrays: Any) -> list[Any]:
    """Broadcast together, and cut at the same places."""
    shape = broadcast_shapes(*[array.shape for array in arrays])
    if 0 in shape:
        empty = (da.from_array(np.empty(shape, array.dtype), chunks=-1) for array in arrays)
        return [bind(stand_in, array) for stand_in, array in zip(empty, arrays)]
    with rechunking(*arrays):
        return list(da.broadcast_arrays(*arrays))


def each_chunk(
    function: Callable[..., Any],
    arrays: list[Any],
    dtype: Any,
    ones_along: Shape = (),
    hidden: Shape = (),
) -> Any:
    """Results have one element `ones_along` these axes. Errors leave the `hidden` axes unnamed."""
    chunks = [
        (1,) * len(sizes) if axis in ones_along else sizes
        for axis, sizes in enumerate(arrays[0].chunks)
    ]
    meta = np.empty((0,) * len(chunks), dtype)
    return da.map_blocks(
        _in_place, *arrays, function=function, hidden=hidden, chunks=tuple(chunks), meta=meta
    )


def _in_place(
    *blocks: Any, function: Callable[..., Any], hidden: Shape, block_info: Any = None
) -> Any:
    location = block_info[None]["array-location"]
    origin = [start for axis, (start, _) in enumerate(location) if axis not in hidden]
    with faults.inside_chunk(tuple(origin)):
        return np.asarray(function(*blocks)).reshape(block_info[None]["chunk-shape"])
