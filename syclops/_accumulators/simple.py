"""Accumulators whose lanes can hold any term."""

import functools

from syclops._arrays.dtypes import BY_NAME
from syclops._kernel.declarations import Accumulator, Lane
from syclops._kernel.program import c_integer
from syclops._kernel.structs import LONG, ULONG, Struct

NOWHERE = 2**63 - 1  # the position of no element

COUNT = Accumulator(
    "_accumulators/count.cl", Struct("Count", value=LONG), {"value": Lane("int")}, joins=True
)
LARGEST_NUMBER = Accumulator(
    "_accumulators/largest_number.cl",
    Struct("LargestNumber", digits=ULONG, exponent=LONG, sticky=LONG, kind=LONG),
    {"unused": Lane("char")},
    joins=True,
)


@functools.cache
def lowest(bits: int) -> Accumulator:
    """The lowest of unsigned keys. With no terms it has every bit set."""
    key = BY_NAME[f"uint{bits}"]
    lanes = {"key": Lane(c_integer(key), "-1")}
    return Accumulator(
        "_accumulators/lowest.cl",
        Struct("Lowest", key=ULONG),
        lanes,
        types={"key": key},
        joins=True,
    )


@functools.cache
def first_lowest(bits: int) -> Accumulator:
    """The lowest key, and the first position at which it stands."""
    key = BY_NAME[f"uint{bits}"]
    state = Struct("FirstLowest", key=ULONG, position=LONG)
    lanes = {"key": Lane(c_integer(key), "-1"), "position": Lane("long", "NOWHERE")}
    return Accumulator(
        "_accumulators/first_lowest.cl",
        state,
        lanes,
        types={"key": key},
        scatter_passes=2,
        joins=True,
    )
