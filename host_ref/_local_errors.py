"""Errors over the sizes around them, and their ratios to those of a baseline."""

import math
from collections import Counter
from fractions import Fraction
from typing import Any, NamedTuple

import ml_dtypes

from host_ref import _dtypes as dtypes
from host_ref._dtypes import DType
from host_ref._rounding import floor_log2, is_finite, square_root

Index = tuple[int, ...]
Values = dict[Index, Any]
Sizes = dict[Index, Fraction]


class Ratios(NamedTuple):
    rms: float
    element: float
    line: float  # of the worst line or band
    unfloored: float  # as `rms`, but over the baseline's own error however small it is
    distance: float  # of the largest difference, not divided by any size


class _Line(NamedTuple):
    indices: list[Index]
    channels: int  # the number of its kind that the array has, if they may be channels
    side_by_side: int  # the number of its kind in the last two axes


def is_wide(dtype: DType) -> bool:
    return dtypes.is_float(dtype) and dtype.itemsize >= 4


def ratios(
    actual: Values,
    expected: Values,
    baseline: Values | None,
    dtype: DType,
    shape: Index,
    is_coarse: bool,
    errs_as_wide: bool,
) -> Ratios:
    """The values are those inside the mask. `dtype` is the baseline's, or else actual's."""
    wanted = {index: Fraction(e) for index, e in expected.items() if is_finite(e)}
    roundoff, tiny = Fraction(0), Fraction(1)
    if dtypes.is_float(dtype):
        info = ml_dtypes.finfo(dtype)
        roundoff, tiny = Fraction(2) ** -(int(info.nmant) + 1), Fraction(2) ** int(info.minexp)
    lines = _rows_and_columns(list(wanted), shape)
    typical = _typical_sizes(wanted, [line.indices for line in lines], is_coarse)
    scales = {index: abs(e) + max(typical[index], tiny) for index, e in wanted.items()}

    def distances(values: Values) -> Sizes:
        return {
            index: abs(Fraction(values[index]) - e) if is_finite(values[index]) else Fraction(0)
            for index, e in wanted.items()
        }

    def errors(sizes: Sizes) -> Sizes:
        return {index: size / scales[index] for index, size in sizes.items()}

    own_distances, honest_distances = distances(actual), distances(baseline or wanted)
    own, honest = errors(own_distances), errors(honest_distances)
    least = (roundoff / 4) ** 2
    if baseline is None:
        rounding = {i: max(abs(e), tiny) * roundoff / 2 if e else e for i, e in wanted.items()}
        usual = _mean_square(errors(rounding), list(wanted))
    else:
        roundoff *= 2 ** max(0, 8 - len(wanted)) if is_wide(dtype) else 1
        usual = max(_mean_square(honest, list(wanted)), (roundoff / 4) ** 2)
    largest = max(*honest.values(), roundoff)
    least = max(usual, least)
    most_allowed = Fraction(1, 120 if errs_as_wide else 30)
    least = max(least, min((largest / 3) ** 2, 9 * least, most_allowed**2))

    def is_small(index: Index) -> bool:
        return floor_log2(abs(wanted[index])) + 3 <= floor_log2(max(typical[index], tiny))

    lost = {
        index
        for index, e in wanted.items()
        if baseline is not None
        and e
        and floor_log2(abs(e)) + 16 >= floor_log2(max(abs(e), typical[index], tiny))
        and is_finite(actual[index])
        and is_finite(baseline[index])
        and own_distances[index] >= abs(e) / (16 if is_small(index) else 2)
        and min(own[index], Fraction(1)) >= 15 * honest[index]
        and honest_distances[index] <= abs(e) / 32
    }
    lost |= {
        index
        for index, e in wanted.items()
        if baseline is not None
        and e == baseline[index] == 0
        and own_distances[index]
        and floor_log2(own_distances[index]) + 16 >= floor_log2(max(typical[index], tiny))
    }
    factor = 250 if errs_as_wide else 30
    far_worse = {
        index
        for index in wanted
        if baseline is not None
        and roundoff
        and min(own[index], Fraction(1)) > factor * max(honest[index], roundoff)
    }

    def least_in(line: list[Index], channels: int, side_by_side: int) -> Fraction:
        def has_lost_enough(indices: list[Index]) -> bool:
            enough = max(8, len(indices) / (32 if side_by_side <= 16 else 2))
            return len(lost.intersection(indices)) > enough

        floors = [least]
        values, zeros = [i for i in line if wanted[i]], [i for i in line if not wanted[i]]
        has_both_signs = _are_mixed([wanted[i] > 0 for i in lost.intersection(values)])
        errs_both_ways = _are_mixed([actual[i] > wanted[i] for i in lost.intersection(values)])
        may_be_luck = 0 < (2 * roundoff) ** 2 < least < 32**2 * _mean_square(honest, line)
        if may_be_luck and side_by_side > 16 and has_both_signs and not errs_both_ways:
            values = []  # they share one error, and so none counts as lost
        if channels <= 256 and (has_lost_enough(values) or has_lost_enough(zeros)):
            floors.append(Fraction(1, 2**48))
        quiet = [index for index in lost.intersection(values) if own[index] < Fraction(1, 32)]
        if channels <= 256 and side_by_side <= 16 and quiet and len(values) >= 16:
            floors.append(Fraction(1, 2**48))
        if has_both_signs and (has_lost_enough(values) or len(quiet) > max(8, len(values) / 4)):
            floors.append(Fraction(1, 2**48))
        if 2 * len(far_worse.intersection(line)) > len(line):
            floors.append(roundoff**2)
        return min(floors)

    is_narrow = bool(roundoff) and not errs_as_wide
    if is_narrow and baseline is not None:
        lines += _channels(list(wanted), shape) + _stretches(list(wanted), shape)
    by_line = [
        _root_ratio(_mean_square(own, line), max(_mean_square(honest, line), least_in(line, *rest)))
        for line, *rest in lines
        if len(line) >= 16
    ]
    if is_narrow and len(lost) > max(8, len(wanted) / 32):
        lost_bands = [(0, 0.0)]
        for band in _bands(list(wanted), shape):
            count = len(lost.intersection(band))
            if len(band) >= 16 and 2 * count > len(band):
                honest_square = max(_mean_square(honest, band), Fraction(1, 2**48))
                ratio = _root_ratio(_mean_square(own, band), honest_square)
                lost_bands += [(count, ratio)] if ratio >= 15 else []
        by_line.append(max(lost_bands)[1])
    peak = max(*map(abs, wanted.values()), tiny)
    return Ratios(
        rms=_root_ratio(_mean_square(own, list(wanted)), usual),
        unfloored=_root_ratio(_mean_square(own, list(wanted)), _mean_square(honest, list(wanted))),
        element=_ratio(max(own.values()), largest),
        line=max(by_line, default=0.0),
        distance=_ratio(
            max(own_distances.values()), max(*honest_distances.values(), peak * roundoff)
        ),
    )


def _are_mixed(answers: list[bool]) -> bool:
    return min(answers.count(True), answers.count(False)) > len(answers) / 8


def _axis_of_rows(shape: Index) -> int:
    return max((axis for axis, extent in enumerate(shape) if extent > 1), default=0)


def _bands(indices: list[Index], shape: Index) -> list[list[Index]]:
    """Each place in records of up to 16 columns, and each sixteenth of the columns."""
    axis = _axis_of_rows(shape)
    width = shape[axis]
    bands = [range(width * n // 16, width * (n + 1) // 16) for n in range(16)]
    for length in range(2, 17):
        if width % length == 0:
            bands += [range(first, width, length) for first in range(length)]
    return [[index for index in indices if index[axis] in band] for band in bands if len(band) > 1]


def _channels(indices: list[Index], shape: Index) -> list[_Line]:
    """Each index of axis 1, where rows run along axis 3 or a later one."""
    split = _axis_of_rows(shape)
    if split < 3 or shape[1] < 2:
        return []
    rows = math.prod(shape[:split]) if shape[split - 2] > 16 else 1
    each = ([index for index in indices if index[1] == channel] for channel in range(shape[1]))
    return [_Line(line, rows, side_by_side=1024) for line in each]


def _stretches(indices: list[Index], shape: Index) -> list[_Line]:
    """Each 32 values of an array that has one long axis."""
    if sum(extent > 1 for extent in shape) != 1 or max(shape) <= 32:
        return []
    numbers = range(max(shape) // 32 + 1)
    each = ([index for index in indices if max(index) // 32 == number] for number in numbers)
    return [_Line(line, channels=1024, side_by_side=1024) for line in each]


def _rows_and_columns(indices: list[Index], shape: Index) -> list[_Line]:
    split = _axis_of_rows(shape)
    lines: dict[tuple[str, Index], list[Index]] = {}
    for index in indices:
        lines.setdefault(("row", index[:split]), []).append(index)
        lines.setdefault(("column", index[split:]), []).append(index)
    counts = {"row": math.prod(shape[:split]), "column": math.prod(shape[split:])}
    if split < 3 or shape[split - 2] <= 16:
        counts["row"] = 1
    side_by_side = {"row": shape[split - 1] if split else 1, "column": counts["column"]}
    return [_Line(line, counts[kind], side_by_side[kind]) for (kind, _), line in lines.items()]


def _typical_sizes(wanted: Sizes, lines: list[list[Index]], is_coarse: bool) -> Sizes:
    binades = {index: floor_log2(abs(e)) for index, e in wanted.items() if e}
    ordinary = sorted(binades.values())
    if not ordinary:
        return dict.fromkeys(wanted, Fraction(0))
    counts = Counter(ordinary)
    for fill in sorted(counts)[1:]:
        if fill >= 13 and counts[fill] >= max(16 * counts[fill - 1], len(ordinary) / 16):
            ordinary = [binade for binade in ordinary if binade < fill]
            break
    for below in range(math.ceil(max(len(ordinary) / 100, 4)), len(ordinary)):
        if ordinary[below] - ordinary[below - 1] > 4:
            ordinary = ordinary[:below]
            break
    of_array = ordinary[len(ordinary) // 2]
    if is_coarse:  # the binade nearest to the root mean square
        mean_square = sum(Fraction(4) ** binade for binade in ordinary) / Fraction(len(ordinary))
        of_array = (floor_log2(mean_square) + 1) // 2
    sizes = dict.fromkeys(wanted, _size_of_binade(Fraction(of_array)))
    for line in lines:
        counted = [binades[i] for i in line if i in binades and binades[i] <= ordinary[-1]]
        if counted and len(line) >= 4:
            size = _size_of_binade(Fraction(sum(counted), len(counted)))
            sizes |= {index: max(sizes[index], size) for index in line}
    return sizes


def _size_of_binade(binade: Fraction) -> Fraction:
    """2^(binade + 1/2), in sixteenths, on the straight line between two powers of two."""
    whole, sixteenths = divmod(math.floor(16 * binade) + 8, 16)
    return Fraction(2) ** whole * (1 + Fraction(sixteenths, 16))


def _mean_square(errors: Sizes, indices: list[Index]) -> Fraction:
    """An exact sum of ratios takes quadratic time, so each is cut far below its last place."""
    squares = [math.floor(min(errors[index] ** 2, Fraction(1)) * 2**256) for index in indices]
    return Fraction(sum(squares), 2**256 * len(indices))


def _ratio(top: Fraction, bottom: Fraction) -> float:
    if not top:
        return 0.0
    return float(top / bottom) if top < bottom * 2**1023 else math.inf


def _root_ratio(top: Fraction, bottom: Fraction) -> float:
    return _ratio(square_root(top), square_root(bottom))
