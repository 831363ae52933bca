"""Minima and maxima along axes: reductions and running values."""

from typing import Any

import numpy as np

from syclops._arrays.axes import memory_order, normalise_axes, single_axis
from syclops._arrays.dtypes import INT64
from syclops._arrays.operands import Operand, take_masked
from syclops._engine import memory
from syclops._engine.call import Call
from syclops._engine.faults import Explanation
from syclops._engine.map import copy
from syclops._engine.reduce import Reduction, reduce_to_new
from syclops._engine.scan import run_scan
from syclops._keys import identity, key_operation, key_parameters, range_reduction
from syclops.abs_diff import difference_dtype


def min(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    skip_nan: bool = False,
    device: Any = None,
) -> Any:
    """Return the minimum over an axis, a tuple of axes, or all of them.

    -0.0 is below +0.0. With no elements the result is `identity("min", x.dtype)`.

    Args:
        where: A bool mask that broadcasts to `x`. Only elements where it is true take part.
        skip_nan: Leave NaN out. Otherwise it wins.
    """
    return _extremum("min", take_masked(x, where), axis, keepdims, skip_nan, device)


def max(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    skip_nan: bool = False,
    device: Any = None,
) -> Any:
    """Return the maximum. It mirrors `min`."""
    return _extremum("max", take_masked(x, where), axis, keepdims, skip_nan, device)


def argmin(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    skip_nan: bool = False,
    device: Any = None,
) -> Any:
    """Return the int64 index of the first minimum along an axis, or in C order over all of them.

    Raises:
        ValueError: There are no elements, or all are excluded.
    """
    return _position("min", take_masked(x, where), axis, keepdims, skip_nan, device)


def argmax(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    skip_nan: bool = False,
    device: Any = None,
) -> Any:
    """Return the index of the first maximum. It mirrors `argmin`."""
    return _position("max", take_masked(x, where), axis, keepdims, skip_nan, device)


def ptp(
    x: Any,
    axis: Any = None,
    *,
    keepdims: bool = False,
    where: Any = None,
    skip_nan: bool = False,
    device: Any = None,
) -> Any:
    """Return `abs_diff(max(x), min(x))`, in one pass. Integers give an unsigned dtype.

    Raises:
        ValueError: There are no elements, or all are excluded.
    """
    inputs = take_masked(x, where)
    dtype = inputs["x"].dtype
    result = difference_dtype(dtype, dtype)
    work = range_reduction(dtype, result, "infinity", magnitude=False, skip_nan=bool(skip_nan))
    work = work._replace(explanation=Explanation(lambda _: "ptp", result))
    return _reduce(work, inputs, axis, keepdims, device)


def cumulative_min(
    x: Any,
    axis: int = -1,
    *,
    where: Any = None,
    skip_nan: bool = False,
    include_initial: bool = False,
    device: Any = None,
) -> Any:
    """Return the running minimum along an axis, under the rules of `min`.

    Args:
        include_initial: Put the identity in front, which makes the axis one longer.
    """
    return _running("min", take_masked(x, where), axis, skip_nan, include_initial, device)


def cumulative_max(
    x: Any,
    axis: int = -1,
    *,
    where: Any = None,
    skip_nan: bool = False,
    include_initial: bool = False,
    device: Any = None,
) -> Any:
    """Return the running maximum. It mirrors `cumulative_min`."""
    return _running("max", take_masked(x, where), axis, skip_nan, include_initial, device)


def _reduce(
    work: Reduction, inputs: dict[str, Operand], axis: Any, keepdims: bool, device: Any
) -> Any:
    shape = inputs["x"].shape
    call = Call(device, *inputs.values())
    return reduce_to_new(call, work, inputs, shape, normalise_axes(axis, len(shape)), keepdims)


def _extremum(
    op: str, inputs: dict[str, Operand], axis: Any, keepdims: bool, skip_nan: bool, device: Any
) -> Any:
    dtype = inputs["x"].dtype
    operation = key_operation("extremum.cl", dtype, dtype.as_result)
    work = Reduction(operation, 1, key_parameters(op, dtype, bool(skip_nan)))
    return _reduce(work, inputs, axis, keepdims, device)


def _position(
    op: str, inputs: dict[str, Operand], axis: Any, keepdims: bool, skip_nan: bool, device: Any
) -> Any:
    x = inputs["x"]
    work = Reduction(
        key_operation("arg_extremum.cl", x.dtype, INT64),
        2,
        key_parameters(op, x.dtype, bool(skip_nan)),
        Explanation(lambda _: f"arg{op}", INT64),
    )
    axis = None if axis is None else single_axis(axis, len(x.shape))
    return _reduce(work, inputs, axis, keepdims, device)


def _running(
    op: str, inputs: dict[str, Operand], axis: int, skip_nan: bool, initial: bool, device: Any
) -> Any:
    dtype, shape = inputs["x"].dtype, inputs["x"].shape
    axis = single_axis(axis, len(shape))
    call = Call(device, *inputs.values())
    views = call.place_all(inputs, shape)
    longer = (*shape[:axis], shape[axis] + bool(initial), *shape[axis + 1 :])
    strides = views["x"].strides
    result = out = call.new_result(
        longer, dtype.as_result, memory_order(strides) if all(strides) else None
    )
    if initial:
        start = memory.send(call.device, np.asarray(identity(op, dtype.numpy)))
        copy(call.device, start, result._replace(shape=(*shape[:axis], 1, *shape[axis + 1 :])))
        out = result._replace(shape=shape, offset=result.offset + result.strides[axis])
    operation = key_operation("running_extremum.cl", dtype)
    run_scan(call.device, operation, key_parameters(op, dtype, bool(skip_nan)), views, axis, out)
    return call.deliver(result)
