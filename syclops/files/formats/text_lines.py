"""The lines of a text file, and which of them are headings and comments."""

import decimal
import functools
import itertools
import json
import operator
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from syclops.files.facts import Fact, Remark

MAX_HEADING_LINES = 1000
BLANK = " \t,;\xa0"  # a line of nothing else holds no values
_LONGEST_JUDGED = 100_000  # characters of a line that tell whether it is a heading
# A spreadsheet's errors, such as #N/A and #NULL!, are missing values. So is Microsoft's 1.#INF.
_COMMENT = re.compile(
    r"(?:(?<!\d\.)#(?![A-Z¡¿][A-Z0-9/_]*+[!?]|N/[AD]|NV\b|#{2,}+[,;\t])#*+|//|^%).*", re.M
)
_NUMBER = re.compile(r"[-+]?(\d[\d.,]*+|\.\d++|nan|inf(inity)?)(e[-+]?\d++)?", re.I)
# The start of what may be a number that was printed oddly: 0x1p3, [1., tensor(nan), NaNQ.
_ODD_NUMBER = re.compile(
    r"[-+.\[(]*+\d(?!\d*+(st|nd|rd|th)\b)|([\w.]++\()?[-+\[(]*+([qs]?nan[qs]?|inf(inity)?|∞)(?!\w)"
    r"|[\w.]++\([-+.\[(]*+\d",
    re.I,
)
_NUMERIC_CELL = re.compile(r"[,;\t] *+\"?[-+]?[\d.]++([eE][-+]?\d++)?\"? *+($|[,;\t])")
_MISSING = re.compile(r"#.*|<?n/?a>?|null|none|true|false|-{1,5}|\?|err:\d+", re.I)
# A number that is no part of a word, or a fraction anywhere.
_NUMBER_IN_WORDS = re.compile(
    r"\b0x[\da-f]{1,256}+|-?(?:(?<!\d)\d*+\.\d++|(?<![\w.])\d++)(?:e[-+]?\d{1,9})?"
    r"|-?(?<![a-z])(?:nan|inf|infinity)(?![a-z])",
    re.I,
)
_WORD = re.compile(r"\b[^\W\d]\w*")
_SPELLINGS = [
    (re.compile("\N{MINUS SIGN}"), "-"),
    (re.compile(r"(?i)nan\((ind|snan)\)"), "nan"),  # Microsoft's C library
    (re.compile(r"[dD](?<=[\d.].)(?=[-+]\d)"), "e"),  # Fortran
]


class Heading(NamedTuple):
    """A line before the numbers: a title, a header or a comment."""

    number: int
    text: str
    is_comment: bool


class Text(NamedTuple):
    headings: list[Heading]
    # The rest, without comments. Empty lines stand for the headings, so others keep their numbers.
    body: str
    later_comments: list[str]

    @classmethod
    def of(cls, content: bytes) -> "Text":
        text = content.decode(json.detect_encoding(content), "replace")
        del content  # the file may be large
        text = text.replace("\r\n", "\n").replace("\r", "\n")
        for pattern, plain in _SPELLINGS:
            text = pattern.sub(plain, text)
        headings = list(itertools.islice(_headings(text), MAX_HEADING_LINES))
        if headings:
            count = headings[-1].number
            skipped = sum(len(line) + 1 for line in itertools.islice(split_lines(text), count))
            text = "\n" * count + text[skipped:]
        comments = _COMMENT.findall(text) if any(mark in text for mark in "#/%") else []
        return cls(headings, _COMMENT.sub("", text) if comments else text, comments)

    def account(self) -> Iterator[Fact | Remark]:
        """For all but the table. The facts are what another file's words must share with these."""
        for each in self.headings:
            yield Remark(f"line {each.number}", f"a heading, {each.text.strip()[:60]!r}")
        if self.headings:
            numbers = _numbers_in(each.text for each in self.headings)
            names = _column_names(self.headings[-1].text)
            unlisted = functools.partial(Fact, is_listed=False)
            yield unlisted("heading", "the numbers in a heading", numbers, agree=operator.eq)
            yield unlisted("header", "the order of the columns", names, agree=_keep_their_places)
        if self.later_comments:
            numbers = _numbers_in(self.later_comments)
            yield Fact("comments", "the numbers in comments", numbers, agree=operator.eq)

    def account_for_prose(self, rows: int, has_header: bool) -> Iterator[Fact]:
        """With as many lines of words as of numbers, the words may be the result."""
        lines = [each.text for each in self.headings] + self.later_comments
        if len(lines) - has_header >= rows:
            words = [word for line in lines for word in _WORD.findall(line.casefold())]
            yield Fact("words", "the words of a text with few numbers", words, is_listed=False)


def _numbers_in(lines: Iterable[str]) -> list[decimal.Decimal]:
    words = (word for line in lines for word in _NUMBER_IN_WORDS.findall(line))
    return [_Number(int(word, 16) if word[1:2] in ("x", "X") else word) for word in words]


class _Number(decimal.Decimal):
    """As with any result, a NaN equals nothing."""

    __repr__ = decimal.Decimal.__str__


def _column_names(header: str) -> list[str]:
    header = header.lstrip("#%/ ").casefold()
    cells = re.split(r"[,;\t]", header) if re.search(r"[,;\t]", header) else header.split()
    return [name for cell in cells if (name := cell.strip(" \"'"))]


def _keep_their_places(first: list[str], second: list[str]) -> bool:
    """Whether the names that both headers have come in the same order, and in the same columns."""
    shared = set(first) & set(second)
    if len(first) == len(second):
        return all(a == b or not (a in shared or b in shared) for a, b in zip(first, second))
    return [name for name in first if name in shared] == [name for name in second if name in shared]


def split_lines(text: str) -> Iterator[str]:
    """A part at a time, since a list of short lines takes ten times their size."""
    start = 0
    while start < len(text):
        end = text.find("\n", start + (1 << 20))
        if end < 0:
            end = len(text)
        yield from text[start:end].split("\n")
        start = end + 1


def _is_blank(line: str) -> bool:
    return not line.strip(BLANK)


def _headings(text: str) -> Iterator[Heading]:
    """One that may be a damaged row of numbers is no heading."""
    for number, line in enumerate(split_lines(text), 1):
        if _is_blank(line):
            continue
        words = _COMMENT.sub("", line[:_LONGEST_JUDGED])
        if not _is_blank(words) and _may_be_numbers(words):
            return
        yield Heading(number, line, is_comment=_is_blank(words))


def _may_be_numbers(line: str) -> bool:
    fields = [field for field in re.split(r"[\s,;\"']+", line) if field]
    if not fields:
        return True
    first = fields[0]
    starts_with_value = (
        _ODD_NUMBER.match(first) or _NUMBER.fullmatch(first) or _MISSING.fullmatch(first)
    )
    numbers = sum(bool(_NUMBER.fullmatch(field)) for field in fields)
    is_mostly_numbers = 2 * numbers > len(fields)
    has_numeric_cell = numbers and _NUMERIC_CELL.search(line)
    return bool(starts_with_value or is_mostly_numbers or has_numeric_cell)
