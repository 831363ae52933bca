"""abs_diff"""

import cv2
import dpnp
import numba
import numpy as np
import torch

import syclops
from benchmarks.floor import floor
from benchmarks.harness import (
    MIB,
    Ceiling,
    equals,
    faster,
    memory_ceiling,
    race,
    run_python,
    size_name,
    within,
)
from syclops.checking.inputs.samples import ordinary, random_bits

LARGE = 256 * MIB
# By default Numba would share the TBB threads of the SYCL runtime.
numba.config.THREADING_LAYER = "omp"


@numba.njit(parallel=True)
def numba_loop(x, y, out):
    for i in numba.prange(x.size):
        out[i] = max(x[i], y[i]) - min(x[i], y[i])
    return out


def max_minus_min(library, x, y, **out):
    return library.subtract(library.maximum(x, y), library.minimum(x, y), **out)


def is_difference(x, y):
    expected = max_minus_min(np, x, y)
    return equals(expected if x.dtype.kind == "f" else expected.view(f"u{x.itemsize}"))


def peers(x, y, out=None):
    tensors, resident = [*map(torch.from_numpy, (x, y))], [*map(syclops.asarray, (x, y))]
    into = {
        library: {} if out is None else {"out": convert(out)}
        for library, convert in [
            (np, np.asarray),
            (torch, torch.from_numpy),
            (dpnp, syclops.asarray),
        ]
    }
    calls = {
        "Numba": lambda: numba_loop(x, y, np.empty_like(x) if out is None else out),
        "NumPy": lambda: max_minus_min(np, x, y, **into[np]),
        "torch": lambda: max_minus_min(torch, *tensors, **into[torch]),
        "dpnp": lambda: max_minus_min(dpnp, *resident, **into[dpnp]),
    }
    if x.dtype != np.int64:  # OpenCV has no 64-bit integers
        images = [None if v is None else v.reshape(-1, 512) for v in (x, y, out)]
        calls["OpenCV"] = lambda: cv2.absdiff(*images)
    return calls


def contiguous(x, y):
    name, large = f"abs_diff, {x.dtype}, {size_name(x.nbytes)}", x.nbytes == LARGE
    is_right, moved = is_difference(x, y), (2 * x.nbytes, x.nbytes)
    operands = {"dpnp": [*map(syclops.asarray, (x, y))], "NumPy": [x, y]}
    targets = {LARGE: [within(1.15), faster(10, "dpnp")], 4096: [faster(3, "dpnp")]}
    for kind in operands if large else ["dpnp"]:
        yield race(
            f"{name}, allocating, {kind} operands",
            lambda kind=kind: syclops.abs_diff(*operands[kind]),
            peers(x, y),
            is_right,
            *targets.get(x.nbytes, []),
            floor=floor(*moved, allocating=True),
        )
    for kind in operands if large else []:
        out = syclops.abs_diff(*operands[kind])
        yield race(
            f"{name}, into out, {kind} operands",
            lambda kind=kind, out=out: syclops.abs_diff(*operands[kind], out=out),
            peers(x, y, np.zeros_like(x)),
            is_right,
            within(1),
            floor=floor(*moved),
        )


def strided(x, y):
    x = x.reshape(8192, -1)
    for layout, other in (("transposed", y.reshape(-1, 8192).T), ("broadcast", y[: x.shape[1]])):
        yield race(
            f"{x.dtype}, 256 MiB, a {layout} operand",
            lambda other=other: syclops.abs_diff(x, other),
            {"NumPy": lambda other=other: max_minus_min(np, x, other)},
            is_difference(x, other),
            faster(1),
            floor=floor(LARGE * (1 + (layout == "transposed")), LARGE, allocating=True),
        )


def run():
    for dtype in ("uint8", "int32", "int64", "float32"):
        make = ordinary if dtype == "float32" else random_bits
        for nbytes in (4096, MIB, 16 * MIB, LARGE):
            x, y = (make(dtype, nbytes // np.dtype(dtype).itemsize, seed) for seed in (0, 1))
            yield from contiguous(x, y)
        yield from strided(x, y)

    setup = "x = np.ones((8192, 8192), 'i4'); syclops.abs_diff(x[:9, :9], x[:9, :9])"
    yield memory_ceiling(
        "memory beyond a 256 MiB result", setup, "syclops.abs_diff(x, x.T)", 16, 256
    )
    start = race(
        "start-up",
        lambda: run_python("-c", "import syclops; print(syclops.abs_diff([3], [250])[0])"),
        {"dpnp": lambda: run_python("-c", "import dpnp")},
        lambda printed: printed.strip() == "247",
    )
    if start:
        beyond = start.ours - start.peers["dpnp"]
        yield Ceiling("import and first call, beyond importing dpnp", beyond, 1, "s")
