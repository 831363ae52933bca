"""Making the pip-installed CPU runtime visible, and guarding the states in which SYCL breaks."""

import contextlib
import ctypes
import functools
import importlib.metadata
import itertools
import os
import re
import sys
from pathlib import Path
from types import ModuleType

from syclops._backend.handles import SyclDevice

_ICD_VARIABLE = "OCL_ICD_FILENAMES"
_SELECTOR_VARIABLE = "ONEAPI_DEVICE_SELECTOR"
_DEVICE = r"(\*|cpu|gpu|fpga|\d{1,9})(\.(\*|\d{1,9})){0,2}"
_TERM = rf"!?(\*|opencl|level_zero|cuda|hip|native_cpu|offload):{_DEVICE}(,{_DEVICE})*"

# The first library of a name in a process serves all, so the environment's own are loaded by path.
_LOADED_FIRST = {
    # The wheel's OpenCL loader needs these, and has no search path for them.
    **dict.fromkeys(("libintlc.so.5", "libsvml.so", "libimf.so", "libirng.so"), os.RTLD_LOCAL),
    # Debian's loader, which LD_LIBRARY_PATH would prefer, ignores OCL_ICD_FILENAMES.
    "libOpenCL.so.1": os.RTLD_LOCAL,
    # OpenVINO brings an older TBB. If that came first, global symbols supply what it lacks.
    "libtbb.so.12": os.RTLD_GLOBAL,
}

_MKL_PARTS = "blas", "dft", "lapack", "rng", "vm"

_came_late = False
_started = False
_forked = False


class DeviceError(RuntimeError):
    """The device that a call needs is absent, or cannot do the work."""

    __module__ = "syclops"


def describe(device: SyclDevice) -> str:
    if device.parent_device is not None:
        return f"a sub-device of {describe(device.parent_device)}"
    return f"{device.filter_string} ({device.name.strip()})"


@functools.cache
def runtime_library(stem: str) -> Path | None:
    """A library of intel-opencl-rt, under the versioned name that the runtime itself loads."""
    from_pip = [
        Path(str(file.locate()))
        for distribution in importlib.metadata.distributions(name="intel-opencl-rt")
        for file in distribution.files or ()
        if file.name.startswith(stem)
    ]
    # conda's package has no metadata for pip.
    folders = Path(sys.prefix, "lib", "intel-ocl-cpu"), Path(sys.prefix, "lib")
    candidates = from_pip or [path for folder in folders for path in folder.glob(f"{stem}.so*")]
    libraries = [path for path in candidates if re.fullmatch(rf"{stem}\.so(\.\d+)*", path.name)]
    return max(libraries, key=lambda path: len(path.name)).resolve() if libraries else None


def expose_cpu_runtime() -> None:
    """Name the environment's driver to the OpenCL loader, beside the system's drivers.

    The wheel's own .icd file holds a placeholder path. The loader reads the variable once, at the
    first device listing.
    """
    global _came_late
    driver = runtime_library("libintelocl")
    if driver is None:
        return
    _came_late = "dpctl" in sys.modules
    entries = [entry for entry in os.environ.get(_ICD_VARIABLE, "").split(os.pathsep) if entry]
    if not any(map(_is_cpu_driver, filter(_can_be_found, entries))):
        others = [entry for entry in entries if not _is_cpu_driver(entry)]
        os.environ[_ICD_VARIABLE] = os.pathsep.join([str(driver), *others])
    folder = driver.parent.parent if driver.parent.name == "intel-ocl-cpu" else driver.parent
    for name, mode in _LOADED_FIRST.items():
        with contextlib.suppress(OSError):  # why_no_cpu says so, if it matters
            ctypes.CDLL(str(folder / name), mode=mode)


def _is_cpu_driver(entry: str) -> bool:
    return Path(entry).name.startswith("libintelocl.so")


def _can_be_found(entry: str) -> bool:
    folders = [""] if os.sep in entry else os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    return any(Path(folder, entry).is_file() for folder in folders)


def why_no_cpu() -> str:
    if _SELECTOR_VARIABLE in os.environ:
        return f"{_SELECTOR_VARIABLE}={os.environ[_SELECTOR_VARIABLE]!r} may hide devices."
    drivers = [*filter(_is_cpu_driver, os.environ.get(_ICD_VARIABLE, "").split(os.pathsep))]
    if runtime_library("libintelocl") is None:
        return "For the CPU device, run: pip install intel-opencl-rt"
    if not drivers:
        return f"{_ICD_VARIABLE} was changed after syclops was imported, and lost the CPU's driver."
    try:
        ctypes.CDLL(drivers[0])
    except OSError as error:
        return f"The CPU's driver does not load: {error}"
    for loader in _mapped("libOpenCL"):
        if _ICD_VARIABLE.encode() not in loader.read_bytes():
            return (
                f"The OpenCL loader {loader} ignores {_ICD_VARIABLE}, which names the CPU's "
                "driver; import syclops before the library that loads it, and do not preload it."
            )
    if _came_late:
        return "For the CPU device, import syclops before the first use of dpnp or dpctl."
    return f"The driver {drivers[0]} loads, but offers no device on this CPU."


def import_dpnp() -> ModuleType:
    """dpnp loads oneMKL, and pip lets that be too new for the SYCL runtime."""
    try:
        import dpnp
    except ImportError as error:
        if "libmkl_sycl" not in str(error) or "undefined symbol" not in str(error):
            raise
        raise DeviceError(
            f"dpnp does not load, since oneMKL is newer than the SYCL runtime. {_mkl_advice()}"
        ) from error
    module: ModuleType = dpnp
    return module


def _mkl_advice() -> str:
    for distribution in importlib.metadata.distributions(name="intel-sycl-rt"):
        year, update, *_ = distribution.version.split(".")
        parts = [f"'onemkl-sycl-{part}=={year}.{update}.*'" for part in _MKL_PARTS]
        return f"Run: pip install {' '.join(parts)}"
    return "Install both from one release of oneAPI."


def _mapped(stem: str) -> list[Path]:
    """The libraries of this name that the process has loaded."""
    maps = os.fsdecode(Path("/proc/self/maps").read_bytes())
    lines = [line for line in maps.splitlines() if f"/{stem}.so" in line]
    return sorted({Path(line[line.index("/") :]) for line in lines})


def cpu_and_driver_settings() -> str:
    """What, besides its version, decides the machine code that Intel's CPU driver makes."""
    variables = sorted(item for item in os.environ.items() if item[0].startswith("CL_CONFIG_"))
    return repr((_cpu_traits(), _driver_configuration(), variables))


@functools.cache
def _cpu_traits() -> list[str]:
    """The device's name will not do: CPUs with different instructions share one."""
    with open("/proc/cpuinfo", encoding="utf-8") as lines:
        first_cpu = itertools.takewhile(str.strip, lines)
        wanted = "vendor_id", "cpu family", "model", "flags"
        return [line for line in first_cpu if line.startswith(wanted)]


@functools.cache
def _driver_configuration() -> list[bytes]:
    files = [driver.with_name("cl.cfg") for driver in _mapped("libintelocl")]
    return [file.read_bytes() for file in files if file.is_file()]


def enter() -> None:
    """Call before any use of SYCL. Raises where the runtime would hang or abort."""
    global _started
    if _forked:
        raise DeviceError(
            "this process was forked from one that had started the SYCL runtime, which does not "
            "survive fork(); start workers with multiprocessing.get_context('spawn')"
        )
    if not _started:
        selector = os.environ.get(_SELECTOR_VARIABLE)
        if selector is not None and not re.fullmatch(rf"{_TERM}(;{_TERM})*;?", selector.lower()):
            raise DeviceError(
                f"{_SELECTOR_VARIABLE}={selector!r} is malformed: unset it, or write "
                "backend:device, as in 'opencl:cpu' or 'level_zero:*'"
            )
        _started = True


def _is_loaded(library: Path | None) -> bool:
    try:
        return library is not None and bool(ctypes.CDLL(str(library), mode=os.RTLD_NOLOAD))
    except OSError:
        return False


def _after_fork() -> None:
    global _forked
    # The driver is loaded if dpnp alone has started the runtime.
    _forked = _started or _is_loaded(runtime_library("libintelocl"))


os.register_at_fork(after_in_child=_after_fork)
