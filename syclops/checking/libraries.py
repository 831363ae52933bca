"""The libraries whose arrays a function may take."""

import importlib
import os
import tracemalloc
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import take
from syclops._backend.devices import Device, select_device
from syclops._backend.memory import to_dpnp, to_host
from syclops._backend.runtime import DeviceError, import_dpnp
from syclops._skeletons.faults import check_choice
from syclops.checking.inputs.layouts import VIEWS, Layout
from syclops.typing import DeviceChoice


class Numpy:
    name = "numpy"
    views: tuple[Layout, ...] = VIEWS

    @property
    def title(self) -> str:
        return f"{self.name} {importlib.import_module(self.name).__version__}"

    def for_reference(self) -> "Numpy":
        """The same library, where it can compute in float64."""
        return self

    def why_not(self, dtype: DType) -> str | None:
        """Why it has no arrays of a dtype, if it has none."""
        return None

    def put(self, array: NDArray[Any]) -> Any:
        """A copy, which the user's code may do with as it likes."""
        return array.copy()

    def imports(self) -> list[str]:
        return []

    def putting(self, array: str, dtype: DType) -> str:
        """The code for `put`."""
        return array

    def getting(self, result: str) -> str:
        """The code that makes a NumPy array of a result."""
        return f"np.asarray({result})"

    def peak_bytes(self, call: Callable[[], object]) -> int | None:
        """About how much memory a call takes, if that can be measured."""
        was_tracing = tracemalloc.is_tracing()
        tracemalloc.start()
        try:
            tracemalloc.reset_peak()
            before, _ = tracemalloc.get_traced_memory()
            call()
            return tracemalloc.get_traced_memory()[1] - before
        finally:
            if not was_tracing:
                tracemalloc.stop()


class Dpnp(Numpy):
    name = "dpnp"

    def __init__(self, device: Device):
        import_dpnp()
        self._device = device

    def why_not(self, dtype: DType) -> str | None:
        if dtype.host_only or self._device.lacks(dtype):
            return f"dpnp has no {dtype} on {self._device.name}"
        return None

    def put(self, array: NDArray[Any]) -> Any:
        return to_dpnp(self._device, take(array))

    def imports(self) -> list[str]:
        # Without syclops, nothing tells the OpenCL loader where pip put the CPU's driver.
        drivers = os.environ.get("OCL_ICD_FILENAMES")
        if not (drivers and self._device.is_cpu):
            return ["import dpnp"]
        return ["import os", f'os.environ["OCL_ICD_FILENAMES"] = {drivers!r}', "import dpnp"]

    def putting(self, array: str, dtype: DType) -> str:
        return f'dpnp.asarray({array}, device="{self._device.queue.sycl_device.filter_string}")'

    def getting(self, result: str) -> str:
        return f"dpnp.asnumpy({result})"

    def peak_bytes(self, call: Callable[[], object]) -> int | None:
        return None


class Torch(Numpy):
    name = "torch"
    views = tuple(view for view in VIEWS if not view.runs_backwards)  # it has no negative strides

    def __init__(self, place: Any):
        self._torch = _import_torch()
        self._place = self._torch.device(place)

    def for_reference(self) -> Numpy:
        return Torch("cpu")

    def put(self, array: NDArray[Any]) -> Any:
        dtype = dtype_of(array.dtype)
        bits = self._torch.from_numpy(array.view(f"i{dtype.size}"))
        return bits.to(self._place, copy=True).view(getattr(self._torch, dtype.name))

    def imports(self) -> list[str]:
        return ["import torch"]

    def putting(self, array: str, dtype: DType) -> str:
        tensor = f"torch.from_numpy({array})"
        if dtype.host_only:
            tensor = f'torch.from_numpy({array}.view("i{dtype.size}")).view(torch.{dtype})'
        return tensor if self._place.type == "cpu" else f'{tensor}.to("{self._place}")'

    def getting(self, result: str) -> str:
        return f"np.array({result}.tolist()).reshape({result}.shape)"

    def peak_bytes(self, call: Callable[[], object]) -> int | None:
        """That of the largest tensor that it makes."""
        sizes, tensor = [0], self._torch.Tensor

        class Watching(self._torch.overrides.TorchFunctionMode):  # type: ignore[name-defined,misc]
            def __torch_function__(
                self, function: Any, types: Any, args: Any = (), kwargs: Any = None
            ) -> Any:
                result = function(*args, **(kwargs or {}))
                if isinstance(result, tensor):
                    sizes.append(result.numel() * result.element_size())
                return result

        with Watching():
            call()
        return max(sizes)


Library = Numpy


def _import_torch() -> Any:
    try:
        import torch
    except ImportError as error:
        raise ImportError("library='torch' needs torch: pip install torch") from error
    return torch


def open_library(name: str, device: Any) -> tuple[Library, Device]:
    """The library on its device, and the device that computes the exact answers."""
    check_choice("library", name, ("numpy", "dpnp", "torch"))
    if name == "torch" and _is_torch_device(device):
        place = _import_torch().device(device)
        return Torch(place), select_device("cpu" if place.type == "cpu" else None)
    selected = select_device(device)
    if name == "torch":
        return Torch(_place_in_torch(selected, device)), selected
    return (Dpnp(selected) if name == "dpnp" else Numpy()), selected


def _is_torch_device(device: object) -> bool:
    if isinstance(device, str):
        return device.startswith(("xpu", "cuda")) and "gpu" not in device
    return type(device).__module__ == "torch"


def _place_in_torch(selected: Device, choice: DeviceChoice) -> Any:
    if choice is None or selected.is_cpu:
        return "cpu"
    torch = _import_torch()
    if not torch.xpu.is_available():
        raise DeviceError(f"this torch has no XPU device, so it cannot use {selected.name}")
    # Only DLPack says which of torch's devices a SYCL device is.
    return torch.from_dlpack(to_dpnp(selected, take(np.zeros(1, np.float32)))).device


def to_numpy(result: object) -> NDArray[Any]:
    """A copy, since a function may give the same buffer again."""
    return np.array(to_host(take(result)), order="C")
