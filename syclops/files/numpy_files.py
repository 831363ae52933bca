""".npy, .npz and raw dumps."""

import io
import math
import re
import struct
import warnings
import zipfile
from pathlib import Path
from typing import IO

import numpy as np

from syclops.files.hints import Hints
from syclops.files.tensors import (
    Compressed,
    Entries,
    Form,
    InMemory,
    Mapped,
    Tensor,
    add_entry,
    deferred,
)

_MAX_HEADER = 10_000  # as in NumPy


def open_raw(source: str, path: Path, hints: Hints) -> Tensor:
    if hints.dtype is None:
        raise ValueError("a raw dump needs --dtype, and --shape unless it is flat")
    size, shape = path.stat().st_size, (-1,) if hints.shape is None else hints.shape
    rest = size // max(1, abs(math.prod(shape)) * hints.dtype.itemsize)
    form = Form(hints.dtype, tuple([rest if extent == -1 else extent for extent in shape]))
    return Mapped(source, path, 0, form.check(size))


def open_npy(source: str, path: Path, hints: Hints) -> Tensor:
    with path.open("rb") as file:
        form = _read_header(file, path.stat().st_size, hints)
        return Mapped(source, path, file.tell(), form)


def parse_npy(source: str, content: bytes, hints: Hints) -> Tensor:
    stream = io.BytesIO(content)
    return InMemory(source, _read_header(stream, len(content), hints).view(content, stream.tell()))


def list_npz(path: Path, hints: Hints) -> Entries:
    archive, entries = _Archive(path), Entries()
    for member in archive.members:
        if not member.is_dir():
            name = member.filename.removesuffix(".npy")
            add_entry(entries, name, deferred(f"{path}: {name}", archive.open, member, hints))
    return entries


class _Archive:
    """Reads its list of members once, and keeps no file open between members."""

    def __init__(self, path: Path):
        self._path = path
        try:
            self._zip = zipfile.ZipFile(_Reopening(path))
        except zipfile.BadZipFile as error:
            raise ValueError(f"it is truncated, or not an .npz archive ({error})") from None
        self.members = self._zip.infolist()

    def open(self, source: str, member: zipfile.ZipInfo, hints: Hints) -> Tensor:
        stream = self._zip.open(member)
        form = _read_header(stream, member.file_size, hints)
        if member.compress_type != zipfile.ZIP_STORED:
            return Compressed(source, stream, form)
        with self._path.open("rb") as file:
            file.seek(member.header_offset + 26)
            name_length, extra_length = struct.unpack("<HH", file.read(4))
        start = member.header_offset + 30 + name_length + extra_length
        return Mapped(source, self._path, start + stream.tell(), form)


class _Reopening(io.RawIOBase):
    """A file that holds no descriptor, since a folder may have more archives than the limit."""

    def __init__(self, path: Path):
        self._path, self._position = path, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = 0) -> int:
        base = self._path.stat().st_size if whence == io.SEEK_END else self._position * whence
        if base + offset < 0:
            raise OSError("it is truncated")
        self._position = base + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        with open(self._path, "rb", buffering=0) as file:
            file.seek(self._position)
            content = file.read(size)
        self._position += len(content)
        return content


def _read_header(stream: IO[bytes], size: int, hints: Hints) -> Form:
    """Leaves the stream at the data."""
    magic = stream.read(8)
    if magic[:6] != np.lib.format.MAGIC_PREFIX or magic[6:] not in (b"\1\0", b"\2\0", b"\3\0"):
        raise ValueError("it does not start as a .npy file does")
    length = int.from_bytes(stream.read(2 if magic[6] == 1 else 4), "little")
    if length > _MAX_HEADER or stream.tell() + length > size:
        raise ValueError(f"its header claims {length:,} bytes; is it truncated?")
    # ml_dtypes saves float8_e5m2 under a code that NumPy refuses.
    header = re.sub(rb"'[<>|]f1'", b"'|V1'", stream.read(length))
    with warnings.catch_warnings(action="ignore"):
        shape, fortran, dtype = np.lib.format.read_array_header_2_0(
            io.BytesIO(struct.pack("<I", length) + header)
        )
    if dtype.hasobject:
        raise ValueError("it holds Python objects, which could only be loaded by running code")
    if dtype.kind == "V" and not dtype.names and dtype.itemsize <= 2:
        if hints.dtype is None or hints.dtype.itemsize != dtype.itemsize:
            likely = "bfloat16" if dtype.itemsize == 2 else "float8_e4m3fn or float8_e5m2"
            raise ValueError(f"its dtype was lost in saving; pass --dtype {likely}")
        dtype = hints.dtype
    return Form(dtype, tuple(map(int, shape)), fortran).check(size - stream.tell())
