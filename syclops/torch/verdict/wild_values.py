"""A 16-bit baseline that is far off in a few values, which would then excuse all the others.

An angle may wrap in it, a score cross a threshold, or a row of padding be noise. A correct port may
be as far off in other values.
"""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import torch

from syclops.comparison.result import Comparison
from syclops.comparison.rules.baseline import error_of_baseline
from syclops.torch.replay.baseline_run import BaselineRun
from syclops.torch.replay.reference_run import Check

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
        local = result.verdict.measured.local
        if not (local and local.dtype.is_float and local.dtype.bits == 16):
            return None
        roundoff = 2.0**-local.dtype.digits
        if error_of_baseline(local) < 2 * roundoff or not (triple := check.real_triple()):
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

    def jumps(self) -> torch.Tensor | None:
        """Where the port is wild and the baseline far nearer. None unless that is much of its
        error, which it is not in a smooth function."""
        own, honest = self._distance(self.actual), self._distance(self.baseline)
        jumps = self.in_port & (own > _WILD * honest) & own.isfinite()
        squares = own.nan_to_num(nan=0, posinf=0).square()
        are_telling = int(jumps.sum()) >= _FEWEST_JUMPS and 4 * squares[jumps].sum() > squares.sum()
        return jumps if are_telling else None

    def without_explained(self, jumps: torch.Tensor, nudged: Iterable[BaselineRun]) -> Check | None:
        """With only the jumps that no nudged run has. None if those are too few to tell."""
        own, unexplained = self._distance(self.actual), jumps
        for run in nudged:
            values = run.value_at(self.check.place)
            if not isinstance(values, torch.Tensor) or values.shape != own.shape:
                return None
            unexplained = unexplained & (own > 2 * self._distance(values))
        if int(unexplained.sum()) < max(_FEWEST_JUMPS, _LEAST_UNEXPLAINED * int(jumps.sum())):
            return None
        return self._without((self.in_baseline | self.in_port) & ~unexplained)

    def _distance(self, values: torch.Tensor) -> torch.Tensor:
        return (values - self.expected).abs()

    def _without(self, places: torch.Tensor) -> Check:
        actual, baseline = (
            torch.where(places, self.expected.to(each.dtype), each)
            for each in (self.actual, self.baseline)
        )
        return replace(self.check, actual=actual, baseline=baseline)
