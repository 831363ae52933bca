"""Functions of one element: the real-number value of the formula, rounded once to nearest-even."""

import functools
from typing import Literal, Protocol

import numpy as np

from syclops._arrays.dtypes import DType
from syclops._arrays.operands import take
from syclops._backend import memory
from syclops._backend.devices import Device
from syclops._backend.memory import View
from syclops._docstrings import described
from syclops._kernel.declarations import widest_real
from syclops._skeletons.call import Call, take_out
from syclops._skeletons.faults import Explanation, check_choice
from syclops._skeletons.map import map_to, run_map
from syclops._skeletons.work import Work
from syclops.functions import operations
from syclops.functions.operations import Function
from syclops.typing import Array, DeviceChoice, DTypeInput, Input

# A dtype of up to 16 bits gets a table, for an array with over so many times its values.
_WORTH_A_TABLE = 2


class Unary(Protocol):
    def __call__(
        self,
        x: Input[Array],
        *,
        dtype: DTypeInput | None = None,
        out: Array | None = None,
        device: DeviceChoice = None,
    ) -> Array: ...


def _public(function: Function, formula: str) -> Unary:
    def public(
        x: Input[Array],
        *,
        dtype: DTypeInput | None = None,
        out: Array | None = None,
        device: DeviceChoice = None,
    ) -> Array:
        return _apply(function, x, dtype, out, device)

    public.__name__ = public.__qualname__ = function.name.lower()
    public.__doc__ = f"Return {formula}, correctly rounded. Integers give float64."
    return described()(public)


exp = _public(Function.EXP, "e**x")
log = _public(Function.LOG, "the natural logarithm")
sqrt = _public(Function.SQRT, "the square root")
rsqrt = _public(Function.RSQRT, "1 / sqrt(x)")
sin = _public(Function.SIN, "the sine")
cos = _public(Function.COS, "the cosine")
tanh = _public(Function.TANH, "the hyperbolic tangent")
erf = _public(Function.ERF, "the error function")
sigmoid = _public(Function.SIGMOID, "1 / (1 + e**-x)")
silu = _public(Function.SILU, "x / (1 + e**-x)")
hardswish = _public(Function.HARDSWISH, "x * clip(x + 3, 0, 6) / 6")


@described()
def gelu(
    x: Input[Array],
    *,
    approximate: Literal["none", "tanh"] = "none",
    dtype: DTypeInput | None = None,
    out: Array | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return x * (1 + erf(x / sqrt(2))) / 2, correctly rounded. Integers give float64.

    Args:
        approximate: With "tanh", tanh(sqrt(2 / pi) * (x + 0.044715 * x**3)) stands in for the erf.

    Examples:
        >>> syclops.gelu(np.float32([-10, 1]))
        array([-7.619853e-23,  8.413448e-01], dtype=float32)
    """
    check_choice("approximate", approximate, ("none", "tanh"))
    function = Function.GELU if approximate == "none" else Function.GELU_TANH
    return _apply(function, x, dtype, out, device)


def _apply(
    function: Function,
    x: Input[Array],
    dtype: DTypeInput | None,
    out: Array | None,
    device: DeviceChoice,
) -> Array:
    source = take(x)
    result = operations.result_dtype(source.dtype, dtype)
    target = take_out(out, source.shape, result)
    call = Call(device, source, target)
    work = _work(function, result, call.device)
    is_narrow = source.dtype.bits <= 16 and source.size > _WORTH_A_TABLE << source.dtype.bits
    if is_narrow and result.has_infinity:  # so that no value of the table can fault
        table = _table(function, source.dtype, result, call.device)
        work = Work(operations.lookup(result), lookup=table)
    values: Array = map_to(call, work, {"x": source}, source.shape, out, target)
    return values


def _work(function: Function, result: DType, device: Device) -> Work:
    operation = operations.unary(function, result, widest_real(device.has_float64))
    return Work(operation, explanation=Explanation(f"the {function.name.lower()}"))


@functools.lru_cache(maxsize=32)
def _table(function: Function, source: DType, result: DType, device: Device) -> View:
    """The result for each value of the dtype, in the order of their bits."""
    every_value = memory.send(device, np.arange(1 << source.bits, dtype=f"u{source.size}"))
    table = memory.allocate(device, every_value.shape, result)
    run_map(
        device, _work(function, result, device), {"x": every_value._replace(dtype=source)}, table
    )
    return table
