"""From a pair to its verdict. Arrays in memory, in files and on Dask all come through here."""

import functools
import math
import operator
from fractions import Fraction
from typing import Any

from syclops._arrays.axes import single_axis
from syclops._arrays.dtypes import DType
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import exact
from syclops.comparison.criteria import Criteria
from syclops.comparison.leaves import EQUAL_TEXTS
from syclops.comparison.measures import (
    MOST_WIDENED,
    expected_energy,
    find_verdict,
    measure,
    measure_baseline,
    measure_totals,
)
from syclops.comparison.pairs import Pair, Piece
from syclops.comparison.quantiles import select_quantiles
from syclops.comparison.result import Comparison
from syclops.comparison.rows import RowTally, tally_rows
from syclops.comparison.tally import Tally, Verdict, merge_tallies
from syclops.comparison.tolerance import Tolerance


@in_default_mode
def is_within(pair: Pair, asked: Tolerance, verdict: Verdict | None = None) -> bool:
    """`verdict` is that of the first pass, if it has been made."""
    if pair.shape_problem():
        return False
    tolerance = asked.for_dtypes(pair.deciding_dtypes)
    verdict = verdict or pair.fold(
        functools.partial(find_verdict, tolerance, widen=_is_small(pair)), Verdict.merge
    )
    if verdict.failed or (not verdict.included and 0 not in pair.actual.shape):
        return False
    followed = follow_data(
        pair, tolerance, verdict.least_energy, verdict.included, pair.deciding_dtypes
    )
    return followed == tolerance or is_within(pair, followed._replace(given=True))


def follow_data(
    pair: Pair, tolerance: Tolerance, least_energy: Fraction, size: int, dtypes: tuple[DType, ...]
) -> Tolerance:
    """The default tolerance, lowered for small data.

    `least_energy` is at most the sum of the finite squares among so many expected values. For data
    of ordinary size it shows that nothing changes, and saves a pass.
    """
    if not pair.expected.dtype.is_float or tolerance.suits(least_energy, size):
        return tolerance
    energy, count = pair.fold(expected_energy, _add_each)
    return tolerance.for_energy(energy, count, dtypes)


def _is_small(pair: Pair) -> bool:
    return math.prod(pair.actual.shape) <= MOST_WIDENED


def _add_each(first: Any, second: Any) -> Any:
    return tuple(map(operator.add, first, second))


@in_default_mode
def judge(pair: Pair | str, criteria: Criteria, tally: Tally | None = None) -> Comparison:
    """A string says why there is no pair. `tally` is the first pass's, if that has been made."""
    if isinstance(pair, str):
        return Comparison(criteria._replace(limits=()), None if pair == EQUAL_TEXTS else pair)
    dtypes = pair.deciding_dtypes
    usual = criteria.tolerance.for_dtypes(dtypes)
    if problem := pair.shape_problem():
        return Comparison(
            criteria._replace(tolerance=usual, limits=()), problem, dtypes=pair.dtypes
        )
    # A pair that was stacked has its own dtypes' kernel loaded already.
    widen = tally is None and _is_small(pair)
    with_totals = "correlation" in criteria.figures
    if tally is None:
        tally = pair.fold(functools.partial(_measure_all, usual, widen, with_totals), merge_tallies)
    elif with_totals:
        tally = tally._replace(totals=pair.fold(measure_totals, _add_each))
    energy, included = tally.sums.expected_squares, tally.counts.included
    if tally.finite == included:
        tolerance = usual.for_energy(energy, included, dtypes)
    else:
        tolerance = follow_data(pair, usual, energy, included, dtypes)
    if tolerance != usual and tally.worst and tally.worst.distance > exact(tolerance.atol):
        again = pair.fold(functools.partial(measure, tolerance, widen=widen), merge_tallies)
        tally = tally._replace(counts=again.counts, first=again.first)

    reason = pair.dtype_problem() if criteria.check_dtype else None
    if not included and 0 not in pair.actual.shape:
        reason = "the mask leaves nothing to compare"
    selected = select_quantiles(pair, criteria.quantiles, tally) if criteria.quantiles else {}
    return Comparison(
        criteria._replace(tolerance=tolerance),
        reason,
        pair.actual.shape,
        pair.dtypes,
        tally,
        tuple(selected.items()),
        _rows(pair, criteria),
        "where" in pair.sides,
    )


def _measure_all(tolerance: Tolerance, widen: bool, with_totals: bool, piece: Piece) -> Tally:
    tally = measure(tolerance, piece, widen=widen)
    if "baseline" in piece.views:
        tally = tally._replace(baseline=measure_baseline(piece))
    return tally._replace(totals=measure_totals(piece)) if with_totals else tally


def _rows(pair: Pair, criteria: Criteria) -> RowTally:
    if not criteria.row_figures:
        return RowTally()
    if not pair.actual.shape:
        pair = pair.as_one_row()
    return tally_rows(
        pair, single_axis(criteria.axis, len(pair.actual.shape)), criteria.row_figures
    )


def plainly_passes(pair: Pair | str, criteria: Criteria, verdict: Verdict | None = None) -> bool:
    """True only if `judge` would pass it. It computes no figures."""
    if isinstance(pair, str):
        return pair == EQUAL_TEXTS
    if criteria.limits or (criteria.check_dtype and pair.dtype_problem()):
        return False
    return is_within(pair, criteria.tolerance, verdict)
