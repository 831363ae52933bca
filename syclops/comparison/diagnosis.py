"""Saying what kind of bug a failure is. Samples pick suspects; the whole arrays convict."""

import functools
import itertools
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import BOOL
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import Operand, take
from syclops._arrays.rounding import to_float
from syclops._backend import memory
from syclops._skeletons.call import Call
from syclops.comparison import suspects
from syclops.comparison.criteria import Criteria
from syclops.comparison.judge import is_within, judge
from syclops.comparison.measures import find_verdict, measure_totals
from syclops.comparison.pairs import Pair, Piece
from syclops.comparison.result import Comparison
from syclops.comparison.suspects import Alteration, Arrays, Finding
from syclops.comparison.tally import Verdict
from syclops.comparison.tolerance import Tolerance
from syclops.extrema import functions as extrema

# A stored or Dask array must be read whole, which a report does up to this size.
MOST_BYTES_READ = 128 << 20
_SAMPLE, _FEW_INDICES = 1024, 8
# A cause must shrink the error this much, or it is a lucky fit to noise.
_CLEARLY = 4


def can_diagnose(pair: Pair) -> bool:
    if type(pair) is Pair:
        return True
    return (
        sum(math.prod(s.shape) * s.dtype.size for s in pair.sides.values()) <= 2 * MOST_BYTES_READ
    )


@in_default_mode
def find_causes(pair: Pair, result: Comparison) -> tuple[Finding, ...]:
    """`result` is the pair's own."""
    if result.passed or 0 in pair.actual.shape:
        return ()
    inquiry = _Inquiry(pair, result)
    findings = inquiry.rearranged(suspects.permutations(inquiry.arrays))
    if result.shape is None:
        return tuple(findings)
    if not (result.max_abs_diff or result.nonfinite_mismatches):
        return ()
    findings += inquiry.rearranged(suspects.interleavings(inquiry.arrays))
    findings += inquiry.shifted()
    findings += inquiry.altered(suspects.byte_orders(inquiry.arrays))
    findings += inquiry.altered(suspects.precisions(inquiry.arrays, inquiry.device), clearly=True)
    for kind, estimate in inquiry.constants():
        findings += inquiry.altered(
            suspects.constants(kind, estimate, inquiry.device), clearly=True
        )
    return tuple(findings or inquiry.regions())


def host_copy(operand: Operand) -> NDArray[Any]:
    array = memory.to_host(operand)
    return array if array.dtype.isnative else array.astype(operand.dtype.numpy)


def probe_tolerance(result: Comparison) -> Tolerance:
    """That of the verdict; or, where limits decide, one that every element of a good port meets."""
    criteria = result.criteria
    if criteria.every_element_counts or not result.max_abs_diff:
        return criteria.tolerance._replace(given=True)
    ratio = result.max_error_ratio or math.inf
    allowed = dict(criteria.limits).get("max_error_ratio", 10) * result.max_abs_diff / ratio
    if result.tally.baseline is None or not math.isfinite(allowed):
        allowed = result.max_abs_diff / _CLEARLY**2
    return Tolerance.parse(atol=min(allowed, 1e308), equal_nan=criteria.tolerance.equal_nan)


class _Inquiry:
    def __init__(self, pair: Pair, result: Comparison):
        whole = {
            name: side.read(tuple([slice(0, n) for n in side.shape]))
            for name, side in pair.sides.items()
        }
        self.device, self._result = Call(pair.choice, *whole.values()).device, result
        self.arrays = {name: host_copy(operand) for name, operand in whole.items()}
        shape = pair.expected.shape if result.shape is None else result.shape
        self.arrays |= {
            name: np.broadcast_to(a, shape) for name, a in self.arrays.items() if name != "x"
        }
        self._probe = probe_tolerance(result)
        criteria = result.criteria
        self._criteria: Criteria = criteria._replace(
            check_dtype=False, figures=tuple(dict(criteria.limits))
        )
        if result.shape is not None:
            self._criteria = self._criteria._replace(
                tolerance=criteria.tolerance._replace(given=criteria.every_element_counts)
            )

    def rearranged(self, candidates: Iterable[suspects.Rearrangement]) -> list[Finding]:
        found = (finding for finding, parts in candidates if self._all_agree(parts))
        return [*itertools.islice(found, 1)]

    def shifted(self) -> list[Finding]:
        for (finding, parts), unshifted in suspects.shifts(self.arrays):
            if self._all_agree(parts) and not self._agrees(unshifted):
                return [finding]
        return []

    def altered(self, candidates: Iterable[Alteration], *, clearly: bool = False) -> list[Finding]:
        samples = [*self._samples(self.arrays)]
        for finding, change in candidates:
            if all(self._may_agree(change(sample)) for sample in samples):
                changed = change(self.arrays)
                if self._agrees(changed) and (not clearly or self._is_much_closer(changed)):
                    return [finding]
        return []

    def constants(self) -> Iterator[tuple[str, float]]:
        """The best scale and offset, if they would remove most of the error."""
        tally, sums = self._result.tally, self._result.tally.sums
        if tally.counts.references >= 3:
            left = sums.actual_squares - sums.products**2 / sums.expected_squares
            if left * _CLEARLY**2 < sums.squared_error:
                yield "scaled", to_float(sums.products / sums.expected_squares)
        # An offset makes every error about the same size.
        if tally.finite >= 3 and sums.distances**2 > sums.squared_error * tally.finite * 3 / 4:
            actual, expected = self._pair(self.arrays).fold(
                measure_totals, lambda a, b: (a[0] + b[0], a[1] + b[1])
            )
            if (
                sums.squared_error - (actual - expected) ** 2 / tally.finite
            ) * _CLEARLY**2 < sums.squared_error:
                yield "offset", to_float((actual - expected) / tally.finite)

    def regions(self) -> list[Finding]:
        shape, passes = self.arrays["x"].shape, self._passes()
        found = {}
        for axis, extent in enumerate(shape):
            others = tuple([a for a in range(len(shape)) if a != axis])
            good = extrema.min(passes, others, where=self.arrays.get("where"), device=self.device)  # type: ignore[arg-type]
            if (indices := _as_region(np.flatnonzero(~np.asarray(good)), extent)) is not None:
                found[f"{indices[0]} of axis {axis}"] = np.expand_dims(indices[1], others)
        # Beside a narrow one, a wide range only shows where the values are large.
        places = {words: part for words, part in found.items() if part.mean() <= 0.5} or found
        if not places:
            return []
        inside = functools.reduce(np.logical_and, places.values())
        mask = self.arrays.get("where", np.True_)
        rest, region = (
            {**self.arrays, "where": np.broadcast_to(mask & part, shape)}
            for part in (~inside, inside)
        )
        if not (
            self._agrees(rest) and (self._result.nonfinite_mismatches or self._is_much_closer(rest))
        ):
            return []
        zeros = {
            "x": self.arrays["x"],
            "y": np.broadcast_to(np.zeros((), self.arrays["y"].dtype), shape),
            "where": region["where"],
        }
        is_zero = is_within(self._pair(zeros), Tolerance.parse(atol=0))
        text = f"they differ only at {' and '.join(places)}"
        return [Finding("region", f"{text}, where actual is zero" if is_zero else text)]

    def _pair(self, arrays: Arrays) -> Pair:
        sides = {name: take(array) for name, array in arrays.items()}
        return Pair(sides["x"], sides["y"], self.device).with_sides(sides)

    def _passes(self) -> NDArray[np.bool_]:
        shape = self.arrays["x"].shape
        piece = Piece.place(
            self.device, {name: take(a) for name, a in self.arrays.items()}, (0,) * len(shape)
        )
        passes = memory.allocate(self.device, shape, BOOL)
        find_verdict(self._probe, piece._replace(views={**piece.views, "passes": passes}))
        return memory.fetch(self.device, passes)

    def _all_agree(self, parts: list[Arrays]) -> bool:
        samples = (sample for part in parts for sample in self._samples(part))
        return all(map(self._may_agree, samples)) and all(map(self._agrees, parts))

    def _may_agree(self, sample: Arrays) -> bool:
        return (
            not self._pair(sample)
            .fold(functools.partial(find_verdict, self._probe), Verdict.merge)
            .failed
        )

    def _agrees(self, arrays: Arrays) -> bool:
        if not self._criteria.limits:
            return is_within(self._pair(arrays), self._criteria.tolerance)
        return judge(self._pair(arrays), self._criteria).passed

    def _is_much_closer(self, arrays: Arrays) -> bool:
        sides = {name: array for name, array in arrays.items() if name not in ("rtols", "atols")}
        closer = Tolerance.parse(
            atol=min((self._result.max_abs_diff or 0) / _CLEARLY, 1e308), equal_nan=True
        )
        return is_within(self._pair(sides), closer)

    def _samples(self, arrays: Arrays) -> Iterator[Arrays]:
        """Elements from all over, and those around the worst."""
        shape, tally = arrays["x"].shape, self._result.tally
        side = max(2, round(_SAMPLE ** (1 / max(1, sum(extent > 1 for extent in shape)))))
        worst = tally.first[0] if self._result.nonfinite_mismatches else tally.worst
        centre: Shape = worst.index if worst else (0,) * len(shape)
        starts = [max(0, min(at - side // 2, extent - side)) for at, extent in zip(centre, shape)]
        for box in (
            [slice(None, None, n // side | 1) for n in shape],
            [slice(at, at + side) for at in starts],
        ):
            yield {name: array[(*box, ...)] for name, array in arrays.items()}


def _as_region(bad: NDArray[np.intp], extent: int) -> tuple[str, NDArray[np.bool_]] | None:
    """A few indices, or one range, in words and as a mask."""
    if not bad.size:
        return None
    inside, first, last = np.zeros(extent, bool), int(bad[0]), int(bad[-1])
    if bad.size > 2 and last + 1 - first <= min(2 * bad.size, extent * 0.9):
        inside[first : last + 1] = True
        return f"indices {first} to {last}", inside
    if bad.size <= min(_FEW_INDICES, extent / 2):
        inside[bad] = True
        return (
            f"{'index' if bad.size == 1 else 'indices'} {', '.join(map(str, bad.tolist()))}",
            inside,
        )
    return None
