"""A stored tensor, and the ways to read a box of one without reading the rest."""

import contextlib
import functools
import itertools
import math
import mmap
import shutil
import stat
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from syclops._arrays.axes import Shape
from syclops._arrays.dtypes import DType, dtype_of
from syclops._arrays.operands import Operand

Box = tuple[slice, ...]
MAX_AXES = 64


class FileError(ValueError):
    """A file cannot be read. The message names it and the cause."""

    __module__ = "syclops.files"


@contextlib.contextmanager
def reading(source: object) -> Iterator[None]:
    """Parsers of damaged files raise nearly anything. All of it becomes a FileError."""
    try:
        yield
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"{source}: {error.strerror or error}") from error
    except RecursionError:
        raise FileError(f"{source}: it nests too deeply") from None
    except Exception as error:
        cause = str(error).strip().partition("\n")[0][:300] or type(error).__name__
        raise FileError(f"{source}: {cause}") from error


class Form(NamedTuple):
    """How a dense array lies in its bytes."""

    dtype: np.dtype[Any]
    shape: Shape
    fortran: bool = False

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    def check(self, available: int) -> "Form":
        dtype_of(self.dtype)
        if (
            len(self.shape) > MAX_AXES
            or min(self.shape, default=0) < 0
            or math.prod(filter(None, self.shape)) >> 60
        ):
            raise ValueError(f"no array can have the shape {self.shape}")
        if self.nbytes != available:
            raise ValueError(
                f"{self.dtype} of shape {self.shape} takes {self.nbytes:,} bytes, but there are "
                f"{available:,}" + "; is it truncated?" * (available < self.nbytes)
            )
        return self

    def view(self, buffer: Any, offset: int = 0) -> NDArray[Any]:
        return np.ndarray(
            self.shape, self.dtype, buffer, offset, order="F" if self.fortran else "C"
        )


class Tensor:
    """One side of a comparison. Errors name `source`."""

    fortran = False

    def __init__(self, source: str, dtype: np.dtype[Any], shape: Shape):
        self.source, self.shape = source, shape
        self.dtype: DType = dtype_of(dtype)

    def whole(self) -> NDArray[Any]:
        array: NDArray[Any] = self.read(tuple([slice(0, extent) for extent in self.shape])).array
        return array

    def read(self, box: Box) -> Operand:
        with reading(self.source):
            return Operand(self._read(box), self.dtype, False)

    def _read(self, box: Box) -> NDArray[Any]:
        raise NotImplementedError


# Opening is put off, so that a tensor which nobody asks for can neither cost nor fail.
Entries = dict[str, Callable[[], Tensor]]


def deferred(source: str, opener: Callable[..., Tensor], *arguments: Any) -> Callable[[], Tensor]:
    return functools.partial(_open, source, opener, arguments)


def _open(source: str, opener: Callable[..., Tensor], arguments: tuple[Any, ...]) -> Tensor:
    with reading(source):
        return opener(source, *arguments)


def add_entry(entries: Entries, name: str, opener: Callable[[], Tensor]) -> None:
    if entries.setdefault(name, opener) is not opener:
        raise ValueError(f"two tensors are named {name!r}")


class InMemory(Tensor):
    def __init__(self, source: str, array: NDArray[Any]):
        super().__init__(source, array.dtype, array.shape)
        self._array, self.fortran = array, np.isfortran(array)

    def _read(self, box: Box) -> NDArray[Any]:
        return self._array[box or ...]


class Mapped(Tensor):
    """Each box maps the file anew, so its pages leave memory with it and no file stays open."""

    def __init__(self, source: str, path: Any, offset: int, form: Form):
        super().__init__(source, form.dtype, form.shape)
        self._path, self._offset, self._form, self.fortran = path, offset, form, form.fortran

    def _read(self, box: Box) -> NDArray[Any]:
        if not self._form.nbytes:
            return np.empty(self.shape, self._form.dtype)
        skipped = self._offset % mmap.ALLOCATIONGRANULARITY
        length, start = skipped + self._form.nbytes, self._offset - skipped
        with open(self._path, "rb", buffering=0) as file:
            pages = mmap.mmap(file.fileno(), length, access=mmap.ACCESS_READ, offset=start)
        return self._form.view(pages, skipped)[box or ...]


class Compressed(Tensor):
    """Boxes in storage order are inflated as they come. Others need a temporary file."""

    def __init__(self, source: str, stream: IO[bytes], form: Form):
        super().__init__(source, form.dtype, form.shape)
        self._stream, self._start, self._form, self.fortran = (
            stream,
            stream.tell(),
            form,
            form.fortran,
        )

    def _read(self, box: Box) -> NDArray[Any]:
        part = self._form._replace(shape=tuple([run.stop - run.start for run in box]))
        axes = list(zip(box, part.shape, self.shape))[:: -1 if self.fortran else 1]
        inner = list(itertools.dropwhile(lambda axis: axis[1] == 1, axes))[1:]
        if any(length != extent for _, length, extent in inner):
            self._inflated.madvise(mmap.MADV_DONTNEED)  # the pages of the box before
            return self._form.view(self._inflated)[box]
        position = functools.reduce(lambda total, axis: total * axis[2] + axis[0].start, axes, 0)
        self._stream.seek(self._start + position * self.dtype.size)
        return part.check(len(content := self._stream.read(part.nbytes))).view(content)

    @functools.cached_property
    def _inflated(self) -> mmap.mmap:
        self._stream.seek(self._start)
        with tempfile.TemporaryFile() as file:
            shutil.copyfileobj(self._stream, file)
            file.flush()
            return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def check_file(path: Path) -> None:
    """Refuse what no format should be asked to explain."""
    if not stat.S_ISREG(path.stat().st_mode):
        raise ValueError("it is not a regular file")
    with path.open("rb") as file:
        start = file.read(32)
    if not start:
        raise ValueError("the file is empty")
    if start.startswith(b"version https://git-lfs"):
        raise ValueError("it is a Git LFS pointer; fetch the data with: git lfs pull")
