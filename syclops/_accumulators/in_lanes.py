"""Accumulators that have only Lanes. They serve the rows skeleton, which needs no State."""

import functools

from syclops._kernel.declarations import Accumulator, Lane
from syclops._kernel.structs import Struct

_NO_STATE = Struct("NoState")

HIGHEST = Accumulator("_accumulators/highest.cl", _NO_STATE, {"value": Lane("real", "-INFINITY")})


@functools.cache
def estimated_sum(levels: int) -> Accumulator:
    """Each level adds about a real's digits to its precision."""
    lanes = {"level": Lane("real", "0", levels), "sizes": Lane("real")}
    return Accumulator("_accumulators/estimated_sum.cl", _NO_STATE, lanes, {"LEVELS": levels})
