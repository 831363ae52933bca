"""Integers that one side holds as floats, as when a converter casts token ids with the weights."""

from syclops.casts.function import cast
from syclops.comparison.judge import all_close
from syclops.comparison.measure.pieces import cut_into_boxes, fold_here
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.rules.tolerance import Tolerance

_LESS_THAN_ONE = Tolerance(atol=1 - 2**-20)


def may_hold_other_integers(pair: Pair) -> bool:
    """One side has integers, and the other's floats are further off than rounding makes them."""
    integers = [dtype for dtype in pair.dtypes if not dtype.is_float]
    if len(integers) != 1 or pair.sides.expected.is_scalar or pair.shape_flaw():
        return False
    if all_close(pair, fold_here, _LESS_THAN_ONE):
        return False
    # Narrow integers may also be pixels or samples, of which the floats are the unrounded values.
    return integers[0].size >= 4 or _has_whole_floats(pair)


def _has_whole_floats(pair: Pair) -> bool:
    actual, expected = pair.sides.actual, pair.sides.expected
    floats = actual if actual.dtype.is_float else expected
    try:
        for box in cut_into_boxes(pair):
            cast(floats.on_host(box), "int64", rounding="exact", device=pair.device)
    except (OverflowError, ValueError):
        return False
    return True
