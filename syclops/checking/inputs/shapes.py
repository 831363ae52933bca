"""The shapes of a function's operands, as in "n d, m d"."""

import enum
import math
import re
from collections.abc import Mapping
from typing import NamedTuple, TypeAlias

from syclops._arrays.axes import Shape

Extents: TypeAlias = Mapping[str, int]
"""The number that each name in a signature stands for."""

MAX_AXES = 8
_NAMED_AXIS = re.compile(r"(?:([1-9]\d{0,8})\*?)?([^\W\d]\w*)(?:\+(\d{1,9}))?")


class Axis(NamedTuple):
    """It is `times` its name's extent, `plus` a number. A fixed axis has no name."""

    name: str | None
    times: int = 1
    plus: int = 0

    def length(self, extents: Extents) -> int:
        return self.plus if self.name is None else self.times * extents[self.name] + self.plus


class Role(enum.Enum):
    VALUES = enum.auto()  # of the tested dtype
    LIKE_THE_FIRST = enum.auto()  # the same, but often equal or close to the first operand
    MASK = enum.auto()
    OFFSETS = enum.auto()
    LABELS = enum.auto()

    @property
    def has_values(self) -> bool:
        return self in (Role.VALUES, Role.LIKE_THE_FIRST)


class Parameter(NamedTuple):
    """One operand of the function."""

    name: str
    axes: tuple[Axis, ...]
    role: Role = Role.VALUES

    def shape(self, extents: Extents) -> Shape:
        return tuple(axis.length(extents) for axis in self.axes)

    @property
    def names(self) -> list[str]:
        return [axis.name for axis in self.axes if axis.name is not None]


class Signature(NamedTuple):
    parameters: tuple[Parameter, ...]
    groups: int = 0  # how many values the labels may take

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for each in self.parameters for name in each.names))

    def shapes(self, extents: Extents) -> list[Shape]:
        return [parameter.shape(extents) for parameter in self.parameters]

    def largest_size(self, extents: Extents) -> int:
        return max(map(math.prod, self.shapes(extents)))


def parse_shapes(text: object) -> list[tuple[Axis, ...]]:
    if not isinstance(text, str):
        raise TypeError(f'shapes must be a string such as "n d, m d", not {type(text).__name__}')
    return [_parse_shape(part) for part in text.split(",")]


def _parse_shape(text: str) -> tuple[Axis, ...]:
    words = re.sub(r"\s*([*+])\s*", r"\1", text).split()
    if words == ["()"]:
        return ()
    if not words:
        raise ValueError("shapes has an operand with no axes; write () for a single number")
    if len(words) > MAX_AXES:
        raise ValueError(f"shapes has an operand of {len(words)} axes; the most is {MAX_AXES}")
    return tuple(map(_parse_axis, words))


def _parse_axis(word: str) -> Axis:
    if re.fullmatch(r"[1-9]\d{0,8}", word):
        return Axis(None, plus=int(word))
    named = _NAMED_AXIS.fullmatch(word)
    if not named:
        raise ValueError(
            f"shapes has the axis {word!r}; write a name, a positive number, or a form such as "
            '2*d or h+2, with spaces between axes and commas between operands: "n d, d"'
        )
    times, name, plus = named.groups()
    return Axis(name, int(times or 1), int(plus or 0))
