"""A Comparison in words."""

import decimal
import html
import math
from collections import Counter
from fractions import Fraction
from typing import TYPE_CHECKING

from syclops._arrays.axes import format_index
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number
from syclops.comparison.criteria import FLOORS
from syclops.comparison.tally import Element

if TYPE_CHECKING:
    from syclops.comparison.result import Comparison

_HISTOGRAM_ROWS, _BAR = 8, 20


def printable(text: str) -> str:
    """Escape line breaks and terminal control codes."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
    )


def brief(value: Number | None) -> str:
    return "-" if value is None else str(value) if isinstance(value, int) else f"{value:.6g}"


def as_html(passed: bool, lines: list[str]) -> str:
    verdict, *details = map(html.escape, lines)
    heading = f'<strong style="color:{"#1a7f37" if passed else "#cf222e"}">{verdict}</strong>'
    return f"<div>{heading}<pre>{chr(10).join(details)}</pre></div>"


@in_default_mode
def explain(result: "Comparison") -> list[str]:
    """The verdict, then indented details."""
    verdict = "PASSED" if result.passed else "FAILED"
    if result.shape is None:
        return [f"{verdict}: {result.reason}"]
    share = f" ({100 * result.mismatches / result.size:.3g}%)" if result.mismatches else ""
    count = f"{result.mismatches:,} of {result.size:,} elements{share}"
    count += f" differ beyond {result.criteria.tolerance}"
    causes = [result.reason] if result.reason else []
    causes += [_broken(result, name, limit) for name, limit in result.broken_limits.items()]
    zeros, criteria = result.tally.counts.zero_mismatches, result.criteria
    if zeros and criteria.zero_references_count and not criteria.every_element_counts:
        causes.append(
            f"{zeros:,} elements whose expected value is zero, which no relative figure measures, "
            f"differ beyond {criteria.tolerance}"
        )
    headline, *lines = [*causes, count]
    lines.append(f"actual {result.dtypes[0]}, expected {result.dtypes[1]}, shape {result.shape}")
    lines += _figures(result)
    if not result.passed:
        lines += _first(result) + _histogram(result) + _remedy(result)
    return [f"{verdict}: {headline}", *(f"  {line}" for line in lines)]


def _broken(result: "Comparison", name: str, limit: Number) -> str:
    value = result.figure(name)
    if value is None:
        return f"{name} cannot be computed, so it fails its limit of {limit}"
    return f"{name} is {value}, {'below' if name in FLOORS else 'above'} its limit of {limit}"


def _element(result: "Comparison", element: Element) -> str:
    # Short digits could make two values of different dtypes look the same.
    dtype = result.dtypes[0]
    short = dtype is result.dtypes[1] and dtype.is_float and not dtype.input_only
    actual, expected = (str(dtype.numpy.type(v) if short else v) for v in element[1:])
    return f"at {format_index(element.index)}: actual {actual}, expected {expected}"


def _figures(result: "Comparison") -> list[str]:
    tally, lines = result.tally, []
    if not result.passed and any(dtype.is_float for dtype in result.dtypes):
        nans = tally.counts.nan_mismatches
        infinities = result.nonfinite_mismatches - nans
        lines.append(f"NaN mismatches: {nans:,}, infinity mismatches: {infinities:,}")
    if not (tally.worst and result.max_abs_diff):
        return lines
    lines.append(f"largest difference {brief(result.max_abs_diff)} {_element(result, tally.worst)}")
    if tally.worst_relative and result.max_rel_diff:
        place = _element(result, tally.worst_relative)
        lines.append(f"largest relative difference {brief(result.max_rel_diff)} {place}")
    names = ("mean_abs_diff", "rmse", "cosine", "psnr", "max_ulp")
    lines.append(
        ", ".join(f"{n} {brief(value)}" for n in names if (value := result.figure(n)) is not None)
    )
    for kind, quantiles in (
        ("", result.abs_diff_quantiles),
        ("relative ", result.rel_diff_quantiles),
    ):
        if quantiles:
            values = ", ".join(f"p{100 * q:g} {brief(value)}" for q, value in quantiles.items())
            lines.append(f"{kind}difference quantiles: {values}")
    return lines


def _first(result: "Comparison") -> list[str]:
    listed = [f"  {_element(result, element)}" for element in result.first_mismatches]
    return ["first mismatches:", *listed] if listed else []


def _histogram(result: "Comparison") -> list[str]:
    counts = dict(result.tally.histogram)
    powers = [power for power in counts if power is not None]
    if not powers:
        return []
    lowest = min(powers)
    width = (max(powers) - lowest) // _HISTOGRAM_ROWS + 1
    rows = Counter({"0": counts[None]} if None in counts else {})
    for power in sorted(powers):
        start = power - (power - lowest) % width
        low, high = (
            f"{2.0 ** min(p, 1023) * 2 ** max(p - 1023, 0):.3g}" for p in (start, start + width)
        )
        rows[f"[{low}, {high})"] += counts[power]
    longest, most = max(map(len, rows)), max(rows.values())
    bars = (
        f"  {label:<{longest}}  {'#' * math.ceil(_BAR * n / most):<{_BAR}} {n:,}"
        for label, n in rows.items()
    )
    return ["|actual - expected|:", *bars]


def passing_tolerances(result: "Comparison") -> dict[str, Number]:
    """Tolerances that each let every finite pair pass when given alone."""
    tally, found = result.tally, dict[str, Number]()
    if tally.worst:
        exact = result.max_abs_diff
        found["atol"] = exact if isinstance(exact, int) else _round_up(tally.worst.distance)
    if tally.worst_relative and not tally.counts.off_zero:
        # Another element's ratio may be larger by as much as the kernel's keys cannot tell.
        ratio = tally.worst_relative.distance / abs(Fraction(tally.worst_relative.expected))
        found["rtol"] = _round_up(ratio * Fraction(1_000_001, 1_000_000))
    if result.max_ulp is not None:
        found["ulp"] = result.max_ulp
    return {name: value for name, value in found.items() if value != math.inf}


def _round_up(value: Fraction) -> float:
    """A float of three digits that is at least `value`."""
    context = decimal.Context(prec=3, rounding=decimal.ROUND_CEILING)
    rounded = context.divide(value.numerator, value.denominator)
    while float(rounded) < value:
        rounded = context.next_plus(rounded)
    return float(rounded)


def _remedy(result: "Comparison") -> list[str]:
    lines = []
    if result.nonfinite_mismatches:
        lines.append(
            "no tolerance covers a mismatched NaN or infinity; two NaNs match with equal_nan=True"
        )
    if result.mismatches > result.nonfinite_mismatches and (found := passing_tolerances(result)):
        subject = "every finite pair" if result.nonfinite_mismatches else "every element"
        lines.append(
            f"{subject} would pass with {' or '.join(f'{k}={v!r}' for k, v in found.items())}"
        )
    return lines


def left_out_lines(left_out: dict[str, str]) -> list[str]:
    """One line for each reason."""
    by_reason: dict[str, list[str]] = {}
    for name, reason in left_out.items():
        by_reason.setdefault(reason, []).append(name)
    return [
        printable(f"left out ({reason}): {', '.join(names)}") for reason, names in by_reason.items()
    ]
