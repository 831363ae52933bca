"""Activations, softmax and the norms: by mpmath, or in fractions where they are algebraic."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import mpmath
import numpy as np

from host_ref import _dtypes as dtypes
from host_ref._dtypes import DType
from host_ref._lines import masked
from host_ref._rounding import Exact, convert, is_finite, square_root

INF, NAN = math.inf, math.nan
# Mostly the first precision decides. The second sees e**-2000 beside the largest float64.
_PRECISIONS = 200, 4500
_mp = mpmath.mp.clone()


def _exp(x: Any) -> Any:
    """No dtype can tell e**-2000 from anything smaller, even when it is multiplied by 2**1024."""
    return _mp.exp(max(-2000, min(x, 2000)))


def _gelu_tanh(x: Any) -> Any:
    """(1 + tanh(u)) / 2 is 1 / (1 + e**-2u), which does not cancel."""
    return x / (1 + _exp(-2 * _mp.sqrt(2 / _mp.pi) * (x + _mp.mpf(44715) / 10**6 * x**3)))


# Each with its values at -inf, -0.0, 0.0 and inf.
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
    """`scale` is the size of what may cancel in it."""
    for precision in _PRECISIONS:
        with _mp.workprec(precision):
            if _mp.isnan(value := _mp.mpf(formula())):
                return NAN
        negative, digits, exponent, _ = value._mpf_
        centre = (-1) ** negative * int(digits) * Fraction(2) ** int(exponent)
        doubt = (abs(centre) + Fraction(scale)) / 2**150
        ends = (convert(centre + step, dtype, "nearest", "saturate") for step in (doubt, -doubt))
        if repr(next(ends)) == repr(next(ends)):
            break
    return _round(centre, dtype)


def _result_dtype(own: DType, asked: Any) -> DType:
    natural = dtypes.as_result(own) if dtypes.is_float(own) else np.dtype(np.float64)
    dtype = natural if asked is None else dtypes.result_dtype(asked)
    if not dtypes.is_float(dtype):
        raise TypeError("the result is a float")
    return dtype


def _unary(name: str, x: Any, *, dtype: Any = None) -> Any:
    values, own = masked(x)
    result, (formula, edges) = _result_dtype(own, dtype), {**_BY_MPMATH, **_BY_FRACTIONS}[name]

    def one(value: float) -> float:
        if value != value:
            return NAN
        if value == 0 or not is_finite(value):
            is_negative = math.copysign(1, value) < 0
            return _round(edges[2 - is_negative if value == 0 else 3 * (not is_negative)], result)
        if name in _BY_FRACTIONS:
            return _round(formula(Fraction(value)), result)
        return _round_formula(lambda: formula(_mp.mpf(value)), result)

    return dtypes.build([*map(one, values.flat)], result, values.shape)


exp, log, sqrt, rsqrt, sin, cos, tanh, erf, sigmoid, silu, hardswish = (
    functools.partial(_unary, name)
    for name in "exp log sqrt rsqrt sin cos tanh erf sigmoid silu hardswish".split()  # noqa: SIM905
)


def gelu(x: Any, *, approximate: str = "none", dtype: Any = None) -> Any:
    if approximate not in ("none", "tanh"):
        raise ValueError(f"unknown approximation {approximate!r}")
    return _unary("gelu" if approximate == "none" else "gelu_tanh", x, dtype=dtype)


def _softmax_row(kind: str, row: list[Any], dtype: DType) -> list[float]:
    counted = [x for x in row if x is not None and x != -INF]
    nothing, everything = (0.0, 1.0) if kind == "softmax" else (-INF, 0.0)
    has_nan, top = any(x != x for x in counted), max(counted, default=-INF)
    if kind == "logsumexp" and (has_nan or not is_finite(top)):
        return [_round(NAN if has_nan else top, dtype)]

    @functools.cache
    def beyond_one(precision: int) -> Any:
        others = [*counted]
        others.remove(top)
        return _mp.fsum(_exp(_mp.mpf(x) - top) for x in others)

    def formula(x: float) -> Any:
        gap, rest = _mp.mpf(x) - top, beyond_one(_mp.prec)
        if kind == "softmax":
            return _exp(gap) / (1 + rest)
        return top + _mp.log1p(rest) if kind == "logsumexp" else gap - _mp.log1p(rest)

    def one(x: Any) -> float:
        if x is None or x == -INF:
            return _round(nothing, dtype) if counted else NAN
        if has_nan or (x == INF and counted.count(INF) > 1):
            return NAN
        if top == INF:
            return _round(everything if x == INF else nothing, dtype)
        return _round_formula(lambda: formula(x), dtype, abs(top) * (kind == "logsumexp"))

    return [one(x) for x in ([top] if kind == "logsumexp" else row)]


def _each_row(
    function: Callable[..., list[float]], arrays: list[Any], axis: int, dtype: DType, length: int
) -> Any:
    moved = [np.moveaxis(array, axis, -1) for array in arrays]
    outer = moved[0].shape[:-1]
    found = [y for i in np.ndindex(outer) for y in function(*(list(a[i]) for a in moved), dtype)]
    return np.moveaxis(dtypes.build(found, dtype, (*outer, length)), -1, axis)


def _softmax(kind: str, x: Any, axis: int = -1, *, where: Any = None, dtype: Any = None) -> Any:
    values, own = masked(x, where)
    length = 1 if kind == "logsumexp" else np.moveaxis(values, axis, -1).shape[-1]
    row = functools.partial(_softmax_row, kind)
    return _each_row(row, [values], axis, _result_dtype(own, dtype), length)


softmax, log_softmax = (functools.partial(_softmax, kind) for kind in ("softmax", "log_softmax"))


def logsumexp(
    x: Any, axis: int = -1, *, keepdims: bool = False, where: Any = None, dtype: Any = None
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

    def one(x: float, weight: float, bias: float) -> Exact:
        if not spread:
            return NAN
        gap = Fraction(x) - mean
        if not (gap and weight and is_finite(weight) and is_finite(bias)):
            # Only a zero, an infinity or a NaN matters here, with its sign.
            product = (float((gap > 0) - (gap < 0)) if gap or centred else float(x)) * weight
            return bias if product == 0 and bias else product + bias
        scaled = gap * Fraction(weight)
        return (1 if scaled > 0 else -1) * square_root(scaled**2 / spread) + Fraction(bias)

    return [_round(one(*element), dtype) for element in zip(row, weights, biases)]


def _norm(centred: bool, x: Any, weight: Any, bias: Any, eps: float, axis: int, dtype: Any) -> Any:
    values, own = masked(x)
    if not 0 <= eps < INF:
        raise ValueError("eps must be finite and not negative")
    length, arrays = np.moveaxis(values, axis, -1).shape[-1], [values]
    for given in (1.0 if weight is None else weight, -0.0 if bias is None else bias):
        array = masked(given)[0]
        if array.ndim == 1:
            array = np.moveaxis(np.array(array, ndmin=values.ndim), -1, axis)
        arrays.append(np.broadcast_to(array, values.shape))
    row = functools.partial(_norm_row, centred, eps)
    return _each_row(row, arrays, axis, _result_dtype(own, dtype), length)


def layer_norm(
    x: Any,
    weight: Any = None,
    bias: Any = None,
    *,
    eps: float = 1e-5,
    axis: int = -1,
    dtype: Any = None,
) -> Any:
    return _norm(True, x, weight, bias, eps, axis, dtype)


def rms_norm(
    x: Any, weight: Any = None, *, eps: float = 1e-5, axis: int = -1, dtype: Any = None
) -> Any:
    return _norm(False, x, weight, None, eps, axis, dtype)
