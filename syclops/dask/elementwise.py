"""abs_diff and cast on Dask arrays."""

import functools
from typing import Any

import numpy as np

import syclops
from syclops._arrays.dtypes import dtype_of, parse_dtype
from syclops._arrays.operands import is_python_number
from syclops._skeletons.faults import check_choice
from syclops.abs_diff.function import take_pair
from syclops.casts.function import check_options
from syclops.dask.chunks import aligned, check_device, each_chunk, lazy


def abs_diff(
    x: Any, y: Any, *, dtype: Any = None, overflow: str = "raise", device: str | None = None
) -> Any:
    """Return `syclops.abs_diff` as a lazy array."""
    check_device(device)
    check_choice("overflow", overflow, ("raise", "saturate"))
    if is_python_number(x):
        x, y = y, x
    if is_python_number(y) and not is_python_number(x):
        # The number goes to each chunk as it is, to follow the array's dtype there.
        arrays, number = [lazy(x)], {"y": y}
    else:
        arrays, number = aligned(lazy(x), lazy(y)), {}
    *_, natural = take_pair(*[np.empty(0, array.dtype) for array in arrays], *number.values())
    result = natural if dtype is None else parse_dtype(dtype)
    function = functools.partial(
        syclops.abs_diff, **number, dtype=result.name, overflow=overflow, device=device
    )
    return each_chunk(function, arrays, result.numpy)


def cast(
    x: Any,
    dtype: Any,
    *,
    overflow: str = "raise",
    rounding: str = "exact",
    device: str | None = None,
) -> Any:
    """Return `syclops.cast` as a lazy array."""
    check_device(device)
    array, result = lazy(x), parse_dtype(dtype)
    check_options(dtype_of(array.dtype), result, overflow, rounding)
    function = functools.partial(
        syclops.cast, dtype=result.name, overflow=overflow, rounding=rounding, device=device
    )
    return each_chunk(function, [array], result.numpy)
