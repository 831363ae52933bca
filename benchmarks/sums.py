"""Sums, dots and norms"""

import math

import dpnp
import numpy as np
import torch
import xsum

import syclops
from benchmarks.floor import floor
from benchmarks.harness import MIB, faster, race, size_name, to_numpy, within
from syclops.checking.inputs.samples import finite_bits, ordinary, random_bits


def xsum_of(x):
    accumulator = xsum.xsum_large_accumulator()
    xsum.xsum_add(accumulator, x)
    return xsum.xsum_round(accumulator)


def exact_dot(x, y):
    """Each factor is split into halves whose products float64 holds exactly."""
    total = xsum.xsum_large_accumulator()
    for start in range(0, x.size, MIB):
        halves = []
        for part in (v[start : start + MIB].astype(np.float64) for v in (x, y)):
            scaled = part * (2**27 + 1)
            high = scaled - (scaled - part)
            halves.append((high, part - high))
        for a in halves[0]:
            for b in halves[1]:
                xsum.xsum_add(total, a * b)
    return xsum.xsum_round(total)


def with_errors(case, ours, peers, exact, moved, *targets, allowed=0):
    """`exact` holds the first few results, from xsum or math.fsum."""

    def ulps(result):
        first = to_numpy(result).ravel()[: exact.size].astype(np.float64)
        return np.max(np.abs(first - exact) / np.spacing(np.abs(exact)))

    exact = np.atleast_1d(exact)
    outcome = race(case, ours, peers, lambda r: ulps(r) <= allowed, *targets, floor=floor(moved))
    if outcome is None:
        return None
    errors = (f"{name} {ulps(call()):.3g}" for name, call in {"syclops": ours, **peers}.items())
    return outcome._replace(remark=f"Error in ulps: {', '.join(errors)}")


def whole(x):
    name, large = f"{x.dtype}, {size_name(x.nbytes)}", x.nbytes > MIB
    resident, exact = syclops.asarray(x), x.dtype.type(xsum_of(x.astype(np.float64)))
    peers = {"NumPy": x.sum, "torch": torch.from_numpy(x).sum, "dpnp": lambda: dpnp.sum(resident)}
    targets = [within(1.3, "NumPy")] * large
    if x.dtype == np.float32:
        targets += [faster(0.77, "torch")] * large
    else:
        peers["xsum"] = lambda: xsum_of(x)
        targets += [faster(3, "xsum")] * large
    yield with_errors(f"sum, {name}", lambda: syclops.sum(x), peers, exact, x.nbytes, *targets)
    if large:
        yield with_errors(
            f"sum, consistent=False, {name}",
            lambda: syclops.sum(x, consistent=False),
            {"NumPy": x.sum},
            exact,
            x.nbytes,
            within(1),
            allowed=1000,
        )


def products(x, y):
    name, rounded = f"{x.dtype}, 256 MiB", x.dtype.type
    yield with_errors(
        f"dot, {name}",
        lambda: syclops.dot(x, y),
        {"NumPy": lambda: np.dot(x, y)},
        rounded(exact_dot(x, y)),
        2 * x.nbytes,
        faster(0.5),
    )
    yield with_errors(
        f"norm, {name}",
        lambda: syclops.norm(x),
        {"NumPy": lambda: np.linalg.norm(x)},
        rounded(math.sqrt(exact_dot(x, x))),
        x.nbytes,
        faster(0.4),
        allowed=1,  # the check itself rounds twice
    )


def shaped(x):
    side = math.isqrt(x.size)
    square = x[: side * side].reshape(side, side)
    for case, array, axis in [
        ("axis 0 of a square", square, 0),
        ("axis 1 of a square", square, 1),
        ("rows of 8", x.reshape(-1, 8), 1),
    ]:
        sample = np.moveaxis(array, axis, -1)[:200]
        yield with_errors(
            f"sum, {x.dtype}, {case}",
            lambda array=array, axis=axis: syclops.sum(array, axis),
            {"NumPy": lambda array=array, axis=axis: array.sum(axis)},
            np.array([math.fsum(line) for line in sample], x.dtype),
            array.nbytes // 64 * 64,
            within(3),
        )


def run():
    for dtype in ("float32", "float64"):
        x, y = (ordinary(dtype, 256 * MIB // np.dtype(dtype).itemsize, seed) for seed in (0, 1))
        yield from whole(x[: x.size // 256])
        yield from whole(x)
        yield from products(x, y)
        yield from shaped(x)

    wild = finite_bits("float64", 32 * MIB) * 2.0**-16  # so that the total is finite
    yield with_errors(
        "sum, float64, exponents over the whole range",
        lambda: syclops.sum(wild),
        {"xsum": lambda: xsum_of(wild), "NumPy": wild.sum},
        xsum_of(wild),
        wild.nbytes,
        within(1.5, "xsum"),
    )
    for dtype in ("int32", "int64"):
        x = random_bits("int32", 256 * MIB // np.dtype(dtype).itemsize).astype(dtype)
        yield race(
            f"sum, {dtype}, 256 MiB",
            lambda x=x: syclops.sum(x),
            {"NumPy": x.sum},
            lambda result, x=x: result == x.sum(),
            within(1),
            floor=floor(x.nbytes),
        )
