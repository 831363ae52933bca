"""Functions of whole rows: the real-number value of the formula, rounded once to nearest-even."""

import math

import numpy as np

from syclops._arrays.axes import broadcasts_to, reduced_shape, single_axis
from syclops._arrays.dtypes import FLOAT64
from syclops._arrays.operands import Operand, take, take_masked
from syclops._arrays.rounding import exact, round_to_bits
from syclops._kernel.declarations import widest_real
from syclops._skeletons.call import Call
from syclops._skeletons.faults import Explanation
from syclops._skeletons.tiles import rows_to_new
from syclops._skeletons.work import Work
from syclops.functions import operations
from syclops.functions.operations import Kind
from syclops.typing import ArrayInput, DeviceChoice, DTypeInput, Result


def softmax(
    x: ArrayInput,
    axis: int = -1,
    *,
    where: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Result:
    """Return e**x over its sum along an axis, correctly rounded.

    An element that `where` excludes, or that is -inf, gives 0. A row with nothing else gives NaN.
    """
    return _softmax(Kind.SOFTMAX, take_masked(x, where), axis, True, dtype, device)


def log_softmax(
    x: ArrayInput,
    axis: int = -1,
    *,
    where: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Result:
    """Return the logarithm of the exact `softmax`, correctly rounded."""
    return _softmax(Kind.LOG_SOFTMAX, take_masked(x, where), axis, True, dtype, device)


def logsumexp(
    x: ArrayInput,
    axis: int = -1,
    *,
    keepdims: bool = False,
    where: ArrayInput | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Result:
    """Return the logarithm of the sum of e**x, correctly rounded; -inf for no elements."""
    return _softmax(Kind.LOGSUMEXP, take_masked(x, where), axis, keepdims, dtype, device)


def layer_norm(
    x: ArrayInput,
    weight: ArrayInput | None = None,
    bias: ArrayInput | None = None,
    *,
    eps: float = 1e-5,
    axis: int = -1,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Result:
    """Return (x - mean) / sqrt(var + eps) * weight + bias, correctly rounded as a whole.

    A `weight` or `bias` with one axis lies along `axis`. Any other broadcasts to `x`.
    """
    return _norm(True, x, weight, bias, eps, axis, dtype, device)


def rms_norm(
    x: ArrayInput,
    weight: ArrayInput | None = None,
    *,
    eps: float = 1e-5,
    axis: int = -1,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Result:
    """Return x / sqrt(mean(x**2) + eps) * weight, correctly rounded as a whole."""
    return _norm(False, x, weight, None, eps, axis, dtype, device)


def _softmax(
    kind: Kind,
    inputs: dict[str, Operand],
    axis: int,
    keepdims: bool,
    dtype: DTypeInput | None,
    device: DeviceChoice,
) -> Result:
    shape, call = inputs["x"].shape, Call(device, *inputs.values())
    axis, result = single_axis(axis, len(shape)), operations.result_dtype(inputs["x"].dtype, dtype)
    operation = operations.softmax(kind, result, widest_real(call.device.has_float64))
    work = Work(operation, explanation=Explanation(f"the {kind.name.lower()}"))
    own = reduced_shape(shape, (axis,), keepdims) if kind is Kind.LOGSUMEXP else shape
    return rows_to_new(call, work, call.place_all(inputs, shape), axis, own)


def _norm(
    centred: bool,
    x: ArrayInput,
    weight: ArrayInput | None,
    bias: ArrayInput | None,
    eps: float,
    axis: int,
    dtype: DTypeInput | None,
    device: DeviceChoice,
) -> Result:
    if not 0 <= eps < math.inf:
        raise ValueError(f"eps must be finite and not negative, not {eps}")
    # Multiplying by 1 and adding -0.0 change nothing.
    given = (
        x,
        np.float32(1) if weight is None else weight,
        np.float32(-0.0) if bias is None else bias,
    )
    inputs = dict(zip(("x", "weight", "bias"), map(take, given)))
    shape, call = inputs["x"].shape, Call(device, *inputs.values())
    axis, views = single_axis(axis, len(shape)), {}
    for name, operand in inputs.items():
        view = call.place(operand)
        if len(view.shape) == 1:
            after = len(shape) - 1 - axis
            view = view._replace(
                shape=(*view.shape, *[1] * after), strides=(*view.strides, *[0] * after)
            )
        if not broadcasts_to(view.shape, shape):
            raise ValueError(
                f"{name} has shape {operand.shape}, but x has {shape} and axis is {axis}"
            )
        views[name] = view.broadcast_to(shape)
    dtypes = [operand.dtype for operand in inputs.values()]
    result = operations.result_dtype(dtypes[0], dtype)
    operation = operations.norm(centred, *dtypes, result, widest_real(call.device.has_float64))
    parameters = operations.EPS.pack(eps=round_to_bits(exact(float(eps)), FLOAT64))
    return rows_to_new(
        call, Work(operation, parameters, Explanation("the norm")), views, axis, shape
    )
