"""Freed USM, kept for the next result of its size. Fresh pages cost more than most kernels."""

import collections
import contextlib
from typing import NamedTuple

from syclops._backend.devices import Device
from syclops._backend.handles import UsmMemory

SMALLEST = 256 << 10
LARGEST = 64 << 20
MOST_KEPT = 128 << 20


class _Kind(NamedTuple):
    device: Device
    nbytes: int
    usm_type: str


_Idle = collections.deque[tuple[_Kind, UsmMemory]]
# A lease may end on any thread, even inside `lend`, so only a deque's atomic steps are used.
_idle = _Idle()


class _Lease:
    """dpctl holds a buffer that it does not own by its Python object, until its kernels end."""

    def __init__(self, kind: _Kind, buffer: UsmMemory):
        self._kept = kind, buffer
        self.__sycl_usm_array_interface__ = buffer.__sycl_usm_array_interface__

    def __del__(self, idle: _Idle = _idle) -> None:  # the module's globals may be gone by now
        idle.append(self._kept)
        with contextlib.suppress(IndexError):  # another thread has emptied it
            while sum(kind.nbytes for kind, _ in idle.copy()) > MOST_KEPT:
                idle.popleft()


def lend(device: Device, nbytes: int, usm_type: str) -> UsmMemory:
    if not SMALLEST <= nbytes <= LARGEST:
        return allocate(device, nbytes, usm_type)
    kind = _Kind(device, nbytes, usm_type)
    buffer = _take_idle(kind)
    if buffer is None:
        buffer = allocate(device, nbytes, usm_type)
    return type(buffer)(_Lease(kind, buffer))


def _take_idle(wanted: _Kind) -> UsmMemory | None:
    with contextlib.suppress(IndexError):  # another thread has emptied it
        for _ in range(len(_idle)):
            kind, buffer = _idle.pop()
            if kind == wanted:
                return buffer
            _idle.appendleft((kind, buffer))
    return None


def allocate(device: Device, nbytes: int, usm_type: str) -> UsmMemory:
    """Fresh memory. If that is short, the idle buffers go first."""
    try:
        return device.allocate(nbytes, usm_type)
    except MemoryError:
        _idle.clear()
        return device.allocate(nbytes, usm_type)
