"""abs_diff and cast on Dask arrays."""

import functools
from typing import Any

import numpy as np

from syclops._arrays.dtypes import dtype_of, parse_dtype
from syclops._arrays.operands import is_python_number
from syclops._docstrings import arguments_of, described
from syclops._skeletons.faults import check_choice
from syclops.abs_diff import function as differences
from syclops.casts import function as casts
from syclops.dask.arguments import ON_DASK
from syclops.dask.chunks import Lazy, aligned, check_device, each_chunk, lazy
from syclops.typing import ArrayInput, CastOverflow, DifferenceOverflow, DTypeInput, Rounding


@described(arguments_of(differences.abs_diff), ON_DASK)
def abs_diff(
    x: ArrayInput,
    y: ArrayInput,
    *,
    dtype: DTypeInput | None = None,
    overflow: DifferenceOverflow = "raise",
    device: str | None = None,
) -> Lazy:
    """Return `syclops.abs_diff` as a lazy array."""
    check_device(device)
    check_choice("overflow", overflow, ("raise", "saturate"))
    if is_python_number(x):
        x, y = y, x
    number: dict[str, Any] = {}
    if is_python_number(y) and not is_python_number(x):
        # The number goes to each chunk as it is, to follow the array's dtype there.
        arrays = [lazy(x)]
        number["y"] = y
    else:
        arrays = aligned(lazy(x), lazy(y))
    *_, natural = differences.take_pair(
        *[np.empty(0, array.dtype) for array in arrays], *number.values()
    )
    result = natural if dtype is None else parse_dtype(dtype)
    function = functools.partial(
        differences.abs_diff, **number, dtype=result.name, overflow=overflow, device=device
    )
    return each_chunk(function, arrays, result.numpy)


@described(arguments_of(casts.cast), ON_DASK)
def cast(
    x: ArrayInput,
    dtype: DTypeInput,
    *,
    overflow: CastOverflow = "raise",
    rounding: Rounding = "exact",
    device: str | None = None,
) -> Lazy:
    """Return `syclops.cast` as a lazy array."""
    check_device(device)
    array, result = lazy(x), parse_dtype(dtype)
    casts.check_options(dtype_of(array.dtype), result, overflow, rounding)
    function = functools.partial(
        casts.cast, dtype=result.name, overflow=overflow, rounding=rounding, device=device
    )
    return each_chunk(function, [array], result.numpy)
