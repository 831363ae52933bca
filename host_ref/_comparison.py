"""Comparing two arrays."""

import decimal
import math
import re
from collections import Counter
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

from host_ref import _dtypes as dtypes
from host_ref import _local_errors as local_errors
from host_ref import _rows as rows
from host_ref._dtypes import DType
from host_ref._intake import take
from host_ref._rounding import convert, floor_log2, is_finite, spacing, square_root

# 1e9, and the largest float16, bfloat16, float32 and float64.
_FILLS = (10**9, 65504, 2**128 - 2**120, 2**128 - 2**104, 2**1024 - 2**971)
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


def isclose(actual: Any, expected: Any, **tolerance: Any) -> Any:
    return _passes(actual, expected, True, **tolerance)


def _passes(
    actual: Any,
    expected: Any,
    inside: Any,
    has_baseline: bool = False,
    /,
    *,
    rtol: Any = None,
    atol: Any = None,
    ulp: Any = None,
    rule: str = "sum",
    equal_nan: bool = False,
) -> Any:
    """Only the expected values `inside` the mask have a say in the default tolerance."""
    x, y = np.broadcast_arrays(take(actual), take(expected))
    if rtol is None and atol is None and ulp is None:
        rtol, atol = _default_tolerance(actual, expected, y[np.broadcast_to(inside, y.shape)])
    rtols, atols = (_each(0 if value is None else value, x.shape) for value in (rtol, atol))
    if rule not in ("sum", "either") or not all(
        0 <= v < math.inf for v in (*rtols, *atols, ulp or 0)
    ):
        raise ValueError("the tolerance is not valid")

    def passes(a: int | float, e: int | float, relative: Any, absolute: Any) -> bool:
        if a in (math.inf, -math.inf) and is_finite(e) and (has_baseline or ulp is not None):
            return a == convert(e, x.dtype, "nearest", "infinity")
        if not (is_finite(a) and is_finite(e)):
            return a == e or (equal_nan and a != a and e != e)
        if ulp is not None and dtypes.is_float(x.dtype) and _is_within_ulp(a, e, x.dtype, ulp):
            return True
        parts = Fraction(absolute), Fraction(relative) * abs(Fraction(e))
        return abs(Fraction(a) - Fraction(e)) <= (sum(parts) if rule == "sum" else max(parts))

    verdicts = map(passes, dtypes.numbers(x), dtypes.numbers(y), rtols, atols)
    return dtypes.build([*verdicts], np.dtype(bool), x.shape)


def _each(value: Any, shape: tuple[int, ...]) -> list[Any]:
    if isinstance(value, int | float):
        return [value] * math.prod(shape)
    return dtypes.numbers(np.broadcast_to(take(value), shape))


def _inside(mask: Any, shape: tuple[int, ...]) -> Any:
    values = take(True if mask is None else mask)
    if dtypes.is_float(values.dtype):
        raise TypeError("a mask is bool or integers")
    if not set(dtypes.numbers(values)) <= {0, 1}:
        raise ValueError("a mask holds zeros and ones")
    return np.broadcast_to(values.astype(bool).T, shape[::-1]).T


def allclose(actual: Any, expected: Any, *, mask: Any = None, **tolerance: Any) -> bool:
    if not _shapes_agree(actual, expected):
        return False
    inside = _inside(mask, take(actual).shape)
    verdicts = np.asarray(_passes(actual, expected, inside, **tolerance))
    return bool(verdicts[inside].all() and (inside.any() or not inside.size))


def compare(
    actual: Any,
    expected: Any,
    *,
    mask: Any = None,
    baseline: Any = None,
    limits: Any = None,
    figures: Any = (),
    axis: int = -1,
    quantiles: Any = (),
    data_range: Any = None,
    **tolerance: Any,
) -> Comparison:
    if not _shapes_agree(actual, expected):
        return Comparison(passed=False)
    x, y = np.broadcast_arrays(take(actual), take(expected))
    inside = _inside(mask, x.shape)
    every = list(zip(np.ndindex(x.shape), dtypes.numbers(x), dtypes.numbers(y)))
    elements = [element for element in every if inside[element[0]]]
    verdicts = np.asarray(_passes(actual, expected, inside, baseline is not None, **tolerance))
    failed = [element for element in elements if not verdicts[element[0]]]
    finite = [(i, a, e) for i, a, e in elements if is_finite(a) and is_finite(e)]

    is_wide = local_errors.is_wide(x.dtype if baseline is None else take(baseline).dtype)
    if is_wide and baseline is not None:
        is_wide = not _errs_as_if_narrow(take(baseline), elements)
    ratio_limits = {} if baseline is None else _ratio_limits(is_wide)
    limits = {**ratio_limits, **(limits or {})}
    asked = [*limits, *figures]
    named = {name: level for name in asked if (level := _quantile_level(name)) is not None}
    ratios: dict[str, float | None] = {}
    baseline_objects = False
    if {"error_ratio", "max_error_ratio"} & set(asked):
        ratios, baseline_objects = _against_baseline(elements, x, baseline, is_wide, limits)
    result = Comparison(
        size=len(elements),
        mismatches=len(failed),
        mismatch_fraction=len(failed) / len(elements) if elements else None,
        nonfinite_mismatches=sum(not (is_finite(a) and is_finite(e)) for _, a, e in failed),
        first_mismatches=tuple(failed[:10]),
        **_differences(finite, x.dtype, y.dtype, [*quantiles, *named.values()]),
        **_energies(finite, y.dtype, data_range),
        **ratios,
        **({"correlation": _correlation(finite)} if "correlation" in asked else {}),
        **_row_figures(elements, max(x.ndim, 1), axis, asked),
    )

    def holds(name: str, limit: float) -> bool:
        if name not in result and name not in named:
            raise ValueError(f"unknown figure {name!r}")
        value = result[f"{name[-8:]}_quantiles"][named[name]] if name in named else result[name]
        if value is None:
            return name in ratio_limits
        if limit == 0 and re.fullmatch(r"(max|mean)_..._diff|l2|rmse|nmse|.*error_ratio", name):
            return all(a == e for _, a, e in finite)
        is_floor = re.fullmatch(r".*cosine|p?snr|correlation|top.*", name)
        return bool(value >= limit if is_floor else value <= limit)

    given = any(tolerance.get(name) is not None for name in ("rtol", "atol", "ulp"))
    measured = {
        name for name in limits if _measures_differences(name, elements, x.shape or (1,), axis)
    }
    if dtypes.is_float(y.dtype) and _has_a_fill(elements):
        measured -= {"snr", "nmse", "cosine", "min_row_cosine", "correlation"}
        measured -= {"psnr"} if data_range is None else set()
    if "psnr" in limits and any(e for _, _, e in finite):
        zeros = [(index, 0, e) for index, _, e in finite]
        if 0 < limits["psnr"] <= _energies(zeros, y.dtype, data_range)["psnr"]:
            measured -= {"psnr"}
    if all(-(2**-10) <= e <= 1 + 2**-10 for _, _, e in elements):
        measured -= {"mean_kl", "max_kl"}
    beside_logits = {name for name in measured if not re.fullmatch(r"top.*|.*_kl", name)}
    if not measured or (given and not {"mismatches", "mismatch_fraction"} & measured):
        binding = failed
    elif beside_logits and all(name.endswith("rel_diff") for name in beside_logits):
        binding = [element for element in failed if element[2] == 0]
    else:
        binding = []
    within_limits = [holds(name, limit) for name, limit in limits.items()]
    is_void = baseline_objects or (every and not elements)
    result["passed"] = all(within_limits) and not (
        result.nonfinite_mismatches or binding or is_void
    )
    return result


def _measures_differences(name: str, elements: list[Any], shape: Any, axis: int) -> bool:
    if top := re.fullmatch(r"top(\d+)_agreement|m..n?_kl", name):
        by_row = _by_row(elements, len(shape), axis)
        with_logits = sum(bool(rows.logits(row)) for row in by_row.values())
        return len(elements) > int(top[1] or 1) * max(with_logits, 1)
    if name == "min_row_cosine":
        return bool(shape[normalize_axis_index(axis, len(shape))] > 1)
    if name in ("cosine", "correlation"):
        return len(elements) > (1 if name == "cosine" else 2)
    return name != "nonfinite_mismatches"


def _by_row(elements: list[Any], rank: int, axis: int) -> dict[Any, list[Any]]:
    along, by_row = normalize_axis_index(axis, rank), dict[Any, list[Any]]()
    for index, a, e in elements:
        by_row.setdefault(index[:along] + index[along + 1 :], []).append((a, e))
    return dict(sorted(by_row.items()))


def _has_a_fill(elements: list[Any]) -> bool:
    """By the size of the largest value, or as a hundredth of the values far above the rest."""
    peak = max((abs(e) for _, a, e in elements if is_finite(a) and is_finite(e)), default=0)
    if peak in _FILLS or 10**37 <= peak <= 2**128 - 2**104:
        return True
    binades = sorted(floor_log2(abs(Fraction(e))) for _, _, e in elements if is_finite(e) and e)
    fewest = 1 if abs(peak - 10_000) <= 10_000 / 256 else max(len(binades) / 100, 4)
    return peak >= 2**13 and any(
        binades[at] >= 13 and binades[at] - binades[at - 1] > 4
        for at in range(1, len(binades))
        if len(binades) - at >= fewest
    )


def _ratio_limits(is_wide: bool) -> dict[str, float]:
    if is_wide:
        return {"error_ratio": 16, "max_error_ratio": 40}
    return {"error_ratio": 4, "max_error_ratio": 10}


def _errs_as_if_narrow(baseline: Any, elements: list[Any]) -> bool:
    """By an eighth of float16's roundoff, and somewhere by a sixteenth of it times the peak."""
    expected = {index: e for index, _, e in elements if is_finite(e)}
    honest = dict(zip(np.ndindex(baseline.shape), dtypes.numbers(baseline)))
    if not any(expected.values()) or expected.keys() - honest.keys():
        return False
    zeros = dict.fromkeys(expected, 0)
    worse = local_errors.ratios(
        zeros, expected, honest, baseline.dtype, baseline.shape, False, True
    )
    return worse.unfloored <= 2**14 and worse.distance <= 2**15


def _against_baseline(
    elements: list[Any], x: Any, baseline: Any, is_wide: bool, limits: Any
) -> tuple[dict[str, float | None], bool]:
    """The two error ratios; and whether the largest distance fails, or all zeros would pass."""
    honest, dtype = None, x.dtype
    if baseline is not None:
        if take(baseline).shape != x.shape:
            raise ValueError("the baseline has another shape")
        honest = dict(zip(np.ndindex(x.shape), dtypes.numbers(take(baseline))))
        dtype = take(baseline).dtype
    if not any(is_finite(a) and is_finite(e) for _, a, e in elements):
        return {"error_ratio": None, "max_error_ratio": None}, False
    expected = {index: e for index, _, e in elements}
    actual = {index: a for index, a, _ in elements}

    def ratios(values: dict[Any, Any], is_coarse: bool) -> local_errors.Ratios:
        return local_errors.ratios(values, expected, honest, dtype, x.shape, is_coarse, is_wide)

    if baseline is None:
        own = ratios(actual, is_coarse=False)
        return {"error_ratio": own.rms, "max_error_ratio": max(own.element, own.line)}, False

    nothing, defaults = dict.fromkeys(actual, 0), _ratio_limits(is_wide)
    has_values = any(is_finite(e) and e for e in expected.values())
    is_coarse = has_values and ratios(nothing, False).unfloored <= defaults["error_ratio"]
    own, zeros = ratios(actual, is_coarse), ratios(nothing, is_coarse)
    most_distance = max(limits["max_error_ratio"], defaults["max_error_ratio"])
    zeros_would_pass = (
        has_values
        and zeros.rms <= limits["error_ratio"]
        and zeros.element <= limits["max_error_ratio"]
        and zeros.distance <= most_distance
    )
    return (
        {"error_ratio": own.rms, "max_error_ratio": max(own.element, own.line)},
        zeros_would_pass or own.distance > most_distance,
    )


def _correlation(finite: list[Any]) -> float | None:
    centres = [
        sum(Fraction(element[side]) for element in finite) / max(len(finite), 1) for side in (1, 2)
    ]
    value = rows.cosine(
        [
            (Fraction(a) - Fraction(centres[0]), Fraction(e) - Fraction(centres[1]))
            for _, a, e in finite
        ]
    )
    return None if value is None else _float(value)


def _row_figures(elements: list[Any], rank: int, axis: int, asked: list[str]) -> dict[str, Any]:
    if not any(re.match("min_row|top|m..n?_kl", name) for name in asked):
        return {}
    by_row = _by_row(elements, rank, axis)
    logits = {index: kept for index, row in by_row.items() if (kept := rows.logits(row))}
    figures: dict[str, Any] = {}
    if "min_row_cosine" in asked:
        cosines = {index: rows.row_cosine(row) for index, row in by_row.items()}
        figures["min_row_cosine"] = min(cosines.values(), default=None)
        figures["min_row_cosine_index"] = min(cosines, key=cosines.__getitem__, default=None)
    if {"mean_kl", "max_kl"} & set(asked):
        kls = {index: rows.kl(row) for index, row in logits.items()}
        figures["mean_kl"] = sum(value / len(kls) for value in kls.values()) if kls else None
        figures["max_kl"] = max(kls.values(), default=None)
        figures["max_kl_index"] = max(kls, key=kls.__getitem__, default=None)
    for name in asked:
        if match := re.fullmatch(r"top(\d+)_agreement", name):
            agree = [rows.rank_of_choice(row) < int(match[1]) for row in logits.values()]
            figures[name] = sum(agree) / len(agree) if agree else None
    return figures


def _shapes_agree(actual: Any, expected: Any) -> bool:
    x, y = take(actual), take(expected)
    return x.shape == y.shape or (isinstance(expected, int | float | np.generic) and x.size > 0)


def _default_tolerance(actual: Any, expected: Any, counted: Any) -> tuple[float, float]:
    own = [take(side).dtype for side in (actual, expected) if type(side) not in (int, bool)]
    if not own or not all(map(dtypes.is_float, own)):
        return 0, 0
    rtols, atols = zip(*(_DEFAULTS.get(dtype.name, (0, 0)) for dtype in own))
    values = [Fraction(e) for e in dtypes.numbers(counted) if -(2**13) < e < 2**29]
    if not any(values):
        return max(rtols), max(atols)
    thousandth = square_root(sum((e * e for e in values), Fraction(0)) / len(values)) / 1000
    if thousandth >= max(atols):
        return max(rtols), max(atols)
    smallest = max(spacing(Fraction(0), dtype) for dtype in own)
    if len(values) < sum(map(is_finite, dtypes.numbers(counted))):
        smallest = max(smallest, Fraction(1, 2**30))
    return max(rtols), min(max(atols), float(max(Fraction(2) ** floor_log2(thousandth), smallest)))


def _is_within_ulp(a: int | float, e: int | float, dtype: DType, ulp: float) -> bool:
    if ulp == int(ulp):
        return _steps_apart(a, e, dtype) <= ulp
    return abs(Fraction(a) - Fraction(e)) <= Fraction(ulp) * spacing(Fraction(e), dtype)


def _steps_apart(a: int | float, e: int | float, dtype: DType) -> int | float:
    def place(value: float) -> int:
        bits = int(np.asarray(abs(value)).astype(dtype).view(f"u{dtype.itemsize}"))
        return -bits if value < 0 else bits

    try:
        return abs(place(a) - place(convert(e, dtype, "nearest", "raise")))
    except OverflowError:
        return math.inf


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
        return dict.fromkeys(("l2", "rmse", "cosine", "psnr", "snr", "nmse"))
    pairs, zero = [(Fraction(a), Fraction(e)) for _, a, e in finite], Fraction(0)
    noise = sum(((a - e) ** 2 for a, e in pairs), zero)
    signal = sum((e * e for _, e in pairs), zero)

    peak = max(abs(e) for _, e in pairs)
    if dtype.kind in "iu" and dtype.itemsize <= 2:
        peak = Fraction(2 ** (8 * dtype.itemsize) - 1)
    peak = peak if data_range is None else Fraction(data_range)
    cosine = rows.cosine(pairs)
    return {
        "l2": _float(square_root(noise)),
        "rmse": _float(square_root(noise / len(pairs))),
        "cosine": None if cosine is None else _float(cosine),
        "nmse": _float(noise / signal) if signal else math.inf if noise else 0.0,
        "psnr": _decibels(peak**2, noise / len(pairs)),
        "snr": _decibels(signal, noise),
    }


def _decibels(signal: Fraction, noise: Fraction) -> float:
    if noise == 0:
        return math.inf
    ratio = signal / noise
    with decimal.localcontext(prec=400):
        return float(10 * (decimal.Decimal(ratio.numerator) / ratio.denominator).log10())
