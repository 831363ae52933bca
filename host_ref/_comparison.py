"""Comparing two arrays."""

import decimal
import math
import re
from collections import Counter
from fractions import Fraction
from typing import Any

import numpy as np

from host_ref import _dtypes as dtypes
from host_ref._dtypes import DType
from host_ref._intake import take
from host_ref._rounding import convert, floor_log2, is_finite, spacing, square_root

_DEFAULTS = {
    "float64": (1e-7, 1e-7),
    "float32": (1.3e-6, 1e-5),
    "float16": (1e-3, 1e-5),
    "bfloat16": (1.6e-2, 1e-5),
}
_FLOAT64 = np.dtype(np.float64)


class Comparison(dict[str, Any]):
    """The figures, by key or by attribute. True if it passed."""

    def __getattr__(self, name: str) -> Any:
        if name not in self:
            raise AttributeError(name)
        return self[name]

    def __bool__(self) -> bool:
        return bool(self["passed"])


def isclose(
    actual: Any,
    expected: Any,
    *,
    rtol: float | None = None,
    atol: float | None = None,
    ulp: int | None = None,
    rule: str = "sum",
    equal_nan: bool = False,
) -> Any:
    allowances = [value for value in (rtol, atol, ulp) if value is not None]
    if rule not in ("sum", "either") or not all(0 <= value < math.inf for value in allowances):
        raise ValueError("the tolerance is not valid")
    if not allowances:
        rtol, atol = _default_tolerance(actual, expected)
    relative, absolute = Fraction(rtol or 0), Fraction(atol or 0)
    x, y = np.broadcast_arrays(take(actual), take(expected))

    def passes(a: int | float, e: int | float) -> bool:
        if not (is_finite(a) and is_finite(e)):
            return a == e or (equal_nan and a != a and e != e)
        if ulp is not None and dtypes.is_float(x.dtype) and _steps_apart(a, e, x.dtype) <= ulp:
            return True
        parts = absolute, relative * abs(Fraction(e))
        return abs(Fraction(a) - Fraction(e)) <= (sum(parts) if rule == "sum" else max(parts))

    return dtypes.build(
        [*map(passes, dtypes.numbers(x), dtypes.numbers(y))], np.dtype(bool), x.shape
    )


def allclose(actual: Any, expected: Any, **tolerance: Any) -> bool:
    return _shapes_agree(actual, expected) and bool(np.all(isclose(actual, expected, **tolerance)))


def compare(
    actual: Any,
    expected: Any,
    *,
    limits: Any = None,
    quantiles: Any = (),
    data_range: Any = None,
    **tolerance: Any,
) -> Comparison:
    if not _shapes_agree(actual, expected):
        return Comparison(passed=False)
    x, y = np.broadcast_arrays(take(actual), take(expected))
    elements = list(zip(np.ndindex(x.shape), dtypes.numbers(x), dtypes.numbers(y)))
    verdicts = np.ravel(isclose(actual, expected, **tolerance))
    failed = [element for element, passes in zip(elements, verdicts) if not passes]
    finite = [(i, a, e) for i, a, e in elements if is_finite(a) and is_finite(e)]

    limits = dict(limits or {})
    named = {name: level for name in limits if (level := _quantile_level(name)) is not None}
    result = Comparison(
        size=x.size,
        mismatches=len(failed),
        mismatch_fraction=len(failed) / x.size if x.size else None,
        nonfinite_mismatches=sum(not (is_finite(a) and is_finite(e)) for _, a, e in failed),
        first_mismatches=tuple(failed[:10]),
        **_differences(finite, x.dtype, y.dtype, [*quantiles, *named.values()]),
        **_energies(finite, y.dtype, data_range),
    )

    def holds(name: str, limit: float) -> bool:
        if name not in result and name not in named:
            raise ValueError(f"unknown figure {name!r}")
        value = result[f"{name[-8:]}_quantiles"][named[name]] if name in named else result[name]
        if limit == 0 and name in (
            "max_abs_diff",
            "mean_abs_diff",
            "l2",
            "rmse",
            "max_rel_diff",
            "mean_rel_diff",
        ):
            return value is not None and all(a == e for _, a, e in finite)
        return value is not None and (
            value >= limit if name in ("cosine", "psnr", "snr") else value <= limit
        )

    given = any(tolerance.get(name) is not None for name in ("rtol", "atol", "ulp"))
    measured = set(limits) - {"nonfinite_mismatches"}
    if not measured or (given and not {"mismatches", "mismatch_fraction"} & measured):
        binding = failed
    elif all(name.endswith("rel_diff") for name in measured):
        binding = [element for element in failed if element[2] == 0]
    else:
        binding = []
    within_limits = [holds(name, limit) for name, limit in limits.items()]
    result["passed"] = all(within_limits) and not result.nonfinite_mismatches and not binding
    return result


def _shapes_agree(actual: Any, expected: Any) -> bool:
    x, y = take(actual), take(expected)
    return x.shape == y.shape or (dtypes.is_python_number(expected) and x.size > 0)


def _default_tolerance(*sides: Any) -> tuple[float, float]:
    own = [take(side).dtype for side in sides if type(side) not in (int, bool)]
    if not own or not all(map(dtypes.is_float, own)):
        return 0, 0
    rtols, atols = zip(*(_DEFAULTS.get(dtype.name, (0, 0)) for dtype in own))
    values = [Fraction(e) for e in dtypes.numbers(take(sides[1])) if is_finite(e)]
    if not any(values):
        return max(rtols), max(atols)
    thousandth = square_root(sum((e * e for e in values), Fraction(0)) / len(values)) / 1000
    if thousandth >= max(atols):
        return max(rtols), max(atols)
    smallest = max(spacing(Fraction(0), dtype) for dtype in own)
    return max(rtols), min(max(atols), float(max(Fraction(2) ** floor_log2(thousandth), smallest)))


def _steps_apart(a: int | float, e: int | float, dtype: DType) -> int | float:
    def place(value: float) -> int:
        bits = int(np.asarray(abs(value)).astype(dtype).view(f"u{dtype.itemsize}"))
        return -bits if value < 0 else bits

    rounded = convert(e, dtype, "nearest", "infinity")
    return abs(place(a) - place(rounded)) if math.isfinite(rounded) else math.inf


def _quantile_level(name: str) -> float | None:
    match = re.fullmatch(r"(median|p[\d.]+)_(abs|rel)_diff", name)
    return match and float(Fraction("50" if match[1] == "median" else match[1][1:]) / 100)


def _float(value: Fraction) -> float:
    return convert(value, _FLOAT64, "nearest", "infinity")


def _mean(sizes: list[Fraction], *, exact: bool) -> float:
    """An exact sum of ratios takes quadratic time, so each is cut far below its last place."""
    terms = sizes if exact else [Fraction(math.floor(size * 2**256), 2**256) for size in sizes]
    return _float(sum(terms, Fraction(0)) / len(sizes))


def _differences(finite: list[Any], x: DType, y: DType, levels: list[float]) -> dict[str, Any]:
    absolute = {i: abs(Fraction(a) - Fraction(e)) for i, a, e in finite}
    relative = {i: absolute[i] / abs(Fraction(e)) for i, _, e in finite if e}
    figures: dict[str, Any] = {}
    for kind, sizes in (("abs", absolute), ("rel", relative)):
        ordered = sorted(sizes.values())
        figures[f"max_{kind}_diff"] = _float(ordered[-1]) if sizes else None
        figures[f"max_{kind}_diff_index"] = max(sizes, key=sizes.__getitem__, default=None)
        figures[f"mean_{kind}_diff"] = _mean(ordered, exact=kind == "abs") if sizes else None
        figures[f"{kind}_diff_quantiles"] = {
            q: _float(ordered[math.ceil((len(sizes) - 1) * q)]) if sizes else None for q in levels
        }
    if finite and not dtypes.is_float(x) and not dtypes.is_float(y):
        figures["max_abs_diff"] = int(max(absolute.values()))
    steps = [_steps_apart(a, e, x) for _, a, e in finite] if dtypes.is_float(x) else []
    bins = Counter(2 ** floor_log2(size) if size else 0 for size in absolute.values())
    return {**figures, "max_ulp": max(steps, default=None), "histogram": dict(sorted(bins.items()))}


def _energies(finite: list[Any], dtype: DType, data_range: Any) -> dict[str, Any]:
    if not finite:
        return dict.fromkeys(("l2", "rmse", "cosine", "psnr", "snr"))
    pairs, zero = [(Fraction(a), Fraction(e)) for _, a, e in finite], Fraction(0)
    noise = sum(((a - e) ** 2 for a, e in pairs), zero)
    actual, signal = sum((a * a for a, _ in pairs), zero), sum((e * e for _, e in pairs), zero)
    products = sum((a * e for a, e in pairs), zero)

    peak = max(abs(e) for _, e in pairs)
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        peak = Fraction(2 ** (8 * dtype.itemsize) - 1)
    peak = peak if data_range is None else Fraction(data_range)
    cosine = None
    if actual and signal:
        cosine = _float(square_root(products**2 / (actual * signal))) * (-1 if products < 0 else 1)
    return {
        "l2": _float(square_root(noise)),
        "rmse": _float(square_root(noise / len(pairs))),
        "cosine": cosine,
        "psnr": _decibels(peak**2, noise / len(pairs)),
        "snr": _decibels(signal, noise),
    }


def _decibels(signal: Fraction, noise: Fraction) -> float:
    if noise == 0:
        return math.inf
    ratio = signal / noise
    with decimal.localcontext(prec=400):
        return float(10 * (decimal.Decimal(ratio.numerator) / ratio.denominator).log10())
