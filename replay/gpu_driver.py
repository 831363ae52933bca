"""Build and submit every recorded kernel on a driver that runs nothing: see gpu_driver.sh."""

import ctypes
import faulthandler
import importlib.metadata
import json
import os
import re
import sys
from pathlib import Path

import dpctl.utils
import numpy as np

import syclops
from syclops._backend import builds, interop, launch
from syclops._backend.devices import select_device
from syclops._backend.source import Source

# The smallest module keeps twice this much if it is never freed.
RELOADS, ALLOWED_KIB = 100, 75


class KernelProperties(ctypes.Structure):
    """Level Zero's ze_kernel_properties_t."""

    _fields_ = (
        ("stype", ctypes.c_uint32),
        ("next", ctypes.c_void_p),
        ("arguments_and_required_sizes", ctypes.c_uint32 * 6),
        ("lanes", ctypes.c_uint32),
        ("most_sub_groups", ctypes.c_uint32),
        ("local", ctypes.c_uint32),
        ("private", ctypes.c_uint32),
        ("spilled", ctypes.c_uint32),
        ("uuid", ctypes.c_uint8 * 32),
    )


def properties(loaded):
    """dpctl tells no spills, so we ask the driver."""
    handle = ctypes.c_void_p(interop.native_kernel(loaded.kernel))
    found = KernelProperties(stype=0x1E)
    loader = ctypes.CDLL("libze_loader.so.1")
    if status := loader.zeKernelGetProperties(handle, ctypes.byref(found)):
        raise RuntimeError(f"zeKernelGetProperties gave {status:#x}")
    return found


def launches(archive, has_float64):
    """Each kernel once, with the first call that has it."""
    found = {}
    for call in json.loads(archive["calls"].tobytes()):
        suits = call["float64"] == has_float64 or call.get("either")
        for step in (
            call["launches"]
            if suits and re.search(os.environ.get("CALLS", ""), call["title"])
            else ()
        ):
            found.setdefault(step["source"], (call, step))
    return found.values()


def process_kib(figure):
    return int(re.search(rf"{figure}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def check_that_modules_are_freed(device, source):
    def load_and_drop(times):
        for _ in range(times):
            builds.build(device.target, source)
        return process_kib("VmRSS")

    before = load_and_drop(RELOADS)  # the heap grows a little at first
    each = (load_and_drop(RELOADS) - before) / RELOADS
    print(f"A kernel that is loaded and dropped leaves {each:.1f} KiB")
    if each > ALLOWED_KIB:
        sys.exit("dropped kernels are not freed")


def let_memory_be_made_resident():
    """Without hardware the driver refuses this call, and SYCL's V2 adapter then makes no context.

    Nothing runs here, so nothing needs to be resident. The call is overwritten to report success.
    """
    driver = ctypes.CDLL(os.environ["ZE_ENABLE_ALT_DRIVERS"])
    functions = (ctypes.c_void_p * 32)()  # a ze_context_dditable_t, of Level Zero 1.0
    if status := driver.zeGetContextProcAddrTable(1 << 16, functions):
        raise RuntimeError(f"zeGetContextProcAddrTable gave {status:#x}")
    make_memory_resident = functions[4]
    return_zero = b"\x31\xc0\xc3"  # xor eax, eax; ret
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        memory.seek(make_memory_resident)
        memory.write(return_zero)


def main(path):
    let_memory_be_made_resident()
    device, archive = select_device(None), np.load(path)
    traits = dpctl.utils.intel_device_info(device.queue.sycl_device)
    threads = device.compute_units * traits["gpu_hw_threads_per_eu"]
    runtime = importlib.metadata.version("intel-sycl-rt")
    print(f"{device.name}: {threads:,} hardware threads, SYCL runtime {runtime}")
    print(" lanes  private  spilled    MiB held")
    for call, step in launches(archive, device.has_float64):
        faulthandler.dump_traceback_later(300, exit=True)  # the compiler can loop for ever
        files = {"recorded.cl": archive[step["source"]].tobytes().decode()}
        source = Source(step["kernel"], "recorded.cl", call["title"], files)
        kernel = launch.load_kernel(device, source)
        buffers = [device.allocate(64) for _ in step["buffers"]]
        groups = -(-step["items"] // kernel.work_group)
        device.submit(kernel, buffers, bytes.fromhex(step["job"]), groups)
        own = properties(device.load(source))
        held = threads * own.private / 2**20
        figures = f"{own.lanes:6} {own.private:8} {own.spilled:8} {held:11.1f}"
        print(f"{figures}  {step['kernel']}: {call['title'][:60]}", flush=True)
    # Here the card's memory is the process's.
    print(f"The process mapped at most {process_kib('VmPeak') >> 10:,} MiB")
    check_that_modules_are_freed(device, source)
    try:
        result = syclops.abs_diff([1], [3])
    except syclops.DeviceError as error:
        print(f"A public call raises, as it must: {error}")
    else:
        sys.exit(f"nothing ran, and yet abs_diff gave {result}")


if __name__ == "__main__":
    main(*sys.argv[1:])
