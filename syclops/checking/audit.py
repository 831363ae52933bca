"""Checking the functions of NumPy, dpnp or torch themselves."""

import importlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from syclops._arrays.dtypes import DType, parse_dtype
from syclops.checking.function import find
from syclops.checking.problems import Setting
from syclops.checking.report.counterexample import Counterexample, counterexample, describe
from syclops.checking.report.reproduction import Spelling
from syclops.comparison.functions import isclose
from syclops.extrema import functions as extrema
from syclops.functions import rows, unary
from syclops.products.function import matmul
from syclops.sums import functions as sums

_FLOATS = "float16", "float32", "float64"
# In int32 all three libraries sum in 64 bits. Integer products and 64-bit sums wrap, as they say.
_NUMBERS = *_FLOATS, "int32"


class Entry(NamedTuple):
    call: str  # as it stands in the lines that reproduce a fault
    like: Callable[..., Any]
    dtypes: tuple[str, ...] = _FLOATS
    operands: str = "x"


def _shared(library: str) -> Iterator[Entry]:
    """What all three spell alike."""
    yield Entry(f"{library}.sum(x)", sums.sum, _NUMBERS)
    yield Entry(f"{library}.sum(x, 0)", partial(sums.sum, axis=0))
    yield Entry(f"{library}.mean(x)", sums.mean)
    yield Entry(f"{library}.var(x, correction=0)", sums.var)
    yield Entry(f"{library}.cumsum(x, -1)", sums.cumulative_sum)
    yield Entry(f"{library}.linalg.norm(x)", sums.norm)
    yield Entry(f"{library}.dot(x, y)", sums.dot, operands="x, y")
    yield Entry(f"{library}.matmul(a, b)", matmul, operands="a, b")
    for name in ("min", "max", "argmin", "argmax"):
        yield Entry(f"{library}.{name}(x)", getattr(extrema, name), _NUMBERS)
    for name in ("exp", "log", "sqrt", "sin", "cos", "tanh"):
        yield Entry(f"{library}.{name}(x)", getattr(unary, name))
    yield Entry(
        f"{library}.isclose(actual, expected, rtol=0, atol=0.5)",
        partial(isclose, atol=0.5),
        ("int32",),
        "actual, expected",
    )


def _dpnp() -> Iterator[Entry]:
    yield from _shared("dpnp")
    yield Entry("dpnp.rsqrt(x)", unary.rsqrt)
    yield Entry("dpnp.logsumexp(x, axis=-1)", rows.logsumexp)


def _torch() -> Iterator[Entry]:
    yield from _shared("torch")
    for name in ("rsqrt", "erf", "sigmoid"):
        yield Entry(f"torch.{name}(x)", getattr(unary, name))
    for name in ("softmax", "log_softmax", "logsumexp"):
        yield Entry(f"torch.{name}(x, -1)", getattr(rows, name))
    for name in ("silu", "gelu", "hardswish"):
        yield Entry(f"torch.nn.functional.{name}(x)", getattr(unary, name))
    for name in ("layer_norm", "rms_norm"):
        yield Entry(f"torch.nn.functional.{name}(x, x.shape[-1:], eps=1e-5)", getattr(rows, name))


CATALOGUES: dict[str, Callable[[], Iterator[Entry]]] = {
    "dpnp": _dpnp,
    "numpy": lambda: _shared("np"),
    "torch": _torch,
}


class Outcome(NamedTuple):
    call: str
    dtype: DType
    not_checked: str | None = None  # why
    counterexample: Counterexample | None = None
    summary: str = ""


def cases(library: str) -> list[tuple[Entry, DType]]:
    return [(entry, parse_dtype(name)) for entry in CATALOGUES[library]() for name in entry.dtypes]


def audit_one(entry: Entry, dtype: DType, setting: Setting) -> Outcome:
    if reason := setting.library.why_not(dtype):
        return Outcome(entry.call, dtype, not_checked=reason)
    name = setting.library.name
    # What runs is the very text that is printed.
    names = {"np": np, name: importlib.import_module(name)}
    function = eval(f"lambda {entry.operands}: {entry.call}", names)
    found = find(function, entry.like, [dtype], None, setting)
    if not found:
        return Outcome(entry.call, dtype)
    fault, problem = found
    spelling = Spelling(entry.call, problem.reference.name, setting.library, entry.call)
    error = counterexample(fault, spelling, dtype)
    return Outcome(entry.call, dtype, None, error, ", ".join(describe(fault)[:2]))
