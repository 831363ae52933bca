"""Functions of whole rows: the real-number value of the formula, rounded once to nearest-even."""

import math

import numpy as np

from syclops._arrays.axes import Shape, broadcasts_to, normalise_axes, reduced_shape
from syclops._arrays.operands import take, take_masked
from syclops._backend.memory import View
from syclops._docstrings import described
from syclops._kernel.declarations import NO_PARAMETERS, widest_real
from syclops._skeletons.amend import Amendment
from syclops._skeletons.call import Call, Delivered
from syclops._skeletons.faults import Explanation
from syclops._skeletons.rows import rows_to_new
from syclops._skeletons.work import Work
from syclops.functions import row_operations
from syclops.functions.operations import result_dtype
from syclops.functions.row_operations import SHORT_ROW, Kind, RowKernels
from syclops.typing import Array, ArrayInput, AxisOrAxes, DeviceChoice, DTypeInput, Input

# Multiplying by 1 and adding -0.0 change nothing.
_NEUTRAL = {"weight": take(np.float32(1)), "bias": take(np.float32(-0.0))}
_SHARED = {
    "axis": "The axis or tuple of axes along which a row runs.",
    "eps": "Added under the root. It may be zero.",
    "weight": "Factors in the shape of a row, which lie along `axis`. One with no axes, or with"
    " several in another shape, broadcasts to `x`.",
    "bias": "Added last. Its shape is as that of `weight`.",
}


@described(_SHARED)
def softmax(
    x: Input[Array],
    axis: AxisOrAxes = -1,
    *,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return e**x over its sum along an axis, or a tuple of axes, correctly rounded.

    An element that `where` excludes, or that is -inf, gives 0. A row with nothing else gives NaN.

    Examples:
        >>> syclops.softmax([1000.0, 1000.0, -np.inf])
        array([0.5, 0.5, 0. ])
    """
    result: Array = _softmax(Kind.SOFTMAX, x, where, axis, True, dtype, device)
    return result


@described(_SHARED)
def log_softmax(
    x: Input[Array],
    axis: AxisOrAxes = -1,
    *,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the logarithm of the exact `softmax`, correctly rounded.

    Examples:
        >>> syclops.log_softmax(np.float32([30, 0]))
        array([-9.357623e-14, -3.000000e+01], dtype=float32)
    """
    result: Array = _softmax(Kind.LOG_SOFTMAX, x, where, axis, True, dtype, device)
    return result


@described(_SHARED)
def logsumexp(
    x: Input[Array],
    axis: AxisOrAxes = -1,
    *,
    keepdims: bool = False,
    where: Input[Array] | None = None,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return the logarithm of the sum of e**x, correctly rounded; -inf for no elements.

    Examples:
        >>> syclops.logsumexp([1000.0, 1000.0])
        np.float64(1000.6931471805599)
    """
    result: Array = _softmax(Kind.LOGSUMEXP, x, where, axis, keepdims, dtype, device)
    return result


@described(_SHARED)
def layer_norm(
    x: Input[Array],
    weight: Input[Array] | None = None,
    bias: Input[Array] | None = None,
    *,
    eps: float = 1e-5,
    axis: AxisOrAxes = -1,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return (x - mean) / sqrt(var + eps) * weight + bias, correctly rounded as a whole.

    Examples:
        >>> syclops.layer_norm(np.float32([1e7, 1e7 + 1]), eps=0)
        array([-1.,  1.], dtype=float32)
    """
    result: Array = _norm(x, weight, bias, eps, axis, dtype, device, centred=True)
    return result


@described(_SHARED)
def rms_norm(
    x: Input[Array],
    weight: Input[Array] | None = None,
    *,
    eps: float = 1e-5,
    axis: AxisOrAxes = -1,
    dtype: DTypeInput | None = None,
    device: DeviceChoice = None,
) -> Array:
    """Return x / sqrt(mean(x**2) + eps) * weight, correctly rounded as a whole.

    Examples:
        >>> syclops.rms_norm(np.float16([3000, 4000]))
        array([0.8486, 1.132 ], dtype=float16)
    """
    result: Array = _norm(x, weight, None, eps, axis, dtype, device, centred=False)
    return result


def _softmax(
    kind: Kind,
    x: ArrayInput,
    where: ArrayInput | None,
    axis: AxisOrAxes,
    keepdims: bool,
    dtype: DTypeInput | None,
    device: DeviceChoice,
) -> Delivered:
    inputs = take_masked(x, where)
    call, shape = Call(device, *inputs.values()), inputs["x"].shape
    axes, x_dtype = _row_axes(axis, shape), inputs["x"].dtype
    result = result_dtype(x_dtype, dtype)
    real, is_short = widest_real(call.device.has_float64), _length(shape, axes) <= SHORT_ROW
    kernels = row_operations.softmax(kind, x_dtype, result, real, is_short)
    works = _works(kernels, NO_PARAMETERS.pack(), f"the {kind.name.lower()}")
    result_shape = reduced_shape(shape, axes, keepdims) if kind is Kind.LOGSUMEXP else shape
    return rows_to_new(call, *works, call.place_all(inputs, shape), axes, result_shape)


def _norm(
    x: ArrayInput,
    weight: ArrayInput | None,
    bias: ArrayInput | None,
    eps: float,
    axis: AxisOrAxes,
    dtype: DTypeInput | None,
    device: DeviceChoice,
    *,
    centred: bool,
) -> Delivered:
    if eps is None:  # as torch's rms_norm takes it
        raise TypeError("eps must be a number; for torch's None, give the dtype's finfo.eps")
    if not 0 <= eps < math.inf:
        raise ValueError(f"eps must be finite and not negative, not {eps}")
    inputs = {"x": take(x)}
    inputs |= {name: take(v) for name, v in (("weight", weight), ("bias", bias)) if v is not None}
    call, shape = Call(device, *inputs.values()), inputs["x"].shape
    axes, real = _row_axes(axis, shape), widest_real(call.device.has_float64)
    views = {"x": call.place(inputs["x"])}
    for name, neutral in _NEUTRAL.items():
        view = call.place(inputs.get(name, neutral))
        views[name] = _along_rows(name, view, shape, axes).broadcast_to(shape)
    dtypes, count = tuple([view.dtype for view in views.values()]), _length(shape, axes)
    result = result_dtype(dtypes[0], dtype)
    kernels = row_operations.norm(centred, dtypes, result, real, count <= SHORT_ROW)
    works = _works(kernels, row_operations.norm_parameters(count, float(eps), real), "the norm")
    return rows_to_new(call, *works, views, axes, shape)


def _length(shape: Shape, axes: Shape) -> int:
    return math.prod([shape[axis] for axis in axes])


def _row_axes(axis: AxisOrAxes, shape: Shape) -> Shape:
    if axis is None:
        raise TypeError("axis must be an int or a tuple of them, not None")
    return normalise_axes(axis, len(shape))


def _along_rows(name: str, view: View, shape: Shape, axes: Shape) -> View:
    """A weight or a bias, with its axes where they belong."""
    given, row = view.shape, tuple([shape[axis] for axis in axes])
    # Such a one may be meant as the shape of a row, which torch's norms take in this place.
    if len(given) == 1 and given != row:
        raise ValueError(
            f"{name} has shape {given}, but a row of x has {row}; to choose the rows, give axis="
        )
    if given == row and len(row) < len(shape):
        for axis in range(len(shape)):
            view = view if axis in axes else view.with_axis(axis)
    if not broadcasts_to(view.shape, shape):
        raise ValueError(f"{name} has shape {given}, but x has {shape} and its rows {row}")
    return view


def _works(kernels: RowKernels, parameters: bytes, subject: str) -> tuple[list[Work], Amendment]:
    results = Work(kernels.results, parameters, Explanation(subject))
    amendment = Amendment(Work(kernels.sums, parameters), results)
    return [Work(formula, parameters) for formula in kernels.formulas], amendment
