"""One comparison in words."""

import html
import math
from collections import Counter

from syclops._arrays.axes import format_index
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import scaled, to_float
from syclops.comparison.measurement import Measurement
from syclops.comparison.render import document
from syclops.comparison.render.advice import advice
from syclops.comparison.rules import baseline, formulas
from syclops.comparison.rules.figures import FIGURES, ROW_NEEDS, Figure, figure_named
from syclops.comparison.rules.verdict import Verdict
from syclops.comparison.tally import Element
from syclops.comparison.words import brief, printable

_HISTOGRAM_ROWS = 7
_LONGEST_BAR = 20


def as_html(passed: bool, lines: list[str]) -> str:
    headline, *details = map(html.escape, lines)
    colour = "#1a7f37" if passed else "#cf222e"
    body = "\n".join(details)
    return f'<div><strong style="color:{colour}">{headline}</strong><pre>{body}</pre></div>'


@in_default_mode
def explain(verdict: Verdict, *, briefly: bool = False) -> list[str]:
    """A headline with the rule that decided, and then indented details."""
    # Each broken rule gets a line, and those that hold share the last.
    rulings = [printable(ruling.text) for ruling in verdict.rulings if not ruling.holds]
    if held := [ruling.text for ruling in verdict.rulings if ruling.holds]:
        rulings.append("; ".join(held))
    headline, *details = rulings
    if verdict.measured.shape is not None:
        details += [_subject(verdict), *_differences(verdict.measured), *_asked_figures(verdict)]
        details += _local_errors(verdict)
        details += _choices(verdict.measured)
        if not verdict.passed and not briefly:
            details += _first_mismatches(verdict) + _histogram(verdict.measured) + advice(verdict)
    word = "PASSED" if verdict.passed else "FAILED"
    return [f"{word}: {headline}", *(f"  {line}" for line in details)]


@in_default_mode
def advice_lines(verdict: Verdict) -> list[str]:
    """Those that a brief explanation of a failure lacks."""
    return [f"  {line}" for line in advice(verdict)] if verdict.measured.shape is not None else []


def _subject(verdict: Verdict) -> str:
    measured = verdict.measured
    text = f"actual {measured.dtypes[0]}, expected {measured.dtypes[1]}, shape {measured.shape}"
    if measured.is_masked:
        return f"{text}, {measured.tally.counts.included:,} elements inside the mask"
    if verdict.criteria.mask_fits_by_chance:
        return f"{text}, compared whole: the mask may fit it only by chance"
    if verdict.criteria.offers_mask:
        return f"{text}, compared whole: the mask does not fit"
    return text


def _element(measured: Measurement, element: Element) -> str:
    dtype, expected_dtype = measured.dtypes
    actual, expected = str(element.actual), str(element.expected)
    # The short digits of a narrow float could make values of two dtypes look the same.
    if dtype is expected_dtype and dtype.is_float and not dtype.host_only:
        actual = str(dtype.numpy.type(element.actual))
        expected = str(dtype.numpy.type(element.expected))
    return f"at {format_index(element.index)}: actual {actual}, expected {expected}"


def _differences(measured: Measurement) -> list[str]:
    tally, lines = measured.tally, []
    if nonfinite := tally.counts.nonfinite_mismatches:
        nans = tally.counts.nan_mismatches
        lines.append(f"NaN mismatches: {nans:,}, infinity mismatches: {nonfinite - nans:,}")
    largest = formulas.max_abs_diff(measured)
    if not (tally.worst and largest):
        return lines
    lines.append(f"largest difference {brief(largest)} {_element(measured, tally.worst)}")
    if tally.worst_relative and (relative := formulas.max_rel_diff(measured)):
        place = _element(measured, tally.worst_relative)
        lines.append(f"largest relative difference {brief(relative)} {place}")
    summary = {f.name: f.compute(measured) for f in FIGURES.values() if f.in_summary}
    lines.append(", ".join(f"{name} {brief(v)}" for name, v in summary.items() if v is not None))
    return lines


def _asked_figures(verdict: Verdict) -> list[str]:
    criteria, measured, lines = verdict.criteria, verdict.measured, []
    # A limited figure stands in its ruling already, but that does not name the row.
    figures = [
        figure
        for figure in map(figure_named, criteria.figures)
        if not figure.quantile and (figure.name not in criteria.limits or _names_a_row(figure))
    ]
    if figures:
        lines.append(", ".join(_figure(figure, measured) for figure in figures))
    if criteria.quantiles:
        lines.append(f"difference quantiles: {_quantiles(verdict, is_relative=False)}")
        lines.append(f"relative difference quantiles: {_quantiles(verdict, is_relative=True)}")
    return lines


def _local_errors(verdict: Verdict) -> list[str]:
    local, lines = verdict.measured.local, []
    if local and local.is_coarse:
        lines.append("the baseline has few digits of most values, so only large errors can show")
    if (usual := baseline.error_of_baseline(local)) >= baseline.NOTABLE_ERROR:
        lines.append(f"the baseline is itself {usual:.0%} off, and excuses several times that")
    ratios = baseline.ratios_by_place(verdict.measured)
    if verdict.passed or not any(ratios.values()):
        return lines
    places = ", ".join(f"{brief(ratio, digits=3)} at {place}" for place, ratio in ratios.items())
    return [*lines, f"worst error ratios: {places}"]


def _names_a_row(figure: Figure) -> bool:
    return figure.locate is not None and figure.needs in ROW_NEEDS


def _figure(figure: Figure, measured: Measurement) -> str:
    text = f"{figure.name} {brief(figure.compute(measured))}"
    row = figure.locate(measured) if figure.locate and _names_a_row(figure) else None
    return f"{text} in row {format_index(row)}" if row else text


def _quantiles(verdict: Verdict, *, is_relative: bool) -> str:
    values = document.quantiles(verdict, is_relative=is_relative)
    return ", ".join(f"p{100 * level:g} {brief(value)}" for level, value in values.items())


def _choices(measured: Measurement) -> list[str]:
    lines = ["first rows whose top choice differs:"] if measured.rows.choices else []
    for choice in measured.rows.choices:
        place = f"row {format_index(choice.row)}: " if choice.row else ""
        margin = brief(choice.value_of_expected - choice.value_of_actual, digits=4)
        preference = f"expected preferred {choice.expected} by {margin}"
        lines.append(f"  {place}actual chose {choice.actual}; {preference}")
    return lines


def _first_mismatches(verdict: Verdict) -> list[str]:
    elements = verdict.measured.tally.first_mismatches
    if not (elements and verdict.criteria.uses_tolerance):
        return []
    return ["first mismatches:", *(f"  {_element(verdict.measured, e)}" for e in elements)]


def _histogram(measured: Measurement) -> list[str]:
    """The largest differences get a row for each power of two, and the rest share one."""
    counts = measured.tally.histogram
    powers = sorted(power for power in counts if power is not None)
    if not powers:
        return []
    sharing = powers[: -(_HISTOGRAM_ROWS - 1)] if len(powers) > _HISTOGRAM_ROWS else []
    rows = Counter({"0": counts[None]} if None in counts else {})
    for power in powers:
        first, last = (sharing[0], sharing[-1]) if power in sharing else (power, power)
        low, high = to_float(scaled(1, first)), to_float(scaled(1, last + 1))
        rows[f"[{low:.3g}, {high:.3g})"] += counts[power]
    label_width, most = max(map(len, rows)), max(rows.values())
    lines = ["|actual - expected|:"]
    for label, count in rows.items():
        bar = "#" * math.ceil(_LONGEST_BAR * count / most)
        lines.append(f"  {label:<{label_width}}  {bar:<{_LONGEST_BAR}} {count:,}")
    return lines
