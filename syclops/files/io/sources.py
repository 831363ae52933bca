"""Bytes that can be read at any offset.

Nothing is mapped, since a mapped file that shrinks kills the process. No file stays open between
reads, since a folder may have more files than a process has descriptors.
"""

import io
import os
from pathlib import Path
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from syclops.files.errors import BadFile

Bytes = NDArray[np.uint8]


class ByteSource(Protocol):
    size: int

    def read(self, offset: int, length: int) -> Bytes:
        """Exactly so many bytes, or an error."""


class LabelledBytes(ByteSource, Protocol):
    """A whole file, or one that lay inside another. Errors name it by its label."""

    label: str


def check_range(source: ByteSource, offset: int, length: int) -> None:
    if not 0 <= offset <= offset + length <= source.size:
        raise BadFile(
            f"it needs {length:,} bytes at offset {offset:,}, but there are {source.size:,} in "
            "all; is it truncated?"
        )


def read_into(descriptor: int, offset: int, length: int) -> Bytes:
    content, done = np.empty(length, np.uint8), 0
    while done < length:
        count = os.preadv(descriptor, [content[done:].data], offset + done)
        if not count:
            raise BadFile("it shrank while it was being read")
        done += count
    return content


class FileBytes:
    def __init__(self, path: Path):
        status = path.stat()
        self.label = str(path)
        self.path = path.absolute()
        self.size = status.st_size
        self._version = self._version_of(status)

    @staticmethod
    def _version_of(status: os.stat_result) -> tuple[int, ...]:
        return status.st_ino, status.st_size, status.st_mtime_ns

    def read(self, offset: int, length: int) -> Bytes:
        check_range(self, offset, length)
        descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            content = read_into(descriptor, offset, length)
            if self._version_of(os.fstat(descriptor)) != self._version:
                raise BadFile("it changed while it was being read")
        finally:
            os.close(descriptor)
        return content


class MemoryBytes:
    def __init__(self, content: bytes, label: str):
        self.label = label
        self._content = np.frombuffer(content, np.uint8)
        self.size = self._content.size

    def read(self, offset: int, length: int) -> Bytes:
        check_range(self, offset, length)
        return self._content[offset : offset + length]


class Part:
    def __init__(self, whole: ByteSource, offset: int, size: int):
        check_range(whole, offset, size)
        self.size = size
        self._whole = whole
        self._offset = offset

    def read(self, offset: int, length: int) -> Bytes:
        check_range(self, offset, length)
        return self._whole.read(self._offset + offset, length)


def start_of(source: ByteSource, length: int) -> bytes:
    return source.read(0, min(length, source.size)).tobytes()


def little_endian(source: ByteSource, offset: int, length: int) -> int:
    return int.from_bytes(source.read(offset, length).tobytes(), "little")


class Stream(io.RawIOBase):
    """A source as a file, for libraries that want one."""

    def __init__(self, source: ByteSource):
        self._source = source
        self._position = 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origins = {io.SEEK_SET: 0, io.SEEK_CUR: self._position, io.SEEK_END: self._source.size}
        position = origins[whence] + offset
        if position < 0:
            raise OSError("it is truncated")
        self._position = position
        return position

    def read(self, size: int = -1) -> bytes:
        start = min(self._position, self._source.size)
        left = self._source.size - start
        content = self._source.read(start, left if size < 0 else min(size, left))
        self._position += content.size
        return content.tobytes()

    def readinto(self, buffer: Any) -> int:
        content = self.read(len(buffer))
        buffer[: len(content)] = content
        return len(content)
