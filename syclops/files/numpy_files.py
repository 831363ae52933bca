""".npy, .npz and raw dumps."""

import functools
import io
import math
import re
import struct
import warnings
from typing import Any, NamedTuple

import numpy as np

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import FLOAT8_E5M2
from syclops.files.archives import Archive
from syclops.files.contents import Contents, refuse
from syclops.files.errors import FileError, reading
from syclops.files.hints import Hints
from syclops.files.sources import Part, Source, start_of
from syclops.files.tensors import Tensor, check_size, dense, take_shape

MAGIC = np.lib.format.MAGIC_PREFIX
_MAX_HEADER = 10_000  # as in NumPy
# ml_dtypes saves float8_e5m2 under a code that NumPy refuses, and no other dtype so.
_E5M2_CODE = re.compile(rb"'[<>|]f1'")


class _Header(NamedTuple):
    dtype: np.dtype[Any]
    shape: Shape
    fortran: bool


def open_raw(source: str, content: Source, dtype: np.dtype[Any], hints: Hints) -> Tensor:
    return dense(
        source, content, dtype, take_shape(hints.shape_for(content.size // dtype.itemsize))
    )


def list_npy(file: str, content: Source, hints: Hints, name: str = "") -> Contents:
    """A damaged file raises here. A sound one that cannot be compared raises when it is opened."""
    header, start = _read_header(content)
    size, found = content.size - start, Contents()
    if not header.dtype.hasobject:
        needed = math.prod(header.shape) * header.dtype.itemsize
        if size >= needed + len(MAGIC) and bytes(content.read(start + needed, 6)) == MAGIC:
            raise ValueError("it holds several arrays, one after another; save them with np.savez")
        check_size(header.dtype, header.shape, size)
    if header.dtype.kind in "SU":
        found.metadata[name] = "text"
    else:
        found.defer(name, file, _open, Part(content, start, size), header, hints)
    return found


def list_npz(file: str, content: Source, hints: Hints) -> Contents:
    archive, found = Archive(content), Contents()
    for member in archive.infos:
        name = member.removesuffix(".npy")
        try:
            with reading(f"{file}: {name}"):
                inside = list_npy(file, archive.member(member), hints, name)
        except FileError as error:
            inside = Contents()
            inside.defer(name, file, refuse, str(error).removeprefix(f"{file}: {name}: "))
            inside.damage[name] = error
        found.include(inside, str)
    return found


def _open(source: str, content: Source, header: _Header, hints: Hints) -> Tensor:
    dtype = header.dtype
    if dtype.hasobject:
        raise ValueError("it holds Python objects, which could only be loaded by running code")
    if dtype.kind == "V" and dtype.name.startswith("void") and dtype.itemsize <= 2:
        if hints.dtype is None or hints.dtype.itemsize != dtype.itemsize or dtype.names:
            likely = "bfloat16" if dtype.itemsize == 2 else "float8_e4m3fn"
            raise ValueError(f"its dtype was lost in saving; pass --dtype {likely}")
        dtype = hints.dtype
    return dense(source, content, dtype, header.shape, header.fortran)


def _read_header(content: Source) -> tuple[_Header, int]:
    """The header, and where the data starts."""
    magic = start_of(content, 12)
    if magic[:6] != MAGIC or magic[6:8] not in (b"\1\0", b"\2\0", b"\3\0"):
        raise ValueError("it does not start as a .npy file does")
    start = 10 if magic[6] == 1 else 12
    length = int.from_bytes(magic[8:start], "little")
    if length > _MAX_HEADER or start + length > content.size:
        raise ValueError(f"its header claims {length:,} bytes; is it truncated?")
    return _parse_header(content.read(start, length).tobytes()), start + length


@functools.lru_cache(maxsize=256)
def _parse_header(text: bytes) -> _Header:
    plain, is_e5m2 = _E5M2_CODE.subn(b"'|V1'", text)
    with warnings.catch_warnings(action="ignore"):
        shape, fortran, dtype = np.lib.format.read_array_header_2_0(
            io.BytesIO(struct.pack("<I", len(plain)) + plain)
        )
    dtype = FLOAT8_E5M2.numpy if is_e5m2 and not dtype.names else dtype
    return _Header(dtype, take_shape(shape), fortran)
