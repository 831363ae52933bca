"""matmul on Dask arrays."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import dtype_of
from syclops._docstrings import arguments_of, described
from syclops.dask.arguments import ON_DASK
from syclops.dask.chunks import Lazy, check_device, da, lazy, rechunking
from syclops.products import function as products
from syclops.typing import ArrayInput, DTypeInput


@described(arguments_of(products.matmul), ON_DASK)
def matmul(
    a: ArrayInput,
    b: ArrayInput,
    *,
    bias: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    device: str | None = None,
) -> Lazy:
    """Return `syclops.matmul` as a lazy array. Each chunk gets the whole of the shared axis."""
    check_device(device)
    arrays = [lazy(x) for x in (a, b, bias) if x is not None]
    sizes = products.product_sizes(arrays[0].shape, arrays[1].shape)
    result = products.product_dtype(tuple([dtype_of(x.dtype) for x in arrays]), bias, dtype)
    # blockwise takes each array followed by labels for its axes, and joins those labelled "depth".
    batch_labels = [f"batch{axis}" for axis in range(len(sizes.batch))]
    result_labels = list(batch_labels)
    labelled: list[Lazy | list[str]] = []
    with rechunking(*arrays):
        for array, matrix_labels in zip(arrays, (["row", "depth"], ["depth", "column"])):
            labels = ["depth"]
            if array.ndim > 1:
                array = da.broadcast_to(array, (*sizes.batch, *array.shape[-2:]))
                labels = [*batch_labels, *matrix_labels]
                result_labels += [label for label in matrix_labels if label != "depth"]
            labelled += [array.rechunk({labels.index("depth"): -1}), labels]
        if bias is not None:
            labelled += [da.broadcast_to(arrays[2], sizes.result), result_labels]
        multiply = functools.partial(_multiply, dtype=result.name, device=device)
        meta = np.empty((0,) * len(sizes.result), result.numpy)
        product: Lazy = da.blockwise(
            multiply, result_labels, *labelled, concatenate=True, meta=meta
        )
    return product


def _multiply(
    a: NDArray[Any],
    b: NDArray[Any],
    bias: NDArray[Any] | None = None,
    *,
    dtype: str,
    device: str | None,
) -> NDArray[Any]:
    return np.asarray(products.matmul(a, b, bias=bias, dtype=dtype, device=device))
