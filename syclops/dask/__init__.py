"""The same answers on Dask arrays, for any chunking.

Dask schedules. Each worker runs our kernels on its own selected device, and chunks travel as NumPy.
"""

from syclops.dask import transport as _transport
from syclops.dask.comparing import allclose, assert_close, compare
from syclops.dask.elementwise import abs_diff, cast
from syclops.dask.products import matmul
from syclops.dask.reductions import distance, max, mean, min, std, sum, var

__all__ = [
    "abs_diff",
    "allclose",
    "assert_close",
    "cast",
    "compare",
    "distance",
    "matmul",
    "max",
    "mean",
    "min",
    "std",
    "sum",
    "var",
]

_transport.register()
