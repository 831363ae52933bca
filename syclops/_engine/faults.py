"""Values that a kernel could not deliver, and the errors that name them."""

import contextlib
import operator
from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import NamedTuple

from syclops._arrays.axes import Shape, format_index, unravel
from syclops._arrays.dtypes import DType

# As in number.cl.
OUT_OF_RANGE, INEXACT, NOT_A_NUMBER, EMPTY = range(1, 5)
ROUNDINGS = ("exact", "nearest", "trunc", "floor", "ceil")
OVERFLOWS = ("raise", "saturate", "wrap", "infinity")
_KINDS = 8

_chunk_origin: ContextVar[Shape | None] = ContextVar("chunk_origin", default=None)


@contextlib.contextmanager
def inside_chunk(origin: Shape) -> Iterator[None]:
    """Makes errors give indices in a larger array, of which the call sees a chunk from `origin`."""
    token = _chunk_origin.set(origin)
    try:
        yield
    finally:
        _chunk_origin.reset(token)


class Fault(NamedTuple):
    """The first value in C order that failed, and how many did."""

    kind: int
    where: Shape
    total: int


def parse_report(words: Sequence[int], shape: Shape) -> Fault | None:
    first, total = words
    return Fault(first % _KINDS, unravel(first // _KINDS, shape), total) if total else None


class Explanation(NamedTuple):
    """How an operation words its faults: `subject` names the value at an index."""

    subject: Callable[[Shape], str]
    dtype: DType
    range_remedy: str = ""
    rounding_remedy: str = ""

    def error(self, fault: Fault) -> Exception:
        kind, problem, remedy = {
            OUT_OF_RANGE: (OverflowError, f"does not fit {self.dtype}", self.range_remedy),
            INEXACT: (ValueError, f"would be rounded in {self.dtype}", self.rounding_remedy),
            NOT_A_NUMBER: (ValueError, f"is NaN, which {self.dtype} lacks", self.range_remedy),
            EMPTY: (ValueError, "is undefined: there are no elements, or all are excluded", ""),
        }[fault.kind]
        origin = _chunk_origin.get()
        index = tuple(map(operator.add, fault.where, origin)) if origin else fault.where
        place = f" at index {format_index(index)}" if index else ""
        count = (
            f"{fault.total} value{'s' * (fault.total != 1)} in {'its chunk' if origin else 'all'}"
        )
        message = f"{self.subject(fault.where)}{place} {problem} ({count})"
        error: Exception = kind(f"{message}; {remedy}" if remedy else message)
        return error


def check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")


def conversion_defines(rounding: str, overflow: str) -> tuple[tuple[str, int], ...]:
    """The defines that tell a kernel how to turn an exact value into its result dtype."""
    return ("ROUNDING", ROUNDINGS.index(rounding)), ("OVERFLOW", OVERFLOWS.index(overflow))
