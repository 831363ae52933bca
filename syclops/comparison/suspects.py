"""The usual bugs of a port, each as a change that would undo it. diagnosis.py tries them."""

import functools
import itertools
from collections.abc import Callable, Iterator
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
    FLOAT64,
    DType,
    dtype_of,
)
from syclops._arrays.operands import take
from syclops._arrays.rounding import exact, round_to_bits
from syclops._kernel.declarations import Operation, Round, usual_conversion, widest_real
from syclops._kernel.structs import LONG, ULONG, Struct
from syclops._skeletons.call import Call
from syclops._skeletons.map import map_to_new
from syclops._skeletons.work import Work

# Actual as "x", and in expected's shape all the other sides of a pair.
Arrays = dict[str, NDArray[Any]]
FARTHEST_SHIFT = 8
_MOST_PERMUTED_AXES = 5
_ADJUSTMENT = Struct("Adjustment", scale=ULONG, offset=ULONG, digits=LONG, unit=LONG, rounding=LONG)
_FORMATS = {
    **{
        d.name: (d.digits, d.unit_exponent) for d in (FLOAT8_E5M2, FLOAT8_E4M3FN, BFLOAT16, FLOAT16)
    },
    "TF32": (11, -136),
    "float32": (FLOAT32.digits, FLOAT32.unit_exponent),
}


class Finding(NamedTuple):
    """What would make two arrays agree. `str()` says it in words."""

    kind: str
    text: str

    def __str__(self) -> str:
        return self.text


class Rearrangement(NamedTuple):
    finding: Finding
    parts: list[Arrays]  # views, of which each must agree


class Alteration(NamedTuple):
    finding: Finding
    change: Callable[[Arrays], Arrays]  # works element by element


def cut(arrays: Arrays, axis: int, of_actual: slice, of_expected: slice) -> Arrays:
    before = [slice(None)] * axis
    return {
        name: a[(*before, of_actual if name == "x" else of_expected)] for name, a in arrays.items()
    }


def permutations(arrays: Arrays) -> Iterator[Rearrangement]:
    x, shape = arrays["x"], arrays["y"].shape
    if x.ndim != len(shape):
        return
    for order in _orders(x.shape):
        if tuple([x.shape[axis] for axis in order]) == shape:
            swapped = [axis for axis in range(x.ndim) if order[axis] != axis]
            text = f"actual.transpose{order} agrees with expected"
            if len(swapped) == 2:
                text = f"axes {swapped[0]} and {swapped[1]} are swapped: {text}"
            yield Rearrangement(Finding("axes", text), [{**arrays, "x": x.transpose(order)}])
    # The right shape, but filled from memory that had another order.
    for order in _orders(shape) if x.shape == shape and x.flags.c_contiguous else ():
        if (stored := tuple([shape[axis] for axis in order])) != shape:
            back = tuple(np.argsort(order).tolist())
            text = f"axes were stored in another order: actual.reshape{stored}.transpose{back}"
            yield Rearrangement(
                Finding("axes", text), [{**arrays, "x": x.reshape(stored).transpose(back)}]
            )


def _orders(shape: Shape) -> Iterator[Shape]:
    """All but the plain one, with swaps first. Of many axes, only swaps."""
    axes = range(len(shape))
    swaps = [
        tuple([{a: b, b: a}.get(axis, axis) for axis in axes])
        for a, b in itertools.combinations(axes, 2)
        if shape[a] * shape[b] > 1
    ]
    others = itertools.permutations(axes) if len(shape) <= _MOST_PERMUTED_AXES else ()
    return (order for order in dict.fromkeys([*swaps, *others]) if order != tuple(axes))


def interleavings(arrays: Arrays) -> Iterator[Rearrangement]:
    for axis, extent in enumerate(arrays["y"].shape):
        if extent < 4 or extent % 2:
            continue
        halves = (slice(extent // 2), slice(extent // 2, None))
        alternate = (slice(0, None, 2), slice(1, None, 2))
        for mixed, parted, cuts in (
            ("expected", "actual", (halves, alternate)),
            ("actual", "expected", (alternate, halves)),
        ):
            text = f"along axis {axis}, {mixed}'s even and odd positions are {parted}'s two halves"
            yield Rearrangement(
                Finding("interleaved", text), [cut(arrays, axis, *pair) for pair in zip(*cuts)]
            )


def shifts(arrays: Arrays) -> Iterator[tuple[Rearrangement, Arrays]]:
    """Each comes with the same overlap unshifted: if that agrees too, the shift shows nothing."""
    for axis, extent in enumerate(arrays["y"].shape):
        for places in range(1, min(FARTHEST_SHIFT, (extent - 2) // 2) + 1):
            later, earlier = slice(places, None), slice(-places)
            for way, cuts in (("later", (later, earlier)), ("earlier", (earlier, later))):
                distance = "1 place" if places == 1 else f"{places} places"
                text = f"along axis {axis}, actual has expected's values {distance} {way}"
                moved = Rearrangement(Finding("shifted", text), [cut(arrays, axis, *cuts)])
                yield moved, cut(arrays, axis, cuts[0], cuts[0])


def byte_orders(arrays: Arrays) -> Iterator[Alteration]:
    def swap(name: str, given: Arrays) -> Arrays:
        array = given[name]
        return {**given, name: array.view(f"u{array.itemsize}").byteswap().view(array.dtype)}

    for name, side in (("x", "actual"), ("y", "expected")):
        if arrays[name].itemsize > 1:
            finding = Finding("byte_order", f"they agree if the bytes of {side} are swapped")
            yield Alteration(finding, functools.partial(swap, name))


def precisions(arrays: Arrays, device: Any) -> Iterator[Alteration]:
    own = dtype_of(arrays["y"].dtype)
    for name, (digits, unit) in _FORMATS.items():
        for verb, rounding in (("rounded", Round.NEAREST), ("truncated", Round.TRUNC)):
            if digits < own.digits:
                change = functools.partial(
                    _adjusted, device, digits=digits, unit=unit, rounding=rounding
                )
                yield Alteration(
                    Finding("precision", f"actual is expected {verb} to {name}"), change
                )


def constants(kind: str, estimate: float, device: Any) -> Iterator[Alteration]:
    """The estimate with few digits first, since such a constant is the likelier."""
    for value in dict.fromkeys(float(f"{estimate:.{digits}g}") for digits in (2, 4, 6, 8, 17)):
        if kind == "scaled":
            text, change = f"actual is expected times {value:.8g}", {"scale": value}
        else:
            text = f"actual is expected {'plus' if value > 0 else 'minus'} {abs(value):.8g}"
            change = {"offset": value}
        yield Alteration(Finding(kind, text), functools.partial(_adjusted, device, **change))  # type: ignore[arg-type]


def _adjusted(
    device: Any,
    arrays: Arrays,
    scale: float = 1,
    offset: float = 0,
    digits: int = 0,
    unit: int = 0,
    rounding: int = 0,
) -> Arrays:
    """With expected, and any baseline, changed."""
    parameters = _ADJUSTMENT.pack(
        scale=round_to_bits(exact(scale), FLOAT64),
        offset=round_to_bits(exact(offset), FLOAT64),
        digits=digits,
        unit=unit,
        rounding=rounding,
    )
    changed = dict(arrays)
    for name in arrays.keys() & {"y", "baseline"}:
        operand = take(arrays[name])
        call = Call(device, operand)
        result = FLOAT32 if FLOAT32.holds(operand.dtype) and operand.dtype.is_float else FLOAT64
        work = Work(_declare(result, widest_real(call.device.has_float64)), parameters)
        changed[name] = np.asarray(map_to_new(call, work, {"x": operand}, operand.shape))
    return changed


@functools.cache
def _declare(result: DType, real: DType) -> Operation:
    return Operation(
        "comparison/kernels/adjusted.cl",
        result=result,
        parameters=_ADJUSTMENT,
        defines=usual_conversion(result),
        types={"constant": FLOAT64},
        real=real,
        can_fault=False,
    )
