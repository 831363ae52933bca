"""Build and submit every recorded kernel on a driver that runs nothing: see gpu_driver.sh."""

import ctypes
import faulthandler
import json
import os
import re
import sys
from pathlib import Path

import dpctl.utils
import numpy as np

import syclops
from syclops._backend import launch
from syclops._backend.compiler import Source
from syclops._backend.devices import select_device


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


def properties(kernel):
    """dpctl tells no spills, so we ask the driver."""
    loaded, found = kernel.load(), KernelProperties(stype=0x1E)
    loader = ctypes.CDLL("libze_loader.so.1")
    if status := loader.zeKernelGetProperties(loaded.native, ctypes.byref(found)):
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


def main(path):
    device, archive = select_device(None), np.load(path)
    traits = dpctl.utils.intel_device_info(device.queue.sycl_device)
    threads = device.compute_units * traits["gpu_hw_threads_per_eu"]
    print(f"{device.name}: {threads:,} hardware threads\n lanes  private  spilled    MiB held")
    for call, step in launches(archive, device.has_float64):
        faulthandler.dump_traceback_later(300, exit=True)  # the compiler can loop for ever
        main, files = json.loads(archive[step["source"]].tobytes())
        kernel = launch.load_kernel(device, Source(step["kernel"], main, call["title"], files))
        buffers = [device.allocate(64) for _ in step["buffers"]]
        groups = -(-step["items"] // kernel.work_group)
        device.submit(kernel, buffers, bytes.fromhex(step["job"]), groups)
        own = properties(kernel)
        held = threads * own.private / 2**20
        figures = f"{own.lanes:6} {own.private:8} {own.spilled:8} {held:11.1f}"
        print(f"{figures}  {step['kernel']}: {call['title'][:60]}", flush=True)
    # Here the card's memory is the process's.
    peak = re.search(r"VmPeak:\s+(\d+)", Path("/proc/self/status").read_text())[1]
    print(f"The process mapped at most {int(peak) >> 10:,} MiB")
    try:
        result = syclops.abs_diff([1], [3])
    except syclops.DeviceError as error:
        print(f"A public call raises, as it must: {error}")
    else:
        sys.exit(f"nothing ran, and yet abs_diff gave {result}")


if __name__ == "__main__":
    main(*sys.argv[1:])
