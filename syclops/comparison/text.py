"""A Comparison in words."""

import decimal
import html
import math
from collections import Counter
from fractions import Fraction
from typing import TYPE_CHECKING

from syclops._arrays.axes import format_index
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import Number, scaled, to_float
from syclops.comparison.criteria import is_floor, quantile_named
from syclops.comparison.tally import Element

if TYPE_CHECKING:
    from syclops.comparison.result import Comparison

_HISTOGRAM_ROWS, _BAR = 7, 20
_ALWAYS_SHOWN = ("mean_abs_diff", "rmse", "cosine", "psnr", "max_ulp")


def printable(text: str) -> str:
    """Escape line breaks and terminal control codes."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def brief(value: Number | None, digits: int = 6, apart_from: Number = 1) -> str:
    """With more digits if it would else look like `apart_from`, as a failing cosine does."""
    if value is None or isinstance(value, int):
        return "-" if value is None else str(value)
    while value != apart_from and digits < 17 and float(f"{value:.{digits}g}") == apart_from:
        digits += 2
    return f"{value:.{digits}g}"


def as_html(passed: bool, lines: list[str]) -> str:
    verdict, *details = map(html.escape, lines)
    heading = f'<strong style="color:{"#1a7f37" if passed else "#cf222e"}">{verdict}</strong>'
    return f"<div>{heading}<pre>{chr(10).join(details)}</pre></div>"


@in_default_mode
def explain(result: "Comparison", *, briefly: bool = False) -> list[str]:
    """The verdict with the rule that decided it, then indented details."""
    verdict = "PASSED" if result.passed else "FAILED"
    if result.shape is None:
        return [f"{verdict}: {printable(result.reason or 'the texts are equal')}"]
    rules = _rules(result)
    broken = [text for text, holds in rules if not holds]
    kept = "; ".join(text for text, holds in rules if holds)
    headline, *lines = [*broken, kept] if broken and kept else broken or [kept]
    lines.append(_subject(result))
    lines += _figures(result) + _choices(result)
    if not result.passed and not briefly:
        lines += _first(result) + _histogram(result) + _remedy(result)
    return [f"{verdict}: {headline}", *(f"  {line}" for line in lines)]


def _rules(result: "Comparison") -> list[tuple[str, bool]]:
    """Each rule that has a say, and whether it holds."""
    criteria, counts = result.criteria, result.tally.counts
    rules = [(reason, False) for reason in (result.reason, result.baseline_problem) if reason]
    broken = result.broken_limits
    rules += [(_limit(result, name, bound), name not in broken) for name, bound in criteria.limits]
    if criteria.uses_tolerance:
        share = f" ({100 * counts.mismatches / result.size:.3g}%)" if counts.mismatches else ""
        text = f"{counts.mismatches:,} of {result.size:,} elements{share}"
        text += f" differ beyond {criteria.tolerance}"
        rules.append((text, not (counts.mismatches and criteria.every_element_counts)))
    elif counts.zero_mismatches and criteria.zero_references_count:
        text = f"{counts.zero_mismatches:,} elements whose expected value is zero"
        text += ", which no relative figure measures,"
        rules.append((f"{text} differ beyond {criteria.tolerance}", False))
    if counts.nonfinite_mismatches and not criteria.every_element_counts:
        rules.insert(
            0, (f"{counts.nonfinite_mismatches:,} NaNs or infinities are mismatched", False)
        )
    return rules


def _limit(result: "Comparison", name: str, limit: Number) -> str:
    value = result.figure(name)
    if value is None:
        fate = "fails" if name in result.broken_limits else "is not held to"
        return f"{name} cannot be computed, so it {fate} its limit of {limit}"
    side = "within" if name not in result.broken_limits else "below" if is_floor(name) else "above"
    text = brief(value, apart_from=limit if side != "within" else 1)
    return f"{name} is {brief(value) if text == '1' else text}, {side} its limit of {limit}"


def _subject(result: "Comparison") -> str:
    text = f"actual {result.dtypes[0]}, expected {result.dtypes[1]}, shape {result.shape}"
    if result.masked:
        return f"{text}, {result.size:,} elements inside the mask"
    return f"{text}, compared whole: the mask does not fit" if result.criteria.offers_mask else text


def _element(result: "Comparison", element: Element) -> str:
    # Short digits could make two values of different dtypes look the same.
    dtype = result.dtypes[0]
    short = dtype is result.dtypes[1] and dtype.is_float and not dtype.host_only
    actual, expected = (str(dtype.numpy.type(v) if short else v) for v in element[1:])
    return f"at {format_index(element.index)}: actual {actual}, expected {expected}"


def _figure(result: "Comparison", name: str) -> str:
    row = getattr(result, f"{name}_index", None) if name in ("min_row_cosine", "max_kl") else None
    return f"{name} {brief(result.figure(name))}" + (f" in row {format_index(row)}" if row else "")


def _figures(result: "Comparison") -> list[str]:
    tally, lines = result.tally, []
    if result.nonfinite_mismatches:
        nans = tally.counts.nan_mismatches
        infinities = result.nonfinite_mismatches - nans
        lines.append(f"NaN mismatches: {nans:,}, infinity mismatches: {infinities:,}")
    if tally.worst and result.max_abs_diff:
        lines.append(
            f"largest difference {brief(result.max_abs_diff)} {_element(result, tally.worst)}"
        )
        if tally.worst_relative and result.max_rel_diff:
            place = _element(result, tally.worst_relative)
            lines.append(f"largest relative difference {brief(result.max_rel_diff)} {place}")
        lines.append(
            ", ".join(_figure(result, n) for n in _ALWAYS_SHOWN if result.figure(n) is not None)
        )
    limited = {name for name, _ in result.criteria.limits} - {"min_row_cosine", "max_kl"}
    if asked := [n for n in result.criteria.figures if n not in limited and not quantile_named(n)]:
        lines.append(", ".join(_figure(result, name) for name in asked))
    for kind, quantiles in (
        ("", result.abs_diff_quantiles),
        ("relative ", result.rel_diff_quantiles),
    ):
        if quantiles:
            values = ", ".join(f"p{100 * q:g} {brief(value)}" for q, value in quantiles.items())
            lines.append(f"{kind}difference quantiles: {values}")
    return lines


def _choices(result: "Comparison") -> list[str]:
    lines = ["first rows whose top choice differs:"] if result.rows.choices else []
    for row, actual, expected, lower, higher in result.rows.choices:
        place, margin = f"row {format_index(row)}: " if row else "", brief(higher - lower, 4)
        lines.append(f"  {place}actual chose {actual}; expected preferred {expected} by {margin}")
    return lines


def _first(result: "Comparison") -> list[str]:
    shown = result.first_mismatches if result.criteria.uses_tolerance else ()
    listed = [f"  {_element(result, element)}" for element in shown]
    return ["first mismatches:", *listed] if listed else []


def _histogram(result: "Comparison") -> list[str]:
    """The largest differences get a row for each power of two, and the rest one row."""
    counts = result.tally.histogram
    powers = sorted(power for power in counts if power is not None)
    if not powers:
        return []
    rows = Counter({"0": counts[None]} if None in counts else {})
    lumped = powers[: -_HISTOGRAM_ROWS + 1] if len(powers) > _HISTOGRAM_ROWS else []
    for power in powers:
        ends = (lumped[0], lumped[-1] + 1) if lumped and power <= lumped[-1] else (power, power + 1)
        low, high = (f"{to_float(scaled(1, end)):.3g}" for end in ends)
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
    is_missed = result.criteria.uses_tolerance and result.mismatches > result.nonfinite_mismatches
    if is_missed and (found := passing_tolerances(result)):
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
