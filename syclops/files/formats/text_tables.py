"""The rows of numbers in a text. `numpy.loadtxt` reads them, and this explains its refusals."""

import csv
import decimal
import itertools
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from syclops.files.errors import NotTensors, library_errors
from syclops.files.formats.text_lines import BLANK, split_lines

_EMPTY_CELL = "has an empty cell; write nan for a missing value"
_POINTS = "if it has a decimal comma, save it with points"
# What an array's own printing leaves. It rounds, and may leave values out.
_PRINTED = re.compile(r"^ *+(\[ (\w++/)?\w++\{[\d,]*+\} \]|(tensor|array)\(\[|\[\[)", re.M)


class Table:
    def __init__(self, text: str):
        self._text = text
        self.delimiter = next((mark for mark in ";," if mark in text), None)
        # Spaces may stand in for tabs, but an empty cell must not vanish.
        if "\t" in text and self.delimiter != ";":
            starts_with_tab = text.startswith("\t") or "\n\t" in text
            if (starts_with_tab and not self.delimiter) or re.search(r"\t *\t|\d,\d", text):
                self.delimiter = "\t"
        self.empty_rows: set[int] = set()  # how many rows come before each of only delimiters
        self.has_empty_last_column = False
        self.empty_lines: set[int] = set()  # likewise, for those with nothing at all

    def lines(self) -> Iterator[tuple[int, str]]:
        """Those with something in them, by number. Programs often end each with a delimiter."""
        rows = 0
        for number, line in enumerate(split_lines(self._text), 1):
            if line.strip(BLANK):
                rows += 1
                line = line.rstrip(" ")
                if line[-1] in ",;\t":
                    self.has_empty_last_column, line = True, line[:-1]
                yield number, line
            elif line.strip(" \xa0"):
                self.empty_rows.add(rows)
            else:
                self.empty_lines.add(rows)

    def read(self) -> NDArray[Any]:
        """It always has two axes."""
        text = self._text
        if next(self.lines(), None) is None:
            raise NotTensors("it is text, but no line of it is all numbers")
        if self.delimiter == "," and (padded := re.search(r"\d,0\d", text)):
            problem = "has a decimal comma or a thousands separator; save it with points alone"
            raise self._complaint(padded.start(), problem)
        if not re.search(r"[.eEnN]", text):
            if self.delimiter == "," and (signed := re.search(r"-0,\d", text)):
                raise self._complaint(signed.start(), f"has -0, which is no integer; {_POINTS}")
            for dtype in (np.int64, np.uint64):
                try:
                    return self._load(dtype)
                except ValueError:
                    continue
        try:
            values = self._load(np.float64)
        except ValueError:
            raise self._first_bad_line() from None
        self._check_nothing_is_lost(values)
        return values

    def _load(self, dtype: DTypeLike) -> NDArray[Any]:
        lines = (line for _, line in self.lines())
        return np.loadtxt(
            lines, dtype, comments=None, delimiter=self.delimiter, quotechar='"', ndmin=2
        )

    def _check_nothing_is_lost(self, values: NDArray[Any]) -> None:
        if (abs(values) < 2**53).all():
            return
        for word in re.finditer(r"[^\s,;\"]{16,}|[^\s,;\"]+[eE]\+?\d{3,}", self._text):
            value, is_integer = float(word[0]), word[0].lstrip("+-").isdecimal()
            if np.isinf(value) or (is_integer and decimal.Decimal(word[0]) != int(value)):
                problem = f"has {word[0][:40]}, which float64 cannot hold; save it as .npy"
                raise self._complaint(word.start(), problem)

    def _complaint(self, position: int, problem: str) -> NotTensors:
        number = self._text.count("\n", 0, position) + 1
        return NotTensors(f"line {number} {problem}")

    def _first_bad_line(self) -> NotTensors:
        if _PRINTED.search(self._text):
            return NotTensors(
                "it is an array as libtorch, torch, NumPy or Python prints it, which may drop "
                "digits; save it as .npy or .pt, or write its raw bytes"
            )
        first_number, first_line = next(self.lines())
        width = len(cells_of(first_line, self.delimiter))
        for number, line in self.lines():
            cells = cells_of(line, self.delimiter)
            if not all(map(_is_float, cells)):
                problem = _not_numbers(line, cells, is_first=number == first_number)
                return NotTensors(f"line {number} {problem}")
            if len(cells) != width:
                return self._uneven(first_number, width, number, len(cells))
        return NotTensors("it is not a table of numbers")

    def _uneven(self, first_number: int, width: int, number: int, length: int) -> NotTensors:
        shorter = first_number if width < length else number
        line = next(itertools.islice(split_lines(self._text), shorter - 1, None))
        if line.rstrip(" ").endswith((",", ";", "\t")) and abs(width - length) == 1:
            return NotTensors(f"line {shorter} {_EMPTY_CELL}")
        may_have_commas = self.delimiter == "," and "." not in self._text
        way_on = _POINTS if may_have_commas else "give every row the same length"
        return NotTensors(
            f"line {number} has {length} values, and the first row has {width}; {way_on}"
        )


def cells_of(line: str, delimiter: str | None) -> list[str]:
    if delimiter is None or '"' not in line:
        return [cell.strip().strip('"') for cell in line.split(delimiter)]
    with library_errors():
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]


def _not_numbers(line: str, cells: list[str], is_first: bool) -> str:
    bad = next(cell for cell in cells if not _is_float(cell))
    if is_first and not cells[0]:
        return f"{_EMPTY_CELL}, or if it is a header of numbers, name the columns with words"
    if not bad:
        return _EMPTY_CELL
    if "#" in bad:  # a spreadsheet's error, or Microsoft's 1.#INF
        way_on = "write nan or inf in its place"
    elif re.search(r"\dj\)?$", bad):
        way_on = "save complex numbers as .npy"
    elif re.search(r"\d[, ]-?\d", bad) and re.search(r"\d,\d", line):
        way_on = "if it has a decimal comma or a thousands separator, save it with points alone"
    elif not any(map(_is_float, cells)) and (len(cells) > 1 or not is_first):
        way_on = "if the line is a heading or a remark, start it with '# '"
    else:
        way_on = "write plain numbers, and nan for a missing one"
    return f"has {bad[:40]!r}, which is not a number; {way_on}"


def _is_float(cell: str) -> bool:
    try:
        float(cell)
    except ValueError:
        return False
    return cell.isascii() and "_" not in cell
