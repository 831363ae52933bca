"""Turning whatever a caller passes into a NumPy array or a USM array, without copying."""

import contextlib
import re
import sys
from typing import Any, NamedTuple, TypeGuard

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, broadcasts_to
from syclops._arrays.containers import from_container
from syclops._arrays.dtypes import BOOL, BY_NAME, DType, dtype_of, parse_dtype, unsupported
from syclops._arrays.float_mode import in_default_mode

_DLPACK_CPU, _DLPACK_ONEAPI = 1, 14
_OPENVINO_TYPES = {"bf16": "bfloat16", "f8e4m3": "float8_e4m3fn", "f8e5m2": "float8_e5m2"}
_MASKED = (
    "masked arrays are not supported: pass x.filled(...), or x.data with ~x.mask as where= "
    "(mask= in a comparison)"
)


class Operand(NamedTuple):
    """An input or output array.

    `array` is a NumPy array or a usm_ndarray. dpnp has no bfloat16 or float8, so a usm_ndarray
    of those holds their bits as unsigned integers.
    """

    array: Any
    dtype: DType
    on_device: bool
    is_foreign: bool = False  # whether work that dpnp does not know of may still be writing it

    @property
    def shape(self) -> tuple[int, ...]:
        shape: tuple[int, ...] = self.array.shape
        return shape

    @property
    def size(self) -> int:
        size: int = self.array.size
        return size

    def read(self, box: tuple[slice, ...]) -> "Operand":
        """The part for a box of a shape that this operand broadcasts to, with its rank or none."""
        if not self.shape:
            return self
        runs = [slice(None) if extent == 1 else run for run, extent in zip(box, self.shape)]
        return Operand(self.array[tuple(runs)], self.dtype, self.on_device, self.is_foreign)


def is_python_number(value: object) -> TypeGuard[int | float]:
    return isinstance(value, (int, float)) and not isinstance(value, np.generic)


def take(value: Any) -> Operand:
    """Accept an operand, or refuse it with the cause."""
    if type(value) is np.ndarray:
        return Operand(value, dtype_of(value.dtype), False)
    if isinstance(value, np.ndarray):
        if is_instance(value, "numpy.ma", "MaskedArray"):
            raise TypeError(_MASKED)
        return Operand(np.asarray(value), dtype_of(value.dtype), False)
    if is_instance(value, "dpnp", "ndarray"):
        array = value.get_array()
        return Operand(array, dtype_of(array.dtype), True)
    if isinstance(value, Operand):
        return value
    if hasattr(value, "__sycl_usm_array_interface__"):
        import dpnp

        return take(dpnp.asarray(value))
    if isinstance(value, np.generic):
        return take(np.asarray(value))
    if is_instance(value, "torch", "Tensor"):
        return _take_tensor(value)
    if is_instance(value, "openvino", "Tensor"):
        return take(from_openvino(value.data, value.element_type))
    if type(value).__name__ == "OrtValue":  # ONNX Runtime's
        return take(value.numpy())
    if hasattr(value, "__dlpack_device__") and not hasattr(value, "to_pylist"):
        if value.__dlpack_device__()[0] == _DLPACK_ONEAPI:
            return _take_foreign(value)
        if not hasattr(value, "__array__"):
            on_host = value.__dlpack_device__()[0] == _DLPACK_CPU
            return take(np.from_dlpack(value) if on_host else np.from_dlpack(value, device="cpu"))
    try:
        return take(from_container(value, _take_item))
    except RecursionError:
        raise ValueError("the sequences nest too deeply, or contain themselves") from None


def from_openvino(array: NDArray[Any], element_type: Any) -> NDArray[Any]:
    """OpenVINO gives the bits of the types that NumPy lacks under another dtype."""
    name = element_type.get_type_name()
    if name in _OPENVINO_TYPES:
        return array.view(BY_NAME[_OPENVINO_TYPES[name]].numpy)
    if not re.fullmatch(r"boolean|string|[iuf](8|16|32|64)", name):
        raise unsupported(name)
    return array


def _take_item(item: object) -> NDArray[Any]:
    operand = take(item)
    if operand.on_device:
        raise TypeError("a sequence cannot hold device arrays; stack them on the device first")
    array: NDArray[Any] = operand.array
    return array


def take_masked(x: object, where: object) -> dict[str, Operand]:
    """An operand as "x", and as "where" its mask, if there is one."""
    operand = take(x)
    return {"x": operand, **take_mask(where, operand.shape)}


def take_mask(where: object, shape: Shape) -> dict[str, Operand]:
    """As "where", unless there is none or it is empty."""
    if where is None:
        return {}
    mask = take(where)
    if mask.dtype is not BOOL and mask.size:
        raise TypeError(f"where must have dtype bool, not {mask.dtype}")
    if not broadcasts_to(mask.shape, shape):
        raise ValueError(
            f"where has shape {mask.shape}, which does not broadcast to x's shape {shape}; a mask "
            "of rows needs more axes, as in where[:, None]"
        )
    return {"where": mask} if mask.size else {}


def take_integers(name: str, value: object) -> Operand:
    operand = take(value)
    if operand.size == 0:
        return take(np.empty(operand.shape, np.int64))  # an empty list comes as float64
    if operand.dtype.is_float or operand.dtype is BOOL:
        raise TypeError(f"{name} must be integers, not {operand.dtype}")
    return operand


def is_instance(value: object, module: str, name: str) -> bool:
    """A library that is not imported, or that another thread is importing, has made no arrays."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _take_tensor(tensor: Any) -> Operand:
    torch = sys.modules["torch"]
    dtype = parse_dtype(tensor.dtype)
    if tensor.is_meta or tensor.is_nested or is_instance(tensor, "torch.masked", "MaskedTensor"):
        raise TypeError("meta, nested and masked tensors are not supported: pass a dense one")
    tensor = tensor.detach().resolve_neg()
    if tensor.layout != torch.strided:
        tensor = in_default_mode(tensor.to_dense)()
    if dtype.host_only:
        tensor = tensor.view(getattr(torch, f"uint{dtype.bits}"))
    if tensor.device.type == "xpu":
        import dpnp

        # Neither side of DLPack waits: dpnp passes no stream, and torch orders only CUDA's.
        torch.xpu.synchronize(tensor.device)
        return take(dpnp.from_dlpack(tensor))._replace(dtype=dtype)
    return Operand(tensor.cpu().numpy().view(dtype.numpy), dtype, False)


def _take_foreign(producer: Any) -> Operand:
    """Another library's device array, with its pending work put first in the array's queue."""
    import dpnp

    if hasattr(producer, "block_until_ready"):  # JAX
        producer.block_until_ready()
    array = dpnp.from_dlpack(producer)
    with contextlib.suppress(TypeError):  # it has no streams
        producer.__dlpack__(stream=array.sycl_queue)
    return take(array)._replace(is_foreign=True)
