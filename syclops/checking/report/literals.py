"""Python source for an array, with every bit of it, in as few words as can be."""

import math
import textwrap
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, unravel
from syclops._arrays.dtypes import DType, dtype_of
from syclops.checking.inputs.patterns import from_seeds

_MOST_LISTED, _MOST_EXCEPTIONS, _LONGEST_PERIOD = 600, 16, 62
_ALWAYS_LISTED = 8


def digits(value: Any) -> str:
    """NumPy writes the fewest that the dtype needs, which makes 6.55e+04 of float16's 65504."""
    is_float = not isinstance(value, bool | np.bool_ | int | np.integer)
    if is_float and abs(float(value)) < 1e7 and float(value).is_integer():
        return str(float(value))
    return str(value)


def number(value: Any) -> str:
    """A NumPy scalar or a Python number, as source."""
    if math.isfinite(value):
        return digits(value)
    sign = "-" if math.copysign(1, value) < 0 else ""
    return sign + ("np.nan" if math.isnan(value) else "np.inf")


def index(place: Shape) -> str:
    return ", ".join(map(str, place)) or "()"


def dtype_name(dtype: DType) -> str:
    return f"ml_dtypes.{dtype}" if dtype.host_only else f'"{dtype}"'


def listed(values: NDArray[Any]) -> str:
    """One expression that names each value."""
    dtype = dtype_of(values.dtype)
    if values.size == 0:
        return f"np.zeros({values.shape}, {dtype_name(dtype)})"
    if _are_exact(values):
        return f"np.array({_nested(values, number)}, {dtype_name(dtype)})"
    codes = _nested(_bits(values), hex)
    return f'np.array({codes}, "u{dtype.size}").view({dtype_name(dtype)})'


def assignment(name: str, values: NDArray[Any]) -> list[str] | None:
    """Lines that make the array. None if it is long and has no pattern."""
    lines = _patterned(name, values) if values.size > _ALWAYS_LISTED else None
    if lines and len(lines) <= values.size / _ALWAYS_LISTED:
        return lines
    for code, drawn in from_seeds(values) if values.size > _LONGEST_PERIOD else ():
        if drawn.tobytes() == values.tobytes():
            return [f"{name} = {code}.astype({dtype_name(dtype_of(values.dtype))})"]
    if values.size > _MOST_LISTED:
        return lines
    line = f"{name} = {listed(values)}"
    return textwrap.wrap(line, 96, subsequent_indent="    ", break_on_hyphens=False)


def _patterned(name: str, values: NDArray[Any]) -> list[str] | None:
    """A few values that repeat, with some runs of others."""
    flat = values.reshape(-1)
    bits = _bits(flat)
    _, firsts, counts = np.unique(bits, return_index=True, return_counts=True)
    commonest = firsts[np.argmax(counts)]
    fills = [flat[commonest : commonest + 1]]
    fills += [flat[:period] for period in range(2, min(_LONGEST_PERIOD, flat.size // 2) + 1)]
    for fill in fills:
        others = np.flatnonzero(bits != np.resize(_bits(fill), bits.size))
        is_new_run = (np.diff(others) > 1) | (bits[others[1:]] != bits[others[:-1]])
        if is_new_run.sum() < _MOST_EXCEPTIONS and _are_exact(flat[others[:_MOST_LISTED]]):
            runs = np.split(others, np.flatnonzero(is_new_run) + 1) if others.size else []
            exceptions = [
                f"{name}{_place(run, values.shape)} = {number(flat[run[0]])}" for run in runs
            ]
            return [f"{name} = {_filled(fill, values.shape)}", *exceptions]
    return None


def _filled(fill: NDArray[Any], shape: Shape) -> str:
    extents = shape[0] if len(shape) == 1 else shape
    if fill.size == 1 and _are_exact(fill):
        return f"np.full({extents}, {number(fill[0])}, {dtype_name(dtype_of(fill.dtype))})"
    return f"np.resize({listed(fill)}, {extents})"


def _place(run: NDArray[Any], shape: Shape) -> str:
    if run.size == 1:
        return f"[{index(unravel(int(run[0]), shape))}]"
    return f"{'.flat' if len(shape) > 1 else ''}[{run[0]}:{run[-1] + 1}]"


def _bits(values: NDArray[Any]) -> NDArray[Any]:
    return values.view(f"u{values.itemsize}")


def _are_exact(values: NDArray[Any]) -> bool:
    """Whether decimals give the same bits again. They lose the payload of a NaN."""
    if not dtype_of(values.dtype).is_float:
        return True
    parsed = [float(number(value).replace("np.", "")) for value in values.flat]
    return np.array(parsed, values.dtype).tobytes() == values.tobytes()


def _nested(values: NDArray[Any], write: Any) -> str:
    if values.ndim == 0:
        return str(write(values[()]))
    return f"[{', '.join(_nested(values[at, ...], write) for at in range(len(values)))}]"
