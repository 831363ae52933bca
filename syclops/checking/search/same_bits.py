"""Calling a function again in ways that must not change its answer."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops.checking.inputs.layouts import PLAIN, Layout
from syclops.checking.inputs.space import Space
from syclops.checking.inputs.trials import Trial


class Repeat(NamedTuple):
    cause: str
    trial: Trial
    axis: int | None = None  # along which the first result is cut, to be held against this one
    start: int = 0

    def part_of(self, result: NDArray[Any], other: NDArray[Any]) -> NDArray[Any]:
        if self.axis is None:
            return result
        return result.take(range(self.start, self.start + other.shape[self.axis]), self.axis)


def repeats(
    trial: Trial, causes: tuple[str, ...], space: Space, views: tuple[Layout, ...]
) -> Iterator[Repeat]:
    if "rerun" in causes:
        yield Repeat("rerun", trial)
    if "layout" in causes:
        seen = {trial.layouts}
        for layout in (PLAIN, *views):
            other = trial.laid_out(layout)
            if other.layouts not in seen:
                seen.add(other.layouts)
                yield Repeat("layout", other)
    for name, axis in space.batches.items() if "batch" in causes else ():
        extent = trial.extents[name]
        runs = {(0, 1), (extent - 1, extent), (extent // 2, extent)} if extent > 1 else ()
        for start, stop in sorted(runs):
            yield Repeat("batch", trial.only(name, start, stop), axis, start)


def differences(first: NDArray[Any], second: NDArray[Any], *, is_usual: bool) -> NDArray[np.bool_]:
    """All NaNs are alike here, and in the usual domain so are the two zeros."""
    differs = (first != second) & ~(np.isnan(first) & np.isnan(second))
    if not is_usual:
        differs |= (first == 0) & (np.signbit(first) != np.signbit(second))
    return np.asarray(differs)
