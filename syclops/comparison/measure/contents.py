"""What kind of values one side of a pair holds, whatever its dtype says."""

from syclops._arrays.axes import boxes
from syclops._arrays.dtypes import DType
from syclops.casts.function import cast
from syclops.comparison.pairing.sides import Side
from syclops.typing import DeviceChoice

_BOX_ELEMENTS = 1 << 22


def all_fit(side: Side, dtype: DType, device: DeviceChoice) -> bool:
    """Whether that dtype holds each of its values exactly."""
    try:
        for box in boxes(side.shape, _BOX_ELEMENTS):
            cast(side.on_host(box), dtype.numpy, rounding="exact", device=device)
    except (OverflowError, ValueError):
        return False
    return True
