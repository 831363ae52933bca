"""Moving the inputs of a trial by a step or two, to see how the results follow."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from syclops._arrays.dtypes import FLOAT32, DType
from syclops.checking.answers.expected import roundoff
from syclops.checking.inputs.domains import in_dtype
from syclops.checking.inputs.trials import Values

# In roundoffs. The smaller moves any value to its neighbour.
_SIZES = np.array([2, -4, -2, 4])
_FAR, HAIR = 2.0**-9, 2.0**-45


def nudged(
    values: Values, dtype: DType, random: np.random.Generator | None = None, is_far: bool = False
) -> Iterator[tuple[int, Values]]:
    """Each with the operand that was moved. Zeros, infinities and NaNs stay as they are.

    Each element gets each size of nudge once. So the bound of an elementwise function owes nothing
    to luck, or to the element's place. Without `random`, neighbours are sure to move unalike.
    """
    given = tuple(array.astype(dtype.numpy) for array in values)
    relative = max(roundoff(dtype), _FAR) if is_far else roundoff(dtype)
    finest_roundoff = min(roundoff(dtype), roundoff(FLOAT32))
    for operand, array in enumerate(values):
        wide = array.astype(np.float64)
        may_move = np.isfinite(wide) & (wide != 0)
        step = np.maximum(relative * np.abs(wide), 2.0**dtype.unit_exponent)
        if is_far:  # a tiny value must move enough to round otherwise in a sum with one
            step = np.maximum(step, np.minimum(np.abs(wide) / 8, 4 * finest_roundoff))
        first: Any
        if random is None:
            first = sum(np.indices(wide.shape, sparse=True))
        else:
            first = random.integers(_SIZES.size, size=wide.shape)
        scale = random.uniform(0.5, 1) if random and is_far else 1
        for nth in range(_SIZES.size):
            moved = in_dtype(wide + scale * step * _SIZES[(first + nth) % _SIZES.size], dtype)
            moved = np.where(may_move, moved, given[operand])
            yield operand, (*given[:operand], moved, *given[operand + 1 :])


def both_ways(values: Values, size: float = HAIR, seed: int = 0) -> tuple[Values, Values]:
    """All moved at once, in float64. A hair is far less than float32 could tell."""
    random = np.random.default_rng(seed)
    wide = [array.astype(np.float64) for array in values]
    hairs = [
        size * random.uniform(0.25, 1, a.shape) * random.choice([-1, 1], a.shape) for a in wide
    ]
    one_way, other_way = (
        tuple(np.asarray(array * (1 + sign * hair)) for array, hair in zip(wide, hairs))
        for sign in (1, -1)
    )
    return one_way, other_way
