"""Freed USM, kept for the next result of its size. Fresh pages cost more than most kernels."""

import collections
import contextlib
from typing import Any

from syclops._backend.devices import Device

SMALLEST, LARGEST, MOST_KEPT = 256 << 10, 64 << 20, 128 << 20
# A lease may end on any thread, even inside `lend`, so only a deque's atomic steps are used.
_idle: collections.deque[tuple[tuple[Device, int, str], Any]] = collections.deque()


class _Lease:
    """dpctl holds a buffer that it does not own by its Python object, until its kernels end."""

    def __init__(self, key: tuple[Device, int, str], owner: Any):
        self._kept = key, owner
        self.__sycl_usm_array_interface__ = owner.__sycl_usm_array_interface__

    def __del__(self, idle: Any = _idle) -> None:
        idle.append(self._kept)
        with contextlib.suppress(IndexError):
            while sum(size for (_, size, _), _ in idle.copy()) > MOST_KEPT:
                idle.popleft()


def lend(device: Device, nbytes: int, usm_type: str) -> Any:
    if not SMALLEST <= nbytes <= LARGEST:
        return allocate(device, nbytes, usm_type)
    key, owner = (device, nbytes, usm_type), None
    with contextlib.suppress(IndexError):
        for _ in range(len(_idle)):
            if (kept := _idle.pop())[0] == key:
                owner = kept[1]
                break
            _idle.appendleft(kept)
    owner = allocate(device, nbytes, usm_type) if owner is None else owner
    return type(owner)(_Lease(key, owner))


def allocate(device: Device, nbytes: int, usm_type: str) -> Any:
    """Fresh memory. If that is short, the idle buffers go first."""
    try:
        return device.allocate(nbytes, usm_type)
    except MemoryError:
        _idle.clear()
        return device.allocate(nbytes, usm_type)
