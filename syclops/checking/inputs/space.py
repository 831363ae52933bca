"""The extents and values that are worth trying on one signature."""

import math
from collections.abc import Mapping
from typing import NamedTuple

from syclops.checking.inputs.shapes import Extents, Signature
from syclops.checking.inputs.trials import Trial

# These keep a check of a quick function to seconds, and its memory to some hundred MiB.
MAX_ELEMENTS = 2**19 + 2**16
MAX_WORK = 2**22
WINDOW = 64  # the inputs of one result of a filter lie within so many places


class Space(NamedTuple):
    plain: Trial  # a small one that the reference answers
    short: Mapping[str, list[int]]  # for each name, the few least extents that the reference takes
    # The names along which results do not depend on each other, each with its axis in the result.
    batches: Mapping[str, int]
    quadratic: frozenset[str] = frozenset()  # names whose square the work grows with
    # The names along which each result is the same formula of a few neighbours, as in a filter.
    sliding: frozenset[str] = frozenset()
    # For each operand, the infinities that it is not given.
    withheld: Mapping[int, tuple[float, ...]] = {}

    @property
    def signature(self) -> Signature:
        return self.plain.signature

    @property
    def least(self) -> Extents:
        return {name: extents[0] for name, extents in self.short.items()}

    def work(self, extents: Extents) -> int:
        """It is taken to be the product of all extents, as in a matrix product."""
        return math.prod(extents.values()) * math.prod(extents[name] for name in self.quadratic)

    def affords(self, extents: Extents) -> bool:
        # Fixed axes may be long. They must leave room for a few lengths of the others.
        most = max(MAX_ELEMENTS, 5 * self.signature.largest_size(self.least))
        return self.work(extents) <= MAX_WORK and self.signature.largest_size(extents) <= most
