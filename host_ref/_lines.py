"""An array as lists of Python numbers, one list for each result of a reduction."""

import itertools
import math
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from host_ref import _dtypes as dtypes
from host_ref._dtypes import Array, DType
from host_ref._intake import take


def masked(x: Any, where: Any = None, skip_nan: bool = False) -> tuple[Array, DType]:
    """An object array of the values, with None for those excluded, and their dtype."""
    array = take(x)
    mask = take(True if where is None else where)
    if mask.dtype != np.bool_ and mask.size:
        raise TypeError("where must be bool")
    values = []
    for value, is_included in zip(dtypes.numbers(array), np.broadcast_to(mask, array.shape).flat):
        is_skipped = skip_nan and value != value
        values.append(value if is_included and not is_skipped else None)
    return np.array(values, dtype=object).reshape(array.shape), array.dtype


def lines(
    values: Array, axis: Any, keepdims: bool = False
) -> tuple[list[list[Any]], tuple[int, ...]]:
    """Each result's elements in C order, and the shape of the results."""
    every_axis = range(values.ndim)
    reduced = sorted(every_axis if axis is None else normalize_axis_tuple(axis, values.ndim))
    kept = [a for a in every_axis if a not in reduced]
    kept_shape = tuple(values.shape[a] for a in kept)
    row_length = math.prod(values.shape[a] for a in reduced)
    rows = values.transpose(kept + reduced).reshape(math.prod(kept_shape), row_length).tolist()
    if keepdims:
        return rows, tuple(values.shape[a] if a in kept else 1 for a in every_axis)
    return rows, kept_shape


def _integers(value: Any) -> list[int]:
    array = take(value)
    if array.size and array.dtype.kind not in "iu":
        raise TypeError("expected integers")
    return dtypes.numbers(array)


Parts = tuple[list[list[Any]], tuple[int, ...]]


def segments(values: Array, offsets: Any) -> Parts:
    """Each result's elements, and the shape of the results."""
    bounds = _integers(offsets)
    if values.ndim == 0 or np.ndim(offsets) != 1 or not bounds:
        raise ValueError("x must have an axis, and offsets must be 1-d and not empty")
    if [0, *bounds, len(values)] != sorted([0, *bounds, len(values)]):
        raise ValueError("the offsets decrease or leave the array")
    return _columns(
        [values[start:end] for start, end in itertools.pairwise(bounds)], values.shape[1:]
    )


def groups(values: Array, labels: Any, count: int) -> Parts:
    numbers, leading = _integers(labels), np.shape(labels)
    fits = values.shape[: len(leading)] == leading and (leading or not values.shape)
    if not fits or count < 0 or not all(0 <= n < count for n in numbers):
        raise ValueError("the labels do not fit x or num_groups")
    row_shape = values.shape[len(leading) :]
    rows = values.reshape(len(numbers), *row_shape)
    members: list[list[int]] = [[] for _ in range(count)]
    for row, label in enumerate(numbers):
        members[label].append(row)
    return _columns([rows[chosen] for chosen in members], row_shape)


def _columns(parts: list[Array], row_shape: tuple[int, ...]) -> Parts:
    return [column for part in parts for column in lines(part, 0)[0]], (len(parts), *row_shape)
