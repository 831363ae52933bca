"""Minima and maxima."""

import builtins
import math
import operator
from typing import Any

import numpy as np

from host_ref import _dtypes as dtypes
from host_ref._abs_diff import abs_diff
from host_ref._dtypes import DType
from host_ref._intake import take
from host_ref._lines import groups, lines, masked, segments


def identity(op: str, dtype: Any) -> Any:
    if op not in ("min", "max"):
        raise ValueError(f"unknown op {op!r}")
    result = dtypes.as_result(take(np.empty(0, dtype)).dtype)
    lowest, highest = (-math.inf, math.inf) if dtypes.is_float(result) else dtypes.limits(result)
    return result.type(highest if op == "min" else lowest)


def min(
    x: Any, axis: Any = None, *, keepdims: bool = False, where: Any = None, skip_nan: bool = False
) -> Any:
    return _reduce("min", x, axis, keepdims, where, skip_nan)


def max(
    x: Any, axis: Any = None, *, keepdims: bool = False, where: Any = None, skip_nan: bool = False
) -> Any:
    return _reduce("max", x, axis, keepdims, where, skip_nan)


def argmin(
    x: Any, axis: Any = None, *, keepdims: bool = False, where: Any = None, skip_nan: bool = False
) -> Any:
    return _locate("min", x, axis, keepdims, where, skip_nan)


def argmax(
    x: Any, axis: Any = None, *, keepdims: bool = False, where: Any = None, skip_nan: bool = False
) -> Any:
    return _locate("max", x, axis, keepdims, where, skip_nan)


def ptp(
    x: Any, axis: Any = None, *, keepdims: bool = False, where: Any = None, skip_nan: bool = False
) -> Any:
    values, _ = masked(x, where, skip_nan)
    rows, _ = lines(values, axis)
    if any(all(value is None for value in row) for row in rows):
        raise ValueError("ptp of no elements")
    highest = _reduce("max", x, axis, keepdims, where, skip_nan)
    lowest = _reduce("min", x, axis, keepdims, where, skip_nan)
    return abs_diff(highest, lowest)


def cumulative_min(
    x: Any,
    axis: int = -1,
    *,
    where: Any = None,
    skip_nan: bool = False,
    include_initial: bool = False,
) -> Any:
    return _accumulate("min", x, axis, where, skip_nan, include_initial)


def cumulative_max(
    x: Any,
    axis: int = -1,
    *,
    where: Any = None,
    skip_nan: bool = False,
    include_initial: bool = False,
) -> Any:
    return _accumulate("max", x, axis, where, skip_nan, include_initial)


def segment_min(x: Any, offsets: Any, *, where: Any = None, skip_nan: bool = False) -> Any:
    return _by_segment("min", x, offsets, where, skip_nan)


def segment_max(x: Any, offsets: Any, *, where: Any = None, skip_nan: bool = False) -> Any:
    return _by_segment("max", x, offsets, where, skip_nan)


def group_min(
    x: Any, labels: Any, num_groups: int, *, where: Any = None, skip_nan: bool = False
) -> Any:
    return _by_label("min", x, labels, num_groups, where, skip_nan)


def group_max(
    x: Any, labels: Any, num_groups: int, *, where: Any = None, skip_nan: bool = False
) -> Any:
    return _by_label("max", x, labels, num_groups, where, skip_nan)


def _rank(op: str, value: int | float) -> tuple[Any, ...]:
    """The lowest rank wins: NaN first, then by value, then by the sign of a zero."""
    if value != value:
        return (0,)
    direction = 1 if op == "min" else -1
    return 1, direction * value, direction * math.copysign(1, value)


def _best(op: str, line: list[Any], dtype: DType) -> Any:
    present = [value for value in line if value is not None]
    if not present:
        return identity(op, dtype).item()
    return builtins.min(present, key=lambda value: _rank(op, value))


def _reduce(op: str, x: Any, axis: Any, keepdims: bool, where: Any, skip_nan: bool) -> Any:
    values, dtype = masked(x, where, skip_nan)
    rows, shape = lines(values, axis, keepdims)
    return dtypes.build([_best(op, row, dtype) for row in rows], dtypes.as_result(dtype), shape)


def _locate(op: str, x: Any, axis: Any, keepdims: bool, where: Any, skip_nan: bool) -> Any:
    values, _ = masked(x, where, skip_nan)
    rows, shape = lines(values, None if axis is None else operator.index(axis), keepdims)
    indices = []
    for row in rows:
        ranked = [(_rank(op, value), i) for i, value in enumerate(row) if value is not None]
        # Of equal ranks the first index wins. A row with no elements makes min raise ValueError.
        _, index = builtins.min(ranked)
        indices.append(index)
    return dtypes.build(indices, np.dtype(np.int64), shape)


def _accumulate(op: str, x: Any, axis: int, where: Any, skip_nan: bool, initial: bool) -> Any:
    values, dtype = masked(x, where, skip_nan)
    rows, shape = lines(values, operator.index(axis))
    results = []
    for row in rows:
        running = [_best(op, [], dtype)]
        for value in row:
            running.append(_best(op, [running[-1], value], dtype))
        results += running if initial else running[1:]
    length = values.shape[axis] + 1 if initial else values.shape[axis]
    array = dtypes.build(results, dtypes.as_result(dtype), (*shape, length))
    return np.moveaxis(array, -1, axis)


def _by_segment(op: str, x: Any, offsets: Any, where: Any, skip_nan: bool) -> Any:
    values, dtype = masked(x, where, skip_nan)
    parts, shape = segments(values, offsets)
    return dtypes.build([_best(op, part, dtype) for part in parts], dtypes.as_result(dtype), shape)


def _by_label(op: str, x: Any, labels: Any, count: int, where: Any, skip_nan: bool) -> Any:
    values, dtype = masked(x, where, skip_nan)
    parts, shape = groups(values, labels, count)
    return dtypes.build([_best(op, part, dtype) for part in parts], dtypes.as_result(dtype), shape)
