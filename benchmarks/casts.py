"""Checked casts"""

import numpy as np

import syclops
from benchmarks.floor import floor
from benchmarks.harness import MIB, equals, race, size_name, within
from syclops.checking.inputs.samples import ordinary


def run():
    for dtype, options in (("int64", {}), ("float32", {"rounding": "trunc"})):
        for nbytes in (MIB, 256 * MIB):
            x = ordinary(dtype, nbytes // np.dtype(dtype).itemsize) * 1000
            yield race(
                f"{dtype} to int32, {size_name(nbytes)}",
                lambda x=x, options=options: syclops.cast(x, "int32", **options),
                {"NumPy, unchecked": lambda x=x: x.astype(np.int32)},
                equals(x.astype(np.int32)),
                *[within(1)] * (nbytes > MIB),
                # NumPy reuses the memory of a small result.
                floor=floor(nbytes, 4 * x.size, allocating=nbytes > MIB),
            )
