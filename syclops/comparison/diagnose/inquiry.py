"""Saying what kind of bug a failure is. Samples pick suspects; the whole arrays convict."""

import functools
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import whole_box
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import take
from syclops._arrays.rounding import to_float
from syclops._skeletons.call import Call
from syclops.comparison.diagnose import channels, suspects
from syclops.comparison.diagnose.probe import CLEARLY, LARGEST_ATOL, Sieve, probe_tolerance
from syclops.comparison.diagnose.suspects import Alteration, Arrays, Finding, Rearrangement
from syclops.comparison.judge import all_close, judge
from syclops.comparison.measure import tallies
from syclops.comparison.measure.local.errors import measure_local_errors
from syclops.comparison.measure.pieces import Piece, fold_here
from syclops.comparison.pairing.pairs import Pair
from syclops.comparison.pairing.sides import Side, Storage, take_side
from syclops.comparison.rules import baseline
from syclops.comparison.rules.tolerance import Tolerance
from syclops.comparison.rules.verdict import Verdict
from syclops.comparison.tally import QuickTally, add_fields
from syclops.extrema import functions as extrema

# A stored or Dask array must be read whole, which a report does up to this size.
MOST_BYTES_READ = 128 << 20
# Larger arrays are diagnosed in less time than it takes to copy them.
MOST_BYTES_COPIED = 4 << 20
_SAMPLE_SIZE = 1024
_FEW_INDICES = 8


def can_diagnose(pair: Pair) -> bool:
    return pair.sides.actual.storage is Storage.MEMORY or _bytes_of(pair) <= 2 * MOST_BYTES_READ


def snapshot(pair: Pair) -> Pair | None:
    """A copy that no later change to the arrays can reach. None unless that is cheap."""
    sides = pair.sides.present()
    is_in_memory = all(side.storage is Storage.MEMORY for side in sides)
    if not is_in_memory or _bytes_of(pair) > MOST_BYTES_COPIED:
        return None

    def copied(side: Side) -> Side:
        return side._replace(values=take(side.on_host(whole_box(side.shape)).copy(order="K")))

    device = Call(pair.device, *[side.whole() for side in sides]).device
    return Pair(pair.sides.map(copied), device)


def _bytes_of(pair: Pair) -> int:
    return sum(math.prod(side.shape) * side.dtype.size for side in pair.sides.present())


@in_default_mode
def find_causes(pair: Pair, verdict: Verdict) -> tuple[Finding, ...]:
    """`verdict` is the pair's own."""
    if verdict.passed or not pair.size:
        return ()
    tally, shapes_agree = verdict.measured.tally, verdict.measured.shape is not None
    if shapes_agree and not (tally.sums.distances or tally.counts.nonfinite_mismatches):
        return ()  # the values are equal, and something else failed
    inquiry = _Inquiry(pair, verdict)
    arrays, device = inquiry.arrays, inquiry.device
    findings = inquiry.first_rearrangement(suspects.permutations(arrays))
    if not shapes_agree:
        return tuple(findings)
    findings += inquiry.first_rearrangement(suspects.interleavings(arrays))
    findings += inquiry.first_rearrangement(suspects.shifts(arrays))
    findings += inquiry.first_alteration(suspects.byte_orders(arrays), clearly=False)
    precisions = suspects.precisions(arrays, tally.peak, device)
    findings += inquiry.first_alteration(precisions, clearly=True)
    if (scale := inquiry.likely_scale()) is not None:
        findings += inquiry.first_alteration(suspects.scales(scale, device), clearly=True)
    if (offset := inquiry.likely_offset()) is not None:
        findings += inquiry.first_alteration(suspects.offsets(offset, device), clearly=True)
    return tuple(findings or inquiry.region() or inquiry.per_channel())


class _Indices(NamedTuple):
    """Some of the indices along one axis."""

    words: str
    inside: NDArray[np.bool_]

    def along(self, axis: int, rank: int) -> "_Indices":
        """Named with their axis, and shaped so as to broadcast to the arrays."""
        shape = [-1 if other == axis else 1 for other in range(rank)]
        return _Indices(f"{self.words} of axis {axis}", self.inside.reshape(shape))


class _Inquiry:
    """Tries changes on copies of a pair's arrays, on the host."""

    def __init__(self, pair: Pair, verdict: Verdict):
        in_memory = [
            side.whole() for side in pair.sides.present() if side.storage is Storage.MEMORY
        ]
        self.device = Call(pair.device, *in_memory).device
        arrays = pair.sides.map(lambda side: side.on_host(whole_box(side.shape)))
        shapes_agree = verdict.measured.shape is not None
        shape = pair.shape if shapes_agree else pair.sides.expected.shape
        beside_actual = arrays._replace(actual=arrays.expected)
        beside_actual = beside_actual.map(lambda array: np.broadcast_to(array, shape))
        self.arrays: Arrays = beside_actual._replace(actual=arrays.actual)

        self._verdict = verdict
        self._is_complex = pair.is_complex
        self._tally = verdict.measured.tally
        self._largest = verdict.figure("max_abs_diff") or 0
        self._probe = probe_tolerance(verdict)
        criteria = verdict.criteria
        self._criteria = criteria._replace(check_dtype=False, figures=tuple(criteria.limits))
        if shapes_agree:
            # A default that followed the data must not follow it again, for a part of it.
            settled = criteria.tolerance._replace(is_given=criteria.every_element_counts)
            self._criteria = self._criteria._replace(tolerance=settled)

    def first_rearrangement(self, candidates: Iterable[Rearrangement]) -> list[Finding]:
        for finding, parts, control in candidates:
            samples = (sample for part in parts for sample in self._samples(part))
            if not (all(map(self._may_agree, samples)) and all(map(self._agrees, parts))):
                continue
            if control is None or not self._agrees(control):
                return [finding]
        return []

    def first_alteration(self, candidates: Iterable[Alteration], *, clearly: bool) -> list[Finding]:
        """With `clearly`, the change must also remove most of the error."""
        samples = list(self._samples(self.arrays))
        for finding, change in candidates:
            if all(self._may_agree(change(sample)) for sample in samples):
                changed = change(self.arrays)
                if self._agrees(changed) and (not clearly or self._is_much_closer(changed)):
                    return [finding]
        return []

    def likely_scale(self) -> float | None:
        """The best by least squares, if it would remove most of the error."""
        sums = self._tally.sums
        if self._tally.counts.references < 3:
            return None
        remaining = sums.actual_squares - sums.products**2 / sums.expected_squares
        if remaining * CLEARLY**2 >= sums.squared_error:
            return None
        return to_float(sums.products / sums.expected_squares)

    def likely_offset(self) -> float | None:
        """The mean difference, if it would remove most of the error."""
        sums, count = self._tally.sums, self._tally.finite
        # An offset makes every error about the same size. This test saves a pass if they are not.
        if count < 3 or sums.distances**2 <= sums.squared_error * count * 3 / 4:
            return None
        totals = fold_here(self._pair(self.arrays), tallies.totals, add_fields)
        offset = (totals.actual - totals.expected) / count
        remaining = sums.squared_error - count * offset**2
        return to_float(offset) if remaining * CLEARLY**2 < sums.squared_error else None

    def per_channel(self) -> list[Finding]:
        """A scale or an offset for each index along one axis."""
        if self._tally.counts.nonfinite_mismatches:
            return []
        for fit, axis in channels.candidates(self.arrays.actual.shape):
            sample = channels.sample(self.arrays, axis)
            on_sample = fit(sample, axis, self.device)
            if on_sample is None or not self._may_agree(on_sample.change(sample)):
                continue
            if alteration := fit(self.arrays, axis, self.device):
                changed = alteration.change(self.arrays)
                if self._agrees(changed) and self._is_much_closer(changed):
                    return [alteration.finding]
        return []

    def region(self) -> list[Finding]:
        """A few indices or a range along some axes, outside which the arrays agree."""
        for places in filter(None, [self._bad_indices(), *self._worst_lines()]):
            if findings := self._region_of(places):
                return findings
        return []

    def _region_of(self, places: list[_Indices]) -> list[Finding]:
        inside = functools.reduce(np.logical_and, [place.inside for place in places])
        rest = self._masked(~inside)
        if not self._agrees(rest):
            return []
        if not (self._tally.counts.nonfinite_mismatches or self._is_much_closer(rest)):
            return []
        text = f"they differ only at {' and '.join(place.words for place in places)}"
        region = self._masked(inside)
        zeros = np.broadcast_to(np.zeros((), region.expected.dtype), region.actual.shape)
        against_zeros = self._pair(Arrays(region.actual, zeros, region.mask))
        if all_close(against_zeros, fold_here, Tolerance(atol=0)):
            text += ", where actual is zero"
        return [Finding("region", text)]

    def _bad_indices(self) -> list[_Indices]:
        shape, places = self.arrays.actual.shape, []
        whole = Piece.place(self.device, self.arrays.map(take), origin=(0,) * len(shape))
        sieve, passes = Sieve(self._pair(self.arrays), self._verdict), np.empty(shape, bool)
        for box in sieve.boxes():
            passes[box] = sieve.where_it_passes(whole.part(box))
        for axis in range(len(shape)):
            others = tuple([other for other in range(len(shape)) if other != axis])
            is_good = extrema.min(passes, others, where=self.arrays.mask, device=self.device)
            if indices := _as_indices(np.flatnonzero(~is_good), shape[axis]):
                places.append(indices.along(axis, len(shape)))
        # Beside a narrow one, a wide range only shows where the values are large.
        return [place for place in places if place.inside.mean() <= 0.5] or places

    def _worst_lines(self) -> Iterator[list[_Indices]]:
        """A row or a column may be bad though few of its elements are, each taken alone."""
        shape, ratios = self.arrays.actual.shape, baseline.ratios_by_place(self._verdict.measured)
        for place in sorted(ratios, key=lambda place: -ratios[place]):
            first_axes = {"row": 0, "channel": 1, "column": len(shape) - len(place.index)}
            if (first_axis := first_axes.get(place.kind)) is None:
                continue
            places = []
            for axis, at in enumerate(place.index, first_axis):
                if indices := _as_indices(np.array([at]), shape[axis]):
                    places.append(indices.along(axis, len(shape)))
            yield places

    def _masked(self, part: NDArray[np.bool_]) -> Arrays:
        mask = part if self.arrays.mask is None else self.arrays.mask & part
        return self.arrays._replace(mask=np.broadcast_to(mask, self.arrays.actual.shape))

    def _pair(self, arrays: Arrays) -> Pair:
        sides = arrays.map(lambda array: take_side(array)._replace(is_complex=self._is_complex))
        return Pair(sides, self.device)

    def _may_agree(self, sample: Arrays) -> bool:
        measure = functools.partial(tallies.quick_tally, self._probe)
        return not fold_here(self._pair(sample), measure, QuickTally.merge).has_mismatch

    def _agrees(self, arrays: Arrays) -> bool:
        if not self._criteria.limits:
            return all_close(self._pair(arrays), fold_here, self._criteria.tolerance)
        return judge(self._pair(arrays), fold_here, self._criteria).passed

    def _is_much_closer(self, arrays: Arrays) -> bool:
        if self._criteria.has_baseline and (before := self._verdict.measured.local):
            # Not the ratios, which would also fall if the change made the baseline worse.
            after = measure_local_errors(self._pair(arrays), fold_here, is_coarse=before.is_coarse)
            return (
                after.actual.largest * CLEARLY <= before.actual.largest
                or after.actual.squares * CLEARLY**2 <= before.actual.squares
            )
        closer = Tolerance(atol=min(self._largest / CLEARLY, LARGEST_ATOL), equal_nan=True)
        return all_close(self._pair(arrays._replace(rtol=None, atol=None)), fold_here, closer)

    def _samples(self, arrays: Arrays) -> Iterator[Arrays]:
        """Elements from all over, and then those around the worst."""
        shape, tally = arrays.actual.shape, self._tally
        long_axes = max(1, sum(extent > 1 for extent in shape))
        side = max(2, round(_SAMPLE_SIZE ** (1 / long_axes)))
        # An odd step meets both the even and the odd positions.
        yield _cut(arrays, [slice(None, None, (extent // side) | 1) for extent in shape])
        worst = tally.first_mismatches[0] if tally.counts.nonfinite_mismatches else tally.worst
        centre = worst.index if worst else (0,) * len(shape)
        starts = [max(0, min(at - side // 2, extent - side)) for at, extent in zip(centre, shape)]
        yield _cut(arrays, [slice(start, start + side) for start in starts])


def _cut(arrays: Arrays, box: list[slice]) -> Arrays:
    return arrays.map(lambda array: array[tuple(box)] if box else array)


def _as_indices(bad: NDArray[np.intp], extent: int) -> _Indices | None:
    """One range, or a few indices. None if they are scattered."""
    if not bad.size:
        return None
    inside = np.zeros(extent, bool)
    first, last = int(bad[0]), int(bad[-1])
    span = last + 1 - first
    if bad.size > 2 and span <= 2 * bad.size and span <= 0.9 * extent:
        inside[first : last + 1] = True
        return _Indices(f"indices {first} to {last}", inside)
    if bad.size <= min(_FEW_INDICES, extent / 2):
        inside[bad] = True
        noun = "index" if bad.size == 1 else "indices"
        return _Indices(f"{noun} {', '.join(map(str, bad.tolist()))}", inside)
    return None
