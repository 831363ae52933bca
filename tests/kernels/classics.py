"""The five faults that syclops began from, for NumPy and for dpnp."""

from functools import partial

import numpy as np

import syclops as S
from tests.kernels.plain import kernel


def classics(xp):
    def sum_by_path(x):
        if x.flags.c_contiguous:
            return xp.sum(x)
        return xp.sum(x[::2].copy()) + xp.sum(x[1::2].copy())

    def minimum(x):
        return xp.min(
            xp.concatenate([xp.ravel(x), xp.full(1, np.finfo(x.dtype).max, dtype=x.dtype)])
        )

    return {
        "a difference that wraps": kernel(lambda a, b: abs(a - b), S.abs_diff, dtypes="int32"),
        "a comparator that wraps": kernel(
            lambda a, b: xp.all(abs(a - b) <= 1), partial(S.allclose, atol=1), dtypes="int32"
        ),
        "a minimum from a finite value": kernel(minimum, S.min),
        "a sum that depends on the path": kernel(sum_by_path, S.sum, same_bits="layout"),
        "a silent narrowing": kernel(
            lambda x: x.astype("int32"), partial(S.cast, dtype="int32"), dtypes="int64"
        ),
    }
