"""Taking an operand in: list what it holds, item by item, and find an array that says the same."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from host_ref._dtypes import HOST_ONLY, RESULTS, Array, as_result, is_float, numbers


def take(value: Any) -> Array:
    """An operand as a NumPy array in native byte order."""
    if _is_plain_array(value):
        return _plain_array(value)
    if hasattr(value, "getpalette"):
        return _image(value)
    if isinstance(value, int | float):
        return _number(value)
    parts = [take(part) for part in _parts(value)]
    if len({part.shape for part in parts}) > 1:
        raise ValueError("the sequence is ragged")
    joined = _join(parts) if parts else np.empty(0)
    if hasattr(value, "columns"):
        return joined.T  # the parts of a table are its columns
    declared = np.asarray(value).dtype if hasattr(value, "__array__") else joined.dtype
    return joined.astype(declared) if declared.kind == joined.dtype.kind else joined


def _is_plain_array(value: Any) -> bool:
    """Whether it has one dtype of its own, so that NumPy has nothing to convert."""
    is_listable = any(hasattr(value, name) for name in ("columns", "to_list", "to_pylist"))
    if is_listable or hasattr(value, "getpalette"):
        return False
    return (
        hasattr(value, "__array__")
        or hasattr(value, "typecode")
        or isinstance(value, memoryview | bytearray)
    )


def _plain_array(value: Any) -> Array:
    if isinstance(value, np.ma.MaskedArray):
        raise TypeError("masked arrays are not supported")
    array = np.asarray(value)
    dtype = array.dtype if array.dtype.isnative else array.dtype.newbyteorder("=")
    if dtype not in RESULTS and dtype not in HOST_ONLY:
        raise TypeError(f"dtype {array.dtype} is not supported")
    return array.astype(dtype)


def _image(image: Any) -> Array:
    """The pixels of a PIL image. One with a palette gives its colours, not their indices."""
    has_palette = image.mode.startswith("P")
    has_alpha = image.has_transparency_data
    if has_palette:
        image = image.convert("RGBA" if has_alpha else "RGB")
    return take(np.asarray(image))


def _number(value: int | float) -> Array:
    if isinstance(value, bool | float):
        return np.array(value)
    if not -(2**63) <= value < 2**64:
        raise OverflowError("no dtype keeps the integer")
    return np.array(value, np.int64 if value < 2**63 else np.uint64)


def _parts(value: Any) -> list[Any]:
    if hasattr(value, "iloc") and hasattr(value, "columns"):
        return [column for _, column in value.items()]
    if hasattr(value, "columns"):
        return [value[name] for name in getattr(value, "column_names", value.columns)]
    if hasattr(value, "to_pylist"):
        return list(value.to_pylist())
    if isinstance(value, str | bytes | Mapping) or not hasattr(value, "__getitem__"):
        raise TypeError(f"{type(value).__name__} is not an array or a number")
    return list(value)


def _join(parts: list[Array]) -> Array:
    """Stack the parts, in a dtype that changes none of their values."""
    dtypes = {part.dtype for part in parts}
    common = parts[0].dtype if len(dtypes) == 1 else np.result_type(*map(as_result, dtypes))
    candidates = [common]
    # NumPy would make floats of a uint64 beside a signed integer.
    if is_float(common) and not any(map(is_float, dtypes)):
        candidates = [np.dtype(np.int64), np.dtype(np.uint64)]
    originals = [number for part in parts for number in numbers(part)]
    for dtype in candidates:
        with np.errstate(invalid="ignore"):  # a signalling NaN
            array = np.stack([part.astype(dtype) for part in parts])
        if all(old == new or old != old for old, new in zip(originals, numbers(array))):
            return array
    raise OverflowError("no dtype keeps every integer")
