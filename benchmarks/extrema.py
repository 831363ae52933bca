"""Minima and maxima"""

import dpnp
import numpy as np
import torch

import syclops
from benchmarks.floor import floor
from benchmarks.harness import MIB, equals, faster, memory_ceiling, race, size_name
from syclops.checking.inputs.samples import ordinary, random_bits


def whole(x):
    resident, tensor = syclops.asarray(x), torch.from_numpy(x)
    for name in ("min", "argmin"):
        targets = [faster(0.95, "NumPy", "torch"), faster(10, "dpnp")][: 1 + (name == "min")]
        yield race(
            f"{name}, {x.dtype}, {size_name(x.nbytes)}",
            lambda name=name: getattr(syclops, name)(resident),
            {
                "NumPy": getattr(x, name),
                "torch": getattr(tensor, name),
                "dpnp": lambda name=name: getattr(dpnp, name)(resident),
            },
            equals(getattr(x, name)()),
            *(targets if x.nbytes > MIB else []),
            floor=floor(x.nbytes),
        )


def against_numpy(case, ours, theirs, speedup, moved):
    peers = {"NumPy": theirs}
    return race(
        case, ours, peers, lambda result: equals(theirs())(result), faster(speedup), floor=moved
    )


def shaped(square):
    dtype, x = square.dtype, square.ravel()[: 256 * MIB // square.itemsize]
    for case, array, axis in [
        ("axis 0 of 8192 x 8192", square, 0),
        ("axis 1 of 8192 x 8192", square, 1),
        ("rows of 8, 256 MiB", x.reshape(-1, 8), 1),
    ]:
        yield against_numpy(
            f"min, {dtype}, {case}",
            lambda array=array, axis=axis: syclops.min(array, axis),
            lambda array=array, axis=axis: array.min(axis),
            1,
            floor(array.nbytes),
        )
    yield against_numpy(
        f"cumulative_min, {dtype}, 256 MiB",
        lambda: syclops.cumulative_min(x),
        lambda: np.minimum.accumulate(x),
        4,
        floor(x.nbytes, x.nbytes, allocating=True),
    )


def grouped(x):
    generator = np.random.default_rng(0)
    starts = np.unique([0, *generator.integers(0, x.size, x.size // 100)])
    offsets, labels = np.append(starts, x.size), generator.integers(0, 1000, x.size)

    def minimum_at():
        result = np.full(1000, syclops.identity("min", x.dtype))
        np.minimum.at(result, labels, x)
        return result

    yield against_numpy(
        f"segment_min, 2^24 {x.dtype}, 100 a segment",
        lambda: syclops.segment_min(x, offsets),
        lambda: np.minimum.reduceat(x, starts),
        1,
        floor(x.nbytes),
    )
    yield against_numpy(
        f"group_min, 2^24 {x.dtype}, 1,000 groups",
        lambda: syclops.group_min(x, labels, 1000),
        minimum_at,
        2,
        floor(x.nbytes + labels.nbytes),
    )


def run():
    for dtype, make in (("float32", ordinary), ("int64", random_bits)):
        square = make(dtype, (8192, 8192))
        for nbytes in (MIB, 256 * MIB):
            yield from whole(square.ravel()[: nbytes // square.itemsize])
        yield from shaped(square)
        yield from grouped(square.ravel()[: 2**24])

    setup = "x = np.ones((8192, 8192), 'f4'); m = x > 0; syclops.min(x[:99], 0, where=m[:99])"
    yield memory_ceiling(
        "memory of a masked min over 256 MiB", setup, "syclops.min(x, 0, where=m)", 16
    )
