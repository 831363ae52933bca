"""What a file holds besides tensors, and that is compared exactly: settings, strings and bytes."""

import enum
import hashlib
import re
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

# An array of more values than this is kept as a Digest.
_MOST_KEPT_VALUES = 1024
# The last part of the name of a string that tells who made a file, when or where.
_ABOUT_THE_FILE = re.compile(
    r"(model_|run_|file_?)?name|(\w+_)?(version|path|url)|title|description|author|licen[cs]e"
    r"|((cache|checkpoint|data|log|logging|model|out|output|run|save|work)_)?dir"
    r"|copyright|date(time)?|time(stamp)?|created(_at)?|creation time|date:\w+|software|producer"
    r"|device|exif:datetime\w*|thumb::(mtime|uri)",
    re.IGNORECASE,
)
# A mere `name` is the run's only here. Elsewhere it may be that of an activation or an optimiser.
_ABOUT_THE_RUN = re.compile(
    r"|args|cfg|config|experiment|general|hparams|hyper_parameters|info|meta|metadata|run|wandb",
    re.IGNORECASE,
)


class Family(enum.Enum):
    """Formats whose files can hold the same facts."""

    ANY = enum.auto()  # every file belongs to it
    GGUF = enum.auto()
    ONNX = enum.auto()
    TORCH = enum.auto()
    WITH_STRINGS = enum.auto()  # the files of torch and of NumPy
    LOOSE_SHARDS = enum.auto()  # a Hugging Face model in several files, without an index


def are_same(first: object, second: object) -> bool:
    """Here a NaN is the same as a NaN."""
    return first == second or repr(first) == repr(second)


class Fact(NamedTuple):
    """If both sides have one of a name, the two must agree."""

    name: str
    reason: str  # what it is, as `left_out` says
    value: Any
    needed_in: Family | None = None  # a file of this family fails if it lacks the fact
    agree: Callable[[Any, Any], bool] = are_same
    is_listed: bool = True  # if not, the user hears of it only where it differs


class Remark(NamedTuple):
    """Something that holds no results, such as a README or the name of a file's author."""

    name: str
    reason: str


class Digest(NamedTuple):
    """Stands for a value that is too large to keep."""

    length: int
    unit: str
    sha256: str

    @classmethod
    def of(cls, content: bytes | bytearray, length: int, unit: str) -> "Digest":
        return cls(length, unit, hashlib.sha256(content).hexdigest())

    def __repr__(self) -> str:
        return f"{self.length:,} {self.unit} with the checksum {self.sha256[:16]}"


def value_of_bytes(content: bytes) -> object:
    return content if len(content) <= 64 else Digest.of(content, len(content), "bytes")


def value_of_numbers(array: NDArray[Any]) -> object:
    """The same for equal numbers, whatever their width and byte order."""
    if array.size <= _MOST_KEPT_VALUES:
        return array.tolist()
    widest = np.int64 if array.dtype.kind in "biu" else np.float64
    return Digest.of(array.astype(widest).tobytes(), array.size, "numbers")


def string(name: str, value: object, needed_in: Family | None = None) -> Fact | Remark:
    """A string, or a list of them."""
    if isinstance(value, str) and _describes_the_file(name):
        return Remark(name, "text about the file")
    return Fact(name, "text", value, needed_in)


def _describes_the_file(name: str) -> bool:
    *parts, last_part = name.split(".")
    is_in_a_list = any(part.isdecimal() for part in parts)  # as the names of predictions are
    parent = parts[-1].strip("_") if parts else ""
    if last_part.strip("_").lower() == "name" and not _ABOUT_THE_RUN.fullmatch(parent):
        return False
    return not is_in_a_list and bool(_ABOUT_THE_FILE.fullmatch(last_part.strip("_")))
