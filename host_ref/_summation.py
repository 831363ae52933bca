"""Sums, means, dots and norms."""

import builtins
import functools
import math
import operator
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Any

import numpy as np

from host_ref import _dtypes as dtypes
from host_ref._abs_diff import difference_dtype, exact_difference, take_beside
from host_ref._dtypes import DType
from host_ref._lines import Parts, groups, lines, masked, segments
from host_ref._rounding import Exact, convert, is_finite, square_root


def sum(
    x: Any, axis: Any = None, *, keepdims: bool = False, where: Any = None, dtype: Any = None
) -> Any:
    values, x_dtype = masked(x, where)
    return _each_line(_total, values, axis, keepdims, dtype, _sum_dtype(x_dtype))


def mean(
    x: Any, axis: Any = None, *, keepdims: bool = False, where: Any = None, dtype: Any = None
) -> Any:
    def average(terms: list[Exact]) -> Exact:
        return _total(terms) / len(terms) if terms else math.nan

    values, x_dtype = masked(x, where)
    return _each_line(average, values, axis, keepdims, dtype, _float_dtype(x_dtype))


def dot(x: Any, y: Any, axis: Any = -1, *, dtype: Any = None) -> Any:
    first, first_dtype = masked(x)
    second, second_dtype = masked(y)
    last = tuple(range(-np.size(axis), 0))
    first, second = np.moveaxis(first, axis, last), np.moveaxis(second, axis, last)
    if any(first.shape[each] != second.shape[each] for each in last):
        raise ValueError("the lengths differ")
    first, second = np.broadcast_arrays(first, second)
    products = np.array([*map(_product, first.flat, second.flat)], object).reshape(first.shape)
    return _each_line(_total, products, last, False, dtype, _sum_dtype(first_dtype, second_dtype))


def matmul(a: Any, b: Any, *, bias: Any = None, dtype: Any = None) -> Any:
    first, first_dtype = masked(a)
    second, second_dtype = masked(b)
    # NumPy checks the shapes, and gives that of the result.
    shape = np.shape(np.matmul(np.zeros(first.shape), np.zeros(second.shape)))
    left_matrix = np.atleast_2d(first)
    right_matrix = second[:, None] if second.ndim == 1 else second
    # Both get the axes (..., row, column, term), so that each result has its two lists of factors.
    rows = left_matrix[..., :, None, :]
    columns = right_matrix.swapaxes(-1, -2)[..., None, :, :]
    rows, columns = np.broadcast_arrays(rows, columns)
    terms = [[*map(_product, rows[i], columns[i])] for i in np.ndindex(rows.shape[:-1])]
    natural = _sum_dtype(first_dtype, second_dtype)
    if bias is not None:
        biases, bias_dtype = masked(bias)
        for products, added in zip(terms, np.broadcast_to(biases, shape).flat):
            products.append(added)
        # A Python number changes the dtype only if it is a float and the product is not.
        if not dtypes.is_python_number(bias) or (type(bias) is float and natural.kind != "f"):
            natural = _sum_dtype(natural, bias_dtype)
    return _rounded(map(_total, terms), dtype, natural, shape)


def norm(
    x: Any, axis: Any = None, *, ord: float = 2, keepdims: bool = False, dtype: Any = None
) -> Any:
    values, x_dtype = masked(x)
    return _each_line(_length(ord), values, axis, keepdims, dtype, _float_dtype(x_dtype))


def distance(
    x: Any,
    y: Any,
    axis: Any = None,
    *,
    ord: float = 1,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
) -> Any:
    (first, first_dtype), (second, second_dtype) = take_beside(x, y), take_beside(y, x)
    first, second = np.broadcast_arrays(first, second)
    pairs = zip(masked(first, where)[0].flat, dtypes.numbers(second))
    differences = [None if a is None else exact_difference(a, b) for a, b in pairs]
    natural = difference_dtype(first_dtype, second_dtype)
    if not dtypes.is_float(natural) and ord != math.inf:
        natural = np.dtype(np.uint64 if ord == 1 else np.float64)
    values = np.array(differences, object).reshape(first.shape)
    return _each_line(_length(ord), values, axis, keepdims, dtype, natural)


def _length(ord: float) -> Callable[[list[Any]], Exact]:
    def length(terms: list[Any]) -> Exact:
        if any(term != term for term in terms):
            return math.nan
        if not all(map(is_finite, terms)):
            return math.inf
        sizes = [abs(Fraction(term)) for term in terms]
        if ord == 2:
            return square_root(builtins.sum((size * size for size in sizes), Fraction(0)))
        return builtins.sum(sizes) if ord == 1 else max(sizes, default=0)

    if ord not in (1, 2, math.inf):
        raise ValueError(f"unknown ord {ord!r}")
    return length


def var(
    x: Any,
    axis: Any = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
) -> Any:
    values, x_dtype = masked(x, where)
    spread = functools.partial(_variance, correction=correction)
    return _each_line(spread, values, axis, keepdims, dtype, _float_dtype(x_dtype))


def std(
    x: Any,
    axis: Any = None,
    *,
    correction: float = 0,
    keepdims: bool = False,
    where: Any = None,
    dtype: Any = None,
) -> Any:
    def deviation(terms: list[Any]) -> Exact:
        variance = _variance(terms, correction)
        return square_root(variance) if isinstance(variance, Fraction) else variance

    values, x_dtype = masked(x, where)
    return _each_line(deviation, values, axis, keepdims, dtype, _float_dtype(x_dtype))


def cumulative_sum(
    x: Any, axis: int = -1, *, where: Any = None, include_initial: bool = False, dtype: Any = None
) -> Any:
    values, x_dtype = masked(x, where)
    rows, shape = lines(values, operator.index(axis))
    totals: list[Exact] = []
    for row in rows:
        # This holds the total so far, once there is a term. Starting from 0 would lose a -0.0.
        so_far: list[Exact] = []
        if include_initial:
            totals.append(0)
        for term in row:
            if term is not None:
                so_far = [_total([*so_far, term])]
            totals.append(_total(so_far))
    length = values.shape[axis] + 1 if include_initial else values.shape[axis]
    # The first bad value in C order decides the error.
    ordered = np.moveaxis(np.array(totals, object).reshape(*shape, length), -1, axis)
    return _rounded(ordered.flat, dtype, _sum_dtype(x_dtype), ordered.shape)


def segment_sum(x: Any, offsets: Any, *, where: Any = None, dtype: Any = None) -> Any:
    values, x_dtype = masked(x, where)
    return _each_part(segments(values, offsets), dtype, x_dtype)


def group_sum(x: Any, labels: Any, num_groups: int, *, where: Any = None, dtype: Any = None) -> Any:
    values, x_dtype = masked(x, where)
    return _each_part(groups(values, labels, num_groups), dtype, x_dtype)


def _each_part(parts: Parts, asked: Any, x_dtype: DType) -> Any:
    columns, shape = parts
    totals = [_total([term for term in column if term is not None]) for column in columns]
    return _rounded(totals, asked, _sum_dtype(x_dtype), shape)


def _variance(terms: list[Any], correction: float) -> Exact:
    if not terms or len(terms) <= correction or not all(map(is_finite, terms)):
        return math.nan
    centre = builtins.sum(map(Fraction, terms), Fraction(0)) / len(terms)
    squares = builtins.sum(((Fraction(term) - centre) ** 2 for term in terms), Fraction(0))
    return squares / (len(terms) - Fraction(correction))


def _product(a: int | float, b: int | float) -> Exact:
    if a and b and is_finite(a) and is_finite(b):
        return Fraction(a) * Fraction(b)
    if isinstance(a, int) and isinstance(b, int):
        return 0
    return a * b  # a signed zero, an infinity or NaN


def _total(terms: list[Exact]) -> Fraction | float:
    special = [float(term) for term in terms if not is_finite(term)]
    if special:
        return builtins.sum(special)
    if terms and all(repr(term) == "-0.0" for term in terms):
        return -0.0
    return builtins.sum((Fraction(term) for term in terms), Fraction(0))


def _float_dtype(dtype: DType) -> DType:
    return dtypes.as_result(dtype) if dtypes.is_float(dtype) else np.dtype(np.float64)


def _sum_dtype(*inputs: DType) -> DType:
    if any(map(dtypes.is_float, inputs)):
        return np.result_type(*map(dtypes.as_result, inputs))
    kinds = {dtype.kind for dtype in inputs}
    return np.dtype(np.uint64 if "u" in kinds and "i" not in kinds else np.int64)


def _each_line(
    function: Callable[[list[Any]], Exact],
    values: Any,
    axis: Any,
    keepdims: bool,
    asked: Any,
    natural: DType,
) -> Any:
    rows, shape = lines(values, axis, keepdims)
    exact = (function([term for term in row if term is not None]) for row in rows)
    return _rounded(exact, asked, natural, shape)


def _rounded(exact: Iterable[Exact], asked: Any, natural: DType, shape: tuple[int, ...]) -> Any:
    dtype = natural if asked is None else dtypes.result_dtype(asked)
    rules = ("nearest", "infinity") if dtypes.is_float(dtype) else ("exact", "raise")
    return dtypes.build([convert(value, dtype, *rules) for value in exact], dtype, shape)
