"""Which of many arrays a mask applies to."""

import enum
import re

from syclops._arrays.axes import Shape, broadcasts_to
from syclops.comparison.pairing.pairs import Pair

# Such an array has its heads before its tokens, and may have more tokens than the mask.
_CACHE = re.compile(r"cache|past_key_values|\bpresent\b|\b(key|value)s?$")


class Fit(enum.Enum):
    SURE = enum.auto()
    BY_CHANCE = enum.auto()
    NONE = enum.auto()


def mask_fits(mask: Shape, shape: Shape) -> bool:
    """A mask covers the leading axes, where NumPy's broadcasting starts from the last."""
    return broadcasts_to(mask[::-1], shape[::-1])


class MaskUse:
    """One mask, and the shapes of all the arrays for which it was given."""

    def __init__(self, mask: Shape, shapes: list[Shape], *, is_named: bool):
        self._mask = mask
        # An override whose arrays are all alike names each of them as well as it could name one.
        self._is_for_one = len(set(shapes) if is_named else shapes) == 1
        self._most_axes = max(map(len, shapes), default=0)
        self._misfits: dict[Shape, None] = {}  # an ordered set
        self.has_fitted = False

    def fit(self, name: str, pair: Pair) -> Fit:
        # A pair of unequal shapes fails anyway, which says more than an error about the mask.
        if pair.shape_flaw():
            self.has_fitted = True
            return Fit.SURE
        if not mask_fits(self._mask, pair.shape):
            self._misfits[pair.shape] = None
            return Fit.NONE
        self.has_fitted = True
        return Fit.BY_CHANCE if self._may_be_chance(name, pair.own_shape) else Fit.SURE

    def complaint(self) -> str:
        shapes = ", ".join(map(str, list(self._misfits)[:5]))
        return f"the mask has shape {self._mask}, which fits the leading axes of none of {shapes}"

    def _may_be_chance(self, name: str, shape: Shape) -> bool:
        """As when a model has as many heads, or as many features, as its input has tokens."""
        if self._is_for_one:
            return False
        if len(shape) <= len(self._mask) < self._most_axes:
            return True
        if len(shape) == 4 and len(self._mask) == 2 and _CACHE.search(name):
            return True
        long_axes = [axis for axis, length in enumerate(self._mask) if length != 1]
        return bool(long_axes) and self._mask[long_axes[-1]] in shape[long_axes[-1] + 1 :]
