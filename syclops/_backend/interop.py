"""Between dpctl's objects and a driver's own handles, which dpctl does not offer.

These are the functions of libsycl behind SYCL's `get_native` and `make_kernel_bundle`, by their
C++ names. Without one of them, kernels still work: they are compiled anew in each process, and
never freed.
"""

import ctypes
import functools
from ctypes import c_bool, c_char, c_char_p, c_int, c_void_p, py_object
from typing import Any

from syclops._backend.handles import SyclContext, SyclDevice, SyclKernel, SyclProgram

SYMBOLS = {
    "context": "_ZNK4sycl3_V17context9getNativeEv",
    "device": "_ZNK4sycl3_V16device9getNativeEv",
    "kernel": "_ZNK4sycl3_V16kernel9getNativeEv",
    "image": "_ZNK4sycl3_V16detail18device_image_plain9getNativeEv",
    "first_image": "_ZNK4sycl3_V16detail19kernel_bundle_plain5beginEv",
    "make_bundle": (
        "_ZN4sycl3_V16detail18make_kernel_bundleEmRKNS0_7contextEbNS0_12bundle_stateENS0_7backendE"
    ),
    "delete_bundle": "DPCTLKernelBundle_Delete",
}
# From the enums sycl::bundle_state and sycl::backend.
_EXECUTABLE, _OPENCL = 2, 1


@functools.cache
def _library() -> ctypes.CDLL:
    """A search in dpctl's module goes on into the very libsycl that dpctl uses."""
    import dpctl.program._program

    return ctypes.CDLL(dpctl.program._program.__file__)


def is_available() -> bool:
    return all(hasattr(_library(), symbol) for symbol in SYMBOLS.values())


def _function(name: str, result: Any, *arguments: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *arguments)((SYMBOLS[name], _library()))


def _ask(name: str, address: int) -> int:
    answer: int = _function(name, c_void_p, c_void_p)(address)
    return answer


# On OpenCL each of these four adds a reference to the handle, which the caller must release.
def native_context(context: SyclContext) -> int:
    return _ask("context", context.addressof_ref())


def native_device(device: SyclDevice) -> int:
    return _ask("device", device.addressof_ref())


def native_kernel(kernel: SyclKernel) -> int:
    return _ask("kernel", kernel.addressof_ref())


def native_program(program: SyclProgram) -> int:
    """dpctl's program is a kernel bundle with one image."""
    return _ask("image", _ask("first_image", program.addressof_ref()))


def wrap_opencl_program(handle: int, context: SyclContext) -> SyclProgram:
    """A dpctl program for one that the driver has built. It holds a reference of its own."""
    import dpctl.program._program

    # A bundle is one shared_ptr, which C++ returns through a hidden first argument. Its memory
    # comes from malloc, since dpctl frees it with `delete`.
    malloc = ctypes.CFUNCTYPE(c_void_p, ctypes.c_size_t)(("malloc", _library()))
    bundle = malloc(2 * ctypes.sizeof(c_void_p))
    make = _function("make_bundle", None, c_void_p, c_void_p, c_void_p, c_bool, c_int, c_char)
    make(bundle, handle, context.addressof_ref(), False, _EXECUTABLE, _OPENCL)
    try:
        # This function of dpctl's C API copies the bundle.
        capsule = dpctl.program._program.__pyx_capi__["SyclProgram_Make"]
        return ctypes.PYFUNCTYPE(py_object, c_void_p)(_address_in(capsule))(bundle)
    finally:
        _function("delete_bundle", None, c_void_p)(bundle)


def _address_in(capsule: object) -> int:
    name_of = ctypes.PYFUNCTYPE(c_char_p, py_object)(("PyCapsule_GetName", ctypes.pythonapi))
    pointer_of = ctypes.PYFUNCTYPE(c_void_p, py_object, c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi)
    )
    address: int = pointer_of(capsule, name_of(capsule))
    return address
