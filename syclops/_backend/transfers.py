"""Copies between the host and a device that are known to have happened.

dpctl's `copy_from_host`, `copy_to_host` and `memset` ignore a failure, and so do its waits.
"""

import time

import numpy as np
from numpy.typing import NDArray

from syclops._backend.devices import Device
from syclops._backend.handles import SyclEvent, UsmMemory
from syclops._backend.runtime import DeviceError

Bytes = NDArray[np.uint8]
_STAGED_BYTES = 16 << 20
# A large copy is checked by its end, and a small one whole: Intel's CPU runtime keeps, for good,
# 80 bytes for each address inside a buffer at which a copy has started.
_CHECKED_BYTES, _CHECKED_WHOLE = 64, 64 << 10
_PATIENCE_SECONDS = 10
_abandoned: list[object] = []


def abandon(memory: object) -> None:
    """Never free what a failed device may still be reading or writing."""
    _abandoned.append(memory)


def confirm(device: Device, event: SyclEvent, memory: object) -> None:
    """Raise unless the work of an event that was waited for is complete."""
    if event.execution_status is device.complete:
        return
    # Only the wait may have failed.
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while event.execution_status.name in ("submitted", "running") and time.monotonic() < deadline:
        time.sleep(0.001)
    if event.execution_status is not device.complete:
        abandon(memory)
        raise DeviceError(f"{device.name} failed before its work was complete")


def copy(device: Device, target: UsmMemory | Bytes, source: UsmMemory | Bytes, nbytes: int) -> None:
    try:
        event = device.queue.memcpy_async(target, source, nbytes)
        event.wait()
    except RuntimeError as error:
        raise DeviceError(f"{device.name} refused a copy of {nbytes:,} bytes") from error
    except KeyboardInterrupt:
        abandon((target, source))
        raise
    confirm(device, event, (target, source))


def upload(device: Device, buffer: UsmMemory, content: Bytes) -> None:
    owner: object = content
    while isinstance(owner, np.ndarray) and owner.base is not None:
        owner = owner.base
    # Memory that NumPy does not own may be a file's mapping, on which Data Center Max has crashed.
    staged = not isinstance(owner, np.ndarray)
    step = _STAGED_BYTES if staged else content.size
    for start in range(0, content.size, step):
        batch = np.array(content[start : start + step], copy=staged)
        if batch.size > _CHECKED_WHOLE:  # fresh memory may hold that very end
            end = _part(buffer, start + batch.size - _CHECKED_BYTES, _CHECKED_BYTES)
            copy(device, end, ~batch[-_CHECKED_BYTES:], _CHECKED_BYTES)
        copy(device, _part(buffer, start, batch.size), batch, batch.size)
        _check_end(device, batch, buffer, start)


def download(device: Device, content: Bytes, buffer: UsmMemory, offset: int = 0) -> None:
    content[-_CHECKED_BYTES:] = 0xA5
    copy(device, content, _part(buffer, offset, content.size), content.size)
    _check_end(device, content, buffer, offset)


def _check_end(device: Device, content: Bytes, buffer: UsmMemory, offset: int) -> None:
    """Read it or its end again, for a driver that reports a copy which it did not make."""
    end = content[-_CHECKED_BYTES:] if content.size > _CHECKED_WHOLE else content
    again = ~end
    copy(device, again, _part(buffer, offset + content.size - end.size, end.size), end.size)
    if again.tobytes() != end.tobytes():
        raise DeviceError(f"{device.name} did not finish a copy of {content.size:,} bytes")


class _Part:
    def __init__(self, buffer: UsmMemory, offset: int, nbytes: int):
        self.buffer = buffer
        self.__sycl_usm_array_interface__ = {
            **buffer.__sycl_usm_array_interface__,
            "data": (buffer._pointer + offset, True),
            "shape": (nbytes,),
        }


def _part(buffer: UsmMemory, offset: int, nbytes: int) -> UsmMemory:
    import dpctl.memory

    return dpctl.memory.as_usm_memory(_Part(buffer, offset, nbytes)) if offset else buffer
