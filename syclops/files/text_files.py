"""Tables of numbers, as programs and spreadsheets write them. `numpy.loadtxt` reads the numbers."""

import functools
import io
import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from syclops.files.contents import Contents, Entry
from syclops.files.errors import NotTensors
from syclops.files.hints import Hints
from syclops.files.sources import Source, start_of
from syclops.files.tensors import InMemory, check_size

MAX_TEXT_BYTES, MAX_HEADING_LINES = 2 << 30, 1000
# A spreadsheet's #N/A is a missing value, and not a comment.
_COMMENT = re.compile(
    r"(?:(?<!\d\.)#(?!N/A|DIV/0|NUM!|VALUE!|REF!|NAME\?|##+[,;\t])|//|^%).*", re.M
)
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*|\.\d+|nan|inf(inity)?)([e][-+]?\d+)?", re.I)
_MISSING = re.compile(r"#.*|n/?a|null|none|true|false|-+|\?", re.I)
_SPELLINGS = [
    (re.compile("\N{MINUS SIGN}"), "-"),
    (re.compile(r"(?i)nan\((ind|snan)\)"), "nan"),  # Microsoft's C library
    (re.compile(r"[dD](?<=[\d.].)(?=[-+]\d)"), "e"),  # Fortran
]


def list_text(file: str, content: Source, hints: Hints) -> Contents:
    if content.size > MAX_TEXT_BYTES:
        raise ValueError(f"a text file may have at most {MAX_TEXT_BYTES >> 30} GiB")
    raw, found = start_of(content, content.size), Contents()
    text = (
        raw.decode(json.detect_encoding(raw), "replace").replace("\r\n", "\n").replace("\r", "\n")
    )
    del raw
    text = _COMMENT.sub("", text) if any(mark in text for mark in "#/%") else text
    for pattern, plain in _SPELLINGS:
        text = pattern.sub(plain, text)
    headings = [*itertools.islice(_headings(text), MAX_HEADING_LINES)]
    found.metadata = {f"line {n}": f"a heading, {line[:60]!r}" for n, line in headings}
    for n, line in headings:
        # A whole number may name a run or a layer, but "loss 0.5" is a result.
        if results := re.findall(r"-?\d+(?:\.\d+(?:[eE][-+]?\d+)?|[eE][-+]\d+)", line):
            name = f"line {n}"
            found.add_setting(name, file, np.array(results, np.float64), found.metadata[name])
    start = sum(map(len, itertools.islice(io.StringIO(text), headings[-1][0] if headings else 0)))
    table = _Table("\n" * text.count("\n", 0, start) + text[start:])
    values = table.read()
    if re.search(r"[^\s,;][,;] *$", text[start:], re.M):
        found.metadata["line ends"] = "an empty last column"
    if hints.shape is not None:
        check_size(values.dtype, shape := hints.shape_for(values.size), values.nbytes)
        values = values.reshape(shape)
    tensor = InMemory(file, values)
    if table.delimiter == "," and values.shape[1:] == (2,) and values.dtype.kind != "f":
        tensor.doubt = "it was read as two columns; if that is a decimal comma, save it with points"
    found.add("", Entry(lambda: tensor))
    return found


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
        end = text.find("\n", start + (1 << 20)) % (len(text) + 1)
        yield from text[start:end].split("\n")
        start = end + 1


def _headings(text: str) -> Iterator[tuple[int, str]]:
    """The lines before the numbers. One that may be a damaged row of numbers is no heading."""
    for number, line in _lines(text):
        fields = [field for field in re.split(r"[\s,;\"']+", line[:100_000]) if field]
        numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
        if not fields or re.match(r"[-+.\[(]*\d", fields[0]) or 2 * numbers > len(fields):
            return
        if _NUMBER.fullmatch(fields[0]) or (_MISSING.fullmatch(fields[0]) and len(fields[0]) < 6):
            return
        if numbers and re.search(r"[,;\t]\s*\"?[-+]?[\d.]+\"?\s*($|[,;\t])", line[:100_000]):
            return
        yield number, line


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

    def _load(self, dtype: Any, lines: Iterable[str]) -> NDArray[Any]:
        return np.loadtxt(lines, dtype, None, self.delimiter, quotechar='"', ndmin=1)

    def _check_nothing_is_lost(self, values: NDArray[Any]) -> None:
        if (abs(values) < 2**53).all():
            return
        for word in re.finditer(r"[^\s,;\"]{16,}|[^\s,;\"]+[eE]\+?\d{3,}", self._text):
            is_integer = word[0].lstrip("+-").isdecimal()
            if np.isinf(value := float(word[0])) or (is_integer and int(word[0]) != value):
                raise self._complaint(
                    word.start(), f"has {word[0][:40]}, which float64 cannot hold"
                )

    def _complaint(self, position: int, problem: str) -> NotTensors:
        return NotTensors(f"line {self._text.count(chr(10), 0, position) + 1} {problem}")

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
