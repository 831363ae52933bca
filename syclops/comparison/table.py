"""A report as a table: one row for each tensor, with marks where the trouble starts."""

import itertools
import math
from collections.abc import Mapping
from typing import NamedTuple

from syclops.comparison.result import Comparison
from syclops.comparison.text import brief, printable

_DECIBELS_PER_BIT = 6.02


class Table(NamedTuple):
    header: list[str]
    rows: dict[str, list[str]]

    def is_numeric(self, column: int) -> bool:
        return 3 < column < len(self.header) - 1

    def lines(self, paths: list[str]) -> list[str]:
        rows = [self.header, *map(self.rows.__getitem__, paths)]
        widths = [min(60, max(map(len, column))) for column in zip(*rows)]
        pads = [str.rjust if self.is_numeric(i) else str.ljust for i in range(len(widths))]
        return [
            "  ".join(pad(cell, n) for pad, cell, n in zip(pads, row, widths)).rstrip()
            for row in rows
        ]


def title(path: str) -> str:
    return printable(path) or "(root)"


def worst_first(results: Mapping[str, Comparison]) -> list[str]:
    def goodness(path: str) -> tuple[bool, bool, float]:
        result = results[path]
        is_measured = result.shape is not None and not result.nonfinite_mismatches
        return (result.passed, is_measured or result.passed, result.tally.sums.clarity)

    return sorted(results, key=goodness)


def capped_snr(result: Comparison) -> float | None:
    """Of floats. Equal arrays count as if they differed by less than a last place."""
    if result.snr is None or not result.dtypes[0].is_float:
        return None
    return max(-100, min(result.snr, _DECIBELS_PER_BIT * (result.dtypes[0].digits + 2)))


def marks(results: Mapping[str, Comparison]) -> dict[str, list[str]]:
    failing = [path for path, result in results.items() if not result]
    if not failing:
        return {}
    found = [(failing[0], "first failure")]
    found += [(path, "first NaN") for path in failing if results[path].tally.counts.nan_mismatches][
        :1
    ]
    levels = [
        (path, snr) for path, result in results.items() if (snr := capped_snr(result)) is not None
    ]
    falls = {path: before - snr for (_, before), (path, snr) in itertools.pairwise(levels)}
    if falls and (fall := falls[path := max(falls, key=falls.__getitem__)]) >= 1:
        found.append((path, f"largest fall in SNR, {fall:.0f} dB"))
    return {path: [mark for other, mark in found if other == path] for path, _ in found}


def tabulate(results: Mapping[str, Comparison], notes: Mapping[str, str]) -> Table:
    figures = [
        *dict.fromkeys(
            n for r in results.values() if r.shape is not None for n in r.criteria.figures
        )
    ]
    if any(
        result.shape is not None and result.criteria.uses_tolerance for result in results.values()
    ):
        figures = ["mismatches", *figures]
    figures = [*dict.fromkeys(["snr", *figures, "max_abs_diff"])]
    marked, rows = marks(results), {}
    for path, result in results.items():
        remarks = [f"<- {'; '.join(marked[path])}"] if path in marked else []
        remarks += _remarks(result)
        rows[path] = [
            "pass" if result else "FAIL",
            title(path),
            " / ".join(map(str, dict.fromkeys(result.dtypes))) or "-",
            "-" if result.shape is None else "x".join(map(str, result.shape)) or "scalar",
            *(_cell(result, name) for name in figures),
            printable("; ".join(filter(None, [*remarks, notes.get(path)]))),
        ]
    return Table(["", "tensor", "dtype", "shape", *figures, ""], rows)


def _remarks(result: Comparison) -> list[str]:
    remarks = [reason for reason in (result.reason, result.baseline_problem) if reason]
    if result.nonfinite_mismatches:
        remarks.append(f"{result.nonfinite_mismatches:,} NaN or inf")
    if result.criteria.offers_mask and result.shape is not None:
        remarks.append("masked" if result.masked else "whole")
    return remarks


def _cell(result: Comparison, name: str) -> str:
    criteria = result.criteria
    if result.shape is None:
        return "-"
    if name == "mismatches":
        return f"{result.mismatches:,}" if criteria.uses_tolerance else "-"
    if name == "snr":
        return "-" if result.snr is None else f"{result.snr:.1f}"
    if name != "max_abs_diff" and name not in criteria.figures:
        return "-"
    is_cosine = "cosine" in name or name == "correlation" or name.startswith("top")
    return brief(
        result.figure(name), 3, result.broken_limits.get(name, 1 if is_cosine else math.nan)
    )
