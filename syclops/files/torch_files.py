"""What torch.save wrote, in its zip format or the old one.

torch's own loader trusts the zip's lengths, maps the file, and refuses harmless objects. So
Python's zipfile and pickle read the container here, and no torch is needed.
"""

import io
import re
import reprlib
from collections import Counter
from collections.abc import Iterable
from typing import Any

from syclops.files.archives import Archive
from syclops.files.contents import Contents, refuse
from syclops.files.pickles import Inert, name_of, unpickle
from syclops.files.sources import Part, Source, Stream, start_of
from syclops.files.torch_values import OPENERS, Storage, open_number, open_storage, text_kind

MAX_DEPTH = 100
# A small pickle can refer to one list any number of times.
MAX_ITEMS = 1_000_000
_OLD_MAGIC = 0x1950A86A20F9469CFC6C
_FIRST_ARGUMENT = (
    "torch._utils._rebuild_parameter",
    "torch._utils._rebuild_parameter_with_state",
    "torch._utils._rebuild_device_tensor_from_numpy",
    "torch._utils._rebuild_device_tensor_from_cpu_tensor",
    "torch.Size",
    "collections.Counter",
    "builtins.set",
    "builtins.frozenset",
    "__builtin__.set",
    "__builtin__.frozenset",
)
_COLLECTIONS = ("collections.OrderedDict", "collections.defaultdict", "collections.deque")
_NAMESPACES = ("argparse.Namespace", "types.SimpleNamespace")


def is_old_format(start: bytes) -> bool:
    return start[:1] == b"\x80" and _OLD_MAGIC.to_bytes(10, "little") in start[:32]


def is_torch_archive(archive: Archive) -> bool:
    return any(re.fullmatch(r"[^/]*/data\.pkl", name) for name in archive.infos)


def list_torch(file: str, content: Source) -> Contents:
    """By dotted path. Numbers count as tensors."""
    is_zip = start_of(content, 2) == b"PK"
    found, visited, copies = Contents(), 0, Counter[str]()
    pending: list[tuple[str, int, Any]] = [("", 0, (_load_zip if is_zip else _load_old)(content))]
    while pending:
        name, depth, value = pending.pop()
        children = _children(value)
        if children is None:
            _add_leaf(found, file, name, value, copies)
            continue
        named = [(_join(name, key), depth + 1, child) for key, child in children]
        visited += len(named)
        if depth >= MAX_DEPTH or visited > MAX_ITEMS:
            raise ValueError(f"it nests over {MAX_DEPTH} deep, or has over {MAX_ITEMS:,} items")
        pending += reversed(named)
    return found


def _join(name: str, key: Any) -> str:
    if key is ...:
        return name
    text = reprlib.repr(tuple(key)) if isinstance(key, list) else name_of(key) or str(key)
    return f"{name}.{text}" if name else text


def _children(value: Any) -> Iterable[tuple[Any, Any]] | None:
    """None for a leaf. The key `...` adds nothing to the path."""
    if isinstance(value, dict):
        return value.items()
    if isinstance(value, list | tuple):
        return enumerate(value)
    if isinstance(value, set | frozenset):
        return enumerate(sorted(value, key=reprlib.repr))
    if not isinstance(value, Inert):
        return None
    name, arguments = value.name, value.arguments
    if name in _COLLECTIONS:
        given = arguments[0] if arguments and isinstance(arguments[0], list) else []
        listed = enumerate(given) if name.endswith("deque") else map(tuple, given)
        notes = [item for item in (value.state or {}).items() if item[0] != "_metadata"]
        return [*listed, *value.items.items(), *notes]
    if name in _NAMESPACES:
        return [(..., value.state)]
    if name in _FIRST_ARGUMENT:
        attributes = arguments[3] if name.endswith("with_state") else None
        return [(..., arguments[0] if arguments else None), (..., attributes)]
    if name == "torch._tensor._rebuild_from_type_v2":
        rebuild, _, inner, attributes = arguments
        return [(..., rebuild(*inner)), (..., attributes)]
    return None


def _add_leaf(found: Contents, file: str, name: str, value: Any, copies: Counter[str]) -> None:
    if value is None:
        return
    path = name
    while name in found.tensors:  # {"a.b": x} and {"a": {"b": y}} must not hide each other
        copies[path] += 1
        name = f"{path}#{copies[path] + 1}"
    if kind := text_kind(value):
        found.metadata[name] = kind
    elif isinstance(value, int | float):
        found.defer(name, file, open_number, value)
    elif isinstance(value, Storage):
        found.defer(name, file, open_storage, value)
    elif name_of(value) in OPENERS:
        found.defer(name, file, OPENERS[value.name], value)
        if value.name.startswith("torch._utils._rebuild_tensor") and value.arguments:
            view = f"{id(value.arguments[0])} {reprlib.repr(value.arguments[1:4])}"
            found.tensors[name] = found.tensors[name]._replace(storage=view)
    else:
        cause = f"it holds a {name_of(value)[:200]}, which only running code could load"
        found.defer(name, file, refuse, cause)


def _load_zip(content: Source) -> Any:
    archive = Archive(content)
    if not is_torch_archive(archive):
        raise ValueError("it is a zip archive, but not from torch.save")
    root = next(name for name in archive.infos if name.endswith("/data.pkl"))[: -len("data.pkl")]
    if f"{root}constants.pkl" in archive.infos:
        raise ValueError("it is a TorchScript program; torch.save its state_dict() instead")
    # torch.serialization.set_crc32_options(False) leaves every checksum zero.
    has_checksums = any(info.CRC for info in archive.infos.values())

    def record(name: str) -> Any:
        member = archive.member(root + name)
        if not has_checksums:
            member.waive_checksum()
        return member

    is_big = f"{root}byteorder" in archive.infos and start_of(record("byteorder"), 9) == b"big"
    storages = _Storages(">" if is_big else "<")
    pickled = record("data.pkl")
    value = unpickle(io.BytesIO(start_of(pickled, pickled.size)), storages.resolve)
    for key, storage in storages.by_key.items():
        storage.attach(record(f"data/{key}"))
    return value


def _load_old(content: Source) -> Any:
    """Five pickles, the fourth being the object, and then each storage after its length."""
    stream, storages = _Bounded(Stream(content), content.size), _Storages("<")
    if (first := unpickle(stream, storages.resolve)) != _OLD_MAGIC:
        held = f"a {name_of(first)[:200]}" if name_of(first) else "a plain pickle"
        raise ValueError(f"it holds {held}, which only running code could load; use torch.save")
    _, _, value, keys = (unpickle(stream, storages.resolve) for _ in range(4))
    if sorted(keys) != sorted(storages.by_key):
        raise ValueError("it is damaged: its list of storages does not match its tensors")
    offset = stream.tell()
    for storage in map(storages.by_key.__getitem__, keys):
        size = int.from_bytes(content.read(offset, 8).tobytes(), "little") * storage.itemsize
        storage.attach(Part(content, offset + 8, size))
        offset += 8 + size
    if offset != content.size:
        raise ValueError(f"{content.size - offset:,} more bytes follow what torch.save wrote")
    return value


class _Bounded(io.BufferedReader):
    """BufferedReader allocates what is asked for, before it reads."""

    def __init__(self, raw: Stream, size: int):
        super().__init__(raw)
        self._size = size

    def read(self, size: int | None = -1) -> bytes:
        return super().read(min(size or 0, self._size))


class _Storages:
    def __init__(self, byte_order: str):
        self.by_key: dict[str, Storage] = {}
        self._byte_order = byte_order

    def resolve(self, identifier: Any) -> Any:
        if identifier[0] == "module":  # the old format keeps the source text of classes
            return identifier[1]
        _, kind, key, _, count, *view = identifier
        if any(view) or not isinstance(key, str):
            raise ValueError("its storages are laid out as before torch 0.4")
        storage = Storage(name_of(kind), count, self._byte_order)
        return self.by_key.setdefault(key, storage)
