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

Bytes = NDArray[np.uint8]


class Source(Protocol):
    size: int

    def read(self, offset: int, length: int) -> Bytes:
        """Exactly so many bytes, or an error."""


def check_range(source: Source, offset: int, length: int) -> None:
    if not 0 <= offset <= offset + length <= source.size:
        raise ValueError(
            f"it needs {length:,} bytes at offset {offset:,}, but there are {source.size:,} in "
            "all; is it truncated?"
        )


def read_into(descriptor: int, offset: int, length: int) -> Bytes:
    content, done = np.empty(length, np.uint8), 0
    while done < length:
        if not (count := os.preadv(descriptor, [content[done:].data], offset + done)):
            raise ValueError("it shrank while it was being read")
        done += count
    return content


class FileBytes:
    def __init__(self, path: Path):
        self.path, status = path.absolute(), path.stat()
        self.size, self._version = status.st_size, self._version_of(status)

    @staticmethod
    def _version_of(status: os.stat_result) -> tuple[int, ...]:
        return status.st_ino, status.st_size, status.st_mtime_ns

    def read(self, offset: int, length: int) -> Bytes:
        check_range(self, offset, length)
        descriptor = os.open(self.path, os.O_RDONLY | os.O_NONBLOCK)
        try:
            content = read_into(descriptor, offset, length)
            if self._version_of(os.fstat(descriptor)) != self._version:
                raise ValueError("it changed while it was being read")
        finally:
            os.close(descriptor)
        return content


class MemoryBytes:
    def __init__(self, content: Any):
        self._content = np.frombuffer(content, np.uint8)
        self.size = self._content.size

    def read(self, offset: int, length: int) -> Bytes:
        check_range(self, offset, length)
        return self._content[offset : offset + length]


class Part:
    def __init__(self, whole: Source, offset: int, size: int):
        check_range(whole, offset, size)
        self._whole, self._offset, self.size = whole, offset, size

    def read(self, offset: int, length: int) -> Bytes:
        check_range(self, offset, length)
        return self._whole.read(self._offset + offset, length)


def start_of(source: Source, length: int) -> bytes:
    return source.read(0, min(length, source.size)).tobytes()


class Stream(io.RawIOBase):
    """A source as a file, for libraries that want one."""

    def __init__(self, source: Source):
        self._source, self._position = source, 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self._position, self._source.size)[whence]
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
