"""Runs in which every operation gets operands that are a few roundings off.

At a threshold, a rounding or a wrap, such runs show which values a correct port may put on the
other side. The baseline alone shows only those that its own roundings happened to move.
"""

from typing import Any

import torch

from syclops.torch.models import is_plain_float
from syclops.torch.replay.operations import Operation, Proceed
from syclops.torch.state import is_ordinary

# A rounding moves a value by 0.43 roundoffs as a rule, and a port may err 4 times as much.
_ROUNDOFFS = 3
_SEEDS = 0, 1


class Nudger:
    """A handler. Two of one seed and opposite steps move each operand both ways."""

    def __init__(self, seed: int, step: float):
        self._generator = torch.Generator().manual_seed(seed)
        self._step = step

    def __call__(self, proceed: Proceed, operation: Operation) -> Any:
        if operation.is_view:
            return proceed(operation)
        written = set(map(id, operation.written()))
        return proceed(operation.with_each(lambda x: x if id(x) in written else self._nudged(x)))

    def _nudged(self, value: Any) -> Any:
        if not (isinstance(value, torch.Tensor) and is_ordinary(value) and is_plain_float(value)):
            return value
        flags = torch.randint(2, value.shape, generator=self._generator, dtype=torch.int8)
        factors = torch.where(flags.to(value.device).bool(), 1 + self._step, 1 - self._step)
        nudged = (value * factors).to(value.dtype)
        return torch.where(nudged.isfinite(), nudged, value)


def nudgers(roundoff: float) -> list[Nudger]:
    return [Nudger(seed, sign * _ROUNDOFFS * roundoff) for seed in _SEEDS for sign in (1, -1)]
