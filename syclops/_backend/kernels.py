"""The one cache of loaded kernels that each device has."""

import functools
import struct
import threading
from collections import OrderedDict
from typing import NamedTuple

from syclops._backend import builds, interop
from syclops._backend.builds import Loaded, Target
from syclops._backend.handles import SyclDevice
from syclops._backend.source import Source

# A loaded kernel holds some MiB on a CPU. On a GPU it holds private memory for every hardware
# thread, up to 100 MiB in all.
MAX_CPU_KERNELS, MAX_GPU_KERNELS = 256, 24


class Kernel(NamedTuple):
    """What a plan knows of a kernel. It holds nothing of the driver's, so plans may be kept."""

    source: Source
    work_group: int
    starts: struct.Struct  # the first of its arguments by value: where each buffer's data starts


class LoadedKernels:
    """The kernels that were used last. One that was dropped is built again when it is needed."""

    def __init__(self, is_cpu: bool):
        self._most = MAX_CPU_KERNELS if is_cpu else MAX_GPU_KERNELS
        self._oldest_first: OrderedDict[tuple[Target, str], Loaded] = OrderedDict()
        # Two locks, so that a thread which compiles does not hold up those that only launch.
        self._changing = threading.Lock()
        self._building = threading.Lock()

    def get(self, target: Target, source: Source) -> Loaded:
        key = target, source.digest
        if loaded := self._find(key):
            return loaded
        with self._building:
            if loaded := self._find(key):  # another thread built it meanwhile
                return loaded
            self._make_room()
            loaded = builds.build(target, source)
            with self._changing:
                self._oldest_first[key] = loaded
            return loaded

    def _find(self, key: tuple[Target, str]) -> Loaded | None:
        with self._changing:
            loaded = self._oldest_first.get(key)
            if loaded:
                self._oldest_first.move_to_end(key)
            return loaded

    def _make_room(self) -> None:
        if not interop.is_available():
            return  # a dropped kernel could not be freed, and building it again would leak
        with self._changing:
            while len(self._oldest_first) >= self._most:
                self._oldest_first.popitem(last=False)


@functools.cache
def kernels_of(sycl_device: SyclDevice) -> LoadedKernels:
    """All queues, contexts and simulations of a device share its memory, and so its cache."""
    return LoadedKernels(sycl_device.is_cpu)
