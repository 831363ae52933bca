"""Matrix products, against inexact BLAS"""

import numpy as np
import torch

import syclops
from benchmarks.harness import memory_ceiling, race, within
from syclops.checking.inputs.samples import mask, ordinary


def product(case, a, b, most):
    wide = "float64" if a.dtype == np.float64 else "float32"
    x, y = a.astype(wide, order="K"), b.astype(wide, order="K")
    tensors = torch.from_numpy(x), torch.from_numpy(y)
    peers = {"NumPy": lambda: x @ y, "torch": lambda: tensors[0] @ tensors[1]}

    def is_right(result):
        rows = syclops.dot(a[..., -3:, None, :], np.swapaxes(b, -1, -2)[..., None, :, :])
        return result[..., -3:, :].tobytes() == rows.tobytes()

    outcome = race(case, lambda: syclops.matmul(a, b), peers, is_right, within(most))
    if outcome is None:
        return None
    exact = syclops.matmul(a, b, dtype=wide)
    errors = {
        name: syclops.compare(call(), exact, equal_nan=True).max_ulp for name, call in peers.items()
    }
    shown = " and ".join(f"{error:.2g}" for error in errors.values())
    return outcome._replace(remark=f"They err by up to {shown} ulps")


def run():
    for side in (1024, 2048):
        for dtype in ("float32", "float16", "bfloat16", "int8"):
            a, b = (ordinary(dtype, (side, side), seed) for seed in (0, 1))
            yield product(f"matmul, {dtype}, {side}", a, b, 3)
            if dtype == "float32":
                yield product(f"matmul, {dtype}, {side}, a transposed", a.T, b, 3)
                yield product(f"matmul, {dtype}, {side}, b transposed", a, b.T, 3)
    batch = ordinary("float32", (64, 128, 64)), ordinary("float32", (64, 64, 128), 1)
    yield product("matmul, 64 of 128 x 64 by 64 x 128", *batch, 4)
    row, matrix = ordinary("float32", (1, 4096)), ordinary("float32", (4096, 4096), 1)
    yield product("matmul, 1 x 4096 by 4096 x 4096", row, matrix, 4)
    a, b = (ordinary("float64", (1024, 1024), seed) for seed in (0, 1))
    yield product("matmul, float64, 1024", a, b, 10)
    a, b, q = a.astype("f4"), b.astype("f4"), np.linalg.qr(a)[0].astype("f4")
    with_nan = a.copy()
    with_nan[5, 7] = np.nan
    for case, sides in {
        "Q'Q": (q.T, q),
        "small integers": (np.rint(3 * a), np.rint(3 * b)),
        "half zeros": (a * mask(a.shape), b * mask(b.shape, seed=1)),
        "triangles": (np.triu(a), np.triu(b)),
        "one NaN": (with_nan, b),
    }.items():
        yield product(f"matmul, {case}", *sides, 15)
    call = "syclops.matmul(x[:n], x[:, :n])"
    setup = f"x = np.random.default_rng(0).random((4096, 4096), 'f4'); n = 16; {call}; n = 4096"
    yield memory_ceiling("memory beyond the result of matmul, 4096", setup, call, 128, 64)
