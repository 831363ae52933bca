"""The programs that some tests need, besides what pip installs."""

import os
import shutil
import tempfile
from pathlib import Path
from unittest import mock

from replay.play import find_oclgrind
from syclops._backend.devices import list_devices

POCL = Path(__file__).parent.parent / "build" / "pocl"
POCL_DRIVER = POCL / "lib" / "libpocl.so.2"

# By name, whether it is present, and what to say if it is not.
TOOLS = {
    "spirv-val": (shutil.which("spirv-val"), "the Debian package spirv-tools is not installed"),
    "ocloc": (shutil.which("ocloc"), "ocloc, of intel-ocloc or intel-opencl-icd, is not installed"),
    "oclgrind": (find_oclgrind(), "the Debian package oclgrind is not installed"),
    "pocl": (POCL_DRIVER.exists(), "PoCL 7 is not installed; `make pocl` does that"),
}


def is_installed(tool):
    return bool(TOOLS[tool][0])


def is_pocl(device):
    return device.sycl_platform.name == "Portable Computing Language"


def start_sycl_with_pocl():
    """Add our PoCL to this process's devices. The processes that tests start do not get it."""
    with tempfile.TemporaryDirectory() as vendors:
        # Two PoCLs in one process load each other's parts and crash, so the system's is left out.
        for entry in Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors")).glob("*.icd"):
            if "pocl" not in entry.read_text():
                shutil.copy(entry, vendors)
        Path(vendors, "pocl.icd").write_text(f"{POCL_DRIVER}\n")
        with mock.patch.dict(os.environ, OCL_ICD_VENDORS=vendors):
            list_devices()
