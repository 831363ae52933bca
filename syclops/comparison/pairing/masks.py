"""Which of many arrays a mask applies to."""

import enum
import re
from collections.abc import Callable, Mapping

from syclops._arrays.axes import Shape, broadcasts_to
from syclops.comparison.pairing.pairs import Pair

# Such an array has its heads before its tokens, and may have more tokens than the mask.
_CACHE = re.compile(r"cache|(?<!re)present|key|value|kv|(?<![a-z])[kv][_.]?\d*$", re.IGNORECASE)
# What shows an encoder and a decoder: transformers' names for their outputs, or plain names.
_TWO_SEQUENCES = [
    (
        re.compile(r"\bencoder_(last_hidden_state|hidden_states)\b"),
        re.compile(r"\b(logits|last_hidden_state|decoder_hidden_states)\b"),
    ),
    (
        re.compile(r"\b(encoder|src|source)[./_](?!weight|bias|mask)\w"),
        re.compile(r"\b(decoder|tgt|target)[./_](?!weight|bias|mask)\w"),
    ),
]
# A prompt's padding is not that of its continuation.
_GENERATED = re.compile(r"generat(ed|ion)", re.IGNORECASE)
# A mask in any form, such as an additive one, says all that it has to say in the padding.
_A_MASK = re.compile(r"masks?($|[./]|_?\d)", re.IGNORECASE)


class Fit(enum.Enum):
    SURE = enum.auto()
    BY_CHANCE = enum.auto()
    NONE = enum.auto()


def mask_fits(mask: Shape, shape: Shape) -> bool:
    """A mask covers the leading axes, where NumPy's broadcasting starts from the last."""
    return broadcasts_to(mask[::-1], shape[::-1])


class MaskUse:
    """One mask, and the shapes of all the arrays for which it was given."""

    def __init__(
        self,
        mask: Shape,
        shapes: Mapping[str, Shape],
        holds_the_mask: Callable[[str, Pair], bool],
        has_another_mask: Callable[[], bool],
        *,
        is_named: bool,
    ):
        self._mask = mask
        self._holds_the_mask = holds_the_mask
        # An override whose arrays are all alike names each of them as well as it could name one.
        self._is_for_one = len(set(shapes.values()) if is_named else shapes) == 1
        self._most_axes = max(map(len, shapes.values()), default=0)
        # With as many tokens on both sides, nothing tells whose padding the mask has.
        fitting = [name for name, shape in shapes.items() if mask_fits(mask, shape)]
        self._has_its_own_array = any(shape[: len(mask)] == mask for shape in shapes.values())
        self._fits_two_sequences = any(
            all(any(map(side.search, fitting)) for side in sides) for sides in _TWO_SEQUENCES
        )
        self._is_one_of_several = not self._is_for_one and has_another_mask()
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
        if self._is_for_one:
            return Fit.SURE
        # Masked by itself, a wrong mask would always pass.
        if _A_MASK.search(name):
            return Fit.BY_CHANCE
        is_in_doubt = self._may_be_chance(name, pair.own_shape) or self._holds_the_mask(name, pair)
        return Fit.BY_CHANCE if is_in_doubt else Fit.SURE

    def complaint(self) -> str:
        shapes = ", ".join(map(str, list(self._misfits)[:5]))
        return f"the mask has shape {self._mask}, which fits the leading axes of none of {shapes}"

    def _may_be_chance(self, name: str, shape: Shape) -> bool:
        """As when a model has as many heads, or as many features, as its input has tokens."""
        if self._fits_two_sequences or self._is_one_of_several or _GENERATED.search(name):
            return True
        if len(shape) <= len(self._mask) < self._most_axes:
            return True
        if self._has_its_own_array and shape[: len(self._mask)] != self._mask:
            return True  # it only broadcasts, as that of one sequence does to a weight
        if len(shape) == 4 and len(self._mask) == 2 and _CACHE.search(name):
            return True
        long_axes = [axis for axis, length in enumerate(self._mask) if length != 1]
        return bool(long_axes) and self._mask[long_axes[-1]] in shape[long_axes[-1] + 1 :]
