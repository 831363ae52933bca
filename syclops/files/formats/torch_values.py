"""The tensors and numbers that the calls in a torch pickle would build.

A damaged pickle may give any call any arguments, so each is matched against what torch writes.
"""

import contextlib
import math
import re
import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape, byte_span, dense_strides
from syclops._arrays.dtypes import BOOL, BY_NAME
from syclops._arrays.float_mode import in_default_mode
from syclops._arrays.operands import take
from syclops.files import facts
from syclops.files.errors import BadFile, first_line
from syclops.files.facts import Fact, Family, Remark
from syclops.files.formats.numpy_files import strings_in
from syclops.files.formats.pickles import Inert, name_of
from syclops.files.formats.torch_storages import Storage
from syclops.files.io.archives import Member
from syclops.files.io.sources import ByteSource, MemoryBytes
from syclops.files.io.tensors import (
    InMemory,
    Strided,
    Tensor,
    check_size,
    dense,
    take_integers,
    take_shape,
)
from syclops.files.io.views import Widened, is_small_type

if TYPE_CHECKING:
    import torch

# A small file can repeat or leave out any number of elements.
MAX_REPEATED = 2**32
_ABOUT_THE_RUN = re.compile(r"pathlib\..*Path|datetime\..*|torch\.device|torch\.torch_version\..*")
_AMONG_SETTINGS = re.compile(
    r"(^|[._])(args|cfg|config|hparams|hyper_parameters|options|param_groups|settings)\."
)
_BYTES = (
    "_codecs.encode",
    *(
        f"{module}.{name}"
        for module in ("builtins", "__builtin__")
        for name in ("bytes", "bytearray")
    ),
)
_NUMPY_TEXT_CODE = re.compile(r"[SU]\d{1,8}")
_NUMPY_CODE = re.compile(r"b1|[iu][1248]|f(2|4|8|16)|c(8|16|32)")
_COMPRESSED_LAYOUTS = "sparse_csr", "sparse_csc", "sparse_bsr", "sparse_bsc"


def malformed(call: Inert) -> BadFile:
    return BadFile(f"it is damaged: {call.name[:200]} has other arguments than torch gives it")


def as_fact(path: str, value: object) -> Fact | Remark | None:
    """None for anything that may hold numbers."""
    name = name_of(value)
    if value is None:
        return Fact(path, "None", None, Family.TORCH)
    if isinstance(value, str):
        return facts.string(path, value, Family.WITH_STRINGS)
    if isinstance(value, list):  # of strings
        return facts.string(path, list(value), Family.WITH_STRINGS)
    if _ABOUT_THE_RUN.fullmatch(name):
        return Remark(path, "text about the file")
    if isinstance(value, type):
        return Fact(path, "the name of a type", name, Family.TORCH)
    if isinstance(value, bytes) or (isinstance(value, Inert) and name in _BYTES):
        return Fact(path, "bytes", facts.value_of_bytes(_bytes_of(value)), Family.ANY)
    if isinstance(value, Inert) and name == "numpy.dtype":
        return Fact(path, "the name of a type", _numpy_code(value), Family.TORCH)
    if isinstance(value, Inert) and OPENERS.get(name) is _open_numpy:
        parts = _numpy_parts(value)
        if _NUMPY_TEXT_CODE.fullmatch(parts.code):
            dtype = np.dtype(f"{parts.byte_order}{parts.code}")
            stored, shape = _bytes_of(parts.content), take_shape(parts.shape)
            strings = strings_in(stored, dtype, shape, parts.is_fortran)
            return facts.string(path, strings, Family.WITH_STRINGS)
    return None


def as_setting(path: str, value: object) -> list[Fact]:
    """A number among settings is a tensor too, but the weights' tolerance was not meant for it."""
    if not (isinstance(value, int | float) and _AMONG_SETTINGS.search(path)):
        return []
    return [Fact(path, "a setting", value, agree=_are_one_setting, is_listed=False)]


def _are_one_setting(actual: object, expected: object) -> bool:
    """One of them may have been through a float32."""
    if isinstance(actual, float) and isinstance(expected, float):
        return math.isclose(actual, expected, rel_tol=2**-23) or facts.are_same(actual, expected)
    return actual == expected


def open_number(label: str, value: int | float | list[Any]) -> Tensor:
    try:
        return InMemory(label, take(value).array)
    except (OverflowError, ValueError) as error:
        raise BadFile(str(error)) from None


def open_storage(label: str, storage: Storage) -> Tensor:
    return dense(label, storage.content, storage.dtype(), (storage.size // storage.itemsize,))


def _open_view(label: str, call: Inert, dtype_name: str = "") -> Strided:
    match call.arguments:
        case [Storage() as storage, offset, extents, steps, *_]:
            content, dtype = _elements_of(storage, dtype_name)
            shape = take_shape(extents)
            start, *strides = (n * dtype.itemsize for n in take_integers([offset], steps))
        case _:
            raise malformed(call)
    _check_unfolded_size(shape, storage.size)
    tensor = Strided(label, content, dtype, shape, tuple(strides), start)
    is_whole = start == 0 and byte_span(shape, tuple(strides), dtype.itemsize)[1] == content.size
    if isinstance(storage.content, Member) and not is_whole:
        storage.content.verify()  # reading this view alone might never come to the checksum
    return tensor


def _elements_of(storage: Storage, dtype_name: str) -> tuple[ByteSource, np.dtype[Any]]:
    name = dtype_name.removeprefix("torch.")
    if name.startswith("float8") and is_small_type(name):
        widened = Widened(storage.content, np.dtype(getattr(ml_dtypes, name)), storage.size)
        return widened, widened.dtype
    return storage.content, storage.dtype(dtype_name)


def _check_unfolded_size(shape: Shape, stored_bytes: int) -> None:
    if math.prod(shape) > max(MAX_REPEATED, stored_bytes):
        raise BadFile(f"it claims {math.prod(shape):,} elements, more than the file holds")


def _open_tensor(label: str, call: Inert) -> Tensor:
    # After the view come requires_grad and the hooks; then in v3 the dtype; and then any flags.
    rest, dtype_name = list(call.arguments[6:]), ""
    if call.name.endswith("v3"):
        dtype_name = name_of(rest.pop(0)) if rest else ""
        if not dtype_name:
            raise malformed(call)
    tensor = _open_view(label, call, dtype_name)
    match rest:
        case [] | [None]:
            return tensor
        case [dict(flags)] if not any(flags.values()):
            return tensor
        case [dict(flags)]:
            return _with_flags_applied(call, tensor, flags)
    raise malformed(call)


def _with_flags_applied(call: Inert, tensor: Strided, flags: dict[object, object]) -> Tensor:
    """torch negates and conjugates lazily, and saves that it has yet to."""
    if tensor.dtype is BOOL or (flags.get("conj") and not tensor.is_complex):
        raise malformed(call)
    values = np.array(tensor.read_all())
    if flags.get("neg"):
        values[...] = -values
    if flags.get("conj"):
        values[..., 1] = -values[..., 1]
    return InMemory(tensor.label, values, is_complex=tensor.is_complex)


def _array(label: str, call: object) -> NDArray[Any]:
    if not isinstance(call, Inert):
        raise BadFile("it is damaged: a part of it is not a tensor")
    return _open_tensor(label, call).read_all()


@in_default_mode
def _open_quantized(label: str, call: Inert) -> Tensor:
    """As torch's `dequantize`."""
    codes = _open_view(label, call).read_all()
    match call.arguments[4:5]:
        case [[_, float(one_scale), int(one_zero)]] if abs(one_zero) < 2**63:
            with np.errstate(all="ignore"):
                scale, zero = np.asarray(one_scale, np.float32), np.asarray(one_zero)
        case [[_, scales, zeros, int(axis)]] if -codes.ndim <= axis < codes.ndim:
            scale, zero = _array(label, scales), _array(label, zeros)
            if not {scale.size, zero.size} <= {1, codes.shape[axis]}:
                raise malformed(call)
            along_axis = [1] * codes.ndim
            along_axis[axis] = -1
            scale, zero = scale.reshape(along_axis), zero.reshape(along_axis)
        case _:
            raise malformed(call)
    with np.errstate(all="ignore"):  # a stored scale may be anything
        # The scales of channels may be float64, and torch then multiplies in that.
        values = (codes.astype(np.float32) - zero.astype(np.float32)) * scale
        return InMemory(label, np.asarray(values, np.float32))


def _open_sparse(label: str, call: Inert) -> Tensor:
    try:
        import torch
    except ImportError:
        raise BadFile("a sparse tensor needs torch; install it with: pip install torch") from None
    layout, arrays, shape = _sparse_parts(call)
    _check_unfolded_size(shape, stored_bytes=0)
    parts = [_to_torch(_array(label, array)) for array in arrays]
    try:
        with warnings.catch_warnings(action="ignore"):
            if layout == "sparse_coo":
                sparse = torch.sparse_coo_tensor(parts[0], parts[1], shape, check_invariants=True)
            else:
                sparse = torch.sparse_compressed_tensor(
                    parts[0],
                    parts[1],
                    parts[2],
                    shape,
                    layout=getattr(torch, layout),
                    check_invariants=True,
                )
            return InMemory(label, take(sparse).array)
    except (RuntimeError, ValueError) as error:  # by which torch refuses bad indices and shapes
        raise BadFile(first_line(error)) from error


def _sparse_parts(call: Inert) -> tuple[str, list[object], Shape]:
    """The layout; the tensors of indices and then that of values; and the dense shape."""
    match call.arguments:
        case [Inert(arguments=[str(torch_layout)]), [*data]]:
            layout = torch_layout.removeprefix("torch.")
        case _:
            raise malformed(call)
    match data:
        case [indices, values, Inert(arguments=[size]), *_] if layout == "sparse_coo":
            return layout, [indices, values], take_shape(size)
        case [outer, inner, values, Inert(arguments=[size]), *_] if layout in _COMPRESSED_LAYOUTS:
            return layout, [outer, inner, values], take_shape(size)
    raise malformed(call)


def _to_torch(array: NDArray[Any]) -> "torch.Tensor":
    """By way of its bits, since torch takes no bfloat16 or float8 from NumPy."""
    import torch

    native = np.array(array, array.dtype.newbyteorder("="))
    bits = torch.from_numpy(native.view(f"i{array.itemsize}"))
    return bits.view(getattr(torch, array.dtype.name))


class _NumpyParts(NamedTuple):
    """Those of a pickled NumPy array or scalar."""

    code: str  # of its dtype, such as "f4"
    byte_order: str
    shape: object
    content: object
    is_fortran: bool
    axes: object  # if not None, the stored array is transposed to this order


def _numpy_parts(call: Inert) -> _NumpyParts:
    shape: object
    axes: object = None
    match call.name.rpartition(".")[2], call.arguments, call.state:
        case "scalar", [dtype, content], _:
            shape, is_fortran = (), False
        case "_frombuffer", [content, dtype, shape, order], _:
            is_fortran = order == "F"
        case "_frombuffer", [content, dtype, shape, "K", order_of_axes], _:
            is_fortran, axes = False, order_of_axes
        case "_reconstruct", _, [_, shape, dtype, fortran, content]:
            is_fortran = bool(fortran)
        case _:
            raise malformed(call)
    match dtype:
        case Inert(state=[_, "<" | ">" | "|" | "=" as byte_order, *_]):
            return _NumpyParts(_numpy_code(dtype), byte_order, shape, content, is_fortran, axes)
    raise malformed(call)


def _numpy_code(dtype: Inert) -> str:
    match dtype.arguments:
        case [str(code), *_]:
            return code
        case [type() as scalar_type, *_]:
            return name_of(scalar_type).removeprefix("ml_dtypes.")
    raise malformed(dtype)


def _open_numpy(label: str, call: Inert) -> Tensor:
    code, byte_order, extents, content, is_fortran, axes = _numpy_parts(call)
    if code not in BY_NAME and not _NUMPY_CODE.fullmatch(code):
        raise BadFile(f"it holds NumPy's type {code[:50]!r}, which only running code could load")
    dtype = BY_NAME[code].numpy if code in BY_NAME else np.dtype(f"{byte_order}{code}")
    stored, shape = MemoryBytes(_bytes_of(content), label), take_shape(extents)
    if axes is None:
        return dense(label, stored, dtype, shape, is_fortran)
    order = take_integers(axes)
    if sorted(order) != list(range(len(shape))):
        raise malformed(call)
    check_size(dtype, shape, stored.size)
    strides = dense_strides(shape, dtype.itemsize)
    return Strided(
        label, stored, dtype, tuple(shape[a] for a in order), tuple(strides[a] for a in order)
    )


def _bytes_of(content: object) -> bytes:
    match content:
        # A bytearray is made from bytes.
        case Inert(arguments=[bytes() | Inert() as inner]):
            content = inner
    match content:
        case bytes():
            return content
        # Protocol 2 has no bytes, and spells them as Latin-1 text.
        case Inert(arguments=[]):
            return b""
        case Inert(arguments=[str(text), *_]):
            with contextlib.suppress(UnicodeEncodeError):
                return text.encode("latin1")
    raise BadFile("it is damaged: where bytes should be, it has something else")


def _open_complex(label: str, call: Inert) -> Tensor:
    match call.arguments:
        case [float(real), float(imaginary)]:
            return InMemory(label, np.array([real, imaginary]), is_complex=True)
    raise malformed(call)


OPENERS: dict[str, Callable[[str, Inert], Tensor]] = {
    **{f"torch._utils._rebuild_tensor{version}": _open_tensor for version in ("", "_v2", "_v3")},
    "torch._utils._rebuild_qtensor": _open_quantized,
    "torch._utils._rebuild_sparse_tensor": _open_sparse,
    **{
        f"numpy.{core}.{function}": _open_numpy
        for core in ("core", "_core")
        for function in ("multiarray.scalar", "multiarray._reconstruct", "numeric._frombuffer")
    },
    "builtins.complex": _open_complex,
    "__builtin__.complex": _open_complex,
}
