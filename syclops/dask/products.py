"""matmul on Dask arrays."""

import functools
from typing import Any

import numpy as np

import syclops
from syclops._arrays.dtypes import dtype_of
from syclops._arrays.operands import is_python_number
from syclops.dask.chunks import check_device, da, lazy, rechunking
from syclops.products.function import product_dtype, product_shapes


def matmul(
    a: Any, b: Any, *, bias: Any = None, dtype: Any = None, device: str | None = None
) -> Any:
    """Return `syclops.matmul` as a lazy array. Each chunk gets the whole of the shared axis."""
    check_device(device)
    arrays = [lazy(x) for x in (a, b, bias) if x is not None]
    shape, (*batch, _, _, _) = product_shapes(arrays[0].shape, arrays[1].shape)
    number = type(bias) if is_python_number(bias) else None
    result = product_dtype(tuple([dtype_of(x.dtype) for x in arrays]), number, dtype)
    outer = [f"batch{i}" for i in range(len(batch))]
    labelled, axes = [], [*outer]
    for x, own in zip(arrays, (["row", "depth"], ["depth", "column"])):
        if x.ndim > 1:
            x, labels = da.broadcast_to(x, (*batch, *x.shape[-2:])), [*outer, *own]
            axes += [label for label in own if label != "depth"]
        else:
            labels = ["depth"]
        with rechunking(x):
            labelled += [x.rechunk({labels.index("depth"): -1}), labels]
    if bias is not None:
        labelled += [da.broadcast_to(arrays[2], shape), axes]
    function = functools.partial(_product, dtype=result.name, device=device)
    meta = np.empty((0,) * len(shape), result.numpy)
    with rechunking(*arrays):
        return da.blockwise(function, axes, *labelled, concatenate=True, meta=meta)


def _product(a: Any, b: Any, bias: Any = None, **options: Any) -> Any:
    return np.asarray(syclops.matmul(a, b, bias=bias, **options))
