"""Makes calls of the real OpenCL driver fail, by replacing entries of its dispatch table.

Run as a script with a fault's name, it prints what becomes of a few calls.
"""

import ctypes
import functools
import mmap
import os
import sys
from ctypes import CFUNCTYPE, c_char_p, c_int, c_void_p

import numpy as np

import syclops

# Slots of cl_icd_dispatch, in Khronos's cl_icd.h.
CREATE_KERNEL, WAIT_FOR_EVENTS, FINISH, ENQUEUE_KERNEL, ENQUEUE_MARKER = 34, 41, 47, 59, 105
EXTENSION_ADDRESS = 107
OUT_OF_RESOURCES = -5
active, kept = set(), []


def dispatch_table():
    loader, platforms = ctypes.CDLL("libOpenCL.so.1"), (c_void_p * 16)()
    loader.clGetPlatformIDs(16, platforms, None)
    for platform in filter(None, platforms):
        name = ctypes.create_string_buffer(256)
        loader.clGetPlatformInfo(c_void_p(platform), 0x0902, ctypes.c_size_t(256), name, None)
        if name.value == b"Intel(R) OpenCL":
            table = c_void_p.from_address(platform).value
            page = c_void_p(table // 4096 * 4096)
            ctypes.CDLL(None).mprotect(page, 8192, mmap.PROT_READ | mmap.PROT_WRITE)
            return (c_void_p * 128).from_address(table)
    raise AssertionError("Intel's CPU platform is missing")


def wrap(address, count, instead, returns=c_int):
    """A function that asks `instead` first, and calls the real one if that gives None."""
    kind = CFUNCTYPE(returns, *[c_void_p] * count)
    real = kind(address)
    kept.append(kind(lambda *a: real(*a) if (status := instead(*a)) is None else status))
    return ctypes.cast(kept[-1], c_void_p).value


def install():
    table = dispatch_table()
    marker = CFUNCTYPE(c_int, *[c_void_p] * 4)(table[ENQUEUE_MARKER])

    def enqueue(what):
        def instead(queue, *rest):
            if f"refused {what}" in active:
                return OUT_OF_RESOURCES
            return marker(queue, *rest[-3:]) if f"skipped {what}" in active else None

        return instead

    def copy(queue, blocking, target, source, size, *events):
        return enqueue("copy")(queue, *events) if size > 64 or "any size" in active else None

    lookup = CFUNCTYPE(c_void_p, c_void_p, c_void_p)(table[EXTENSION_ADDRESS])

    def extension(platform, name):
        is_copy = c_char_p(name).value == b"clEnqueueMemcpyINTEL"
        return wrap(lookup(platform, name), 8, copy) if is_copy else None

    def wait(*arguments):
        return OUT_OF_RESOURCES if "failed wait" in active else None

    def create_kernel(program, name, status):
        if "no room" in active:
            c_int.from_address(status).value = OUT_OF_RESOURCES
            return 0
        return None

    table[EXTENSION_ADDRESS] = wrap(table[EXTENSION_ADDRESS], 2, extension, c_void_p)
    table[ENQUEUE_KERNEL] = wrap(table[ENQUEUE_KERNEL], 9, enqueue("kernel"))
    table[WAIT_FOR_EVENTS] = wrap(table[WAIT_FOR_EVENTS], 2, wait)
    table[FINISH] = wrap(table[FINISH], 1, wait)
    table[CREATE_KERNEL] = wrap(table[CREATE_KERNEL], 3, create_kernel, c_void_p)


def outcome(call):
    try:
        return "right" if call() else "WRONG"
    except (syclops.DeviceError, MemoryError) as error:
        return type(error).__name__


if __name__ == "__main__":
    install()
    # Small copies are checked whole, and large ones by their end.
    arrays = [np.arange(length, dtype=np.float32) for length in (1000, 1 << 15)]
    calls = [
        lambda x: not syclops.allclose(x, x + 1000, atol=0),
        lambda x: np.array_equal(syclops.abs_diff(x, -x), 2 * x),
        lambda x: syclops.sum(x) == x.size * (x.size - 1) // 2,
    ]
    calls = [functools.partial(call, x) for call in calls for x in arrays]
    for faults in sys.argv[1:]:
        os.environ["SYCLOPS_SIMULATE"], *names = faults.split(",")
        active.update(names)
        during = {outcome(call) for call in calls}
        active.clear()
        print(faults, *sorted(during), "then", *{outcome(call) for call in calls}, flush=True)
