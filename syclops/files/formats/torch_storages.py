"""The two containers of torch.save: a pickle, and beside it the storages that it refers to.

torch's own loader trusts the zip's lengths, maps the file, and refuses harmless objects. So
Python's zipfile and pickle read the container here, and no torch is needed.
"""

import io
import re
from typing import Any

import numpy as np

from syclops._arrays.dtypes import BY_NAME, unsupported
from syclops.files.errors import BadFile
from syclops.files.formats.pickles import NOT_A_PICKLE, name_of, unpickle
from syclops.files.io.archives import Archive, Member
from syclops.files.io.sources import ByteSource, Part, Stream, little_endian, start_of

_OLD_MAGIC = 0x1950A86A20F9469CFC6C
# The dtype and the item size of each class of storage.
_STORAGES = {
    "Double": ("float64", 8),
    "Float": ("float32", 4),
    "Half": ("float16", 2),
    "BFloat16": ("bfloat16", 2),
    "Long": ("int64", 8),
    "Int": ("int32", 4),
    "Short": ("int16", 2),
    "Char": ("int8", 1),
    "Byte": ("uint8", 1),
    "Bool": ("bool", 1),
    "ComplexFloat": ("complex64", 8),
    "ComplexDouble": ("complex128", 16),
    "QInt8": ("int8", 1),
    "QUInt8": ("uint8", 1),
    "QInt32": ("int32", 4),
    "Untyped": ("uint8", 1),
}


class Storage:
    """The bytes that one or more tensors are views of."""

    def __init__(self, class_name: str, count: int, is_big_endian: bool):
        short_name = class_name.rpartition(".")[2].removesuffix("Storage")
        self._dtype_name, self.itemsize = _STORAGES.get(short_name, (class_name, 1))
        self._is_big_endian = is_big_endian
        self.size = count * self.itemsize

    def __setstate__(self, state: object) -> None:
        raise BadFile(NOT_A_PICKLE)  # the pickle is trying to change our own attributes

    def attach(self, content: ByteSource) -> None:
        if content.size != self.size:
            raise BadFile(
                f"it is damaged: a storage of {self.size:,} bytes has a record of {content.size:,}"
            )
        self.content = content

    def dtype(self, torch_name: str = "") -> np.dtype[Any]:
        """Its own, unless a tensor names another."""
        name = torch_name.removeprefix("torch.") or self._dtype_name
        if name not in (*BY_NAME, "complex64", "complex128"):
            raise BadFile(str(unsupported(name)))
        dtype = BY_NAME[name].numpy if name in BY_NAME else np.dtype(name)
        return dtype.newbyteorder(">") if self._is_big_endian else dtype


class _Storages:
    def __init__(self, is_big_endian: bool):
        self.by_key: dict[str, Storage] = {}
        self._is_big_endian = is_big_endian

    def resolve(self, identifier: object) -> object:
        match identifier:
            case ["module", its_class, *_]:  # the old format keeps the source text of classes
                return its_class
            case [_, kind, str(key), _, int(count), *view] if not any(view) and abs(count) < 2**63:
                storage = Storage(name_of(kind), count, self._is_big_endian)
                return self.by_key.setdefault(key, storage)
            case [*_]:
                raise BadFile("its storages are damaged, or laid out as before torch 0.4")
        raise BadFile(NOT_A_PICKLE)


def is_old_format(content: ByteSource) -> bool:
    start = start_of(content, 32)
    return start[:1] == b"\x80" and _OLD_MAGIC.to_bytes(10, "little") in start


def root_of(archive: Archive) -> str | None:
    """The folder in which torch.save has put its records, or None if it is another's archive."""
    for name in archive.infos:
        if re.fullmatch(r"[^/]*/data\.pkl", name):
            return name.removesuffix("data.pkl")
    return None


def load(content: ByteSource) -> object:
    """What was saved, made of Inerts and Storages."""
    return _load_zip(content) if start_of(content, 2) == b"PK" else _load_old(content)


def _load_zip(content: ByteSource) -> object:
    archive = Archive(content)
    root = root_of(archive)
    if root is None:
        raise BadFile("it is a zip archive, but not from torch.save")
    if f"{root}constants.pkl" in archive.infos:
        raise BadFile("it is a TorchScript program; torch.save its state_dict() instead")
    # torch.serialization.set_crc32_options(False) leaves every checksum zero.
    has_checksums = any(info.CRC for info in archive.infos.values())

    def record(name: str) -> Member:
        member = archive.member(f"{root}{name}")
        if not has_checksums:
            member.waive_checksum()
        return member

    names_byte_order = f"{root}byteorder" in archive.infos
    storages = _Storages(names_byte_order and start_of(record("byteorder"), 9) == b"big")
    pickled = record("data.pkl")
    value = unpickle(io.BytesIO(start_of(pickled, pickled.size)), storages.resolve)
    for key, storage in storages.by_key.items():
        storage.attach(record(f"data/{key}"))
    known = {"data.pkl", "byteorder", "version", *(f"data/{key}" for key in storages.by_key)}
    for name in archive.infos:
        # Records whose names start with a dot describe the layout.
        if name.removeprefix(root) not in known and not name.startswith(f"{root}."):
            raise BadFile(f"no tensor refers to its record {name!r}; save it again with torch.save")
    return value


def _load_old(content: ByteSource) -> object:
    """Five pickles, the fourth being the object, and then each storage after its length."""
    stream, storages = _Bounded(Stream(content), content.size), _Storages(is_big_endian=False)
    magic = unpickle(stream, storages.resolve)
    if magic != _OLD_MAGIC:
        held = f"a {name_of(magic)[:200]}" if name_of(magic) else "a plain pickle"
        raise BadFile(f"it holds {held}, which only running code could load; use torch.save")
    _version, _system, value, listed = (unpickle(stream, storages.resolve) for _ in range(4))
    keys = [key for key in listed if isinstance(key, str)] if isinstance(listed, list) else []
    if keys != listed or sorted(keys) != sorted(storages.by_key):
        raise BadFile("it is damaged: its list of storages does not match its tensors")
    offset = stream.tell()
    for key in keys:
        storage = storages.by_key[key]
        size = little_endian(content, offset, 8) * storage.itemsize
        storage.attach(Part(content, offset + 8, size))
        offset += 8 + size
    if offset != content.size:
        raise BadFile(f"{content.size - offset:,} more bytes follow what torch.save wrote")
    return value


class _Bounded(io.BufferedReader):
    """BufferedReader allocates what is asked for, before it reads."""

    def __init__(self, raw: Stream, size: int):
        super().__init__(raw)
        self._size = size

    def read(self, size: int | None = -1) -> bytes:
        return super().read(min(size or 0, self._size))
