"""Comparing 2^24 values"""

import dpnp
import numpy as np
import torch
from ml_dtypes import bfloat16
from polygraphy.comparator import CompareFunc, IterationResult
from polygraphy.logger import G_LOGGER

import syclops
from benchmarks.floor import floor
from benchmarks.harness import faster, memory_ceiling, race, within
from syclops.checking.inputs.samples import ordinary

SIZE = 2**24
G_LOGGER.module_severity = G_LOGGER.CRITICAL


def with_noise(dtype, size=SIZE):
    """Values a step apart or equal, and a tolerance that covers it."""
    steps = np.random.default_rng(1).integers(-1, 2, size, dtype=np.int8)
    if dtype == "int32":
        expected = (ordinary("float32", size) * 2**20).astype(dtype)
        return expected + steps, expected, {"rtol": 0, "atol": 1}
    expected = ordinary(dtype, size)
    bits = expected.view(f"i{expected.itemsize}")
    actual = (bits + steps * (expected != 0)).view(dtype)
    return actual, expected, {"rtol": 1.3e-6 if dtype == "float32" else 1.6e-2, "atol": 1e-5}


def as_tensor(x):
    is_bfloat16 = x.dtype == bfloat16
    return (
        torch.from_numpy(x.view("i2")).view(torch.bfloat16) if is_bfloat16 else torch.from_numpy(x)
    )


def peers(actual, expected, tolerance):
    tensors = as_tensor(actual), as_tensor(expected)
    # Polygraphy takes bfloat16 only as torch tensors, and dpnp not at all.
    has_numpy = actual.dtype != bfloat16
    outputs = [IterationResult({"out": x}) for x in ((actual, expected) if has_numpy else tensors)]
    resident = [*map(syclops.asarray, (actual, expected))]
    simple = CompareFunc.simple(**tolerance)
    return {
        **({"dpnp": lambda: bool(dpnp.allclose(*resident, **tolerance))} if has_numpy else {}),
        "numpy.allclose": lambda: np.allclose(actual, expected, **tolerance),
        "torch": lambda: torch.testing.assert_close(*tensors, **tolerance),
        "assert_allclose": lambda: np.testing.assert_allclose(actual, expected, **tolerance),
        "Polygraphy": np.errstate(all="ignore")(lambda: simple(*outputs)),
    }


def passing(dtype):
    actual, expected, tolerance = with_noise(dtype)
    rivals, moved = peers(actual, expected, tolerance), floor(2 * actual.nbytes)
    sizes = np.abs(actual.astype("f8") - expected.astype("f8"))
    verdicts = {"dpnp": 4, "numpy.allclose": 10, "torch": 30}

    def case(title, function, targets, is_right, **options):
        targets = {peer: times for peer, times in targets.items() if peer in rivals}
        return race(
            f"{title}, {dtype}",
            lambda: function(actual, expected, **tolerance, **options),
            {peer: rivals[peer] for peer in targets},
            is_right,
            *(faster(times, peer) for peer, times in targets.items()),
            floor=moved,
        )

    yield case("allclose", syclops.allclose, verdicts, lambda result: result is True)
    yield case("assert_close", syclops.assert_close, verdicts, lambda result: result is None)
    yield case(
        "compare",
        figures,
        {"assert_allclose": 3, "Polygraphy": 50},
        lambda result: result["passed"] and result["max_abs_diff"] == sizes.max(),
    )
    if dtype == "float32":
        wide = expected.astype("f8")
        yield race(
            "compare, float32 against float64",
            lambda: syclops.compare(actual, wide),
            {"the usual case": lambda: syclops.compare(actual, expected)},
            lambda result: result.max_abs_diff == sizes.max(),
        )
        rivals["our allclose"] = lambda: syclops.allclose(actual, expected, **tolerance)
        yield case("compare, beside allclose", syclops.compare, {"our allclose": 0.2}, bool)
    yield case(
        "compare with the median and p99",
        figures,
        {"Polygraphy": 15},
        lambda r: np.isclose(
            r["abs_diff_quantiles"]["0.99"], np.quantile(sizes, 0.99, method="higher"), 1e-6, 0
        ),
        quantiles=(0.5, 0.99),
    )


def figures(*sides, **options):
    return syclops.compare(*sides, **options).to_dict()


def hard(dtype):
    actual, expected, tolerance = with_noise(dtype)
    whole = (np.abs(ordinary("int8", SIZE)) + 1).astype(dtype)
    for title, sides, options, passes in [
        ("every element failing", (-whole, whole), tolerance, False),
        ("every element on the tolerance", (whole * 2, whole), {"rtol": 1}, True),
    ]:
        for function in (syclops.allclose, syclops.compare):
            yield race(
                f"{function.__name__}, {title}, {dtype}",
                lambda f=function, sides=sides, options=options: f(*sides, **options),
                {"the usual case": lambda f=function: f(actual, expected, **tolerance)},
                lambda result, passes=passes: bool(result) is passes,
                within(5),
            )


def run():
    actual, expected, tolerance = with_noise("float32", 2**18)
    for function in (syclops.allclose, syclops.compare):
        yield race(
            f"{function.__name__}, float32, 1 MiB",
            lambda function=function: function(actual, expected, **tolerance),
            {
                p: call
                for p, call in peers(actual, expected, tolerance).items()
                if p != "Polygraphy"
            },
            bool,
            floor=floor(2 * actual.nbytes),
        )
    for dtype in ("float32", "int32", "bfloat16"):
        yield from passing(dtype)
        yield from hard(dtype)
    call = "syclops.compare(x[:n], x[::-1][:n], quantiles=(0.5, 0.99))"
    setup = f"x = np.arange(2**27, dtype='f8'); n = 2**24; {call}; n = x.size"
    yield memory_ceiling("memory of compare with quantiles, 1 GiB", setup, call, 32)
