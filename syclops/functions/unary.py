"""Functions of one element: the real-number value of the formula, rounded once to nearest-even."""

from typing import Literal, Protocol

from syclops._arrays.operands import take
from syclops._kernel.declarations import widest_real
from syclops._skeletons.call import Call, take_out
from syclops._skeletons.faults import Explanation, check_choice
from syclops._skeletons.map import map_to
from syclops._skeletons.work import Work
from syclops.functions import operations
from syclops.functions.operations import Function
from syclops.typing import Array, DeviceChoice, DTypeInput, Input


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
    return public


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


def gelu(
    x: Input[Array],
    *,
    approximate: Literal["none", "tanh"] = "none",
    dtype: DTypeInput | None = None,
    out: Array | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return x * (1 + erf(x / sqrt(2))) / 2, correctly rounded.

    With `approximate="tanh"`, tanh(sqrt(2 / pi) * (x + 0.044715 * x**3)) stands in for the erf.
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
    operation = operations.unary(function, result, widest_real(call.device.has_float64))
    work = Work(operation, explanation=Explanation(f"the {function.name.lower()}"))
    values: Array = map_to(call, work, {"x": source}, source.shape, out, target)
    return values
