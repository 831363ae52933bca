"""Turning whatever a caller passes into a NumPy array or a USM array, without copying."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import broadcast_shapes
from syclops._arrays.dtypes import BOOL, BY_NAME, DType, dtype_of, narrowest_integer, parse_dtype

_DLPACK_CPU, _DLPACK_ONEAPI = 1, 14
_MASKED = "masked arrays are not supported: pass x.filled(...), or x.data with where=~x.mask"


class Operand(NamedTuple):
    """An input or output array.

    `array` is a NumPy array or a usm_ndarray. dpnp has no bfloat16 or float8, so a usm_ndarray
    of those holds their bits as unsigned integers.
    """

    array: Any
    dtype: DType
    on_device: bool

    @property
    def shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.array.shape
        return shape

    @property
    def size(self) -> int:
        size: int = self.array.size
        return size

    def read(self, box: tuple[slice, ...]) -> "Operand":
        """The part that lies in a box of a shape that this operand has, or is a scalar for."""
        return Operand(self.array[box], self.dtype, self.on_device) if self.shape else self

    def item(self, index: tuple[int, ...]) -> int | float:
        """The element at `index` of a shape that this operand broadcasts to."""
        own = index[len(index) - len(self.shape) :]
        element = self.array[(*(i % n for i, n in zip(own, self.shape)), ...)]
        value = to_host(self._replace(array=element))[()]
        return float(value) if self.dtype.is_float else int(value)


def to_host(operand: Operand) -> NDArray[Any]:
    array: NDArray[Any] = operand.array
    if operand.on_device:
        import dpnp

        array = dpnp.asnumpy(array).view(operand.dtype.numpy)
    return array


def is_python_number(value: Any) -> bool:
    return isinstance(value, (int, float)) and not isinstance(value, np.generic)


def take(value: Any) -> Operand:
    """Accept an operand, or refuse it with the cause."""
    if isinstance(value, np.ndarray):
        if _is_masked(value):
            raise TypeError(_MASKED)
        return Operand(np.asarray(value), dtype_of(value.dtype), False)
    if _is_instance(value, "dpnp", "ndarray"):
        array = value.get_array()
        return Operand(array, dtype_of(array.dtype), True)
    if isinstance(value, Operand):
        return value
    if hasattr(value, "__sycl_usm_array_interface__"):
        import dpnp

        return take(dpnp.asarray(value))
    if is_python_number(value) or isinstance(value, list | tuple | range):
        return take(_from_python(value))
    if _is_instance(value, "torch", "Tensor"):
        return _take_tensor(value)
    if hasattr(value, "__dlpack_device__"):
        if value.__dlpack_device__()[0] == _DLPACK_ONEAPI:
            import dpnp

            return take(dpnp.from_dlpack(value))
        if not hasattr(value, "__array__"):
            on_host = value.__dlpack_device__()[0] == _DLPACK_CPU
            return take(np.from_dlpack(value) if on_host else np.from_dlpack(value, device="cpu"))
    array = np.asanyarray(value)
    if array.dtype == object:
        raise TypeError(f"expected an array or a number, not {type(value).__name__}")
    return take(array)


def take_masked(x: Any, where: Any) -> dict[str, Operand]:
    """An operand as "x", and as "where" its mask, if there is one."""
    operand = take(x)
    if where is None:
        return {"x": operand}
    mask = take(where)
    if mask.dtype is not BOOL and mask.size:
        raise TypeError(f"where must have dtype bool, not {mask.dtype}")
    if broadcast_shapes(mask.shape, operand.shape) != operand.shape:
        raise ValueError(f"where has shape {mask.shape}, which exceeds x's shape {operand.shape}")
    return {"x": operand, "where": mask} if mask.size else {"x": operand}


def _is_instance(value: Any, module: str, name: str) -> bool:
    """A library that is not imported, or that another thread is importing, has made no arrays."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_masked(value: Any) -> bool:
    return _is_instance(value, "numpy.ma", "MaskedArray")


def _take_tensor(tensor: Any) -> Operand:
    torch = sys.modules["torch"]
    dtype = parse_dtype(tensor.dtype)
    tensor = tensor.detach().resolve_neg().to_dense()
    if dtype.input_only:
        tensor = tensor.view(getattr(torch, f"uint{dtype.bits}"))
    if tensor.device.type == "xpu":
        import dpnp

        return take(dpnp.from_dlpack(tensor))._replace(dtype=dtype)
    return Operand(tensor.cpu().numpy().view(dtype.numpy), dtype, False)


def _from_python(value: Any) -> NDArray[Any]:
    """Like `numpy.asarray`, which alone would turn [2**63 + 1, -1] into rounded floats."""
    array = np.asarray(value)
    _refuse_masked_rows(value, array.ndim)
    if array.dtype != object and (array.dtype.kind != "f" or array.size == 0):
        return array
    items = np.asarray(value, dtype=object).ravel().tolist()
    integers = [int(item) for item in items if isinstance(item, int | np.integer | np.bool_)]
    if len(integers) == len(items):
        lowest, highest = min(integers), max(integers)
        if narrowest_integer(lowest, highest) is None:
            span = _brief(lowest) + (f" and {_brief(highest)}" if lowest != highest else "")
            raise OverflowError(f"no integer dtype holds {span}")
        wide = BY_NAME["int64" if highest < 2**63 else "uint64"]
        return np.array(integers, wide.numpy).reshape(array.shape)
    for integer in integers:
        if abs(integer) >= 2**64 or float(integer) != integer:
            raise OverflowError(f"no dtype holds the integer {_brief(integer)} beside floats")
    return array


def _refuse_masked_rows(value: Any, depth: int) -> None:
    if _is_masked(value):
        raise TypeError(_MASKED)
    if depth > 1 and isinstance(value, list | tuple):
        for row in value:
            _refuse_masked_rows(row, depth - 1)


def _brief(integer: int) -> str:
    return str(integer) if integer.bit_length() <= 128 else f"a {integer.bit_length()}-bit integer"
