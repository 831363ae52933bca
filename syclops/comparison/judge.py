"""From a pair to its verdict. Arrays in memory, in files and on Dask all come through here."""

import functools
from fractions import Fraction

from syclops._arrays.axes import single_axis
from syclops._arrays.dtypes import DType
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.rounding import exact
from syclops.comparison.local_tally import LocalErrors
from syclops.comparison.measure import tallies
from syclops.comparison.measure.local.errors import measure_local_errors
from syclops.comparison.measure.local.typical import LEAST_FILL, has_a_block_of_fills
from syclops.comparison.measure.pieces import Fold, Piece
from syclops.comparison.measure.quantiles import select_quantiles
from syclops.comparison.measure.rows import tally_rows
from syclops.comparison.measurement import Measurement
from syclops.comparison.pairing.pairs import Pair, Roles, SameText, Subject, Unpaired
from syclops.comparison.pairing.sides import take_side
from syclops.comparison.result import Comparison
from syclops.comparison.rules.baseline import errs_as_if_narrow, needs_coarse_sizes
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.figures import ROW_NEEDS, Needs
from syclops.comparison.rules.options import Options
from syclops.comparison.rules.tolerance import LEAST_NEGATIVE_FILL, Tolerance
from syclops.comparison.rules.verdict import Ruling, decide, without_values
from syclops.comparison.tally import Energy, QuickTally, RowTally, Tally, add_fields

# Host arrays of up to so many elements go in as float64, so that one kernel serves all dtypes.
MOST_WIDENED = 1 << 14
# A larger distance is left to the full comparison. This one suits the kernel's fastest test.
_LARGEST_QUICK_DISTANCE = 1e38
_SLACK = 2**-10  # by which rounding may take a probability beyond 0 or 1


@in_default_mode
def all_close(pair: Pair, fold: Fold, asked: Tolerance, quick: QuickTally | None = None) -> bool:
    """What `allclose` returns. `quick` is the first pass's tally, if a stack has given it."""
    if pair.shape_flaw():
        return False
    tolerance = asked.for_dtypes(pair.deciding_dtypes)
    if quick is None:
        measure = functools.partial(tallies.quick_tally, tolerance, widen=pair.size <= MOST_WIDENED)
        quick = fold(pair, measure, QuickTally.merge)
    if quick.has_mismatch or pair.mask_flaw(quick.included):
        return False
    # For data of ordinary size, the kernel's estimate shows that the default stands.
    if tolerance.suits(Energy(quick.least_energy, quick.included)):
        return True
    lowered = lowered_for_small_data(pair, fold, tolerance, pair.deciding_dtypes)
    return lowered == tolerance or all_close(pair, fold, lowered._replace(is_given=True))


def plainly_passes(
    pair: Pair, fold: Fold, criteria: Criteria, quick: QuickTally | None = None
) -> bool:
    """True only if `judge` would pass it. The criteria must be such as `has_quick_route`."""
    tolerance = criteria.tolerance
    if not criteria.uses_tolerance:  # then only NaNs and infinities can be mismatched
        tolerance = tolerance._replace(atol=_LARGEST_QUICK_DISTANCE, is_given=True)
    if dtype_flaw(pair, criteria) or not all_close(pair, fold, tolerance, quick):
        return False
    if pair.sides.baseline is None:
        return not criteria.has_baseline
    local = measure_local_errors(pair, fold, may_overstate=True)
    if needs_coarse_sizes(local) or errs_as_if_narrow(local):
        return False
    measured = Measurement(shape=pair.shape, dtypes=pair.dtypes, local=local)
    return decide(criteria.for_baseline(local), measured).passed


def lowered_for_small_data(
    pair: Pair, fold: Fold, tolerance: Tolerance, deciding_dtypes: tuple[DType, ...]
) -> Tolerance:
    """The default tolerance that suits the expected values. It takes a pass over them."""
    if not pair.sides.expected.dtype.is_float or pair.sides.expected.keeps_default_atol:
        return tolerance
    energy = fold(pair, tallies.expected_energy, add_fields)
    return tolerance.for_energy(energy, deciding_dtypes)


@in_default_mode
def judge(
    subject: Subject, fold: Fold, criteria: Criteria, tally: Tally | None = None
) -> Comparison:
    """`tally` is the first pass's, if a stack has given it."""
    if isinstance(subject, SameText):
        ruling = Ruling(True, "the texts are equal")
        return Comparison(without_values(criteria, Measurement(), ruling))
    if isinstance(subject, Unpaired):
        ruling = Ruling(False, subject.reason, is_flaw=True)
        return Comparison(without_values(criteria, Measurement(), ruling))
    criteria = criteria._replace(tolerance=criteria.tolerance.for_dtypes(subject.deciding_dtypes))
    if flaw := subject.shape_flaw():
        ruling = Ruling(False, flaw, is_flaw=True)
        return Comparison(without_values(criteria, Measurement(dtypes=subject.dtypes), ruling))
    if subject.is_complex and subject.own_shape and criteria.needs & ROW_NEEDS:
        # The user counts the axes of the array as it was given, without that of the parts.
        criteria = criteria._replace(axis=single_axis(criteria.axis, len(subject.own_shape)))
    return _judge_values(subject, fold, criteria, tally)


def passed_without_values(reason: str) -> Comparison:
    """For something that has no values of its own to be judged."""
    criteria = Criteria.parse(Options())
    return Comparison(without_values(criteria, Measurement(), Ruling(True, reason)))


def _judge_values(pair: Pair, fold: Fold, criteria: Criteria, tally: Tally | None) -> Comparison:
    needs = criteria.needs
    # A pair that was stacked has the kernel for its own dtypes loaded already.
    widen = tally is None and pair.size <= MOST_WIDENED
    if tally is None:
        measure = functools.partial(_first_pass, criteria.tolerance, widen, needs)
        tally = fold(pair, measure, Tally.merge)
    elif Needs.TOTALS in needs:
        tally = tally._replace(totals=fold(pair, tallies.totals, add_fields))

    tolerance = _final_tolerance(pair, fold, criteria.tolerance, tally)
    was_lowered = tolerance != criteria.tolerance
    if was_lowered and tally.worst and tally.worst.distance > exact(tolerance.atol):
        again = fold(pair, functools.partial(tallies.tally, tolerance, widen=widen), Tally.merge)
        tally = tally._replace(counts=again.counts, first_mismatches=again.first_mismatches)

    levels = criteria.quantiles
    may_be_drowned = criteria.has_a_limit_beside_the_signal and tally.peak >= LEAST_FILL
    may_be_probabilities = Needs.ROW_DIVERGENCES in needs and tally.peak <= 1 + _SLACK
    measured = Measurement(
        shape=pair.shape,
        dtypes=pair.dtypes,
        tally=tally,
        rows=_rows(pair, fold, criteria.axis, needs) if needs & ROW_NEEDS else RowTally(),
        local=_local_errors(pair, fold) if Needs.LOCAL_ERRORS in needs else None,
        quantiles=select_quantiles(pair, fold, levels, tally) if levels else {},
        is_masked=pair.sides.mask is not None,
        is_shapeless=pair.sides.actual.is_shapeless and pair.sides.expected.is_shapeless,
        has_a_block_of_fills=may_be_drowned and has_a_block_of_fills(pair, fold, tally.peak),
        holds_probabilities=may_be_probabilities and _holds_probabilities(pair, fold),
        data_range=criteria.data_range,
    )
    flaw = pair.mask_flaw(tally.counts.included) or dtype_flaw(pair, criteria)
    criteria = criteria.for_measured(measured)._replace(tolerance=tolerance)
    return Comparison(decide(criteria, measured, flaw))


def dtype_flaw(pair: Pair, criteria: Criteria) -> str | None:
    return pair.dtype_flaw() if criteria.check_dtype else None


def _first_pass(tolerance: Tolerance, widen: bool, needs: set[Needs], piece: Piece) -> Tally:
    """All that can be measured while a piece is at hand, so that a file is read once."""
    tally = tallies.tally(tolerance, piece, widen=widen)
    if Needs.TOTALS in needs:
        tally = tally._replace(totals=tallies.totals(piece))
    return tally


def _final_tolerance(pair: Pair, fold: Fold, tolerance: Tolerance, tally: Tally) -> Tolerance:
    may_have_fills = tally.peak >= LEAST_NEGATIVE_FILL
    least_squares = Fraction(0) if may_have_fills else tally.sums.expected_squares
    energy = Energy(least_squares, tally.counts.included)
    if tolerance.suits(energy) or pair.sides.expected.keeps_default_atol:
        return tolerance
    # The tally lacks the finite expected values whose actual ones are not finite.
    if tally.finite == tally.counts.included and not may_have_fills:
        return tolerance.for_energy(energy, pair.deciding_dtypes)
    return lowered_for_small_data(pair, fold, tolerance, pair.deciding_dtypes)


def _local_errors(pair: Pair, fold: Fold) -> LocalErrors:
    local = measure_local_errors(pair, fold)
    if errs_as_if_narrow(local):
        local = measure_local_errors(pair, fold, as_if_narrow=True)
    if needs_coarse_sizes(local):
        return measure_local_errors(pair, fold, is_coarse=True, as_if_narrow=not local.is_wide)
    return local


def _holds_probabilities(pair: Pair, fold: Fold) -> bool:
    """Whether all the expected values lie from 0 to 1."""
    expected = pair.sides.expected
    sides = Roles(expected, take_side(0.5), None if expected.is_scalar else pair.sides.mask)
    return all_close(Pair(sides, pair.device), fold, Tolerance(atol=0.5 + _SLACK))


def _rows(pair: Pair, fold: Fold, axis: int, needs: set[Needs]) -> RowTally:
    if not pair.shape:  # a single value is a row of one
        pair = Pair(pair.sides.map(lambda side: side.with_new_axes(before=1)), pair.device)
    return tally_rows(pair, fold, single_axis(axis, len(pair.shape)), needs)
