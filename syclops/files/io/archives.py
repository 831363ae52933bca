"""The members of a zip archive, as sources whose checksums are verified."""

import functools
import shutil
import struct
import tempfile
import threading
import zipfile
from typing import IO

import numpy as np
from zlib_ng.zlib_ng import crc32

from syclops.files.errors import BadFile, library_errors
from syclops.files.io.sources import Bytes, ByteSource, Part, Stream, check_range, read_into

_STEP = 4 << 20
_BEST_DEFLATION = 1032  # deflate shrinks nothing by more than this
_END_RECORD_BYTES = 22
_LOCAL_HEADER = struct.Struct("<4s22xHH")


class Member:
    """Reading up to its last byte verifies the checksum, and so does `verify`."""

    def __init__(self, archive: zipfile.ZipFile, whole: ByteSource, info: zipfile.ZipInfo):
        self.size = info.file_size
        self._archive = archive
        self._info = info
        self._turn = threading.RLock()
        self._checked = 0  # so many of its first bytes have gone into the checksum
        self._checksum = 0
        self._stream: IO[bytes] | None = None
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise BadFile("it is compressed by another method than deflate")
        self._is_stored = info.compress_type == zipfile.ZIP_STORED
        if info.file_size > info.compress_size * (1 if self._is_stored else _BEST_DEFLATION):
            raise BadFile(f"it claims {info.file_size:,} bytes, more than the file holds")
        signature, *lengths = _LOCAL_HEADER.unpack(
            whole.read(info.header_offset, _LOCAL_HEADER.size).data
        )
        is_encrypted = info.flag_bits & 1
        if signature != b"PK\3\4" or is_encrypted:
            raise BadFile("it is encrypted, or its zip header is damaged")
        start = info.header_offset + _LOCAL_HEADER.size + sum(lengths)
        self._bytes = Part(whole, start, info.compress_size)

    def waive_checksum(self) -> None:
        self._checked = self.size

    def verify(self) -> None:
        if self._checked < self.size:
            self.read(self.size, 0)

    def read(self, offset: int, length: int) -> Bytes:
        check_range(self, offset, length)
        with self._turn:
            while self._checked < offset:
                self.read(self._checked, min(_STEP, offset - self._checked))
            if self._is_stored:
                content = self._bytes.read(offset, length)
            else:
                with library_errors():
                    content = self._inflate(offset, length)
            if offset + length > self._checked:
                checksum = crc32(content[self._checked - offset :].data, self._checksum)
                if offset + length == self.size and checksum != self._info.CRC:
                    raise BadFile("it is damaged: its zip checksum does not match")
                self._checked = offset + length
                self._checksum = checksum
            return content

    def _inflate(self, offset: int, length: int) -> Bytes:
        """Reads in order are inflated as they come. Others need a temporary file."""
        if offset < _STEP and (self._stream is None or offset < self._stream.tell()):
            self._stream = self._archive.open(self._info)
        if self._stream is None or not 0 <= offset - self._stream.tell() < _STEP:
            self._stream = None
            inflated = _inflated(self._archive, self._info)
            return read_into(inflated.file.fileno(), offset, length)
        try:
            self._stream.seek(offset)
            content = self._stream.read(length)
        except zipfile.BadZipFile:
            raise BadFile("it is damaged: its zip checksum does not match") from None
        if len(content) < length:
            raise BadFile("it holds less than its zip header claims")
        if offset + length == self.size:
            self._stream = None
        return np.frombuffer(content, np.uint8)


class _Inflated:
    def __init__(self, archive: zipfile.ZipFile, info: zipfile.ZipInfo):
        self.file = tempfile.TemporaryFile()  # noqa: SIM115  # it lives as long as this object
        shutil.copyfileobj(archive.open(info), self.file)
        self.file.flush()

    def __del__(self) -> None:
        self.file.close()


_inflated = functools.lru_cache(maxsize=4)(_Inflated)


class Archive:
    def __init__(self, source: ByteSource):
        with library_errors():
            try:
                self._zip = zipfile.ZipFile(Stream(source))
            except zipfile.BadZipFile as error:
                raise BadFile(f"it is truncated, or not a zip archive ({error})") from None
        self._source = source
        self._check_that_it_fills(source)
        infos = [info for info in self._zip.infolist() if not info.filename.endswith("/")]
        self.infos = {info.filename: info for info in infos}
        if len(self.infos) < len(infos):
            raise BadFile("two of its members have one name")

    def _check_that_it_fills(self, source: ByteSource) -> None:
        """zipfile finds the last archive in a file, and passes over all that lies around it."""
        start = min((info.header_offset for info in self._zip.infolist()), default=None)
        end_record = source.size - _END_RECORD_BYTES - len(self._zip.comment)
        is_first = (end_record if start is None else start) == 0
        if not is_first or source.read(end_record, 4).tobytes() != b"PK\5\6":
            raise BadFile(
                "it holds several zip archives in a row, or other bytes beside one; save it as one "
                "file (for a .distcp, with dcp_to_torch_save of torch.distributed.checkpoint)"
            )

    def member(self, name: str) -> Member:
        if name not in self.infos:
            raise BadFile(f"its record {name!r} is missing")
        return Member(self._zip, self._source, self.infos[name])
