"""What kind of values one side of a pair holds, whatever its dtype says."""

import functools

from syclops._arrays.axes import boxes
from syclops._arrays.dtypes import DType
from syclops.casts.function import cast
from syclops.comparison.measure import tallies
from syclops.comparison.measure.pieces import fold_here
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.pairing.sides import Side, take_side
from syclops.comparison.rules.tolerance import Tolerance
from syclops.comparison.tally import QuickTally
from syclops.typing import DeviceChoice

_BOX_ELEMENTS = 1 << 22


def all_fit(side: Side, dtype: DType, tolerance: Tolerance, device: DeviceChoice) -> bool:
    """Whether each of its values is within the tolerance of one that the dtype has."""
    measure = functools.partial(tallies.quick_tally, tolerance)
    for box in boxes(side.shape, _BOX_ELEMENTS):
        values = side.on_host(box)
        try:
            rounded = cast(values, dtype.numpy, rounding="nearest", device=device)
        except (OverflowError, ValueError):
            return False
        pair = Pair.of(take_side(rounded), take_side(values), device)
        if fold_here(pair, measure, QuickTally.merge).has_mismatch:
            return False
    return True
