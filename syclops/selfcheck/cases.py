"""The calls that certify a device. Together they reach every kernel file."""

import math
from collections.abc import Callable, Iterator

import numpy as np

from syclops.checking.inputs.samples import edge_values, finite_bits, mask, ordinary, random_bits
from syclops.selfcheck.agreement import Case

UNARY = (
    "exp",
    "log",
    "sqrt",
    "rsqrt",
    "sin",
    "cos",
    "tanh",
    "erf",
    "sigmoid",
    "silu",
    "hardswish",
    "gelu",
)


def abs_diff() -> Iterator[Case]:
    same = ("uint8", "int32", "int64", "float16", "float32", "float64")
    mixed = [("int8", "uint8"), ("int64", "float64"), ("bfloat16", "float8_e4m3fn")]
    for first, second in [*zip(same, same), *mixed]:
        yield Case("abs_diff", edge_values(first)[:, None], edge_values(second))
    yield Case(
        "abs_diff", edge_values("uint64")[:, None], edge_values("int64"), raises=OverflowError
    )
    x, y = random_bits("int32", (67, 131)), random_bits("int32", (131, 67), seed=1)
    yield Case("abs_diff", x.ravel()[3:], y.ravel()[:-3])
    yield Case("abs_diff", x[::-1], y.T)
    yield Case("abs_diff", x, y.T, dtype="int32", overflow="saturate")


def extrema() -> Iterator[Case]:
    for dtype in ("float32", "int64", "float16"):
        yield Case("max", edge_values(dtype), skip_nan=True)
        yield Case("min", finite_bits(dtype, (70, 37)), 0)
    x, keep = ordinary("float32", 6000), mask(6000)
    yield Case("min", x)
    yield Case("max", x[:0])
    yield Case("max", x.reshape(3, -1), 1, where=keep[:2000])
    yield Case("argmin", ordinary("int8", (50, 60)).T)
    yield Case("argmax", ordinary("int8", (300, 5)), 1)
    yield Case("ptp", random_bits("int16", (3, 500)), 1)
    yield Case("cumulative_min", x)
    yield Case("cumulative_max", x[:1500].reshape(5, -1), include_initial=True)
    yield Case("cumulative_max", x[:3000].reshape(-1, 10), 0)
    yield Case("segment_max", x, np.array([3, 3, 4, 90, 5000, 5000, 5007]))
    yield Case("segment_min", x, np.array([0, 7, 5]), raises=ValueError)
    yield Case("group_min", x[:2000], ordinary("int32", 2000) % 9, 10)


def sums() -> Iterator[Case]:
    for dtype in ("float32", "float64"):
        yield Case("sum", finite_bits(dtype, (2, 300)), 1)
        yield Case("sum", edge_values(dtype)[:, None].repeat(3, 1), 1)
        yield Case("dot", ordinary(dtype, 500), finite_bits(dtype, 500) % 1)
    yield Case("sum", ordinary("float32", 2500))
    yield Case("dot", *ordinary("float64", (2, 5000)))
    yield Case("mean", ordinary("float32", (150, 9)), 0, where=mask((150, 9)))
    yield Case("norm", finite_bits("float16", (2, 200)), 1)
    yield Case("sum", random_bits("int64", 700) >> 8)
    yield Case("sum", random_bits("uint8", (2**11, 2**6)), 1)  # worth a CPU's kernel of its own
    yield Case("sum", np.full(2, 2**62), raises=OverflowError)
    yield Case("dot", random_bits("int64", (9, 5)), ordinary("int64", 5), dtype="float32")
    x = ordinary("float32", 700)
    x[[90, 400]] = 1e30, -1e30
    yield Case("std", x.reshape(-1, 7), 1, correction=1)
    yield Case("var", x)
    yield Case("cumulative_sum", x)
    yield Case("cumulative_sum", x.reshape(-1, 5), 0, include_initial=True)
    yield Case("segment_sum", x, np.array([3, 3, 4, 95, 600, 600, 607]))
    yield Case("group_sum", x, ordinary("int32", 700) % 9, 10)
    yield Case("segment_sum", x.reshape(-1, 7), np.array([1, 1, 4, 95]))
    yield Case("group_sum", x.reshape(-1, 20), ordinary("int32", 35) % 4, 5)
    yield Case("group_sum", x.reshape(-1, 7), ordinary("int32", 100) % 4, 5)
    yield Case("group_sum", np.resize(x[:80], 2**14), ordinary("int32", 2**14) % 3, 4)


def distances() -> Iterator[Case]:
    image, other = random_bits("uint8", (2, 9, 70, 3))
    edges = edge_values("float32")[::3]
    for order in (1, 2, math.inf):
        yield Case("distance", image, other, ord=order)
        yield Case("distance", edges[:, None, None], edges.reshape(-1, 2), -1, ord=order)
    yield Case("distance", *finite_bits("float64", (2, 3, 70)), 1, ord=2, where=mask(70))
    yield Case("distance", edge_values("uint64")[:, None], edge_values("int64"), 1, dtype="float32")


def products() -> Iterator[Case]:
    a, b = ordinary("float32", (2, 9, 37)), ordinary("float32", (18, 37), seed=1).T
    yield Case("matmul", a, b, bias=b[0])
    cancelling = np.linalg.qr(b.astype(np.float64))[0][:, :6]
    yield Case("matmul", cancelling.T, cancelling)
    edges = edge_values("float32")[::5]
    yield Case("matmul", edges.reshape(-1, 1), edges.reshape(1, -1), bias=edges)
    yield Case("matmul", random_bits("int8", (5, 20)), random_bits("int8", (20, 7)))


def activations() -> Iterator[Case]:
    x = np.concatenate([edge_values("float32")[::3], ordinary("float32", 12) * 5])
    for name in UNARY:
        yield Case(name, x)
    yield Case("gelu", x, approximate="tanh")
    yield Case("gelu", np.array([-20, -3, 1e-300]))
    yield Case("cos", np.array([1e300, 2]))
    yield Case("exp", (np.arange(600) % 23).astype("int8"), dtype="float32")  # from a table


def rows() -> Iterator[Case]:
    x = ordinary("float32", (4, 21)) * 3
    x[1, 0], x[2, 3], x[3, 5] = 200, -np.inf, np.nan
    for name in ("softmax", "log_softmax", "logsumexp"):
        yield Case(name, x, where=mask(21, 0.9))
    yield Case("softmax", x[:2, :5], 0, dtype="float64")
    yield Case("log_softmax", ordinary("float32", (2, 300)), (0, 1))
    yield Case("softmax", np.array([[np.inf, 1, 2], [0, -1, 2]], "float32"))
    yield Case("log_softmax", np.array([[900, 1.1, 2], [3, 3, -800]], "float64"))
    yield Case("rms_norm", x, x[0])
    yield Case("layer_norm", x, x[0], x[1])
    yield Case("layer_norm", np.array([1e30, 1e-30], "float32"), x[0, :2], x[0, :2])


def comparing() -> Iterator[Case]:
    expected = ordinary("float32", (20, 30))
    actual = expected + ordinary("float32", (30, 20), seed=1).T * np.float32(1e-5)
    yield Case("allclose", actual, expected, atol=1e-4)
    yield Case("allclose", actual * np.float32(1e-6), expected * np.float32(1e-6))
    yield Case("compare", actual, expected, quantiles=(0.5, 0.99))
    yield Case("compare", actual.astype("float64"), expected.astype("float64"))
    yield Case("isclose", actual, expected)
    edges = edge_values("float32")[::3]
    yield Case("compare", *np.broadcast_arrays(edges[:, None], edges), ulp=1)
    yield Case(
        "isclose", edge_values("float32")[:, None], edge_values("float64")[::2], rtol=1, atol=1
    )
    yield Case(
        "isclose", edge_values("int64")[::2, None], edge_values("uint64"), atol=1, rule="either"
    )


def judging() -> Iterator[Case]:
    expected = ordinary("float32", (5, 30)) * 3
    actual, honest = (expected + ordinary("float32", (5, 30), seed) / 9 for seed in (1, 2))
    figures = "correlation", "min_row_cosine", "top1_agreement", "max_kl"
    yield Case("compare", actual, expected, baseline=honest, figures=figures)
    wide = ordinary("float64", (17, 16)) * np.geomspace(1, 1e5, 16)
    wide[0, :3] = -1e9, 1e-300, 0
    with np.errstate(over="ignore"):
        narrow = wide.astype("float16")
    yield Case("compare", narrow[::-1], wide[::-1], baseline=narrow[::-1].copy(), ulp=0.5)
    yield Case("allclose", actual, expected, atol=abs(honest), mask=mask(5))
    yield Case("diagnose", expected * 3, expected, finds=["actual is expected times 3"])


def casts() -> Iterator[Case]:
    yield Case("cast", edge_values("int64"), "int32", raises=OverflowError)
    yield Case("cast", ordinary("int64", 1000), "int32")
    yield Case("cast", edge_values("float32"), "uint32", rounding="nearest", overflow="saturate")
    yield Case("cast", finite_bits("float32", 500), "float16", rounding="ceil", overflow="saturate")
    yield Case(
        "cast", edge_values("float32"), "float8_e4m3fn", rounding="nearest", overflow="saturate"
    )
    yield Case("cast", random_bits("uint64", 500), "float32", rounding="nearest")


FAMILIES: dict[str, Callable[[], Iterator[Case]]] = {
    "abs_diff": abs_diff,
    "extrema": extrema,
    "sums": sums,
    "distances": distances,
    "products": products,
    "activations": activations,
    "rows": rows,
    "comparing": comparing,
    "judging": judging,
    "casts": casts,
}
