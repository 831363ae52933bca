"""The usual bugs of a port, each as a change that would undo it. inquiry.py tries them."""

import functools
import itertools
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import (
    BFLOAT16,
    FLOAT8_E4M3FN,
    FLOAT8_E5M2,
    FLOAT16,
    FLOAT32,
    dtype_of,
)
from syclops._kernel.declarations import Round
from syclops.comparison.diagnose.adjusted import Adjustment, adjusted
from syclops.comparison.pairing.pairs import Roles
from syclops.typing import DeviceChoice

# All but actual have the shape of expected.
Arrays = Roles[NDArray[Any]]
FARTHEST_SHIFT = 8
_MOST_PERMUTED_AXES = 5


class _Precision(NamedTuple):
    name: str
    digits: int
    unit_exponent: int
    highest: int


_PRECISIONS = (
    *(
        _Precision(dtype.name, dtype.digits, dtype.unit_exponent, dtype.highest)
        for dtype in (FLOAT8_E5M2, FLOAT8_E4M3FN, BFLOAT16, FLOAT16)
    ),
    _Precision("TF32", 11, -136, FLOAT32.highest),
    _Precision("float32", FLOAT32.digits, FLOAT32.unit_exponent, FLOAT32.highest),
)


class Finding(NamedTuple):
    """What would make two arrays agree. `str()` says it in words."""

    kind: str
    text: str

    def __str__(self) -> str:
        return self.text


class Rearrangement(NamedTuple):
    finding: Finding
    parts: list[Arrays]  # views, of which each must agree
    control: Arrays | None = None  # if this agrees too, the rearrangement shows nothing


class Alteration(NamedTuple):
    finding: Finding
    change: Callable[[Arrays], Arrays]  # works element by element


def _cut(arrays: Arrays, axis: int, of_actual: slice, of_the_others: slice) -> Arrays:
    before = [slice(None)] * axis
    others = arrays.map(lambda array: array[(*before, of_the_others)])
    return others._replace(actual=arrays.actual[(*before, of_actual)])


def permutations(arrays: Arrays) -> Iterator[Rearrangement]:
    actual, shape = arrays.actual, arrays.expected.shape
    if actual.ndim != len(shape):
        return
    for order in _other_orders(actual.shape):
        if actual.transpose(order).shape == shape:
            text = f"actual.transpose{order} agrees with expected"
            moved = [axis for axis in range(actual.ndim) if order[axis] != axis]
            if len(moved) == 2:
                text = f"axes {moved[0]} and {moved[1]} are swapped: {text}"
            turned = arrays._replace(actual=actual.transpose(order))
            yield Rearrangement(Finding("axes", text), [turned])
    if actual.shape != shape or not actual.flags.c_contiguous:
        return
    # The right shape, but filled from memory that had another order.
    for order in _other_orders(shape):
        stored = tuple([shape[axis] for axis in order])
        if stored != shape:
            back = tuple(np.argsort(order).tolist())
            text = f"axes were stored in another order: actual.reshape{stored}.transpose{back}"
            restored = arrays._replace(actual=actual.reshape(stored).transpose(back))
            yield Rearrangement(Finding("axes", text), [restored])


def _other_orders(shape: Shape) -> list[Shape]:
    """Swaps of two axes come first, as the likelier. Of many axes there are only swaps."""
    plain, orders = tuple(range(len(shape))), []
    for first, second in itertools.combinations(plain, 2):
        if shape[first] * shape[second] > 1:
            order = list(plain)
            order[first], order[second] = second, first
            orders.append(tuple(order))
    if len(shape) <= _MOST_PERMUTED_AXES:
        orders += itertools.permutations(plain)
    return [order for order in dict.fromkeys(orders) if order != plain]


def interleavings(arrays: Arrays) -> Iterator[Rearrangement]:
    even, odd = slice(0, None, 2), slice(1, None, 2)
    for axis, extent in enumerate(arrays.expected.shape):
        if extent < 4 or extent % 2:
            continue
        front, back = slice(extent // 2), slice(extent // 2, None)
        text = f"along axis {axis}, expected's even and odd positions are actual's two halves"
        parts = [_cut(arrays, axis, front, even), _cut(arrays, axis, back, odd)]
        yield Rearrangement(Finding("interleaved", text), parts)
        text = f"along axis {axis}, actual's even and odd positions are expected's two halves"
        parts = [_cut(arrays, axis, even, front), _cut(arrays, axis, odd, back)]
        yield Rearrangement(Finding("interleaved", text), parts)


def shifts(arrays: Arrays) -> Iterator[Rearrangement]:
    for axis, extent in enumerate(arrays.expected.shape):
        for places in range(1, min(FARTHEST_SHIFT, (extent - 2) // 2) + 1):
            tail, head = slice(places, None), slice(-places)
            distance = "1 place" if places == 1 else f"{places} places"
            for way, of_actual, of_expected in (("later", tail, head), ("earlier", head, tail)):
                text = f"along axis {axis}, actual has expected's values {distance} {way}"
                shifted = _cut(arrays, axis, of_actual, of_expected)
                unshifted = _cut(arrays, axis, of_actual, of_actual)
                yield Rearrangement(Finding("shifted", text), [shifted], control=unshifted)


def byte_orders(arrays: Arrays) -> Iterator[Alteration]:
    if arrays.actual.itemsize > 1:
        finding = Finding("byte_order", "they agree if the bytes of actual are swapped")
        yield Alteration(finding, lambda given: given._replace(actual=_swapped(given.actual)))
    if arrays.expected.itemsize > 1:
        finding = Finding("byte_order", "they agree if the bytes of expected are swapped")
        yield Alteration(finding, lambda given: given._replace(expected=_swapped(given.expected)))


def _swapped(array: NDArray[Any]) -> NDArray[Any]:
    return array.view(f"u{array.itemsize}").byteswap().view(array.dtype)


def precisions(arrays: Arrays, peak: Fraction, device: DeviceChoice) -> Iterator[Alteration]:
    """`peak` is the largest expected value that has a finite actual one."""
    # Values that underflow are zero in every narrower format too.
    own_first = sorted(_PRECISIONS, key=lambda each: each.name != arrays.actual.dtype.name)
    for name, digits, unit_exponent, highest in own_first:
        if digits >= dtype_of(arrays.expected.dtype).digits or peak > highest:
            continue
        for verb, rounding in (("rounded", Round.NEAREST), ("truncated", Round.TRUNC)):
            finding = Finding("precision", f"actual is expected {verb} to {name}")
            narrowing = Adjustment(digits=digits, unit_exponent=unit_exponent, rounding=rounding)
            yield Alteration(finding, functools.partial(adjust, narrowing, device))


def scales(estimate: float, device: DeviceChoice) -> Iterator[Alteration]:
    for scale in _shortest_first(estimate):
        finding = Finding("scaled", f"actual is expected times {scale:.8g}")
        yield Alteration(finding, functools.partial(adjust, Adjustment(scale=scale), device))


def offsets(estimate: float, device: DeviceChoice) -> Iterator[Alteration]:
    for offset in _shortest_first(estimate):
        sign = "plus" if offset > 0 else "minus"
        finding = Finding("offset", f"actual is expected {sign} {abs(offset):.8g}")
        yield Alteration(finding, functools.partial(adjust, Adjustment(offset=offset), device))


def _shortest_first(estimate: float) -> list[float]:
    """A constant with few digits is the likelier."""
    return list(dict.fromkeys(float(f"{estimate:.{digits}g}") for digits in (2, 4, 6, 8, 17)))


def adjust(adjustment: Adjustment, device: DeviceChoice, arrays: Arrays) -> Arrays:
    """Give expected the suspected bug, and so the baseline too, whose dtype sets the floors."""
    baseline = arrays.baseline
    if baseline is not None:
        baseline = adjusted(baseline, adjustment, device, keep_dtype=True)
    expected = adjusted(arrays.expected, adjustment, device)
    return arrays._replace(expected=expected, baseline=baseline)
