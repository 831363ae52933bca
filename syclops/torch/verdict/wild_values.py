"""A 16-bit baseline that is far off in a few values, which would then excuse all the others.

An angle may wrap in it, a score cross a threshold, or a row of padding be noise. A correct port may
be as far off in other values.
"""

from dataclasses import replace
from typing import NamedTuple

import torch

from syclops.comparison.result import Comparison
from syclops.comparison.rules.baseline import error_of_baseline
from syclops.torch.replay.reference_run import Check
from syclops.torch.verdict.suspects import FAR_WORSE, Suspects, roundoff_of_16_bits

_JUMPS_OTHERWISE = (
    "this precision puts a few values on the wrong side of a threshold, a rounding or a wrap, "
    "so those were left out here; no rounding moves these others"
)
_WILD = 16  # roundoffs of a value and of the typical one
_MOST_WILD = 1 / 4  # of the values
_FEWEST_JUMPS = 8
# Nudged runs miss a few of the jumps that a correct port has.
_LEAST_UNEXPLAINED = 1 / 3


class WildValues(NamedTuple):
    check: Check
    actual: torch.Tensor
    expected: torch.Tensor
    baseline: torch.Tensor
    roundoff: float
    in_baseline: torch.Tensor  # of bools
    in_port: torch.Tensor

    @classmethod
    def of(cls, check: Check, result: Comparison) -> "WildValues | None":
        """None unless the baseline has any."""
        roundoff, triple = roundoff_of_16_bits(result), check.real_triple()
        if not (roundoff and triple):
            return None
        if error_of_baseline(result.verdict.measured.local) < 2 * roundoff:
            return None
        actual, expected, baseline = triple
        sizes = expected.abs().nan_to_num(nan=0, posinf=0)
        most = _WILD * roundoff * (sizes + sizes.median())
        in_baseline, in_port = ((each - expected).abs() > most for each in (baseline, actual))
        return cls(check, *triple, roundoff, in_baseline, in_port) if in_baseline.any() else None

    def without_all(self) -> Check | None:
        """With the wild values of either run set right. None if they are too many."""
        is_wild = self.in_baseline | self.in_port
        return None if int(is_wild.sum()) > _MOST_WILD * is_wild.numel() else self._without(is_wild)

    def jumps(self) -> Suspects | None:
        """Where the port is wild and the baseline far nearer. None unless that is much of its
        error, which it is not in a smooth function."""
        own, honest = ((each - self.expected).abs() for each in (self.actual, self.baseline))
        jumps = self.in_port & (own > FAR_WORSE * honest) & own.isfinite()
        squares, count = own.nan_to_num(nan=0, posinf=0).square(), int(jumps.sum())
        if count < _FEWEST_JUMPS or 4 * squares[jumps].sum() <= squares.sum():
            return None

        def with_only(kept: torch.Tensor) -> Check:
            return self._without((self.in_baseline | self.in_port) & ~kept)

        fewest = max(_FEWEST_JUMPS, _LEAST_UNEXPLAINED * count)
        return Suspects(self.check, self.roundoff, jumps, fewest, with_only, _JUMPS_OTHERWISE)

    def _without(self, places: torch.Tensor) -> Check:
        actual, baseline = (
            torch.where(places, self.expected.to(each.dtype), each)
            for each in (self.actual, self.baseline)
        )
        return replace(self.check, actual=actual, baseline=baseline)
