"""Activations, softmax and the norms: by mpmath, or in fractions where they are algebraic."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from host_ref import _dtypes as dtypes
from host_ref._dtypes import DType
from host_ref._lines import masked
from host_ref._rounding import Exact, convert, is_finite, square_root

INF, NAN = math.inf, math.nan
# In bits. The first is nearly always enough to decide the rounding. The second is so high that
# adding e**-2000 to the largest float64 still changes it.
_PRECISIONS = 200, 4500
_mp = mpmath.mp.clone()


def _exp(x: Any) -> Any:
    """No dtype can tell e**-2000 from anything smaller, even when it is multiplied by 2**1024."""
    return _mp.exp(max(-2000, min(x, 2000)))


def _gelu_tanh(x: Any) -> Any:
    """(1 + tanh(u)) / 2 is 1 / (1 + e**-2u), which does not cancel."""
    return x / (1 + _exp(-2 * _mp.sqrt(2 / _mp.pi) * (x + _mp.mpf(44715) / 10**6 * x**3)))


# Each function has a formula for finite arguments other than zero, and its values at the edges:
# -inf, -0.0, 0.0 and inf. A gated function is x times a factor that rises from 0 to 1.
_GATED = -0.0, -0.0, 0.0, INF
_BY_MPMATH: dict[str, tuple[Callable[[Any], Any], tuple[float, ...]]] = {
    "exp": (_exp, (0.0, 1, 1, INF)),
    "log": (lambda x: _mp.log(x) if x > 0 else _mp.nan, (NAN, -INF, -INF, INF)),
    "sin": (_mp.sin, (NAN, -0.0, 0.0, NAN)),
    "cos": (_mp.cos, (NAN, 1, 1, NAN)),
    "tanh": (lambda x: _mp.tanh(max(-999, min(x, 999))), (-1, -0.0, 0.0, 1)),
    "erf": (lambda x: _mp.erf(max(-30, min(x, 30))), (-1, -0.0, 0.0, 1)),
    "sigmoid": (lambda x: 1 / (1 + _exp(-x)), (0.0, 0.5, 0.5, 1)),
    "silu": (lambda x: x / (1 + _exp(-x)), _GATED),
    "gelu": (lambda x: x * _mp.erfc(-max(-64, min(x, 12)) / _mp.sqrt(2)) / 2, _GATED),
    "gelu_tanh": (_gelu_tanh, _GATED),
}
_BY_FRACTIONS: dict[str, tuple[Callable[[Fraction], Exact], tuple[float, ...]]] = {
    "sqrt": (lambda x: square_root(x) if x > 0 else NAN, (NAN, -0.0, 0.0, INF)),
    "rsqrt": (lambda x: square_root(1 / x) if x > 0 else NAN, (NAN, -INF, INF, 0.0)),
    "hardswish": (lambda x: x * min(x + 3, Fraction(6)) / 6 if x > -3 else -0.0, _GATED),
}


def _round(value: Exact, dtype: DType) -> float:
    return convert(value, dtype, "nearest", "infinity")


def _round_formula(formula: Callable[[], Any], dtype: DType, scale: float = 0) -> float:
    """Round a formula's value, evaluating it more precisely if it lies very near a tie.

    If terms of the formula may cancel, `scale` is their size, since its error is relative to that.
    """
    for precision in _PRECISIONS:
        with _mp.workprec(precision):
            if _mp.isnan(value := _mp.mpf(formula())):
                return NAN
        negative, digits, exponent, _ = value._mpf_
        size = int(digits) * Fraction(2) ** int(exponent)
        centre = -size if negative else size
        doubt = (size + Fraction(scale)) / 2**150
        upper = convert(centre + doubt, dtype, "nearest", "saturate")
        lower = convert(centre - doubt, dtype, "nearest", "saturate")
        if repr(upper) == repr(lower):  # unlike ==, this tells -0.0 from 0.0
            break
    return _round(centre, dtype)


def _result_dtype(x_dtype: DType, asked: Any) -> DType:
    natural = dtypes.as_result(x_dtype) if dtypes.is_float(x_dtype) else np.dtype(np.float64)
    dtype = natural if asked is None else dtypes.result_dtype(asked)
    if not dtypes.is_float(dtype):
        raise TypeError("the result is a float")
    return dtype


def _unary(name: str, x: Any, *, dtype: Any = None) -> Any:
    values, x_dtype = masked(x)
    result = _result_dtype(x_dtype, dtype)
    formula, edges = {**_BY_MPMATH, **_BY_FRACTIONS}[name]
    at_minus_infinity, at_minus_zero, at_zero, at_infinity = edges

    def evaluate(value: float) -> float:
        if value != value:
            return NAN
        if value == 0:
            is_negative = math.copysign(1, value) < 0
            return _round(at_minus_zero if is_negative else at_zero, result)
        if not is_finite(value):
            return _round(at_minus_infinity if value < 0 else at_infinity, result)
        if name in _BY_FRACTIONS:
            return _round(formula(Fraction(value)), result)
        return _round_formula(lambda: formula(_mp.mpf(value)), result)

    return dtypes.build([evaluate(value) for value in values.flat], result, values.shape)


exp = functools.partial(_unary, "exp")
log = functools.partial(_unary, "log")
sqrt = functools.partial(_unary, "sqrt")
rsqrt = functools.partial(_unary, "rsqrt")
sin = functools.partial(_unary, "sin")
cos = functools.partial(_unary, "cos")
tanh = functools.partial(_unary, "tanh")
erf = functools.partial(_unary, "erf")
sigmoid = functools.partial(_unary, "sigmoid")
silu = functools.partial(_unary, "silu")
hardswish = functools.partial(_unary, "hardswish")


def gelu(x: Any, *, approximate: str = "none", dtype: Any = None) -> Any:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"unknown approximation {approximate!r}")
    return _unary("gelu" if approximate == "none" else "gelu_tanh", x, dtype=dtype)


def _softmax_row(kind: str, row: list[Any], dtype: DType) -> list[float]:
    counted = [x for x in row if x is not None and x != -INF]
    # The results of an element that has none of the row's weight, and of one that has all of it.
    nothing, everything = (0.0, 1.0) if kind == "softmax" else (-INF, 0.0)
    has_nan = any(x != x for x in counted)
    top = max(counted, default=-INF)
    if kind == "logsumexp" and (has_nan or not is_finite(top)):
        return [_round(NAN if has_nan else top, dtype)]

    @functools.cache
    def weight_of_others(precision: int) -> Any:
        """The row's total weight, less the 1 of its top. `precision` is only the cache's key."""
        others = [*counted]
        others.remove(top)
        return _mp.fsum(_exp(_mp.mpf(x) - top) for x in others)

    def formula(x: float) -> Any:
        gap = _mp.mpf(x) - top
        rest = weight_of_others(_mp.prec)
        if kind == "softmax":
            return _exp(gap) / (1 + rest)
        return top + _mp.log1p(rest) if kind == "logsumexp" else gap - _mp.log1p(rest)

    def evaluate(x: Any) -> float:
        if x is None or x == -INF:
            return _round(nothing, dtype) if counted else NAN
        if has_nan or (x == INF and counted.count(INF) > 1):
            return NAN
        if top == INF:
            return _round(everything if x == INF else nothing, dtype)
        may_cancel = abs(top) if kind == "logsumexp" else 0
        return _round_formula(lambda: formula(x), dtype, may_cancel)

    if kind == "logsumexp":
        return [evaluate(top)]
    return [evaluate(x) for x in row]


def _axes(axis: Any, ndim: int) -> list[int]:
    return sorted(normalize_axis_tuple(axis, ndim))


def _each_row(
    function: Callable[..., list[float]], arrays: list[Any], axis: Any, dtype: DType, sums_up: bool
) -> Any:
    """Call a function with one row of each array at a time. It gives a result for each element, or
    just one if it sums the row up."""
    axes = _axes(axis, arrays[0].ndim)
    last = range(-len(axes), 0)
    moved = [np.moveaxis(array, axes, last) for array in arrays]
    outer = moved[0].shape[: moved[0].ndim - len(axes)]
    results = []
    for index in np.ndindex(outer):
        rows = [list(array[(*index, ...)].flat) for array in moved]
        results += function(*rows, dtype)
    shape = (*outer, *[1] * len(axes)) if sums_up else moved[0].shape
    return np.moveaxis(np.asarray(dtypes.build(results, dtype, shape)), last, axes)[()]


def _softmax(kind: str, x: Any, axis: Any = -1, *, where: Any = None, dtype: Any = None) -> Any:
    values, x_dtype = masked(x, where)
    of_row = functools.partial(_softmax_row, kind)
    return _each_row(of_row, [values], axis, _result_dtype(x_dtype, dtype), kind == "logsumexp")


softmax = functools.partial(_softmax, "softmax")
log_softmax = functools.partial(_softmax, "log_softmax")


def logsumexp(
    x: Any, axis: Any = -1, *, keepdims: bool = False, where: Any = None, dtype: Any = None
) -> Any:
    kept = _softmax("logsumexp", x, axis, where=where, dtype=dtype)
    return kept if keepdims else kept.squeeze(axis)[()]


def _norm_row(
    centred: bool, eps: float, row: list[Any], weights: list[Any], biases: list[Any], dtype: DType
) -> list[float]:
    if not all(map(is_finite, row)):
        divisor = NAN if centred or any(x != x for x in row) else INF
        return [x / divisor * weight for x, weight in zip(row, weights)]
    mean = sum(map(Fraction, row), Fraction(0)) / len(row) if centred and row else 0
    squares = sum(((Fraction(x) - mean) ** 2 for x in row), Fraction(0))
    spread = squares / max(len(row), 1) + Fraction(eps)

    def evaluate(x: float, weight: float, bias: float) -> Exact:
        if not spread:
            return NAN
        gap = Fraction(x) - mean
        if not (gap and weight and is_finite(weight) and is_finite(bias)):
            # The product is zero, or the result is not finite. So the size of the gap does not
            # matter, and a float with its sign can stand for it.
            if gap:
                sign = 1.0 if gap > 0 else -1.0
            elif centred:
                sign = 0.0
            else:
                sign = float(x)  # which may be -0.0
            product = sign * weight
            if product == 0 and bias:
                return bias  # adding a float to it would round a large integer
            return product + bias
        scaled = gap * Fraction(weight)
        size = square_root(scaled**2 / spread)
        return (size if scaled > 0 else -size) + Fraction(bias)

    return [_round(evaluate(*element), dtype) for element in zip(row, weights, biases)]


def _norm(centred: bool, x: Any, weight: Any, bias: Any, eps: float, axis: Any, dtype: Any) -> Any:
    values, x_dtype = masked(x)
    if not 0 <= eps < INF:
        raise ValueError("eps must be finite and not negative")
    axes = _axes(axis, values.ndim)
    row_shape = tuple(values.shape[each] for each in axes)

    def broadcast(operand: Any) -> Any:
        array, _ = masked(operand)
        if array.shape == row_shape:  # it lies along the axes of a row
            array = array.reshape([n if each in axes else 1 for each, n in enumerate(values.shape)])
        elif array.ndim == 1:
            raise ValueError("a vector must have the length of a row")
        return np.broadcast_to(array, values.shape)

    weights = broadcast(1.0 if weight is None else weight)
    biases = broadcast(-0.0 if bias is None else bias)  # adding -0.0 keeps the sign of a zero
    of_row = functools.partial(_norm_row, centred, eps)
    return _each_row(of_row, [values, weights, biases], axis, _result_dtype(x_dtype, dtype), False)


def layer_norm(
    x: Any,
    weight: Any = None,
    bias: Any = None,
    *,
    eps: float = 1e-5,
    axis: Any = -1,
    dtype: Any = None,
) -> Any:
    return _norm(True, x, weight, bias, eps, axis, dtype)


def rms_norm(
    x: Any, weight: Any = None, *, eps: float = 1e-5, axis: Any = -1, dtype: Any = None
) -> Any:
    return _norm(False, x, weight, None, eps, axis, dtype)
