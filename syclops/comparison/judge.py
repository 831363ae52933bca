"""From a pair to its verdict. Arrays in memory, in files and on Dask all come through here."""

import functools
import math
import operator
from fractions import Fraction

from syclops._arrays.dtypes import DType
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import exact
from syclops.comparison.criteria import Criteria
from syclops.comparison.pairs import Pair
from syclops.comparison.quantiles import select_quantiles
from syclops.comparison.result import Comparison
from syclops.comparison.tally import (
    Verdict,
    expected_energy,
    find_verdict,
    measure,
    merge_tallies,
)
from syclops.comparison.tolerance import Tolerance


@in_default_mode
def is_within(pair: Pair, asked: Tolerance) -> bool:
    if pair.shape_problem():
        return False
    tolerance = asked.for_dtypes(pair.deciding_dtypes)
    verdict = pair.fold(functools.partial(find_verdict, tolerance), Verdict.merge)
    if verdict.failed:
        return False
    followed = follow_data(pair, tolerance, verdict.least_energy, pair.deciding_dtypes)
    return followed == tolerance or is_within(pair, followed._replace(given=True))


def follow_data(
    pair: Pair, tolerance: Tolerance, least_energy: Fraction, dtypes: tuple[DType, ...]
) -> Tolerance:
    """The default tolerance, lowered for small data.

    `least_energy` is at most the sum of the finite expected squares. For data of ordinary size it
    shows that nothing changes, and saves a pass.
    """
    size = math.prod(pair.actual.shape)
    if not pair.expected.dtype.is_float or tolerance.suits(least_energy, size):
        return tolerance
    energy, count = pair.fold(expected_energy, lambda a, b: tuple(map(operator.add, a, b)))
    return tolerance.for_energy(energy, count, dtypes)


@in_default_mode
def judge(pair: Pair | str, criteria: Criteria) -> Comparison:
    """A string says why there is no pair."""
    if isinstance(pair, str):
        return Comparison(criteria, pair)
    usual = criteria.tolerance.for_dtypes(pair.deciding_dtypes)
    dtypes = pair.actual.dtype, pair.expected.dtype
    if problem := pair.shape_problem():
        return Comparison(criteria._replace(tolerance=usual), problem, dtypes=dtypes)
    tally = pair.fold(functools.partial(measure, usual), merge_tallies)
    energy = tally.sums.expected_squares
    if tally.finite == math.prod(pair.actual.shape):
        tolerance = usual.for_energy(energy, tally.finite, pair.deciding_dtypes)
    else:
        tolerance = follow_data(pair, usual, energy, pair.deciding_dtypes)
    if tolerance != usual and tally.worst and tally.worst.distance > exact(tolerance.atol):
        tally = pair.fold(functools.partial(measure, tolerance), merge_tallies)
    selected = select_quantiles(pair, criteria.quantiles, tally) if criteria.quantiles else {}
    reason = pair.dtype_problem() if criteria.check_dtype else None
    criteria = criteria._replace(tolerance=tolerance)
    return Comparison(criteria, reason, pair.actual.shape, dtypes, tally, tuple(selected.items()))


def plainly_passes(pair: Pair | str, criteria: Criteria) -> bool:
    """True only if `judge` would pass it. It computes no figures."""
    if isinstance(pair, str) or criteria.limits or (criteria.check_dtype and pair.dtype_problem()):
        return False
    return is_within(pair, criteria.tolerance)
