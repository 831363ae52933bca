"""Sequences, tables and images as NumPy arrays that have every value, or else an error.

`numpy.asarray` alone rounds an integer that stands beside a float, turns a missing value into NaN,
drops a mask, and takes a palette's indices for colours.
"""

import itertools
import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import MAX_AXES, Shape
from syclops._arrays.dtypes import FLOAT64, dtype_of
from syclops._arrays.float_mode import in_default_mode

TakeItem = Callable[[object], NDArray[Any]]
Size = TypeVar("Size", int, Shape)
_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
# How pandas, Polars and Arrow give a table's rows or a column's values, each in its own type.
_LISTINGS: dict[str, Callable[[Any], Iterable[Any]]] = {
    "itertuples": lambda table: table.itertuples(index=False, name=None),
    "iter_rows": lambda table: table.iter_rows(),
    "itercolumns": lambda table: zip(*(column.to_pylist() for column in table.itercolumns())),
    "to_pylist": lambda column: column.to_pylist(),
    "to_list": lambda column: column.to_list(),
    "tolist": lambda column: column.tolist(),
}


@in_default_mode
def from_container(value: object, take_item: TakeItem) -> NDArray[Any]:
    """`take_item` takes in whatever a sequence holds besides numbers and sequences."""
    if isinstance(value, int | float):
        return _from_numbers([value]).reshape(())
    if _is_sequence(value):
        return _from_sequence(value, take_item)
    array: NDArray[Any] = np.asanyarray(in_colours(value))
    listing = next((_LISTINGS[name] for name in _LISTINGS if hasattr(type(value), name)), None)
    if listing and array.ndim and _may_have_changed(value, array):
        listed = _from_sequence(list(listing(value)), take_item)
        return array if listed.dtype.kind == array.dtype.kind else listed
    if array.dtype == object:
        raise TypeError(f"expected an array or a number, not {type(value).__name__}")
    return array


def in_colours(value: Any) -> Any:
    """A Pillow image without its palette. Anything else stays as it is."""
    if hasattr(value, "getpalette") and value.mode in ("P", "PA"):
        return value.convert("RGBA" if value.has_transparency_data else "RGB")
    return value


def _may_have_changed(value: object, array: NDArray[Any]) -> bool:
    if array.dtype.kind != "f":
        return bool(array.dtype == object)
    is_own_dtype = isinstance(getattr(value, "dtype", None), np.dtype)
    return not is_own_dtype and not _is_small(array).all()


def _is_small(floats: NDArray[Any]) -> NDArray[np.bool_]:
    """Where no integer can have been rounded, and no value can have been missing."""
    return np.asarray(np.abs(floats) < 2.0 ** dtype_of(floats.dtype).digits)


def _is_sequence(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return True
    if isinstance(value, str | Mapping) or any(hasattr(value, name) for name in _ARRAY_PROTOCOLS):
        return False
    try:
        memoryview(value)
    except TypeError:
        is_array = hasattr(value, "__dlpack__")
        return hasattr(value, "__len__") and hasattr(value, "__getitem__") and not is_array
    return False


def _from_sequence(value: Any, take_item: TakeItem) -> NDArray[Any]:
    _check_depth(value)
    shape: Shape = (len(value),)
    items = value if type(value) is list else list(value)
    kinds = set(map(type, items))
    while kinds and kinds <= {list, tuple}:
        shape += (_common({*map(len, items)}),)
        items = list(itertools.chain.from_iterable(items))
        kinds = set(map(type, items))
    if all(issubclass(kind, int | float) for kind in kinds):
        return _from_numbers(items, kinds).reshape(shape)
    kind, *other_kinds = kinds
    if not other_kinds and issubclass(kind, np.generic):
        return np.array(items, None if issubclass(kind, np.flexible) else kind).reshape(shape)
    parts = [take_item(item) for item in items]
    return _stack(parts).reshape(shape + _common({part.shape for part in parts}))


def _check_depth(value: Any) -> None:
    for _ in range(MAX_AXES + 1):
        if not (_is_sequence(value) and len(value)):
            return
        value = next(iter(value))
    raise ValueError(f"the sequences nest more than {MAX_AXES} deep, or contain themselves")


def _common(extents: set[Size]) -> Size:
    if len(extents) > 1:
        first, second, *_ = sorted(extents)
        raise ValueError(f"the sequence is ragged: it has items of size {first} and {second}")
    return extents.pop()


def _from_numbers(items: list[Any], kinds: set[type] | None = None) -> NDArray[Any]:
    kinds = set(map(type, items)) if kinds is None else kinds
    if kinds == {bool}:
        return np.array(items, bool)
    has_floats = any(issubclass(kind, float) for kind in kinds)
    has_integers = any(issubclass(kind, int) for kind in kinds)
    try:
        array = np.fromiter(items, np.float64 if has_floats or not items else np.int64, len(items))
    except OverflowError:
        if not has_floats:
            return np.array(items, _wide_integer(min(items), max(items)))
        _check_beside_floats(item for item in items if isinstance(item, int))
        raise
    if has_floats and has_integers:
        large = [items[at] for at in np.flatnonzero(~_is_small(array)).tolist()]
        _check_beside_floats(item for item in large if isinstance(item, int))
    return array


def _stack(parts: list[NDArray[Any]]) -> NDArray[Any]:
    _common({part.shape for part in parts})
    dtypes = {dtype_of(part.dtype) for part in parts}
    common = np.result_type(*[(d if len(dtypes) == 1 else d.as_result).numpy for d in dtypes])
    wide = [part for part in parts if part.dtype.kind in "iu" and part.itemsize == 8 and part.size]
    if common == np.float64 and any(dtype.is_float for dtype in dtypes):
        for part in wide:
            _check_beside_floats(part[~_is_small(part.astype(common))].tolist())
    elif common == np.float64:
        limits = [int(end) for part in parts if part.size for end in (part.min(), part.max())]
        common = _wide_integer(min(limits, default=0), max(limits, default=0))
    with np.errstate(invalid="ignore"):  # a signalling NaN
        return np.stack([part.astype(common, copy=False) for part in parts])


def _wide_integer(lowest: int, highest: int) -> np.dtype[Any]:
    if lowest >= -(2**63) and highest < 2**63:
        return np.dtype(np.int64)
    if lowest >= 0 and highest < 2**64:
        return np.dtype(np.uint64)
    span = _brief(lowest) + (f" and {_brief(highest)}" if lowest != highest else "")
    raise OverflowError(f"no integer dtype holds {span}")


def _check_beside_floats(integers: Iterable[int]) -> None:
    for integer in integers:
        odd_part = abs(integer) // max(math.gcd(integer, 2**64), 1)
        if abs(integer) >= 2**64 or odd_part.bit_length() > FLOAT64.digits:
            raise OverflowError(f"no dtype holds the integer {_brief(integer)} beside floats")


def _brief(integer: int) -> str:
    return str(integer) if integer.bit_length() <= 128 else f"a {integer.bit_length()}-bit integer"
