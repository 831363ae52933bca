"""Many comparisons as a table: one row for each tensor, with marks where the trouble starts."""

import itertools
import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import NamedTuple

from syclops.comparison.rules.baseline import NOTABLE_ERROR, error_of_baseline
from syclops.comparison.rules.figures import figure_named
from syclops.comparison.rules.verdict import Verdict
from syclops.comparison.words import brief, printable

_DECIBELS_PER_BIT = 6.02
_WIDEST_COLUMN = 60
_FIRST_COLUMNS = ("", "tensor", "dtype", "shape")


class Table(NamedTuple):
    header: list[str]
    rows: dict[str, list[str]]

    def is_numeric(self, column: int) -> bool:
        """Figures stand between the first columns and the remarks."""
        return len(_FIRST_COLUMNS) <= column < len(self.header) - 1

    def lines(self, paths: Iterable[str]) -> list[str]:
        rows = [self.header, *(self.rows[path] for path in paths)]
        widths = [min(_WIDEST_COLUMN, max(map(len, column))) for column in zip(*rows)]
        pads = [str.rjust if self.is_numeric(i) else str.ljust for i in range(len(widths))]
        return [
            "  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths)).rstrip()
            for row in rows
        ]


def title(path: str) -> str:
    return printable(path) or "(root)"


def goodness(verdict: Verdict) -> tuple[bool, bool, Fraction | float]:
    """A key that sorts the worst first: failures that no figure measures, and then by SNR."""
    measured, sums = verdict.measured, verdict.measured.tally.sums
    is_measured = measured.shape is not None and not measured.tally.counts.nonfinite_mismatches
    signal_to_noise = sums.expected_squares / sums.squared_error if sums.distances else math.inf
    return verdict.passed, verdict.passed or is_measured, signal_to_noise


def capped_snr(verdict: Verdict, snr: float | None) -> float | None:
    """The SNR of floats, where equal arrays count as if they differed by less than a last place."""
    if snr is None or not verdict.measured.dtypes[0].is_float:
        return None
    ceiling = _DECIBELS_PER_BIT * (verdict.measured.dtypes[0].digits + 2)
    return max(-100, min(snr, ceiling))


def tabulate(verdicts: Mapping[str, Verdict], notes: Mapping[str, str]) -> Table:
    figures = _figure_columns(verdicts.values())
    snrs = {path: verdict.figure("snr") for path, verdict in verdicts.items()}
    marks = _marks(verdicts, snrs)
    rows = {}
    for path, verdict in verdicts.items():
        remarks = [f"<- {'; '.join(marks[path])}"] if path in marks else []
        remarks += _remarks(verdict)
        if path in notes:
            remarks.append(notes[path])
        rows[path] = [
            "pass" if verdict.passed else "FAIL",
            title(path),
            " / ".join(map(str, dict.fromkeys(verdict.measured.dtypes))) or "-",
            _shape_cell(verdict),
            "-" if snrs[path] is None else f"{snrs[path]:.1f}",
            *(_figure_cell(verdict, name) for name in figures),
            printable("; ".join(remarks)),
        ]
    return Table([*_FIRST_COLUMNS, "snr", *figures, ""], rows)


def _figure_columns(verdicts: Iterable[Verdict]) -> list[str]:
    """Those after the SNR, which always comes first."""
    measured = [verdict.criteria for verdict in verdicts if verdict.measured.shape is not None]
    names = ["mismatches"] if any(criteria.uses_tolerance for criteria in measured) else []
    names += [name for criteria in measured for name in criteria.figures if name != "snr"]
    return list(dict.fromkeys([*names, "max_abs_diff"]))


def _marks(
    verdicts: Mapping[str, Verdict], snrs: Mapping[str, float | None]
) -> dict[str, list[str]]:
    failing = [path for path, verdict in verdicts.items() if not verdict.passed]
    if not failing:
        return {}
    marks = {failing[0]: ["first failure"]}
    with_nan = [path for path in failing if verdicts[path].measured.tally.counts.nan_mismatches]
    if with_nan:
        marks.setdefault(with_nan[0], []).append("first NaN")
    capped = {path: capped_snr(verdict, snrs[path]) for path, verdict in verdicts.items()}
    levels = [(path, level) for path, level in capped.items() if level is not None]
    falls = {path: before - level for (_, before), (path, level) in itertools.pairwise(levels)}
    if falls:
        steepest = max(falls, key=lambda path: falls[path])
        if falls[steepest] >= 1:
            marks.setdefault(steepest, []).append(f"largest fall in SNR, {falls[steepest]:.0f} dB")
    return marks


def _remarks(verdict: Verdict) -> list[str]:
    measured, remarks = verdict.measured, verdict.flaws
    if nonfinite := measured.tally.counts.nonfinite_mismatches:
        remarks.append(f"{nonfinite:,} NaN or inf")
    matched = measured.tally.counts.included - measured.tally.finite - nonfinite
    if matched and verdict.criteria.tolerance.allows_overflow:
        remarks.append(f"{matched:,} not finite, perhaps by overflow")
    if measured.local and measured.local.is_coarse:
        remarks.append("coarse baseline")
    if measured.local and verdict.criteria.has_baseline:
        # It sets the allowance, so a wrong one would pass a wider port that is far too coarse.
        actual, baseline = measured.dtypes[0], measured.local.dtype
        if actual.is_float and baseline.is_float and baseline.digits < actual.digits:
            remarks.append(f"{baseline} baseline")
    if (error := error_of_baseline(measured.local)) >= NOTABLE_ERROR:
        remarks.append(f"the baseline is {error:.0%} off")
    if verdict.criteria.offers_mask and measured.shape is not None:
        remarks.append("masked" if measured.is_masked else "whole")
    return remarks


def _shape_cell(verdict: Verdict) -> str:
    shape = verdict.measured.shape
    if shape is None:
        return "-"
    return "x".join(map(str, shape)) or "scalar"


def _figure_cell(verdict: Verdict, name: str) -> str:
    criteria = verdict.criteria
    if verdict.measured.shape is None:
        return "-"
    if name == "mismatches":
        return f"{verdict.figure(name):,}" if criteria.uses_tolerance else "-"
    if name != "max_abs_diff" and name not in criteria.figures:
        return "-"
    ideal = 1 if figure_named(name).best_is_one else math.nan
    return brief(verdict.figure(name), digits=3, apart_from=verdict.broken_limits.get(name, ideal))
