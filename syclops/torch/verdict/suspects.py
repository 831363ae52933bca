"""Values that the comparator lets pass, though the port is far off in them and the baseline not.

One run of the baseline may have been lucky there. Nudged runs tell whether rounding can do that.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import torch

from syclops.comparison.result import Comparison
from syclops.torch.replay.baseline_run import BaselineRun
from syclops.torch.replay.reference_run import Check

FAR_WORSE = 16  # times the baseline's error in the same value
# In more values, a channel has rows enough for the comparator to know its size.
_FEW_VALUES = 64
_NOISE = 2**-24  # of the largest value
_IS_SMALL = "this value is small beside the others, so it was judged alone; no rounding moves it so"


class Unexplained(NamedTuple):
    stand_in: Check
    cause: str


class Suspects(NamedTuple):
    check: Check
    roundoff: float
    places: torch.Tensor  # of bools
    fewest: float  # of them that must stay unexplained
    stand_in: Callable[[torch.Tensor], Check]  # in which the unexplained ones show
    cause: str

    def unexplained_by(self, nudged: Sequence[BaselineRun]) -> Unexplained | None:
        """None if the runs are as far off in too many of the places.

        A run that did not get so far explains nothing.
        """
        if not (pair := self.check.real_pair()):
            return None
        (actual, expected), places, cause = pair, self.places, self.cause
        for run in nudged:
            if (values := run.tensor_for(self.check)) is None:
                cause = _rounding_is_untried(run)
            else:
                places = places & ((actual - expected).abs() > 2 * (values - expected).abs())
        is_enough = int(places.sum()) >= self.fewest
        return Unexplained(self.stand_in(places), cause) if is_enough else None


def _rounding_is_untried(run: BaselineRun) -> str:
    return (
        "a few values are far off; to tell whether rounding can do that, the reference was rerun "
        f"with other roundings, but {run.why_a_tensor_is_missing}; so check the port in float32"
    )


def roundoff_of_16_bits(result: Comparison) -> float | None:
    """None unless its baseline has such a dtype."""
    local = result.verdict.measured.local
    is_narrow = local and local.baseline and local.dtype.is_float and local.dtype.bits == 16
    return 2.0**-local.dtype.digits if local and is_narrow else None


def small_values(check: Check, result: Comparison) -> Suspects | None:
    """In a tensor of a few values, each may have a unit of its own, as rain has beside pressure."""
    roundoff, triple = roundoff_of_16_bits(result), check.real_triple()
    if not (roundoff and triple and 0 < triple[0].numel() <= _FEW_VALUES):
        return None
    actual, expected, baseline = triple
    sizes = expected.abs().nan_to_num(nan=0, posinf=0)
    own, honest = ((each - expected).abs() for each in (actual, baseline))
    is_far_off = (own > sizes / 8) & (own > FAR_WORSE * honest) & own.isfinite()
    places = is_far_off & (sizes > _NOISE * sizes.max())

    def alone(kept: torch.Tensor) -> Check:
        actual, expected, baseline = (each.where(kept, 0) for each in triple)
        return replace(check, actual=actual, expected=expected, baseline=baseline)

    return Suspects(check, roundoff, places, 1, alone, _IS_SMALL) if places.any() else None
