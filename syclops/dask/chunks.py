"""Taking operands in as Dask arrays, and calling a function on each chunk."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from syclops._arrays.axes import Shape, broadcast_shapes
from syclops._arrays.dtypes import dtype_of
from syclops._arrays.operands import take, to_host
from syclops._engine import faults

try:
    import dask.array as da
except ImportError as error:
    raise ImportError("syclops.dask needs Dask: pip install 'dask[array,distributed]'") from error

__all__ = ["aligned", "check_device", "da", "each_chunk", "lazy"]


def check_device(device: Any) -> None:
    if not isinstance(device, str | None):
        raise TypeError("device must be a filter string here, since each worker selects its own")


def lazy(value: Any) -> Any:
    """A Dask array with no empty chunks, unless it is empty."""
    if not isinstance(value, da.Array):
        return da.from_array(to_host(take(value)), name=False)
    dtype_of(value.dtype)
    if any(map(math.isnan, value.shape)):
        raise ValueError("the chunk sizes are unknown; call compute_chunk_sizes() first")
    if not value.size:
        return da.from_array(np.empty(value.shape, value.dtype), chunks=-1)
    return value.rechunk(tuple(tuple(filter(None, sizes)) for sizes in value.chunks))


def aligned(*arrays: Any) -> list[Any]:
    """Broadcast together, and cut at the same places."""
    shape = broadcast_shapes(*[array.shape for array in arrays])
    if 0 in shape:
        return [lazy(np.empty(shape, array.dtype)) for array in arrays]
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
