"""Masks that lie among the results, beside the one that the user gave."""

import math
import re
from collections.abc import Collection, Iterator

from syclops.comparison.judge import all_close, judge
from syclops.comparison.measure.pieces import fold_here
from syclops.comparison.pairing.company import Company
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.pairing.sides import Side
from syclops.comparison.rules.criteria import Criteria
from syclops.comparison.rules.options import Options
from syclops.comparison.rules.tolerance import Tolerance

_MASK = re.compile("mask", re.IGNORECASE)


class SavedMasks:
    """`names` are the arrays for which the mask was given, or None for all."""

    def __init__(self, given: Side, company: Company, names: Collection[str] | None):
        self._given = given
        self._company = company
        self._names = names
        self._is_the_given: dict[str, bool] = {}

    def holds(self, name: str, pair: Pair) -> bool:
        """Whether either side of a pair is the given mask."""
        if name not in self._is_the_given:
            exactly = Tolerance(atol=0)
            self._is_the_given[name] = self._may_be_a_mask(name, pair) and any(
                all_close(each, fold_here, exactly) for each in self._beside_the_given(pair)
            )
        return self._is_the_given[name]

    def has_another(self) -> bool:
        """Whether they hold the padding of another step, batch or sequence."""
        lone = self._company.lone_arrays(self._names, _MASK)
        if lone is None:
            return True  # nothing shows that it is the given mask
        arrays = self._company.pairs(self._names) | lone
        alike = {name: pair for name, pair in arrays.items() if self._may_be_a_mask(name, pair)}
        same = {name for name, pair in alike.items() if self.holds(name, pair)}
        # If b0/valid is the given mask, then b1/valid is a mask too.
        kinds = set(map(_kind, same))
        return any(
            (_MASK.search(name) or _kind(name) in kinds) and not self._is_inverse(pair)
            for name, pair in alike.items()
            if name not in same
        )

    def _may_be_a_mask(self, name: str, pair: Pair) -> bool:
        return bool(self._sides_of_its_shape(pair) and (pair.is_integer or _MASK.search(name)))

    def _sides_of_its_shape(self, pair: Pair) -> list[Side]:
        """But for axes of length one, as in the (batch, 1, 1, tokens) that attention takes."""
        sides = pair.sides.actual, pair.sides.expected
        return [side for side in sides if _long_axes(side) == _long_axes(self._given)]

    def _is_inverse(self, pair: Pair) -> bool:
        """It differs everywhere, as one does that marks the same padding with True or -inf."""
        exactly = Criteria.parse(Options(atol=0))
        results = (judge(each, fold_here, exactly) for each in self._beside_the_given(pair))
        return all(result.mismatches == math.prod(self._given.shape) for result in results)

    def _beside_the_given(self, pair: Pair) -> Iterator[Pair]:
        for side in self._sides_of_its_shape(pair):
            yield Pair.of(side.squeezed(), self._given.squeezed(), pair.device)


def _long_axes(side: Side) -> list[int]:
    return [length for length in side.shape if length != 1]


def _kind(name: str) -> str:
    """Its last part that is more than a number."""
    return re.split("[./]", re.sub(r"\W?\d+", "", name))[-1]
