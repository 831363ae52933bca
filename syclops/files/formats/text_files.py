"""Tables of numbers, as programs and spreadsheets write them. `numpy.loadtxt` reads the numbers."""

import codecs
import decimal
import functools
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from syclops.files.contents import Contents, Other, Remark, Setting, TensorRef, deferred, label_of
from syclops.files.errors import BadFile, NotTensors
from syclops.files.hints import Hints
from syclops.files.io.sources import LabelledBytes, start_of
from syclops.files.io.tensors import InMemory, check_size, take_shape

MAX_TEXT_BYTES = 2 << 30
MAX_HEADING_LINES = 1000
# A spreadsheet's #N/A is a missing value, and not a comment.
_COMMENT = re.compile(
    r"(?:(?<!\d\.)#(?!N/A|DIV/0|NUM!|VALUE!|REF!|NAME\?|##+[,;\t])|//|^%).*", re.M
)
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+|nan|inf(inity)?)([e][-+]?\d+)?", re.I)
_FRACTION = re.compile(r"-?\d+(?:\.\d+(?:[eE][-+]?\d+)?|[eE][-+]\d+)")
_LONE_NUMBER = re.compile(
    r"(^|[\s,;\[\"])[-+]?(\d+[.,]?\d*(e[-+]?\d+)?|[.]\d+(e[-+]?\d+)?|nan|inf)([\s,;\]\"]|$)", re.I
)
_NUMERIC_CELL = re.compile(r"[,;\t]\s*\"?[-+]?[\d.]+\"?\s*($|[,;\t])")
_CONTROL_CODE = re.compile(r"[\0-\x08\x0e-\x1f\x7f]")
_MISSING = re.compile(r"#.*|n/?a|null|none|true|false|-+|\?", re.I)
_SPELLINGS = [
    (re.compile("\N{MINUS SIGN}"), "-"),
    (re.compile(r"(?i)nan\((ind|snan)\)"), "nan"),  # Microsoft's C library
    (re.compile(r"[dD](?<=[\d.].)(?=[-+]\d)"), "e"),  # Fortran
]


def is_text(file: LabelledBytes, hints: Hints) -> bool:
    """Whether it starts with nothing but printable characters, and a number that stands apart."""
    # A few bytes can spell a number by chance, and hide nothing if they are compared as bytes.
    if hints.dtype is not None and hints.dtype.itemsize == 1 and file.size < 16:
        return False
    start = start_of(file, 4096)
    is_utf16 = start[:2] in (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
    text = start.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    is_mostly_ascii = sum(character.isascii() for character in text) > 0.9 * len(text)
    return is_mostly_ascii and not _CONTROL_CODE.search(text) and bool(_LONE_NUMBER.search(text))


def list_text(file: LabelledBytes, hints: Hints) -> Contents:
    if file.size > MAX_TEXT_BYTES:
        raise BadFile(f"a text file may have at most {MAX_TEXT_BYTES >> 30} GiB")
    text = _plain_text(start_of(file, file.size))
    headings = list(itertools.islice(_headings(text), MAX_HEADING_LINES))
    others = [_account_for_heading(file.label, number, line) for number, line in headings]
    if headings:
        # Empty lines take their place, so that errors give the file's own line numbers.
        last_heading, _ = headings[-1]
        heading_lines = itertools.islice(io.StringIO(text), last_heading)
        text = "\n" * last_heading + text[sum(map(len, heading_lines)) :]
    table = _Table(text)
    values = table.read()
    if re.search(r"[^\s,;][,;] *$", text, re.MULTILINE):
        others.append(Remark("line ends", "an empty last column"))
    if hints.shape is not None:
        shape = hints.shape_for(values.size)
        check_size(values.dtype, shape, values.nbytes)
        values = values.reshape(take_shape(shape))
    tensor = InMemory(file.label, values)
    if table.delimiter == "," and values.shape[1:] == (2,) and values.dtype.kind != "f":
        tensor.doubt = "it was read as two columns; if that is a decimal comma, save it with points"
    return Contents({"": TensorRef(lambda: tensor)}, others)


def _plain_text(content: bytes) -> str:
    """With one kind of line end, no comments, and numbers spelt as NumPy reads them."""
    text = content.decode(json.detect_encoding(content), "replace")
    del content  # the file may be large
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    if any(mark in text for mark in "#/%"):
        text = _COMMENT.sub("", text)
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    return text


def _account_for_heading(file: str, number: int, line: str) -> Other:
    """A whole number in it may name a run or a layer, but "loss 0.5" is a result."""
    name, reason = f"line {number}", f"a heading, {line[:60]!r}"
    results = [float(fraction) for fraction in _FRACTION.findall(line)]
    if not results:
        return Remark(name, reason)
    return Setting(name, reason, deferred(label_of(file, name), InMemory, np.array(results)))


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Those with something in them, by number. Programs often end each with a delimiter."""
    for number, line in enumerate(_split_lines(text), 1):
        if line.strip(" \t,;\xa0"):
            line = line.rstrip(" ")
            yield number, line[:-1] if line[-1] in ",;\t" else line


def _split_lines(text: str) -> Iterator[str]:
    """A part at a time, since a list of short lines takes ten times their size."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + (1 << 20))
        if end < 0:
            end = len(text)
        yield from text[start:end].split("\n")
        start = end + 1


def _headings(text: str) -> Iterator[tuple[int, str]]:
    """The lines before the numbers. One that may be a damaged row of numbers is no heading."""
    for number, line in _lines(text):
        if _may_be_numbers(line[:100_000]):
            return
        yield number, line


def _may_be_numbers(line: str) -> bool:
    fields = [field for field in re.split(r"[\s,;\"']+", line) if field]
    if not fields:
        return True
    first = fields[0]
    starts_with_number = re.match(r"[-+.\[(]*\d", first) or _NUMBER.fullmatch(first)
    starts_with_missing_value = _MISSING.fullmatch(first) and len(first) < 6
    numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
    is_mostly_numbers = 2 * numbers > len(fields)
    has_numeric_cell = numbers and _NUMERIC_CELL.search(line)
    return bool(
        starts_with_number or starts_with_missing_value or is_mostly_numbers or has_numeric_cell
    )


class _Table:
    def __init__(self, text: str):
        self._text = text
        self.delimiter = next((mark for mark in ";," if mark in text), None)
        # Spaces may stand in for tabs, but an empty cell between two tabs must not vanish.
        if "\t" in text and re.search(r"\t *\t|\d,\d", text) and self.delimiter != ";":
            self.delimiter = "\t"

    def read(self) -> NDArray[Any]:
        text = self._text
        if next(_lines(text), None) is None:
            raise NotTensors("it is text, but no line of it is all numbers")
        if self.delimiter == "," and (padded := re.search(r"\d,0\d", text)):
            raise self._complaint(padded.start(), "has a decimal comma or a thousands separator")
        if not re.search(r"[.eEnN]", text):
            for dtype in (np.int64, np.uint64):
                try:
                    return self._load(dtype, (line for _, line in _lines(text)))
                except ValueError:
                    continue
        try:
            values = self._load(np.float64, (line for _, line in _lines(text)))
        except ValueError:
            raise self._first_bad_line() from None
        self._check_nothing_is_lost(values)
        return values

    def _load(self, dtype: DTypeLike, lines: Iterable[str]) -> NDArray[Any]:
        return np.loadtxt(
            lines, dtype, comments=None, delimiter=self.delimiter, quotechar='"', ndmin=1
        )

    def _check_nothing_is_lost(self, values: NDArray[Any]) -> None:
        if (abs(values) < 2**53).all():
            return
        for word in re.finditer(r"[^\s,;\"]{16,}|[^\s,;\"]+[eE]\+?\d{3,}", self._text):
            value, is_integer = float(word[0]), word[0].lstrip("+-").isdecimal()
            if np.isinf(value) or (is_integer and decimal.Decimal(word[0]) != int(value)):
                raise self._complaint(
                    word.start(), f"has {word[0][:40]}, which float64 cannot hold"
                )

    def _complaint(self, position: int, problem: str) -> NotTensors:
        number = self._text.count("\n", 0, position) + 1
        return NotTensors(f"line {number} {problem}")

    def _first_bad_line(self) -> NotTensors:
        split = functools.partial(str.split, sep=self.delimiter)
        width = len(split(next(_lines(self._text))[1]))
        for number, line in _lines(self._text):
            cells = [cell.strip().strip('"') for cell in split(line)]
            bad = next((cell for cell in cells if not _is_float(cell)), None)
            if bad is None and len(cells) == width:
                continue
            problem = f"has {len(cells)} values, and the first row has {width}"
            if bad is not None:
                problem = f"has {bad[:40]!r}, which is not a number" if bad else "has an empty cell"
            if (re.search(r"\d,\d", self._text) and "." not in self._text) or "," in (bad or ""):
                problem += "; if it has a decimal comma, save it with points"
            return NotTensors(f"line {number} {problem}")
        return NotTensors("it is not a table of numbers")


def _is_float(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return cell.isascii() and "_" not in cell
