"""The one table of figures. Attributes, limits, the JSON and the text all go by it."""

import enum
import functools
import math
import re
from collections.abc import Callable
from typing import NamedTuple

from syclops._arrays.axes import Shape
from syclops._arrays.rounding import Number, exact
from syclops.comparison.measurement import Measurement, Quantile
from syclops.comparison.rules import baseline, formulas


class Needs(enum.Enum):
    """What must be measured for a figure, besides the Tally that every comparison has."""

    NOTHING = enum.auto()
    TOTALS = enum.auto()
    LOCAL_ERRORS = enum.auto()
    ROW_COSINES = enum.auto()
    ROW_RANKS = enum.auto()
    ROW_DIVERGENCES = enum.auto()


ROW_NEEDS = frozenset({Needs.ROW_COSINES, Needs.ROW_RANKS, Needs.ROW_DIVERGENCES})


class Covers(enum.Enum):
    """Which differences a limit on a figure can see. It must not hide any others."""

    ALL = enum.auto()
    NONZERO_REFERENCES = enum.auto()  # a relative figure leaves out the pairs that expect zero
    LOGITS = enum.auto()  # only those that change a softmax, or the order of its largest
    BEYOND_TOLERANCE = enum.auto()
    NONFINITE = enum.auto()


# Whether a figure's value is within a limit.
LimitTest = Callable[[Measurement, Number, Number], bool]


def _at_least(measured: Measurement, value: Number, limit: Number) -> bool:
    return value >= limit


def _at_most(measured: Measurement, value: Number, limit: Number) -> bool:
    return value <= limit


def _distance_at_most(measured: Measurement, value: Number, limit: Number) -> bool:
    """The largest distance is known exactly, and its float may have been rounded down."""
    worst = measured.tally.worst
    return worst is not None and (limit == math.inf or worst.distance <= exact(limit))


def _error_at_most(measured: Measurement, value: Number, limit: Number) -> bool:
    """A figure of tiny differences may round to zero, so a limit of zero demands equality."""
    return _distance_at_most(measured, value, limit) if limit == 0 else value <= limit


def _quantile_at_most(
    wanted: Quantile, measured: Measurement, value: Number, limit: Number
) -> bool:
    return measured.quantiles[wanted] == 0 if limit == 0 else value <= limit


class Figure(NamedTuple):
    name: str
    compute: Callable[[Measurement], Number | None]
    is_within: LimitTest
    covers: Covers = Covers.ALL
    needs: Needs = Needs.NOTHING
    quantile: Quantile | None = None
    locate: Callable[[Measurement], Shape | None] | None = None  # gives `<name>_index`
    is_usual: bool = False  # whether the JSON has it unasked
    in_summary: bool = False  # whether the text has it unasked
    best_is_one: bool = False  # if so, it is never rounded to 1 when it is shown
    # Of fewer values than this it tells nothing, or only a sign. For rows it counts those of one.
    fewest_values: int = 0
    is_beside_the_signal: bool = False  # whether the large values of `expected` make errors small

    @property
    def is_floor(self) -> bool:
        """Whether a higher value is better."""
        return self.is_within is _at_least


def _worst_element(measured: Measurement) -> Shape | None:
    return measured.tally.worst.index if measured.tally.worst else None


def _worst_relative_element(measured: Measurement) -> Shape | None:
    return measured.tally.worst_relative.index if measured.tally.worst_relative else None


def _lowest_cosine_row(measured: Measurement) -> Shape | None:
    return measured.rows.lowest_cosine.row if measured.rows.lowest_cosine else None


def _largest_kl_row(measured: Measurement) -> Shape | None:
    return measured.rows.largest_kl.row if measured.rows.largest_kl else None


_usual = functools.partial(Figure, is_usual=True)
_beside_the_signal = functools.partial(Figure, is_beside_the_signal=True)
_divergence = functools.partial(
    Figure, covers=Covers.LOGITS, needs=Needs.ROW_DIVERGENCES, fewest_values=2
)
_ROWS = (
    _usual("mismatches", formulas.mismatches, _at_most, Covers.BEYOND_TOLERANCE),
    _usual("mismatch_fraction", formulas.mismatch_fraction, _at_most, Covers.BEYOND_TOLERANCE),
    _usual("nonfinite_mismatches", formulas.nonfinite_mismatches, _at_most, Covers.NONFINITE),
    _usual("max_abs_diff", formulas.max_abs_diff, _distance_at_most, locate=_worst_element),
    _usual("mean_abs_diff", formulas.mean_abs_diff, _error_at_most, in_summary=True),
    _usual("l2", formulas.l2, _error_at_most),
    _usual("rmse", formulas.rmse, _error_at_most, in_summary=True),
    _usual(
        "max_rel_diff",
        formulas.max_rel_diff,
        _error_at_most,
        Covers.NONZERO_REFERENCES,
        locate=_worst_relative_element,
    ),
    _usual("mean_rel_diff", formulas.mean_rel_diff, _error_at_most, Covers.NONZERO_REFERENCES),
    _beside_the_signal(
        "cosine",
        formulas.cosine,
        _at_least,
        is_usual=True,
        in_summary=True,
        best_is_one=True,
        fewest_values=2,
    ),
    _beside_the_signal("psnr", formulas.psnr, _at_least, is_usual=True, in_summary=True),
    _beside_the_signal("snr", formulas.snr, _at_least, is_usual=True),
    _usual("max_ulp", formulas.max_ulp, _at_most, in_summary=True),
    _beside_the_signal("nmse", formulas.nmse, _error_at_most),
    _beside_the_signal(
        "correlation",
        formulas.correlation,
        _at_least,
        needs=Needs.TOTALS,
        best_is_one=True,
        fewest_values=3,
    ),
    Figure("error_ratio", baseline.error_ratio, _error_at_most, needs=Needs.LOCAL_ERRORS),
    Figure("max_error_ratio", baseline.max_error_ratio, _error_at_most, needs=Needs.LOCAL_ERRORS),
    _beside_the_signal(
        "min_row_cosine",
        formulas.min_row_cosine,
        _at_least,
        needs=Needs.ROW_COSINES,
        locate=_lowest_cosine_row,
        best_is_one=True,
        fewest_values=2,
    ),
    _divergence("mean_kl", formulas.mean_kl, _at_most),
    _divergence("max_kl", formulas.max_kl, _at_most, locate=_largest_kl_row),
)
FIGURES = {figure.name: figure for figure in _ROWS}


@functools.lru_cache(maxsize=256)
def find_figure(name: str) -> Figure | None:
    """A row of the table, or a figure with a number in its name: top5_agreement, p99_abs_diff."""
    if top := re.fullmatch(r"top([1-9]\d{0,17})_agreement", name):
        count = int(top[1])
        return Figure(
            name,
            functools.partial(formulas.top_agreement, count),
            _at_least,
            Covers.LOGITS,
            Needs.ROW_RANKS,
            best_is_one=True,
            fewest_values=count + 1,
        )
    if parts := re.fullmatch(r"(?:median|p(100|\d\d?(?:\.\d+)?))_(abs|rel)_diff", name):
        percent, kind = parts[1] or "50", parts[2]
        # Dividing by 100 would round twice, and miss the level as a user writes it.
        wanted = Quantile(is_relative=kind == "rel", level=float(f"{percent}e-2"))
        return Figure(
            name,
            functools.partial(formulas.quantile, wanted),
            functools.partial(_quantile_at_most, wanted),
            Covers.NONZERO_REFERENCES if wanted.is_relative else Covers.ALL,
            quantile=wanted,
        )
    return FIGURES.get(name)


def figure_named(name: object) -> Figure:
    figure = find_figure(name) if isinstance(name, str) else None
    if figure is None:
        raise ValueError(
            f"there is no figure {name!r} to limit or show; use {', '.join(FIGURES)}, "
            "top1_agreement or any topK, or a quantile such as p99_abs_diff or median_rel_diff"
        )
    return figure
