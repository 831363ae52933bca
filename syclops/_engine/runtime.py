"""Making the pip-installed CPU runtime visible, and guarding the states in which SYCL breaks."""

import ctypes
import functools
import importlib.metadata
import os
import re
from pathlib import Path

_ICD_VARIABLE = "OCL_ICD_FILENAMES"
_SELECTOR_VARIABLE = "ONEAPI_DEVICE_SELECTOR"
_DEVICE = r"(\*|cpu|gpu|fpga|\d{1,9})(\.(\*|\d{1,9})){0,2}"
_TERM = rf"!?(\*|opencl|level_zero|cuda|hip|native_cpu|offload):{_DEVICE}(,{_DEVICE})*"

_started = False
_forked = False


class DeviceError(RuntimeError):
    """The device that a call needs is absent, or cannot do the work."""

    __module__ = "syclops"


@functools.cache
def wheel_library(stem: str) -> Path | None:
    """A library of the intel-opencl-rt wheel, under the versioned name that the runtime loads."""
    files = [
        file
        for distribution in importlib.metadata.distributions(name="intel-opencl-rt")
        for file in distribution.files or ()
        if re.fullmatch(rf"{stem}\.so(\.\d+)+", file.name)
    ]
    return Path(str(files[0].locate())).resolve() if files else None


def expose_cpu_runtime() -> None:
    """Name the wheel's driver to the OpenCL loader, beside the system's drivers.

    The wheel's own .icd file holds a placeholder path. The loader reads the variable once, at the
    first device listing.
    """
    driver = wheel_library("libintelocl")
    if driver is None:
        return
    entries = [entry for entry in os.environ.get(_ICD_VARIABLE, "").split(os.pathsep) if entry]
    if not any(Path(entry).name.startswith("libintelocl.so") for entry in entries):
        os.environ[_ICD_VARIABLE] = os.pathsep.join([str(driver), *entries])
    if _SELECTOR_VARIABLE in os.environ:
        # The wheel's OpenCL loader has no search path for these. The Level Zero adapter happens
        # to load them first, unless the selector leaves that adapter out.
        for name in ("libintlc.so.5", "libsvml.so", "libimf.so", "libirng.so"):
            ctypes.CDLL(str(driver.with_name(name)))


def no_cpu_advice() -> str:
    if _SELECTOR_VARIABLE in os.environ:
        return f"{_SELECTOR_VARIABLE}={os.environ[_SELECTOR_VARIABLE]!r} may hide devices."
    if wheel_library("libintelocl") is None:
        return "For the CPU device, run: pip install intel-opencl-rt"
    return "For the CPU device, import syclops before the first use of dpnp or dpctl."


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
    _forked = _started or _is_loaded(wheel_library("libintelocl"))


os.register_at_fork(after_in_child=_after_fork)
