"""The disk cache of compiled kernels. It is disposable: any trouble with it is a miss.

An entry may be machine code, so one that another user could have written is never read. The folder
is opened once and checked through that descriptor, so it cannot be exchanged after the check.
"""

import contextlib
import hashlib
import os
import re
import stat
import uuid
from collections.abc import Iterator

import platformdirs

MAX_BYTES = 512 << 20
_SEAL_BYTES = 32
# The folder may hold the user's own files too, and those are never deleted.
_OUR_FILE = re.compile(r"[0-9a-f]{64}\.kernel|[0-9a-f]{32}\.draft")


def location() -> str:
    folder = os.environ.get("SYCLOPS_CACHE_DIR") or platformdirs.user_cache_dir("syclops")
    return os.path.expanduser(folder)


def load(key: bytes) -> bytes | None:
    try:
        with _trusted_folder() as folder:
            content = _read(folder, _entry_name(key))
    except OSError:
        return None
    seal, payload = content[:_SEAL_BYTES], content[_SEAL_BYTES:]
    return payload if seal == _seal(key, payload) else None


def store(key: bytes, payload: bytes) -> None:
    with contextlib.suppress(OSError), _trusted_folder() as folder:
        _write(folder, _entry_name(key), _seal(key, payload) + payload)
        _shrink(folder)


def why_unused() -> str | None:
    """What keeps the whole cache from being used, if anything does."""
    try:
        with _trusted_folder():
            return None
    except OSError as error:
        return error.strerror or str(error)


def _entry_name(key: bytes) -> str:
    return f"{hashlib.sha256(key).hexdigest()}.kernel"


def _seal(key: bytes, payload: bytes) -> bytes:
    # A damaged kernel can crash the driver, and one under the wrong name computes something else.
    return hashlib.sha256(key + payload).digest()


@contextlib.contextmanager
def _trusted_folder() -> Iterator[int]:
    path = location()
    try:
        os.makedirs(path, mode=0o700, exist_ok=True)
    except FileExistsError:
        raise NotADirectoryError("it is not a folder") from None
    folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        _require_private(os.fstat(folder))
        yield folder
    finally:
        os.close(folder)


def _require_private(status: os.stat_result) -> None:
    # root can write anywhere, so nothing is gained by distrusting it.
    if status.st_uid not in (os.geteuid(), 0):
        raise PermissionError("it belongs to another user")
    if status.st_mode & (stat.S_IWGRP | stat.S_IWOTH):
        raise PermissionError("other users can write to it")


def _read(folder: int, name: str) -> bytes:
    def opener(path: str, flags: int) -> int:
        # Without O_NONBLOCK, opening a pipe would wait for a writer.
        return os.open(path, flags | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder)

    with open(name, "rb", opener=opener) as file:
        status = os.fstat(file.fileno())
        _require_private(status)
        if not stat.S_ISREG(status.st_mode) or status.st_size > MAX_BYTES:
            raise OSError("it is not an entry")
        with contextlib.suppress(OSError):  # a read-only cache is still of use
            os.utime(file.fileno())  # marks it as recently used
        return file.read()


def _write(folder: int, name: str, content: bytes) -> None:
    """Other processes see the whole entry or none of it."""

    def opener(path: str, flags: int) -> int:
        return os.open(path, flags, 0o644, dir_fd=folder)

    draft = f"{uuid.uuid4().hex}.draft"
    try:
        with open(draft, "xb", opener=opener) as file:
            file.write(content)
        os.replace(draft, name, src_dir_fd=folder, dst_dir_fd=folder)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft, dir_fd=folder)


def _shrink(folder: int) -> None:
    """Delete the entries that were used longest ago, until the rest fit the limit."""
    entries = []
    for name in filter(_OUR_FILE.fullmatch, os.listdir(folder)):
        with contextlib.suppress(FileNotFoundError):  # another process was quicker
            status = os.lstat(name, dir_fd=folder)
            entries.append((status.st_mtime_ns, status.st_size, name))
    kept_bytes = 0
    for _, size, name in sorted(entries, reverse=True):
        kept_bytes += size
        if kept_bytes > MAX_BYTES:
            with contextlib.suppress(OSError):
                os.unlink(name, dir_fd=folder)
