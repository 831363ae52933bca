"""Functions of whole rows: the real-number value of the formula, rounded once to nearest-even."""

import math

import numpy as np

from syclops._arrays.axes import broadcasts_to, reduced_shape, single_axis
from syclops._arrays.dtypes import FLOAT64
from syclops._arrays.operands import take, take_masked
from syclops._arrays.rounding import exact, round_to_bits
from syclops._kernel.declarations import widest_real
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.faults import Explanation
from syclops._skeletons.tiles import rows_to_new
from syclops._skeletons.work import Work
from syclops.functions import operations
from syclops.functions.operations import Kind
from syclops.typing import Array, ArrayInput, DeviceChoice, DTypeInput, Input


def softmax(
    x: Input[Array],
    axis: int = -1,
    *,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return e**x over its sum along an axis, correctly rounded.

    An element that `where` excludes, or that is -inf, gives 0. A row with nothing else gives NaN.
    """
    result: Array = _softmax(Kind.SOFTMAX, x, where, axis, True, dtype, device)
    return result


def log_softmax(
    x: Input[Array],
    axis: int = -1,
    *,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the logarithm of the exact `softmax`, correctly rounded."""
    result: Array = _softmax(Kind.LOG_SOFTMAX, x, where, axis, True, dtype, device)
    return result


def logsumexp(
    x: Input[Array],
    axis: int = -1,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the logarithm of the sum of e**x, correctly rounded; -inf for no elements."""
    result: Array = _softmax(Kind.LOGSUMEXP, x, where, axis, keepdims, dtype, device)
    return result


def layer_norm(
    x: Input[Array],
    weight: Input[Array] | None = None,
    bias: Input[Array] | None = None,
    *,
    eps: float = 1e-5,
    axis: int = -1,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return (x - mean) / sqrt(var + eps) * weight + bias, correctly rounded as a whole.

    A `weight` or `bias` with one axis lies along `axis`. Any other broadcasts to `x`.
    """
    result: Array = _norm(x, weight, bias, eps, axis, dtype, device, centred=True)
    return result


def rms_norm(
    x: Input[Array],
    weight: Input[Array] | None = None,
    *,
    eps: float = 1e-5,
    axis: int = -1,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return x / sqrt(mean(x**2) + eps) * weight, correctly rounded as a whole."""
    result: Array = _norm(x, weight, None, eps, axis, dtype, device, centred=False)
    return result


def _softmax(
    kind: Kind,
    x: ArrayInput,
    where: ArrayInput | None,
    axis: int,
    keepdims: bool,
    dtype: DTypeInput | None,
    device: DeviceChoice,
) -> Delivered:
    inputs = take_masked(x, where)
    call, shape = Call(device, *inputs.values()), inputs["x"].shape
    axis = single_axis(axis, len(shape))
    result = operations.result_dtype(inputs["x"].dtype, dtype)
    operation = operations.softmax(kind, result, widest_real(call.device.has_float64))
    work = Work(operation, explanation=Explanation(f"the {kind.name.lower()}"))
    result_shape = reduced_shape(shape, (axis,), keepdims) if kind is Kind.LOGSUMEXP else shape
    return rows_to_new(call, work, call.place_all(inputs, shape), axis, result_shape)


def _norm(
    x: ArrayInput,
    weight: ArrayInput | None,
    bias: ArrayInput | None,
    eps: float,
    axis: int,
    dtype: DTypeInput | None,
    device: DeviceChoice,
    *,
    centred: bool,
) -> Delivered:
    if not 0 <= eps < math.inf:
        raise ValueError(f"eps must be finite and not negative, not {eps}")
    # Multiplying by 1 and adding -0.0 change nothing.
    inputs = {
        "x": take(x),
        "weight": take(np.float32(1) if weight is None else weight),
        "bias": take(np.float32(-0.0) if bias is None else bias),
    }
    call, shape = Call(device, *inputs.values()), inputs["x"].shape
    axis = single_axis(axis, len(shape))
    views = {}
    for name, operand in inputs.items():
        view = call.place(operand)
        if len(operand.shape) == 1:  # it lies along `axis`
            for _ in shape[axis + 1 :]:
                view = view.with_axis(-1)
        if not broadcasts_to(view.shape, shape):
            raise ValueError(
                f"{name} has shape {operand.shape}, but x has {shape} and axis is {axis}"
            )
        views[name] = view.broadcast_to(shape)
    dtypes = inputs["x"].dtype, inputs["weight"].dtype, inputs["bias"].dtype
    result = operations.result_dtype(inputs["x"].dtype, dtype)
    operation = operations.norm(centred, *dtypes, result, widest_real(call.device.has_float64))
    parameters = operations.EPS.pack(eps=round_to_bits(exact(float(eps)), FLOAT64))
    work = Work(operation, parameters, Explanation("the norm"))
    return rows_to_new(call, work, views, axis, shape)
