"""Arrays as kernels see them, and their movement between the host and a device."""

import functools
import math
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import (
    Box,
    Shape,
    box_shape,
    broadcast_strides,
    byte_span,
    dense_strides,
    memory_order,
)
from syclops._arrays.dtypes import BOOL, DType
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import Operand, take
from syclops._arrays.rounding import Number, decode
from syclops._backend import pool, transfers
from syclops._backend.devices import Device, select_device
from syclops._backend.handles import DpnpArray, UsmMemory
from syclops._backend.runtime import DeviceError, import_dpnp

# Hold this to run a dpnp operation. Each of its extension modules sets itself up at first use under
# a C++ guard, and drops the GIL meanwhile, so two threads that are both first deadlock.
dpnp_turn = threading.RLock()


class View(NamedTuple):
    """Memory that a device can reach. `offset` and `strides` count bytes from `buffer`."""

    dtype: DType
    shape: Shape
    strides: Shape
    buffer: UsmMemory
    offset: int
    swapped: bool = False
    array: Any = None  # the array that this is a view of, which keeps the memory alive

    def broadcast_to(self, shape: Shape) -> "View":
        if shape == self.shape:
            return self
        return self._laid_out(shape, broadcast_strides(self.shape, self.strides, shape))

    def part(self, box: Box) -> "View":
        skipped = sum(run.start * stride for run, stride in zip(box, self.strides))
        return self._replace(shape=box_shape(box), offset=self.offset + skipped)

    def take(self, axis: int, indices: range) -> "View":
        shape, strides = list(self.shape), list(self.strides)
        shape[axis], strides[axis] = len(indices), indices.step * strides[axis]
        offset = self.offset + indices.start * self.strides[axis]
        return self._replace(shape=tuple(shape), strides=tuple(strides), offset=offset)

    def in_rows(self, axis: int, width: int) -> "View":
        """As a matrix, if that is its only long axis."""
        step = self.strides[axis]
        return self._laid_out((self.shape[axis] // width, width), (width * step, step))

    def with_axis(self, axis: int) -> "View":
        """With a new axis of length one, as by `numpy.expand_dims`."""
        at = axis % (len(self.shape) + 1)
        shape = (*self.shape[:at], 1, *self.shape[at:])
        return self._laid_out(shape, (*self.strides[:at], 0, *self.strides[at:]))

    def with_axis_last(self, axis: int) -> "View":
        order = [*range(axis), *range(axis + 1, len(self.shape)), axis]
        shape = tuple([self.shape[each] for each in order])
        return self._laid_out(shape, tuple([self.strides[each] for each in order]))

    def _laid_out(self, shape: Shape, strides: Shape) -> "View":
        """As `_replace`, which takes three times as long."""
        return View(self.dtype, shape, strides, self.buffer, self.offset, self.swapped, self.array)

    def byte_range(self) -> tuple[int, int]:
        first = self.buffer._pointer + self.offset
        low, high = byte_span(self.shape, self.strides, self.dtype.size)
        return first + low, first + high


def is_reachable(device: Device, operand: Operand) -> bool:
    """Whether kernels can use an operand where it lies."""
    if not operand.on_device:
        return device.reads_host
    queue = operand.array.sycl_queue
    return queue is device.queue or bool(queue.sycl_context == device.queue.sycl_context)


def place(device: Device, operand: Operand) -> View:
    """A view of an operand: in place if possible, else of a copy on the device."""
    array, dtype = operand.array, operand.dtype
    if not is_reachable(device, operand):
        return _upload(device, to_host(operand), dtype)
    if not operand.on_device:
        offset = array.ctypes.data - device.anchor_address
        swapped = not array.dtype.isnative
        return View(dtype, array.shape, array.strides, device.anchor, offset, swapped, array)
    if array.sycl_queue is not device.queue or operand.is_foreign:
        _wait_for(device, operand)
    # A usm_ndarray counts its strides and its offset in elements.
    strides = tuple([stride * dtype.size for stride in array.strides])
    offset = array._element_offset * dtype.size
    return View(dtype, array.shape, strides, array.usm_data, offset, False, array)


def _wait_for(device: Device, operand: Operand) -> None:
    queue = operand.array.sycl_queue
    for event in [queue.submit_barrier()] if operand.is_foreign else device.pending_events(queue):
        event.wait()
        transfers.confirm(device, event, None)


def to_host(operand: Operand) -> NDArray[Any]:
    array = operand.array
    if not operand.on_device:
        return np.asarray(array)
    if not array.size:
        return np.empty(array.shape, operand.dtype.numpy)
    device = select_device(None, [array.sycl_queue])
    _wait_for(device, operand)
    view = place(device, operand)
    low, high = byte_span(view.shape, view.strides, view.dtype.size)
    content = np.empty(high - low, np.uint8)
    transfers.download(device, content, view.buffer, view.offset + low)
    return np.ndarray(view.shape, view.dtype.numpy, content, -low, view.strides)


def item(operand: Operand, index: Shape) -> Number:
    """The element at `index` of a shape that the operand broadcasts to."""
    trailing = index[len(index) - len(operand.shape) :]
    own_index = [0 if extent == 1 else at for at, extent in zip(trailing, operand.shape)]
    element = operand.array[(*own_index, ...)]
    host = to_host(operand._replace(array=element))
    bits = int.from_bytes(host.tobytes(), "little" if host.dtype.isnative else "big")
    return decode(bits, operand.dtype)


def _upload(device: Device, array: NDArray[Any], dtype: DType, usm_type: str = "device") -> View:
    """Send each distinct element once, in the order in which it lies in host memory."""
    distinct = array[(*(slice(None) if stride else slice(1) for stride in array.strides), ...)]
    order = memory_order(distinct.strides)
    view = allocate(device, distinct.shape, dtype, order, usm_type)
    if array.size:
        dense = np.ascontiguousarray(distinct.transpose(order))
        transfers.upload(device, view.buffer, dense.reshape(-1).view(np.uint8))
    return view._replace(swapped=not array.dtype.isnative).broadcast_to(array.shape)


def allocate(
    device: Device,
    shape: Shape,
    dtype: DType,
    order: Shape | None = None,
    usm_type: str | None = None,
) -> View:
    """Fresh memory: USM of the given type, or else whatever `fetch` brings back fastest."""
    strides = dense_strides(shape, dtype.size, order)
    nbytes = max(math.prod(shape), 1) * dtype.size
    if usm_type is None and device.reads_host:
        return place(device, Operand(_host_array(shape, dtype, strides), dtype, False))
    source = pool.lend if usm_type else pool.allocate
    return View(dtype, shape, strides, source(device, nbytes, usm_type or "device"), 0)


def _host_array(shape: Shape, dtype: DType, strides: Shape) -> NDArray[Any]:
    return np.ndarray(shape, dtype.numpy, strides=strides if math.prod(shape) else None)


@functools.lru_cache(maxsize=64)
def nothing(device: Device) -> View:
    """Stands in for a buffer that a launch does not use."""
    return View(BOOL, (0,), (1,), device.anchor, 0)


def send(device: Device, array: NDArray[Any]) -> View:
    return place(device, take(array))


def fetch(device: Device, view: View) -> NDArray[Any]:
    """The contents of a view that `allocate` or `send` made."""
    if isinstance(view.array, np.ndarray):
        return view.array
    array = _host_array(view.shape, view.dtype, view.strides)
    if array.size:
        transfers.download(device, array.ravel(order="K").view(np.uint8), view.buffer)
    return array


def as_dpnp(view: View) -> DpnpArray:
    """Wrap the USM that `allocate` made."""
    import dpnp

    size = view.dtype.size
    strides = tuple([stride // size for stride in view.strides]) if len(view.shape) > 1 else None
    array = dpnp.tensor.usm_ndarray(view.shape, view.dtype.numpy, strides, view.buffer)
    return dpnp.ndarray._create_from_usm_ndarray(array)


@in_default_mode
def to_dpnp(device: Device, operand: Operand, usm_type: str = "device") -> DpnpArray:
    """An operand as a dpnp array on the device's queue, with bfloat16 and float8 as float32."""
    dpnp = import_dpnp()
    dtype = operand.dtype
    if device.lacks(dtype):
        raise DeviceError(
            f"dpnp cannot hold {dtype} on {device.name}; pass the host array itself, which is "
            "never narrowed"
        )
    if operand.on_device and is_reachable(device, operand) and not dtype.host_only:
        if operand.array.sycl_queue is not device.queue or operand.is_foreign:
            _wait_for(device, operand)
        with dpnp_turn:
            return dpnp.asarray(operand.array, sycl_queue=device.queue)
    host = to_host(operand)
    # dpnp misreads big-endian data, and bool bytes other than 0 and 1.
    if dtype is BOOL:
        native = np.asarray(host.view(np.uint8) != 0)
    else:
        with np.errstate(invalid="ignore"):  # a signalling NaN
            native = host.astype(dtype.as_result.numpy, copy=False)
    if 0 in native.strides:  # a dpnp array is writable, so no two elements may share memory
        native = np.array(native)
    return as_dpnp(_upload(device, native, dtype.as_result, usm_type))
