"""One call of a public function: where it runs, and where its result goes."""

from typing import Any, TypeAlias

import numpy as np

from syclops._arrays.axes import Shape, broadcasts_to
from syclops._arrays.dtypes import DType
from syclops._arrays.operands import Operand, take
from syclops._backend import memory
from syclops._backend.devices import locate
from syclops._backend.memory import View
from syclops._backend.runtime import DeviceError
from syclops.typing import DeviceChoice, Out

# A dpnp array, or a NumPy array or scalar. Only a public function's signature can tell which.
Delivered: TypeAlias = Any


class Call:
    def __init__(self, device: DeviceChoice, *operands: Operand | None):
        # `usm_type` is None if every operand is on the host, where the result then goes too.
        self.device, self.usm_type = locate(device, operands)

    def place(self, operand: Operand) -> View:
        return memory.place(self.device, operand)

    def place_all(self, operands: dict[str, Operand], shape: Shape) -> dict[str, View]:
        return {name: self.place(operand).broadcast_to(shape) for name, operand in operands.items()}

    def check_result(self, dtype: DType) -> None:
        if dtype.host_only and self.usm_type:
            raise TypeError(f"dpnp cannot hold {dtype}; ask for float32, or pass host arrays")
        if self.usm_type and self.device.lacks(dtype):
            raise DeviceError(
                f"the result is {dtype}, which dpnp cannot hold on {self.device.name}; ask for "
                "another dtype, or pass host arrays"
            )

    def new_result(self, shape: Shape, dtype: DType, order: Shape | None = None) -> View:
        self.check_result(dtype)
        return memory.allocate(self.device, shape, dtype, order, self.usm_type)

    def deliver(self, result: View) -> Delivered:
        if self.usm_type:
            return memory.as_dpnp(result)
        array = memory.fetch(self.device, result)
        return array if array.ndim else array[()]


def take_out(out: Out | None, shape: Shape, dtype: DType) -> Operand | None:
    """Accept an `out=` argument for a result of this dtype that broadcasts from this shape."""
    if out is None:
        return None
    if not isinstance(out, np.ndarray) and not hasattr(out, "usm_type"):
        raise TypeError(f"out must be a NumPy or dpnp array, not {type(out).__name__}")
    target = take(out)
    if target.dtype is not dtype:
        raise TypeError(f"out has dtype {target.dtype}, but the result has dtype {dtype}")
    if not broadcasts_to(shape, target.shape):
        raise ValueError(f"out has shape {target.shape}, but the result has shape {shape}")
    if not target.array.flags["W"]:
        raise ValueError("out is read-only")
    axes = zip(target.shape, target.array.strides)
    if target.size and any(extent > 1 and stride == 0 for extent, stride in axes):
        raise ValueError("out is a broadcast view, whose elements share memory")
    return target
