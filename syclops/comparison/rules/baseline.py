"""Judging local errors by those of a baseline. docs/baselines.md gives the reasons."""

import math
from collections.abc import Mapping
from fractions import Fraction
from typing import Literal, NamedTuple

from syclops._arrays.axes import Shape, format_index
from syclops._arrays.dtypes import FLOAT16, DType
from syclops._arrays.rounding import Number, exact, scaled
from syclops.comparison.local_tally import Errors, LocalErrors, WorstLine
from syclops.comparison.measurement import Measurement
from syclops.comparison.rules.arithmetic import ratio, root_ratio

NARROW_LIMITS = {"error_ratio": 4, "max_error_ratio": 10}
# A 16-bit kernel sums in float32, and its last rounding hides the order of the sum. In a wider one
# that order is all of the error: a plain loop errs several times as much as a BLAS does.
WIDE_LIMITS = {"error_ratio": 16, "max_error_ratio": 40}
# With fewer values than this, a wide baseline may have had next to no error by luck.
_ENOUGH_VALUES = 8
# A line of zeros has local errors of about a half, and seldom of less than this.
_ERROR_OF_A_LOST_LINE = Fraction(1, 3)
NOTABLE_ERROR = 0.02  # of a baseline, which the text then mentions
BLINDING_ERROR = 0.05  # beside which a pass says little
_MOST_FIELDS = 256
# So few lines may each have a unit of its own, and a detector may have just one wrong score in one.
# Among more lines, it would show beside the other scores.
FEW_FIELDS = 16
# A baseline whose usual error in a line is larger has errors that travelled from earlier layers.
MOST_ROUNDOFFS_OF_ONE_LAYER = 2
SQUARE_OF_NOISE = Fraction(1, 2**24) ** 2

Kind = Literal["element", "row", "column", "channel", "columns"]


class Place(NamedTuple):
    """An element, a row, a column or a channel, whose index lacks the axes along which it runs.
    Or a band of columns, whose index is a start, a stop and a step."""

    kind: Kind
    index: Shape  # type: ignore[assignment]  # the natural name, though tuples have that method

    def __str__(self) -> str:
        if self.kind == "columns":
            start, stop, step = self.index
            return f"[..., {start}:{stop}]" if step == 1 else f"[..., {start}::{step}]"
        return f"{self.kind} {format_index(self.index)}" if self.index else f"the only {self.kind}"


def default_limits(local: LocalErrors) -> Mapping[str, Number]:
    return WIDE_LIMITS if local.is_wide else NARROW_LIMITS


def error_ratio(measured: Measurement) -> float | None:
    """The root mean square of the local errors, over the baseline's."""
    local = measured.local
    if local is None or local.actual.index is None:
        return None
    return root_ratio(_squares(local.actual) / local.counted, usual_square(local))


def max_error_ratio(measured: Measurement) -> float | None:
    return max(ratios_by_place(measured).values(), default=None)


def worst_place(measured: Measurement) -> Place | None:
    ratios = ratios_by_place(measured)
    return max(ratios, key=lambda place: ratios[place], default=None)


def ratios_by_place(measured: Measurement) -> dict[Place, float]:
    """The worst element, and line of each kind, with their errors over the baseline's."""
    local = measured.local
    if local is None or local.actual.index is None:
        return {}
    ratios = {Place("element", local.actual.index): ratio(local.actual.largest, largest(local))}
    worst_lines: list[tuple[Kind, WorstLine | None]] = [
        ("row", local.row),
        ("column", local.column),
        ("channel", local.channel),
        ("columns", local.stretch),
        ("columns", local.band),
    ]
    for kind, line in worst_lines:
        if line:
            place = Place(kind, line.position)
            ratios[place] = max(math.sqrt(line.squared_ratio), ratios.get(place, 0))
    return ratios


def error_of_baseline(local: LocalErrors | None) -> float:
    """Its local errors as a share of those that all zeros would have, or zero without one."""
    if local is None or local.baseline is None:
        return 0
    # Where expected is all zeros, so are their errors.
    return math.sqrt(local.baseline.squares / (local.of_zeros.squares or max(local.counted, 1)))


def usual_square(local: LocalErrors) -> Fraction:
    """The baseline's mean squared error, but no less than rounding to its dtype may cause."""
    count = max(local.counted, 1)
    if local.baseline is None:
        return _squares_of_rounding(local) / count
    return max(_squares(local.baseline) / count, (_floor(local) / 4) ** 2)


def usual_square_of_a_line(local: LocalErrors) -> Fraction:
    """The least that the baseline's mean squared error counts as, in any row or column.

    Errors that earlier layers have magnified pile up in a few lines, and not in the same ones in
    every run. The baseline's largest error shows how much they do, but may be one wild element's.
    """
    usual = max(usual_square(local), least_usual_square(local.dtype))
    blinding = _ERROR_OF_A_LOST_LINE / exact(default_limits(local)["max_error_ratio"])
    return max(usual, min((largest(local) / 3) ** 2, 9 * usual, blinding**2))


def least_square_of_a_lost_line(usual_square: Fraction, channels: int) -> Fraction:
    """The same, for a line of which actual has lost many values, and the baseline has not.

    A few channels may be fields with units of their own, as scores are beside boxes in pixels.
    Among many, some are all but nothing, as a GELU's dead ones are, and correct code loses those.
    line_ratios.cl holds a line that has lost values of both signs to SQUARE_OF_NOISE all the same.
    """
    return min(usual_square, SQUARE_OF_NOISE) if channels <= _MOST_FIELDS else usual_square


def far_worse(is_wide: bool) -> int:
    """No correct code makes most elements of a line err so many times as much as the baseline.

    In a wide dtype the order of a long sum matters much, but a narrow one's last rounding hides it.
    """
    return 250 if is_wide else 30


def least_usual_square(baseline: DType) -> Fraction:
    return (_roundoff(baseline) / 4) ** 2


def largest(local: LocalErrors) -> Fraction:
    """The same for the baseline's largest error."""
    return max(local.baseline.largest if local.baseline else Fraction(0), _floor(local))


def largest_distance(local: LocalErrors) -> Fraction:
    """The same for its largest distance from expected."""
    peak = max(local.of_zeros.largest_distance, smallest_normal(local.dtype))
    own = local.baseline.largest_distance if local.baseline else Fraction(0)
    return max(own, peak * _floor(local))


def distance_ratio(local: LocalErrors) -> float:
    return ratio(local.actual.largest_distance, largest_distance(local))


def distance_limit(local: LocalErrors, limits: Mapping[str, Number]) -> Number:
    """A limit that the user made tighter is meant for the local errors alone."""
    return max(limits["max_error_ratio"], default_limits(local)["max_error_ratio"])


def zeros_would_pass(local: LocalErrors, limits: Mapping[str, Number]) -> bool:
    """Whether the baseline is so poor that its limits cannot tell a result from none."""
    zeros = local.of_zeros
    return bool(
        zeros.largest_distance
        and root_ratio(zeros.squares / local.counted, usual_square(local)) <= limits["error_ratio"]
        and ratio(zeros.largest, largest(local)) <= limits["max_error_ratio"]
        and ratio(zeros.largest_distance, largest_distance(local)) <= distance_limit(local, limits)
    )


def needs_coarse_sizes(local: LocalErrors) -> bool:
    """Whether most values are so small that the baseline has next to no digits of them."""
    if local.baseline is None or not (local.baseline.squares and local.of_zeros.largest_distance):
        return False
    limit = default_limits(local)["error_ratio"]
    return root_ratio(local.of_zeros.squares, local.baseline.squares) <= limit


def errs_as_if_narrow(local: LocalErrors) -> bool:
    """Whether a wide baseline errs as a 16-bit one does, which no order of its sums causes.

    It may have been widened to be saved or printed, or have only its last step in float32.
    """
    if not local.is_wide or local.baseline is None:
        return False
    roundoff = _roundoff(FLOAT16)
    # The noise beside a few exact values has large local errors too, but is tiny.
    least_distance = roundoff / 16 * local.of_zeros.largest_distance
    is_far = local.baseline.largest_distance >= least_distance > 0
    return is_far and error_of_baseline(local) >= roundoff / 8


def is_merely_rounded(local: LocalErrors) -> bool:
    """Whether the baseline errs no more than expected would, if it were rounded to that dtype."""
    return local.baseline is not None and local.baseline.squares <= _squares_of_rounding(local)


def smallest_normal(dtype: DType) -> Fraction:
    return scaled(1, dtype.unit_exponent + dtype.fraction_bits)


def _squares(errors: Errors) -> Fraction:
    """The kernels drop tiny squares. A baseline of integers has no floor to hide that loss."""
    return errors.squares or min(errors.largest, Fraction(1)) ** 2


def _squares_of_rounding(local: LocalErrors) -> Fraction:
    """Rounding to nearest moves a value by 0.43 roundoffs of it, as a root mean square."""
    return local.of_zeros.squares * (_roundoff(local.dtype) / 2) ** 2


def _floor(local: LocalErrors) -> Fraction:
    """The unit roundoff, doubled for each value that a wide baseline has too few."""
    if local.baseline is None or not is_wide_dtype(local.dtype):
        return _roundoff(local.dtype)
    return _roundoff(local.dtype) * scaled(1, max(0, _ENOUGH_VALUES - local.counted))


def _roundoff(dtype: DType) -> Fraction:
    return scaled(1, -dtype.digits) if dtype.is_float else Fraction(0)


def is_wide_dtype(dtype: DType) -> bool:
    return dtype.is_float and dtype.bits >= 32
